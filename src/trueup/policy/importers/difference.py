"""One quantity on which two files differ by more than their rounding."""

from dataclasses import dataclass
from math import floor, log10

from trueup.policy.importers.imported_config import ImportedConfig


@dataclass(frozen=True, kw_only=True)
class Difference:
    code: str
    evidence: str
    line: str
    """The key of robot.toml."""
    remedy: str
    """What it would hold to agree with the second file."""
    fields: tuple[str, ...]
    """Keys of `guesses` that put it in doubt."""
    joints: tuple[str, ...] = ()
    value: float | None = None
    unit: str = ""


def same_number(a: float, b: float, first: ImportedConfig, second: ImportedConfig) -> bool:
    """Whether one number, as each format rounds it, could have become both."""
    slack = 1e-6 * max(abs(a), abs(b)) + 1e-9
    for value, side in ((a, first), (b, second)):
        if side.decimals is not None:
            slack += 0.5 * 10.0**-side.decimals
        if side.significant_digits is not None and value:
            slack += 0.5 * 10.0 ** (floor(log10(abs(value))) + 1 - side.significant_digits)
    return abs(a - b) <= slack


def shown(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, str):
        return f'"{value}"'
    return "none" if value is None else f"{value:g}"
