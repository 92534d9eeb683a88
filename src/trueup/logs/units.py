"""The SI units of the standard columns, and the other units that a file may state."""

import re
from math import pi

RANGE = "range"
"""LeRobot's unit that runs from -100 to 100 over a motor's calibrated travel."""
_JOINT = r"(\d+|\..+)"
_UNITS = {
    "t": "s",
    f"(q|target){_JOINT}|rpy_[xyz]": "rad",
    f"(dq|dtarget){_JOINT}|gyro_[xyz]|cmd_wz": "rad/s",
    f"(tau|feedforward){_JOINT}": "Nm",
    f"kp{_JOINT}": "Nm/rad",
    f"kd{_JOINT}": "Nms/rad",
    f"current{_JOINT}": "A",
    f"temp{_JOINT}": "°C",
    "acc_[xyz]": "m/s²",
    "vel_[xyz]|cmd_v[xy]": "m/s",
    "pos_[xyz]": "m",
    "vbat": "V",
    rf"(a|enabled){_JOINT}|(obs|touch)\d+|imu_q[wxyz]|projected_gravity_[xyz]": "-",
}
_ANGLES = {
    "rad|radians?": 1.0,
    "mrad": 1e3,
    "deg|degs|degrees?|[°º]": 180 / pi,
    "mdeg": 180e3 / pi,
    "cdeg": 180e2 / pi,
    "revs?|turns?|rotations?": 0.5 / pi,
}
_LENGTHS = {"m|met(er|re)s?": 1.0, "cm": 1e2, "mm": 1e3}
_SPEEDS = {f"({name})(/s|/sec|/second|s|s-1)": x for name, x in _LENGTHS.items()}
_PER_SI = {
    "s": {
        "s|secs?|seconds?": 1.0,
        "ms|msecs?|millis|millisec(ond)?s?": 1e3,
        "[uµμ]s|usecs?|micros|microsec(ond)?s?": 1e6,
        "ns|nsecs?|nanos|nanosec(ond)?s?": 1e9,
        "min|minutes?": 1 / 60,
    },
    # A slide joint's angle is a length.
    "rad": _ANGLES | _LENGTHS,
    "rad/s": {f"({name})(/s|/sec|/second|s|s-1)": x for name, x in _ANGLES.items()}
    | {"dps": 180 / pi, "mdps": 180e3 / pi, "rpm": 30 / pi, "rps": 0.5 / pi}
    | {"m/s": 1.0, "mm/s": 1e3},
    "Nm": {"nm|n": 1.0, "mnm|nmm": 1e3, "ncm": 1e2, "kgf?cm": 100 / 9.80665},
    "Nm/rad": {"nm/rad": 1.0},
    "Nms/rad": {"nms/rad": 1.0},
    "A": {"a|amps?": 1.0, "ma": 1e3},
    "°C": {"[°º]?c|degc|celsius": 1.0},
    "m/s²": {r"m/?s(²|\^2|2|-2)|m/s/s": 1.0, "g": 1 / 9.80665, "mg": 1e3 / 9.80665},
    "m/s": _SPEEDS | {"km/h": 3.6},
    "m": _LENGTHS,
    "V": {"v|volts?": 1.0, "mv": 1e3},
    "-": {"-|1|raw": 1.0},
}
"""For each SI unit, the spellings of the units of its kind, and how many of each make one."""
_NOT_SI = (
    r"deg(?:rees?|s)?(?![ _]?(?:c|celsius|of)\b)|°(?! ?c)|dps|rpm|ticks|counts|mm|cm"
    r"|msec|usec|ms|[uµμ]s(?! [a-z])|ns|(?:milli|micro|nano)sec(?:ond)?s?|millis|micros|mrad"
)
_NOTE = re.compile(r"(.*\S)\s?[(\[]([^()\[\]]{1,20})[)\]]")
_ENDING = re.compile(
    r"(.+?)(?:[ _/]+(?:in[ _])?|(?<=[a-z\d])(?=[A-Z]))"
    r"((?:[A-Za-z°µμ]+[_/](?:s|sec|s2|C|c))|[A-Za-z°µμ]+)"
)
_SUFFIX = re.compile(
    r"(?:(?<=[\W_])|(?-i:(?<=[a-z\d])(?=[A-Z])))"
    rf"({_NOT_SI}|mdps|revs?|turns|lsb|ma|mv|m?g|°f)(?:[/_]s(?:ec)?)?[)\]]?$",
    re.IGNORECASE,
)
_INSIDE = re.compile(
    r"(?<![a-z])(deg(rees?)?(?!_c)|mrad|dps|rpm|ticks|counts)([/_]s(ec)?)?(?![a-z])", re.IGNORECASE
)
# "20 ms" and "delay (ms): 20" describe a setting, not the columns.
_COMMENT_UNIT = re.compile(
    rf"(?<![\w.])(?<!\d )(?:{_NOT_SI})(?!\w)(?![)\]]? ?[:=,;\t] ?-?\d)", re.IGNORECASE
)


