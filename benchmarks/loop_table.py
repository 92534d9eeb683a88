"""The demo's loop, and the same training on the uncorrected model. All of it is simulation.

Run it on a machine that does nothing else. Each seed takes about 15 minutes.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tomlkit
from measure import HEADING, Figure, print_row
from measure import trueup as command

import trueup
from trueup.demos import duck as demo_duck
from trueup.robot.load import BUILTIN

WIDE = {
    "servo.*.delay": [0.0, 0.06],
    "servo.*.strength": [0.6, 1.2],
    "servo.*.friction": [0.002, 0.015],
    "ground.friction": [0.5, 1.25],
    "body.head.com_x": [0.0025, 0.0625],
}
WIDE_MASSES = [0.7, 1.5]
"""What a user might try without measuring. It covers the virtual duck."""


def quick(folder: Path, seed: int) -> Iterator[Figure]:
    line = [sys.executable, "-m", "trueup", "demo", "--quick", "--out", folder / "quick"]
    start = time.perf_counter()
    with subprocess.Popen([*line, "--seed", str(seed)], stdout=subprocess.PIPE, text=True) as demo:
        times = [time.perf_counter() - start for said in demo.stdout if "falls in" in said]
    yield Figure("first result, s", times[0], most=30)
    yield Figure("s", time.perf_counter() - start, most=120)


def whole(folder: Path, seed: int) -> Iterator[Figure]:
    result = command("demo", "--out", folder / "demo", "--seed", seed)
    before, after = result["before"], result["after"]
    yield Figure("s", result["seconds"], most=300)
    yield Figure("falls before, %", 100 * before["fall_rate"], least=40)
    yield Figure("falls after, %", 100 * after["fall_rate"], most=2)
    yield Figure("speed error before, mm/s", 1000 * before["speed_error"])
    yield Figure(
        "speed error after, mm/s", 1000 * after["speed_error"], 1000 * before["speed_error"]
    )


def blind(folder: Path, seed: int, wide: bool) -> Iterator[Figure]:
    """It is given the IMU's calibration for nothing."""
    duck = trueup.load_robot("duck")
    path = Path(shutil.copytree(BUILTIN / "duck", folder / f"duck-{wide}"), "robot.toml")
    settings = tomlkit.parse(path.read_text()).unwrap()
    masses = [name for name in duck.parameters if name.startswith("body.") and "mass" in name]
    if wide:
        settings["ranges"] = WIDE | {n: np.multiply(WIDE_MASSES, duck[n]).tolist() for n in masses}
    path.write_text(tomlkit.dumps(settings))
    out = trueup.train(path, out=folder / f"blind-{wide}", seed=seed).out
    truth = demo_duck.hidden_differences(duck, seed) | {"imu.tilt_x": 0.0}
    virtual = demo_duck.on_virtual(trueup.load_robot(out), duck.with_values(truth))
    metrics = demo_duck.walk_on_virtual(virtual, seed)[0]
    yield Figure("falls, %", 100 * metrics["fall_rate"].value)
    yield Figure("speed error, mm/s", 1000 * metrics["speed_error"].value)


def main() -> None:
    cases = {
        "quick": quick,
        "demo": whole,
        "wide": lambda folder, seed: blind(folder, seed, wide=True),
        "usual": lambda folder, seed: blind(folder, seed, wide=False),
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    print(HEADING)
    for seed in arguments.seeds:
        with tempfile.TemporaryDirectory() as folder:
            for case in arguments.cases:
                for figure in cases[case](Path(folder), seed):
                    print_row(f"{case}, seed {seed}", (figure,))


if __name__ == "__main__":
    main()
