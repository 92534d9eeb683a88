"""Test a fit's intervals on problems with a known answer, and its ranges on real recordings.

    python benchmarks/uncertainty_table.py [--only coverage walks halves sysid so101 go2]

docs/benchmarks.md says what each figure means.
"""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from fit_table import Bench
from measure import HEADING, Figure, make_parser, print_row
from rough_walks import make_walk
from small_problems import FLAWS, NOMINAL, Problem, arm_xml, make_problem

from trueup import Log, Robot, fit, load_robot, read_logs
from trueup.dataset.infer_config import infer_config
from trueup.dataset.replay_data import ReplayData, make_replay_data
from trueup.dataset.windows import make_windows
from trueup.identification.fixed_base.fit import fit_fixed_base, start_fixed_base
from trueup.progress import silent
from trueup.robot.ranges import Ranges, fitted_ranges
from trueup.sim.randomiser import DomainRandomiser
from trueup.sim.ranges import training_ranges
from trueup.sim.replay import predict
from trueup.workflows.inputs import load_dataset

WALK_SECONDS, WALK_DRAG = 10.0, 0.005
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
    search = start_fixed_base(arm, small_trials(arm, problem), seed)
    found = {p.name: p for p in fit_fixed_base(search, search.run, silent).parameters}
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
        Figure("intervals that hold the truth, %", held.mean(), *((98, 92) if ours else ())),
        *(Figure(f"of {name}, %", x) for name, x in zip(NOMINAL, held.mean(axis=0), strict=True)),
        *(Figure(f"with {x}, %", held[flaws == x].mean()) for x in FLAWS if x in flaws),
        *(
            Figure(f"mean width of {name}'s, % of what is needed", 100 * x)
            for name, x in zip(NOMINAL, widths, strict=True)
        ),
    ]


def walk_figures(shared: Path, seeds: range) -> list[Figure]:
    """Fit simulated Go1 walks. Every second has a payload of 3 kg, and half have a weak servo."""
    folder, held, payloads, gains = shared / "robots/go1", {}, [], []
    for seed in seeds:
        payload, weak = 3.0 * (seed % 2), 0.55 if seed % 4 > 1 else 1.0
        walk = make_walk(folder, seed, WALK_SECONDS, payload, weak, WALK_DRAG)
        robot = load_robot(folder / "scene.xml").with_base("free")
        result = fit(robot, walk.log, keep=False)
        for found in (p for p in result.parameters if p.name in walk.truth):
            inside = found.low <= walk.truth[found.name] <= found.high
            held.setdefault(found.name.rpartition(".")[2].partition("_")[0], []).append(inside)
        error = result.twin["body.trunk.mass"] - walk.truth["body.trunk.mass"]
        payloads += [100 * abs(error) / payload] if payload else []
        names = [name for name in walk.truth if name.endswith(".kp")]
        gains.append(100 * max(abs(result.twin[n] / walk.truth[n] - 1) for n in names))
        print(f"<!-- seed {seed}: trunk {error:+.2f} kg, gain {gains[-1]:.1f} % -->", flush=True)
    return [
        Figure(
            "intervals that hold the truth, %",
            100 * np.concatenate([*held.values()]).mean(),
            98,
            92,
        ),
        *(Figure(f"of {name}, %", 100 * np.mean(x)) for name, x in held.items()),
        Figure("median error of a payload, %", float(np.median(payloads)), 10),
        Figure("worst error of a payload, %", max(payloads), 10),
        Figure("median of a walk's worst gain error, %", float(np.median(gains)), 10),
        Figure("worst error of a gain, %", max(gains), 10),
    ]


def halves_figures(bench: Bench) -> Iterator[Figure]:
    """Fit disjoint halves of real logs, and count the values that agree within their intervals."""
    x1 = bench.shared / "recordings/x1-walk"
    walker, (walk,) = load_dataset(load_robot(x1), x1 / "StateAction_record_6.csv", "replay")
    edges = np.linspace(*walk.clock[[0, -1]], 3)
    cases = {"x1": (walker, [walk.between(*edges[:2]), walk.between(*edges[1:])])}
    for name in ("sts3032", "go2", "so101"):
        robot = "bench" if name == "sts3032" else bench.shared / "robots" / name
        cases[name] = robot, [bench.logs(name, "train")[at::2] for at in (0, 1)]
    for name, (robot, halves) in cases.items():
        one, other = ({p.name: p for p in fit(robot, x, keep=False).parameters} for x in halves)
        pairs = [
            sorted((one[n], other[n]), key=lambda p: p.value) for n in one.keys() & other.keys()
        ]
        agree = [b.value - a.value <= np.hypot(a.high - a.value, b.value - b.low) for a, b in pairs]
        yield Figure(
            f"{name}: of {len(pairs)} values, % that agree", 100 * np.mean(agree), least=92
        )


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
    twin = fit(bench.shared / "robots" / name, train, keep=False).twin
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
    cases = ["coverage", "walks", "halves", "sysid", "so101", "go2"]
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=cases, default=cases)
    parser.add_argument("--problems", type=int, default=100, help="how many, counting from seed 0")
    parser.add_argument("--walks", type=int, default=12, help="how many, counting from seed 100")
    parser.add_argument("--as-trained", action="store_true", help="also with the rules of thumb")
    arguments = parser.parse_args()
    print(HEADING)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.shared, Path(scratch))
        for case in arguments.only:
            if case in ("so101", "go2"):
                figures = bracket_figures(bench, case, arguments.as_trained)
            elif case == "walks":
                figures = walk_figures(bench.shared, range(100, 100 + arguments.walks))
            elif case == "halves":
                figures = halves_figures(bench)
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
