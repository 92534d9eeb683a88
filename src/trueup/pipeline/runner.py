"""The loop's decisions: what to do next, and when to stop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from trueup.diagnosis import corrections
from trueup.errors import listing
from trueup.experiments import aspects, scores
from trueup.experiments.iteration import FALLS, Iteration
from trueup.files import LOGS
from trueup.findings import Finding
from trueup.logs.loading import LogSources
from trueup.pipeline.current_logs import newest_logs
from trueup.pipeline.hardware_steps import HardwareSteps, Retest
from trueup.pipeline.offline_steps import TWINS, CurrentLogs, OfflineSteps, falls, missed
from trueup.workflows.train import NO_TRAINER, can_train

Ending = Literal["goal met", "retest", "retrain", "needs you", "no improvement", "rounds"]
_PROVEN_BY_BRINGUP = ("joint.order", "joint.sign")
Verdict = tuple[Ending, str]


@dataclass(eq=False)
class LoopRunner:
    desk: OfflineSteps
    minutes: float
    floor: HardwareSteps | None = None
    findings: tuple[Finding, ...] = ()
    _recorded_on_stand: bool = False
    _fails_on_the_floor: bool = False

    def lineage(self) -> list[Iteration]:
        """From the head back to the first."""
        return self.desk.keeper.project.lineage(self.desk.head)

    def work(self, logs: LogSources | None, rounds: int) -> Verdict:
        desk, head = self.desk, self.desk.head
        if "fall_rate" in head.simulated:
            desk.tell(f"{head.name}: in simulation, the policy {falls(head.simulated)}.")
        verdict, unfinished = None, head.by_loop and head.next is None
        if unfinished:
            desk.tell(f"Going on from {head.name}.")
            desk.finish_fit()
            verdict = None if head.step == "train" else self._retrain(_changes_model(head))
        # Retraining that cannot be done must not keep new logs waiting.
        if (logs is not None or not self.floor) and (
            not unfinished or (verdict and logs and not self._can_train)
        ):
            sources = desk.keeper.project.root / LOGS if logs is None else logs
            verdict = self._improve(newest_logs(sources, desk.robot, self.lineage(), desk.warnings))
        if self.floor is None:
            return verdict or ("retest", self._retest_advice())
        return verdict if verdict and verdict[0] != "goal met" else self._repeat(self.floor, rounds)

    def _repeat(self, floor: HardwareSteps, rounds: int) -> Verdict:
        earlier, retest, tested = None, None, None
        for round_ in range(rounds + 1):
            # A model that is only described better does not change what the robot does.
            if retest is None or _behaviour(self.desk) != tested:
                retest, tested = floor.retest(), _behaviour(self.desk)
                self.findings = retest.findings
                if self._meets_goal(retest):
                    return (
                        "goal met",
                        f"{self._twin} meets the goal. Test it further, and for longer.",
                    )
                self._fails_on_the_floor = bool(retest.runs or retest.findings)
                if earlier and retest.score <= earlier[0].score:
                    return "no improvement", (
                        f"The robot does no better than with {earlier[1]}, which `trueup history "
                        "--restore` brings back. Record longer logs, with more channels."
                    )
                earlier = retest, self.desk.head.name
            if round_ < rounds and (verdict := self._improve(retest.evidence, retest.findings)):
                return verdict
        return "rounds", "The goal is not met yet. Run the loop again."

    def _meets_goal(self, retest: Retest) -> bool:
        if not retest.runs:
            return False
        desk = self.desk
        measured = replace(desk.head, tests=tuple(retest.runs)).measured
        if unseen := [name for name in desk.goal if name not in measured]:
            desk.warnings.append(f"The logs do not show {listing(unseen)}, so the twin's counts.")
        return not missed(desk.goal, {**desk.head.simulated, **measured})

    def _improve(self, evidence: CurrentLogs, of_bringup: Sequence[Finding] = ()) -> Verdict | None:
        """One correction, and any retraining. None if that gave something new to test."""
        desk, miswired = self.desk, bool(of_bringup) and of_bringup[0].code not in FALLS
        logs = () if miswired else evidence.walks or evidence.stand
        # Wrong servos mimic much else in a walk, and a stand shows them alone: it comes first.
        stand_first = bool(
            self.floor and not (evidence.stand or self._recorded_on_stand or self._was_fitted)
        )
        diagnosis = desk.diagnose(logs, quick=stand_first) if logs else None
        self.findings = diagnosis.findings if diagnosis else tuple(of_bringup if miswired else ())
        if self._fails_on_the_floor and not miswired:
            # Bring-up has moved each joint alone, which tells more than a fall of a second does.
            self.findings = tuple(x for x in self.findings if x.code not in _PROVEN_BY_BRINGUP)
        finding = corrections.best_finding(self.findings)
        settled = finding and (miswired or corrections.is_mistake(finding) or not stand_first)
        if not settled and (more := self._from_a_stand(evidence)):
            evidence, logs, diagnosis = more, more.stand, desk.diagnose(more.stand)
            self.findings = diagnosis.findings
        finding = corrections.best_finding(self.findings)
        healthy = diagnosis is not None and diagnosis.passed and not self._fails_on_the_floor
        if finding and (corrections.is_mistake(finding) or not diagnosis):
            changed = desk.correct(finding, self.findings, logs)
            return self._retrain(False) if changed else _for_a_person(finding)
        changed = self._correct_model(finding, evidence, logs, healthy)
        before = desk.head
        if verdict := self._retrain(changed):
            return verdict
        if changed or desk.head is not before:
            return None
        if finding:
            return _for_a_person(finding)
        if healthy:
            return (
                "goal met",
                f"The logs show no fault that {self._twin} lacks. Test harder motion.",
            )
        needs = listing(
            dict.fromkeys(x.needs for x in (diagnosis.unchecked if diagnosis else ())), 2
        )
        return (
            "no improvement",
            f"No cause was found. More could be checked with: {needs or 'longer logs'}.",
        )

    def _correct_model(
        self, finding: Finding | None, evidence: CurrentLogs, logs: Sequence[Path], healthy: bool
    ) -> bool:
        """A fit on a stand is more exact than a diagnosis, for what a stand can show."""
        desk = self.desk
        if finding is None or corrections.shows_on_a_stand(finding, desk.robot):
            evidence = self._from_a_stand(evidence) or evidence
            worthwhile = not (healthy and self._was_fitted)
            if evidence.stand and worthwhile and desk.fit(evidence, self.findings):
                return True
        return finding is not None and desk.correct(finding, self.findings, logs)

    def _from_a_stand(self, evidence: CurrentLogs) -> CurrentLogs | None:
        """New logs, if there is a robot to record and none yet."""
        if self.floor is None or evidence.stand or self._recorded_on_stand:
            return None
        self._recorded_on_stand = True
        return self.floor.record_on_stand()

    @property
    def _was_fitted(self) -> bool:
        return any(each.step == "fit" for each in self.lineage())

    @property
    def _can_train(self) -> bool:
        return self.minutes > 0 and can_train()

    def _retrain(self, model_changed: bool) -> Verdict | None:
        desk = self.desk
        if not (why := desk.why_retrain(model_changed)):
            return None
        if not self._can_train:
            how = f"{NO_TRAINER}. Then run" if self.minutes else "Without --minutes 0, run"
            return "retrain", f"Retrain, because {why}. {how} the loop again."
        desk.tell(f"Retraining for {self.minutes:g} minutes, because {why}.")
        if desk.retrain(self.minutes):
            return None
        return (
            "no improvement",
            "Retraining did not help. Give it more --minutes, or see `margins`.",
        )

    @property
    def _twin(self) -> str:
        return f"{TWINS}/{self.desk.head.name}"

    def _retest_advice(self) -> str:
        desk, twin = self.desk, self._twin
        if not scores.walks(desk.robot):
            return (
                f"Record new motions, and see how {twin} predicts them: run the loop on those logs."
            )
        if desk.head.step == "train":
            what = "Put its new policy on the robot"
        else:
            what = "Keep the policy" if _changes_model(desk.head) else "Apply its calibration"
        outlook = f" By simulation it {falls(desk.head.simulated)}." if desk.head.simulated else ""
        return (
            f"{what}, and test with `trueup bringup {twin}`, then `trueup run {twin} --command "
            f"random`.{outlook} Then run the loop on the new logs."
        )


def _for_a_person(finding: Finding) -> Verdict:
    return "needs you", f"{finding.code}: {finding.evidence} {finding.fix}"


def _changes_model(iteration: Iteration) -> bool:
    return bool({aspects.SERVO, aspects.BODY} & iteration.changes.keys())


def _behaviour(desk: OfflineSteps) -> object:
    if not scores.walks(desk.robot):
        return desk.head.hashes
    return [
        desk.head.hashes[each] for each in (aspects.CALIBRATION, aspects.RUNTIME, aspects.POLICY)
    ]
