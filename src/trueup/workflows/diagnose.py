"""`diagnose`: from a hardware log to the cause."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from trueup.dataset.infer_config import GUESSED_GAINS, infer_servos, is_from_a_stand
from trueup.dataset.load import Dataset, input_paths
from trueup.dataset.selection import with_unique_names
from trueup.diagnosis.result import DiagnoseResult
from trueup.diagnosis.run import Diagnosis, run_diagnosis
from trueup.diagnosis.signal_checks.run import DiagnosisInput
from trueup.errors import TrueupError, check_seed
from trueup.files import PathLike, check_output, output_folder
from trueup.logs.loading import LogSources
from trueup.logs.phases import is_our_own
from trueup.parallel.pools import using_ray
from trueup.policy.actions import ActionProcessor
from trueup.policy.contract import Contract, load_action_processor, load_contract
from trueup.progress import Progress, silent
from trueup.report.diagnosis_page import diagnosis_page
from trueup.robot.load import DEEP_OVERLAP, RobotSource, load_robot
from trueup.robot.robot import Robot
from trueup.to_json import record_text
from trueup.workflows.inputs import load_dataset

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
    ray: str | None = None,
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
        ray: `local`, or the address of a Ray cluster, to spread the work over.
        progress: Called with what is being done and the share that is behind, 0 to 1.

    Raises:
        TrueupError: If an input cannot be used. Nothing is written then.
    """
    check_seed(seed)
    subject, warnings = load_subject(robot, set)
    dataset = subject_dataset(subject, logs)
    if out is not None:
        check_output(Path(out), force, input_paths(subject.robot, dataset.logs))
    with using_ray(ray):
        inquiry = inquire(subject, dataset, quick, seed, progress or silent)
    result = replace(inquiry.result, warnings=_once(warnings, inquiry.result.warnings))
    if out is not None:
        page = diagnosis_page(result, inquiry.plots, inquiry.recordings)
        with output_folder(Path(out), force) as folder:
            (folder / "report.html").write_text(page, encoding="utf-8", errors="replace")
            (folder / "diagnosis.json").write_text(record_text(result, FORMAT), encoding="utf-8")
    return result


def load_subject(
    robot: RobotSource | None, pins: Mapping[str, float] | None
) -> tuple[DiagnosisInput, list[str]]:
    """With the warnings that loading it gave."""
    warnings: list[str] = []
    if robot is None:
        if pins:
            raise TrueupError("--set changes a robot's parameters, and no ROBOT was given.")
        return DiagnosisInput(None, None, None, None), warnings
    robot, contract, path = _with_policy(load_robot(robot, pins), warnings)
    rate = contract.rate if contract else robot.config.policy.rate
    return DiagnosisInput(robot, path, contract, rate), warnings


def subject_dataset(subject: DiagnosisInput, sources: LogSources) -> Dataset:
    dataset = load_dataset(subject.robot, sources, "diagnosis", rate=subject.rate, with_fall=True)
    return dataset._replace(logs=with_unique_names(dataset.logs))


def inquire(
    subject: DiagnosisInput, dataset: Dataset, quick: bool, seed: int, progress: Progress
) -> Diagnosis:
    """Diagnose one robot. It reads no file, so a worker can."""
    (robot, logs), contract = dataset, subject.contract
    if robot is not None:
        if robot.floating and all(is_our_own(x) and is_from_a_stand(robot, x) for x in logs):
            robot, contract = robot.on_stand(), None
        if not robot.floating and robot.overlaps(DEEP_OVERLAP):
            # The real links pass each other, and the model's contact would be taken for a load.
            robot = robot.without_contacts()
        robot = infer_servos(robot, logs)
        subject = subject._replace(gains_are_guessed=GUESSED_GAINS in robot.warnings)
    subject = subject._replace(robot=robot, contract=contract)
    inquiry = run_diagnosis(subject, logs, quick, seed, progress)
    earlier = (robot.warnings if robot else (), *(log.warnings for log in logs))
    warnings = _once(*earlier, inquiry.result.warnings)
    return replace(inquiry, result=replace(inquiry.result, warnings=warnings))


def _once(*groups: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(warning for group in groups for warning in group))


def _with_policy(
    robot: Robot, warnings: list[str]
) -> tuple[Robot, Contract | None, ActionProcessor | None]:
    """As much of the policy as there is. An absent file costs only the checks that need it."""
    config = robot.config.policy
    if config.file is not None and (robot.folder / config.file).exists():
        contract = load_contract(robot)
        warnings += contract.warnings
        return contract.robot, contract, contract.actions
    if config.file is not None:
        warnings.append(f"{robot.folder / config.file}: no such file, so the policy is not run.")
        without = config.model_copy(update={"file": None})
        robot = replace(robot, config=robot.config.model_copy(update={"policy": without}))
    return robot, None, None if config.action_scale is None else load_action_processor(robot)[0]
