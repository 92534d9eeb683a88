"""Adding a run or a bring-up to the iteration that it tested."""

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
    keeper: ExperimentLog,
    iteration: Iteration,
    result: RunResult,
    tier: str,
    hookup: DriverSpec,
    seed: int,
) -> Iteration:
    assert result.log is not None
    own = {"command": "run", "ended": result.ended, "seed": seed}
    return _add(keeper, iteration, result, tier, hookup, [result.log], own)


def add_bringup(
    keeper: ExperimentLog,
    iteration: Iteration,
    result: BringupResult,
    hookup: DriverSpec,
    seed: int,
) -> Iteration:
    """One that only confirms earlier tiers adds nothing."""
    if not (ran := {tier.name: tier.log for tier in result.tiers if tier.log}):
        return iteration
    faults = [each.code for each in result.findings if each.severity == "fault"]
    own = {"command": "bringup", "ended": next(iter(faults), "done"), "seed": seed}
    last = [*ran][-1] if result.passed else result.tiers[-1].name
    return _add(keeper, iteration, result, last, hookup, [*ran.values()], own)


def _add(
    keeper: ExperimentLog,
    iteration: Iteration,
    result: RunResult | BringupResult,
    tier: str,
    hookup: DriverSpec,
    logs: Sequence[Path],
    own: dict[str, Any],
) -> Iteration:
    stage: Stage = "free" if tier == "free" else "constrained"
    if tier == "loop" or (hookup.simulated and not hookup.virtual):
        stage = "hardware in the loop"
    seconds, metrics = _measured(keeper.robot(iteration), logs[-1]) if tier == "free" else (0.0, {})
    test = HardwareTest(
        tier=tier,
        stage=stage,
        driver=hookup.name,
        simulated=hookup.simulated,
        passed=result.passed,
        seconds=seconds,
        logs=keeper.store_logs("logs", logs),
        findings=result.findings,
        metrics=metrics,
        provenance=provenance(keeper.project),
        **own,
    )
    return keeper.project.add_test(iteration, test)


def _measured(robot: Robot, path: Path) -> tuple[float, dict[str, Statistic]]:
    """How long the policy walked, s, and how well. A log may be too short to tell."""
    try:
        (log,) = load_dataset(robot, path, "metrics", walk_error=None).logs
        phase = log.channels["phase"]
        if not scores.walks(robot) or (phase.values != Phase.RUNNING).any():
            return 0.0, {}
        metrics = scores.measure(load_contract(robot), [log])
    except TrueupError:
        return 0.0, {}
    metrics.pop("fall_rate", None)
    return float(phase.t[-1] - phase.t[0]), metrics
