"""The CheckOutput: what the checks have found so far, and what they have looked at."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from trueup.arrays import Floats
from trueup.faults import FAULTS
from trueup.findings import Correction, Finding
from trueup.sim.fault_injection import FaultInjection

_MOST_POINTS = 1500


@dataclass(frozen=True, eq=False)
class Plot:
    """The evidence for a finding. The first line is what was measured."""

    x: Floats
    lines: Mapping[str, Floats]
    y_title: str
    x_title: str = "s"


@dataclass(frozen=True, eq=False)
class FindingDetail:
    finding: Finding
    plot: Plot
    flaws: FaultInjection | None
    """How to plant it, where simulation can."""


@dataclass
class CheckOutput:
    leads: list[FindingDetail] = field(default_factory=list)
    checked: set[str] = field(default_factory=set)
    needs: dict[str, str] = field(default_factory=dict)
    """By code, where a check knows better than the table what it lacked."""
    doubts: dict[str, str] = field(default_factory=dict)
    """By code: what would tell whether something that was seen is the robot's or the log's."""
    replay_needs: str | None = None
    """What kept physics from being tried at all."""
    notes_only: set[str] = field(default_factory=set)
    """The codes that cannot be faults, as nothing says what the robot should have."""
    replayed: bool = False
    """Whether physical causes were tried."""
    logs: tuple[str, ...] = ()
    """Those that are being looked at."""
    warnings: list[str] = field(default_factory=list)

    def cover(self, *codes: str) -> None:
        """Note that the logs were good enough to show these, had they been there."""
        self.checked.update(codes)

    def report(
        self,
        code: str,
        evidence: str,
        fix: str,
        plot: Plot,
        *,
        fault: bool = True,
        joints: Iterable[str] = (),
        value: float | None = None,
        since: float | None = None,
        flaws: FaultInjection | None = None,
        correction: Correction | None = None,
    ) -> None:
        if flaws and flaws.values and not correction:
            correction = Correction(
                values={n: float(np.asarray(x).mean()) for n, x in flaws.values.items()}
            )
        finding = Finding(
            code=code,
            severity="fault" if fault and code not in self.notes_only else "note",
            joints=tuple(joints),
            value=None if value is None else float(value),
            unit=FAULTS[code].unit,
            evidence=evidence,
            fix=fix,
            since=None if since is None else float(since),
            logs=self.logs,
            correction=correction,
        )
        self.leads.append(FindingDetail(finding, plot, flaws))
        self.cover(code)

    def faults(self, *codes: str) -> list[Finding]:
        """Those with any of these codes, or all."""
        found = (lead.finding for lead in self.leads if lead.finding.severity == "fault")
        return [finding for finding in found if not codes or finding.code in codes]

    def amend(self, code: str, sentence: str) -> None:
        """Add to the evidence of any finding with this code."""
        for at, lead in enumerate(self.leads):
            if lead.finding.code == code:
                finding = replace(lead.finding, evidence=f"{lead.finding.evidence} {sentence}")
                self.leads[at] = replace(lead, finding=finding)

    def withdraw(self, code: str, joints: Iterable[str] | None = None) -> None:
        """Drop the findings with this code, or those of them that name no other joints."""

        def goes(finding: Finding) -> bool:
            return finding.code == code and (joints is None or set(finding.joints) <= set(joints))

        self.leads = [lead for lead in self.leads if not goes(lead.finding)]

    def merged(self) -> list[FindingDetail]:
        """Faults first, and those in most logs leading. Several logs give one lead, the worst."""
        leads: dict[object, FindingDetail] = {}
        earlier: Counter[object] = Counter()
        demoted = map(self._demoted, self.leads)
        for lead in sorted(demoted, key=lambda lead: lead.finding.severity == "note"):
            new = lead.finding
            # Within one log, or one replay of them all, two findings of a code are two faults.
            key = new.code, earlier[new.code, new.logs]
            earlier[new.code, new.logs] += 1
            old = leads.setdefault(key, lead).finding
            worse = new.severity == old.severity and abs(new.value or 0) > abs(old.value or 0)
            kept = lead if worse else leads[key]
            joints = tuple(dict.fromkeys(old.joints + new.joints))
            logs = tuple(dict.fromkeys(kept.finding.logs + old.logs + new.logs))
            leads[key] = replace(kept, finding=replace(kept.finding, joints=joints, logs=logs))
        return sorted(
            leads.values(), key=lambda x: (x.finding.severity == "note", -len(x.finding.logs))
        )

    def _demoted(self, lead: FindingDetail) -> FindingDetail:
        causes = FAULTS[lead.finding.code].caused_by
        if causes and self.faults(*causes):
            return replace(lead, finding=replace(lead.finding, severity="note"))
        return lead


def excerpt(
    t: Floats, lines: Mapping[str, Floats], y_title: str, around: float, seconds: float = 4.0
) -> Plot:
    """A plot of signals near one time."""
    start = max(min(around - seconds / 2, t[-1] - seconds), t[0])
    first, last = np.searchsorted(t, [start, start + seconds])
    rows = slice(first, last + 1, (last - first) // _MOST_POINTS + 1)
    return Plot(t[rows], {name: values[rows] for name, values in lines.items()}, y_title)


def overview(t: Floats, lines: Mapping[str, Floats], y_title: str) -> Plot:
    """A plot of whole signals. Thinning keeps the first line's extremes."""
    first, size = np.nan_to_num(next(iter(lines.values()))), 2 * len(t) // _MOST_POINTS + 1
    starts = np.arange(0, len(t), size)
    blocks = first[np.minimum(starts[:, None] + np.arange(size), len(t) - 1)]
    rows = np.unique([starts + blocks.argmin(axis=1), starts + blocks.argmax(axis=1)])
    return Plot(t[rows], {name: values[rows] for name, values in lines.items()}, y_title)
