"""Test a fit's intervals on problems with a known answer, and its ranges on real recordings.

    python benchmarks/uncertainty_table.py [--only coverage sysid so101 go2] [--problems 100]

docs/benchmarks.md says what each figure means.
"""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from fit_table import Bench
from measure import HEADING, Figure, make_parser, print_row
from small_problems import FLAWS, NOMINAL, Problem, arm_xml, make_problem

from trueup import Log, Robot, load_robot, read_logs
from trueup.dataset.infer_config import infer_config
from trueup.dataset.replay_data import ReplayData, make_replay_data
from trueup.dataset.windows import make_windows
from trueup.identification.fixed_base.fit import fit_fixed_base
from trueup.progress import silent
from trueup.robot.ranges import Ranges, fitted_ranges
from trueup.sim.randomiser import DomainRandomiser
from trueup.sim.ranges import training_ranges
from trueup.sim.replay import predict

ROLLOUTS = 39
"""One more rollout would lie between the least and the greatest of these 95% of the time."""
Intervals = Mapping[str, Sequence[float]]
"""By quantity: the value, and the low and the high end."""


def small_arm(folder: Path) -> Robot:
    """All but the four unknowns are pinned, so that no effect of the fit can take up the flaw."""
    (folder / "arm.xml").write_text(arm_xml(NOMINAL))
    arm = load_robot(folder / "arm.xml")
    unknown = {f"servo.{joint}.{quantity}" for joint in arm.joints for quantity in NOMINAL}
    return arm.with_values({n: arm[n] for n in arm.parameters if n not in unknown}, pin=True)


def small_trials(arm: Robot, problem: Problem) -> list[ReplayData]:
    return [
        make_replay_data(arm, Log.from_arrays(problem.t, name=str(index), q=q, target=targets))
        for index, (q, targets) in enumerate(zip(problem.q, problem.targets, strict=True))
    ]


def our_intervals(arm: Robot, problem: Problem, seed: int) -> Intervals:
    found = {
        p.name: p for p in fit_fixed_base(arm, small_trials(arm, problem), seed, silent).parameters
    }
    chosen = {name: found[f"servo.{arm.joints[seed % 2]}.{name}"] for name in NOMINAL}
    return {name: (p.value, p.low, p.high) for name, p in chosen.items()}


def coverage_figures(problems: list[Problem], found: list[Intervals], ours: bool) -> list[Figure]:
    truth = np.array([list(problem.truth.values()) for problem in problems])
    table = np.array([[each[name] for name in NOMINAL] for each in found])
    value, low, high = table.transpose(2, 0, 1) / truth
    held = 100 * ((low <= 1) & (high >= 1))
    # Needed: the one relative width that would just have held the truth 95% of the time.
    widths = (high - low).mean(axis=0) / (2 * np.quantile(np.abs(value - 1), 0.95, axis=0))
    flaws = np.array([problem.flaw for problem in problems])
    return [
        Figure("intervals that hold the truth, %", held.mean(), least=88 if ours else None),
        *(Figure(f"of {name}, %", x) for name, x in zip(NOMINAL, held.mean(axis=0), strict=True)),
        *(Figure(f"with {x}, %", held[flaws == x].mean()) for x in FLAWS if x in flaws),
        *(
            Figure(f"mean width of {name}'s, % of what is needed", 100 * x, 200 if ours else None)
            for name, x in zip(NOMINAL, widths, strict=True)
        ),
    ]


def bracket(twin: Robot, segments: Sequence[ReplayData], ranges: Ranges) -> tuple[float, float]:
    """The share of the samples between the least and the greatest rollout, and the mean width of
    that band over the twin's RMSE. Each log is replayed whole and open loop."""
    draws = DomainRandomiser(ranges, ROLLOUTS, np.random.default_rng(0)).values()
    candidates = [{name: x[at] for name, x in draws.items()} for at in range(ROLLOUTS)]
    timestep, errors = float(twin.model.compiled.opt.timestep), []
    for segment in segments:
        windows = make_windows([segment], timestep, twin.law == "torque")
        errors.append(predict(twin, windows, [{}, *candidates]) - segment.q)
    own, *drawn = np.concatenate(errors, axis=1)
    low, high = np.min(drawn, axis=0), np.max(drawn, axis=0)
    return np.mean((low <= 0) & (high >= 0)), np.mean(high - low) / np.sqrt(np.mean(own**2))


def bracket_figures(bench: Bench, name: str, as_trained: bool) -> list[Figure]:
    train, test = (bench.logs(name, split) for split in ("train", "test"))
    bench.fit(bench.shared / "robots" / name, train, test, 0)
    twin = load_robot(bench.scratch / "twin")
    logs = read_logs(test, twin.config.log.rename)
    twin = infer_config(twin, logs)
    segments = [make_replay_data(twin, log) for log in logs]
    share, width = bracket(twin, segments, fitted_ranges(twin))
    figures = [
        Figure("samples inside the band, %", 100 * share, least=90),
        Figure("its mean width, in RMSEs", width, 5),
    ]
    if as_trained:
        share, width = bracket(twin, segments, training_ranges(twin))
        figures += [Figure("with training's ranges, %", 100 * share), Figure("their width", width)]
    return figures


def main() -> None:
    cases = ["coverage", "sysid", "so101", "go2"]
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=cases, default=cases)
    parser.add_argument("--problems", type=int, default=100, help="how many, counting from seed 0")
    parser.add_argument("--as-trained", action="store_true", help="also with the rules of thumb")
    arguments = parser.parse_args()
    print(HEADING)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.shared, Path(scratch), "")
        for case in arguments.only:
            if case in ("so101", "go2"):
                figures = bracket_figures(bench, case, arguments.as_trained)
            else:
                problems = [make_problem(seed) for seed in range(arguments.problems)]
                if case == "sysid":
                    found = bench.peer(case, len(problems), script="sysid_intervals")["intervals"]
                else:
                    arm = small_arm(bench.scratch)
                    found = [our_intervals(arm, each, seed) for seed, each in enumerate(problems)]
                figures = coverage_figures(problems, found, ours=case == "coverage")
            for figure in figures:
                print_row(case, (figure,))


if __name__ == "__main__":
    main()
