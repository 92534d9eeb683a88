"""The parser of `--fault CODE[:JOINT][=SIZE][@TIME]`."""

import re
from dataclasses import replace
from math import isfinite

from trueup.errors import TrueupError, suggestion
from trueup.faults.injectors import Fault, FaultRequest, parameter_fault
from trueup.faults.table import FAULTS, INJECTORS
from trueup.robot.robot import Robot

_SYNTAX = re.compile(r"(?P<code>[^:=@]+)(:(?P<part>[^=@]+))?(=(?P<size>[^@]+))?(@(?P<time>.+))?")


def inject(robot: Robot, text: str) -> Fault:
    """Build the fault that a `--fault` option describes, for a virtual robot.

    Args:
        robot: The robot, with its true parameter values.
        text: `CODE[:JOINT][=SIZE][@TIME]`, with the time in [s]. A parameter's name or pattern may
            stand in place of the code, and the size is then its value.

    Raises:
        TrueupError: If the text is malformed, or this robot cannot have that fault.
    """
    try:
        if not (match := _SYNTAX.fullmatch(text.strip())):
            raise TrueupError("write it as CODE[:JOINT][=SIZE][@TIME].")
        code, part, injector = match["code"], match["part"], INJECTORS.get(match["code"])
        size = _number(match["size"], "size", injector.unit if injector else "")
        time = _number(match["time"], "time", "s") or 0.0
        if time < 0:
            raise TrueupError("its time cannot be negative.")
        has_imu = robot.floating or robot.config.imu.site is not None
        if code.startswith(("imu.", "velocity.")) and not has_imu:
            raise TrueupError(f"{robot.name} has no IMU.")
        if injector:
            if injector.default_size is None and size is not None:
                raise TrueupError("it takes no size.")
            size = (injector.default_size or 0.0) if size is None else size
            fault = injector.build(FaultRequest(robot, FAULTS[code].parameters, part, size, time))
        elif size is not None and not part and (code in robot.parameters or "*" in code):
            fault = parameter_fault({code: size})
        else:
            raise TrueupError(f"no such fault. {suggestion(code, INJECTORS)}")
        robot.with_values(fault.injection.values)  # type: ignore[arg-type]
    except TrueupError as error:
        raise TrueupError(f"--fault {text}: {error}") from error
    return replace(fault, time=time)


def _number(text: str | None, name: str, unit: str) -> float | None:
    try:
        if text is None or isfinite(float(text)):
            return None if text is None else float(text)
    except ValueError:
        pass
    in_unit = f" in {unit}" if unit else ""
    raise TrueupError(f"'{text}' is not a number. Give its {name}{in_unit}, with digits only.")
