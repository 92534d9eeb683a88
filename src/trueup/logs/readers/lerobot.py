"""The reader of LeRobot's data sets, v2 and v3, which do not store their units."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing
from trueup.logs import limits
from trueup.logs.options import ConfigHint, ReadOptions, line
from trueup.logs.raw_table import EPISODE, RawFile, RawTable, floats, numbers
from trueup.logs.readers.parquet import read_parquet
from trueup.logs.readers.records import load_json
from trueup.logs.units import RANGE, per_si

_FEATURES = {"observation.state": "q", "action": "target"}
_DEGREES_PER_TICK = 360 / 4095
"""The encoder step that LeRobot assumes for Feetech's STS3215 and Dynamixel's X series."""
_DAMIAO_DEGREES = float(np.degrees(25 / 65535))
"""The step of the motors of OpenArm, which all read in degrees."""
_MAX_TICKS = 4096
_MIN_LEVELS = 12
_GRIPPER = "gripper"
_IN_RADIANS = ".q"
"""The suffix of Unitree's joints, whose angles LeRobot leaves in radians."""


def dataset_of(path: Path) -> Path | None:
    """Return the root of the data set that a folder is, or that a file of frames belongs to."""
    nearby = [path] if path.is_dir() else path.absolute().parents[:3]
    return next(
        (x for x in nearby if (x / "meta/info.json").is_file() and (x / "data").is_dir()), None
    )


def read_lerobot(path: Path, root: Path, options: ReadOptions) -> RawFile:
    """Read all episodes in `path`, which is the data set's `root` or one file of its frames."""
    info = load_json(root / "meta/info.json")
    fps = info.get("fps") if isinstance(info, dict) else None
    if not isinstance(fps, float) or not 0 < fps < 1e6:
        raise TrueupError(f"{root / 'meta/info.json'}: states no `fps`. Restore that file.")
    frames = _frames(sorted(path.glob("data/**/*.parquet")) if path.is_dir() else [path], path)
    raw = RawFile(path, metadata={"clock": "counted"}, is_si=True)
    logged = {
        (quantity, joint): floats(frames[f"{feature}[{index}]"])
        for feature, quantity in _FEATURES.items()
        for index, joint in _joints(root, info, feature, frames.columns).items()
    }
    states = {joint: x for (quantity, joint), x in logged.items() if quantity == "q"}
    if any(name.endswith(_IN_RADIANS) for name in _names(info, "observation.state") or ()):
        scales = dict.fromkeys(states, 1.0)
    else:
        calibration = _calibration(root, info, options, states)
        scales = _radians(raw, states, calibration, str(info.get("robot_type")), options)
    if not scales:
        raise TrueupError(
            f"{path}: `observation.state` names no joint, as `elbow.pos` or `kLeftKnee.q` would, "
            f"but {listing(_names(info, 'observation.state') or ())}. Record the joints' angles."
        )
    columns = {
        f"{quantity}{'.' * (not joint.isdecimal())}{joint}": pl.Series(x * scales[joint])
        for (quantity, joint), x in logged.items()
        if joint in scales
    }
    t = floats(frames["frame_index"]) / fps
    raw.tables.append(RawTable(columns | {EPISODE: frames[EPISODE]}, t))
    episodes = frames[EPISODE].unique(maintain_order=True)
    raw.episodes = [{"name": f"episode_{each:06.0f}"} for each in episodes]
    raw.warnings.append(
        "LeRobot counts frames and does not time them, so jitter cannot be seen. Its `action` is "
        "what was asked for, before any safety limit."
    )
    return raw


def _frames(files: list[Path], source: Path) -> pl.DataFrame:
    parts, keys = [], [EPISODE, "frame_index"]
    for file in files:
        (table,) = read_parquet(file, (*keys, *_FEATURES).__contains__).tables
        if missing := [x for x in (*keys, "observation.state[0]") if x not in table.columns]:
            raise TrueupError(f"{file}: lacks {listing(missing)}, which LeRobot's frames have.")
        parts.append(pl.DataFrame({x: numbers(file, x, c) for x, c in table.columns.items()}))
        limits.check_shape(source, sum(part.height for part in parts), parts[-1].width)
    if not parts:
        raise TrueupError(f"{source}: has no data/**/*.parquet. Download the whole data set.")
    return pl.concat(parts, how="diagonal").drop_nulls(keys).sort(keys)


