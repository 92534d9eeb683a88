"""`fit`: from a model and logs to a twin that is proven on held-out data."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from trueup.dataset.load import input_paths
from trueup.dataset.segments import informative_segments
from trueup.experiments.experiment_log import ExperimentLog, kept
from trueup.experiments.iteration import Iteration
from trueup.files import PathLike, check_output, output_folder
from trueup.identification.estimators.thermal import shows_heat
from trueup.identification.job import FitJob
from trueup.identification.options import FitOptions
from trueup.identification.result import FitResult
from trueup.identification.torque_job import TorqueJob, lacks_commands
from trueup.identification.track_job import TrackJob, check_following
from trueup.logs.loading import LogSources
from trueup.logs.log import Log
from trueup.parallel.pools import using_ray
from trueup.parallel.threads import physics_first
from trueup.progress import Progress
from trueup.robot.load import RobotSource, load_robot
from trueup.workflows.inputs import load_dataset


def fit(
    robot: RobotSource,
    logs: LogSources,
    *,
    validate: LogSources | None = None,
    out: PathLike | None = None,
    set: Mapping[str, float] | None = None,
    mass: float | None = None,
    also: str | Sequence[str] = (),
    bayes: bool = False,
    residual: bool = False,
    track: str | Sequence[str] = (),
    follow: bool = False,
    seed: int = 0,
    force: bool = False,
    keep: bool = True,
    ray: str | None = None,
    progress: Progress | None = None,
) -> FitResult:
    """Identify a robot's parameters from logs of it on a stand, on its feet or hanging.

    A KeyboardInterrupt during the search ends it early, and the best fit so far is returned.

    Args:
        robot: A Robot, a twin's folder, a robot.toml, a model file or a built-in name.
        logs: Files, folders, glob patterns or Logs to fit.
        validate: Logs that are only scored. By default, about a quarter of `logs` is held out.
        out: A folder for the twin, with `report.html` and `fit.json`.
        set: Parameter values, by name or pattern, that the fit leaves alone and the twin keeps.
        mass: The whole robot's weighed mass, kg, which the twin then has.
        also: More to try, of `com`, `inertia`, `gear`, `length` and `spring`. Each takes time.
        bayes: Also draw from the posterior: `result.posterior`, and `posterior.json` in `out`.
        residual: Also train a small network for the torque that the physical model lacks.
        track: Parameters, by name or pattern, to follow through the logs in place of a search.
        follow: Go on tracking as the logs grow, until Ctrl-C or until they stop for a minute.
        seed: The same seed gives the same twin.
        force: Replace `out` if it is not empty.
        keep: Add the twin in `out` to the record, if the working folder is in a project.
        ray: `local`, or the address of a Ray cluster, to spread the work over.
        progress: Called with what is being done and the share that is behind, 0 to 1.

    Raises:
        TrueupError: If an input cannot be used. Nothing is written then.
    """
    options = FitOptions(
        set=dict(set or {}),
        mass=mass,
        also=[also] if isinstance(also, str) else list(also),
        bayes=bayes,
        residual=residual,
        track=[track] if isinstance(track, str) else list(track),
        seed=seed,
    )
    if follow:
        check_following(options, logs, out)
    nominal, given = load_dataset(load_robot(robot), logs, "replay")
    held = [] if validate is None else load_dataset(nominal, validate, "replay").logs
    if out is not None:
        check_output(Path(out), force, input_paths(nominal, [*given, *held]))
    kind = TrackJob if track else TorqueJob if lacks_commands(nominal, given) else FitJob
    stays_whole = track or nominal.config.bench or (not nominal.floating and shows_heat(given))
    fitted = given if stays_whole else _shortened(given, held)
    job = kind(nominal, fitted, held, options, progress)
    with using_ray(ray), physics_first():
        job.search()
        if out is None:
            with tempfile.TemporaryDirectory() as scratch:
                return job.save(Path(scratch))
        with output_folder(Path(out), force) as folder:
            result = job.save(folder)
        if follow and isinstance(job, TrackJob):
            result = job.follow(logs, Path(out), result)
    result = replace(result, out=Path(out), twin=load_robot(Path(out, "robot.toml")))

    def note(keeper: ExperimentLog) -> Iteration:
        return keeper.add_fit(keeper.entry(nominal), result, given, held, options)

    return kept(result, note, nominal, progress) if keep else result


def _shortened(logs: list[Log], held: list[Log]) -> list[Log]:
    """A log that is also held out stays whole, so that the job knows it and leaves it out."""
    marks = {log.fingerprint() for log in held}
    repeats = [log for log in logs if marks and log.fingerprint() in marks]
    unseen = [log for log in logs if log not in repeats]
    stretches = informative_segments(unseen)
    if stretches == unseen:
        return logs
    kept, given = (
        sum(float(x.clock[-1] - x.clock[0]) for x in each) for each in (stretches, unseen)
    )
    warnings = [warning for log in logs for warning in log.warnings]
    warnings.append(f"Of {given:.0f} s of logs, the most informative {kept:.0f} s were used.")
    return [replace(stretches[0], warnings=tuple(warnings)), *stretches[1:], *repeats]
