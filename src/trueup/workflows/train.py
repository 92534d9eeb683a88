"""`train`: fine-tune a robot's policy on its twin, or train a new one."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from trueup.dataset.load import input_paths
from trueup.errors import TrueupError, check_seed, listing
from trueup.experiments.experiment_log import ExperimentLog, kept
from trueup.experiments.iteration import Iteration
from trueup.files import PathLike, output_file, output_folder
from trueup.parallel.pools import using_ray
from trueup.progress import Progress, silent
from trueup.robot.load import RobotSource, load_robot
from trueup.robot.robot import Robot
from trueup.robot.twin import write_twin
from trueup.sim.ranges import stale_ranges
from trueup.tasks.choice import find_task
from trueup.tasks.task import Gait, Task
from trueup.tasks.walking import Walking
from trueup.to_json import record_text
from trueup.training.folders import (
    RECORD,
    TRAINING,
    copy_run,
    find_checkpoint,
    hashes_in,
    remove_run,
    running_folder,
    update_twin,
)
from trueup.training.scoring import evaluate_policy, measure_gait
from trueup.training.twin import trained_ranges, write_trained

if TYPE_CHECKING:
    from trueup.training.job import TrainJob

FORMAT = 1
NO_TRAINER = "Training needs the train extra. In trueup's clone: pip install '.[train]'"
_GAIT_SLACK = 0.3
_BARELY_WALKS = 0.3
"""A score: standing still earns 0, and following every command exactly earns 1."""


@dataclass(frozen=True, kw_only=True)
class TrainResult:
    improved: bool
    """If not, the twin has the policy that it was given."""
    method: str
    """`fine-tuned`, `distilled` and then fine-tuned, or `scratch`."""
    before: Mapping[str, float | None] | None
    """The given policy's metrics on the twin; None from scratch."""
    after: Mapping[str, float | None]
    """The trained policy's."""
    gait_before: Gait | None
    """Of the given policy, in the model that suits it best."""
    gait_after: Gait | None
    iterations: int
    samples: int
    samples_per_second: float
    interrupted: bool
    seed: int
    device: str
    rollout_workers: int = 1
    """A seed repeats a run only with as many, and if none of them dies."""
    ranges: Mapping[str, tuple[float, float]]
    """What training drew from, by parameter name or pattern."""
    out: Path
    files: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The SHA-256 of each file of the twin, by which a resumed run tells the user's changes."""
    iteration: str | None = None
    """Its name in the project's record, if there is one."""
    warnings: tuple[str, ...]


def train(
    robot: RobotSource,
    *,
    out: PathLike,
    task: str | type[Task] | None = None,
    minutes: float = 10.0,
    iterations: int | None = None,
    scratch: bool = False,
    add_inputs: Sequence[str] = (),
    adversarial: bool = False,
    resume: bool = False,
    set: Mapping[str, float] | None = None,
    seed: int = 0,
    force: bool = False,
    keep: bool = True,
    ray: str | None = None,
    progress: Progress | None = None,
) -> TrainResult:
    """Train a policy with PPO. A KeyboardInterrupt ends the learning early, and keeps its result.

    Args:
        robot: A Robot, a twin's folder, a robot.toml, a model file or a built-in name.
        out: A folder for the twin, with policy.onnx. Until then, `OUT.training` holds the run.
        task: `walk`, `stand_up`, `baoding`, `file.py:Class` or a Task; by default robot.toml's.
        minutes: For the whole run, with the time before any `resume`.
        iterations: Stop after this many instead. With the same seed, it repeats a run.
        scratch: Train a new network.
        add_inputs: Observation terms to add, such as `motor_temperature`.
        adversarial: Draw parameter values more often where the policy does worst.
        resume: Go on from the checkpoint of a run that was killed, or that is in `out`. Your
            own files and changes in `out` are kept.
        set: Parameter values, by name or pattern, that are not randomised.
        seed: Of all chance.
        force: Replace `out`, and any unfinished run.
        keep: Add the result to the record, if the working folder is in a project.
        ray: `local`, or the address of a Ray cluster, to spread the work over.
        progress: Called with what is being done and the share that is behind, 0 to 1.

    Raises:
        TrueupError: If an input cannot be used.
    """
    check_seed(seed)
    if not 0 < minutes < float("inf") or (iterations is not None and iterations < 1):
        raise TrueupError("--minutes and --iterations must be above 0.")
    if not can_train():
        raise TrueupError(NO_TRAINER)
    from trueup.training.job import TrainJob, TrainOptions

    robot, out = load_robot(robot, set), Path(out)
    order = TrainOptions(
        robot=robot,
        task=find_task(task or robot.config.task.name.replace(":", " ")),
        scratch=scratch,
        inputs=add_inputs,
        adversarial=adversarial,
        seed=seed,
    )
    running, checkpoint = running_folder(out), find_checkpoint(out, resume, force, _inputs(robot))
    with using_ray(ray), tempfile.TemporaryDirectory() as workshop:
        job = TrainJob(order, Path(workshop), progress or silent)
        job.prepare(checkpoint)
        try:
            if checkpoint != running:
                remove_run(running)
                if checkpoint:
                    copy_run(checkpoint, running)
            job.learn(running, minutes, iterations)
            result = _deliver(job, out, resume, force, seed)
            remove_run(running)
        except OSError as error:
            place = error.filename or running
            raise TrueupError(f"{place}: cannot be written ({error.strerror}).") from error
    options = {"scratch": scratch, "add_inputs": list(add_inputs), "adversarial": adversarial}

    def note(keeper: ExperimentLog) -> Iteration:
        return keeper.add_training(keeper.entry(robot), result, task, options | {"resumed": resume})

    return kept(result, note, robot, progress) if keep else result


