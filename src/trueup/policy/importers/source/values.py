"""What an expression in a trainer's source stands for.

Constants are Python's own numbers, strings and lists, or arrays of one dimension. Whatever is not
understood is `Unknown`, and so is everything that is computed from it.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from trueup.arrays import Floats

MAX_LENGTH = 10_000
"""The most members of a list or an array."""
LAST_ACTIONS = "last actions"
"""The term of a signal that the policy gave a tick earlier, which must not become a target."""
_MAX_TEXT = 200

Numbers = float | Floats


@dataclass(frozen=True)
class Unknown:
    """An expression that is not understood, spelled with the constants in it filled in."""

    text: str


class Namespace(dict[str, Any]):
    """A class, an object or a config table, by attribute."""

    lineage: frozenset[object] = frozenset()
    """The definitions of a class and of all its base classes."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Signal:
    """A quantity x that is a term of trueup, as offset + scale * clip(x - origin + noise)."""

    term: str
    width: int
    origin: Numbers | None = None
    scale: Numbers = 1.0
    offset: Numbers = 0.0
    clip: tuple[float, float] = (-np.inf, np.inf)
    noise: Numbers = 0.0
    """The half-width of uniform noise, which is NaN where it is not understood."""
    site: str | None = None
    """The site in whose frame it is measured."""


@dataclass(frozen=True, eq=False)
class Uniform:
    """A random number or array."""

    low: Numbers
    high: Numbers


@dataclass(frozen=True, eq=False, kw_only=True)
class Clock:
    """The value start + slope * time, with the time in [s], up to multiples of `modulus`."""

    start: Numbers
    slope: float = 0.0
    modulus: float | None = None
    drawn: tuple[float, float] = (0.0, 0.0)
    """The range of a random number that has been added to it."""
    parks_below: float | None = None
    """The size of the command under which it reads pi."""


@dataclass(frozen=True, eq=False)
class Wave:
    """The sine or cosine of a clock."""

    function: Literal["sin", "cos"]
    clock: Clock


@dataclass(frozen=True, eq=False)
class Joined:
    """A concatenation of signals, waves and unknown parts."""

    parts: tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class Filled:
    """An array of `size` values, with the (stop, value) that was stored from each index on."""

    size: int
    slots: dict[int, tuple[int, Any]]


SYMBOLIC = (Signal, Uniform, Clock, Wave, Joined, Filled)


def unknown(text: str) -> Unknown:
    """Make an Unknown, whose text is cut so that it cannot double with each line of a file."""
    return Unknown(text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}...")


def numbers(value: Any) -> Numbers | None:
    """Return a number, or a flat list or array of numbers, in floats. Anything else gives None."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, int | float):
        return float(value)
    if isinstance(value, list) and value and all(isinstance(x, int | float) for x in value):
        return np.array(value, dtype=float)
    return None


def width_of(part: Any) -> int | None:
    """Count the values of a part of a concatenation, if that is known."""
    if isinstance(part, Wave):
        return int(np.size(part.clock.start))
    if isinstance(part, Signal):
        return part.width
    return len(part) if isinstance(part, np.ndarray) else None


def spelled(value: Any) -> str:
    """Spell a value within the text of an Unknown. A signal is its term in angle brackets."""
    match value:
        case Unknown(text):
            return text
        case Signal(term=term):
            return f"<{term}>"
        case slice(start=start, stop=stop, step=step):
            ends = (start, stop) if step is None else (start, stop, step)
            return ":".join("" if end is None else _shallow(end) for end in ends)
        case list() | np.ndarray() if len(value) <= 4:
            return f"[{', '.join(map(_shallow, value))}]"
        case bool() | str() | None:
            return repr(value)
        case int() | float():
            return f"{value:.10g}"
    return f"<{type(value).__name__.lower()}>"


def _shallow(value: Any) -> str:
    return "..." if isinstance(value, list | slice) else spelled(value)
