"""The VectorEnv: a batch of robots that practise a task without pause, each with its own values."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil

import numpy as np

from trueup.arrays import Bools, Floats, Ints
from trueup.errors import TrueupError
from trueup.policy.contract import Contract
from trueup.policy.controller import Controller
from trueup.robot.robot import Robot
from trueup.sim.objects import GraspRegion
from trueup.sim.randomiser import DomainRandomiser
from trueup.sim.ranges import Ranges, every_step
from trueup.sim.rollout import decimation, standing_height
from trueup.sim.simulation import Simulation
from trueup.tasks.task import Gait, Task
from trueup.training.world_updater import WorldUpdater, compliance

_RENEWAL_SECONDS = 2.0
"""New values need a new Simulation, so the episodes whose time is up end together this often."""
_LONGEST_DELAY, _LONGEST_STEP = 0.25, 0.01
_LIVE = (".strength", ".kp", ".kd", ".firmware_kp", ".damping", ".voltage", ".overrun_chance")
"""Of servos, the supply and the loop: what a running Simulation reads afresh at each step."""


@dataclass(frozen=True, eq=False, kw_only=True)
class EnvConfig:
    """What is practised, and on which robots."""

    contract: Contract
    task: type[Task]
    command_ranges: Floats
    ranges: Ranges = field(default_factory=dict)
    gait: Gait | None = None
    from_scratch: bool = False
    adversarial: bool = False


@dataclass(frozen=True, eq=False)
class StepResult:
    """Of one tick; each array is (count,)."""

    parts: Mapping[str, Floats]
    reward: Floats
    failed: Bools
    timed_out: Bools


class VectorEnv:
    """A robot that fails starts again with the values it has, until its episode's time is up."""

    def __init__(self, lesson: EnvConfig, count: int, seed: int, coarse: bool = False) -> None:
        """A `coarse` arena takes longer physics steps than the model, where that is safe."""
        self._contract = contract = lesson.contract
        robot, period = contract.robot, 1 / contract.rate
        self._rng = np.random.default_rng(seed)
        self._draws = DomainRandomiser(lesson.ranges, count, self._rng, lesson.adversarial)
        self._stirred = every_step(robot, lesson.ranges) if lesson.ranges else []
        self._steps = _coarse_steps(robot, period) if coarse else decimation(robot, period)
        self._sim = self._simulation(count)
        self.controller = Controller(contract, count, corrupt=True, seed=seed)
        height = max(standing_height(robot), 1e-2)
        self._watch = WorldUpdater(
            self._sim,
            period=period,
            rng=self._rng,
            standing_height=height,
            command_ranges=lesson.command_ranges,
            compliance=compliance(contract, height),
            gait=lesson.gait,
            from_scratch=lesson.from_scratch,
            difficulty=1.0,
        )
        self.world, self.foot_places = self._watch.world, self._sim.feet.home
        self._hold = GraspRegion(robot) if robot.config.objects else None
        self.task = lesson.task(self.world)
        self._sent: deque[Floats] = deque(maxlen=ceil(_LONGEST_DELAY / period) + 1)
        self._ticks, self._renewal = (
            0,
            max(round(min(_RENEWAL_SECONDS, self.task.seconds) / period), 1),
        )
        # Episodes are staggered, so that every batch holds all their stages.
        self._left = self._rng.uniform(0, self.task.seconds, count)
        self._earned, self._lived = np.zeros(count), np.zeros(count)
        self._restart(np.arange(count))
        self._observe()

    def step(self, actions: Floats | None = None) -> StepResult:
        """One tick with these actions, (count, outputs), or else with the contract's policy."""
        world, sim, controller = self.world, self._sim, self.controller
        last = controller.action
        ran = self._rng.random(world.count) >= sim.values["loop.overrun_chance"]
        targets = controller.act(self.observations, ran, actions)
        path = self._contract.actions
        world.target_change[:, path.order] = path.scale * (controller.action - last)
        if world.push.any():
            sim.push(world.push)
            world.push[:] = 0.0
        sim.step(targets, self._steps)
        self._sent.append(targets.copy())
        with np.errstate(all="ignore"):
            self._watch.update(sim)
            broken = sim.diverged | controller.faulted
            parts = {
                name: self._checked(name, x, broken) for name, x in self.task.rewards().items()
            }
            failed = broken | self.task.failed()
        reward = sum(parts.values(), np.zeros(world.count))
        self._ticks += 1
        self._left -= world.period
        self._earned += reward - 5 * failed / world.period
        self._lived += 1
        timed_out = (self._left <= 0) & (self._ticks % self._renewal == 0)
        if failed.any():
            self._restart(np.flatnonzero(failed))
        self._vary(np.flatnonzero(timed_out))
        self.task.direct()
        self._observe()
        return StepResult(parts, reward, failed, timed_out & ~failed)

    def privileged(self) -> Floats:
        """What only a critic may know, (count, 7 + 4 feet + 6 objects). `Mirror` relies on that."""
        world = self.world
        height = world.standing_height
        clocks = world.phase_seconds.clip(max=1), world.since_landing.clip(max=1)
        feet = world.foot_height / height, world.airborne, *clocks
        objects = [
            x.reshape(world.count, -1) for x in (world.object_position, world.object_velocity)
        ]
        if self._hold:
            objects[0] = self._hold.offsets(world.object_position).reshape(world.count, -1)
        return np.column_stack(
            [world.velocity_body, world.stride_velocity, world.height / height, *feet, *objects]
        )

    def _vary(self, ended: Ints) -> None:
        """Give new values to the robots whose episodes have ended, and stir those of each step."""
        if len(ended):
            self._draws.end_episodes(ended, self._earned[ended] / self._lived[ended])
            self._left[ended] = self.task.seconds - self._renewal * self.world.period / 2
            self._earned[ended] = self._lived[ended] = 0.0
        if self._stirred:
            self._draws.resample(self._stirred)
        live = all(name.endswith(_LIVE) and "structure." not in name for name in self._stirred)
        if len(ended) or not live:
            old, self._sim = self._sim, self._simulation(self.world.count)
            self._sim.take_over(old, np.repeat(list(self._sent), self._steps, axis=0))
        elif self._stirred:
            values = self._draws.values()
            for name in self._stirred:
                self._sim.values[name][:] = values[name]
        if len(ended):
            self._restart(ended)

    def _simulation(self, count: int) -> Simulation:
        sim = Simulation(
            self._contract.robot.with_objects(),
            count,
            self._draws.values(),
            timestep=1 / (self._contract.rate * self._steps),
            seed=int(self._rng.integers(2**31)),
        )
        sim.feet.positions()  # A batch only fills the fields that were asked for before it ran.
        return sim

    def _restart(self, robots: Ints) -> None:
        q, attitude = self.task.start(robots)
        self._sim.restart(robots, q, attitude)
        self.controller.reset(robots)
        for sent in self._sent:
            sent[robots] = self.controller.target[robots]
        self._watch.restart(self._sim, robots)

    def _observe(self) -> None:
        self.observations = self.controller.observe(self._sim.read(), self.world.command)
        """The policy's next input, (count, inputs)."""

    def _checked(self, name: str, part: Floats, broken: Bools) -> Floats:
        if np.shape(part) not in ((), (self.world.count,)):
            raise TrueupError(
                f"The task's reward '{name}' has shape {np.shape(part)}, not (count,)."
            )
        part = np.where(broken, 0.0, part)
        if not np.isfinite(part).all():
            raise TrueupError(f"The task's reward '{name}' is NaN or infinite.")
        return part


def _coarse_steps(robot: Robot, period: float) -> int:
    """A step must resolve the quickest servo's swing, and the stiffest contact."""
    model = robot.model.compiled
    quickest = np.sqrt(np.max(robot.stiffness() / robot.inertias()))
    longest = min(_LONGEST_STEP, 0.25 / max(quickest, 1e-9), model.geom_solref[:, 0].min() / 2)
    native = decimation(robot, period)
    return min(ceil(period / longest - 1e-6), native) if longest > 0 else native
