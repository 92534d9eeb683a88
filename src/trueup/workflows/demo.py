"""`demo`: the whole job on a virtual duck whose true values the fit is not told."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import numpy as np

from trueup.arrays import Floats
from trueup.evaluation.fidelity import Fidelity
from trueup.files import PathLike, output_folder
from trueup.identification.result import FitResult
from trueup.logs.log import Log
from trueup.logs.readers import read_logs
from trueup.logs.writer import write_csv
from trueup.progress import Progress
from trueup.robot.load import BUILTIN, load_robot
from trueup.robot.robot import Robot
from trueup.sim.virtual import record
from trueup.workflows.fit_job import FitJob
from trueup.workflows.inputs import check_seed

_PERIOD = 0.02
_SECONDS = 12.0
_SWING = 0.3
"""The most that a target leaves home, rad."""
_FACTORS = {
    "kt": (0.8, 0.92),
    "armature": (1.2, 1.6),
    "damping": (1.5, 2.5),
    "friction": (2.0, 4.0),
}
"""How far the virtual duck's servos are from the preset's."""


@dataclass(frozen=True, kw_only=True)
class DemoResult:
    """The demo's outcome. Every figure in it comes from simulation."""

    before: Fidelity
    """The built-in duck, replaying the virtual duck's held-out logs."""
    after: Fidelity
    """The twin, replaying the same."""
    truth: Mapping[str, float] = field(repr=False)
    """The virtual duck's values, where they differ from the model's."""
    out: Path
    fit: FitResult = field(repr=False)


def demo(
    *,
    out: PathLike | None = None,
    seed: int = 0,
    force: bool = False,
    progress: Progress | None = None,
) -> DemoResult:
    """Record a virtual duck on a stand, fit the built-in model to it, and write the report.

    Args:
        out: A folder for the twin, its report and the logs. By default `trueup-demo`, with a
            number if that is taken.
        seed: Chooses the hidden differences and the motions.
        force: Replace `out` if it is not empty.
        progress: Called with what is being done and the share that is behind, 0 to 1.
    """
    check_seed(seed)
    names = (Path("trueup-demo" + (f"-{n}" if n > 1 else "")) for n in count(1))
    target = (
        next(name for name in names if force or not name.exists()) if out is None else Path(out)
    )
    rng = np.random.default_rng(seed)
    duck = load_robot(BUILTIN / "duck")
    truth = _hidden_differences(duck, rng)
    with output_folder(target, force) as folder:
        if progress:
            progress("Recording the virtual duck", 0.0)
        motions = _motions(duck, rng)
        real = duck.on_stand().with_values(truth)
        logs = record(real, np.array(list(motions.values())), _PERIOD, list(motions), rng)
        training = _saved(logs[:-2], folder / "logs" / "train")
        held = _saved(logs[-2:], folder / "logs" / "test")
        job = FitJob(duck.on_stand(), training, held, {}, seed, progress)
        job.search()
        result = job.save(folder, truth)
    result = replace(result, out=target, twin=load_robot(target / "robot.toml"))
    validation = result.validation
    return DemoResult(
        before=validation.before, after=validation.after, truth=truth, out=target, fit=result
    )


def _hidden_differences(duck: Robot, rng: np.random.Generator) -> dict[str, float]:
    truth = {"body.head.mass": duck["body.head.mass"] * rng.uniform(1.15, 1.25)}
    delay = rng.uniform(0.015, 0.035)
    factors = {quantity: rng.uniform(*span) for quantity, span in _FACTORS.items()}
    for joint in duck.joints:
        truth[f"servo.{joint}.delay"] = delay
        for quantity, factor in factors.items():
            name = f"servo.{joint}.{quantity}"
            truth[name] = duck[name] * factor * rng.normal(1, 0.03)
    return truth


def _motions(duck: Robot, rng: np.random.Generator) -> dict[str, Floats]:
    """Targets, (rows, joints). The last two are of other kinds than the rest, and are held out."""
    t = np.arange(0, _SECONDS, _PERIOD)[:, None]
    joints = len(duck.joints)

    def wave(cycles: Floats) -> Floats:
        return np.sin(2 * np.pi * (cycles + rng.random(joints)))

    def jumps(seconds: float) -> Floats:
        levels = rng.uniform(-1, 1, (int(_SECONDS / seconds) + 2, joints))
        return np.take_along_axis(levels, (t / seconds + rng.random(joints)).astype(int), axis=0)

    shapes = {
        "sweep": wave(0.2 * t + 0.1 * t**2),
        "steps": jumps(0.9),
        "slow": wave(t * rng.uniform(0.1, 0.3, joints)),
        "stride": 0.7 * wave(1.5 * t) + 0.3 * wave(3.0 * t),
        "fidget": 0.6 * wave(t * rng.uniform(0.3, 0.8, joints)) + 0.4 * jumps(0.35),
    }
    model = duck.model.compiled
    low, high = np.array([model.joint(joint).range for joint in duck.joints]).T
    swing = np.minimum(_SWING, 0.7 * np.minimum(high - duck.home, duck.home - low))
    return {name: duck.home + np.minimum(t, 1) * swing * shape for name, shape in shapes.items()}


def _saved(logs: list[Log], folder: Path) -> list[Log]:
    """The fit reads them back from files, as it would a user's."""
    folder.mkdir(parents=True)
    for log in logs:
        write_csv(log, folder / f"{log.name}.csv")
    return read_logs(folder)
