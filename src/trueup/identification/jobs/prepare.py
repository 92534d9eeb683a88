"""The entry point of identification, which chooses the kind of fit and checks its inputs."""

from dataclasses import replace

from trueup.dataset.segments import informative_segments
from trueup.identification.estimators.thermal import shows_heat
from trueup.identification.jobs.replay_job import FitJob
from trueup.identification.jobs.torque_job import TorqueJob, lacks_commands
from trueup.identification.jobs.track_job import TrackJob
from trueup.identification.options import FitOptions
from trueup.logs.log import Log
from trueup.progress import Progress
from trueup.robot.robot import Robot


def prepare_fit(
    robot: Robot, logs: list[Log], held_out: list[Log], options: FitOptions, progress: Progress
) -> FitJob:
    """Check the inputs of a fit, and return the job that carries it out.

    Call the job's `search`, which a KeyboardInterrupt ends early, and then its `save`.

    Args:
        robot: The nominal model, with its joints in the order of the logs.
        logs: The logs to fit. Of long logs, only the most informative segments are used.
        held_out: The logs to validate on. If it is empty, a part of `logs` is held out.
        options: What to fit.
        progress: Receives the current step and the fraction that is done.

    Raises:
        TrueupError: If the logs or the options cannot be used.
    """
    job = TrackJob if options.track else TorqueJob if lacks_commands(robot, logs) else FitJob
    keep_whole = options.track or robot.config.bench or (not robot.floating and shows_heat(logs))
    fitted = logs if keep_whole else _shortened(logs, held_out)
    return job(robot, fitted, held_out, options, progress)


def _shortened(logs: list[Log], held_out: list[Log]) -> list[Log]:
    """Cut logs to their informative segments. One that is also held out stays recognisable."""
    fingerprints = {log.fingerprint() for log in held_out}
    repeats = [log for log in logs if fingerprints and log.fingerprint() in fingerprints]
    unseen = [log for log in logs if log not in repeats]
    segments = informative_segments(unseen)
    if segments == unseen:
        return logs
    kept, given = (
        sum(float(x.clock[-1] - x.clock[0]) for x in each) for each in (segments, unseen)
    )
    warnings = [warning for log in logs for warning in log.warnings]
    warnings.append(f"Of {given:.0f} s of logs, the most informative {kept:.0f} s were used.")
    return [replace(segments[0], warnings=tuple(warnings)), *segments[1:], *repeats]
