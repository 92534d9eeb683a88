"""The whole diagnosis: checks of the signals, then physics, then proof."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from trueup.dataset.consistency.angles import out_of_range
from trueup.dataset.consistency.targets import copied_targets, shifted_targets
from trueup.dataset.selection import holds_objects
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput, Plot
from trueup.diagnosis.coverage import ruled_out, unchecked
from trueup.diagnosis.model_based.physics import check_physics
from trueup.diagnosis.model_based.proof import prove
from trueup.diagnosis.model_based.residual_analysis import Latency
from trueup.diagnosis.model_based.wiring_selection import imu_rewires, joint_rewires
from trueup.diagnosis.result import DiagnoseResult, Scope, summarise
from trueup.diagnosis.signal_checks.action_checks import check_roughness
from trueup.diagnosis.signal_checks.bus_checks import check_bus, has_bus
from trueup.diagnosis.signal_checks.fine_checks import check_fine
from trueup.diagnosis.signal_checks.mounting import MountingHypothesis
from trueup.diagnosis.signal_checks.run import CheckedLog, DiagnosisInput, run_signal_checks
from trueup.diagnosis.signal_checks.sensor_checks import check_heat
from trueup.diagnosis.signal_checks.slack_check import check_slack
from trueup.diagnosis.signal_checks.symptoms import visible_symptoms, with_suspects
from trueup.diagnosis.signal_checks.touch_checks import check_touch
from trueup.errors import TrueupError
from trueup.identification.problem.usable_segments import UsableSegments
from trueup.logs.log import Log
from trueup.logs.units import unit_of
from trueup.parallel.threads import physics_first
from trueup.progress import Progress, part_of
from trueup.robot.robot import Robot


@dataclass(frozen=True, eq=False)
class Diagnosis:
    result: DiagnoseResult
    plots: list[Plot]
    """The evidence for each finding."""
    recordings: list[Trajectory]


@physics_first()
def run_diagnosis(
    subject: DiagnosisInput, logs: Sequence[Log], quick: bool, seed: int, progress: Progress
) -> Diagnosis:
    case, examined, robot = CheckOutput(), [], subject.robot
    if subject.gains_are_guessed:
        case.notes_only = {"servo.gain", "servo.damping"}
    bus, undecoded = [], []
    for at, log in enumerate(logs):
        progress("Checking the signals", 0.1 * at / len(logs))
        case.logs = (log.name,)
        bus += check_bus(case, log)
        if has_bus(log) and not any(map(unit_of, log.channels)):
            undecoded.append(Trajectory.of_times(log, robot))
        else:
            examined.append(run_signal_checks(case, log, subject))
    case.logs = tuple(log.name for log in logs)
    quick = quick or not examined
    if undecoded:
        case.warnings.append("Only the CAN frames' timing was read. [driver.can] decodes joints.")
    latency = None
    if robot is not None and examined:
        standing = [each.standing for each in examined]
        robot = robot.with_values(check_slack(case, robot, standing))
        check_touch(case, robot, standing)
        case.logs = tuple(log.name for log in logs)
    if robot is not None and quick and examined:
        case.replay_needs = "a run without --quick"
    elif robot is not None and not quick:
        latency = _replay(case, robot, examined, seed, part_of(progress, 0.1, 0.8))
    for each in examined:
        case.logs = (each.trajectory.log.name,)
        if not quick and robot is not None and not _replay_needs(robot, each.trajectory):
            jitter = check_fine(case, each.trajectory, each.excluded)
            latency = replace(latency, jitter=jitter) if latency and jitter else latency
        check_heat(case, each.standing)
        check_roughness(case, each.standing, any(s.code == "jitter" for s in each.symptoms))
    symptoms = [with_suspects(symptom, case) for each in examined for symptom in each.symptoms]
    leads = case.merged()
    if subject.contract is not None and not subject.contract.unstated and not quick:
        worst = max(examined, key=lambda each: len(each.symptoms)).trajectory
        delay, proving = latency.mean if latency else None, part_of(progress, 0.8, 1)
        leads = prove(leads, symptoms, subject.contract, worst, delay, seed, proving)
    findings = tuple(lead.finding for lead in leads)
    recordings = [each.trajectory for each in examined] + undecoded
    open_ = unchecked(case, recordings)
    obstacle = _obstacle(case, robot, examined)
    scope = Scope(
        symptoms=visible_symptoms([each.trajectory for each in examined]),
        bus_only=not examined,
        obstacle=obstacle,
        replayed=case.replayed,
        is_whole=not open_,
    )
    has_faults = any(finding.severity == "fault" for finding in findings)
    result = DiagnoseResult(
        passed=not (obstacle or has_faults or any(s.code == "fall" for s in symptoms)),
        inconclusive=obstacle,
        summary=summarise(symptoms, findings, scope),
        symptoms=tuple(symptoms),
        findings=findings,
        unchecked=open_,
        ruled_out=ruled_out(case, recordings),
        latency=latency,
        warnings=tuple(case.warnings),
        bus=tuple(bus),
    )
    return Diagnosis(result, [lead.plot for lead in leads], recordings)


def _replay(
    case: CheckOutput, robot: Robot, examined: Sequence[CheckedLog], seed: int, progress: Progress
) -> Latency | None:
    usable = [each for each in examined if not _replay_needs(robot, each.trajectory)]
    if not usable:
        case.replay_needs = _replay_needs(robot, examined[0].trajectory)
        return None
    try:
        stretches = UsableSegments(robot, usable)
    except TrueupError as error:
        case.warnings.append(f"Physical causes were not tried. {error}")
        return None
    if not stretches.segments:
        case.replay_needs = "a stretch in which the robot is upright and every joint follows"
        return None
    rewires = list(joint_rewires(robot, usable[0].standing))
    if robot.floating:
        assumed = usable[0].mounting
        rewires += imu_rewires(
            MountingHypothesis(assumed.axes.T).undone(usable[0].trajectory), assumed
        )
    scale_is_open = all(
        each.trajectory.target is None and each.trajectory.intended is not None for each in usable
    )
    case.replayed = True
    return check_physics(case, stretches, rewires, scale_is_open, seed, progress)


def _replay_needs(robot: Robot, recording: Trajectory) -> str | None:
    if recording.q is None or not _is_driven(robot, recording):
        return "q0, ... and target0, ...; or a0, ... and `action_scale` in robot.toml"
    if holds_objects(robot, recording.log):
        return "a log with the hand empty, as from `trueup record --motion policy`"
    if robot.floating and recording.quaternion is None:
        return 'imu_qw to imu_qz; or base = "fixed" in robot.toml, if it hung on a stand'
    if any(copied_targets(recording)) or any(shifted_targets(recording)):
        return "the targets as they were sent, and when"
    return "angles in radians, within the model's ranges" if any(out_of_range(recording)) else None


def _obstacle(case: CheckOutput, robot: Robot | None, examined: Sequence[CheckedLog]) -> str | None:
    """Why no log could be compared with the robot's model, if none could."""
    if robot is None or not examined:
        return None
    with_angles = [each.trajectory for each in examined if each.trajectory.q is not None]
    if not with_angles:
        return "no joint angles were read"
    for compare, obstacle in (
        (out_of_range, "the angles lie outside the model's ranges"),
        (copied_targets, "the targets are copies of the angles"),
        (shifted_targets, "the targets are not on the angles' clock"),
    ):
        found = [x.error(each.log) for each in with_angles for x in compare(each)]
        if len(found) == len(with_angles) and not case.faults():
            case.warnings.append(str(found[0]))
            return obstacle
    if not any(_is_driven(robot, each) for each in with_angles):
        return "no commands were read, so nothing shows how well the servos follow them"
    if robot.floating and all(each.quaternion is None for each in with_angles):
        return "the model's base is free, and no attitude was read to show what it did"
    return None


def _is_driven(robot: Robot, recording: Trajectory) -> bool:
    by_torque = robot.law == "torque" and recording.torque is not None
    return recording.sent is not None or recording.intended is not None or by_torque
