"""The result of an export."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Omission:
    """A property of the robot that the export lacks, or only approximates."""

    name: str
    """A parameter, a key of robot.toml or a part of the model."""
    value: float | None = None
    """The parameter's value, if that is what is lost."""
    range: tuple[float, float] | None = None
    """Its randomisation range, if that is what is lost."""
    instead: str = ""
    """What the export does in its place, if anything."""


@dataclass(frozen=True, kw_only=True)
class ExportResult:
    """The files that an export wrote, and what it could not express."""

    robot: str
    to: str
    written_for: str
    """The release of the tool, and how exports were tested against it."""
    out: Path
    files: tuple[str, ...]
    randomised: Mapping[str, tuple[float, float]]
    """The ranges that the export draws from, by parameter name."""
    unexpressed: tuple[Omission, ...]
    contract: Mapping[str, Any] | None
    """How the policy is wired, if there is one."""
    microduck: bool
    """Whether policy.onnx and manifest.json suit MicroDuck's runtime."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