def can_train() -> bool:
    return bool(find_spec("torch") and find_spec("rsl_rl"))


def _inputs(robot: Robot) -> list[Path]:
    """A robot.toml may name the policy that is yet to be trained."""
    policy = robot.config.policy
    if policy.file is not None and not (robot.folder / policy.file).exists():
        without = policy.model_copy(update={"file": None})
        robot = replace(robot, config=robot.config.model_copy(update={"policy": without}))
    return input_paths(robot, [])


def _deliver(job: "TrainJob", out: Path, resume: bool, force: bool, seed: int) -> TrainResult:
    """Write the twin, its record and the checkpoint. A resumed run updates its own folder."""
    in_place = resume and not force and (out / RECORD).exists()
    with tempfile.TemporaryDirectory() if in_place else output_folder(out, force) as scratch:
        result = replace(_finish(job, folder := Path(scratch), seed), out=out)
        result = replace(result, files=hashes_in(folder))
        if in_place:
            result = replace(result, warnings=(*result.warnings, *update_twin(out, folder)))
            folder = out
        with output_file(folder / RECORD, force=True) as draft:
            draft.write_text(record_text(result, FORMAT, "out", "iteration"), encoding="utf-8")
        copy_run(running_folder(out), folder / TRAINING)
    return result


def _finish(job: "TrainJob", folder: Path, seed: int) -> TrainResult:
    start, lesson = job.best()
    after, given = evaluate_policy(lesson, seed), job.given
    improved = job.before is None or after.beats(job.before)
    kept = None if lesson.from_scratch else lesson.gait
    gait = measure_gait(lesson, seed)[0] if issubclass(lesson.task, Walking) else None
    warnings = [*start.robot.warnings, *(given.warnings if given else ())]
    if stale := stale_ranges(start.robot):
        warnings.append(
            f"The robot's own {listing(stale, 3)} lies outside its range under [ranges], so "
            "training never met it. Move or remove that range."
        )
    if improved or given is None:
        write_trained(start, lesson, folder)
    else:
        write_twin(given.robot, folder)
    if improved and given and given.inputs != lesson.contract.inputs:
        warnings.append(
            f"The policy now takes {lesson.contract.inputs} inputs, not {given.inputs}. The robot "
            "must feed it as the new robot.toml says."
        )
    if lesson.from_scratch and lesson.task is Walking and after.score < _BARELY_WALKS:
        warnings.append(
            "The policy does not follow its commands yet. A new one needs 20 minutes or more: go "
            "on with --resume and more --minutes."
        )
    if improved and kept and not (gait and _alike(gait, kept)):
        warnings.append(f"The gait has changed by over {_GAIT_SLACK:.0%}. Train for longer.")
    return TrainResult(
        improved=improved,
        method=job.method,
        before=job.before.metrics if job.before else None,
        after=after.metrics,
        gait_before=kept,
        gait_after=gait,
        iterations=job.learner.iterations,
        samples=job.learner.samples,
        samples_per_second=job.rate,
        interrupted=job.interrupted,
        seed=seed,
        device=job.learner.device,
        rollout_workers=job.learner.workers,
        ranges=trained_ranges(lesson),
        out=folder,
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _alike(gait: Gait, other: Gait) -> bool:
    ratios = gait.step_height / other.step_height, gait.cadence / other.cadence
    return all(abs(ratio - 1) <= _GAIT_SLACK for ratio in ratios)
