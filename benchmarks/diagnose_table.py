"""Diagnose logs that trueup did not make, and print the table.

    python benchmarks/diagnose_table.py [--only go1 speed] [--show]

`go1` is another simulator's runs with planted faults. `speed` times the command on those. The
other cases are real recordings. A run takes ten minutes.
"""

import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from measure import HEADING, Figure, make_parser, print_row, trueup
from scipy.io import loadmat
from scipy.spatial.transform import Rotation

from trueup import Log, diagnose
from trueup.findings import Finding
from trueup.signals.axes import SIGNED_AXES, TURNS

Show = Callable[[object], None]


def named(prefix: str, axes: str, values: np.ndarray) -> dict[str, np.ndarray]:
    return {prefix + axis: column for axis, column in zip(axes, values.T, strict=True)}


def faults(findings: tuple[Finding, ...]) -> list[str]:
    return [finding.code for finding in findings if finding.severity == "fault"]


def go1(shared: Path, show: Show) -> Iterator[Figure]:
    folder = shared / "faults" / "go1"
    right, alarms, further, errors, seconds, reproduced = 0, 0, [], [], [], []
    for name, label in json.loads((folder / "labels.json").read_text()).items():
        result = trueup("diagnose", shared / "robots" / "go1", folder / name)
        found = [finding for finding in result["findings"] if finding["severity"] == "fault"]
        show(
            (
                name,
                label,
                result["summary"],
                [(f["code"], f["value"]) for f in found],
                result["seconds"],
            )
        )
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
    yield Figure(f"planted cause first, on the right joint, of {len(further)}", right, least=26)
    yield Figure("largest error of a size, %", 100 * max(errors), 25)
    yield Figure("faults named in the healthy runs", alarms, 0)
    yield Figure("most further faults in one run", max(further), 1)
    yield Figure(
        f"symptom reproduced in simulation, of {len(reproduced)} with one", sum(reproduced)
    )
    yield Figure("median time, s", statistics.median(seconds))
    yield Figure("longest time, s", max(seconds), 30)


def speed(shared: Path, show: Show) -> Iterator[Figure]:
    robot, run = shared / "robots" / "go1", shared / "faults" / "go1" / "run_05.csv"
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
    show(seconds)
    yield Figure("an hour's log, s", seconds[60, ()])
    yield Figure("an hour against six minutes", seconds[60, ()] / seconds[6, ()], 10)
    yield Figure("the same with --quick", seconds[60, ("--quick",)] / seconds[6, ("--quick",)], 10)


def go2_deployments(shared: Path, show: Show) -> Iterator[Figure]:
    """What to expect is model-labelled, in the recordings' SOURCE.md."""
    stopped = nan = 0
    for at, path in enumerate(
        sorted((shared / "recordings" / "go2-failed-deployments").glob("*.npz"))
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
        show([(f.severity, f.code, f.evidence) for f in result.findings])
        dead = [f for f in result.findings if f.code == "servo.dead"]
        stopped += bool(dead and len(dead[0].joints) > 6) if at < 3 else not dead
        nan += ("sensor.nan" in faults(result.findings)) == np.isnan(data["body_angular_vel"]).all()
    yield Figure("logs rightly judged on joints that stop following", stopped, least=4)
    yield Figure("logs rightly judged on the NaN channel", nan, least=4)


def recording(shared: Path, name: str, codes: tuple[str, ...], show: Show) -> Iterator[Figure]:
    start = time.perf_counter()
    result = diagnose(shared / "robots" / name, shared / "recordings" / name)
    show([(f.severity, f.code, f.evidence) for f in result.findings])
    for code in codes:
        found = [finding for finding in result.findings if finding.code == code]
        yield Figure(f"{code} is named", len(found), least=1)
        yield from (
            Figure(f"its value, {f.unit or 'share'} x 1000", 1000 * f.value)
            for f in found
            if f.value
        )
    yield Figure("time, s", time.perf_counter() - start)


def go2(shared: Path, show: Show) -> Iterator[Figure]:
    return recording(shared, "go2", ("timing.stale", "timing.synthetic"), show)


def so101(shared: Path, show: Show) -> Iterator[Figure]:
    return recording(shared, "so101", ("servo.stall", "servo.gain"), show)


def imu_mocap(shared: Path, show: Show) -> Iterator[Figure]:
    data = loadmat(next((shared / "recordings" / "imu-mocap").glob("*.mat")))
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
        show(codes)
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


CASES = {case.__name__: case for case in (go1, speed, go2_deployments, go2, so101, imu_mocap)}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--show", action="store_true", help="print what each run finds")
    arguments = parser.parse_args()
    print(HEADING)
    for case in arguments.only:
        for figure in CASES[case](arguments.shared, print if arguments.show else lambda _: None):
            print_row(case, (figure,))


if __name__ == "__main__":
    main()
