"""Bring-up's tiers: what each has the robot do, what it measures, and what fails it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from trueup.commissioning.frame_checks import judge_frames
from trueup.commissioning.joint_checks import judge_joints
from trueup.commissioning.procedures import UPRIGHT, JointTest, TiltTest, nudge_each, tilt_sequence
from trueup.commissioning.sensor_checks import judge_rest, judge_shadow, rest_figures
from trueup.dataset.trajectory import Trajectory, read_trajectory
from trueup.diagnosis.inputs import DiagnosisInput
from trueup.diagnosis.run import run_diagnosis
from trueup.errors import TrueupError
from trueup.findings import Finding
from trueup.hardware.recording import cameras
from trueup.hardware.runtime.command_sources import (
    SHARES,
    Footing,
    RunPlan,
    motion_plan,
    noted_commands,
    policy_plan,
    ticks,
    usual_rate,
    wandering,
)
from trueup.hardware.runtime.connection import Connection
from trueup.hardware.runtime.control_loop import Timing, command_key
from trueup.hardware.runtime.operator import HoldPose, operator_for
from trueup.hardware.runtime.safety import SafetyLimits
from trueup.hardware.runtime.session import RunResult, Session
from trueup.logs.loading import read_logs
from trueup.logs.phases import under_control
from trueup.policy.calibration import Sample
from trueup.policy.contract import Contract
from trueup.progress import silent
from trueup.sim.motion_check import Motion

_SECONDS = {
    "loop": 2.0,
    "rest": 2.0,
    "shadow": 2.0,
    "suspended": 4.0,
    "tethered": 8.0,
    "free": 12.0,
}
_MOST_MISSED = 0.02
_DAMPED = " It goes limp when the tier ends."
_PREPARATIONS = {
    "rest": "Support the robot, as its torque will go off, and leave it still.",
    "frames": UPRIGHT.words,
    "joints": "Hang the robot up, clear of everything. Each joint will move a little, in turn.",
    "shadow": "Hold the robot upright and still. The motors stay off.",
    "suspended": "Hang the robot up, upright and clear of everything. The policy will drive it.",
    "tethered": (
        "Tether the robot, and hold it on the floor. Let go once it has reached its home pose; "
        "it will move about." + _DAMPED
    ),
    "free": (
        "Clear the floor, and hold the robot on it. Let go once it has reached its home pose; it "
        "will move about." + _DAMPED
    ),
}
_ON_A_STAND = "Clear the robot's reach, and keep a hand on the power switch." + _DAMPED
_GATING = ("servo.dead", "timing.jitter", "timing.rate", "timing.stale")
"""Of what `diagnose --quick` finds in a policy's run, these fail its tier."""


@dataclass(frozen=True, kw_only=True)
class TierResult:
    name: str
    passed: bool
    findings: tuple[Finding, ...] = ()
    measurements: dict[str, float]
    """In SI units, and °C."""
    log: Path | None = None
    remark: str | None = None
    warnings: tuple[str, ...] = ()


Verdict = tuple[list[Finding], dict[str, float]]


