"""The collector of what the checks have found, and of what they were able to check."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from trueup.diagnosis.advice import FilterAdvice
from trueup.diagnosis.plots import Plot
from trueup.faults import FAULTS
from trueup.findings import Alternative, Correction, Finding
from trueup.sim.fault_injection import FaultInjection


@dataclass(frozen=True, eq=False)
class FindingDetail:
    """A finding with the plot of its evidence."""

    finding: Finding
    plot: Plot
    injection: FaultInjection | None
    """The same fault for a simulation, if one can have it."""
    misfit: float = 0.0
    """How much the fit's error would grow without this cause, as a fraction."""
    advice: FilterAdvice | None = None
    """A filter that may ease it, which is not yet part of the finding's fix."""


@dataclass
class CheckOutput:
    """The findings of all the checks so far. Each check adds to it."""

    details: list[FindingDetail] = field(default_factory=list)
    checked: set[str] = field(default_factory=set)
    resolution: dict[str, float] = field(default_factory=dict)
    """The least size of each checked fault that the logs would have shown, in the code's unit."""
    needs: dict[str, str] = field(default_factory=dict)
    """What a check lacked, by code, where it knows better than the table of faults."""
    undecided: dict[str, str] = field(default_factory=dict)
    """What would show whether a discrepancy is the robot's or only the log's, by code."""
    replay_needs: str | None = None
    """What the logs lacked, if they could not be replayed at all."""
    notes_only: set[str] = field(default_factory=set)
    """The codes that cannot be faults, since nothing states what the robot should have."""
    replayed: bool = False
    """Whether physical causes were tried."""
    logs: tuple[str, ...] = ()
    """The names of the logs that are being checked."""
    warnings: list[str] = field(default_factory=list)

    def mark_checked(self, *codes: str, size: float | None = None) -> None:
        """Record that the logs would have shown these faults, from a size if they have one."""
        self.checked.update(codes)
        if size is not None:
            self.resolution |= dict.fromkeys(codes, float(size))

    def update(self, other: "CheckOutput") -> None:
        """Add the output of another check. Of two resolutions, the first is kept."""
        self.details += other.details
        self.checked |= other.checked
        self.resolution = other.resolution | self.resolution
        self.needs |= other.needs
        self.undecided |= other.undecided
        self.replay_needs = other.replay_needs or self.replay_needs
        self.warnings += other.warnings

    def report(
        self,
        code: str,
        evidence: str,
        plot: Plot,
        *,
        fix: str = "",
        extra_fix: str = "",
        advice: FilterAdvice | None = None,
        fault: bool = True,
        joints: Iterable[str] = (),
        value: float | None = None,
        interval: tuple[float, float] | None = None,
        alternatives: Iterable[Alternative] = (),
        misfit: float = 0.0,
        since: float | None = None,
        injection: FaultInjection | None = None,
        correction: Correction | None = None,
    ) -> None:
        """Add a finding about the current logs.

        Args:
            code: A key of `FAULTS`.
            evidence: The sentences that say what was seen.
            plot: The data that shows it.
            fix: A fix to give in place of the code's usual one.
            extra_fix: A sentence to add to the fix.
            advice: A filter to add to the fix, if it stands its trial.
            fault: Whether it is a fault, rather than a note.
            joints: The joints or pads that have it.
            value: Its size, in the code's unit.
            interval: The 95% interval of that size.
            alternatives: The causes that would explain the logs about as well.
            misfit: How much the fit's error would grow without it, as a fraction.
            since: When it began [s], if it was not there throughout.
            injection: The same fault for a simulation.
            correction: How to apply it to the robot. The default is the injection's values.
        """
        if injection and injection.values and not correction:
            correction = Correction(
                values={n: float(np.asarray(x).mean()) for n, x in injection.values.items()}
            )
        finding = Finding(
            code=code,
            severity="fault" if fault and code not in self.notes_only else "note",
            joints=tuple(joints),
            value=None if value is None else float(value),
            unit=FAULTS[code].unit,
            interval=interval,
            alternatives=tuple(alternatives),
            evidence=evidence,
            fix=f"{fix or FAULTS[code].fix} {extra_fix}".strip(),
            since=None if since is None else float(since),
            logs=self.logs,
            correction=correction,
        )
        self.details.append(FindingDetail(finding, plot, injection, misfit, advice))
        self.mark_checked(code)

    def faults(self, *codes: str) -> list[Finding]:
        """Return the faults that have any of these codes, or all faults if none is given."""
        found = (detail.finding for detail in self.details if detail.finding.severity == "fault")
        return [finding for finding in found if not codes or finding.code in codes]

    def has(self, *codes: str) -> bool:
        """Return whether a fault or a note has any of these codes."""
        return any(detail.finding.code in codes for detail in self.details)

    def amend(self, code: str, sentence: str) -> None:
        """Add a sentence to the evidence of every finding with this code."""
        for at, detail in enumerate(self.details):
            if detail.finding.code == code:
                finding = replace(detail.finding, evidence=f"{detail.finding.evidence} {sentence}")
                self.details[at] = replace(detail, finding=finding)

    def withdraw(self, code: str, joints: Iterable[str] | None = None) -> None:
        """Drop the findings with this code, or those of them that name no other joints."""

        def is_withdrawn(finding: Finding) -> bool:
            return finding.code == code and (joints is None or set(finding.joints) <= set(joints))

        self.details = [detail for detail in self.details if not is_withdrawn(detail.finding)]

    def merged(self) -> list[FindingDetail]:
        """Return the findings, with faults first and then those in the most logs.

        A finding that several logs show appears once, with the evidence of its worst log.
        """
        details: dict[object, FindingDetail] = {}
        earlier: Counter[object] = Counter()
        demoted = map(self._demoted, self.details)
        for detail in sorted(demoted, key=lambda detail: detail.finding.severity == "note"):
            new = detail.finding
            # Within one log, or one replay of them all, two findings of a code are two faults.
            key = new.code, earlier[new.code, new.logs]
            earlier[new.code, new.logs] += 1
            old = details.setdefault(key, detail).finding
            worse = new.severity == old.severity and abs(new.value or 0) > abs(old.value or 0)
            kept = detail if worse else details[key]
            joints = tuple(dict.fromkeys(old.joints + new.joints))
            logs = tuple(dict.fromkeys(kept.finding.logs + old.logs + new.logs))
            details[key] = replace(kept, finding=replace(kept.finding, joints=joints, logs=logs))
        return sorted(
            details.values(), key=lambda x: (x.finding.severity == "note", -len(x.finding.logs))
        )

    def _demoted(self, detail: FindingDetail) -> FindingDetail:
        causes = FAULTS[detail.finding.code].caused_by
        if causes and self.faults(*causes):
            return replace(detail, finding=replace(detail.finding, severity="note"))
        return detail
