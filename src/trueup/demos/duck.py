"""The demo's virtual duck: what it hides, and how policies fare on it."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from trueup.experiments import aspects
from trueup.experiments.iteration import Metrics
from trueup.experiments.scores import walk_out
from trueup.policy.contract import load_contract
from trueup.report.animation import animation
from trueup.robot.load import load_robot
from trueup.robot.robot import Robot
from trueup.robot.twin import write_twin
from trueup.signals.rotations import compose, from_rotation_vector, inverse, to_rotation_vector
from trueup.sim.rollout import Episodes, Scenario, rollout

_FACTORS = {"kt": (0.85, 0.88), "armature": (1.1, 1.3), "friction": (1.5, 2.5)}
"""How far its servos are from the preset's."""
_DELAY, _HEAD = (0.03, 0.033), (1.3, 1.36)
_BACKWARDS = (0.024, 0.0247)
"""How far the weight on the back of its head moves the centre of mass, m."""
_UNMODELLED = {
    "link.jitter": 0.002,
    "encoder.resolution": 2 * np.pi / 4096,
    "encoder.speed_noise": 0.05,
    "imu.noise": 0.01,
    "imu.delay": 0.004,
}
"""What no fit will find, which keeps the test fair."""
_SHOWN_FALL = 3.0
"""s. The page shows the walk whose fall comes nearest to this."""
_TILTS = [f"imu.tilt_{axis}" for axis in "xyz"]
Walks = tuple[Metrics, Episodes]


@dataclass(frozen=True)
class FinalTrial:
    metrics: tuple[Metrics, Metrics]
    """Of the first policy, and of the last."""
    scene: Mapping[str, Any]


def hidden_differences(duck: Robot, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    truth = {"imu.tilt_x": np.pi, "body.head.mass": duck["body.head.mass"] * rng.uniform(*_HEAD)}
    truth["body.head.com_x"] = duck["body.head.com_x"] - rng.uniform(*_BACKWARDS)
    delay = rng.uniform(*_DELAY)
    factors = {quantity: rng.uniform(*span) for quantity, span in _FACTORS.items()}
    for joint in duck.joints:
        truth[f"servo.{joint}.delay"] = delay
        for quantity, factor in factors.items():
            name = f"servo.{joint}.{quantity}"
            truth[name] = duck[name] * factor * rng.normal(1, 0.03)
    return truth | _UNMODELLED


def write_virtual(duck: Robot, truth: Mapping[str, float], folder: Path) -> Robot:
    folder.mkdir()
    return write_twin(duck.with_values(truth), folder)


def on_virtual(twin: Robot, virtual: Robot) -> Robot:
    """A twin's policy on the virtual duck, whose IMU is as askew as its calibration leaves it."""
    mounted = from_rotation_vector(np.array([virtual[name] for name in _TILTS]))
    left = compose(mounted, inverse(np.array(twin.config.calibration.mounting)))
    robot = aspects.mixed(twin, virtual, (aspects.BODY, aspects.SERVO, aspects.CALIBRATION))
    return robot.with_values(dict(zip(_TILTS, to_rotation_vector(left).round(5), strict=True)))


def walk_on_virtual(robot: Robot, seed: int) -> Walks:
    contract = load_contract(robot).as_deployed()
    return walk_out(contract, seed, finer=True)


@contextmanager
def walking_meanwhile(virtual: Robot, seed: int) -> Iterator[Callable[[], Walks]]:
    """The first policy's walks, with the IMU upright, on the core that bring-up leaves idle."""
    with tempfile.TemporaryDirectory() as scratch:
        answer = Path(scratch, "walks")
        line = [sys.executable, "-m", __name__, str(virtual.folder), str(seed), str(answer)]
        process = subprocess.Popen(line, stderr=subprocess.DEVNULL)

        def walks() -> Walks:
            return (
                _first_walks(virtual, seed) if process.wait() else pickle.loads(answer.read_bytes())
            )

        try:
            yield walks
        finally:
            process.kill()
            process.wait()


def _first_walks(virtual: Robot, seed: int) -> Walks:
    return walk_on_virtual(virtual.with_values(dict.fromkeys(_TILTS, 0.0)), seed)


def final_trial(duck: Robot, twin: Robot, virtual: Robot, before: Walks, seed: int) -> FinalTrial:
    first, fell = before
    shown = int(np.abs(fell.standing.sum(axis=0) * fell.period - _SHOWN_FALL).argmin())
    if "network" in {x.key for x in aspects.changes(duck, twin).get(aspects.POLICY, ())}:
        last, walked = walk_on_virtual(on_virtual(twin, virtual), seed)
        return FinalTrial(
            (first, last), animation(virtual, {"Before": fell, "After": walked}, shown)
        )
    script = Scenario(commands=fell.command[:, [shown]])
    old, new = (rollout([load_contract(each)], script, seed) for each in (duck, twin))
    panels = {"The first model": old, "The virtual robot": _only(fell, shown), "Its twin": new}
    return FinalTrial((first, first), animation(virtual, panels, 0))


def found_beside_truth(duck: Robot, virtual: Robot, twin: Robot) -> list[list[str]]:
    """Rows of a name, and the values in the model, the virtual duck and the twin."""
    robots = duck, virtual, twin
    turns = (
        0.0,
        virtual["imu.tilt_x"],
        2 * np.arccos(min(abs(twin.config.calibration.mounting[0]), 1)),
    )
    return [
        ["The IMU is turned by", *(f"{np.degrees(turn):.0f}°" for turn in turns)],
        ["Latency", *(f"{1000 * each.servo_values('delay').mean():.0f} ms" for each in robots)],
        ["A servo's stiffness", *(f"{each.stiffness().mean():.3f} N m/rad" for each in robots)],
        ["The head's mass", *(f"{1000 * each['body.head.mass']:.0f} g" for each in robots)],
        ["How far forward that lies", *(f"{1000 * x['body.head.com_x']:.0f} mm" for x in robots)],
    ]


def _only(episodes: Episodes, index: int) -> Episodes:
    arrays = {each.name: getattr(episodes, each.name) for each in fields(episodes)}
    kept = {n: x[:, [index]] for n, x in arrays.items() if np.ndim(x) > 1}
    return replace(episodes, broken=episodes.broken[[index]], **kept)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)
    Path(sys.argv[3]).write_bytes(
        pickle.dumps(_first_walks(load_robot(sys.argv[1]), int(sys.argv[2])))
    )
