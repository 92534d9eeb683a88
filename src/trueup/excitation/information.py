"""The Fisher information of a motion, from finite differences in one batch of simulations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.errors import TrueupError
from trueup.excitation.limit_check import LimitCheck
from trueup.excitation.limits import MotionLimits
from trueup.identification.problem import stages
from trueup.identification.problem.variables import Variable, make_variables
from trueup.identification.uncertainty.intervals import Z95
from trueup.robot.records import read_last_fit
from trueup.robot.robot import Robot
from trueup.signals.rotations import up_in_body

_DEFAULT_ERROR, _MIN_ERROR = 0.005, 1e-4  # rad, the residuals of a fit
_EFFECTIVE_SAMPLES = 300
"""The effective sample size of a log. It is small, as model errors are slow and repeat."""
_SAMPLE_PERIOD = 0.02


@dataclass(frozen=True, eq=False)
class DesignVariables:
    """The variables that a motion should determine."""

    variables: Sequence[Variable]
    spreads: Floats
    """The present standard deviation of each variable's coordinate."""
    error: float
    """The size of a fit's residuals, in [rad]."""
    from_a_fit: bool = False

    def only(self, chosen: Ints) -> "DesignVariables":
        variables = [self.variables[index] for index in chosen]
        return replace(self, variables=variables, spreads=self.spreads[chosen])


def find_unknowns(robot: Robot) -> DesignVariables:
    """Choose the servo dynamics, the masses, and whatever a twin's last fit changed.

    A floating base adds the centres of mass.
    """
    last = read_last_fit(robot.folder)
    error = _DEFAULT_ERROR if last is None or last.error is None else max(last.error, _MIN_ERROR)
    intervals = last.intervals if last and not last.interrupted else {}
    intervals = {name: ends for name, ends in intervals.items() if ends[0] < ends[1]}

    def free(*patterns: str) -> list[str]:
        names = [n for n in robot.parameters if any(fnmatchcase(n, p) for p in patterns)]
        return [name for name in names if name not in robot.pinned]

    names = free(*stages.CORE.patterns, *stages.MASSES.patterns)
    variables = make_variables(robot, names, stages.CORE.reach)
    own = free("body.*.com_?") if robot.floating else []
    fitted = [n for n in free("servo.*", "body.*", "supply.*", "base.*") if n in intervals]
    variables += make_variables(robot, [n for n in fitted if n not in names + own], 4.0)
    variables += make_variables(robot, own, 4.0, tied=False)
    if not variables:
        raise TrueupError("Every parameter is pinned, so a motion has nothing to show.")

    def spread(variable: Variable) -> float:
        low, high = map(variable.coordinate, intervals.get(variable.names[0], (-np.inf, np.inf)))
        return min((high - low) / (2 * Z95), variable.prior_std)

    return DesignVariables(variables, np.array([*map(spread, variables)]), error, bool(intervals))


def information(limits: MotionLimits, unknowns: DesignVariables, offsets: Floats) -> Floats:
    """Compute the Fisher information of a log made wholly of each motion.

    The measurements are the joint angles and, on a floating base, the direction of gravity.
    `offsets` has shape (ticks, motions, joints), in [rad]. The result has shape (motions, unknowns,
    unknowns), with each unknown in units of its standard deviation.
    """
    robot, count = limits.robot, len(unknowns.variables)
    robots, steps = {}, np.empty(count)
    for index, variable in enumerate(unknowns.variables):
        at = variable.coordinate(robot[variable.names[0]])
        step = variable.difference_step * (
            1 if at + variable.difference_step <= variable.bounds[1] else -1
        )
        steps[index] = step
        for name in variable.names:
            robots[name] = np.full(count + 1, robot[name])
            robots[name][index + 1] = variable.value(at + step)
    check = LimitCheck(limits, offsets, robots, exact=False)
    stride = max(round(_SAMPLE_PERIOD * limits.rate), 1)
    total, samples = np.zeros((offsets.shape[1], count, count)), 0
    for tick in check.ticks():
        if tick >= 0 and tick % stride == 0:
            seen = check.sim.q
            if limits.standing:
                seen = np.hstack([seen, up_in_body(check.sim.base.quaternion)])
            seen = np.where(check.sim.diverged[:, None], np.nan, seen).reshape(*check.shape, -1)
            changes = np.nan_to_num(seen[:, 1:] - seen[:, :1])
            total += changes @ changes.transpose(0, 2, 1)
            samples += seen.shape[-1]
    scale = unknowns.spreads / steps / unknowns.error
    return total * np.outer(scale, scale) * _EFFECTIVE_SAMPLES / samples


def gain(matrices: Floats) -> Floats:
    """Return the D-criterion, which is twice the log of the prior's volume over the posterior's."""
    return np.asarray(np.linalg.slogdet(np.eye(matrices.shape[-1]) + matrices)[1])


def narrowing(matrix: Floats) -> Floats:
    """Return each interval's width after a fit, as a fraction of its width now."""
    return np.sqrt(np.diag(np.linalg.inv(np.eye(len(matrix)) + matrix)))
