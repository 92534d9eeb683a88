"""Parameter values for a batch of simulations."""

from collections.abc import Mapping
from math import isfinite
from types import SimpleNamespace

import numpy as np
from numpy.typing import ArrayLike

from trueup.arrays import Floats
from trueup.errors import TrueupError
from trueup.robot.parameters import catalog
from trueup.robot.parameters.parameter import match_names, split_name
from trueup.robot.robot import Robot


class ParameterBatch:
    """The value of every parameter of a robot, for each of `count` simulations.

    `values["body.trunk.mass"]` has shape (count,), and `values.servo.delay` (count, joints).
    """

    def __init__(self, robot: Robot, count: int, overrides: Mapping[str, ArrayLike]) -> None:
        self._robot, self._count = robot, count
        self._arrays: dict[str, Floats] = {}
        self.servo = SimpleNamespace()
        for quantity in catalog.SERVO[robot.law]:
            table = np.tile(robot.servo_values(quantity), (count, 1))
            setattr(self.servo, quantity, table)
            for joint, column in zip(robot.joints, table.T, strict=True):
                self._arrays[f"servo.{joint}.{quantity}"] = column
        for pattern, value in overrides.items():
            known = pattern in robot.parameters
            for name in [pattern] if known else match_names(pattern, robot.parameters):
                self._set(name, np.asarray(value, dtype=float))

    def __getitem__(self, name: str) -> Floats:
        if name not in self._arrays:
            self._arrays[name] = np.full(self._count, self._robot[name])
        return self._arrays[name]

    def any(self, *names: str) -> bool:
        """Check whether any of these parameters is ever not zero. `servo.*.NAME` is allowed too."""
        return any(map(self._is_nonzero, names))

    def other_than(self, nominal: Mapping[str, float]) -> list[str]:
        """List the parameters that differ from their `nominal` value in some simulation."""
        arrays, own = self._arrays, self._robot.parameters
        return [
            name
            for name, value in nominal.items()
            if ((arrays[name] != value).any() if name in arrays else own[name].value != value)
        ]

    def vector(self, prefix: str) -> Floats:
        """Stack the parameters named `prefix` plus x, y and z, with shape (count, 3)."""
        return np.stack([self[prefix + axis] for axis in "xyz"], axis=1)

    def any_servo(self, *quantities: str) -> bool:
        """Check whether any of these servo parameters exists and is ever not zero."""
        return any(np.any(getattr(self.servo, quantity, 0)) for quantity in quantities)

    def owners(self, family: str) -> list[str]:
        """List the joints or bodies that have parameters of this family."""
        names = [name for name in self._robot.parameters if name.startswith(f"{family}.")]
        return list(dict.fromkeys(split_name(name)[1] for name in names))

    def _is_nonzero(self, name: str) -> bool:
        if name.startswith("servo.*."):
            return self.any_servo(name.removeprefix("servo.*."))
        return bool(self._arrays[name].any() if name in self._arrays else self._robot[name])

    def _set(self, name: str, value: Floats) -> None:
        parameter = self._robot.parameters[name]
        if value.shape not in ((), (self._count,)):
            raise TrueupError(f"{name} needs one value or {self._count}, not shape {value.shape}.")
        lowest, highest = float(value.min()), float(value.max())
        if not (
            parameter.low <= lowest and highest <= parameter.high and isfinite(lowest + highest)
        ):
            raise TrueupError(f"{name} must lie within {parameter.low:g} to {parameter.high:g}.")
        self[name][:] = value


def checked(value: ArrayLike, name: str, shape: tuple[int, int], columns: str) -> Floats:
    """Broadcast an argument to a finite, read-only array. `columns` names its second axis."""
    try:
        array = np.broadcast_to(np.asarray(value, dtype=float), shape)
    except ValueError as error:
        raise TrueupError(f"`{name}` must broadcast to (count, {columns}) = {shape}.") from error
    if not np.isfinite(array).all():
        raise TrueupError(f"`{name}` holds a NaN or an infinity.")
    return array
