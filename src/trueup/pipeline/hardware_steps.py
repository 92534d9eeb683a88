"""The loop's steps on the robot: bring-up, test walks and recording on a stand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trueup.experiments import scores
from trueup.experiments.hardware_tests import add_bringup, add_run
from trueup.experiments.iteration import FALL_CODES, HardwareTest, Iteration
from trueup.files import BRINGUP, LOGS
from trueup.findings import Finding
from trueup.hardware.runtime.connection import DriverSource, DriverSpec
from trueup.hardware.runtime.operator import Ask
from trueup.hardware.runtime.session import RunResult
from trueup.pipeline.current_logs import CurrentLogs
from trueup.pipeline.offline_steps import OfflineSteps
from trueup.tasks import scenarios
from trueup.workflows.bringup import bringup
from trueup.workflows.record import record
from trueup.workflows.run import run

_MOTION_SECONDS = 12.0
_DIAGNOSIS_SECONDS = 5.0
"""The duration of walking that is enough for a diagnosis [s]."""


class RobotStopped(Exception):
    """The operator or a safety limit has stopped the robot, which must not move again."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        self.findings = tuple(findings)


@dataclass(frozen=True, kw_only=True)
class Retest:
    """The outcome of one test of the robot, with the logs to diagnose next."""

    tiers: int
    """The number of bring-up tiers that passed."""
    findings: tuple[Finding, ...] = ()
    """The findings of bring-up, if it failed."""
    runs: Sequence[HardwareTest] = ()
    current: CurrentLogs = field(default_factory=CurrentLogs)
    replay_error: float = 0.0
    """The held-out RMSE of a robot that does not walk [rad]."""

    @property
    def score(self) -> tuple[float, ...]:
        """A key that orders retests, in which higher is better."""
        seconds = sum(run.seconds for run in self.runs) / max(len(self.runs), 1)
        return self.tiers, round(seconds), -self.replay_error


