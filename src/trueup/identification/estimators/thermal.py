"""Estimates heating, cooling and thermal fade from logs in which the windings warm up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import cut_windows
from trueup.dataset.windows import make_windows
from trueup.identification.estimators.estimates import (
    DirectEstimates,
    lognormal_estimate,
    normal_estimate,
)
from trueup.identification.problem import stages
from trueup.identification.problem.stages import EffectGain
from trueup.identification.problem.traces import trace
from trueup.identification.problem.training_data import TrainingData
from trueup.identification.problem.variables import make_variables
from trueup.identification.uncertainty.intervals import FittedParameter, fitted_parameters
from trueup.logs.log import Log, quantity_of
from trueup.optim.least_squares import Solution, least_squares
from trueup.robot.robot import Robot
from trueup.signals.compare import effective_sample_size
from trueup.signals.sampling import held_means
from trueup.sim.effects.heat import heat_factors

NAME = "Heat"
_MIN_SECONDS, _MIN_RISE = 20.0, 4.0
"""The shortest usable log in [s], and the smallest usable temperature rise in [K]."""
_BIN_SECONDS = 1.0
_BATCH = 200
_AIR_STD, _FINEST_READING = 5.0, 0.02
"""The prior's width for the air temperature, and the least noise of a reading, in [K]."""
_MIN_EXPLAINED, _MAX_LOG_STD = 0.9, 0.35
"""The explained fraction of the variance, and the standard error of a constant's logarithm."""
_FADE_REACH = 8.0


@dataclass(frozen=True, eq=False)
class _History:
    """One log's means over each time bin, of shape (bins, joints)."""

    temperature: Floats
    load: Floats
    """The square of the motor's torque, in [(N m)²]."""


def shows_heat(logs: Sequence[Log]) -> bool:
    """Return whether a winding warms enough for `fit_heat`, which needs the logs uncut."""
    readings = (
        x.values for log in logs for n, x in log.channels.items() if quantity_of(n) == "temp"
    )
    finite = (values[np.isfinite(values)] for values in readings)
    return any(len(x) and np.ptp(np.percentile(x, [1, 99])) >= _MIN_RISE for x in finite)


def fit_heat(twin: Robot, segments: Sequence[ReplayData], seed: int) -> DirectEstimates:
    """Fit the thermal constants, and keep them if they are determined and replay is no worse."""
    long = [t for t in segments if t.temperature is not None and t.duration >= _MIN_SECONDS]
    rises = [np.ptp(_binned(segment, segment.t, segment.temperature), axis=0) for segment in long]
    warms = np.max([np.zeros(len(twin.joints)), *rises], axis=0) >= _MIN_RISE
    if twin.floating or not warms.any():
        return DirectEstimates()
    rng = np.random.default_rng(seed)
    data = TrainingData(twin, segments, rng)
    histories = [_history(data, segment) for segment in long]
    if not (constants := _constants(twin, histories, warms)):
        return DirectEstimates(
            warnings=(
                "The servos warm, but the logs do not determine how fast they heat and cool, so"
                " the twin leaves that out. Record for longer, with work and then rest.",
            )
        )
    # The search gave the gains of warm servos, and a twin states them at room temperature.
    warm = twin.with_values({each.name: each.value for each in constants})
    warm_data = TrainingData(warm, segments, rng)
    windows = warm_data.sample({}, 2.0)
    fitted, checked = warm_data.native_problem(windows[::2]), windows[1::2] or windows
    variables = stages.core_variables(warm, segments)
    variables += make_variables(
        warm, [n for j in warm.joints if (n := f"servo.{j}.fade") not in warm.pinned], _FADE_REACH
    )
    solution = least_squares(fitted, Solution().extended(variables), 4)
    cold = data.native_problem(checked)
    before = cold.error({})
    after = warm_data.native_problem(cold.windows).error(solution.values)
    gain = EffectGain(name=NAME, kept=after < 1.01 * before, before=before, after=after)
    if not gain.kept:
        return DirectEstimates(effects=(gain,))
    refitted = fitted_parameters(twin, fitted, solution)
    constants = _constants(twin.with_values(solution.values), histories, warms) or constants
    return DirectEstimates(parameters=(*refitted, *constants), effects=(gain,))


def _binned(segment: ReplayData, t: Floats, values: Floats | None) -> Floats:
    assert values is not None
    return held_means(t, values, np.arange(segment.t[0], segment.t[-1], _BIN_SECONDS))


