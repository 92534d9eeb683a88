"""Inject every fault into four simulated robots, diagnose each run, and print what was named.

    python benchmarks/diagnose_injected.py [--robots go1 z1] [--codes servo.weak] [--seed 1]

Every unit, healthy or not, differs a little from its model, and is simulated at half the model's
timestep with a converged solver. Every other run has the least columns. The arms are
diagnosed without a policy. With --rough, units differ from the model in everything, and have up to
three faults of the usual sizes.
"""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations, product, zip_longest
from multiprocessing import get_context
from operator import or_
from pathlib import Path

import numpy as np
import onnx
import tomlkit
from injections import NOISE, RECIPES, Site, rough_differences, usual_size
from measure import make_parser
from scoring import Score, Truth, faults_of, listed

import trueup
from trueup.logs.log import Channel, Log
from trueup.parallel.threads import cores, limited_to
from trueup.policy.contract import Contract, load_contract
from trueup.sim.episode_log import episode_log
from trueup.sim.fault_injection import FaultInjection
from trueup.sim.rollout import Scenario, rollout
from trueup.tasks.registry import task_of

SECONDS, HEALTHY, SIZE_SLACK = 20, 8, 0.25
PERIODS = (7.3, 3.1, 1.3, 0.61)
ARMS = {
    "z1": {
        "joints": [f"joint{number}" for number in range(1, 7)],
        "home": [0, 1.3, -1.3, 0, 0, 0],
        "servo": {"law": "pd", "kp": [80, 120, 120, 80, 80, 80], "kd": 2.5, "armature": 0.05},
    },
    "so101": {
        "joints": ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"],
        "servo": {"law": "dc_motor", "preset": "sts3215", "firmware_kp": 16, "supply": 7.4},
    },
}
ROBOTS = ("go1", *ARMS, "duck")
PAIRS = (
    ("timing.latency", "servo.weak"),
    ("body.mass", "joint.offset"),
    ("timing.stale", "servo.friction"),
    ("imu.bias", "body.com"),
    ("servo.backlash", "imu.tilt"),
    ("joint.order", "servo.gain"),
)
ROUGH_CODES = (
    *("timing.latency", "joint.offset", "imu.bias", "imu.tilt"),
    *("servo.weak", "servo.backlash", "body.mass", "body.com"),
)
COMPATIBLE = (*ROUGH_CODES, "timing.stale", "sensor.spikes", "servo.gain", "servo.friction")
"""The faults that are combined at random. None sets another's parameter, or ends a walk at once."""
DRAWN = 10
"""How many runs are drawn for each robot and number of faults."""


@dataclass(frozen=True)
class Run:
    robot: str
    causes: tuple[tuple[str, float], ...]
    """Codes and sizes."""
    seed: tuple[int, ...]
    rough: bool = False


@dataclass(frozen=True)
class Outcome:
    run: Run
    score: Score
    details: str

    @property
    def first(self) -> str:
        return self.score.faults[0].code if self.score.faults else "nothing"

    @property
    def complete(self) -> bool:
        """Whether every fault was named, on its joints."""
        return len(self.score.named) == len(self.run.causes)

    @property
    def named_first(self) -> bool:
        return self.complete and self.first == self.run.causes[0][0]

    @property
    def sized(self) -> list[bool]:
        """For each named fault that has a size, whether its magnitude is within SIZE_SLACK."""
        values = [(self.score.found_value(each), each.value) for each in self.score.named]
        return [abs(abs(x / true) - 1) <= SIZE_SLACK for x, true in values if None not in (x, true)]


def arm(name: str, shared: Path, folder: Path) -> tuple[trueup.Robot, Contract]:
    """The arm, and the same with a network that plays sums of sines."""
    settings = ARMS[name] | {
        "model": str(shared / "robots" / name / f"{name}.xml"),
        "contacts": False,
    }
    (folder / "plain.toml").write_text(tomlkit.dumps(settings))
    sizes = np.repeat([0.25, 0.12, 0.05, 0.015], 2)[:, None]
    weights = sizes * np.random.default_rng(0).uniform(
        -1.5, 1.5, (len(sizes), len(settings["joints"]))
    )
    graph = onnx.parser.parse_graph(
        f"waves (float[1, 8] obs) => (float[1, {weights.shape[1]}] actions) {{ actions ="
        " MatMul(obs, w) }"
    )
    graph.initializer.append(onnx.numpy_helper.from_array(weights.astype(np.float32), "w"))
    opset = [onnx.helper.make_opsetid("", 17)]
    onnx.save(
        onnx.helper.make_model(graph, opset_imports=opset, ir_version=9), folder / "waves.onnx"
    )
    clocks = [{"term": "gait_phase", "period": period} for period in PERIODS]
    policy = {"file": "waves.onnx", "rate": 50, "action_scale": 1, "observations": clocks}
    (folder / "robot.toml").write_text(tomlkit.dumps(settings | {"policy": policy}))
    return trueup.load_robot(folder / "plain.toml"), load_contract(trueup.load_robot(folder))


