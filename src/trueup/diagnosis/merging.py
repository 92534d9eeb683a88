"""The one step in which the findings of different checks meet."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from trueup.diagnosis.check_output import CheckOutput, FindingDetail
from trueup.diagnosis.model_based.signal_links import is_near
from trueup.diagnosis.result import FACTORS
from trueup.errors import listing
from trueup.faults import FAULTS
from trueup.findings import Finding

_GROWTH = 2.0
_Estimates = list[tuple[int, FindingDetail]]
"""The findings of one fault, each with the index of the output that holds it."""


def merge_findings(
    outputs: Sequence[CheckOutput], only_notes: Mapping[str, str] | None = None
) -> list[FindingDetail]:
    """Return one finding for each fault, with faults first and then those in the most logs.

    Args:
        outputs: The outputs of independent methods, such as the signal checks and the fit. Two
            findings in one output, about the same logs, are two faults.
        only_notes: The codes that cannot be faults, each with the clause that says why.
    """
    faults: list[_Estimates] = []
    for method, output in enumerate(outputs):
        for detail in output.details:
            if only_notes and (reason := only_notes.get(detail.finding.code)):
                detail = _as_note(detail, reason)
            same = next((each for each in faults if _belongs(method, detail.finding, each)), None)
            if same is None:
                faults.append(same := [])
            same.append((method, detail))
    details = [_merged(each) for each in faults]
    return sorted(
        (_after_its_causes(detail, details) for detail in details),
        key=lambda x: (x.finding.severity == "note", -len(x.finding.logs)),
    )


def without_known(
    details: Sequence[FindingDetail], known: Sequence[FindingDetail]
) -> list[FindingDetail]:
    """Make a note of each finding that earlier logs give too, unless it has clearly changed."""
    return [
        _as_note(each, "the earlier logs show it too")
        if any(_is_unchanged(each.finding, old.finding) for old in known)
        else each
        for each in details
    ]


def _is_unchanged(new: Finding, old: Finding) -> bool:
    if new.code != old.code or new.interval or not set(new.joints) <= set(old.joints):
        return False
    if not (new.value and old.value):
        return not new.value and (old.severity, new.severity) != ("note", "fault")
    if new.code in FACTORS or new.unit == "Hz":
        # These are no smaller faults for being smaller numbers.
        return is_near(new.value, old.value)
    return 0 < new.value / old.value <= _GROWTH


def _belongs(method: int, new: Finding, estimates: _Estimates) -> bool:
    """Return whether a finding is one more estimate of a fault that was found already."""
    if any((each, detail.finding.logs) == (method, new.logs) for each, detail in estimates):
        return False
    first_method, old = estimates[0][0], estimates[0][1].finding
    if old.code != new.code:
        return False
    is_sized = old.value is not None or new.value is not None
    if method != first_method:
        # Mistakes without a size are corrected when found, so a later method sees another one.
        return is_sized and _share_joints(old, new)
    is_per_joint = any(".*." in pattern for pattern in FAULTS[new.code].parameters)
    return _share_joints(old, new) or not (is_sized and is_per_joint)


def _share_joints(a: Finding, b: Finding) -> bool:
    """Return whether two findings have a joint in common. One that names none covers all."""
    return not (a.joints and b.joints) or not set(a.joints).isdisjoint(b.joints)


def _merged(estimates: _Estimates) -> FindingDetail:
    """Keep the best estimate of a fault, and add the evidence of each other method."""

    def quality(estimate: tuple[int, FindingDetail]) -> tuple[bool, bool, float]:
        finding = estimate[1].finding
        # A mistake of the setup is corrected before the fit, which sizes only what is left of it.
        is_fitted = finding.interval is not None and FAULTS[finding.code].origin != "setup"
        return finding.severity == "fault", is_fitted, abs(finding.value or 0)

    ranked = sorted(estimates, key=quality, reverse=True)
    best_method, best = ranked[0]
    evidence: dict[int, str] = {}
    for method, detail in ranked:
        evidence.setdefault(method, detail.finding.evidence)
    joints = (x for method, d in estimates if method == best_method for x in d.finding.joints)
    logs = (x for _, detail in (ranked[0], *estimates) for x in detail.finding.logs)
    finding = replace(
        best.finding,
        evidence=" ".join(evidence.values()),
        joints=tuple(dict.fromkeys(joints)),
        logs=tuple(dict.fromkeys(logs)),
    )
    return replace(best, finding=finding)


def _after_its_causes(detail: FindingDetail, details: Sequence[FindingDetail]) -> FindingDetail:
    """Make a note of a finding whose signs another finding accounts for."""
    effect = detail.finding

    def accounts_for_it(cause: Finding) -> bool:
        is_local = FAULTS[cause.code].origin == "servos"
        if cause.code == effect.code or (is_local and not _share_joints(cause, effect)):
            return False
        is_listed = any(fnmatchcase(cause.code, x) for x in FAULTS[effect.code].caused_by)
        return (is_listed and cause.severity == "fault") or cause.code in detail.mimicked_by

    causes = dict.fromkeys(x.finding.code for x in details if accounts_for_it(x.finding))
    return _as_note(detail, f"it can follow from {listing(causes, 3)}") if causes else detail


def _as_note(detail: FindingDetail, reason: str) -> FindingDetail:
    """Make a note of a finding. The reason joins its first sentence, which the terminal shows."""
    claim, _, rest = detail.finding.evidence.partition(". ")
    evidence = f"{claim.rstrip('.')} ({reason}). {rest}".rstrip()
    return replace(detail, finding=replace(detail.finding, severity="note", evidence=evidence))
