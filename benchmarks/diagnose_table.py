"""Diagnose logs that trueup did not make, and print the table.

    python benchmarks/diagnose_table.py [--only go1 rough] [--logs 0 3] [--show]

`go1` and `rough` are another simulator's runs with planted faults. `speed` times the command on
those. `demo` runs the duck's demo with five seeds, and diagnoses the logs that it diagnosed. The
other cases are real recordings. Times are those of the whole command.
"""

import json
import statistics
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from measure import HEADING, Figure, make_parser, print_row, trueup
from scipy.io import loadmat
from scipy.spatial.transform import Rotation
from scoring import Score, Truth, faults_of, listed

from trueup import Log, diagnose
from trueup.experiments.project import Project
from trueup.findings import Alternative, Finding
from trueup.pipeline.rerun import stored_logs
from trueup.signals.axes import SIGNED_AXES, TURNS

HEAD = ("neck_pitch", "head_pitch", "head_yaw", "head_roll")
DEMO_FLAWS = {
    "the upturned IMU": Truth("imu.axes"),
    "the latency": Truth("timing.latency"),
    "the heavy head": Truth("body.mass", within=HEAD),
    "the weak servos": Truth("servo.gain"),
    "the friction": Truth("servo.friction"),
}
DEMO_DIFFERENCES = {
    "the head's centre of mass": Truth("body.com", within=HEAD),
    "the rotors' inertia": Truth("body.inertia"),
}
"""These are true of the demo's duck too, but need not be named."""


@dataclass(frozen=True)
class Bench:
    shared: Path
    options: Namespace

    def show(self, *what: object) -> None:
        if self.options.show:
            print(*what, flush=True)

    def go1_runs(self, name: str) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
        """Yield the name, the label and the diagnosis of each chosen log in a folder of faults/."""
        folder, chosen = self.shared / "faults" / name, self.options.logs
        for log, label in json.loads((folder / "labels.json").read_text()).items():
            if chosen is None or int(Path(log).stem.removeprefix("run_")) in chosen:
                yield log, label, trueup("diagnose", self.shared / "robots" / "go1", folder / log)


def faults_in(answer: dict[str, Any]) -> tuple[Finding, ...]:
    """Read the faults in the JSON of `diagnose`, as far as they are scored."""
    return faults_of(
        Finding(
            **{key: each[key] for key in ("code", "severity", "value", "evidence", "fix")},
            joints=tuple(each["joints"]),
            alternatives=tuple(
                Alternative(code=other["code"], joints=tuple(other["joints"]))
                for other in each["alternatives"]
            ),
        )
        for each in answer["findings"]
    )


def time_figures(seconds: list[float]) -> Iterator[Figure]:
    yield Figure("median time, s", statistics.median(seconds))
    yield Figure("longest time, s", max(seconds), 30)


def named(prefix: str, axes: str, values: np.ndarray) -> dict[str, np.ndarray]:
    return {prefix + axis: column for axis, column in zip(axes, values.T, strict=True)}


def faults(findings: tuple[Finding, ...]) -> list[str]:
    return [finding.code for finding in faults_of(findings)]


def go1(bench: Bench) -> Iterator[Figure]:
    right, alarms, further, errors, seconds, reproduced = 0, 0, [], [], [], []
    for name, label, result in bench.go1_runs("go1"):
        found = [finding for finding in result["findings"] if finding["severity"] == "fault"]
        bench.show(name, label, "->", listed(faults_in(result)), f"{result['seconds']:.0f} s")
        seconds.append(result["seconds"])
        if label["fault"] is None:
            alarms += len(found)
            continue
        further.append(len(found) - 1)
        if (
            found
            and found[0]["code"] == label["fault"]
            and set(label.get("joints", found[0]["joints"])) == set(found[0]["joints"])
        ):
            right += 1
            errors += [abs(found[0]["value"] / label["value"] - 1)] if "value" in label else []
            reproduced += [found[0]["reproduced"]] * (found[0]["reproduced"] is not None)
    yield Figure(
        f"planted cause first, on the right joint, of {len(further)}", right, least=len(further)
    )
    yield Figure("largest error of a size, %", 100 * max(errors, default=0), 25)
    yield Figure("faults named in the healthy runs", alarms, 0)
    yield Figure("most further faults in one run", max(further, default=0), 1)
    yield Figure(
        f"symptom reproduced in simulation, of {len(reproduced)} with one", sum(reproduced)
    )
    yield from time_figures(seconds)


