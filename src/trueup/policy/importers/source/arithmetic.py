"""Operators on constants and symbolic values. Each gives None where it has no certain result."""

import operator
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from trueup.policy.importers.source.values import (
    MAX_LENGTH,
    Clock,
    Filled,
    Joined,
    Numbers,
    Signal,
    Uniform,
    Unknown,
    Wave,
    numbers,
    width_of,
)

_ON_NUMBERS: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "//": np.floor_divide,
    "%": np.mod,
    "**": np.power,
}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "is": operator.eq,
    "is not": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SCALARS = (int, float, str, type(None))


def combine(sign: str, left: Any, right: Any) -> Any:
    """Apply a binary operator or a comparison, such as `*` or `<=`."""
    # Arrays of different lengths raise the first, and comparing None by size the second.
    with suppress(ValueError, TypeError), np.errstate(all="ignore"):
        if sign in _COMPARISONS:
            are_scalars = isinstance(left, _SCALARS) and isinstance(right, _SCALARS)
            return _COMPARISONS[sign](left, right) if are_scalars else None
        if isinstance(left, list) and isinstance(right, list | int | float):
            return _of_list(sign, left, right)
        return _arithmetic(sign, left, right)
    return None


def _of_list(sign: str, left: list[Any], right: list[Any] | float) -> list[Any] | None:
    if isinstance(right, list):
        return left + right if sign == "+" and len(left) + len(right) <= MAX_LENGTH else None
    return left * int(right) if sign == "*" and 0 <= len(left) * right <= MAX_LENGTH else None


def _arithmetic(sign: str, left: Any, right: Any) -> Any:
    a, b = numbers(left), numbers(right)
    if a is not None and b is not None:
        if isinstance(right, list) and not isinstance(left, np.ndarray):
            return None
        result = _ON_NUMBERS[sign](a, b) if sign in _ON_NUMBERS else None
        return float(result) if isinstance(result, float) else result
    if sign in "+*" and (a is not None or isinstance(left, Uniform)) and b is None:
        left, right, b = right, left, a
    if b is not None and sign in ("-", "/"):
        sign, b = ("+", -b) if sign == "-" else ("*", np.divide(1, b))
    if b is not None and sign in ("+", "*", "%"):
        return {"+": _shifted, "*": _scaled, "%": _wrapped}[sign](left, b)
    if sign == "+" and isinstance(right, Uniform):
        return _with_noise(left, right)
    if sign == "*" and isinstance(left, Unknown) and _is_noise(right):
        return Uniform(np.nan, np.nan)
    return None


def _shifted(value: Any, by: Numbers) -> Any:
    match value:
        case Signal(term="joint_pos_absolute", clip=(low, high)) if np.isinf(
            [low, high]
        ).all() and np.all(value.scale == 1):
            return replace(value, term="joint_pos", origin=-by * np.ones(value.width))
        case Signal():
            return replace(value, offset=(value.offset + by) * np.ones(value.width))
        case Uniform(low, high):
            return Uniform(low + by, high + by)
        case Clock(parks_below=None):
            return replace(value, start=value.start + by)
    return None


def _scaled(value: Any, by: Numbers) -> Any:
    match value:
        case Signal():
            by = by * np.ones(value.width)
            return replace(value, scale=value.scale * by, offset=value.offset * by)
        case Uniform(low, high):
            return Uniform(low * by, high * by)
        case Clock(parks_below=None, drawn=(0, 0)) if np.ndim(by) == 0:
            modulus = value.modulus and value.modulus * float(by)
            return Clock(start=value.start * by, slope=value.slope * float(by), modulus=modulus)
    return None


def _wrapped(value: Any, modulus: Numbers) -> Clock | None:
    if not isinstance(value, Clock) or np.ndim(modulus) or value.parks_below is not None:
        return None
    if not modulus > 0 or not repeats_every(value, float(modulus)):
        return None
    return replace(value, modulus=float(modulus))


def repeats_every(clock: Clock, cycle: float) -> bool:
    """Check that the jumps of a clock, where it wraps around, are whole cycles."""
    cycles = (clock.modulus or 0.0) / cycle
    return bool(np.isclose(cycles, np.round(cycles)))


def _is_noise(value: Any) -> bool:
    return isinstance(value, Uniform) and np.allclose(
        value.low, np.negative(value.high), equal_nan=True
    )


