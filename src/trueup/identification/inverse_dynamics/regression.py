"""Fits inverse dynamics to logged torques, and predicts the torques of other logs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.errors import TrueupError, listing
from trueup.identification.inverse_dynamics.least_squares import BaseFit, fit_base
from trueup.identification.inverse_dynamics.projection import project
from trueup.identification.inverse_dynamics.regressor import Regressor, unlogged_joints
from trueup.identification.inverse_dynamics.samples import TorqueSamples, TorquesByLog, make_samples
from trueup.identification.uncertainty.intervals import FittedParameter
from trueup.robot.robot import Robot

_MIN_EXPLAINED = 0.5


@dataclass(frozen=True, kw_only=True)
class BaseParameter:
    """A combination of standard parameters that torques determine, although not its terms."""

    name: str
    """The name of its first term, such as `body.upper.izz`."""
    terms: Mapping[str, float]
    """The factor of each standard parameter in it."""
    unit: str
    nominal: float
    value: float
    """The weighted least-squares estimate, without priors or physical limits."""
    deviation: float
    """The standard deviation of `value`."""

    @property
    def expression(self) -> str:
        terms = [f"{x:+.4g} {name}" for name, x in self.terms.items()]
        return " ".join(terms).replace("+1 ", "+ ").replace("-1 ", "- ").removeprefix("+ ")


@dataclass(frozen=True, kw_only=True)
class TorqueFit:
    """The fit of inverse dynamics to logged torques."""

    base_parameters: tuple[BaseParameter, ...] = field(repr=False)
    parameters: tuple[FittedParameter, ...] = field(repr=False)
    """Physically consistent values that nearly give those, and are otherwise near the model's."""
    offsets: Mapping[str, float] = field(repr=False)
    """How much each joint's logged torque reads too high, in [N m]."""
    lag: float
    """How long the motion trails the logged torque, in [s]."""
    before: float | None = None
    """The original's RMSE on held-out torques in [N m], or None if those logs have none."""
    after: float | None = None
    """The same RMSE with `parameters` and `offsets`."""
    started_fit: bool = False
    """Whether the fit of the angles started from these values."""
    scale: float | None = None
    """The factor by which the twin's masses and torques were scaled, or None if they were not."""

    @property
    def values(self) -> dict[str, float]:
        return {parameter.name: parameter.value for parameter in self.parameters}


def regress(robot: Robot, segments: Sequence[ReplayData], logged: TorquesByLog) -> TorqueFit:
    """Fit a fixed-base robot to the torques of these segments."""
    return with_physical_values(*solve_base(robot, segments, logged))


def solve_base(
    robot: Robot, segments: Sequence[ReplayData], logged: TorquesByLog
) -> tuple[Regressor, BaseFit]:
    """Fit the base parameters to the torques of these segments.

    Raises:
        TrueupError: If the torques cannot be used, with the reason.
    """
    labels = listing(
        dict.fromkeys(segment.label for segment in segments if segment.label in logged), 3
    )
    if free := unlogged_joints(robot):
        raise TrueupError(
            f"{labels}: torques cannot be fitted without the angles of {listing(free, 4)}, which "
            "swing freely. Log them with a torque of 0, and list them in `joints`."
        )
    regressor = Regressor(robot)
    base = fit_base(regressor, make_samples(regressor, segments, logged, narrow=True))
    if base is None:
        raise TrueupError(f"{labels}: too little motion to fit torques. Record for longer.")
    if base.explained < _MIN_EXPLAINED:
        raise TrueupError(
            f"{labels}: no rigid body explains these torques; the best accounts for "
            f"{max(base.explained, 0):.0%} of their variance. Check their order, sign and clock. "
            "Without commands, only a robot on a stand can be fitted: the ground's forces on one "
            "that stands or walks are not known."
        )
    return regressor, base


def with_physical_values(
    regressor: Regressor, base: BaseFit, held: Collection[str] = ()
) -> TorqueFit:
    """Complete a fit with physical parameters. Those that are `held` keep the robot's values."""
    robot, projected = regressor.robot, project(regressor, base, held)
    nominal = base.combinations @ regressor.of_robot(robot)
    parameters = tuple(
        BaseParameter(
            name=regressor.names[leader],
            terms={regressor.names[k]: float(row[k]) for k in np.flatnonzero(row)},
            unit=regressor.units[leader],
            nominal=float(nominal[at]),
            value=float(base.values[at]),
            deviation=float(base.deviations[at]),
        )
        for at, (leader, row) in enumerate(zip(base.leaders, base.combinations, strict=True))
    )
    return TorqueFit(
        base_parameters=parameters,
        parameters=projected.parameters,
        offsets=dict(zip(robot.joints, projected.offsets.tolist(), strict=True)),
        lag=base.lag,
    )


@dataclass(frozen=True, eq=False)
class PredictedTorques:
    """The smoothed torques of one segment in [N m], each of shape (samples, joints)."""

    samples: TorqueSamples
    measured: Floats
    before: Floats
    after: Floats


def predict_torques(
    original: Robot,
    twin: Robot,
    found: TorqueFit,
    segments: Sequence[ReplayData],
    logged: TorquesByLog,
) -> list[PredictedTorques]:
    """Compute the torques that each robot needs for the logged motion. The twin adds offsets."""
    sides = []
    for robot in (original, twin):
        regressor = Regressor(robot)
        samples, standard = make_samples(regressor, segments, logged), regressor.of_robot(robot)
        sides.append([each.columns @ standard for each in samples])
    offsets = np.array(list(found.offsets.values()))
    return [
        PredictedTorques(each, each.torque(found.lag), before, after + offsets)
        for each, before, after in zip(samples, *sides, strict=True)
    ]


def with_errors(found: TorqueFit, predicted: Sequence[PredictedTorques]) -> TorqueFit:
    """Add the RMSE `before` and `after`, over all samples and joints, if there are any."""
    if not predicted:
        return found
    errors = np.concatenate([[x.before, x.after] - x.measured for x in predicted], axis=1)
    before, after = np.sqrt(np.square(errors).mean(axis=(1, 2))).tolist()
    return replace(found, before=before, after=after)
