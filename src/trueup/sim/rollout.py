"""The closed loop: a Controller drives a Simulation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.parallel.threads import stop_if_abandoned
from trueup.policy.contract import Contract
from trueup.policy.controller import Controller
from trueup.robot.mjcf.model import quiet_mujoco
from trueup.robot.robot import Robot
from trueup.signals.rotations import inverse, rotate
from trueup.sim.fault_injection import FaultInjection
from trueup.sim.objects import GraspRegion
from trueup.sim.simulation import Simulation

FALL_TILT = np.pi / 3
_FALLING_SECONDS = 0.5
_START_SPREAD = 0.02
"""Of the joint angles at a reset, rad."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Scenario(FaultInjection):
    """What happens to each episode of a batch."""

    commands: Floats
    """(ticks, count, 3)."""
    attitude: Floats | None = None
    """The base's at the start, (count, 4); upright by default."""
    pushes: Mapping[int, Floats] = field(default_factory=dict)
    """By tick: the velocity added to the base, m/s, (count, 3)."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Episodes:
    """What happened. Arrays are (ticks, count, ...), and true rather than measured."""

    robot: Robot
    period: float
    command: Floats
    position: Floats
    quaternion: Floats
    velocity_world: Floats
    angular_velocity_body: Floats
    q: Floats
    followers: Floats
    action: Floats
    objects: Floats
    """Positions in the world, m, (ticks, count, objects, 3)."""
    power: Floats
    """Mechanical, summed over the joints without regard to sign, W."""
    upright: Bools
    """Tilted by under 60°, and above half the standing height. No object has dropped."""
    broken: Bools
    """Which episodes blew up or met a NaN before any fall, (count,). That counts as a fall."""
    observations: Floats | None
    logged: Mapping[str, Floats]
    """If asked for, what the robot's computer would log: its readings, and `target`."""

    @cached_property
    def standing(self) -> Bools:
        """Upright so far: false from the first fall on."""
        return np.logical_and.accumulate(self.upright, axis=0)

    @cached_property
    def velocity_body(self) -> Floats:
        return rotate(inverse(self.quaternion), self.velocity_world)


def standing_height(robot: Robot) -> float:
    """Of a free base above the ground, in the home pose, m."""
    sim = Simulation(robot)
    return float(sim.base.position[0, 2] - sim.ground_height)


def decimation(robot: Robot, period: float) -> int:
    """How many physics steps, each at most the model's own, make a control period in s."""
    return ceil(period / robot.model.compiled.opt.timestep - 1e-6)


@quiet_mujoco()
def rollout(
    contracts: Sequence[Contract],
    script: Scenario,
    seed: int,
    *,
    keep_observations: bool = False,
    keep_log: bool = False,
    finer: bool = False,
    until_fall: bool = False,
) -> Episodes:
    """Run a batch of episodes, shared evenly among contracts of one robot and one rate.

    A `finer` run stands in for a real robot: it halves the timestep, and lets the solver finish.
    `until_fall` saves time: a robot is frozen soon after it falls.
    """
    count = script.commands.shape[1]
    robot, period, each = (
        contracts[0].robot.with_objects(),
        1 / contracts[0].rate,
        count // len(contracts),
    )
    rng = np.random.default_rng(seed)
    steps = decimation(robot, period) * (2 if finer else 1)
    sim = Simulation(robot, count, script.values, timestep=period / steps, seed=seed)
    if finer:
        sim.converge()
    groups = [
        (
            slice(index * each, (index + 1) * each),
            Controller(contract, each, corrupt=True, seed=seed),
        )
        for index, contract in enumerate(contracts)
    ]
    homes = np.repeat([contract.robot.home for contract in contracts], each, axis=0)
    sim.reset(homes)
    heights = sim.base.position[:, 2] - sim.ground_height
    up_body = rotate(inverse(sim.base.quaternion), [0.0, 0.0, 1.0])
    spread = np.tile(rng.normal(0, _START_SPREAD, homes[:each].shape), (len(contracts), 1))
    sim.reset(homes + spread, attitude=script.attitude)
    overruns = sim.values["loop.overrun_chance"]
    strength = sim.values.servo.strength.copy()
    rows: list[dict[str, Floats]] = []
    logged: list[dict[str, Floats]] = []
    fallen = np.zeros(count, dtype=bool)

    hold = GraspRegion(robot) if robot.config.objects else None

    def posed(quaternion: Floats, position: Floats, objects: Floats) -> Bools:
        level = rotate(quaternion, up_body)[..., 2] > np.cos(FALL_TILT)
        high = position[..., 2] - sim.ground_height > heights / 2
        up = np.asarray((level & high) | (not robot.floating))
        return up & hold.has(objects) if hold else up

    for tick, command in enumerate(script.commands):
        stop_if_abandoned()
        if until_fall and tick % max(round(_FALLING_SECONDS / period), 1) == 0:
            sim.freeze(fallen)
            fallen = fallen | ~posed(
                sim.base.quaternion, sim.base.position, sim.objects.positions()
            )
        if tick in script.pushes:
            sim.push(script.pushes[tick])
        readings = script.on_readings(sim.read())
        seen = np.concatenate([c.observe(readings[part], command[part]) for part, c in groups])
        fed = script.on_observations(seen)
        ran = rng.random(count) >= overruns
        targets = np.concatenate([c.act(fed[part], ran[part]) for part, c in groups])
        sim.values.servo.strength[:] = strength * script.strength(tick * period)
        sim.step(script.on_targets(targets), steps)
        if keep_log:
            logged.append(
                {k: x for k, x in vars(readings).items() if x is not None} | {"target": targets}
            )
        row = vars(sim.base) | {
            "q": sim.q,
            "followers": sim.followers,
            "objects": sim.objects.positions(),
            "action": np.concatenate([controller.action for _, controller in groups]),
            "power": np.abs(sim.torque * sim.dq).sum(axis=1),
            "broken": sim.diverged | np.concatenate([c.faulted for _, c in groups]),
        }
        rows.append(row | {"observations": seen.astype(np.float32)} if keep_observations else row)
    record = _stacked(rows)
    broken = record.pop("broken").astype(bool)
    up = posed(record["quaternion"], record["position"], record["objects"])
    return Episodes(
        robot=robot,
        period=period,
        command=script.commands,
        upright=~broken & up,
        broken=(broken[1:] & np.logical_and.accumulate(up, axis=0)[:-1]).any(axis=0) | broken[0],
        observations=record.pop("observations", None),
        logged=_stacked(logged) if keep_log else {},
        **record,
    )


def _stacked(rows: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}
