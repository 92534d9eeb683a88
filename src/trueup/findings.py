"""The findings and symptoms that checks and diagnoses report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Correction:
    """The change to a model or a log that a finding implies."""

    values: Mapping[str, float] = field(default_factory=dict)
    """The parameter values that give a model this fault."""
    gyro: Sequence[Sequence[float]] | None = None
    """The 3x3 matrix from the gyro's reading to the true angular velocity in the body frame."""


@dataclass(frozen=True, kw_only=True)
class Alternative:
    """A cause that the logs cannot tell from a finding's own."""

    code: str
    joints: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Separation:
    """The motion or the measurement that would tell a finding from its alternatives."""

    advice: str
    command: str | None = None
    """The shell command that records the motion, in which the user replaces `DRIVER`."""


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A fault or a note, with its evidence and its fix."""

    code: str
    """The fault's code, of the form `family.cause`."""
    severity: Literal["fault", "note"]
    joints: tuple[str, ...] = ()
    value: float | None = None
    """The fault's size, in `unit`."""
    unit: str = ""
    interval: tuple[float, float] | None = None
    """The 95% interval of `value`, if it was fitted."""
    evidence: str
    fix: str
    alternatives: tuple[Alternative, ...] = ()
    """The causes that would explain the logs about as well."""
    separation: Separation | None = None
    """How to tell it from those causes, if there are any."""
    since: float | None = None
    """When it began in [s] from the start of its log, or None if it was there throughout."""
    logs: tuple[str, ...] = ()
    """The names of the logs that show it."""
    reproduced: bool | None = None
    """Whether injecting it in simulation reproduces a symptom, or None if that was not tried."""
    explains: float | None = None
    """The fraction of the symptom that it explains in simulation, if that was tried."""
    simulation: str | None = None
    """A description of what happened when it was injected."""
    correction: Correction | None = field(default=None, repr=False, metadata={"json": False})


@dataclass(frozen=True, kw_only=True)
class Suspect:
    """One of a symptom's usual causes."""

    name: str
    codes: tuple[str, ...]
    status: Literal["confirmed", "ruled out", "unchecked"]


@dataclass(frozen=True, kw_only=True)
class Symptom:
    """Visible misbehaviour of the robot, with the causes to suspect."""

    code: Literal["jitter", "drift", "fall"]
    log: str | None = None
    start: float | None = None
    """The time in [s] from the start of the log."""
    stop: float | None = None
    value: float | None = None
    unit: str = ""
    evidence: str = ""
    joints: tuple[str, ...] = ()
    """The joint that shakes most, or none if it is the body."""
    frequency: float | None = None
    """The frequency of a shake [Hz]."""
    causes: tuple[str, ...] = ()
    """The codes of the findings that a simulation or the signals link to it, the largest first."""
    simulation: str | None = None
    """Whether the simulated twin shows it too, or None if that was not tried."""
    record_next: str | None = None
    """What to record next, if no cause was found."""
    suspects: tuple[Suspect, ...] = ()
    """The usual causes. One that is confirmed is present, but only `causes` are linked to it."""


@dataclass(frozen=True, kw_only=True)
class Unchecked:
    """A fault that could not be checked for, and what the check needs."""

    code: str
    needs: str
