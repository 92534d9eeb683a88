"""A quantity on which two files differ by more than their rounding."""

from dataclasses import dataclass
from math import floor, log10

from trueup.policy.importers.imported_config import ImportedConfig


@dataclass(frozen=True, kw_only=True)
class Difference:
    """One disagreement between two files, with the parts of the finding that reports it."""

    code: str
    evidence: str
    line: str
    """The key of robot.toml that holds the quantity."""
    remedy: str
    """The value with which that key would agree with the second file."""
    fields: tuple[str, ...]
    """The keys of `guesses` that would make the difference uncertain."""
    joints: tuple[str, ...] = ()
    value: float | None = None
    unit: str = ""


def same_number(a: float, b: float, first: ImportedConfig, second: ImportedConfig) -> bool:
    """Check whether one number, as each file's format rounds it, could have become both."""
    tolerance = 1e-6 * max(abs(a), abs(b)) + 1e-9
    for value, side in ((a, first), (b, second)):
        if side.decimals is not None:
            tolerance += 0.5 * 10.0**-side.decimals
        if side.significant_digits is not None and value:
            tolerance += 0.5 * 10.0 ** (floor(log10(abs(value))) + 1 - side.significant_digits)
    return abs(a - b) <= tolerance


def shown(value: object) -> str:
    """Format a value for a message, as TOML would spell it."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, str):
        return f'"{value}"'
    return "none" if value is None else f"{value:g}"
