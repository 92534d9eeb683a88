"""Keeping a World up to date with a Simulation."""

from dataclasses import fields

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.policy.contract import Contract
from trueup.robot.nominal import joint_sizes
from trueup.signals.rotations import inverse, rotate, up_in_body
from trueup.sim.simulation import Simulation
from trueup.tasks.task import Gait, World

_TOUCHING, _LEAST_STEP = 0.01, 0.025
"""Heights of a foot, as shares of the standing height. A lower lift is only a scuff."""
_STRIDE_BEATS = 1.2
"""The time constant of both stages of `stride_velocity`, in units of sqrt(height / gravity)."""


def compliance(contract: Contract, height: float) -> Floats:
    """See World. Under the torque law it is the torque that a joint typically needs."""
    robot, model = contract.robot, contract.robot.model.compiled
    if robot.law == "torque":
        return 4 * joint_sizes(model, robot.joints)[0]
    torque = 9.81 * model.body_subtreemass[robot.root_body] * height
    return np.asarray(np.clip(torque / np.maximum(robot.stiffness(), 1e-9), 0.3, 2.0))


class WorldUpdater:
    def __init__(self, sim: Simulation, **facts: object) -> None:
        count, feet, joints = sim.count, len(sim.feet), len(sim.robot.joints)
        widths: dict[str, tuple[int, ...]] = dict.fromkeys(("time", "height"), ())
        widths |= dict.fromkeys(("q", "dq", "torque", "target_change"), (joints,))
        widths |= dict.fromkeys(("foot_height", "foot_speed", "airborne", "since_landing"), (feet,))
        widths |= dict.fromkeys(("phase_seconds", "step_seconds", "step_height"), (feet,))
        known = {"robot": sim.robot, "count": count, "in_leg": sim.feet.in_leg, **facts}
        rest = [field.name for field in fields(World) if field.name not in known]
        states = {name: np.zeros((count, *widths.get(name, (3,)))) for name in rest}
        self.world = World(**known, **states)  # type: ignore[arg-type]
        self.world.airborne = np.zeros((count, feet), dtype=bool)
        self._foot_positions = np.zeros((count, feet, 3))
        self._half_smooth = np.zeros((count, 3))

    def restart(self, sim: Simulation, robots: Ints) -> None:
        world = self.world
        self._read(sim)
        self._foot_positions[robots] = sim.feet.positions()[robots]
        for state in (world.time, world.stride_velocity, world.phase_seconds, world.step_height):
            state[robots] = 0.0
        self._half_smooth[robots], world.since_landing[robots] = 0.0, 0.0
        world.airborne[robots] = False

    def update(self, sim: Simulation) -> None:
        world, period, height = self.world, self.world.period, self.world.standing_height
        self._read(sim)
        world.time += period
        velocity = np.column_stack([world.velocity_body[:, :2], world.angular_velocity_body[:, 2]])
        share = -np.expm1(-period / (_STRIDE_BEATS * np.sqrt(height / 9.81)))
        self._half_smooth += share * (velocity - self._half_smooth)
        world.stride_velocity += share * (self._half_smooth - world.stride_velocity)
        positions = sim.feet.positions()
        moved = (positions - self._foot_positions)[..., :2]
        world.foot_speed, self._foot_positions = np.linalg.norm(moved, axis=2) / period, positions
        before, world.airborne = world.airborne, world.foot_height > _TOUCHING * height
        world.phase_seconds = np.where(before == world.airborne, world.phase_seconds, 0) + period
        peak = np.where(world.airborne & ~before, 0.0, world.step_height)
        world.step_height = np.maximum(peak, world.foot_height)
        landed = before & ~world.airborne & (world.step_height > _LEAST_STEP * height)
        world.since_landing += period
        world.step_seconds = world.since_landing * landed
        world.since_landing[landed] = 0.0

    def _read(self, sim: Simulation) -> None:
        world, base = self.world, sim.base
        world.q, world.dq, world.torque = sim.q, sim.dq, sim.torque
        world.object_position = sim.objects.positions()
        world.object_velocity = sim.objects.velocities()
        world.height = base.position[:, 2] - sim.ground_height
        world.up_body = up_in_body(base.quaternion)
        world.velocity_body = rotate(inverse(base.quaternion), base.velocity_world)
        world.angular_velocity_body = base.angular_velocity_body
        world.foot_height, world.centre_of_mass = sim.feet.heights(), sim.feet.balance()


class GaitMeter:
    """Adds up the steps of those robots that should be walking."""

    def __init__(self) -> None:
        self._sums = np.zeros(4)

    def add(self, world: World, counted: Floats) -> None:
        landed = (world.step_seconds > 0) * counted[:, None]
        airborne, ticks = world.airborne * counted[:, None], np.ones_like(landed) * counted[:, None]
        self._sums += [x.sum() for x in (landed, landed * world.step_height, airborne, ticks)]
        self._period = world.period

    def gait(self) -> Gait | None:
        """None if the feet step less than once in two seconds."""
        steps, heights, airborne, ticks = self._sums.tolist()
        if not steps or steps < ticks * self._period / 2:
            return None
        return Gait(
            step_height=heights / steps,
            cadence=steps / (ticks * self._period),
            swing_seconds=airborne * self._period / steps,
        )
