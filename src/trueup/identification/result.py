"""What a fit gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from trueup.dataset.excitation_check import Excitation
from trueup.errors import listing
from trueup.identification.estimators.tracking import Tracking
from trueup.identification.inverse_dynamics.regression import TorqueFit
from trueup.identification.problem.stages import EffectGain
from trueup.identification.replay_metrics import Errors, ReplayMetrics
from trueup.identification.uncertainty.collinearity import CollinearGroup
from trueup.identification.uncertainty.intervals import FittedParameter
from trueup.identification.uncertainty.posterior import PosteriorDraws
from trueup.robot.robot import Robot

Verdict = Literal["better", "same", "worse", "poor"]

_SAME_SHARE = 0.01
_SAME_RADIANS = 2e-5


@dataclass(frozen=True, kw_only=True)
class Validation:
    """Replay of logs that the fit never saw: open loop, but for those that are `guided`."""

    before: ReplayMetrics
    """The original model."""
    after: ReplayMetrics
    """The twin, as it loads from its folder."""
    bare: ReplayMetrics | None
    """The twin's MJCF without its robot.toml's parameters; None if that blows up."""
    guided: tuple[str, ...] = field(default=(), metadata={"json": "if set"})
    """The logs with a free base. Their errors are of guided replay, and so one row ahead."""
    unit: str = field(default="rad", metadata={"json": "if set"})
    """Of the errors: `N m` where the logs have no commands, and torques are scored instead."""

    @property
    def verdict(self) -> Verdict:
        gain = self.before.rmse - self.after.rmse
        is_same = abs(gain) <= _SAME_SHARE * self.before.rmse + _SAME_RADIANS
        if gain < 0 and not is_same:
            return "worse"
        return "poor" if self.after.is_poor else "same" if is_same else "better"

    @property
    def passed(self) -> bool:
        """Whether the twin is fit for use: it predicts the motion, and no worse than before."""
        return self.verdict in ("better", "same")

    @property
    def summary(self) -> str:
        """The verdict, in a sentence."""
        before, after = (f"{1000 * each.rmse:.1f}" for each in (self.before, self.after))
        how = ", under guided replay," if self.guided else ""
        how = f", partly{how[1:]}" if 0 < len(self.guided) < len(self.after.logs) else how
        error = f"its RMSE on held-out data{how} is {after} mrad"
        if self.unit != "rad":
            before, after = (f"{each.rmse:.3g}" for each in (self.before, self.after))
            error = f"its RMSE on held-out torques is {after} {self.unit}"
        return {
            "better": f"The twin is better: {error}, down from {before}.",
            "same": f"The twin is no better than the original: {error}, against {before}.",
            "worse": f"The twin is worse than the original: {error}, up from {before}.",
            "poor": f"The twin does not predict these logs: {error}, against the original's "
            f"{before}. {self._shortfall}",
        }[self.verdict]

    @property
    def _shortfall(self) -> str:
        missed = self.after.missed_joints
        worst = max((self.after.joints[name] for name in missed), key=_rmse, default=self.after)
        whose = (
            f"The error of {listing(missed, 3)}"
            if 0 < len(missed) < len(self.after.joints)
            else "That"
        )
        share = worst.rmse / max(worst.motion, 1e-12)
        size = f"{'up to ' * (len(missed) > 1)}{share:.0%} of" if share < 2 else "larger than"
        return (
            f"{whose} is {size} the motion itself. Check the logs' units, signs and joint order, "
            "and whether the robot touched or carried something; `trueup diagnose` may tell."
        )


def _rmse(errors: Errors) -> float:
    return errors.rmse


@dataclass(frozen=True, kw_only=True)
class FitResult:
    """A twin, and the evidence for it."""

    verdict: Verdict
    """The twin's RMSE against the original's; within 1% is the same. A twin that is not worse is
    `poor` if its error is over half the motion."""
    validation: Validation
    parameters: tuple[FittedParameter, ...] = field(repr=False)
    """Those that were fitted or set."""
    effects: tuple[EffectGain, ...] = field(repr=False)
    """Every effect that was tried, in order."""
    warnings: tuple[str, ...]
    training_logs: tuple[str, ...] = field(repr=False)
    seed: int
    interrupted: bool
    out: Path | None
    """The twin's folder, if it was saved."""
    iteration: str | None = None
    """Its name in the project's record, if there is one."""
    excitation: Excitation | None = field(default=None, repr=False)
    """Whether the logs excite the robot enough, as judged before the search."""
    inseparable: tuple[CollinearGroup, ...] = field(default=(), repr=False)
    """Combinations of parameters that the logs cannot tell apart."""
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict, repr=False)
    """By parameter name: the twin's `[fitted_ranges]`."""
    posterior: PosteriorDraws | None = field(default=None, repr=False, metadata={"json": False})
    """With `bayes`."""
    torque: TorqueFit | None = field(default=None, repr=False)
    """What logged torques say, if there are any."""
    tracking: Tracking | None = field(default=None, repr=False)
    """With `track`: what drifted, and each stretch's values."""
    twin: Robot = field(repr=False, metadata={"json": False})