def rough(bench: Bench) -> Iterator[Figure]:
    scores, seconds = [], []
    for name, label, result in bench.go1_runs("go1-rough"):
        truth = [
            Truth(code, joints := tuple(x.get("joints", ())), x.get("value"), within=joints or None)
            for code, x in label["faults"].items()
        ]
        scores.append(Score(tuple(truth), faults_in(result)))
        seconds.append(result["seconds"])
        bench.show(name, listed(truth), "->", listed(scores[-1].faults), f"{seconds[-1]:.0f} s")
    count = sum(len(each.truth) for each in scores)
    errors = [each.size_error(truth) for each in scores for truth in each.named]
    accused = [bool(each.faults) for each in scores if not each.truth]
    yield Figure(
        f"faults named, on the right joint, of {count}", len(errors), least=count - count // 23
    )
    yield Figure("named only as an alternative", sum(len(x.only_alternatives) for x in scores))
    yield Figure("largest error of a size, %", 100 * max(errors, default=0))
    yield Figure("false faults", sum(len(each.false) for each in scores), 0)
    yield Figure(f"healthy robots accused, of {len(accused)}", sum(accused), 0)
    yield from time_figures(seconds)


def demo_diagnoses(folder: Path, seed: int) -> Iterator[dict[str, Any]]:
    """Repeat each diagnosis that led a demo to a correction. The demo runs if it is not there."""
    if not folder.exists():
        trueup("demo", "--quick", "--seed", seed, "--out", folder)
    project = Project(folder)
    steps = {x.source or x.parent: x for x in project.iterations() if x.step in ("correct", "fit")}
    for source, step in steps.items():
        with tempfile.TemporaryDirectory() as scratch:
            project.objects.write_out(step.inputs, inputs := Path(scratch, "inputs"))
            # The demo checks only the signals of its first walk, before it turns to a stand.
            quick = ["--quick"] * ("calibration" in step.changes)
            if logs := stored_logs(inputs, "logs"):
                robot = project.checkout(project.read(source))
                yield trueup("diagnose", robot, *logs, "--seed", seed, *quick)


def demo(bench: Bench) -> Iterator[Figure]:
    scores, seconds, truth = [], [], DEMO_FLAWS | DEMO_DIFFERENCES
    with tempfile.TemporaryDirectory() as scratch:
        for seed in bench.options.seeds:
            folder = Path(bench.options.demos or scratch, f"demo-{seed}").resolve()
            results = list(demo_diagnoses(folder, seed))
            scores.append(score := Score(tuple(truth.values()), sum(map(faults_in, results), ())))
            seconds.append(max(each["seconds"] for each in results))
            line = f"seed {seed}: {listed(score.faults)}; wrong: {listed(score.false)}"
            print(f"<!-- {line} -->", flush=True)
    for name, flaw in truth.items():
        count = sum(flaw in each.named for each in scores)
        least = len(scores) if name in DEMO_FLAWS else None
        yield Figure(f"{name} is named, in {len(scores)} seeds", count, least=least)
    flaws = [x for each in scores for x in each.only_alternatives if x in DEMO_FLAWS.values()]
    yield Figure("flaws named only as an alternative", len(flaws))
    yield Figure("wrong causes", sum(len(each.false) for each in scores), 0)
    yield Figure("longest time, s", max(seconds))


def speed(bench: Bench) -> Iterator[Figure]:
    robot, run = bench.shared / "robots" / "go1", bench.shared / "faults" / "go1" / "run_05.csv"
    yield Figure("--quick on 21 s, s", trueup("diagnose", robot, run, "--quick")["seconds"], 3)
    yield Figure("without a robot, s", trueup("diagnose", run)["seconds"], 3)
    rows, seconds = pl.read_csv(run, infer_schema_length=None), {}
    length = rows["t"][-1] + 0.02
    for minutes in (6, 60):
        with tempfile.TemporaryDirectory() as folder:
            copies = [
                rows.with_columns(pl.col("t") + k * length)
                for k in range(int(60 * minutes / length))
            ]
            pl.concat(copies).write_csv(long := Path(folder, "long.csv"))
            for options in ((), ("--quick",)):
                seconds[minutes, options] = trueup("diagnose", robot, long, *options)["seconds"]
    bench.show(seconds)
    yield Figure("an hour's log, s", seconds[60, ()])
    yield Figure("an hour against six minutes", seconds[60, ()] / seconds[6, ()], 10)
    yield Figure("the same with --quick", seconds[60, ("--quick",)] / seconds[6, ("--quick",)], 10)