def unit_of(column: str) -> str | None:
    """Return the SI unit of a standard column, or None for any other name."""
    return next((unit for names, unit in _UNITS.items() if re.fullmatch(names, column)), None)


def per_si(si_unit: str, unit: str) -> float | None:
    """Return how many of `unit` make one `si_unit`, or None if it is unknown or of another kind."""
    spelled = re.sub(r"[\s.*·_]", "", unit.replace(" per ", "/")).lower()
    return next((x for name, x in _PER_SI[si_unit].items() if re.fullmatch(name, spelled)), None)


def is_a_unit(text: str) -> bool:
    return any(per_si(si_unit, text) for si_unit in _PER_SI)


def is_stated_unit(key: str, unit: str | float) -> bool:
    """Check whether [log.units] may give this unit or factor to a column or a quantity."""
    if not isinstance(unit, str):
        return unit > 0 if key == "t" else unit != 0
    si_unit = unit_of(key) or unit_of(f"{key}0") or unit_of(f"{key}_x")
    return bool(per_si(si_unit, unit) if si_unit else is_a_unit(unit)) or (key, unit) == (
        "q",
        RANGE,
    )


def split_note(raw_name: str) -> tuple[str, str]:
    """Split `q0 (rad)` or `q0 [rad]` into ("q0", "rad"). An index, as in `q[0]`, is not split."""
    found = _NOTE.fullmatch(raw_name)
    if found is None or found[2].strip().isdigit():
        return raw_name, ""
    return found[1].strip(), found[2].strip()


def split_unit(raw_name: str) -> tuple[str, str]:
    """Split a unit off as `split_note` does, or off `q0_deg` or `timeMs`, but rarely one letter."""
    bare, note = split_note(raw_name)
    found = None if note else _ENDING.fullmatch(raw_name)
    unit = found[2] if found and (found[2] in ("s", "g") or len(found[2]) > 1) else ""
    if found and (is_a_unit(unit) or unit.lower() in ("ticks", "counts", "lsb")):
        return found[1], found[2]
    return bare, note


def other_unit_in_name(column: str, raw_name: str) -> str | None:
    """Return the unit that ends a name such as `knee_deg` or `timeMs`, unless it is SI."""
    found = _SUFFIX.search(raw_name)
    # `axis_g` is a seventh joint; only an accelerometer reads in g.
    if not found or (found[1].lower() == "g" and not column.startswith("acc_")):
        return None
    return found[0].rstrip(")]")


def other_unit_inside(raw_name: str) -> str | None:
    """Return the unit within a name such as `pos_deg_0`, unless it is SI."""
    found = _INSIDE.search(raw_name)
    return found[0] if found else None


def other_units_in_comment(line: str) -> list[str]:
    """Return the units other than SI in a line such as `# time in ms, angles in degrees`."""
    return _COMMENT_UNIT.findall(line)
