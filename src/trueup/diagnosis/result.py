"""The result of `diagnose`, and its one-line summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from trueup.errors import listing
from trueup.findings import Finding, Symptom, Unchecked

VERBS = {"jitter": "shakes", "drift": "drifts", "fall": "falls"}


@dataclass(frozen=True, kw_only=True)
class Latency:
    """The time [s] from a command being logged to its taking effect."""

    mean: float
    jitter: float | None
    """Its standard deviation. With a single joint, it is None unless it is a fault."""
    worst: float | None
    """The greatest latency among the replayed rows."""

    def words(self) -> str:
        """Return the latency as a sentence."""
        spread = (
            ""
            if self.jitter is None or self.worst is None
            else f", jitter {1000 * self.jitter:.0f} ms, worst {1000 * self.worst:.0f} ms"
        )
        return f"Latency: mean {1000 * self.mean:.0f} ms{spread}."


@dataclass(frozen=True, kw_only=True)
class Resolution:
    """The least size of a fault that the logs would have shown, as a finding's value."""

    code: str
    value: float
    unit: str


@dataclass(frozen=True, kw_only=True)
class IdTiming:
    """The timing of the frames of one CAN id."""

    log: str
    id: str
    """The interface and the id in hex, as in `can0.1a2`."""
    frames: int
    period: float
    """The usual time between bursts of frames [s]."""
    longest: float
    """The longest time between bursts [s]."""
    late: float | None
    """The fraction of periods that last over 1.5 times as usual, or None if it is not periodic."""
    follows: str | None
    """The id that comes just before it, once each time, as a request does before its reply."""
    latency: float | None
    """The usual time from that id to this one [s]."""


@dataclass(frozen=True, kw_only=True)
class DiagnoseResult:
    """The symptoms and faults that the logs show, and the faults that they rule out."""

    passed: bool
    """Whether there is no fault and no fall, and the result is not `inconclusive`."""
    summary: str
    symptoms: tuple[Symptom, ...]
    findings: tuple[Finding, ...]
    """The faults and then the notes, with those that most logs show first."""
    unchecked: tuple[Unchecked, ...]
    ruled_out: tuple[str, ...]
    """The codes that the logs would have shown, and do not."""
    resolution: tuple[Resolution, ...] = ()
    """The least size that the logs would have shown, for each of those codes that has a size."""
    latency: Latency | None
    warnings: tuple[str, ...]
    bus: tuple[IdTiming, ...] = field(default=(), metadata={"json": "if set"})
    """The timing of each id in the CAN logs."""
    inconclusive: str | None = field(default=None, metadata={"json": "if set"})
    """Why no log could be compared with the robot's model, if none could."""
    against: tuple[str, ...] = field(default=(), metadata={"json": "if set"})
    """The names of the earlier logs, if the findings are changes since those."""

    fitted: Mapping[str, float] = field(default_factory=dict, repr=False, metadata={"json": False})
    """The parameter values that fit the logs best, faults included."""

    def after_warnings(self, earlier: Sequence[str]) -> "DiagnoseResult":
        """Return a copy whose warnings begin with these, and hold none twice."""
        return replace(self, warnings=tuple(dict.fromkeys([*earlier, *self.warnings])))


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The extent of a diagnosis, which its summary must not overstate."""

    symptoms: Sequence[str]
    """The symptoms that the logs could have shown."""
    bus_only: bool
    obstacle: str | None
    """A clause that says why the joints could not be examined."""
    replayed: bool
    """Whether physical causes were tried."""
    is_whole: bool
    """Whether every cause that applies could be checked."""


def summarise(symptoms: Sequence[Symptom], findings: Sequence[Finding], scope: Scope) -> str:
    """Return the headline of a diagnosis: what the robot does, and why."""
    verbs = [verb for code, verb in VERBS.items() if any(s.code == code for s in symptoms)]
    seen = f"No {_series(scope.symptoms, 'or')}. " if scope.symptoms else ""
    if verbs or scope.bus_only:
        seen = f"The robot {_series(verbs, 'and')}. " if verbs else "Only the bus was examined. "
    faults = [finding for finding in findings if finding.severity == "fault"]
    sought = "cause" if verbs else "fault"
    if not faults and scope.obstacle:
        return f"Inconclusive: {scope.obstacle}. {seen * bool(verbs)}".strip()
    if not faults and not scope.replayed and not scope.bus_only:
        return f"{seen}Physical causes were not tried, and the signals alone show nothing wrong."
    if not faults:
        return (
            f"{seen}No {sought} was found{'' if scope.is_whole else ' in what could be checked'}."
        )
    first, *others = faults
    where = f" in {listing(first.joints, 2)}" if 0 < len(first.joints) <= 2 else ""
    reproduced = ", and it comes back in simulation" if first.reproduced else ""
    more = {0: "", 1: " 1 more fault below."}.get(len(others), f" {len(others)} more faults below.")
    return (
        f"{seen}{'Likeliest cause' if verbs else 'Found'}: {first.code}{where}{reproduced}.{more}"
    )


def _series(words: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def by_need(unchecked: Sequence[Unchecked]) -> dict[str, list[str]]:
    """Group unchecked codes by what they need, with the need of the most codes first."""
    codes: dict[str, list[str]] = {}
    for each in unchecked:
        codes.setdefault(each.needs, []).append(each.code)
    return dict(sorted(codes.items(), key=lambda pair: -len(pair[1])))
