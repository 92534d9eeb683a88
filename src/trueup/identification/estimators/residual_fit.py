"""Trains the residual torque network on replayed angles, and checks it on other data.

MuJoCo gives no derivatives, and finite differences would take one replay per weight. The errors
therefore come from the simulator, while their derivatives treat each joint as a mass on its servo's
spring, which friction can hold still. A step is accepted only if the simulator confirms it.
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
_MAX_TORQUE_FRACTION = 0.3
"""The network's largest output, as a fraction of the joint's largest torque in the logs."""
_SIZE = 4.0
"""The number of windows, as a multiple of those that the search fits on."""
_ROUNDS = 14
_PRIOR_STDS = np.repeat([2.0, 0.3], [HIDDEN_WEIGHTS, UNITS])
"""The prior standard deviations of the weights about their initial values."""
_SAMPLE_SIZE = 300
"""The effective sample size that is assumed for one joint's errors."""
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
    """Levenberg-Marquardt on the weights, with one block of the normal equations per joint."""

    def __init__(self, problem: OpenLoopProblem, rng: np.random.Generator) -> None:
        self._robot, windows = problem.robot, problem.windows
        self._stacked = make_windows(windows, problem.timestep, self._robot.law == "torque")
        self._fresh = np.concatenate([window.fresh for window in windows])[:, None]
        self._baseline = trace(self._robot, self._stacked)
        self._huber_scales = np.maximum(np.abs(self._baseline.errors).mean(axis=0), 1e-5)
        stated = [self._robot.with_values(window.conditions) for window in windows]
        self._stiffness = np.transpose([robot.stiffness() for robot in stated])
        self._damping = np.transpose(
            [robot.servo_damping() + robot.servo_values("damping") for robot in stated]
        )
        self._start = self._initial_network(rng)

    def run(self, progress: Progress) -> Residual:
        network, traces, damping = self._start, self._baseline, 3.0
        cost, quadratic = self._cost(network, traces), None
        for round_ in range(_ROUNDS):
            progress(NAME, round_ / _ROUNDS)
            gradient, hessian = quadratic = quadratic or self._quadratic(network, traces)
            step = np.linalg.solve(hessian + np.diag((1 + damping) / _PRIOR_STDS**2), -gradient)
            tried = replace(network, weights=network.weights + step[..., 0])
            replayed = trace(replace(self._robot, residual=tried), self._stacked)
            if (lower := self._cost(tried, replayed)) < cost:
                network, traces, cost, quadratic, damping = (
                    tried,
                    replayed,
                    lower,
                    None,
                    damping / 2,
                )
            else:
                damping = 6 * (damping + 1)
        return network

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

    def _softened(self, errors: Floats) -> tuple[Floats, Floats]:
        """Return the pseudo-Huber factor of each error, and each joint's normalised loss."""
        factor = np.sqrt(1 + np.square(self._fresh * errors / self._huber_scales))
        return factor, 2 * (factor.mean(axis=0) - 1) + 1e-6

    def _cost(self, network: Residual, traces: Traces) -> float:
        away = (network.weights - self._start.weights) / _PRIOR_STDS
        return float(
            _SAMPLE_SIZE * np.log(self._softened(traces.errors)[1]).sum() + np.sum(away**2)
        )

    def _quadratic(self, network: Residual, traces: Traces) -> tuple[Floats, Floats]:
        """Compute the gradient (joints, weights, 1), and the errors' Gauss-Newton Hessian."""
        stacked, dt = self._stacked, self._stacked.timestep
        factor, loss = self._softened(traces.errors)
        weights = self._fresh * _SAMPLE_SIZE / (factor * loss * self._huber_scales**2 * len(factor))
        signals = np.nan_to_num(traces.signals)
        weight_at, error_at = np.zeros((2, len(signals) + 1, *traces.inertias.shape))
        at: Any = (np.round(stacked.step).astype(np.intp), slice(None), stacked.window)
        np.add.at(weight_at, at, weights)
        np.add.at(error_at, at, weights * traces.errors)

        resisting = traces.inertias + dt * (self._damping + dt * self._stiffness)
        free = self._robot.servo_values("friction")[:, None] == 0
        angle, speed = np.zeros((2, *resisting.shape, WEIGHTS))
        gradient = ((network.weights - self._start.weights) / _PRIOR_STDS**2)[..., None]
        hessian = np.zeros((len(gradient), WEIGHTS, WEIGHTS))
        for step, now in enumerate(signals, start=1):
            yielding = (free | (np.abs(now[..., 1]) > _STUCK)) / resisting
            push = dt * (network.jacobian(now) - self._stiffness[..., None] * angle)
            speed = (traces.inertias[..., None] * speed + push) * yielding[..., None]
            angle = angle + dt * speed
            if weight_at[step].any():
                gradient += angle.swapaxes(1, 2) @ error_at[step][..., None]
                hessian += angle.swapaxes(1, 2) @ (weight_at[step][..., None] * angle)
        return gradient, hessian