@dataclass(frozen=True, eq=False)
class Tiers:
    session: Session
    contract: Contract | None
    low_torque: float
    seed: int

    def rehearsal(self) -> TierResult:
        """Hardware in the loop. The guards are patient, so that the timing can be measured."""
        hookup, robot, seconds = self.session.hookup, self.session.robot, _SECONDS["loop"]
        rate = usual_rate(robot)
        if not hookup.moves:
            plan = RunPlan(name="loop", rate=rate, steps=lambda loop, _: ticks(loop, seconds))
        elif self.contract is None:
            holding = np.tile(robot.home * (robot.law != "torque"), (round(seconds * rate), 1))
            plan = motion_plan(robot, Motion(name="loop", rate=rate, commands=holding, own=True))
        else:
            plan = policy_plan(
                self.contract, "suspended", lambda _: np.zeros(3), seconds, self.seed
            )
        plan = replace(plan, name="loop", watch=SafetyLimits(moves=plan.watch.moves, patience=1.0))
        with hookup.rehearse() as connection:
            # Nobody is at this robot, so nobody holds a dead-man switch.
            ran = replace(self.session, heartbeat=None).run(connection, plan)
        tier = self._result("loop", ran, lambda _: (self._judge_timing(ran.timing), {}))
        assert ran.scheduling is not None
        stand_in = (
            "" if hookup.can_emulate else " The driver has no emulator, so `virtual` stood in."
        )
        return replace(tier, remark=ran.scheduling.words() + stand_in)

    def on_robot(self, name: str, connection: Connection) -> TierResult:
        robot = self.session.robot
        sensed = robot.floating or robot.config.imu.site is not None
        if name == "frames" and not sensed:
            return TierResult(name=name, passed=True, measurements={}, remark="It has no IMU.")
        self._prepare(name, connection)
        if name in ("rest", "shadow") and connection.driver.moves:
            connection.driver.release()
        by_hand = {"rest": self._rest, "frames": self._frames, "joints": self._joints}
        plan, judge = by_hand[name]() if name in by_hand else self._policy(name)  # type: ignore[arg-type]
        tier = self._result(name, self.session.run(connection, plan), judge)
        if name == "frames" and not robot.floating:
            return replace(tier, remark="The base is fixed, so the IMU's axes are not checked.")
        return tier

    def _prepare(self, name: str, connection: Connection) -> None:
        session, clock = self.session, connection.clock
        standing = not session.robot.floating and name not in ("rest", "frames", "shadow")
        operator = operator_for(session.robot, connection.machine, session.ask)
        for _ in operator.handle(HoldPose(_ON_A_STAND if standing else _PREPARATIONS[name])):
            clock.sleep_until(clock.now() + 0.02)

    def _result(self, name: str, ran: RunResult, judge: Callable[[Sample], Verdict]) -> TierResult:
        assert ran.timing is not None
        findings, figures = list(ran.findings), dict[str, float]()
        if ran.ended == "done" and ran.passed and not ran.log_is_whole:
            raise TrueupError(f"{ran.log}: lacks rows, so {name} cannot be judged. Free the disk.")
        if ran.ended == "done":
            keys = ran.history[-1] if ran.history else ()
            found, figures = judge({k: np.array([row[k] for row in ran.history]) for k in keys})
            findings += found
        elif not findings:
            words = f"The tier was ended by {ran.ended}."
            findings = [
                Finding(code="safety.stop", severity="fault", evidence=words, fix="Repeat it.")
            ]
        timing = {key: float(value) for key, value in vars(ran.timing).items()}
        return TierResult(
            name=name,
            passed=ran.passed and all(finding.severity == "note" for finding in findings),
            findings=tuple(sorted(findings, key=lambda finding: finding.severity == "note")),
            measurements=figures | timing,
            log=ran.log,
            warnings=ran.warnings,
        )

    def _judge_timing(self, timing: Timing | None) -> list[Finding]:
        assert timing is not None
        late, unread = (
            x / max(timing.ticks, 1) for x in (timing.missed_deadlines, timing.missed_reads)
        )
        if max(late, unread) <= _MOST_MISSED and timing.latency_median < 1 / timing.rate:
            return []
        # In simulated time, nothing depends on this computer's timing.
        binding = self.session.hookup.real_time
        return [
            Finding(
                code="timing.jitter",
                severity="fault" if binding else "note",
                value=max(late, unread),
                evidence=(
                    f"At {timing.rate:g} Hz, {late:.0%} of deadlines and {unread:.0%} of reads "
                    f"were missed. The worst latency is {1000 * timing.latency_worst:.1f} ms."
                ),
                fix="Close other programs, and allow a real-time priority (`ulimit -r 50`).",
            )
        ]

    def _rest(self) -> tuple[RunPlan, Callable[[Sample], Verdict]]:
        robot, hookup = self.session.robot, self.session.hookup
        plan = RunPlan(
            name="rest",
            rate=usual_rate(robot),
            steps=lambda loop, _: ticks(loop, _SECONDS["rest"]),
            watch=SafetyLimits(moves=hookup.moves, raw=True),
            needed=["q", *(f"{name}.gyro" for name in robot.config.imus)],
            keeps=True,
        )

        def judge(samples: Sample) -> Verdict:
            findings = judge_rest(robot, samples, self._recording())
            for name in () if hookup.simulated else cameras.sources(robot):
                if why := cameras.check(robot, name):
                    words, fix = f"Camera {name}: {why}", "Only --mcap needs its pictures."
                    findings.append(
                        Finding(code="camera.dead", severity="note", evidence=words, fix=fix)
                    )
            return findings, rest_figures(samples)

        return plan, judge

    def _frames(self) -> tuple[RunPlan, Callable[[Sample], Verdict]]:
        robot, moves = self.session.robot, list[TiltTest]()
        plan = RunPlan(
            name="frames",
            rate=usual_rate(robot),
            steps=lambda loop, operator: tilt_sequence(loop, operator, moves),
            watch=SafetyLimits(patience=0.5),
            keeps=True,
        )
        return plan, lambda samples: judge_frames(robot, samples, self._recording(), moves)

    def _joints(self) -> tuple[RunPlan, Callable[[Sample], Verdict]]:
        robot, nudges = self.session.robot, list[JointTest]()
        plan = RunPlan(
            name="joints",
            rate=usual_rate(robot),
            steps=lambda loop, operator: nudge_each(loop, operator, self.low_torque, nudges),
            # A joint that does not move is this tier's own finding.
            watch=SafetyLimits(moves=True, follows=False),
            needed=["q", *["dq"] * (robot.law == "torque")],
            noted=noted_commands(robot),
            keeps=True,
        )

        def judge(samples: Sample) -> Verdict:
            travels = [abs(nudge.moved[nudge.joint]) for nudge in nudges]
            figures = {"joints": float(len(nudges)), "least_travel": float(min(travels))}
            return judge_joints(robot, nudges, samples["q"][0]), figures

        return plan, judge

    def _policy(self, footing: Footing) -> tuple[RunPlan, Callable[[Sample], Verdict]]:
        contract = self.contract
        assert contract is not None
        robot, aloft = contract.robot, footing in ("shadow", "suspended")
        commands = wandering(contract, 0.0 if aloft else SHARES[footing], self.seed)
        plan = policy_plan(contract, footing, commands, _SECONDS[footing], self.seed)

        def in_shadow(samples: Sample) -> Verdict:
            commands = samples[command_key(robot)]
            pull = (
                commands[0]
                if robot.law == "torque"
                else robot.stiffness() * (commands[0] - robot.home)
            )
            figures = {
                "greatest_action": np.abs(samples["a"]).max(),
                "first_torque": np.abs(pull).max(),
            }
            return judge_shadow(contract, samples["obs"]), {k: float(x) for k, x in figures.items()}

        def in_charge(samples: Sample) -> Verdict:
            held = replace(contract, robot=robot.on_stand()) if aloft else contract
            log = under_control(read_logs(self.session.logs[-1])[0])
            subject = DiagnosisInput(held.robot, held.actions, held, held.rate)
            found = run_diagnosis(subject, [log], True, self.seed, silent).result.findings
            findings = [
                each if each.code in _GATING else replace(each, severity="note")
                for each in found
                if each.code != "timing.synthetic"
            ]
            peaks = {
                key: np.abs(samples[key]).max()
                for key in ("dq", "torque", "temperature")
                if key in samples
            }
            figures = {f"greatest_{key}": float(x) for key, x in peaks.items()}
            return findings, figures | {"torque_share": plan.torque_share}

        return replace(plan, keeps=True), in_shadow if footing == "shadow" else in_charge

    def _recording(self) -> Trajectory:
        return read_trajectory(read_logs(self.session.logs[-1])[0], self.session.robot, None)
