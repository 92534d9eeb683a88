"""The virtual hand of the demo and the benchmarks, with its hidden faults."""

from dataclasses import replace

import numpy as np

from trueup.policy.contract import Contract
from trueup.robot.config.runtime_config import TouchCalibration
from trueup.robot.load import reconfigure
from trueup.robot.robot import Robot
from trueup.sim.rollout import Episodes
from trueup.tasks.metrics import Statistics
from trueup.tasks.registry import task_of

_PADS = {
    "gain": (150, 400),
    "offset": (10, 120),
    "drift": (10, 40),
    "warm_up": (4, 10),
    "noise": (1, 4),
}
"""The ranges of the pads' values, in 10-bit counts. `gain` is per N, and `warm_up` is in s."""
_SLACK = (0.15, 0.35)
_OTHER_BALLS = {"object.*.size": 1.1, "object.*.friction": 0.25, "body.ball_?.mass": 0.085}
_SERVOS = {"servo.*.delay": 0.02, "servo.*.max_speed": 1.6}
SENSOR_NOISE = {"encoder.noise": 0.001, "object.*.noise": 0.0003}
_STUCK_ON, _DEAD = 2, 1


def faulty_pads(hand: Robot, rng: np.random.Generator) -> dict[str, float]:
    """Draw parameter values for every touch pad, with two pads stuck on and one dead."""
    parts = hand.config.touch
    values = {f"touch.{p}.{key}": rng.uniform(*span) for p in parts for key, span in _PADS.items()}
    for at, part in enumerate(rng.permutation(parts)[: _STUCK_ON + _DEAD]):
        values[f"touch.{part}.stuck_{'on' if at < _STUCK_ON else 'off'}"] = 1.0
    return values


def virtual_hand(hand: Robot, seed: int) -> Robot:
    """Return the hand with slack tendons, slow servos, other balls and faulty pads."""
    rng = np.random.default_rng(seed)
    slack = {each.parameter: rng.uniform(*_SLACK) for each in hand.couplings}
    return hand.with_values(slack | faulty_pads(hand, rng) | _OTHER_BALLS | _SERVOS | SENSOR_NOISE)


def with_one_threshold(hand: Robot, threshold: float) -> Robot:
    """Give every pad the same threshold [counts] and no hysteresis, as is common practice."""
    same = [threshold] * len(hand.config.touch)
    table = TouchCalibration(rest=[0.0] * len(same), on=same, off=same)
    return reconfigure(
        hand, calibration=hand.config.calibration.model_copy(update={"touch": table})
    )


def spin_on(
    virtual: Robot, contract: Contract, count: int, seconds: float, seed: int
) -> tuple[Statistics, Episodes]:
    """Simulate a twin's policy, calibration and limits on the virtual hand with warm pads."""
    values = {}
    for part in virtual.config.touch:
        values[f"touch.{part}.offset"] = sum(
            virtual[f"touch.{part}.{x}"] for x in ("offset", "drift")
        )
        values[f"touch.{part}.drift"] = 0.0
    config = virtual.config.model_copy(
        update={key: getattr(contract.robot.config, key) for key in ("calibration", "policy")}
    )
    on_it = replace(contract, robot=replace(virtual, config=config).with_values(values))
    task, deployed = task_of(virtual), on_it.as_deployed()
    episodes = task.simulate(deployed, count, seconds, seed, finer=True, until_fall=True)
    return dict(task.measure(deployed, episodes)), episodes