def _history(data: TrainingData, segment: ReplayData) -> _History:
    """Bin a segment, with the twin's simulated torque, so that the log's units do not matter."""
    windows, times, loads = cut_windows([segment], 2.0), [], []
    for at in range(0, len(windows), _BATCH):
        batch = windows[at : at + _BATCH]
        coarse = data.problem(batch, {})
        stacked = make_windows(batch, coarse.timestep, coarse.robot.law == "torque")
        torques = np.nan_to_num(trace(coarse.robot, stacked).signals[..., 2])
        for index, window in enumerate(batch):
            steps = max(int(window.duration / coarse.timestep), 1)
            times.append(window.t[0] + coarse.timestep * np.arange(steps))
            loads.append(torques[:steps, :, index] ** 2)
    load = _binned(segment, np.concatenate(times), np.concatenate(loads))
    return _History(_binned(segment, segment.t, segment.temperature), load)


def _constants(twin: Robot, histories: Sequence[_History], warms: Bools) -> list[FittedParameter]:
    """Fit the air temperature, and the constants of each joint that one thermal mass explains."""
    from scipy import optimize  # SciPy is slow to import.

    joints: list[int] = np.flatnonzero(warms).tolist()
    names = [f"servo.{twin.joints[j]}.{key}" for j in joints for key in ("heating", "cooling")]
    free = np.array([name not in twin.pinned for name in (*names, "air.temperature")])
    if not free[:-1].any():
        return []
    read = np.concatenate([history.temperature for history in histories])[:, joints]
    load = np.concatenate([history.load for history in histories])[:, joints].mean(axis=0)
    seconds = _BIN_SECONDS * max(len(history.load) for history in histories)
    guesses = np.column_stack([np.ptp(read, axis=0) / (load * seconds + 1e-9), 0 * load + seconds])
    given = np.log([max(twin[name], 1e-30) for name in names])
    air = min(twin["air.temperature"], read.min()) if free[-1] else twin["air.temperature"]
    start = np.append(np.where(free[:-1], np.log(guesses.ravel()), given), air)

    def filled(chosen: Floats) -> Floats:
        point = start.copy()
        point[free] = chosen
        return point

    def errors(chosen: Floats) -> Floats:
        point = filled(chosen)
        heating, cooling = np.exp(point[:-1].clip(-80, 20)).reshape(-1, 2).T
        columns = [
            np.concatenate([_temperature_errors(twin, c, j, *pair, point[-1]) for c in histories])
            for j, pair in zip(joints, zip(heating, cooling, strict=True), strict=True)
        ]
        return np.column_stack(columns)

    def weighted(chosen: Floats, noise: Floats) -> Floats:
        return np.append(errors(chosen) / noise, (filled(chosen)[-1] - air) / _AIR_STD)

    # No winding is colder than its air, but a reading may be rounded down.
    highest = np.append(np.full(len(names), np.inf), read.min() + 0.5)[free]
    chosen, noise = start[free], np.ones(len(joints))
    for _ in range(3):
        solved = optimize.least_squares(
            weighted, chosen, bounds=(-np.inf, highest), args=(noise,), max_nfev=60
        )
        left = errors(chosen := solved.x)
        sample_sizes = np.array([effective_sample_size(column[:, None]) for column in left.T])
        alike = len(left) / sample_sizes.clip(2, len(left))
        noise = np.maximum(left.std(axis=0), _FINEST_READING) * np.sqrt(alike)
    sigmas, point = np.zeros(len(free)), filled(chosen)
    curvature = solved.jac.T @ solved.jac + 1e-6 * np.eye(len(chosen))
    sigmas[free] = np.sqrt(np.abs(np.diag(np.linalg.inv(curvature))))
    shown = sigmas[:-1].reshape(-1, 2).max(axis=1) < _MAX_LOG_STD
    shown &= left.var(axis=0) < (1 - _MIN_EXPLAINED) * read.var(axis=0)
    found = [
        lognormal_estimate(twin, names[at], point[at], sigmas[at])
        for at in np.flatnonzero(np.repeat(shown, 2) & free[:-1])
    ]
    if found and free[-1]:
        around = normal_estimate(twin, "air.temperature", point[-1], sigmas[-1])
        found.append(replace(around, identified=bool(sigmas[-1] < _AIR_STD / 2)))
    return found


def _temperature_errors(
    twin: Robot, history: _History, joint: int, heating: float, cooling: float, air: float
) -> Floats:
    """Compute modelled minus logged temperature in [K], from the best initial temperature."""
    from scipy.signal import lfilter

    read = history.temperature[:, joint]
    resistance, kt = heat_factors(read, np.asarray(twin[f"servo.{twin.joints[joint]}.fade"]))
    fraction = -np.expm1(-_BIN_SECONDS / cooling)
    steady = heating * cooling * resistance * history.load[:, joint] / kt**2
    # A bin's mean temperature has had half of that bin's heat.
    error = (
        air + np.asarray(lfilter([fraction / 2, fraction / 2], [1, fraction - 1], steady)) - read
    )
    decay = (1 - fraction) ** np.arange(len(read))
    return error - decay * (error @ decay) / (decay @ decay)
