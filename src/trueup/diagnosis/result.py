"""What `diagnose` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from trueup.diagnosis.model_based.residual_analysis import Latency
from trueup.diagnosis.signal_checks.bus_checks import IdTiming
from trueup.errors import listing
from trueup.findings import Finding, Symptom, Unchecked

VERBS = {"jitter": "shakes", "drift": "drifts", "fall": "falls"}


@dataclass(frozen=True, kw_only=True)
class DiagnoseResult:
    passed: bool
    """Whether there is no fault and no fall, and the result is not `inconclusive`."""
    summary: str
    symptoms: tuple[Symptom, ...]
    findings: tuple[Finding, ...]
    """Faults first, the likeliest cause leading."""
    unchecked: tuple[Unchecked, ...]
    ruled_out: tuple[str, ...]
    """The codes that the logs would have shown, and do not."""
    latency: Latency | None
    warnings: tuple[str, ...]
    bus: tuple[IdTiming, ...] = field(default=(), metadata={"json": "if set"})
    """From CAN logs: the timing of each id."""
    inconclusive: str | None = field(default=None, metadata={"json": "if set"})
    """Why no log could be held against the robot's model, if none could."""


@dataclass(frozen=True, kw_only=True)
class Scope:
    """How much was examined, which the summary must not overstate."""

    symptoms: Sequence[str]
    """Those that the logs could have shown."""
    bus_only: bool
    obstacle: str | None
    """A clause that says why the joints could not be examined."""
    replayed: bool
    """Whether physical causes were tried."""
    is_whole: bool
    """Whether every cause that applies could be checked."""


def summarise(symptoms: Sequence[Symptom], findings: Sequence[Finding], scope: Scope) -> str:
    """The headline: what the robot does, and why."""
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
    proof = ", and it comes back in simulation" if first.reproduced else ""
    more = {0: "", 1: " 1 more fault below."}.get(len(others), f" {len(others)} more faults below.")
    return f"{seen}{'Likeliest cause' if verbs else 'Found'}: {first.code}{where}{proof}.{more}"


def _series(words: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def by_need(unchecked: Sequence[Unchecked]) -> dict[str, list[str]]:
    """The codes that each addition to the logs would settle, the most useful addition first."""
    codes: dict[str, list[str]] = {}
    for each in unchecked:
        codes.setdefault(each.needs, []).append(each.code)
    return dict(sorted(codes.items(), key=lambda pair: -len(pair[1])))