@dataclass(eq=False)
class HardwareSteps:
    """The steps of the loop that move the robot. The fields are the arguments of `loop`."""

    offline: OfflineSteps
    driver: DriverSource
    faults: Sequence[str]
    trials: int
    torque: float
    ask: Ask | None
    stop: Callable[[], bool] | None

    def retest(self) -> Retest:
        """Bring the robot up and let it walk, or record it on a stand if it does not walk."""
        offline, experiments, drivers = self.offline, self.offline.experiments, self._driver_spec()
        offline.progress("Bringing the robot up", 0.0)
        options = self._common(offline.seed)
        options["out"] = experiments.project.root / BRINGUP
        result = bringup(resume=True, torque=self.torque, ask=self.ask, keep=False, **options)
        offline.head = add_bringup(experiments, offline.head, result, drivers, offline.seed)
        offline.warnings += result.warnings
        tiers, last = sum(tier.passed for tier in result.tiers), result.tiers[-1]
        walked = [
            tier.log for tier in result.tiers if tier.name in ("tethered", "free") and tier.log
        ]
        if not result.passed:
            fault = result.findings[0] if result.findings else None
            if fault is None or (fault.code.startswith("safety.") and fault.code not in FALL_CODES):
                raise RobotStopped(result.findings)
            offline.tell(
                f"Bring-up stops at the tier {last.name}, with {fault.code}. {fault.evidence}"
            )
            current = CurrentLogs(walks=walked[::-1])
            return Retest(tiers=tiers, findings=result.findings, current=current)
        offline.tell(f"Bring-up passes its {tiers} tiers.")
        if not scores.has_walking_policy(offline.robot):
            current = self.record_on_stand()
            error = scores.replay_error(offline.robot, offline.read(current.held_out)).value
            return Retest(tiers=tiers, current=current, replay_error=error)
        runs = self._walk(drivers)
        fell = sum(each.ended in FALL_CODES for each in runs)
        offline.tell(
            f"The robot falls in {fell} of {len(runs)} free walks of {scenarios.SECONDS:g} s."
        )
        ranked = sorted(runs, key=lambda each: each.passed)
        worst = [
            x
            for at, x in enumerate(ranked)
            if sum(y.seconds for y in ranked[:at]) < _DIAGNOSIS_SECONDS
        ]
        return Retest(tiers=tiers, runs=runs, current=CurrentLogs(walks=self._logs_of(worst)))

    def record_on_stand(self) -> CurrentLogs:
        """Record chirps, steps and any policy's motion on a stand. The last two are held out."""
        offline, robot = self.offline, self.offline.robot
        self._prompt("Hang the robot up, clear of everything. All its joints will move.")
        own = ["policy"] * (robot.config.policy.file is not None)
        motions, logs = ["chirp", "steps", *own, "chirp", "steps"], []
        for index, motion in enumerate(motions):
            offline.progress(f"Recording on a stand: {motion}", index / len(motions))
            seconds = _MOTION_SECONDS / (2 if index >= len(motions) - 2 else 1)
            options = self._common(self._seed(index)) | self._folders()
            logs.append(_checked_log(record(motion=motion, seconds=seconds, **options), ()))
        offline.tell(f"Recorded {len(logs)} motions on a stand. Two are held out.")
        return CurrentLogs(stand=logs[:-2], held_out=logs[-2:])

    def _walk(self, drivers: DriverSpec) -> list[HardwareTest]:
        """Run the test walks. A real robot stops early once it cannot meet the goal."""
        offline, runs = self.offline, list[HardwareTest]()
        allowed = offline.goal.get("fall_rate", 1) * self.trials
        for index in range(self.trials):
            offline.progress(f"Walk {index + 1} of {self.trials}", index / self.trials)
            seed = self._seed(index)
            if not (before := _unfinished_run(offline.head, drivers.name, seed)):
                self._prompt("Hold the robot on a clear floor. Let go once it is in its home pose.")
                options = self._common(seed) | self._folders()
                result = run(command="random", seconds=scenarios.SECONDS, keep=False, **options)
                if result.log:
                    offline.head = add_run(
                        offline.experiments, offline.head, result, "free", drivers, seed
                    )
                _checked_log(result, FALL_CODES)
            runs.append(before or offline.head.tests[-1])
            if not drivers.simulated and sum(not each.passed for each in runs) > allowed:
                break
        return runs

    def _logs_of(self, runs: Sequence[HardwareTest]) -> list[Path]:
        """Restore the logs of runs from the store, since an earlier process may have made them."""
        paths: list[Path] = []
        for each in runs:
            self.offline.experiments.project.objects.write_out(
                each.logs, folder := self.offline.new_folder()
            )
            paths += folder.rglob("*.csv")
        return paths

    def _prompt(self, instruction: str) -> None:
        if self.ask and not self._driver_spec().simulated:
            self.ask(f"{instruction} Then press Enter. ")

    def _seed(self, index: int) -> int:
        return 1000 * self.offline.seed + index + 1

    def _driver_spec(self) -> DriverSpec:
        return DriverSpec(self.offline.robot, self.driver, self.faults)

    def _common(self, seed: int) -> dict[str, Any]:
        fixed = {"driver": self.driver, "faults": self.faults, "stop": self.stop}
        return {"robot": self.offline.robot, "seed": seed, **fixed}

    def _folders(self) -> dict[str, Any]:
        root = self.offline.experiments.project.root
        return {"out": root / LOGS, "bringup": root / BRINGUP}


def _unfinished_run(iteration: Iteration, driver: str, seed: int) -> HardwareTest | None:
    """Find the same walk, if a loop ran it and was killed before it reached a conclusion."""
    same = (
        test
        for test in iteration.tests
        if (test.command, test.tier, test.driver, test.seed) == ("run", "free", driver, seed)
        and test.ended in ("done", *FALL_CODES)
    )
    return None if iteration.next else next(same, None)


def _checked_log(result: RunResult, expected: Sequence[str]) -> Path:
    if result.log is None or result.ended not in ("done", *expected) or result.damped is False:
        raise RobotStopped(result.findings)
    return result.log