def _names(info: dict[str, Any], feature: str) -> list[str] | None:
    names: Any = info
    for key in ("features", feature, "names"):
        names = names.get(key) if isinstance(names, dict) else None
    if isinstance(names, dict):
        names = next(iter(names.values()), None)
    if isinstance(names, list) and len(names) == 1 and isinstance(names[0], list):
        names = names[0]
    return [str(name) for name in names] if isinstance(names, list) else None


def _joints(root: Path, info: dict[str, Any], feature: str, raw_names: list[str]) -> dict[int, str]:
    """Name the joint at each index of a feature. Wheel speeds such as `x.vel` are no joints."""
    count = sum(raw_name.startswith(f"{feature}[") for raw_name in raw_names)
    names = _names(info, feature)
    if not count or names is None or (len(names) == 1 and count > 1):
        names = [str(index) for index in range(count)]
    if len(set(names)) != count or len(names) != count:
        raise TrueupError(
            f"{root / 'meta/info.json'}: names {len(names)} values of `{feature}`, but the frames "
            f"have {count}. Restore that file."
        )
    ending = _IN_RADIANS if any(name.endswith(_IN_RADIANS) for name in names) else ".pos"
    bare = (re.sub(r"^(main_|k(?=[A-Z][a-z]))", "", name).removesuffix(ending) for name in names)
    return {index: name for index, name in enumerate(bare) if "." not in name}


def _calibration(
    root: Path, info: dict[str, Any], options: ReadOptions, states: Mapping[str, Floats]
) -> tuple[Path | None, dict[str, float]]:
    """Find the calibration file, and each motor's travel in ticks, negative if it is reversed."""
    home = Path(os.environ.get("HF_HOME", Path.home() / ".cache/huggingface"), "lerobot")
    home = Path(os.environ.get("HF_LEROBOT_HOME", home), "calibration")
    home = Path(os.environ.get("HF_LEROBOT_CALIBRATION", home), "robots")
    kind = re.sub(r"\W", "", str(info.get("robot_type")))
    places = [
        [*root.glob("*.json"), *root.glob("meta/*calib*.json"), *root.glob("calib*/**/*.json")]
    ]
    places.append([*(home / kind).glob("*.json")])
    for files in [[options.calibration]] if options.calibration else places:
        travels = {file: _travels(load_json(file)) for file in files}
        fitting = [(file, x) for file, x in travels.items() if x.keys() & states.keys()]
        if len(fitting) == 1:
            return fitting[0]
    if options.calibration:
        raise TrueupError(
            f"{options.calibration}: has no range_min and range_max for {listing(states)}. Name "
            "the follower's calibration file."
        )
    return None, {}


def _travels(document: Any) -> dict[str, float]:
    travels = {}
    for joint, motor in document.items() if isinstance(document, dict) else ():
        stated = motor if isinstance(motor, dict) else {}
        low, high = stated.get("range_min"), stated.get("range_max")
        if isinstance(low, float) and isinstance(high, float) and 0 < high - low < 1e6:
            travels[joint] = (high - low) * (-1 if stated.get("drive_mode") else 1)
    return travels


