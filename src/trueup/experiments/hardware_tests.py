"""Storage of a run or a bring-up with the iteration that it tested."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trueup.dataset.load import load_dataset
from trueup.errors import TrueupError
from trueup.experiments import scores
from trueup.experiments.experiment_log import ExperimentLog
from trueup.experiments.iteration import HardwareTest, Iteration, Stage
from trueup.experiments.provenance import provenance
from trueup.hardware.runtime.connection import DriverSpec
from trueup.hardware.runtime.session import RunResult
from trueup.logs.phases import Phase
from trueup.policy.contract import load_contract
from trueup.robot.robot import Robot
from trueup.signals.statistics import Statistic

if TYPE_CHECKING:
    from trueup.commissioning.bringup import BringupResult


def add_run(
    experiments: ExperimentLog,
    iteration: Iteration,
    result: RunResult,
    tier: str,
    drivers: DriverSpec,
    seed: int,
) -> Iteration:
    """Store a run and its log, and return the iteration with that test added."""
    assert result.log is not None
    fields = {"command": "run", "ended": result.ended, "seed": seed}
    return _add(experiments, iteration, result, tier, drivers, [result.log], fields)


def add_bringup(
    experiments: ExperimentLog,
    iteration: Iteration,
    result: BringupResult,
    drivers: DriverSpec,
    seed: int,
) -> Iteration:
    """Store a bring-up and its logs, unless it only confirmed tiers that had already passed."""
    if not (ran := {tier.name: tier.log for tier in result.tiers if tier.log}):
        return iteration
    faults = [each.code for each in result.findings if each.severity == "fault"]
    fields = {"command": "bringup", "ended": next(iter(faults), "done"), "seed": seed}
    last = [*ran][-1] if result.passed else result.tiers[-1].name
    return _add(experiments, iteration, result, last, drivers, [*ran.values()], fields)


def _add(
    experiments: ExperimentLog,
    iteration: Iteration,
    result: RunResult | BringupResult,
    tier: str,
    drivers: DriverSpec,
    logs: Sequence[Path],
    fields: dict[str, Any],
) -> Iteration:
    stage: Stage = "free" if tier == "free" else "constrained"
    if tier == "loop" or (drivers.simulated and not drivers.virtual):
        stage = "hardware in the loop"
    seconds, metrics = (
        _measured(experiments.robot(iteration), logs[-1]) if tier == "free" else (0.0, {})
    )
    test = HardwareTest(
        tier=tier,
        stage=stage,
        driver=drivers.name,
        simulated=drivers.simulated,
        passed=result.passed,
        seconds=seconds,
        logs=experiments.store_logs("logs", logs),
        findings=result.findings,
        metrics=metrics,
        provenance=provenance(experiments.project),
        **fields,
    )
    return experiments.project.add_test(iteration, test)


def _measured(robot: Robot, path: Path) -> tuple[float, dict[str, Statistic]]:
    """Return how long the policy walked [s] and its metrics, or 0 and none for an unusable log."""
    try:
        (log,) = load_dataset(robot, path, "metrics", walk_error=None).logs
        phase = log.channels["phase"]
        if not scores.has_walking_policy(robot) or (phase.values != Phase.RUNNING).any():
            return 0.0, {}
        metrics = scores.measure(load_contract(robot), [log])
    except TrueupError:
        return 0.0, {}
    metrics.pop("fall_rate", None)
    return float(phase.t[-1] - phase.t[0]), metrics