def unit_differences(robot: trueup.Robot, rng: np.random.Generator) -> FaultInjection:
    values = {"servo.*.delay": rng.uniform(0.002, 0.005)}
    for name in robot.parameters:
        spread = {"mass": 0.02, "strength": 0.03, "friction": 0.1}.get(name.rpartition(".")[2])
        if spread and name.startswith(("body.", "servo.")):
            values[name] = robot[name] * np.exp(rng.normal(0, spread))
        if name.endswith(".offset") or name.startswith("imu.tilt_"):
            values[name] = rng.normal(0, 0.003)
    return FaultInjection(values=values | NOISE)


def as_logged(log: Log, kept: tuple[str, ...] | None, rng: np.random.Generator) -> Log:
    """With a clock that is not quite even, and only the columns that begin so."""
    t = log.channels["q0"].t
    t = t + rng.normal(0, 5e-5, len(t))
    names = [name for name in log.channels if kept is None or name.startswith(kept)]
    return replace(log, channels={name: Channel(t, log.channels[name].values) for name in names})


def simulate(shared: Path, run: Run) -> tuple[trueup.Robot, Log, tuple[Truth, ...]]:
    """Return the robot and the log that `diagnose` is given for a run, and its true faults."""
    rng = np.random.default_rng(run.seed)
    with tempfile.TemporaryDirectory() as folder:
        if run.robot in ARMS:
            robot, contract = arm(run.robot, shared, Path(folder))
        else:
            source = run.robot if run.robot == "duck" else shared / "robots" / run.robot
            contract = load_contract(robot := trueup.load_robot(source)).as_deployed()
        # An arm's first and last joints carry no weight, and so cannot show an offset.
        joints = (
            rng.permutation(len(robot.joints)) if robot.floating else rng.permutation([1, 2, 3])
        )
        sites = [Site(contract, int(joint), rng) for joint in joints]
        injected = [
            RECIPES[code].inject(site, size)
            for (code, size), site in zip(run.causes, sites, strict=False)
        ]
        unit = (rough_differences if run.rough else unit_differences)(contract.robot, rng)
        injection = reduce(or_, (each.injection for each in injected), unit)
        contract = contract.changed(rate=contract.rate * np.prod([each.rate for each in injected]))
        commands = np.zeros((round(SECONDS * contract.rate), 1, 3))
        if robot.floating:
            commands = task_of(robot).scenario(contract, 1, SECONDS, rng).commands
        script = Scenario(commands=commands, **vars(injection))
        episodes = rollout([contract], script, run.seed[-1], keep_log=True, finer=True)
        minimal = run.seed[-1] % 2 and all(RECIPES[code].minimal for code, _ in run.causes)
        least = ("q", "a", "imu_q") if robot.floating else ("q", "target")
        kept = least if minimal else ("q", "a", "imu_q", "dq", "gyro", "vel", "cmd", "target")
        if any(code == "action.scale" for code, _ in run.causes):
            kept = tuple(each for each in kept if each != "target")
        log = as_logged(episode_log(episodes, 0, with_imu=robot.floating), kept, rng)
        log = reduce(lambda log, each: each.edit(log), injected, log)
    truth = (
        Truth(code, each.joints, None if each.value is None else float(each.value))
        for (code, _), each in zip(run.causes, injected, strict=True)
    )
    return robot, log, tuple(truth)


def attempt(shared: Path, run: Run, quick: bool) -> Outcome:
    with limited_to(1):
        robot, log, truth = simulate(shared, run)
        start = time.perf_counter()
        faults = faults_of(trueup.diagnose(robot, log, quick=quick).findings)
    details = f"{'minimal, ' * (not log.has_quantity('dq'))}{log.clock[-1]:.1f} s of log"
    return Outcome(run, Score(truth, faults), f"{details}, {time.perf_counter() - start:.0f} s")


def line_ups(robot: str, codes: Collection[str], count: int, rng: np.random.Generator) -> list:
    """Draw DRAWN sets of so many faults, which repeat only if the robot has too few."""
    sets = list(combinations([c for c in codes if robot in RECIPES[c].robots.split()], count))
    return [sets[at] for at in np.resize(rng.permutation(len(sets)), DRAWN)]


def make_runs(seed: int, rough: bool = False) -> list[Run]:
    """List all runs of a seed. A run's place in this list is its number, and seeds it too."""
    rng, listing = np.random.default_rng(seed), []
    if rough:
        for robot, count in product(ROBOTS, range(4)):
            for codes in line_ups(robot, ROUGH_CODES, count, rng):
                listing.append((robot, tuple((code, usual_size(code, rng)) for code in codes)))
        return [Run(*each, (seed, 1, at), rough) for at, each in enumerate(listing)]

    def largest(robot: str, sets: list) -> list:
        return [(robot, tuple((code, RECIPES[code].sizes[-1]) for code in x)) for x in sets]

    for robot in ROBOTS:
        recipes = {code: each for code, each in RECIPES.items() if robot in each.robots.split()}
        listing += [(robot, ())] * HEALTHY
        listing += [(robot, ((c, size),)) for c, each in recipes.items() for size in each.sizes]
        listing += largest(robot, [pair for pair in PAIRS if set(pair) <= recipes.keys()])
    for robot, count in product(ROBOTS, (2, 3)):
        listing += largest(robot, line_ups(robot, COMPATIBLE, count, rng))
    return [Run(*each, (seed, at)) for at, each in enumerate(listing)]


