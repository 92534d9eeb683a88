"""Retrain a third-party Go1 policy, test the duck's own, and print the table.

    python benchmarks/train_table.py [--only go1 duck rate scratch] [--keep DIR]

All figures are from simulation. `go1` takes 11 minutes, `scratch` 18, and the others one each.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import HEADING, Figure, make_parser, print_row, trueup
from peers import plain_go1

from trueup import load_robot
from trueup.policy.contract import load_contract
from trueup.signals.rotations import tilt_quaternion
from trueup.sim.randomiser import DomainRandomiser
from trueup.sim.ranges import training_ranges
from trueup.sim.rollout import Episodes, Scenario, rollout
from trueup.tasks.stand_up import stands
from trueup.tasks.walking import Walking

DELAY = 0.045


def go1(shared: Path, out: Path) -> Iterator[Figure]:
    robot = shared / "robots" / "go1"
    options = "--set", f"servo.*.delay={DELAY}", "--minutes", 10, "--out", out, "--force"
    result = trueup("train", robot, *options)
    yield Figure("time, s", result["seconds"])
    yield Figure("samples, millions", result["samples"] / 1e6)
    ranges = Walking.command_ranges(load_contract(load_robot(robot)))
    original, late, new = (
        plain_go1.measure(robot / "scene.xml", folder / "policy.onnx", ranges, delay)
        for folder, delay in ((robot, 0.0), (robot, DELAY), (out, DELAY))
    )
    yield Figure("falls of the original at that delay, %", 100 * late["fall_rate"])
    yield Figure("falls, %", 100 * new["fall_rate"], 10)
    ratios = {name: 100 * new[name] / original[name] for name in original if name != "fall_rate"}
    for name, factor in (("speed_error", 1000), ("step_height", 1000), ("cadence", 1)):
        yield Figure(f"{name} of the original without delay x {factor}", factor * original[name])
        yield Figure(f"{name} x {factor}", factor * new[name])
    yield Figure("speed error, % of the original's", ratios["speed_error"], 150)
    yield Figure("change of step height, %", abs(ratios["step_height"] - 100), 30)
    yield Figure("change of cadence, %", abs(ratios["cadence"] - 100), 30)


def episodes(robot: str | Path, commands: np.ndarray, **script: np.ndarray) -> Episodes:
    """Of robots that are drawn from the ranges of training, with a seed that it never used."""
    contract = load_contract(load_robot(robot))
    draws = DomainRandomiser(
        training_ranges(contract.robot), commands.shape[1], np.random.default_rng(1000)
    )
    return rollout([contract], Scenario(commands=commands, values=draws.values(), **script), 1000)


def walking(robot: str | Path) -> Iterator[Figure]:
    steady = {
        "forwards": (0.2, 0, 0),
        "backwards": (-0.2, 0, 0),
        "left": (0, 0, 0.8),
        "right": (0, 0, -0.8),
    }
    for name, command in steady.items():
        run = episodes(robot, np.tile(command, (500, 24, 1)))
        motion = run.velocity_body[..., 0] if command[0] else run.angular_velocity_body[..., 2]
        share = (motion * run.standing)[100:].mean() / sum(command)
        yield Figure(f"{name} at {abs(sum(command))}, % of it", 100 * share)
        yield Figure("its error, %", 100 * abs(share - 1), 20 if command[0] else 15)
    stand = episodes(robot, np.zeros((3000, 24, 3)))
    yield Figure(
        "shortest of 24 stands, s", stand.period * stand.standing.sum(axis=0).min(), least=60
    )
    wander = np.linalg.norm((stand.position[-1] - stand.position[0])[:, :2], axis=1)
    yield Figure("median travel while standing, mm", 1000 * np.median(wander))
    contract = load_contract(load_robot(robot))
    commands = Walking.scenario(contract, 200, 20, np.random.default_rng(1)).commands
    yield Figure(
        "falls in 200 walks, %", 100 - 100 * episodes(robot, commands).standing[-1].mean(), 5
    )


def duck(shared: Path, out: Path) -> Iterator[Figure]:
    yield from walking("duck")
    askew = np.random.default_rng(0).normal(0, 0.15, 100)
    for name, side in {"face down": 0, "its side": np.pi / 2, "its back": np.pi}.items():
        attitude = tilt_quaternion(
            np.pi / 2 * np.sin(side + askew), np.pi / 2 * np.cos(side + askew)
        )
        run = episodes("duck-stand-up", np.zeros((300, 100, 3)), attitude=attitude)
        risen = stands(load_robot("duck"), run)[-50:].all(axis=0)
        yield Figure(
            f"gets up from {name}, %",
            100 * risen.mean(),
            least=None if side else 80,
        )


def rate(shared: Path, out: Path) -> Iterator[Figure]:
    result = trueup("train", "duck", "--scratch", "--iterations", 60, "--out", out, "--force")
    yield Figure("samples a second, 128-128", result["samples_per_second"], least=10_000)


def scratch(shared: Path, out: Path) -> Iterator[Figure]:
    result = trueup("train", "duck", "--scratch", "--iterations", 1000, "--out", out, "--force")
    yield Figure("time, minutes", result["seconds"] / 60, 30)
    yield from walking(out)


CASES = {case.__name__: case for case in (go1, duck, rate, scratch)}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--keep", type=Path, help="a folder for the twins")
    arguments = parser.parse_args()
    print(HEADING)
    with tempfile.TemporaryDirectory() as folder:
        for case in arguments.only:
            for figure in CASES[case](arguments.shared, Path(arguments.keep or folder, case)):
                print_row(case, (figure,))


if __name__ == "__main__":
    main()
