"""The meaning of those functions of Python, NumPy, JAX and PyTorch that configs are built with."""

import re
from copy import copy
from dataclasses import replace
from math import isfinite
from typing import Any

import numpy as np

from trueup.policy.importers.source.arithmetic import clipped, combine, repeats_every
from trueup.policy.importers.source.values import (
    MAX_LENGTH,
    SYMBOLIC,
    Clock,
    Joined,
    Namespace,
    Uniform,
    Unknown,
    Wave,
    numbers,
)

_PACKAGES = r"(?:numpy|jax\.numpy|torch|math)\."
_IS_MOVING = re.compile(rf"\({_PACKAGES}linalg\.norm\(<command>\) >=? (\d+\.?\d*)\)")
_SAME_VALUES = {"astype", "detach", "float", "numpy", "reshape", "squeeze", "to"}
_SAME_VALUES |= {"unsqueeze", "view"}


def constant(name: str) -> float | None:
    """Return the value of a library's constant, by its full name."""
    return np.pi if re.fullmatch(f"{_PACKAGES}pi", name) else None


def method(owner: Any, name: str, arguments: list[Any]) -> Any:
    """Call a method of an array, or return None if its result is not known."""
    if not isinstance(owner, (*SYMBOLIC, np.ndarray)):
        return None
    if name in ("clone", "copy"):
        return copy(owner)
    return owner if name in _SAME_VALUES else function(f"numpy.{name}", [owner, *arguments], {})


def function(name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    """Call a function by its full name, or return None if its result is not known."""
    last = name.rpartition(".")[2]
    if not arguments and (last in ("create", "dict") or last.endswith(("Cfg", "Actuator"))):
        return Namespace(keywords)
    if name == "jax.random.uniform" and len(arguments) <= 2:
        low, high = numbers(keywords.get("minval", 0)), numbers(keywords.get("maxval", 1))
        return None if low is None or high is None else Uniform(low, high)
    if re.fullmatch(rf"{_PACKAGES}\w+", name):
        return _of_arrays(last, arguments, keywords)
    match name, arguments:
        case "int" | "round", [int() | float() as number] if isfinite(number):
            return float(round(number) if name == "round" else int(number))
        case "len", [list() | np.ndarray() as members]:
            return len(members)
        case "range", [int() | float() as count] if 0 <= count <= MAX_LENGTH:
            return list(range(int(count)))
    return None


def _of_arrays(name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    match name, arguments:
        case "array" | "asarray" | "tensor" | "from_numpy", [value, *_]:
            if isinstance(value, list):
                return _joined(value) if numbers(value) is None else numbers(value)
            return value
        case "cat" | "concatenate" | "hstack", [list(parts), *rest]:
            axis = rest[0] if rest else keywords.get("dim", keywords.get("axis", -1))
            return _joined(parts) if isinstance(axis, int | float) and abs(axis) <= 1 else None
        case "zeros" | "ones", [int() | float() as size] if 0 < size <= MAX_LENGTH:
            return np.full(int(size), float(name == "ones"))
        case "rand_like", _:
            return Uniform(0.0, 1.0)
        case "sin" | "cos", [Clock() as clock] if repeats_every(clock, 2 * np.pi):
            return Wave("sin" if name == "sin" else "cos", clock)
        case "fmod" | "mod" | "remainder", [Clock() as clock, modulus]:
            return combine("%", clock, modulus)
        case "clip" | "clamp", [value, int() | float() as low, int() | float() as high]:
            return clipped(value, low, high)
        case "where", [condition, first, second]:
            return either(condition, first, second)
        case "radians" | "deg2rad", [angle]:
            return combine("*", numbers(angle), np.pi / 180)
    return None


def either(condition: Any, first: Any, second: Any) -> Clock | None:
    """Choose by a condition that is not constant. A clock may park at pi without a command."""
    moving = isinstance(condition, Unknown) and _IS_MOVING.fullmatch(condition.text)
    parked = numbers(second)
    if moving and isinstance(first, Clock) and parked is not None and np.allclose(parked, np.pi):
        return replace(first, parks_below=float(moving[1]))
    return None


def _joined(members: list[Any]) -> Any:
    if sum(len(each.parts) if isinstance(each, Joined) else 1 for each in members) > MAX_LENGTH:
        return None
    if len(members) == 1 and isinstance(members[0], SYMBOLIC):
        return members[0]
    nested = (each.parts if isinstance(each, Joined) else (each,) for each in members)
    return Joined(tuple(part for parts in nested for part in parts))
