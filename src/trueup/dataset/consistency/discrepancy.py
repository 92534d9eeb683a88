"""The Discrepancy: a way in which a log disagrees with itself or with the model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from trueup.arrays import Floats
from trueup.errors import TrueupError
from trueup.logs.log import Channel, Log
from trueup.logs.options import ConfigHint, Value, line
from trueup.logs.units import per_si, unit_of
from trueup.robot.robot import Robot

Origin = Literal["logger", "either", "robot"]
_UNIT_TOLERANCE = np.log(1.35)


@dataclass(frozen=True, eq=False, kw_only=True)
class Discrepancy:
    """A disagreement, with its correction and the lines of robot.toml that would state it."""

    code: str
    """The code of the finding that it becomes if it is a fault of the robot."""
    evidence: str
    """A clause in lower case, such as "the speeds are 0.05 times what the angles imply"."""
    origin: Origin
    """Where it usually arises: in how the log was written, in the robot's driver, or in either."""
    settled: bool = True
    """Whether the data allows only one interpretation. If not, `correct` is the likeliest."""
    correct: Callable[[Log], Log] = lambda log: log
    lines: Sequence[tuple[str, str, Value]] = ()
    """Each is a table of robot.toml, a key and a value."""
    remedy: str = ""
    """Whole sentences that say what to do if it is not settled."""
    fix: str = ""
    """A sentence that says what to do if it is a fault of the robot."""
    quantity: str = ""
    joints: Sequence[str] = ()
    factors: Floats = field(default_factory=lambda: np.ones(1))
    """The ratio of logged to true values: one for all joints, or one for each."""

    @property
    def settings(self) -> tuple[ConfigHint, ...]:
        """The lines of robot.toml, as hints for `init`."""
        return tuple(ConfigHint(*each, self.evidence) for each in self.lines)

    @property
    def sentence(self) -> str:
        """The evidence as a sentence. One that starts with a joint's name keeps its spelling."""
        first, _, rest = self.evidence.partition(" ")
        return f"{first if first in self.joints else first.capitalize()} {rest}."

    @property
    def stated(self) -> str:
        """The lines of robot.toml, worded for a message."""
        return ", and ".join(line(*each) for each in self.lines)

    @property
    def warning(self) -> str:
        """The warning that a corrected log carries."""
        if not self.lines:
            return f"{self.sentence} That was undone."
        return f"Guessed: {self.evidence}. To settle it: {self.stated}."

    def applied(self, log: Log) -> Log:
        """Correct a log, and add a warning that says so."""
        log = self.correct(log)
        warnings = tuple(dict.fromkeys([*log.warnings, self.warning]))
        return replace(log, warnings=warnings, guesses=(*log.guesses, *self.settings))

    def error(self, log: Log) -> TrueupError:
        return TrueupError(f"{log.label}: {self.evidence}. {self.remedy}")


def changed(log: Log, changes: Mapping[str, Callable[[Floats], Floats]]) -> Log:
    """Pass the values of some columns through a function each."""
    channels = {
        name: Channel(log.channels[name].t, change(log.channels[name].values))
        for name, change in changes.items()
    }
    return replace(log, channels={**log.channels, **channels})


def rescaled(
    log: Log, columns: Sequence[str], factors: Floats | float = 1.0, zeros: Floats | float = 0.0
) -> Log:
    """Divide each of `columns` by its factor, and then subtract its zero."""
    each = np.broadcast_arrays(factors, zeros, np.empty(len(columns)))

    def change(factor: float, zero: float) -> Callable[[Floats], Floats]:
        return lambda values: values / factor - zero

    return changed(log, dict(zip(columns, map(change, each[0], each[1]), strict=True)))


def unit_like(ratio: float, units: Mapping[str, float]) -> tuple[str, float] | None:
    """Find the unit whose count in one SI unit is near a ratio, and return it with that count."""
    name = min(units, key=lambda each: abs(np.log(ratio / units[each])))
    return (name, units[name]) if abs(np.log(ratio / units[name])) < _UNIT_TOLERANCE else None


def unit_line(robot: Robot | None, key: str, factor: float) -> tuple[str, str, Value]:
    """Make the line under [log.units] for values that are still `factor` times too large."""
    si_unit = unit_of(key) or unit_of(f"{key}0") or unit_of(f"{key}_x") or "-"
    units = robot.config.log.units if robot else {}
    stated = units.get(key, units.get(key.partition(".")[0], 1.0))
    count = factor * ((per_si(si_unit, stated) or 1.0) if isinstance(stated, str) else 1 / stated)
    spellings = ("rad", "rad/s", "deg", "deg/s", "rpm", "rps", "turns", "s", "ms", "us")
    named = (x for x in spellings if np.isclose(per_si(si_unit, x) or 0.0, count))
    multiplier = float(f"{1 / count:.6g}")
    return "log.units", key, next(named, int(multiplier) if multiplier % 1 == 0 else multiplier)
