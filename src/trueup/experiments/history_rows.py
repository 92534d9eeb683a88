"""Iterations as `history` shows them."""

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
from trueup.experiments.metric_changes import MetricChange, effects
from trueup.findings import Finding


@dataclass(frozen=True, kw_only=True)
class HistoryRow:
    name: str
    parent: str | None
    step: Step
    summary: str
    stage: Stage
    virtual: bool
    """Whether it was tested, and only on virtual or emulated robots."""
    changes: Mapping[str, tuple[Change, ...]]
    findings: tuple[Finding, ...]
    """Those that led to it."""
    simulated: Metrics
    measured: Metrics
    """Over its free runs."""
    runs: int
    against_baseline: Mapping[str, Mapping[str, MetricChange]]
    """Under `simulated` and `measured`, by metric."""
    tests: tuple[HardwareTest, ...]
    warnings: tuple[str, ...]
    next: str | None
    provenance: Provenance


def entries(iterations: Sequence[Iteration], baseline: Iteration | None) -> tuple[HistoryRow, ...]:
    return tuple(_entry(iteration, baseline or iteration) for iteration in iterations)


def _entry(iteration: Iteration, baseline: Iteration) -> HistoryRow:
    shared = HistoryRow.__dataclass_fields__.keys() & vars(iteration).keys()
    return HistoryRow(
        stage=iteration.stage,
        virtual=bool(iteration.tests) and all(test.simulated for test in iteration.tests),
        measured=iteration.measured,
        runs=len(iteration.walks),
        against_baseline={
            "simulated": effects(baseline.simulated, iteration.simulated),
            "measured": effects(baseline.measured, iteration.measured),
        },
        **{key: getattr(iteration, key) for key in shared},
    )
