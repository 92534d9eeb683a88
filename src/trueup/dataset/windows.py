"""Windows of logs, resampled to a physics clock so that a batch can replay them at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.dataset.replay_data import ReplayData
from trueup.parallel.broadcast import Broadcast
from trueup.robot.robot import Robot
from trueup.signals.sampling import held_means

LEAD_SECONDS = 0.3
"""How long before a window its commands start to be fed into delays and profiles, in [s]."""


@dataclass(frozen=True, eq=False)
class Windows(Broadcast):
    """Pieces of logs, each replayed from its own first measurement.

    Their measurements are stacked into one list of samples. Angles are in [rad].
    """

    pieces: tuple[ReplayData, ...]
    timestep: float
    earlier: Floats
    """The commands before the start, of shape (steps, windows, joints)."""
    command: Floats
    """The mean command over each physics step, of shape (steps, windows, joints)."""
    powered: Floats | None
    start_q: Floats
    start_dq: Floats
    measured: Floats
    """The measured angles, of shape (samples, joints)."""
    window: Ints
    """The index of each sample's window."""
    step: Floats
    """The time of each sample from its window's start, in steps."""

    @property
    def cost(self) -> int:
        """The number of physics steps in one replay of all windows."""
        return len(self.command) * len(self.pieces)

    def values(self, robot: Robot, candidates: Sequence[Mapping[str, float]]) -> dict[str, Floats]:
        """Tabulate parameter values, each of shape (candidates * windows,).

        A value that a log states for itself overrides a candidate's.
        """
        base = {name: robot[name] for name in set().union(*candidates)}
        table = np.array([list((base | dict(each)).values()) for each in candidates], dtype=float)
        values = dict(zip(base, table.T.repeat(len(self.pieces), axis=1), strict=True))
        conditions = [_start_temperatures(robot, piece) | piece.conditions for piece in self.pieces]
        for name in {name for each in conditions for name in each}:
            stated = np.tile([each.get(name, np.nan) for each in conditions], len(candidates))
            values[name] = np.where(np.isnan(stated), values.get(name, robot[name]), stated)
        return values

    def sample(self, trace: Floats) -> Floats:
        """Interpolate a trace (candidates, windows, steps + 1, joints) at the samples' times."""
        whole = self.step.astype(np.intp)
        flat = trace.reshape(len(trace), -1, trace.shape[-1])
        index = self.window * trace.shape[2] + whole
        before, after = flat.take(index, axis=1), flat.take(index + 1, axis=1)
        return before + (self.step - whole)[:, None] * (after - before)


def _start_temperatures(robot: Robot, piece: ReplayData) -> dict[str, float]:
    """Return the temperatures at a piece's start, for the servos whose heating is modelled."""
    if piece.temperature is None:
        return {}
    return {
        name: temperature
        for joint, temperature in zip(robot.joints, piece.temperature[0].tolist(), strict=True)
        if robot[f"servo.{joint}.heating"]
        and (name := f"servo.{joint}.temperature") not in robot.pinned
    }


def make_windows(pieces: Sequence[ReplayData], timestep: float, torque_law: bool) -> Windows:
    """Resample the pieces' commands to `timestep`. Short pieces are padded to the longest."""
    steps = int(max(piece.duration for piece in pieces) / timestep) + 2
    lead = int(LEAD_SECONDS / timestep) + 1
    edges = np.arange(-lead, steps + 1) * timestep
    commands, switches = [], []
    for piece in pieces:
        command = held_means(piece.command_t, piece.command, edges + piece.t[0])
        if not torque_law:
            # Before its first command, a servo was holding the pose that the log starts in.
            before = np.clip((piece.command_t[0] - piece.t[0] - edges[:-1]) / timestep, 0, 1)
            command += before[:, None] * (piece.q[0] - piece.command[0])
        commands.append(command)
        switches.append(
            np.ones_like(command[lead:])
            if piece.powered is None
            else held_means(piece.command_t, piece.powered, edges[lead:] + piece.t[0])
        )
    command = np.stack(commands, axis=1)
    switched = any(piece.powered is not None for piece in pieces)
    return Windows(
        pieces=tuple(pieces),
        timestep=timestep,
        earlier=command[:lead],
        command=command[lead:],
        powered=np.stack(switches, axis=1) if switched else None,
        start_q=np.array([piece.q[0] for piece in pieces]),
        start_dq=np.array([piece.start_dq for piece in pieces]),
        measured=np.concatenate([piece.q for piece in pieces]),
        window=np.repeat(np.arange(len(pieces)), [len(piece.t) for piece in pieces]),
        step=np.concatenate([(piece.t - piece.t[0]) / timestep for piece in pieces]),
    )
