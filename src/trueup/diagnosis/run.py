"""A whole diagnosis: the signal checks, then the replay, then validation in closed loop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from trueup.dataset.consistency.angles import out_of_range
from trueup.dataset.consistency.targets import copied_targets, shifted_targets
from trueup.dataset.infer_config import GUESSED_GAINS, infer_servos, is_from_a_stand
from trueup.dataset.load import Dataset
from trueup.dataset.trajectory import Trajectory
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.coverage import ruled_out, unchecked
from trueup.diagnosis.inputs import DiagnosisInput
from trueup.diagnosis.model_based.ranking import rank_causes
from trueup.diagnosis.model_based.run import check_against_model, is_driven, replay_needs
from trueup.diagnosis.plots import Plot
from trueup.diagnosis.result import DiagnoseResult, Resolution, Scope, summarise
from trueup.diagnosis.signal_checks.action_checks import check_roughness
from trueup.diagnosis.signal_checks.bus_checks import check_bus, has_bus
from trueup.diagnosis.signal_checks.run import CheckedLog, run_signal_checks
from trueup.diagnosis.signal_checks.sensor_checks import check_heat
from trueup.diagnosis.signal_checks.single_joint_checks import check_single_joint
from trueup.diagnosis.signal_checks.slack_checks import check_slack
from trueup.diagnosis.signal_checks.symptoms import visible_symptoms, with_suspects
from trueup.diagnosis.signal_checks.touch_checks import check_touch
from trueup.faults import FAULTS
from trueup.logs.log import Log
from trueup.logs.phases import is_our_own
from trueup.logs.units import unit_of
from trueup.parallel.threads import physics_first
from trueup.progress import Progress, part_of
from trueup.robot.load import DEEP_OVERLAP
from trueup.robot.robot import Robot


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The result of a diagnosis, with the data that its report shows."""

    result: DiagnoseResult
    plots: list[Plot]
    """The evidence for each finding, in the same order."""
    trajectories: list[Trajectory]


def diagnose_dataset(
    inputs: DiagnosisInput,
    dataset: Dataset,
    quick: bool,
    seed: int,
    progress: Progress,
    against: Dataset | None = None,
) -> Diagnosis:
    """Adapt the model to one robot's logs, and diagnose them.

    It reads no file, so a worker can run it.
    """
    (robot, logs), contract = dataset, inputs.contract
    if robot is not None:
        if robot.floating and all(is_our_own(x) and is_from_a_stand(robot, x) for x in logs):
            robot, contract = robot.on_stand(), None
        if not robot.floating and robot.overlaps(DEEP_OVERLAP):
            # The real links pass each other, and the model's contact would be taken for a load.
            robot = robot.without_contacts()
        robot = infer_servos(robot, logs)
        inputs = inputs._replace(gains_are_guessed=GUESSED_GAINS in robot.warnings)
    inputs = inputs._replace(robot=robot, contract=contract)
    diagnosis = run_diagnosis(inputs, logs, quick, seed, progress)
    earlier = [*(robot.warnings if robot else ()), *(x for log in logs for x in log.warnings)]
    return replace(diagnosis, result=diagnosis.result.after_warnings(earlier))


@physics_first()
def run_diagnosis(
    inputs: DiagnosisInput, logs: Sequence[Log], quick: bool, seed: int, progress: Progress
) -> Diagnosis:
    """Run every check on the logs. With `quick`, run only those that need no simulation."""
    output, checked, robot = CheckOutput(), [], inputs.robot
    if inputs.gains_are_guessed:
        output.notes_only = {"servo.gain", "servo.damping"}
    bus, undecoded = [], []
    for at, log in enumerate(logs):
        progress("Checking the signals", 0.1 * at / len(logs))
        output.logs = (log.name,)
        bus += check_bus(output, log)
        if has_bus(log) and not any(map(unit_of, log.channels)):
            undecoded.append(Trajectory.of_times(log, robot))
        else:
            checked.append(run_signal_checks(output, log, inputs))
    output.logs = tuple(log.name for log in logs)
    quick = quick or not checked
    if undecoded:
        output.warnings.append("Only the CAN frames' timing was read. [driver.can] decodes joints.")
    latency = None
    if robot is not None and checked:
        standing = [each.standing for each in checked]
        robot = robot.with_values(check_slack(output, robot, standing))
        check_touch(output, robot, standing)
        output.logs = tuple(log.name for log in logs)
    modelled = check_against_model(robot, checked, quick, seed, part_of(progress, 0.1, 0.8))
    output.update(modelled.output)
    checked, latency = modelled.logs, modelled.latency
    for each in checked:
        output.logs = (each.trajectory.log.name,)
        if not quick and robot is not None and not replay_needs(robot, each.trajectory):
            jitter = check_single_joint(output, each.trajectory, each.excluded)
            latency = replace(latency, jitter=jitter) if latency and jitter else latency
        check_heat(output, each.standing)
        check_roughness(output, each.standing, any(s.code == "jitter" for s in each.symptoms))
    symptoms = [with_suspects(symptom, output) for each in checked for symptom in each.symptoms]
    trajectories = [each.trajectory for each in checked] + undecoded
    contract, ranking = None if quick else inputs.contract, part_of(progress, 0.8, 1)
    details, symptoms = rank_causes(
        output.merged(), symptoms, contract, trajectories, modelled.fitted, seed, ranking
    )
    findings = tuple(detail.finding for detail in details)
    remaining = unchecked(output, trajectories)
    obstacle = _obstacle(output, robot, checked)
    scope = Scope(
        symptoms=visible_symptoms([each.trajectory for each in checked]),
        bus_only=not checked,
        obstacle=obstacle,
        replayed=modelled.replayed,
        is_whole=not remaining,
    )
    has_faults = any(finding.severity == "fault" for finding in findings)
    result = DiagnoseResult(
        passed=not (obstacle or has_faults or any(s.code == "fall" for s in symptoms)),
        inconclusive=obstacle,
        summary=summarise(symptoms, findings, scope),
        symptoms=tuple(symptoms),
        findings=findings,
        unchecked=remaining,
        ruled_out=ruled_out(output, trajectories),
        resolution=tuple(
            Resolution(code=code, value=output.resolution[code], unit=FAULTS[code].unit)
            for code in ruled_out(output, trajectories)
            if code in output.resolution
        ),
        latency=latency,
        warnings=tuple(output.warnings),
        bus=tuple(bus),
        fitted=modelled.fitted,
    )
    return Diagnosis(result, [detail.plot for detail in details], trajectories)


def _obstacle(
    output: CheckOutput, robot: Robot | None, checked: Sequence[CheckedLog]
) -> str | None:
    """Return why no log could be compared with the robot's model, if none could."""
    if robot is None or not checked:
        return None
    with_angles = [each.trajectory for each in checked if each.trajectory.q is not None]
    if not with_angles:
        return "no joint angles were read"
    for compare, obstacle in (
        (out_of_range, "the angles lie outside the model's ranges"),
        (copied_targets, "the targets are copies of the angles"),
        (shifted_targets, "the targets are not on the angles' clock"),
    ):
        found = [x.error(each.log) for each in with_angles for x in compare(each)]
        if len(found) == len(with_angles) and not output.faults():
            output.warnings.append(str(found[0]))
            return obstacle
    if not any(is_driven(robot, each) for each in with_angles):
        return "no commands were read, so nothing shows how well the servos follow them"
    if robot.floating and all(each.quaternion is None for each in with_angles):
        return "the model's base is free, and no attitude was read to show what it did"
    return None
