"""Predicting the intervals that a fit would give after a motion, from one batch of simulations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import make_replay_data
from trueup.errors import TrueupError
from trueup.excitation.limit_check import LimitCheck
from trueup.excitation.limits import MotionLimits
from trueup.identification.problem import stages
from trueup.identification.problem.variables import make_variables
from trueup.logs.log import Log
from trueup.optim.differences import FiniteDifferences
from trueup.optim.least_squares import Solution
from trueup.optim.linearised import Linearised
from trueup.optim.loss import DIVERGED
from trueup.optim.prior import Prior
from trueup.optim.variables import Variable
from trueup.robot.records import read_last_fit
from trueup.robot.robot import Robot
from trueup.signals.rotations import up_in_body
from trueup.signals.statistics import Z95

_DEFAULT_ERROR, _MIN_ERROR = 0.005, 1e-4  # rad, the residuals of a fit
_SAMPLE_PERIOD, _MAX_SAMPLES = 0.02, 1000
_MAX_UNKNOWNS, _MIN_INFORMATION, _MIN_SPREAD = 24, 1e-3, 1e-12
_PHYSICAL = ("servo.", "body.", "supply.", "base.")


@dataclass(frozen=True, eq=False)
class DesignVariables:
    """The variables that a motion should determine."""

    variables: Sequence[Variable]
    spreads: Floats
    """The present standard deviation of each variable's coordinate."""
    error: float
    """The size of a fit's residuals, in [rad]."""
    from_a_fit: bool = False

    def most_informed(self, matrix: Floats) -> "DesignVariables":
        """Keep the variables that are worth simulating, given their information matrix."""
        diagonal = np.diag(matrix) * self.spreads**2
        ranked = np.argsort(-diagonal, kind="stable")[:_MAX_UNKNOWNS]
        chosen = np.sort(ranked[diagonal[ranked] >= min(_MIN_INFORMATION, diagonal.max())])
        variables = [self.variables[index] for index in chosen]
        return replace(self, variables=variables, spreads=self.spreads[chosen])

    def narrowing(self, matrices: Floats) -> Floats:
        """Compute each interval's width after a fit, as a fraction of its width now.

        The information has shape (..., variables, variables), and the result (..., variables).
        """
        precision = Prior(self.variables, self.spreads**2).precision
        variances = np.linalg.inv(matrices + precision).diagonal(axis1=-2, axis2=-1)
        return np.asarray(np.sqrt(variances) / self.spreads)

    def mean_narrowing(self, matrices: Floats) -> Floats:
        """Compute the geometric mean of `narrowing`, which a design minimises."""
        return np.asarray(np.exp(np.log(self.narrowing(matrices)).mean(axis=-1)))


def find_unknowns(robot: Robot) -> DesignVariables:
    """Choose the servo dynamics, the masses, and whatever a twin's last fit changed.

    A floating base adds the centres of mass.
    """
    last = read_last_fit(robot.folder)
    error = _DEFAULT_ERROR if last is None or last.error is None else max(last.error, _MIN_ERROR)
    intervals = last.intervals if last and not last.interrupted else {}
    intervals = {name: ends for name, ends in intervals.items() if ends[0] < ends[1]}
    home = np.tile(robot.home, (2, 1))
    at_rest = Log.from_arrays(
        np.array([0.0, _SAMPLE_PERIOD]), joints=robot.joints, q=home, target=home
    )
    segments = [make_replay_data(robot, at_rest)]
    variables = stages.core_variables(robot, segments)
    for stage in (stages.MASSES, stages.CENTRES) if robot.floating else (stages.MASSES,):
        variables += stages.stage_variables(robot, stage, segments)
    taken = robot.pinned.union(*(variable.names for variable in variables))
    fitted = [n for n in robot.parameters if n in intervals and n.startswith(_PHYSICAL)]
    variables += make_variables(robot, [name for name in fitted if name not in taken], 4.0)
    if not variables:
        raise TrueupError("Every parameter is pinned, so a motion has nothing to show.")

    def spread(variable: Variable) -> float:
        low, high = map(variable.coordinate, intervals.get(variable.names[0], (-np.inf, np.inf)))
        return float(np.clip((high - low) / (2 * Z95), _MIN_SPREAD, variable.prior_std))

    return DesignVariables(variables, np.array([*map(spread, variables)]), error, bool(intervals))


def information(
    limits: MotionLimits, unknowns: DesignVariables, offsets: Floats, differences: FiniteDifferences
) -> Floats:
    """Compute the information that a fit would find in a log made wholly of each motion.

    `offsets` has shape (ticks, motions, joints), in [rad]. The result has shape (motions, unknowns,
    unknowns), in the variables' coordinates. `differences` takes the steps of a finished fit only
    from its second call on.
    """
    robot, variables, count = limits.robot, tuple(unknowns.variables), offsets.shape[1]
    values = {name: robot[name] for variable in variables for name in variable.names}

    def residuals(candidates: Sequence[Mapping[str, float]]) -> Floats:
        seen = _measurements(limits, offsets, [values, *candidates])
        return np.nan_to_num(seen[1:] - seen[0] + unknowns.error, copy=False, nan=DIVERGED)

    width = len(robot.joints) + 3 * limits.standing
    columns = differences(residuals, variables, values, np.full((1, count * width), unknowns.error))
    samples = len(columns[variables[0]][0])
    noise = np.random.default_rng(0).normal(0, unknowns.error, (samples, width))
    kinds, block, matrices = np.zeros(width, np.intp), np.zeros(samples, np.intp), []
    for first in range(0, count * width, width):
        own = {v: {at: columns[v][first + at] for at in range(width)} for v in variables}
        fit = Linearised(Solution(variables, values, own), noise, kinds, block)
        matrices.append(fit.information())
    return np.array(matrices)


def _measurements(
    limits: MotionLimits, offsets: Floats, candidates: Sequence[Mapping[str, float]]
) -> Floats:
    """Simulate the joint angles and, on a floating base, the direction of gravity.

    The result has shape (candidates, samples, motions * channels), and is NaN after a divergence.
    """
    robots = {name: np.array([each[name] for each in candidates]) for name in candidates[0]}
    check, rows = LimitCheck(limits, offsets, robots, exact=False), []
    stride = max(round(_SAMPLE_PERIOD * limits.rate), ceil(len(offsets) / _MAX_SAMPLES))
    for tick in check.ticks():
        if tick >= 0 and tick % stride == 0:
            seen = check.sim.q
            if limits.standing:
                seen = np.hstack([seen, up_in_body(check.sim.base.quaternion)])
            rows.append(np.where(check.sim.diverged[:, None], np.nan, seen))
    by_candidate = np.reshape(rows, (len(rows), *check.shape, -1)).transpose(2, 0, 1, 3)
    return by_candidate.reshape(len(candidates), len(rows), -1)
