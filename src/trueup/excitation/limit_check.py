"""Playing motions in simulation, and measuring how much of each limit they use."""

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
"""By parameter name: one value for each robot."""
BLOCK = 0.5
"""The stretch of a motion for which one figure of each limit is kept, s."""
VOID = 10.0
"""What a simulation that blew up uses of a limit."""
_HELD_SETTLING, _TORQUE_SMOOTHING, _LOOK = 0.3, 0.02, 0.04
"""s."""
_COARSEST, _RADIANS_A_STEP = 0.01, 0.35
_LEAST_ROOM = 0.05
"""rad. A joint that rests at the end of its range is given this much."""
_TURNS = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_AROUND = np.column_stack([np.cos(_TURNS), np.sin(_TURNS), 0 * _TURNS])


@dataclass(frozen=True, kw_only=True)
class LimitMargin:
    """How near a motion comes to one limit."""

    kind: str
    """`angle`, `speed`, `torque`, `collision`, `balance` or `tilt`."""
    where: str
    """A joint, or two parts."""
    used: float = 0.0
    """The share of the limit; at 1 it is reached."""


@dataclass(frozen=True, eq=False)
class Usage:
    """The shares of their limits that motions use. The first limits are three for each joint."""

    limits: list[LimitMargin]
    peak: Floats
    """(blocks, motions, robots, limits)."""
    rest: Floats
    """Just before the motion, (motions, robots, limits)."""

    def of(self, *kinds: str) -> Floats:
        """The greatest share of these kinds of limit, (blocks, motions, robots)."""
        chosen = [limit.kind in kinds for limit in self.limits]
        return self.peak[..., chosen].max(axis=-1, initial=0.0)

    def margins(self) -> list[LimitMargin]:
        """The tightest limit of each kind."""
        tightest: dict[str, LimitMargin] = {}
        for limit, used in zip(self.limits, self.peak.max(axis=(0, 1, 2)).tolist(), strict=True):
            if limit.kind not in tightest or used > tightest[limit.kind].used:
                tightest[limit.kind] = LimitMargin(
                    kind=limit.kind, where=limit.where, used=abs(used)
                )
        return list(tightest.values())


class LimitCheck:
    """Every motion on every robot, each from rest in its first pose.

    Args:
        bounds: With the robot.
        offsets: (ticks, motions, joints).
        robots: Their values; without any there is one, as modelled.
        exact: At the model's own timestep, and not at the coarsest that follows the servos.
    """

    def __init__(self, bounds: MotionLimits, offsets: Floats, robots: Values, exact: bool) -> None:
        self._bounds, self._offsets = bounds, offsets
        self.shape = offsets.shape[1], max(map(len, robots.values()), default=1)
        self._steps = decimation(bounds, exact)
        self.sim = Simulation(
            bounds.robot,
            self.shape[0] * self.shape[1],
            {name: np.tile(each, self.shape[0]) for name, each in robots.items()},
            timestep=1 / bounds.rate / self._steps,
        )
        self.sim.converge()
        self.torque = np.zeros_like(self.sim.q)
        """Smoothed, since a stiff servo answers each new command with a brief kick, N m."""

    def ticks(self) -> Iterator[int]:
        """Yields after each tick. Those below 0 are spent settling."""
        bounds, sim, memory = self._bounds, self.sim, Memory()
        filters = Filters(bounds.robot, bounds.rate)
        blend = min(sim.timestep / _TORQUE_SMOOTHING, 1.0)
        sent = np.repeat(bounds.centre + self._offsets[0], self.shape[1], axis=0)
        sim.reset(sent)
        for tick in range(-settling_ticks(bounds), len(self._offsets)):
            wanted = np.repeat(bounds.centre + self._offsets[max(tick, 0)], self.shape[1], axis=0)
            sent = filters.targets(memory, wanted, sent, np.zeros(sim.count, dtype=bool))
            with quiet_mujoco(), np.errstate(all="ignore"):
                for _ in range(self._steps):
                    sim.advance(sent)
                    self.torque += blend * (sim.torque - self.torque)
            yield tick


