"""What `diagnose` returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from trueup.diagnosis.leftovers import Latency
from trueup.errors import listing
from trueup.findings import Finding, Symptom, Unchecked

_VERBS = {"jitter": "shakes", "drift": "drifts", "fall": "falls"}


@dataclass(frozen=True, kw_only=True)
class DiagnoseResult:
    passed: bool
    """Whether there is no fault and no fall."""
    summary: str
    symptoms: tuple[Symptom, ...]
    findings: tuple[Finding, ...]
    """Faults first, the likeliest cause leading."""
    unchecked: tuple[Unchecked, ...]
    ruled_out: tuple[str, ...]
    """The codes that the logs would have shown, and do not."""
    latency: Latency | None
    warnings: tuple[str, ...]


def summarise(
    symptoms: Sequence[Symptom], findings: Sequence[Finding], unchecked: Sequence[Unchecked]
) -> str:
    verbs = [verb for code, verb in _VERBS.items() if any(s.code == code for s in symptoms)]
    seen = (
        f"The robot {' and '.join(filter(None, [', '.join(verbs[:-1]), verbs[-1]]))}."
        if verbs
        else "No jitter, drift or fall."
    )
    faults = [finding for finding in findings if finding.severity == "fault"]
    if not faults:
        found = "No cause was found" if verbs else "No fault was found"
        return f"{seen} {found}{' in what could be checked' * bool(unchecked)}."
    first = faults[0]
    where = f" in {listing(first.joints, 2)}" if 0 < len(first.joints) <= 2 else ""
    proof = ", and it comes back in simulation" * bool(first.reproduced)
    more = f" {len(faults) - 1} more fault{'s' * (len(faults) > 2)} below." * (len(faults) > 1)
    return f"{seen} {'Likeliest cause' if verbs else 'Found'}: {first.code}{where}{proof}.{more}"


def by_need(unchecked: Sequence[Unchecked]) -> dict[str, list[str]]:
    """The codes that each addition to the logs would settle, the most useful addition first."""
    codes: dict[str, list[str]] = {}
    for each in unchecked:
        codes.setdefault(each.needs, []).append(each.code)
    return dict(sorted(codes.items(), key=lambda pair: -len(pair[1])))