def _radians(
    raw: RawFile,
    states: Mapping[str, Floats],
    calibration: tuple[Path | None, dict[str, float]],
    robot_type: str,
    options: ReadOptions,
) -> dict[str, float]:
    """Return the size in [rad] of each joint's logged unit."""
    file, travels = calibration
    steps = {joint: _step(values) for joint, values in states.items()}
    arm = [joint for joint in states if _GRIPPER not in joint]
    is_openarm = "openarm" in robot_type.lower()
    unit = options.units.get("q") or (
        "deg" if is_openarm else _guessed_unit(raw, {x: states[x] for x in arm}, steps, travels)
    )
    if unit != RANGE:
        arm = [
            x
            for x in states
            if x in arm or is_openarm or not _may_be_percentage(states[x], steps[x])
        ]
    fixed = 1 / (per_si("rad", unit) or np.nan) if isinstance(unit, str) else unit
    scales, lost = {}, []
    for joint in states:
        if (joint in arm and unit != RANGE) or fixed == 1:
            scales[joint] = fixed
            continue
        span, step = 200 if joint in arm else 100, steps[joint]
        if step and joint in travels and abs(abs(travels[joint]) * step / span - 1) > 0.01:
            raw.warnings.append(
                f"{file} does not suit the values of {joint}, and is not used there."
            )
            travels = {name: x for name, x in travels.items() if name != joint}
        if travel := travels.get(joint) or (step and span / step):
            scales[joint] = float(np.radians(travel * _DEGREES_PER_TICK / span))
        else:
            lost.append(joint)
    remedy = f"Name the follower's calibration, as {line('log', 'calibration', 'follower.json')}."
    if set(lost) & set(arm):
        raise TrueupError(f"{raw.path}: the travel of {listing(lost)} is not known. {remedy}")
    if lost:
        raw.warnings.append(f"{listing(lost)} runs from 0 to 100, and was left out. {remedy}")
    elif len(arm) < len(states) and fixed != 1:
        raw.warnings.append("The gripper's angle counts from the start of its travel.")
    if file and not options.calibration:
        reason = f"{file} is the robot's calibration"
        raw.guesses.append(ConfigHint("log", "calibration", str(file.absolute()), reason))
    return scales


def _may_be_percentage(values: Floats, step: float | None) -> bool:
    """Check whether a gripper may run from 0 to 100. Early versions let it go 10 beyond."""
    with np.errstate(invalid="ignore"):
        return not (np.abs(values - 50) > 60).any() and (step is None or _divides(step, 100))


def _divides(step: float, span: float) -> bool:
    """Check whether `span` is a whole number of steps, and no more than a servo has in a turn."""
    return round(span / step) <= _MAX_TICKS and abs(span / step - round(span / step)) < 0.1


def _guessed_unit(
    raw: RawFile,
    arm: Mapping[str, Floats],
    steps: Mapping[str, float | None],
    travels: Mapping[str, float],
) -> str:
    seen = [step for joint in arm if (step := steps[joint])]
    largest = max((np.nanmax(np.abs(x), initial=0) for x in arm.values()), default=0)
    if seen and any(np.allclose(seen, x, rtol=1e-3) for x in (_DEGREES_PER_TICK, _DAMIAO_DEGREES)):
        unit, why = "deg", "they move in steps of an encoder's tick in degrees"
    elif largest > 100.001:
        unit, why = "deg", "they go past 100"
    elif seen and all(_divides(x, 200) for x in seen):
        unit, why = RANGE, "they move in whole fractions of -100 to 100"
    elif largest < 2 * np.pi and not travels:
        unit, why = "rad", "they stay within one turn in radians"
    else:
        raise TrueupError(
            f"{raw.path}: LeRobot does not store units, and these angles may be degrees or "
            f"percent of each motor's range. State which, as {line('log.units', 'q', 'deg')}; the "
            f'other is "{RANGE}".'
        )
    raw.guesses.append(ConfigHint("log.units", "q", unit, f"the angles' unit is {unit}: {why}"))
    return unit


def _step(values: Floats) -> float | None:
    """Return the size of an encoder's tick, if the values are multiples of one step apart."""
    levels = np.unique(values[np.isfinite(values) & (np.abs(values) != 100) & (values != 0)])
    gaps = np.diff(levels)
    if len(levels) < _MIN_LEVELS or gaps.min() < 0.01:
        return None
    ticks = np.round(gaps / np.median(gaps[gaps < 1.5 * gaps.min()]))
    step = float(gaps.sum() / ticks.sum())
    is_rounding = abs(np.log10(step) - round(np.log10(step))) < 1e-5
    return None if is_rounding or np.abs(gaps / step - ticks).max() > 0.02 else step