def settling_ticks(bounds: MotionLimits) -> int:
    return max(round((SETTLING_SECONDS if bounds.standing else _HELD_SETTLING) * bounds.rate), 2)


def decimation(bounds: MotionLimits, exact: bool) -> int:
    robot = bounds.robot
    step = float(robot.model.compiled.opt.timestep)
    if not exact:
        fastest = np.sqrt(robot.stiffness() / robot.inertias()).max()
        step = max(step, min(_RADIANS_A_STEP / fastest, _COARSEST))
    return ceil(1 / bounds.rate / step - 1e-6)


def block_ticks(bounds: MotionLimits) -> int:
    return max(round(BLOCK * bounds.rate), 1)


def measure(
    bounds: MotionLimits, offsets: Floats, robots: Values, exact: bool = False, look: float = _LOOK
) -> Usage:
    """Rehearse motions. Gaps between shapes are looked at every `look` s."""
    play, joints = LimitCheck(bounds, offsets, robots, exact), bounds.robot.joints
    sim, block, stride = play.sim, block_ticks(bounds), max(int(look * bounds.rate), 1)
    limits = [LimitMargin(kind=k, where=j) for k in ("angle", "speed", "torque") for j in joints]
    balance = _Balance(sim, bounds.rate) if bounds.standing else None
    limits += _Balance.LIMITS if balance else ()
    first_gap = len(limits)
    limits += [LimitMargin(kind="collision", where=name) for name in bounds.clearance.names]
    below = np.maximum(bounds.centre - bounds.low, _LEAST_ROOM)
    above = np.maximum(bounds.high - bounds.centre, _LEAST_ROOM)
    # The last row is the rest before the motion, which is tick -1.
    peak = np.zeros((ceil(len(offsets) / block) + 1, sim.count, len(limits)))
    for tick in play.ticks():
        upright = balance.used() if balance and tick >= -2 else []
        if tick < -1:
            continue
        away, row = sim.q - bounds.centre, peak[tick // block]
        used = [
            np.maximum(away / above, -away / below),
            np.abs(sim.dq) / bounds.speed,
            np.abs(play.torque) / bounds.torque,
            *upright,
        ]
        now = np.where(sim.diverged[:, None], VOID, np.nan_to_num(np.hstack(used), nan=VOID))
        np.maximum(row[:, :first_gap], now, out=row[:, :first_gap])
        if (tick + 1) % stride == 0:
            gaps = bounds.clearance.used(np.nan_to_num(sim.q))
            np.maximum(row[:, first_gap:], gaps, out=row[:, first_gap:])
    shares = np.minimum(peak, VOID).reshape(len(peak), *play.shape, -1)
    return Usage(limits, shares[:-1], shares[-1])


class _Balance:
    """The capture point's way from the middle of the feet to their edge, and the base's tilt."""

    LIMITS = (
        LimitMargin(kind="balance", where=""),
        LimitMargin(kind="tilt", where=""),
        LimitMargin(kind="collision", where="the ground"),
    )

    def __init__(self, sim: Simulation, rate: float) -> None:
        self._sim, self._feet, self._rate = sim, sim.feet, rate
        self._up = up_in_body(sim.base.quaternion)
        self._most_tilt = sim.robot.config.safety.tilt or DEFAULT_MAX_TILT
        self._last = self._feet.centre_of_mass()

    def used(self) -> list[Floats]:
        """Once a tick. Each is (count, 1)."""
        sim, feet = self._sim, self._feet
        centre, middle = feet.centre_of_mass(), feet.positions().mean(axis=1)
        velocity, self._last = (centre - self._last) * self._rate, centre
        lead = np.sqrt(np.abs(centre[:, 2:] - sim.ground_height) / 9.81)
        edges = np.maximum(feet.footprint(_AROUND) - middle @ _AROUND.T, 1e-4)
        shares = (centre + lead * velocity - middle) @ _AROUND.T / edges
        level = (up_in_body(sim.base.quaternion) * self._up).sum(axis=1, keepdims=True)
        tilt = np.arccos(level.clip(-1, 1)) / self._most_tilt
        return [shares.max(axis=1, keepdims=True), tilt, feet.sinking()[:, None]]
