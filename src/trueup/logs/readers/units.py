"""Our column names with their units, and the ways in which a file may state other units."""

import re

_ANGLE = ("rad", "radian", "radians")
_SPEED = ("rad/s", "rad/sec")
_JOINT = r"(\d+|\..+)"
_UNITS = {
    "t": ("s", "sec", "secs", "second", "seconds"),
    f"(q|target){_JOINT}": _ANGLE,
    f"(dq|dtarget){_JOINT}|gyro_[xyz]|cmd_wz": _SPEED,
    f"tau{_JOINT}": ("Nm",),
    f"kp{_JOINT}": ("Nm/rad",),
    f"kd{_JOINT}": ("Nms/rad",),
    f"current{_JOINT}": ("A",),
    f"temp{_JOINT}": ("°C", "C", "degC"),
    "acc_[xyz]": ("m/s²", "m/s^2", "m/s2"),
    "vel_[xyz]|cmd_v[xy]": ("m/s",),
    "pos_[xyz]": ("m",),
    "vbat": ("V",),
    rf"(a|enabled){_JOINT}|(obs|touch)\d+|imu_q[wxyz]": ("-", "raw"),
}
_NOT_SI = (
    r"deg(?:rees?|s)?(?![ _]?(?:c|celsius|of)\b)|°(?! ?c)|dps|rpm|ticks|counts|mm|cm"
    r"|msec|usec|ms|[uµμ]s(?! [a-z])|ns|(?:milli|micro|nano)sec(?:ond)?s?|millis|micros|mrad"
)
_NOTE = re.compile(r"(.*\S)\s?[(\[]([^()\[\]]{1,20})[)\]]")
_SUFFIX = re.compile(
    r"(?:(?<=[\W_])|(?-i:(?<=[a-z\d])(?=[A-Z])))"
    rf"({_NOT_SI}|mdps|revs?|turns|lsb|ma|mv|m?g|°f)(?:[/_]s(?:ec)?)?[)\]]?$",
    re.IGNORECASE,
)
# "20 ms" and "delay (ms): 20" describe a setting, not the columns.
_REMARK = re.compile(
    rf"(?<![\w.])(?<!\d )(?:{_NOT_SI})(?!\w)(?![)\]]? ?[:=,;\t] ?-?\d)", re.IGNORECASE
)


def units_of(column: str) -> tuple[str, ...]:
    """The spellings of a column's unit, the usual one first; none if the column is not ours."""
    return next((units for names, units in _UNITS.items() if re.fullmatch(names, column)), ())


def split_note(title: str) -> tuple[str, str]:
    """`q0 (rad)` or `q0 [rad]` as ("q0", "rad")."""
    found = _NOTE.fullmatch(title)
    return (found[1].strip(), found[2].strip()) if found else (title, "")


def is_unit_of(column: str, note: str) -> bool:
    return re.sub(r"[\s.*·]", "", note).lower() in map(str.lower, units_of(column))


def other_unit_in_name(column: str, title: str) -> str | None:
    """The unit that ends a title such as `knee_deg` or `timeMs`, unless it is SI."""
    found = _SUFFIX.search(title)
    # `axis_g` is a seventh joint; only an accelerometer reads in g.
    if not found or (found[1].lower() == "g" and not column.startswith("acc_")):
        return None
    return found[0].rstrip(")]")


def other_unit_in_remark(line: str) -> str | None:
    """The unit in a line such as `# angles in degrees`, unless it is SI."""
    found = _REMARK.search(line)
    return found[0] if found else None
