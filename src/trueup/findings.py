"""The Finding: one thing that is wrong, or worth knowing."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Finding:
    code: str
    """`family.cause`."""
    severity: Literal["fault", "note"]
    joints: tuple[str, ...] = ()
    value: float | None = None
    """Its size, in `unit`."""
    unit: str = ""
    evidence: str
    fix: str


@dataclass(frozen=True, kw_only=True)
class Symptom:
    code: Literal["jitter", "drift", "fall"]


@dataclass(frozen=True, kw_only=True)
class Unchecked:
    """Something that could not be looked at."""

    code: str
    needs: str
