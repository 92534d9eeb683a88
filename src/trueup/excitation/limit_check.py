"""Simulating motions, and measuring the fraction of each limit that they use."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import ceil

import numpy as np

from trueup.arrays import Floats
from trueup.excitation.limits import MotionLimits
from trueup.policy.filters import Filters, Memory
from trueup.robot.config.runtime_config import DEFAULT_MAX_TILT, SETTLING_SECONDS
from trueup.robot.mjcf.model import quiet_mujoco
from trueup.signals.rotations import up_in_body
from trueup.sim.simulation import Simulation

Values = Mapping[str, Floats]
"""One value for each robot, by parameter name."""
BLOCK = 0.5  # s, the segment of a motion for which the peak use of each limit is kept
_DIVERGED = 10.0
"""The use of every limit that is assigned to a diverged simulation."""
_HELD_SETTLING, _TORQUE_SMOOTHING, _LOOK = 0.3, 0.02, 0.04  # s
_COARSEST, _RADIANS_A_STEP = 0.01, 0.35
_MIN_ROOM = 0.05  # rad, granted to a joint that rests at the end of its range
_TURNS = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_AROUND = np.column_stack([np.cos(_TURNS), np.sin(_TURNS), 0 * _TURNS])


@dataclass(frozen=True, kw_only=True)
class LimitMargin:
    """How near a motion comes to one limit."""

    kind: str
    """It is `angle`, `speed`, `torque`, `collision`, `balance` or `tilt`."""
    where: str
    """The name of a joint, or of two parts."""
    used: float = 0.0
    """The fraction of the limit that is used. At 1 the limit is reached."""


@dataclass(frozen=True, eq=False)
class Usage:
    """The fractions of their limits that motions use. Each joint's three limits come first."""

    labels: list[LimitMargin]
    peak: Floats
    """The peak use, of shape (blocks, motions, robots, limits)."""
    rest: Floats
    """The use just before the motion, of shape (motions, robots, limits)."""

    def of(self, *kinds: str) -> Floats:
        """Return the peak use of these kinds of limit, of shape (blocks, motions, robots)."""
        chosen = [limit.kind in kinds for limit in self.labels]
        return self.peak[..., chosen].max(axis=-1, initial=0.0)

    def margins(self) -> list[LimitMargin]:
        """Return the tightest limit of each kind."""
        tightest: dict[str, LimitMargin] = {}
        for limit, used in zip(self.labels, self.peak.max(axis=(0, 1, 2)).tolist(), strict=True):
            if limit.kind not in tightest or used > tightest[limit.kind].used:
                tightest[limit.kind] = LimitMargin(
                    kind=limit.kind, where=limit.where, used=abs(used)
                )
        return list(tightest.values())


class LimitCheck:
    """A simulation of every motion on every robot, each from rest in its first pose.

    Args:
        limits: The limits, with the robot.
        offsets: The motions in [rad], of shape (ticks, motions, joints).
        robots: The robots' parameter values. If it is empty, only the model is simulated.
        exact: Whether to use the model's timestep, or the coarsest that resolves the servos.
    """

    def __init__(self, limits: MotionLimits, offsets: Floats, robots: Values, exact: bool) -> None:
        self._limits, self._offsets = limits, offsets
        self.shape = offsets.shape[1], max(map(len, robots.values()), default=1)
        self._steps = decimation(limits, exact)
        self.sim = Simulation(
            limits.robot,
            self.shape[0] * self.shape[1],
            {name: np.tile(each, self.shape[0]) for name, each in robots.items()},
            timestep=1 / limits.rate / self._steps,
        )
        self.sim.converge()
        self.torque = np.zeros_like(self.sim.q)
        """The torque in [N m], smoothed because a stiff servo answers each command with a spike."""

    def ticks(self) -> Iterator[int]:
        """Simulate, and yield the index of each tick. Negative ticks are spent settling."""
        limits, sim, memory = self._limits, self.sim, Memory()
        filters = Filters(limits.robot, limits.rate)
        blend = min(sim.timestep / _TORQUE_SMOOTHING, 1.0)
        sent = np.repeat(limits.centre + self._offsets[0], self.shape[1], axis=0)
        sim.reset(sent)
        for tick in range(-settling_ticks(limits), len(self._offsets)):
            wanted = np.repeat(limits.centre + self._offsets[max(tick, 0)], self.shape[1], axis=0)
            sent = filters.targets(memory, wanted, sent, np.zeros(sim.count, dtype=bool))
            with quiet_mujoco(), np.errstate(all="ignore"):
                for _ in range(self._steps):
                    sim.advance(sent)
                    self.torque += blend * (sim.torque - self.torque)
            yield tick


