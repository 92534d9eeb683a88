"""`diagnose`: from a hardware log to the cause."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from trueup.diagnosis.action_checks import check_roughness
from trueup.diagnosis.case import Case
from trueup.diagnosis.codes import CODES
from trueup.diagnosis.examine import Examined, examine
from trueup.diagnosis.leftovers import Latency
from trueup.diagnosis.mounting import Mounting
from trueup.diagnosis.physics import check_physics
from trueup.diagnosis.proof import prove
from trueup.diagnosis.replays import Stretches
from trueup.diagnosis.result import DiagnoseResult, summarise
from trueup.diagnosis.screening import imu_rewires, joint_rewires
from trueup.diagnosis.sensor_checks import check_heat
from trueup.diagnosis.symptoms import with_suspects
from trueup.diagnosis.unit_checks import is_in_range
from trueup.errors import TrueupError
from trueup.files import PathLike, check_output, output_folder
from trueup.findings import Unchecked
from trueup.logs.readers import LogSources, read_logs
from trueup.policy.actions import ActionPath
from trueup.policy.contract import Contract, load_action_path, load_contract
from trueup.progress import Progress, part_of, silent
from trueup.report.diagnosis_page import diagnosis_page
from trueup.report.plain_data import record_text
from trueup.robot.load import RobotSource, load_robot
from trueup.robot.robot import Robot
from trueup.sim.adapt import adapt_servos
from trueup.workflows.inputs import check_seed, input_paths, named_apart

FORMAT = 1


def diagnose(
    robot: RobotSource | None,
    logs: LogSources,
    *,
    out: PathLike | None = None,
    quick: bool = False,
    set: Mapping[str, float] | None = None,
    seed: int = 0,
    force: bool = False,
    progress: Progress | None = None,
) -> DiagnoseResult:
    """Find a robot's symptoms in its logs, and rank their causes.

    Args:
        robot: A Robot, a twin's folder, a robot.toml, a model file or a built-in name. With None,
            only the checks that need no model are run.
        logs: Files, folders, glob patterns or Logs, of one robot in one state of repair.
        out: A folder for report.html and diagnosis.json.
        quick: Run only the checks that need no physics.
        set: Parameter values that are known, by name or pattern. They are not suspected.
        seed: The same seed gives the same result.
        force: Replace `out` if it is not empty.
        progress: Called with what is being done and the share that is behind, 0 to 1.

    Raises:
        TrueupError: If an input cannot be used. Nothing is written then.
    """
    check_seed(seed)
    if robot is None and set:
        raise TrueupError("--set changes a robot's parameters, and no ROBOT was given.")
    progress, warnings = progress or silent, list[str]()
    contract = path = rate = None
    if robot is not None:
        robot, contract, path = _with_policy(load_robot(robot, set), warnings)
        rate = contract.rate if contract else robot.config.policy.rate
    logs = named_apart(read_logs(logs, robot and robot.config.log.rename, rate=rate))
    if out is not None:
        check_output(Path(out), force, input_paths(robot, logs))
    if robot is not None:
        robot = adapt_servos(robot, logs)
        warnings += robot.warnings

    case, examined = Case(), []
    for at, log in enumerate(logs):
        progress("Checking the signals", 0.1 * at / len(logs))
        examined.append(examine(case, log, robot, path, contract, rate))
    case.logs = tuple(log.name for log in logs)
    latency = None
    if robot is not None and not quick:
        latency = _replay(case, robot, examined, seed, part_of(progress, 0.1, 0.8), warnings)
    for each in examined:
        case.logs = (each.recording.log.name,)
        check_heat(case, each.standing)
        check_roughness(case, each.standing, any(s.code == "jitter" for s in each.symptoms))
    symptoms = [with_suspects(symptom, case) for each in examined for symptom in each.symptoms]
    leads = case.merged()
    if contract is not None and not quick:
        worst = max(examined, key=lambda each: len(each.symptoms)).recording
        leads = prove(
            leads,
            symptoms,
            contract,
            worst,
            latency and latency.mean,
            seed,
            part_of(progress, 0.8, 1),
        )
    findings = tuple(lead.finding for lead in leads)
    unchecked = _unchecked(case, robot, examined, quick)
    result = DiagnoseResult(
        passed=all(s.code != "fall" for s in symptoms)
        and all(finding.severity == "note" for finding in findings),
        summary=summarise(symptoms, findings, unchecked),
        symptoms=tuple(symptoms),
        findings=findings,
        unchecked=unchecked,
        ruled_out=tuple(
            code
            for code in CODES
            if code in case.checked
            and all(f.code != code for f in findings)
            and _applies(code, robot, examined)
        ),
        latency=latency,
        warnings=tuple(dict.fromkeys([*warnings, *(w for log in logs for w in log.warnings)])),
    )
    if out is not None:
        page = diagnosis_page(
            result, [lead.plot for lead in leads], [each.recording for each in examined]
        )
        with output_folder(Path(out), force) as folder:
            (folder / "report.html").write_text(page, encoding="utf-8", errors="replace")
            (folder / "diagnosis.json").write_text(record_text(result, FORMAT), encoding="utf-8")
    return result


def _with_policy(
    robot: Robot, warnings: list[str]
) -> tuple[Robot, Contract | None, ActionPath | None]:
    """As much of the policy as there is. A file that is absent costs only the checks that need it."""
    config = robot.config.policy
    if config.file is not None and (robot.folder / config.file).exists():
        contract = load_contract(robot)
        warnings += contract.warnings
        return contract.robot, contract, contract.actions
    if config.file is not None:
        warnings.append(f"{robot.folder / config.file}: no such file, so the policy is not run.")
        without = config.model_copy(update={"file": None})
        robot = replace(robot, config=robot.config.model_copy(update={"policy": without}))
    return robot, None, None if config.action_scale is None else load_action_path(robot)[0]


def _replay(
    case: Case,
    robot: Robot,
    examined: Sequence[Examined],
    seed: int,
    progress: Progress,
    warnings: list[str],
) -> Latency | None:
    def lacks(each: Examined) -> str | None:
        recording = each.recording
        driven = (
            recording.sent is not None
            or recording.intended is not None
            or (robot.law == "torque" and recording.torque is not None)
        )
        if recording.q is None or not driven:
            return "q0, ... and target0, ...; or a0, ... and `action_scale` in robot.toml"
        if robot.floating and recording.quaternion is None:
            return 'imu_qw to imu_qz; or base = "fixed" in robot.toml, if it hung on a stand'
        return None if is_in_range(recording) else "angles in radians, within the model's ranges"

    usable = [each for each in examined if not lacks(each)]
    if not usable:
        case.replay_needs = lacks(examined[0])
        return None
    try:
        stretches = Stretches(robot, usable)
    except TrueupError as error:
        warnings.append(f"Physical causes were not tried. {error}")
        return None
    if not stretches.trials:
        case.replay_needs = "a stretch in which the robot is upright and every joint follows"
        return None
    rewires = list(joint_rewires(robot, usable[0].standing))
    if robot.floating:
        assumed = usable[0].mounting
        rewires += imu_rewires(Mounting(assumed.axes.T).undone(usable[0].recording), assumed)
    scale_is_open = all(
        each.recording.target is None and each.recording.intended is not None for each in usable
    )
    return check_physics(case, stretches, rewires, scale_is_open, seed, progress)


def _applies(code: str, robot: Robot | None, examined: Sequence[Examined]) -> bool:
    recordings = [each.recording for each in examined]
    if CODES[code].robots == "free":
        return (
            robot.floating
            if robot
            else any(r.quaternion is not None or r.gyro_body is not None for r in recordings)
        )
    if CODES[code].robots == "policy":
        return bool(robot and robot.config.policy.model_fields_set) or any(
            r.action is not None for r in recordings
        )
    return True


def _unchecked(
    case: Case, robot: Robot | None, examined: Sequence[Examined], quick: bool
) -> tuple[Unchecked, ...]:
    def needs(code: str) -> str:
        usual = CODES[code].needs
        if code not in case.needs and "a model" in usual and robot is not None:
            return (
                "a run without --quick"
                if quick
                else case.replay_needs or usual.removeprefix("a model, ").removeprefix("and ")
            )
        return case.needs.get(code, usual)

    codes = (code for code in CODES if code not in case.checked and _applies(code, robot, examined))
    return tuple(Unchecked(code=code, needs=needs(code)) for code in codes)
