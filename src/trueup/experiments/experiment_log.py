"""The experiment log, to which `fit`, `calibrate`, `train`, `run` and `loop` add iterations."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from trueup.errors import TrueupError
from trueup.experiments import aspects, scores
from trueup.experiments.iteration import Change, Iteration, Step
from trueup.experiments.project import Project, find_project
from trueup.experiments.provenance import provenance
from trueup.files import hash_of
from trueup.findings import Finding
from trueup.logs.log import Log
from trueup.logs.writer import write_csv
from trueup.progress import Progress, silent
from trueup.robot.config.robot_config import TaskConfig
from trueup.robot.load import load_robot
from trueup.robot.robot import Robot
from trueup.robot.twin import copy_robot
from trueup.signals.statistics import Statistic
from trueup.tasks.task import Task

if TYPE_CHECKING:
    from trueup.identification.options import FitOptions
    from trueup.identification.result import FitResult
    from trueup.training.result import TrainResult

Result = TypeVar("Result", bound=Any)
_RESULT_FILES = ("fit.json", "posterior.json", "track.json", "calibration.json", "train.json")
_OUTSIDE_ROBOT_TOML = {"task": aspects.REWARD, "adversarial": aspects.RANDOMISATION}


def log_iteration(
    result: Result,
    add: Callable[[ExperimentLog], Iteration],
    robot: Robot,
    progress: Progress | None,
) -> Result:
    """Call `add` on the nearest project's log, and return the result with its iteration's name.

    Outside a project the result is unchanged. A failure to store it becomes a warning, so that
    no work is lost.
    """
    if (project := find_project()) is None:
        return result
    experiments = ExperimentLog(project, robot.trusts_code, progress or silent)
    try:
        project.start()
        name = add(experiments).name
    except TrueupError as error:
        return replace(result, warnings=(*result.warnings, f"It was not stored. {error}"))
    warnings = [
        f"{each.name}: {warning}" for each in experiments.added for warning in each.warnings
    ]
    return replace(result, iteration=name, warnings=(*result.warnings, *warnings))


class ExperimentLog:
    """Adds iterations to a project, with their files, changes and simulated metrics."""

    def __init__(
        self, project: Project, trust_code: bool, progress: Progress, by_loop: bool = False
    ) -> None:
        self.project, self._trust_code, self._progress = project, trust_code, progress
        self._by_loop = by_loop
        self.added: list[Iteration] = []

    def robot(self, iteration: Iteration) -> Robot:
        """Load an iteration's robot."""
        return self.project.robot(iteration, self._trust_code)

    def find_or_add(self, robot: Robot, name: str | None = None) -> Iteration:
        """Return the newest iteration that equals this robot, or add it under the most similar."""
        own = aspects.hashes(aspects.describe(robot))

        def distance(iteration: Iteration) -> int:
            return sum(iteration.hashes.get(aspect) != digest for aspect, digest in own.items())

        for nearest in sorted(self.project.iterations(), key=lambda x: (distance(x), -x.number)):
            if not distance(nearest):
                return nearest
            if self.robot(nearest).joints == robot.joints:
                return self.add(robot, nearest, "edit", name or "edit", "Changed by hand.")
        return self.add(robot, None, "start", name or "baseline", f"{robot.name}, as it was given.")

    def add(
        self,
        robot: Robot,
        parent: Iteration | None,
        step: Step,
        title: str,
        summary: str,
        *,
        source: Iteration | None = None,
        options: Mapping[str, Any] | None = None,
        inputs: Mapping[str, str] | None = None,
        findings: Sequence[Finding] = (),
        rmse: Statistic | None = None,
    ) -> Iteration:
        """Store a robot as a new iteration, and simulate its policy.

        Args:
            robot: The robot after the step.
            parent: The iteration that its changes are measured from.
            step: The kind of step that made it.
            title: The words of its name, after the number.
            summary: One sentence about the step.
            source: The step's input, if that is not the parent.
            options: The step's options, for a rerun.
            inputs: The hashes of the stored files that the step read, by path.
            findings: The findings that led to the step.
            rmse: The held-out error of a fit [rad].
        """
        self._progress("Storing the iteration", 1.0)
        options, source = dict(options or {}), source or parent
        with self.project.writing(), tempfile.TemporaryDirectory() as scratch:
            files = self.store(robot, Path(scratch))
            saved = load_robot(scratch, trust_code=self._trust_code)
            changes = aspects.changes(self.robot(parent), saved) if parent else {}
            if step == "train":
                changes = self._with_training_options(changes, parent, options)
            simulated, warnings = self._simulated(saved, parent, changes)
            if several := aspects.confounded(changes, step == "train", step in ("fit", "correct")):
                warnings.append(
                    f"It changes the {', the '.join(several[:-1])} and the {several[-1]} at once, "
                    "so a test cannot tell which mattered. `trueup compare` separates them."
                )
            iteration = Iteration(
                parent=parent.name if parent else None,
                step=step,
                summary=summary,
                source=source.name if source and step != "edit" else None,
                options=options,
                robot=files,
                inputs=inputs or {},
                hashes=aspects.hashes(aspects.describe(saved)),
                changes=changes,
                findings=tuple(findings),
                simulated=simulated | ({"rmse": rmse} if rmse else {}),
                warnings=tuple(warnings),
                by_loop=self._by_loop and step not in ("start", "edit"),
                provenance=provenance(self.project),
            )
        self.added.append(self.project.add(iteration, title))
        return self.added[-1]

    def store(self, robot: Robot, scratch: Path, prefix: str = "") -> dict[str, str]:
        """Store a robot's files through the empty folder `scratch`, and return their hashes."""
        copy_robot(robot, scratch)
        for name in _RESULT_FILES if (robot.folder / "robot.toml").exists() else ():
            if (robot.folder / name).is_file():
                shutil.copyfile(robot.folder / name, scratch / name)
        return self.project.objects.put_all(scratch, prefix)

    def store_logs(self, role: str, logs: Sequence[Log | Path]) -> dict[str, str]:
        """Store logs as `role/index/name`, with any recorder's TOML, and return their hashes."""
        files: dict[str, str] = {}
        with self.project.writing(), tempfile.TemporaryDirectory() as scratch:
            seen: set[Path] = set()
            for index, log in enumerate(logs):
                paths = [log] if isinstance(log, Path) else list(log.files)
                if not paths or not paths[0].exists():
                    assert isinstance(log, Log)
                    write_csv(log, (paths := [Path(scratch, f"log-{index}.csv")])[0])
                # A file may hold several logs.
                paths = [x for x in (*paths, paths[0].with_suffix(".toml")) if x not in seen]
                seen.update(paths)
                for each in filter(Path.exists, paths):
                    # A data set's folder may be a clone, with its `.git` and its credentials.
                    prefix = f"{role}/{index}/{each.name}"
                    files |= self.project.objects.put_all(each, prefix, hidden=False)
        return files

    def add_fit(
        self,
        source: Iteration,
        result: FitResult,
        given: Sequence[Log],
        held_out: Sequence[Log],
        options: FitOptions,
    ) -> Iteration:
        """Add the twin of a fit, with its training and held-out logs."""
        given_options = {name: value for name, value in vars(options).items() if value}
        return self.add(
            result.twin,
            source,
            "fit",
            "fit",
            result.validation.summary,
            options={**given_options, "seed": result.seed, "interrupted": result.interrupted},
            inputs=self.store_logs("logs", given) | self.store_logs("validate", held_out),
            rmse=Statistic(result.validation.after.rmse)
            if result.validation.unit == "rad"
            else None,
        )

    def add_calibration(
        self, source: Iteration, twin: Path, logs: Sequence[Log], options: Mapping[str, Any]
    ) -> Iteration:
        """Add a calibrated twin, with its logs."""
        sensors = {"imu": "IMU is", "joints": "joints are", "touch": "touch pads are"}
        return self.add(
            load_robot(twin),
            source,
            "calibrate",
            f"calibrate {options['kind']}",
            f"The {sensors[options['kind']]} calibrated.",
            options=options,
            inputs=self.store_logs("logs", logs),
        )

    def add_training(
        self,
        source: Iteration,
        result: TrainResult,
        task: str | type[Task] | None,
        options: Mapping[str, Any],
    ) -> Iteration:
        """Add a retrained twin, with the Python file of its task if it has one."""
        import torch  # Training has loaded it.

        inputs, named = dict[str, str](), task if isinstance(task, str | None) else task.__name__
        if isinstance(task, str) and (file := task.rpartition(":")[0]):
            with self.project.writing():
                inputs = self.project.objects.put_all(Path(file), "task.py")
            named = f"task.py:{task.rpartition(':')[2]} {hash_of(Path(file))[:8]}"
        outcome = "" if result.improved else ", and was no better, so the old one is kept"
        counts = {"iterations": result.iterations, "threads": torch.get_num_threads()}
        return self.add(
            load_robot(result.out),
            source,
            "train",
            "retrain",
            f"The policy was trained on {result.samples:,} samples{outcome}.",
            options={**options, "task": named, "seed": result.seed, **counts},
            inputs=inputs,
        )

    def _simulated(
        self, robot: Robot, parent: Iteration | None, changes: Mapping[str, tuple[Change, ...]]
    ) -> tuple[dict[str, Statistic], list[str]]:
        if parent and aspects.simulates_alike(changes) and "fall_rate" in parent.simulated:
            return {n: x for n, x in parent.simulated.items() if n != "rmse"}, []
        self._progress("Walking in simulation", 1.0)
        try:
            return scores.simulate(robot), []
        except TrueupError as error:
            cause = str(error).replace(f"{robot.folder}{os.sep}", "")
            return {}, [f"Its policy could not be simulated. {cause}"]

    def _with_training_options(
        self,
        changes: dict[str, tuple[Change, ...]],
        parent: Iteration | None,
        options: Mapping[str, Any],
    ) -> dict[str, tuple[Change, ...]]:
        earlier = self.project.lineage(parent) if parent else []
        last = next((each.options for each in earlier if each.step == "train"), dict[str, Any]())
        for key, aspect in _OUTSIDE_ROBOT_TOML.items():
            before, after = (x.get(key) or None for x in (last, options))
            if before != after and (before, after) != (None, TaskConfig().name):
                change = Change(key=f"train --{key}", before=before, after=after)
                changes[aspect] = (change, *changes.get(aspect, ()))
        return changes