def sampled(runs: list[Run], count: int, seed: int) -> list[Run]:
    """Draw runs in turn from each robot and number of faults, so that all get an equal share."""
    strata: dict[tuple[str, int], list[Run]] = {}
    for at in np.random.default_rng(seed).permutation(len(runs)):
        strata.setdefault((runs[at].robot, len(runs[at].causes)), []).append(runs[at])
    return [run for turn in zip_longest(*strata.values()) for run in turn if run][:count]


def print_codes(outcomes: list[Outcome]) -> None:
    print("| Injected | Named first | Smallest size found, of those tried |\n|---|---|---|")
    for code in RECIPES:
        if runs := [o for o in outcomes if [c for c, _ in o.run.causes] == [code]]:
            firsts = Counter("itself" if o.first == code else o.first for o in runs)
            row = ", ".join(f"{name} {n}" for name, n in firsts.most_common())
            found = next((f"{o.run.causes[0][1]:g}" for o in runs if o.named_first), "none")
            print(f"| {code} | {row} | {found} of {tuple(o.run.causes[0][1] for o in runs)} |")
    print()


def print_totals(outcomes: list[Outcome]) -> None:
    healthy, single, pairs, triples = (
        [o for o in outcomes if len(o.run.causes) == n] for n in range(4)
    )
    truths = [(each, o.score) for o in outcomes for each in o.score.truth]
    totals = {
        "Single faults named first, on the right joint": [o.named_first for o in single],
        "Another cause first": [o.first not in ("nothing", o.run.causes[0][0]) for o in single],
        "Pairs with both named": [o.complete for o in pairs],
        "Triples with all named": [o.complete for o in triples],
        "Faults named": [each in score.named for each, score in truths],
        "Named only as an alternative": [each in score.only_alternatives for each, score in truths],
        f"Sizes within {SIZE_SLACK:.0%}": [each for o in outcomes for each in o.sized],
        "Faulty runs with a false fault": [bool(o.score.false) for o in outcomes if o.run.causes],
        "Healthy runs accused": [bool(o.score.faults) for o in healthy],
    }
    for name, each in totals.items():
        print(f"{name}: {sum(each)} of {len(each)}.")


def print_outcome(outcome: Outcome) -> None:
    run, score = outcome.run, outcome.score
    verdict = "MISS" if not outcome.complete else "right" if all(outcome.sized) else "SIZE"
    verdict += " ALTERNATIVE" * bool(score.only_alternatives) + " FALSE" * bool(score.false)
    print(
        f"{verdict}: {run.robot} run {run.seed[-1]} ({outcome.details}): {listed(score.truth)} ->"
        f" {listed(score.faults)}",
        flush=True,
    )


def main() -> None:
    parser = make_parser(__doc__)
    add, codes = parser.add_argument, ["healthy", *RECIPES]
    add("--robots", nargs="+", choices=ROBOTS, default=ROBOTS)
    add("--codes", nargs="+", choices=codes, default=codes)
    add("--faults", nargs="+", type=int, default=range(4), help="how many faults a run may have")
    add("--runs", nargs="+", type=int, help="only the runs with these numbers")
    add("--rough", action="store_true", help="simulate units that differ in everything")
    add("--seed", type=int, default=0)
    add("--sample", type=int, metavar="N", help="only so many runs, chosen at random")
    add("--workers", type=int, default=cores(), help="how many processes, each with one thread")
    add("--quick", action="store_true")
    arguments = parser.parse_args()
    runs = [
        run
        for run in make_runs(arguments.seed, arguments.rough)
        if run.robot in arguments.robots
        and len(run.causes) in arguments.faults
        and (arguments.runs is None or run.seed[-1] in arguments.runs)
        and all(code in arguments.codes for code, _ in run.causes or [("healthy", 0)])
    ]
    if arguments.sample is not None:
        runs = sampled(runs, arguments.sample, arguments.seed)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(arguments.workers, get_context("spawn")) as pool:
        jobs = [pool.submit(attempt, arguments.shared, run, arguments.quick) for run in runs]
        try:
            for job in as_completed(jobs):
                print_outcome(job.result())
        finally:
            pool.shutdown(cancel_futures=True)
    outcomes = sorted((job.result() for job in jobs), key=lambda each: each.run.seed)
    for robot in dict.fromkeys(each.run.robot for each in outcomes):
        print(f"\n## {robot}\n")
        own = [each for each in outcomes if each.run.robot == robot]
        if any(len(each.run.causes) == 1 for each in own):
            print_codes(own)
        print_totals(own)
    print("\n## All\n")
    print_totals(outcomes)


if __name__ == "__main__":
    main()
