"""Masses and centres of mass from a free base, in simulation.

The Go1's walks come from another simulator. The duck is trueup's own, at a finer timestep.
"""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from measure import HEADING, Figure, make_parser, print_row, trueup

from trueup import Log, Robot, fit, load_robot, read_logs, record
from trueup.logs.phases import under_control
from trueup.logs.writer import write_csv
from trueup.robot.mass import total_mass
from trueup.robot.twin import write_twin

SENSORS = {
    "encoder.resolution": 2 * np.pi / 4096,
    "imu.delay": 0.004,
    "link.jitter": 0.002,
    "imu.noise": 0.01,
}
STIFF = {"servo.*.firmware_kp": 800}
"""At its walking gain of 200 the duck hardly stands without a policy."""
SHRINK = 0.7
"""A duck that falls, being unlike its model, tries again with a smaller motion."""
SET_STIFF = ("--set", "servo.*.firmware_kp=800")


def fitted(answer: dict) -> dict[str, float]:
    return {parameter["name"]: parameter["value"] for parameter in answer["parameters"]}


def go1(shared: Path, scratch: Path, runs: list[str]) -> None:
    folder, walks = shared / "robots/go1", shared / "faults/go1"
    model = load_robot(folder)
    for run, label in json.loads((walks / "labels.json").read_text()).items():
        if label["fault"] not in (None, "body.mass", "body.com") or (runs and run[:-4] not in runs):
            continue
        answer = trueup("fit", folder, walks / run, "--out", scratch / run)
        name = "body.trunk.com_y" if label["fault"] == "body.com" else "body.trunk.mass"
        change = fitted(answer)[name] - model[name]
        case = f"Go1, {run[:-4]}, {label['fault'] or 'healthy'}"
        if label["fault"]:
            off, most = abs(change / label["value"] - 1), 25 if name.endswith("y") else 15
            figure = f"Error in the change of {name} ({change:.3g} for {label['value']:.3g}), %"
            print_row(case, (Figure(figure, 100 * off, most),))
        else:
            print_row(case, (Figure(f"Change of {name}, %", 100 * abs(change / model[name]), 5),))
        print_row(case, (Figure("Time, s", answer["seconds"], 120),))


def rough_go1(shared: Path, runs: list[str]) -> None:
    """Score payloads and weak servos against their labels, which omit each unit's own errors."""
    folder, walks = shared / "robots/go1", shared / "faults/go1-rough"
    model = load_robot(folder)
    for run, label in json.loads((walks / "labels.json").read_text()).items():
        faults, case = label["faults"], f"rough_{run[4:-4]}"
        if not faults.keys() & {"body.mass", "servo.weak"} or (runs and case not in runs):
            continue
        twin = fit(folder, walks / run, keep=False).twin
        gains = twin.servo_values("kp") / model.servo_values("kp")
        found = {"body.mass": total_mass(twin) - total_mass(model)}
        for joint in faults.get("servo.weak", {}).get("joints", ()):
            found["servo.weak"] = gains[model.joints.index(joint)] / np.median(gains)
        for code in found.keys() & faults.keys():
            true = faults[code]["value"]
            name = f"Error of {code} ({found[code]:.3g} for {true:.3g}), %"
            print_row(f"Go1, {case}", (Figure(name, 100 * abs(found[code] / true - 1), 10),))


def changed_duck(duck: Robot, rng: np.random.Generator) -> Robot:
    """A loaded trunk and head, on servos that differ from the preset and from each other."""
    values = {"servo.*.delay": rng.uniform(0.005, 0.02), **SENSORS}
    for body in ("body.trunk", "body.head"):
        values[f"{body}.mass"] = duck[f"{body}.mass"] * rng.uniform(1.15, 1.3)
        for name in (f"{body}.com_{axis}" for axis in "xyz"):
            values[name] = duck[name] + rng.choice([-1, 1]) * rng.uniform(0.004, 0.008)
    for quantity, spread in {"kt": 0.05, "armature": 0.15, "friction": 0.3}.items():
        shared = rng.lognormal(0, spread)
        for name in (f"servo.{joint}.{quantity}" for joint in duck.joints):
            values[name] = duck[name] * shared * rng.normal(1, 0.02)
    values |= {f"imu.tilt_{axis}": rng.normal(0, 0.005) for axis in "xyz"}
    return duck.with_values(values)


def least_columns(path: Path, joints: tuple[str, ...]) -> Log:
    log = under_control(read_logs(path)[0])
    kept = [*log.joint_columns("q", joints), *log.joint_columns("target", joints)]
    kept += [f"imu_q{axis}" for axis in "wxyz"]
    return replace(log, channels={name: log.channels[name] for name in kept}, metadata={})


def shrunk(motion: Path, path: Path) -> Path:
    (log,) = read_logs(motion)
    channels = {
        name: replace(c, values=c.values[0] + SHRINK * (c.values - c.values[0]))
        for name, c in log.channels.items()
    }
    write_csv(replace(log, channels=channels), path)
    return path


def duck_errors(scratch: Path, motion: Path, seed: int) -> list[Figure]:
    duck, folder = load_robot("duck", STIFF), scratch / f"virtual{seed}"
    folder.mkdir()
    virtual = write_twin(changed_duck(duck, np.random.default_rng(seed)), folder)
    size, options = 1.0, {"standing": True, "out": scratch, "seed": seed}
    while not (played := record(duck, f"virtual:{folder}", motion=motion, **options)).passed:
        size, motion = size * SHRINK, shrunk(motion, scratch / f"smaller{seed}.csv")
    write_csv(least_columns(played.log, duck.joints), path := scratch / f"sway{seed}.csv")
    mass = round(total_mass(virtual), 3)
    answer = trueup(
        "fit", "duck", path, "--mass", mass, *SET_STIFF, "--out", scratch / f"duck{seed}"
    )
    found, figures = fitted(answer), []
    for body in ("trunk", "head"):
        off = found[name := f"body.{body}.mass"] / virtual[name] - 1
        gap = [found[name] - virtual[name] for name in (f"body.{body}.com_{a}" for a in "xyz")]
        figures.append(Figure(f"Error in the {body}'s mass, %", 100 * abs(off), 5))
        figures.append(Figure("Error in its centre, mm", 1000 * float(np.linalg.norm(gap)), 3))
    print(f"<!-- seed {seed}: {answer['inseparable']} {answer['warnings']} -->")
    figures.append(Figure("Size of the motion that it bore, %", 100 * size))
    return [*figures, Figure("Time, s", answer["seconds"])]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument(
        "cases", nargs="*", help="duck, or a Go1 run such as run_23 or rough_04; all by default"
    )
    parser.add_argument("--seeds", type=int, default=3, help="how many ducks")
    parser.add_argument("--motion", type=Path, help="from `excite duck --standing`, to save time")
    arguments = parser.parse_args()
    print(HEADING)
    with tempfile.TemporaryDirectory() as scratch:
        go1(arguments.shared, Path(scratch), arguments.cases)
        rough_go1(arguments.shared, arguments.cases)
        if not arguments.cases or "duck" in arguments.cases:
            motion = arguments.motion or Path(scratch, "motion.csv")
            if not arguments.motion:
                designed = trueup("excite", "duck", "--standing", *SET_STIFF, "--out", motion)
                print_row("Duck", (Figure("Time to design the motion, s", designed["seconds"]),))
            seeds = [duck_errors(Path(scratch), motion, seed) for seed in range(arguments.seeds)]
            for figures in zip(*seeds, strict=True):
                print_row("Duck, 30 s on its feet", figures)


if __name__ == "__main__":
    main()
