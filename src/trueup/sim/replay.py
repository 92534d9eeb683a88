"""Open-loop replay, in which the logged commands are the only input."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import mujoco
import numpy as np

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.windows import Windows, make_windows
from trueup.errors import TrueupError
from trueup.parallel.pools import chunks, pool
from trueup.robot.mjcf.model import quiet_mujoco
from trueup.robot.parameters.catalog import ROOM_TEMPERATURE
from trueup.robot.robot import Robot
from trueup.sim.parameter_batch import ParameterBatch
from trueup.sim.simulation import MAX_BATCH, Simulation

MAX_STEPS = 20_000_000
_MAX_TRACE_VALUES = 12_000_000
"""The most angles that one batch records, which bounds its memory."""
_DIVERGED_SPEED = 1e3
"""A joint speed that only an unstable simulation reaches, in [rad/s]."""
_SLOW = (".backlash", "structure.frequency")
_NOT_IN_PENDULUM = (
    ".backlash",
    ".heating",
    ".com_x",
    "base.tilt_x",
    "base.tilt_y",
    "obstacle.present",
    "payload.mass",
    ".stiffness",
)
_POINT_RADIUS = 0.002
"""The radius of gyration below which a body counts as a point mass, in [m]."""


def predict(robot: Robot, windows: Windows, candidates: Sequence[Mapping[str, float]]) -> Floats:
    """Predict what the encoders would read under each candidate's parameter values.

    Returns:
        Angles in [rad], of shape (candidates, samples, joints). They are NaN throughout a window
        whose simulation diverged.
    """
    batch_size = _MAX_TRACE_VALUES // (windows.cost * len(robot.joints))
    if not runs_compiled(robot):
        batch_size = min(batch_size, MAX_BATCH // len(windows.pieces))
    elif len(candidates) > 1 and not find_spec("numba"):
        # One replay of a bench is quick enough in MuJoCo, but a search is a hundred times slower.
        raise TrueupError(
            "Fitting a bench needs the numba extra. In trueup's clone: pip install '.[numba]'"
        )
    batches = batches_of(candidates, batch_size)
    predicted = np.empty((len(candidates), *windows.measured.shape))
    chosen = [[candidates[at] for at in batch] for batch in batches]
    for batch, found in zip(
        batches, pool().each(partial(_sampled, robot, windows), chosen), strict=True
    ):
        predicted[batch] = found
    return predicted


def batches_of(candidates: Sequence[Mapping[str, Any]], most: int) -> list[list[int]]:
    """Group the indices of candidates into batches of at most `most`.

    Some effects slow or slightly change every simulation of their batch, so they get their own.
    """
    groups: dict[tuple[bool, ...], list[int]] = {}
    for index, values in enumerate(candidates):
        slow = (any(n.endswith(end) and np.any(values[n]) for n in values) for end in _SLOW)
        groups.setdefault(tuple(slow), []).append(index)
    return [group[part] for group in groups.values() for part in chunks(len(group), most)]


def _sampled(robot: Robot, windows: Windows, candidates: Sequence[Mapping[str, float]]) -> Floats:
    return windows.sample(_trace(robot, windows, candidates))


def replay_logs(robot: Robot, logs: Sequence[ReplayData]) -> list[Floats]:
    """Replay whole logs at the model's own timestep.

    Returns:
        For each log, angles in [rad] of shape (rows, joints), or NaNs if its simulation diverged.
    """
    timestep = float(robot.model.compiled.opt.timestep)
    waiting = sorted(logs, key=lambda data: data.duration)
    if waiting[-1].duration / timestep > MAX_STEPS:
        raise TrueupError(
            f"{waiting[-1].label}: {waiting[-1].duration:.0f} s at the model's timestep of "
            f"{timestep:g} s is over the limit of {MAX_STEPS:,} steps. Split the log."
        )
    results: dict[ReplayData, Floats] = {}
    while waiting:
        group = [waiting.pop()]
        room = _MAX_TRACE_VALUES / (group[0].duration / timestep * len(robot.joints))
        while waiting and len(group) + 1 <= room:
            group.append(waiting.pop())
        windows = make_windows(group, timestep, robot.law == "torque")
        predicted = predict(robot, windows, [{}])[0]
        results |= {data: predicted[windows.window == index] for index, data in enumerate(group)}
    return [results[data] for data in logs]


def runs_compiled(robot: Robot) -> bool:
    """Check whether the robot is a bench that the compiled pendulum models completely."""
    if not robot.config.bench or robot.law != "dc_motor" or robot.model.compiled.nv != 1:
        return False
    if robot.residual is not None:
        return False
    values = {name: parameter.value for name, parameter in robot.parameters.items()}
    return _is_point_pendulum(robot.model.compiled) and _suits_pendulum(values)


def _is_point_pendulum(model: mujoco.MjModel) -> bool:
    """Check the model itself, since `bench = true` may be set for a user's own model of the rig."""
    return bool(
        model.nbody == 2
        and model.jnt_type[0] == mujoco.mjtJoint.mjJNT_HINGE
        and np.array_equal(np.abs(model.jnt_axis[0]), [0, 1, 0])
        and model.body_quat[1, 0] == 1
        and model.body_inertia[1].max() < 1e-4 * model.dof_M0[0]
        and not any(map(np.any, (model.jnt_pos, model.qpos0, model.opt.gravity[:2])))
        and not any(map(np.any, (model.jnt_limited, model.jnt_stiffness, model.body_gravcomp)))
        and not (model.geom_contype | model.geom_conaffinity)[model.geom_bodyid == 1].any()
    )