def _with_noise(value: Any, added: Uniform) -> Any:
    if isinstance(value, Clock) and value.drawn == (0, 0):
        return replace(value, drawn=(np.asarray(added.low).item(), np.asarray(added.high).item()))
    if not _is_noise(added):
        return None
    if isinstance(value, Signal):
        return replace(value, noise=value.noise + np.abs(added.high / value.scale))
    if not isinstance(value, Joined):
        return None
    parts, rest = [], added.high
    for part in value.parts:
        width, own = width_of(part), rest
        if np.ndim(rest):
            own, rest = np.split(np.asarray(rest), [width]) if width else (np.nan, np.nan)
        noisy = _with_noise(part, Uniform(-own, own)) if isinstance(part, Signal) else None
        parts.append(noisy or part)
    return Joined(tuple(parts))


def clipped(value: Any, low: float, high: float) -> Any:
    """Clip a value, by moving the bounds to before its scale."""
    if isinstance(value, Joined):
        return Joined(tuple(clipped(part, low, high) or _as_clipped(part) for part in value.parts))
    if isinstance(value, Wave):
        return value if low <= -1 and high >= 1 else None
    if not isinstance(value, Signal) or np.any(value.offset) or not low <= 0 <= high:
        return None
    scales = np.unique(value.scale)
    scales = scales[scales != 0]
    is_unit = value.term == "projected_gravity" and np.all(np.abs(scales) <= min(-low, high))
    # A command has a scale for each axis, and its own range keeps it within any usual clip.
    if is_unit or value.term == "command":
        return value
    if len(scales) != 1:
        return None
    low, high = sorted(float(end / scales[0]) for end in (low, high))
    return replace(value, clip=(max(low, value.clip[0]), min(high, value.clip[1])))


def _as_clipped(part: Any) -> Unknown:
    return part if isinstance(part, Unknown) else Unknown("a clipped value")


def indices(index: Any, size: int) -> list[int] | None:
    """Return the positions that an index selects along the last axis, of length `size`."""
    if isinstance(index, tuple):
        if len(index) != 2 or not (index[0] is Ellipsis or _is_everything(index[0])):
            return None
        index = index[1]
    with suppress(ValueError, TypeError, IndexError, OverflowError):
        if isinstance(index, slice):
            ends = (x if x is None else int(x) for x in (index.start, index.stop, index.step))
            return list(range(size))[slice(*ends)]
        if (chosen := numbers(index)) is not None:
            return [range(size)[int(each)] for each in np.ravel(chosen)]
    return None


def _is_everything(index: Any) -> bool:
    return isinstance(index, slice) and all(
        end is None for end in (index.start, index.stop, index.step)
    )


def selected(value: Any, index: Any) -> Any:
    """Index a constant, or take all of a signal."""
    if isinstance(value, Signal):
        return value if indices(index, value.width) == list(range(value.width)) else None
    if not isinstance(value, list | np.ndarray) or (chosen := indices(index, len(value))) is None:
        return None
    if isinstance(index, int | float):
        return value[chosen[0]]
    return value[chosen] if isinstance(value, np.ndarray) else [value[at] for at in chosen]


def stored(array: Any, index: Any, value: Any) -> Any:
    """Return what an array holds after `array[index] = value`."""
    if not isinstance(array, np.ndarray | Filled):
        return value if _is_everything(index) and isinstance(value, Signal | Joined) else None
    size = array.size
    if not (chosen := indices(index, size)):
        return None
    if isinstance(value, Signal) and chosen == list(range(size)) and value.width == size:
        return replace(value)
    if isinstance(array, np.ndarray) and (constant := numbers(value)) is not None:
        if np.size(constant) not in (1, len(chosen)):
            return None
        array = array.copy()
        array[chosen] = constant
        return array
    start, stop = chosen[0], chosen[-1] + 1
    slots = array.slots if isinstance(array, Filled) else {}
    overlap = any(a < stop and start < b and (a, b) != (start, stop) for a, (b, _) in slots.items())
    if overlap or chosen != list(range(start, stop)):
        return None
    return Filled(size, slots | {start: (stop, value)})


def scaled_in_part(value: Any, index: Any, factor: Any) -> Any:
    """Return what a signal holds after `value[index] *= factor`."""
    if not isinstance(value, Signal):
        return None
    factors = stored(np.ones(value.width), index, factor)
    return _scaled(value, factors) if isinstance(factors, np.ndarray) else None