def settling_ticks(limits: MotionLimits) -> int:
    return max(round((SETTLING_SECONDS if limits.standing else _HELD_SETTLING) * limits.rate), 2)


def decimation(limits: MotionLimits, exact: bool) -> int:
    """Return the number of physics steps in a tick. See `LimitCheck` for `exact`."""
    robot = limits.robot
    step = float(robot.model.compiled.opt.timestep)
    if not exact:
        fastest = np.sqrt(robot.stiffness() / robot.inertias()).max()
        step = max(step, min(_RADIANS_A_STEP / fastest, _COARSEST))
    return ceil(1 / limits.rate / step - 1e-6)


def block_ticks(limits: MotionLimits) -> int:
    return max(round(BLOCK * limits.rate), 1)


def measure(
    limits: MotionLimits, offsets: Floats, robots: Values, exact: bool = False, look: float = _LOOK
) -> Usage:
    """Simulate motions as `LimitCheck` does, checking the gaps between shapes every `look` [s]."""
    check, joints = LimitCheck(limits, offsets, robots, exact), limits.robot.joints
    sim, block, stride = check.sim, block_ticks(limits), max(int(look * limits.rate), 1)
    labels = [LimitMargin(kind=k, where=j) for k in ("angle", "speed", "torque") for j in joints]
    balance = _Balance(sim, limits.rate) if limits.standing else None
    labels += _Balance.LIMITS if balance else ()
    first_gap = len(labels)
    labels += [LimitMargin(kind="collision", where=name) for name in limits.clearance.names]
    below = np.maximum(limits.centre - limits.low, _MIN_ROOM)
    above = np.maximum(limits.high - limits.centre, _MIN_ROOM)
    # The last row is the rest before the motion, which is tick -1.
    peak = np.zeros((ceil(len(offsets) / block) + 1, sim.count, len(labels)))
    for tick in check.ticks():
        upright = balance.used() if balance and tick >= -2 else []
        if tick < -1:
            continue
        away, row = sim.q - limits.centre, peak[tick // block]
        used = [
            np.maximum(away / above, -away / below),
            np.abs(sim.dq) / limits.speed,
            np.abs(check.torque) / limits.torque,
            *upright,
        ]
        now = np.where(
            sim.diverged[:, None], _DIVERGED, np.nan_to_num(np.hstack(used), nan=_DIVERGED)
        )
        np.maximum(row[:, :first_gap], now, out=row[:, :first_gap])
        if (tick + 1) % stride == 0:
            gaps = limits.clearance.used(np.nan_to_num(sim.q))
            np.maximum(row[:, first_gap:], gaps, out=row[:, first_gap:])
    fractions = np.minimum(peak, _DIVERGED).reshape(len(peak), *check.shape, -1)
    return Usage(labels, fractions[:-1], fractions[-1])


class _Balance:
    """The capture point's distance towards the edge of the feet, and the tilt of the base."""

    LIMITS = (
        LimitMargin(kind="balance", where=""),
        LimitMargin(kind="tilt", where=""),
        LimitMargin(kind="collision", where="the ground"),
    )

    def __init__(self, sim: Simulation, rate: float) -> None:
        self._sim, self._feet, self._rate = sim, sim.feet, rate
        self._up = up_in_body(sim.base.quaternion)
        self._max_tilt = sim.robot.config.safety.tilt or DEFAULT_MAX_TILT
        self._last = self._feet.centre_of_mass()

    def used(self) -> list[Floats]:
        """Return the use of each limit in this tick, each of shape (count, 1)."""
        sim, feet = self._sim, self._feet
        centre, middle = feet.centre_of_mass(), feet.positions().mean(axis=1)
        velocity, self._last = (centre - self._last) * self._rate, centre
        lead = np.sqrt(np.abs(centre[:, 2:] - sim.ground_height) / 9.81)
        edges = np.maximum(feet.footprint(_AROUND) - middle @ _AROUND.T, 1e-4)
        fractions = (centre + lead * velocity - middle) @ _AROUND.T / edges
        level = (up_in_body(sim.base.quaternion) * self._up).sum(axis=1, keepdims=True)
        tilt = np.arccos(level.clip(-1, 1)) / self._max_tilt
        return [fractions.max(axis=1, keepdims=True), tilt, feet.sinking()[:, None]]
