"""The rows that `history` shows, one for each iteration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trueup.experiments.iteration import (
    Change,
    HardwareTest,
    Iteration,
    Metrics,
    Provenance,
    Stage,
    Step,
)
from trueup.experiments.metric_changes import MetricChange, metric_changes
from trueup.findings import Finding


@dataclass(frozen=True, kw_only=True)
class HistoryRow:
    """An iteration with its metrics, and their differences from the baseline."""

    name: str
    parent: str | None
    step: Step
    summary: str
    stage: Stage
    virtual: bool
    """Whether it was tested, and only on virtual or emulated robots."""
    changes: Mapping[str, tuple[Change, ...]]
    findings: tuple[Finding, ...]
    """The findings that led to this iteration."""
    simulated: Metrics
    measured: Metrics
    """The metrics over its free runs."""
    runs: int
    against_baseline: Mapping[str, Mapping[str, MetricChange]]
    """The changes under the keys `simulated` and `measured`, each by metric."""
    tests: tuple[HardwareTest, ...]
    warnings: tuple[str, ...]
    next: str | None
    provenance: Provenance


def history_rows(
    iterations: Sequence[Iteration], baseline: Iteration | None
) -> tuple[HistoryRow, ...]:
    """Return a row for each iteration, compared with the baseline."""
    return tuple(_row(iteration, baseline or iteration) for iteration in iterations)


def _row(iteration: Iteration, baseline: Iteration) -> HistoryRow:
    shared = HistoryRow.__dataclass_fields__.keys() & vars(iteration).keys()
    return HistoryRow(
        stage=iteration.stage,
        virtual=bool(iteration.tests) and all(test.simulated for test in iteration.tests),
        measured=iteration.measured,
        runs=len(iteration.free_runs),
        against_baseline={
            "simulated": metric_changes(baseline.simulated, iteration.simulated),
            "measured": metric_changes(baseline.measured, iteration.measured),
        },
        **{key: getattr(iteration, key) for key in shared},
    )