def _suits_pendulum(values: Mapping[str, float | Floats]) -> bool:
    return not any(_exceeds_pendulum(name, value) for name, value in values.items())


def _exceeds_pendulum(name: str, value: float | Floats) -> bool:
    """Check whether this value enables something that replay shows and the pendulum lacks."""
    if name.endswith(".stick"):
        return bool(np.any(value <= 0.5))
    if name.endswith(".gear"):
        return bool(np.any(value != 1))
    if name[:-1].endswith(".spread_"):
        return bool(np.any(value > _POINT_RADIUS))
    if name.startswith("servo.") and name.endswith(".temperature"):
        return bool(np.any(value != ROOM_TEMPERATURE))
    return name.endswith(_NOT_IN_PENDULUM) and bool(np.any(value))


def _trace(robot: Robot, windows: Windows, candidates: Sequence[Mapping[str, float]]) -> Floats:
    """Return the angles at every step, of shape (candidates, windows, steps + 1, joints)."""
    values = windows.values(robot, candidates)
    copies, count = len(candidates), len(candidates) * len(windows.pieces)
    if runs_compiled(robot) and _suits_pendulum(values) and find_spec("numba"):
        from trueup.sim.pendulum import simulate_pendulum  # numba is an extra, and slow to import.

        trace = simulate_pendulum(robot, windows, ParameterBatch(robot, count, values), count)[
            ..., None
        ]
    else:
        trace = simulate(Simulation(robot, count, values, timestep=windows.timestep), windows)
    last_speed = np.abs(trace[:, -1] - trace[:, -2]).max(axis=1) / windows.timestep
    trace[~(last_speed < _DIVERGED_SPEED)] = np.nan
    return trace.reshape(copies, len(windows.pieces), *trace.shape[1:])


def simulate(
    sim: Simulation, windows: Windows, after_step: Callable[[], None] = lambda: None
) -> Floats:
    """Replay windows, with simulation `i` taking window `i % windows`.

    Returns:
        Angles in [rad], of shape (simulations, steps + 1, joints), or NaNs after a divergence.
    """
    which = np.arange(sim.count) % len(windows.pieces)
    sim.reset(
        windows.start_q[which], windows.start_dq[which], earlier_commands=windows.earlier[:, which]
    )
    trace = np.empty((sim.count, len(windows.command) + 1, len(sim.robot.joints)))
    trace[:, 0] = sim.q
    with quiet_mujoco(), np.errstate(all="ignore"):
        for step, command in enumerate(windows.command):
            powered = None if windows.powered is None else windows.powered[step, which]
            sim.advance(command.take(which, axis=0), powered)
            trace[:, step + 1] = sim.q
            after_step()
    trace[sim.diverged] = np.nan
    return trace
