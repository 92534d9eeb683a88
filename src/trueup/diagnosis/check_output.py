"""What one check has found, and what it was able to check."""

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
    mimicked_by: tuple[str, ...] = ()
    """The codes that mislead the method that found it. Beside any of them, it is only a note."""


@dataclass
class CheckOutput:
    """The result of one check, which builds it, or of several that were combined."""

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
    logs: tuple[str, ...] = ()
    """The names of the logs that its findings are about, unless `of_logs` is to give them."""
    warnings: list[str] = field(default_factory=list)

    def mark_checked(self, *codes: str, size: float | None = None) -> None:
        """Record that the logs would have shown these faults, from a size if they have one."""
        self.checked.update(codes)
        if size is not None:
            for code in codes:
                self.resolution[code] = min(float(size), self.resolution.get(code, np.inf))

    def update(self, other: "CheckOutput") -> None:
        """Add the output of another check. Of two resolutions, the finer is kept."""
        self.details += other.details
        self.checked |= other.checked
        for code, size in other.resolution.items():
            self.mark_checked(code, size=size)
        self.needs |= other.needs
        self.undecided |= other.undecided
        self.replay_needs = other.replay_needs or self.replay_needs
        self.warnings += other.warnings

    def of_logs(self, *names: str) -> "CheckOutput":
        """Return a copy in which each finding that names no log names these."""
        named = combined(self)
        named.details = [
            replace(x, finding=replace(x.finding, logs=x.finding.logs or names))
            for x in self.details
        ]
        return named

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
        mimicked_by: Iterable[str] = (),
        since: float | None = None,
        injection: FaultInjection | None = None,
        correction: Correction | None = None,
    ) -> None:
        """Add a finding.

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
            mimicked_by: The codes that would mislead this check into the same finding.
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
            severity="fault" if fault else "note",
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
        self.details.append(
            FindingDetail(finding, plot, injection, misfit, advice, tuple(mimicked_by))
        )
        self.mark_checked(code)


def combined(*outputs: CheckOutput) -> CheckOutput:
    """Return a new output that holds all of these."""
    whole = CheckOutput()
    for output in outputs:
        whole.update(output)
    return whole
