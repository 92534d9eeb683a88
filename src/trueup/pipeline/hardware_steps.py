"""The loop's work at the robot: bring it up, let it walk, and record it on a stand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trueup.experiments import scores
from trueup.experiments.hardware_tests import add_bringup, add_run
from trueup.experiments.iteration import FALLS, HardwareTest, Iteration
from trueup.files import BRINGUP, LOGS
from trueup.findings import Finding
from trueup.hardware.runtime.connection import DriverSource, DriverSpec
from trueup.hardware.runtime.operator import Ask
from trueup.hardware.runtime.session import RunResult
from trueup.pipeline.offline_steps import CurrentLogs, OfflineSteps
from trueup.tasks import scenarios
from trueup.workflows.bringup import bringup
from trueup.workflows.record import record
from trueup.workflows.run import run

_MOTION_SECONDS = 12.0
_ENOUGH = 5.0
"""Of walking to diagnose, s."""


class RobotStopped(Exception):
    """The operator or a guard has stopped the robot, and nothing more is to move."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        self.findings = tuple(findings)


@dataclass(frozen=True, kw_only=True)
class Retest:
    tiers: int
    """How many passed."""
    findings: tuple[Finding, ...] = ()
    """Of bring-up, if that failed."""
    runs: Sequence[HardwareTest] = ()
    evidence: CurrentLogs = field(default_factory=CurrentLogs)
    replay_error: float = 0.0
    """Of a robot that does not walk, rad."""

    @property
    def score(self) -> tuple[float, ...]:
        """Higher is better."""
        seconds = sum(run.seconds for run in self.runs) / max(len(self.runs), 1)
        return self.tiers, round(seconds), -self.replay_error


@dataclass(eq=False)
class HardwareSteps:
    desk: OfflineSteps
    driver: DriverSource
    faults: Sequence[str]
    trials: int
    torque: float
    ask: Ask | None
    stop: Callable[[], bool] | None

    def retest(self) -> Retest:
        desk, keeper, hookup = self.desk, self.desk.keeper, self._hookup()
        desk.progress("Bringing the robot up", 0.0)
        options = self._common(desk.seed)
        options["out"] = keeper.project.root / BRINGUP
        up = bringup(resume=True, torque=self.torque, ask=self.ask, keep=False, **options)
        desk.head = add_bringup(keeper, desk.head, up, hookup, desk.seed)
        desk.warnings += up.warnings
        tiers, last = sum(tier.passed for tier in up.tiers), up.tiers[-1]
        walked = [tier.log for tier in up.tiers if tier.name in ("tethered", "free") and tier.log]
        if not up.passed:
            fault = up.findings[0] if up.findings else None
            if fault is None or (fault.code.startswith("safety.") and fault.code not in FALLS):
                raise RobotStopped(up.findings)
            desk.tell(
                f"Bring-up stops at the tier {last.name}, with {fault.code}. {fault.evidence}"
            )
            evidence = CurrentLogs(walks=walked[::-1])
            return Retest(tiers=tiers, findings=up.findings, evidence=evidence)
        desk.tell(f"Bring-up passes its {tiers} tiers.")
        if not scores.walks(desk.robot):
            evidence = self.record_on_stand()
            error = scores.replay_error(desk.robot, desk.read(evidence.held_out)).value
            return Retest(tiers=tiers, evidence=evidence, replay_error=error)
        runs = self._walk(hookup)
        fell = sum(each.ended in FALLS for each in runs)
        desk.tell(
            f"The robot falls in {fell} of {len(runs)} free walks of {scenarios.SECONDS:g} s."
        )
        ranked = sorted(runs, key=lambda each: each.passed)
        worst = [x for at, x in enumerate(ranked) if sum(y.seconds for y in ranked[:at]) < _ENOUGH]
        return Retest(tiers=tiers, runs=runs, evidence=CurrentLogs(walks=self._logs_of(worst)))

    def record_on_stand(self) -> CurrentLogs:
        desk, robot = self.desk, self.desk.robot
        self._prompt("Hang the robot up, clear of everything. All its joints will move.")
        own = ["policy"] * (robot.config.policy.file is not None)
        motions, logs = ["chirp", "steps", *own, "chirp", "steps"], []
        for place, motion in enumerate(motions):
            desk.progress(f"Recording on a stand: {motion}", place / len(motions))
            seconds = _MOTION_SECONDS / (2 if place >= len(motions) - 2 else 1)
            options = self._common(self._seed(place)) | self._folders()
            logs.append(_ended_well(record(motion=motion, seconds=seconds, **options), ()))
        desk.tell(f"Recorded {len(logs)} motions on a stand. Two are held out.")
        return CurrentLogs(stand=logs[:-2], held_out=logs[-2:])

    def _walk(self, hookup: DriverSpec) -> list[HardwareTest]:
        """A real robot is spared further falls once it cannot meet the goal."""
        desk, runs = self.desk, list[HardwareTest]()
        allowed = desk.goal.get("fall_rate", 1) * self.trials
        for trial in range(self.trials):
            desk.progress(f"Walk {trial + 1} of {self.trials}", trial / self.trials)
            seed = self._seed(trial)
            if not (before := _unjudged(desk.head, hookup.name, seed)):
                self._prompt("Hold the robot on a clear floor. Let go once it is in its home pose.")
                options = self._common(seed) | self._folders()
                result = run(command="random", seconds=scenarios.SECONDS, keep=False, **options)
                if result.log:
                    desk.head = add_run(desk.keeper, desk.head, result, "free", hookup, seed)
                _ended_well(result, FALLS)
            runs.append(before or desk.head.tests[-1])
            if not hookup.simulated and sum(not each.passed for each in runs) > allowed:
                break
        return runs

    def _logs_of(self, runs: Sequence[HardwareTest]) -> list[Path]:
        """From the record, as a run may be from before a kill."""
        paths: list[Path] = []
        for each in runs:
            self.desk.keeper.project.objects.write_out(each.logs, folder := self.desk.new_folder())
            paths += folder.rglob("*.csv")
        return paths

    def _prompt(self, words: str) -> None:
        if self.ask and not self._hookup().simulated:
            self.ask(f"{words} Then press Enter. ")

    def _seed(self, place: int) -> int:
        return 1000 * self.desk.seed + place + 1

    def _hookup(self) -> DriverSpec:
        return DriverSpec(self.desk.robot, self.driver, self.faults)

    def _common(self, seed: int) -> dict[str, Any]:
        fixed = {"driver": self.driver, "faults": self.faults, "stop": self.stop}
        return {"robot": self.desk.robot, "seed": seed, **fixed}

    def _folders(self) -> dict[str, Any]:
        root = self.desk.keeper.project.root
        return {"out": root / LOGS, "bringup": root / BRINGUP}


def _unjudged(iteration: Iteration, driver: str, seed: int) -> HardwareTest | None:
    """The same walk, from a loop that was killed before it had drawn its conclusion."""
    same = (
        test
        for test in iteration.tests
        if (test.command, test.tier, test.driver, test.seed) == ("run", "free", driver, seed)
        and test.ended in ("done", *FALLS)
    )
    return None if iteration.next else next(same, None)


def _ended_well(result: RunResult, expected: Sequence[str]) -> Path:
    if result.log is None or result.ended not in ("done", *expected) or result.damped is False:
        raise RobotStopped(result.findings)
    return result.log
