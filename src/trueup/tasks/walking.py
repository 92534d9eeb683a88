"""The walking task. Every size in it follows from the robot's height and its commands."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.policy.contract import Contract
from trueup.robot.ranges import Ranges
from trueup.robot.robot import Robot
from trueup.sim.start import Start
from trueup.tasks import gait, scenarios
from trueup.tasks.locomotion import Locomotion
from trueup.tasks.metrics import PolicyScore
from trueup.tasks.ppo_config import PpoConfig
from trueup.tasks.world import World, compliance, moving, roughness

_COMMAND_SECONDS, _PUSH_SECONDS = 3.5, 4.0
"""The mean times between new commands and between pushes."""
_COMMAND_MASKS = np.array([[1, 1, 1], [1, 0, 0], [0, 0, 1], [0, 0, 0]])
_MASK_PROBABILITIES = (0.45, 0.25, 0.15, 0.15)
_PUSH = 0.2
"""The hardest push, as a fraction of sqrt(gravity x height)."""
_SOFT_COMPLIANCE = 1.4
"""A median compliance [rad]. The duck's hobby servos are above it, and a Go1's are below."""
_ANTI_CREEP_WEIGHTS = {"alive": 2.0, "turn": 2.0, "stillness": 1 / 3}
"""Factors on rewards for soft servos. On stiffer ones they would only worsen tracking."""
_LEAST_TRACKING = 0.1
"""A policy that removes less than this fraction of the error of standing still does not walk."""


class Walking(Locomotion):
    """Follow velocity commands, stand still without one, and withstand pushes."""

    symmetric = True
    tracks_velocity = True

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._unit_speed = np.sqrt(9.81 * world.standing_height)
        spans = np.abs(world.command_ranges).max(axis=1)
        self._speed = max(spans[:2].max(), 0.2 * self._unit_speed)
        self._turn = max(spans[2], 0.5)
        self._may_creep = _may_creep(world.robot, world.from_scratch)

    def start(self, robots: Ints) -> tuple[Floats, Floats | None] | Start:
        self._draw_commands(robots)
        return super().start(robots)

    def direct(self) -> None:
        world = self.world
        chances = world.rng.random((2, world.count)) / world.period
        self._draw_commands(np.flatnonzero(chances[0] < 1 / _COMMAND_SECONDS))
        pushed = np.flatnonzero(chances[1] < 1 / _PUSH_SECONDS)
        size = _PUSH * self._unit_speed * world.difficulty * world.robot.floating
        world.push[pushed, :2] = world.rng.uniform(-size, size, (len(pushed), 2))

    def rewards(self) -> dict[str, Floats]:
        world, walks = self.world, moving(self.world)
        wanted = world.command[:, :3]
        error = world.stride_velocity - wanted
        # Errors are relative to the command, so that standing never earns part of a slow walk.
        speed = np.maximum(np.linalg.norm(wanted[:, :2], axis=1), 0.5 * self._speed)
        speed_error = np.linalg.norm(error[:, :2], axis=1) / speed
        turn_error = np.abs(error[:, 2]) / np.maximum(np.abs(wanted[:, 2]), self._turn)
        surge = np.linalg.norm(world.velocity_body[:, :2] - wanted[:, :2], axis=1) / self._speed
        pose_error = np.square(world.q - world.robot.home) * np.where(world.in_leg, 8, 25)
        slip = (world.foot_speed * ~world.airborne).sum(axis=1) / self._unit_speed
        lifted = np.sqrt(np.clip(world.foot_height / (0.1 * world.standing_height), 0, 1))
        motion = 2 * np.minimum(lifted.sum(axis=1), 1) + np.minimum(np.sqrt(roughness(world)), 1)
        # A robot that is penalised for lifting a foot before it can walk never learns to.
        strictness = max(2 * world.difficulty - 1, 0)
        tracking = np.clip(1.2 - np.maximum(speed_error, turn_error), 0.3, 1)
        terms = {
            "alive": np.ones(world.count),
            "speed": 2 * (1 - np.minimum(speed_error, 1.5)),
            "turn": 1 - np.minimum(turn_error, 1.5),
            "steadiness": -(0.2 if world.from_scratch else 2.0) * np.minimum(surge, 1),
            "upright": 0.7 * np.exp(-np.square(world.up_body[:, :2]).sum(axis=1) / 0.04),
            "height": -4 * np.maximum(0.9 - world.height / world.standing_height, 0),
            "posture": 0.7 * np.exp(-pose_error.mean(axis=1)),
            "stillness": (1 - walks) * strictness * (3 - 1.5 * motion),
            "slip": -0.5 * np.minimum(slip, 1),
            "smoothness": -(1 + 9 * world.difficulty) * roughness(world),
            "gait": walks * self._gait_reward(tracking),
        }
        if self._may_creep:
            # The pull to the home pose must not fade, and a slump must not pay by being still.
            terms["posture"] = 0.7 * (1 - np.minimum(pose_error.mean(axis=1), 3))
            terms |= {name: weight * terms[name] for name, weight in _ANTI_CREEP_WEIGHTS.items()}
        return terms

    @classmethod
    def crossing_command(cls, contract: Contract) -> Floats | None:
        low, high = cls.command_ranges(contract).T
        command = np.r_[0.75 * high[0], 0.0, 0.0, (low + high)[3:] / 2].clip(low, high)
        return command if command[0] > 0 and contract.robot.config.contacts else None

    @classmethod
    def ppo_config(cls, robot: Robot, from_scratch: bool) -> PpoConfig:
        config = replace(super().ppo_config(robot, from_scratch), bias_search=True)
        return replace(config, discount=0.99) if _may_creep(robot, from_scratch) else config

    @classmethod
    def policy_score(
        cls, contract: Contract, ranges: Ranges, seed: int, brief: bool
    ) -> PolicyScore | None:
        """Score the tracking of speed and turning, in the episodes that do not fall."""
        divisor = 2 if brief else 1
        count = scenarios.EPISODES // divisor
        values = scenarios.half_randomised(contract.robot, ranges if brief else {}, count, seed)
        seconds = scenarios.SECONDS / divisor
        episodes = cls.simulate(contract, count, seconds, seed, values, until_fall=True)
        measured = gait.simulated_metrics(contract, episodes)
        names = ("fall_rate", "speed_error", "turn_error", "action_rate")
        metrics = {name: each.value if (each := measured[name]) else None for name in names}
        failures = float(1 - episodes.standing[-1].mean())
        speed, turn = metrics["speed_error"], metrics["turn_error"]
        tracking = 0.0 if speed is None else cls._tracking(contract, episodes.command, speed, turn)
        return PolicyScore(metrics, failures, (1 - failures) * tracking)

    @classmethod
    def _tracking(
        cls, contract: Contract, commands: Floats, speed_error: float, turn_error: float | None
    ) -> float:
        """Map the errors of speed [m/s] and turning [rad] to 1 if perfect, and 0 if standing."""
        # Both are relative to the commands, so that neither can be bought with much of the other.
        typical = np.abs(cls.command_ranges(contract)[:2]).max() / 2
        typical = typical or cls.top_speed(contract.robot) / 2
        error = np.hypot(speed_error / typical, (turn_error or 0.0) / (np.pi / 2))
        asked = np.linalg.norm(commands[..., :2], axis=-1).mean()
        if not (when_still := np.hypot(asked / typical, turn_error is not None)):
            return float(1 / (1 + error))  # Standing still is all that it is told to do.
        removed = float(1 - error / when_still)
        return removed if removed >= _LEAST_TRACKING else 0.0

    def _gait_reward(self, tracking: Floats) -> Floats:
        """Reward steps that are like those of `world.gait`. All arrays are (count,)."""
        world, wanted = self.world, self.world.gait
        if wanted is None or not world.airborne.size:
            return np.zeros(world.count)
        height = world.step_height / wanted.step_height
        seconds = world.step_seconds * wanted.cadence
        likeness = np.exp(-np.square((height - 1) / 0.5) - np.square((seconds - 1) / 0.35))
        # A step is paid for the time that it took, so more of them earn no more.
        steps = np.mean(likeness * world.step_seconds, axis=1) / world.period
        if not world.from_scratch:
            return np.asarray(1.5 * steps)
        # Whole steps are too rare at first, so each lift of a foot whose turn it is counts too.
        due = world.since_landing >= np.median(world.since_landing, axis=1, keepdims=True)
        swinging = due & world.airborne & (world.phase_seconds < 1.2 * wanted.swing_seconds)
        clearance = np.sqrt(np.clip(world.foot_height / wanted.step_height, 0, 1))
        lifts = np.minimum(2 * np.mean(swinging * clearance, axis=1), 1)
        supported = world.airborne.mean(axis=1) <= 0.5
        weight = 1 - world.difficulty * (1 - tracking)
        return np.asarray(weight * (2 * steps + (4 - 2.5 * world.difficulty) * lifts * supported))

    def _draw_commands(self, robots: Ints) -> None:
        """Draw new commands. Small velocities become zero, which makes standing easier to learn."""
        world, (low, high) = self.world, self.world.command_ranges.T
        masks = world.rng.choice(len(_COMMAND_MASKS), len(robots), p=_MASK_PROBABILITIES)
        world.command[robots] = world.rng.uniform(low, high, (len(robots), len(low)))
        world.command[robots, :3] *= _COMMAND_MASKS[masks]
        world.command[robots, :3] *= moving(world)[robots, None]


def _may_creep(robot: Robot, from_scratch: bool) -> bool:
    """Return whether a policy is fine-tuned on servos too soft to hold the pose by themselves.

    Such a policy can drift into a slump more slowly than PPO usually looks ahead.
    """
    soft = robot.law != "torque" and np.median(compliance(robot)) > _SOFT_COMPLIANCE
    return bool(soft) and not from_scratch
