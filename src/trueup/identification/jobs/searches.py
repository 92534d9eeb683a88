"""Runs the searches of a fit. Fixed-base logs come first, and give the priors for the others."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from trueup.dataset.replay_data import ReplayData
from trueup.identification.fixed_base.fit import Identification, fit_fixed_base, start_fixed_base
from trueup.identification.fixed_base.search import FixedBaseFit
from trueup.identification.floating_base.fit import (
    after_stand,
    fit_floating_base,
    start_floating_base,
    with_base_mass,
)
from trueup.identification.floating_base.search import FloatingBaseFit
from trueup.identification.floating_base.supports import is_free
from trueup.identification.inverse_dynamics.samples import TorquesByLog
from trueup.identification.jobs.direct_steps import fit_slack, with_direct_estimates
from trueup.identification.options import FitOptions
from trueup.logs.log import Log
from trueup.progress import Progress, part_of
from trueup.robot.robot import Robot


class Searches:
    """The search of each kind of base, kept so that it can be refitted.

    Args:
        robot: The robot with its base fixed, and with the values of `--set` pinned.
        base: The `base` that robot.toml states, if any.
        logs: The logs that the segments come from.
        torques: The torques of the fixed-base logs that have them.
        options: What to fit.
    """

    def __init__(
        self,
        robot: Robot,
        base: Literal["fixed", "free"] | None,
        logs: Sequence[Log],
        torques: TorquesByLog,
        options: FitOptions,
    ) -> None:
        self._robot, self._base, self._logs = robot, base, logs
        self._torques, self._options, self._has_walks = torques, options, False
        self._fixed: FixedBaseFit | None = None
        self._floating: FloatingBaseFit | None = None

    def fit(
        self, segments: Sequence[ReplayData], is_final: bool, progress: Progress
    ) -> Identification:
        """Search, or on a later call refine what was found on other data.

        Only a fit that `is_final` gets intervals, draws and the estimates of timing.
        """
        free = [segment for segment in segments if is_free(segment)]
        fixed = [segment for segment in segments if not is_free(segment)]
        halfway, self._has_walks = 0.5 if fixed else 0.0, bool(free)
        if not free:
            found, mass = self._fit_fixed_base(fixed, is_final, progress), self._options.mass
            return found if mass is None else with_base_mass(found, self._robot, mass)
        stand = self._fit_fixed_base(fixed, is_final, part_of(progress, 0, 0.5)) if fixed else None
        if stand and stand.interrupted:
            return stand
        return self._fit_floating_base(free, stand, is_final, part_of(progress, halfway, 1))

    def _fit_fixed_base(
        self, segments: Sequence[ReplayData], is_final: bool, progress: Progress
    ) -> Identification:
        options = self._options
        # Slack loads a servo as a weaker spring would, so the search must know it from the start.
        slack = {x.name: x.value for x in fit_slack(self._robot, self._logs, segments).parameters}
        if self._fixed is None:
            robot = self._robot.with_values(slack, pin=True)
            self._fixed = start_fixed_base(
                robot, segments, options.seed, self._torques, options.also
            )
            step = partial(self._fixed.run, final=is_final)
        else:
            step = partial(self._fixed.refit, segments)
        found = fit_fixed_base(
            self._fixed,
            step,
            part_of(progress, 0, 0.9),
            intervals=is_final or self._has_walks,
            bayes=is_final and options.bayes,
        )
        twin = replace(found.twin, pinned=self._robot.pinned)
        if not found.interrupted:
            # It is measured again with the encoders' offsets, and reported against the model's.
            twin = twin.with_values({name: self._robot[name] for name in slack})
        found, rest = replace(found, twin=twin), part_of(progress, 0.9, 1)
        return with_direct_estimates(
            found, self._logs, segments, options.residual, options.seed, rest, timing=is_final
        )

    def _fit_floating_base(
        self,
        segments: Sequence[ReplayData],
        stand: Identification | None,
        is_final: bool,
        progress: Progress,
    ) -> Identification:
        options, robot = self._options, self._robot.with_base(self._base)
        if self._floating is None:
            self._floating = start_floating_base(
                robot, segments, stand, options.mass, options.seed, options.also
            )
            step = partial(self._floating.run)
        else:
            step = partial(self._floating.refit, after_stand(robot, segments, stand), segments)
        found = fit_floating_base(
            robot,
            self._floating,
            step,
            stand,
            part_of(progress, 0, 0.9),
            intervals=is_final,
            bayes=is_final and options.bayes,
        )
        grounded = [segment for segment in segments if segment.hook is None]
        rest = part_of(progress, 0.9, 1)
        return with_direct_estimates(
            found, self._logs, grounded, False, options.seed, rest, timing=is_final
        )
