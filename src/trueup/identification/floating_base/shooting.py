"""The residuals of a floating base, by multiple shooting.

A walking model soon falls in open loop. It therefore runs open loop only for a short horizon,
after which an observer leads it back to the log.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from trueup.arrays import Bools, Floats
from trueup.dataset.replay_data import ReplayData
from trueup.identification.floating_base.supports import make_predictor
from trueup.identification.problem import one_step
from trueup.identification.problem.one_step import OBSERVER_GAIN, Candidate
from trueup.identification.problem.replay_problem import ReplayProblem
from trueup.optim.differences import FiniteDifferences
from trueup.optim.jacobian import Column, with_bounded_leverage
from trueup.optim.loss import DIVERGED, RobustLoss
from trueup.optim.variables import Variable
from trueup.robot.robot import Robot

HOOK = tuple(f"hook.{axis}" for axis in "xyz")
"""Values that move the hook of a hanging robot along the axes of its base, in [m]."""
_CORRECTED_SECONDS, _OPEN_SECONDS = 0.1, 0.2
_SUBSTEPS, _MAX_STEP_ERROR = (1, 2, 4), 0.5

Values = Mapping[str, float]


class ShootingProblem(ReplayProblem):
    """The errors of the angles, the attitude and any other signals, over short open-loop horizons.

    Args:
        robot: The robot, with a free base.
        windows: Segments of logs, each of which starts with time for the observer to settle.
        complete: Adds the values that follow from a candidate's, such as a weighed robot's base.
        differences: Carries the steps of finite differences over from an earlier problem.
        substeps: Divides the timestep of the residuals. That of the derivatives is at most halved.
        extras: Simulates the values that are no parameters of the robot.
    """

    def __init__(
        self,
        robot: Robot,
        windows: Sequence[ReplayData],
        complete: Callable[[Values], Values] = dict,
        differences: FiniteDifferences | None = None,
        *,
        substeps: int = 1,
        extras: Callable[[Values, Sequence[ReplayData]], Candidate] | None = None,
    ) -> None:
        self.robot, self.windows, self._complete = robot, windows, complete
        self._extras = extras or _moved_hook
        self.predictor = make_predictor(robot, windows, substeps=substeps, schedule=_alternating)
        self.substeps, self.timestep = substeps, self.predictor.timestep
        self.window_index = np.nonzero(self.predictor.scored.T)[0]
        self.kinds, self.signals = self.predictor.kinds, self.predictor.signals
        self._stated = {name for window in windows for name in window.conditions}
        self._differences = differences or FiniteDifferences()

    def _simulate(self, candidates: Sequence[Values]) -> Floats:
        found = self.predictor.innovations(
            [self.candidate(each, self.windows) for each in candidates]
        )
        found = found.swapaxes(1, 2)[:, self.predictor.scored.T]
        return np.where(found == one_step.DIVERGED, DIVERGED, -found)

    def candidate(self, values: Values, windows: Sequence[ReplayData]) -> Candidate:
        """Apply values to each window, except where its log states its own."""
        given = self.parameters(values)
        own: dict[str, ArrayLike] = dict(given)
        for name in own.keys() & self._stated:
            own[name] = np.array([window.conditions.get(name, given[name]) for window in windows])
        return Candidate(own) | self._extras(values, windows)

    def jacobian(
        self, variables: Sequence[Variable], values: Values, residual: Floats
    ) -> dict[Variable, Column]:
        is_coarse = self.substeps <= 2
        problem, here = (self, residual) if is_coarse else (self.coarse_on(self.windows), None)
        return with_bounded_leverage(self._differences(problem.residuals, variables, values, here))

    def measured(self, signal: str) -> Floats:
        """Return one of `signals` as it was logged, of shape (samples, channels)."""
        windows, scored = self.predictor.windows, self.predictor.scored.T
        pairs = zip(windows, scored, strict=True)
        return np.concatenate([getattr(x, signal)[rows[: len(x.t)]] for x, rows in pairs])

    def coarse_on(self, windows: Sequence[ReplayData]) -> "ShootingProblem":
        substeps, extras = min(self.substeps, 2), self._extras
        return ShootingProblem(
            self.robot, windows, self._complete, substeps=substeps, extras=extras
        )

    def parameters(self, values: Values) -> dict[str, float]:
        return {n: x for n, x in self._complete(values).items() if n in self.robot.parameters}

    def at_substeps(self, count: int) -> "ShootingProblem":
        """Return this problem with its usual timestep divided by `count`."""
        given = (self.robot, self.windows, self._complete, self._differences)
        return ShootingProblem(*given, substeps=count, extras=self._extras)

    def accurate_for(self, values: Values) -> "ShootingProblem":
        """Return this problem at the coarsest timestep whose error is small beside the model's."""
        problems = [self.at_substeps(count) for count in _SUBSTEPS]
        exact = problems[-1].residuals([values])[0]
        size = RobustLoss(exact, self.kinds).size
        return next(
            each
            for each in problems
            if each is problems[-1]
            or size(each.residuals([values])[0] - exact) < _MAX_STEP_ERROR * size(exact)
        )


def _alternating(times: Floats) -> Floats:
    """Schedule the observer to act and to pause in turn, once it has settled."""
    since = times - times[0] - one_step.SETTLING_SECONDS + 1e-3
    is_open = (since > 0) & (since % (_OPEN_SECONDS + _CORRECTED_SECONDS) > _CORRECTED_SECONDS)
    return restarting(is_open)


def restarting(is_open: Bools) -> Floats:
    """Return the observer's gains for a mask of open-loop rows, of shape (rows, windows).

    The last correction before an open-loop row is complete, so that starts from the measurement.
    """
    gains = np.where(is_open, 0.0, OBSERVER_GAIN)
    gains[:-1][is_open[1:] & ~is_open[:-1]] = 1.0
    return gains


def _moved_hook(values: Values, _: Sequence[ReplayData]) -> Candidate:
    shift = np.array([values.get(name, 0.0) for name in HOOK])
    return Candidate(transforms=(partial(_with_moved_hook, shift),) if shift.any() else ())


def _with_moved_hook(shift: Floats, data: ReplayData) -> ReplayData:
    return data if data.hook is None else replace(data, hook=data.hook + shift)
