"""Training a Residual on the replayed angles, and judging it on logs that it was not trained on.

MuJoCo gives no derivatives, and finite differences would take a replay a weight. So the errors
are the simulator's own, but their derivatives take each joint for a mass on its servo's spring,
which stands still while friction holds it. A step counts only if the simulator confirms it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import hold_out, travel
from trueup.dataset.windows import make_windows
from trueup.identification.problem.open_loop import OpenLoopProblem
from trueup.identification.problem.stages import EffectGain
from trueup.identification.problem.traces import Traces, trace
from trueup.identification.problem.training_data import TrainingData
from trueup.progress import Progress
from trueup.robot.residual import HIDDEN_WEIGHTS, UNITS, WEIGHTS, Residual
from trueup.robot.robot import Robot

NAME = "Residual network"
_MIN_GAIN = 0.05
_TORQUE_SHARE = 0.3
"""The most that it may give, as a share of the joint's greatest torque in the logs."""
_SIZE = 4.0
"""How many times as many windows as the search fits on."""
_ROUNDS = 14
_SPREADS = np.repeat([2.0, 0.3], [HIDDEN_WEIGHTS, UNITS])
"""Of the weights' priors, about where they start."""
_NUMBERS = 300
"""How many independent numbers one joint's errors are taken to hold."""
_STUCK = 1e-3
"""rad/s."""


def fit_residual(
    twin: Robot, segments: Sequence[ReplayData], seed: int, progress: Progress
) -> tuple[Robot, EffectGain]:
    """The twin with a network if that helps, and else as it is."""
    rng = np.random.default_rng(seed)
    fitted, checked = (_objective(twin, side, rng) for side in hold_out(segments, rng))
    network = _Training(fitted, rng).run(progress)
    with_network = replace(checked.robot, residual=network)
    before = checked.error({})
    after = OpenLoopProblem(with_network, checked.windows, checked.timestep).error({})
    kept = after < (1 - _MIN_GAIN) * before
    gain = EffectGain(name=NAME, kept=kept, before=before, after=after)
    return replace(twin, residual=network) if kept else twin, gain


def _objective(
    twin: Robot, segments: Sequence[ReplayData], rng: np.random.Generator
) -> OpenLoopProblem:
    """Without stalls, which no torque of the joint's own explains."""
    data = TrainingData(twin, segments, rng)
    if not twin.config.bench and twin.law != "torque":
        data.blocked = data.find_stalls({"obstacle.present": 0.0})
    return data.native_problem(data.sample({}, 1.0 if data.compiled else _SIZE))


class _Training:
    """Levenberg-Marquardt, with one block of the normal equations a joint."""

    def __init__(self, problem: OpenLoopProblem, rng: np.random.Generator) -> None:
        self._robot, windows = problem.robot, problem.windows
        self._stacked = make_windows(windows, problem.timestep, self._robot.law == "torque")
        self._fresh = np.concatenate([window.fresh for window in windows])[:, None]
        self._plain = trace(self._robot, self._stacked)
        self._huber_scales = np.maximum(np.abs(self._plain.errors).mean(axis=0), 1e-5)
        stated = [self._robot.with_values(window.conditions) for window in windows]
        self._stiffness = np.transpose([robot.stiffness() for robot in stated])
        self._damping = np.transpose(
            [robot.servo_damping() + robot.servo_values("damping") for robot in stated]
        )
        self._start = self._silent_network(rng)

    def run(self, progress: Progress) -> Residual:
        network, traces, brake = self._start, self._plain, 3.0
        cost, quadratic = self._cost(network, traces), None
        for round_ in range(_ROUNDS):
            progress(NAME, round_ / _ROUNDS)
            gradient, hessian = quadratic = quadratic or self._quadratic(network, traces)
            step = np.linalg.solve(hessian + np.diag((1 + brake) / _SPREADS**2), -gradient)
            tried = replace(network, weights=network.weights + step[..., 0])
            replayed = trace(replace(self._robot, residual=tried), self._stacked)
            if (lower := self._cost(tried, replayed)) < cost:
                network, traces, cost, quadratic, brake = tried, replayed, lower, None, brake / 2
            else:
                brake = 6 * (brake + 1)
        return network

    def _silent_network(self, rng: np.random.Generator) -> Residual:
        steps, windows = self._stacked.step.astype(np.intp), self._stacked.pieces
        seen = np.nan_to_num(self._plain.signals[steps, :, self._stacked.window])
        low, high = np.quantile(seen, [0.001, 0.999], axis=0)
        moves = np.any([travel(window) for window in windows], axis=0)
        weights = rng.normal(0, 1.0, (len(moves), WEIGHTS))
        weights[:, HIDDEN_WEIGHTS:] = 0.0
        return Residual(
            limit=moves * _TORQUE_SHARE * np.maximum(-low, high)[:, 2],
            centre=(low + high) / 2,
            span=np.maximum((high - low) / 2, 1e-6),
            weights=weights,
        )

    def _softened(self, errors: Floats) -> tuple[Floats, Floats]:
        """The pseudo-Huber factor on each error, and each joint's loss in knees squared."""
        factor = np.sqrt(1 + np.square(self._fresh * errors / self._huber_scales))
        return factor, 2 * (factor.mean(axis=0) - 1) + 1e-6

    def _cost(self, network: Residual, traces: Traces) -> float:
        away = (network.weights - self._start.weights) / _SPREADS
        return float(_NUMBERS * np.log(self._softened(traces.errors)[1]).sum() + np.sum(away**2))

    def _quadratic(self, network: Residual, traces: Traces) -> tuple[Floats, Floats]:
        """The gradient, (joints, weights, 1), and the errors' own Gauss-Newton Hessian."""
        stacked, dt = self._stacked, self._stacked.timestep
        factor, loss = self._softened(traces.errors)
        weights = self._fresh * _NUMBERS / (factor * loss * self._huber_scales**2 * len(factor))
        signals = np.nan_to_num(traces.signals)
        weight_at, pull_at = np.zeros((2, len(signals) + 1, *traces.inertias.shape))
        at: Any = (np.round(stacked.step).astype(np.intp), slice(None), stacked.window)
        np.add.at(weight_at, at, weights)
        np.add.at(pull_at, at, weights * traces.errors)

        resisting = traces.inertias + dt * (self._damping + dt * self._stiffness)
        free = self._robot.servo_values("friction")[:, None] == 0
        angle, speed = np.zeros((2, *resisting.shape, WEIGHTS))
        gradient = ((network.weights - self._start.weights) / _SPREADS**2)[..., None]
        hessian = np.zeros((len(gradient), WEIGHTS, WEIGHTS))
        for step, now in enumerate(signals, start=1):
            yielding = (free | (np.abs(now[..., 1]) > _STUCK)) / resisting
            push = dt * (network.jacobian(now) - self._stiffness[..., None] * angle)
            speed = (traces.inertias[..., None] * speed + push) * yielding[..., None]
            angle = angle + dt * speed
            if weight_at[step].any():
                gradient += angle.swapaxes(1, 2) @ pull_at[step][..., None]
                hessian += angle.swapaxes(1, 2) @ (weight_at[step][..., None] * angle)
        return gradient, hessian