def go2_deployments(bench: Bench) -> Iterator[Figure]:
    """What to expect is model-labelled, in the recordings' SOURCE.md."""
    stopped = nan = 0
    for at, path in enumerate(
        sorted((bench.shared / "recordings" / "go2-failed-deployments").glob("*.npz"))
    ):
        data = np.load(path)
        attitude = Rotation.from_euler("xyz", data["rpy"]).as_quat(scalar_first=True)
        imu = named("imu_q", "wxyz", attitude) | named("gyro_", "xyz", data["body_angular_vel"])
        joints = {
            "q": data["joint_pos"],
            "dq": data["joint_vel"],
            "target": data["joint_pos_target"],
        }
        result = diagnose(None, Log.from_arrays(data["time"], name=path.stem, **joints, **imu))
        bench.show([(f.severity, f.code, f.evidence) for f in result.findings])
        dead = [f for f in result.findings if f.code == "servo.dead"]
        stopped += bool(dead and len(dead[0].joints) > 6) if at < 3 else not dead
        nan += ("sensor.nan" in faults(result.findings)) == np.isnan(data["body_angular_vel"]).all()
    yield Figure("logs rightly judged on joints that stop following", stopped, least=4)
    yield Figure("logs rightly judged on the NaN channel", nan, least=4)


def recording(bench: Bench, name: str, codes: tuple[str, ...]) -> Iterator[Figure]:
    result = trueup("diagnose", bench.shared / "robots" / name, bench.shared / "recordings" / name)
    bench.show([(f["severity"], f["code"], f["evidence"]) for f in result["findings"]])
    for code in codes:
        found = [finding for finding in result["findings"] if finding["code"] == code]
        yield Figure(f"{code} is named", len(found), least=1)
        yield from (
            Figure(f"its value, {f['unit'] or 'share'} x 1000", 1000 * f["value"])
            for f in found
            if f["value"]
        )
    yield Figure("time, s", result["seconds"])


def go2(bench: Bench) -> Iterator[Figure]:
    return recording(bench, "go2", ("timing.stale", "timing.synthetic"))


def so101(bench: Bench) -> Iterator[Figure]:
    return recording(bench, "so101", ("servo.stall", "servo.gain"))


def imu_mocap(bench: Bench) -> Iterator[Figure]:
    data = loadmat(next((bench.shared / "recordings" / "imu-mocap").glob("*.mat")))
    quaternion, gyro, acc = (data[key].astype(float) for key in ("opt_quat", "imu_gyr", "imu_acc"))
    seen = np.isfinite(quaternion).all(axis=1)
    t, quaternion, gyro, acc = (
        np.flatnonzero(seen) / data["sampling_rate"].item(),
        quaternion[seen],
        gyro[seen],
        acc[seen],
    )
    attitude = Rotation.from_quat(quaternion, scalar_first=True)

    def found(
        quaternion: np.ndarray = quaternion, gyro: np.ndarray = gyro, acc: np.ndarray = acc
    ) -> list[str]:
        columns = (
            named("imu_q", "wxyz", quaternion)
            | named("gyro_", "xyz", gyro)
            | named("acc_", "xyz", acc)
        )
        codes = faults(diagnose(None, Log.from_arrays(t, **columns)).findings)
        bench.show(codes)
        return codes

    def mounted(axes: np.ndarray) -> list[str]:
        turned = attitude * Rotation.from_matrix(axes.T)
        return found(turned.as_quat(scalar_first=True), gyro @ axes.T, acc @ axes.T)

    yield Figure("faults in the original", len(found()), 0)
    mistakes = {
        "wrong axes of the gyro": ("imu.axes", [found(gyro=gyro @ m.T) for m in SIGNED_AXES[1:]]),
        "wrong axes of the accelerometer": (
            "imu.axes",
            [found(acc=acc @ m.T) for m in SIGNED_AXES[1:]],
        ),
        "mountings that are not level": ("imu.axes", [mounted(m) for m in TURNS if m[2, 2] < 1]),
        "wrong frames": (
            "imu.frame",
            [found(gyro=attitude.apply(gyro)), found(quaternion * [1, -1, -1, -1])],
        ),
        "wrong quaternion orders": (
            "imu.quaternion_order",
            [found(np.roll(quaternion, k, 1)) for k in (-1, 1)],
        ),
        "wrong units": (
            "imu.units",
            [found(gyro=np.degrees(gyro)), found(gyro=np.radians(gyro)), found(acc=acc / 9.81)],
        ),
    }
    for name, (code, results) in mistakes.items():
        yield Figure(f"{name} named, and nothing else", results.count([code]), least=len(results))


CASES = {
    case.__name__: case
    for case in (go1, rough, demo, speed, go2_deployments, go2, so101, imu_mocap)
}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--show", action="store_true", help="print what each run finds")
    parser.add_argument("--logs", nargs="+", type=int, help="the runs of go1 and rough, by number")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5), help="those of the demo")
    parser.add_argument("--demos", type=Path, help="keep the demos in this folder, and reuse them")
    arguments = parser.parse_args()
    print(HEADING)
    for case in arguments.only:
        for figure in CASES[case](Bench(arguments.shared, arguments)):
            print_row(case, (figure,))


if __name__ == "__main__":
    main()
