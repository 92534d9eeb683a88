"""Comparing the faults that `diagnose` names with those that a log is known to have."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from trueup.findings import Alternative, Finding


@dataclass(frozen=True)
class Truth:
    """A fault that a log has."""

    code: str
    joints: tuple[str, ...] = ()
    """The joints that a finding must name."""
    value: float | None = None
    """Its size, as `Finding.value` gives it."""
    normal: float = 0.0
    """What that value would be without the fault, such as 1 for a factor."""
    within: tuple[str, ...] | None = None
    """The only joints that a finding may name, or None if it may name any."""

    def __str__(self) -> str:
        return describe(self)

    def admits(self, named: Finding | Alternative) -> bool:
        """Check whether a cause is this fault or a part of it, as one pair of a mirror is."""
        if named.code != self.code:
            return False
        if self.within is not None:
            return set(named.joints) <= set(self.within)
        return not self.joints or bool(set(named.joints) & set(self.joints))

    def is_among(self, causes: Iterable[Finding | Alternative]) -> bool:
        own = [each for each in causes if self.admits(each)]
        return bool(own) and set(self.joints) <= {joint for each in own for joint in each.joints}


@dataclass(frozen=True)
class Score:
    """One diagnosis, beside the truth."""

    truth: tuple[Truth, ...]
    faults: tuple[Finding, ...]

    @property
    def named(self) -> list[Truth]:
        return [each for each in self.truth if each.is_among(self.faults)]

    @property
    def only_alternatives(self) -> list[Truth]:
        """The true faults that appear only among the alternatives of a finding."""
        others = [other for fault in self.faults for other in fault.alternatives]
        return [each for each in self.truth if each not in self.named and each.is_among(others)]

    @property
    def false(self) -> list[Finding]:
        """The faults that are not true, even where one of their alternatives is."""
        return [f for f in self.faults if not any(each.admits(f) for each in self.truth)]

    def found_value(self, truth: Truth) -> float | None:
        return next((fault.value for fault in self.faults if truth.admits(fault)), None)

    def size_error(self, truth: Truth) -> float:
        """Return the error of a named fault's size, as a fraction of its departure from normal."""
        if truth.value is None:
            return 0.0
        found = self.found_value(truth)
        return 1.0 if found is None else abs((found - truth.value) / (truth.value - truth.normal))


def faults_of(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(each for each in findings if each.severity == "fault")


def describe(fault: Finding | Truth) -> str:
    joints = fault.joints if len(fault.joints) <= 2 else [f"{len(fault.joints)} joints"]
    size = [] if fault.value is None else [f"{fault.value:.3g}"]
    others = [f"(or {each.code})" for each in getattr(fault, "alternatives", ())]
    return " ".join([fault.code, *joints, *size, *dict.fromkeys(others)])


def listed(faults: Sequence[Finding | Truth]) -> str:
    return ", ".join(map(describe, faults)) or "nothing"
