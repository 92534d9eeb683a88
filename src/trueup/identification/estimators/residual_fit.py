"""Trains the residual torque network on replayed angles, and checks it on other data.

MuJoCo gives no derivatives, and finite differences would take one replay per weight. The errors
therefore come from the simulator, while their derivatives treat each joint as a mass on its servo's
spring, which friction can hold still. A step is accepted only if the simulator confirms it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import hold_out, travel
from trueup.dataset.windows import make_windows
from trueup.identification.problem.open_loop import OpenLoopProblem
from trueup.identification.problem.stages import EffectGain
from trueup.identification.problem.traces import Traces, trace
from trueup.identification.problem.training_data import TrainingData
from trueup.optim.jacobian import Column
from trueup.optim.least_squares import Solution, least_squares
from trueup.optim.variables import PriorTerm, Variable
from trueup.progress import Progress
from trueup.robot.residual import HIDDEN_WEIGHTS, UNITS, WEIGHTS, Residual
from trueup.robot.robot import Robot

NAME = "Residual network"
_MIN_GAIN = 0.05
_MAX_TORQUE_FRACTION = 0.3
"""The network's largest output, as a fraction of the joint's largest torque in the logs."""
_SIZE = 4.0
"""The number of windows, as a multiple of those that the search fits on."""
_ROUNDS = 14
_PRIOR_STDS = np.repeat([2.0, 0.3], [HIDDEN_WEIGHTS, UNITS])
"""The prior standard deviations of the weights about their initial values."""
_LINEAR_SCALE = 1000.0
"""So large a scale makes the coordinate of a weight proportional to it."""
_STUCK = 1e-3
"""The speed below which friction holds a joint, in [rad/s]."""


def fit_residual(
    twin: Robot, segments: Sequence[ReplayData], seed: int, progress: Progress
) -> tuple[Robot, EffectGain]:
    """Train a network, and add it to the twin only if it lowers the held-out error."""
    rng = np.random.default_rng(seed)
    fitted, checked = (_problem(twin, side, rng) for side in hold_out(segments, rng))
    network = _Training(fitted, rng).run(progress)
    with_network = replace(checked.robot, residual=network)
    before = checked.error({})
    after = OpenLoopProblem(with_network, checked.windows, checked.timestep).error({})
    kept = after < (1 - _MIN_GAIN) * before
    gain = EffectGain(name=NAME, kept=kept, before=before, after=after)
    return replace(twin, residual=network) if kept else twin, gain


def _problem(
    twin: Robot, segments: Sequence[ReplayData], rng: np.random.Generator
) -> OpenLoopProblem:
    """Build a problem without the stalls, which no torque of the joint's own explains."""
    data = TrainingData(twin, segments, rng)
    if not twin.config.bench and twin.law != "torque":
        data.stalled = data.find_stalls({"obstacle.present": 0.0})
    return data.native_problem(data.sample({}, 1.0 if data.compiled else _SIZE))


class _Training:
    """The least-squares problem in the network's weights, which supplies its own Jacobian."""

    def __init__(self, problem: OpenLoopProblem, rng: np.random.Generator) -> None:
        self._robot, windows = problem.robot, problem.windows
        self._stacked = make_windows(windows, problem.timestep, self._robot.law == "torque")
        self._fresh = np.concatenate([window.fresh for window in windows])
        self._baseline = self._latest = trace(self._robot, self._stacked)
        stated = [self._robot.with_values(window.conditions) for window in windows]
        self._stiffness = np.transpose([robot.stiffness() for robot in stated])
        self._damping = np.transpose(
            [robot.servo_damping() + robot.servo_values("damping") for robot in stated]
        )
        self._start = self._traced = self._initial_network(rng)
        self.kinds = np.arange(len(self._robot.joints))
        self._variables = [
            Variable(
                names=(name := f"{joint}.{index}",),
                scales=(_LINEAR_SCALE,),
                means=(0.0,),
                physical=(-np.inf, np.inf),
                prior=(PriorTerm(name, std / _LINEAR_SCALE),),
                reach=1.0,
            )
            for joint in self._robot.joints
            for index, std in enumerate(_PRIOR_STDS.tolist())
        ]

    def run(self, progress: Progress) -> Residual:
        steps = count()
        solution = least_squares(
            self,
            Solution().extended(self._variables),
            _ROUNDS,
            tries=1,
            on_step=lambda _: progress(NAME, min(next(steps) / (2 * _ROUNDS), 1.0)),
        )
        return self._network(solution.values)

    def residuals(self, candidates: Sequence[Mapping[str, float]]) -> Floats:
        return np.array([self._traces(self._network(x)).errors[self._fresh] for x in candidates])

    def jacobian(
        self, variables: Sequence[Variable], values: Mapping[str, float], residual: Floats
    ) -> dict[Variable, Column]:
        """Integrate the sensitivity of each joint's angle to the weights of its own network."""
        network, stacked, dt = self._network(values), self._stacked, self._stacked.timestep
        traces = self._traces(network)
        steps, windows = np.round(stacked.step[self._fresh]), stacked.window[self._fresh]
        resisting = traces.inertias + dt * (self._damping + dt * self._stiffness)
        free = self._robot.servo_values("friction")[:, None] == 0
        angle, speed = np.zeros((2, *resisting.shape, WEIGHTS))
        slopes = np.zeros((len(self.kinds), WEIGHTS, len(steps)))
        for step, now in enumerate(np.nan_to_num(traces.signals), start=1):
            yielding = (free | (np.abs(now[..., 1]) > _STUCK)) / resisting
            push = dt * (network.jacobian(now) - self._stiffness[..., None] * angle)
            speed = (traces.inertias[..., None] * speed + push) * yielding[..., None]
            angle = angle + dt * speed
            samples = np.flatnonzero(steps == step)
            slopes[..., samples] = _LINEAR_SCALE * angle[:, windows[samples]].swapaxes(1, 2)
        return {
            variable: {at // WEIGHTS: slopes[divmod(at, WEIGHTS)]}
            for at, variable in enumerate(self._variables)
        }

    def _network(self, values: Mapping[str, float]) -> Residual:
        """Add the values, which are changes from the initial weights."""
        changes = np.array([values[variable.names[0]] for variable in self._variables])
        return replace(self._start, weights=self._start.weights + changes.reshape(-1, WEIGHTS))

    def _traces(self, network: Residual) -> Traces:
        if not np.array_equal(network.weights, self._traced.weights):
            self._latest = trace(replace(self._robot, residual=network), self._stacked)
            self._traced = network
        return self._latest

    def _initial_network(self, rng: np.random.Generator) -> Residual:
        steps, windows = self._stacked.step.astype(np.intp), self._stacked.pieces
        seen = np.nan_to_num(self._baseline.signals[steps, :, self._stacked.window])
        low, high = np.quantile(seen, [0.001, 0.999], axis=0)
        moves = np.any([travel(window) for window in windows], axis=0)
        weights = rng.normal(0, 1.0, (len(moves), WEIGHTS))
        weights[:, HIDDEN_WEIGHTS:] = 0.0
        return Residual(
            limit=moves * _MAX_TORQUE_FRACTION * np.maximum(-low, high)[:, 2],
            centre=(low + high) / 2,
            span=np.maximum((high - low) / 2, 1e-6),
            weights=weights,
        )
