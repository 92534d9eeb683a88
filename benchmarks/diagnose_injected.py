"""Inject every fault into four simulated robots, diagnose each run, and print what was named.

    python benchmarks/diagnose_injected.py [--robots go1 z1] [--codes servo.weak] [--seed 1]

Every unit, healthy or not, differs a little from its model, and is simulated at half the model's
timestep with a converged solver. Every other run has the least columns. The arms are
diagnosed without a policy.
"""

import os
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial, reduce
from multiprocessing import get_context
from operator import or_
from pathlib import Path
from unittest.mock import patch

import numpy as np
import onnx
import tomlkit
from injections import RECIPES, Site
from measure import make_parser

import trueup
from trueup.findings import Finding
from trueup.logs.log import Channel, Log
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


@dataclass(frozen=True)
class Run:
    robot: str
    causes: tuple[tuple[str, float], ...]
    """Codes and sizes."""
    seed: tuple[int, ...]


@dataclass(frozen=True)
class Outcome:
    run: Run
    named: tuple[str, ...]
    """The faults, in order."""
    found: tuple[bool, ...]
    """For each cause: whether it was named, on its joints."""
    sized: tuple[bool, ...]
    """For each that was, and has a size: whether that was right within SIZE_SLACK."""
    details: str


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
    values = {
        "servo.*.delay": rng.uniform(0.002, 0.005),
        "encoder.noise": 5e-4,
        "encoder.speed_noise": 0.03,
    }
    for name in robot.parameters:
        spread = {"mass": 0.02, "strength": 0.03, "friction": 0.1}.get(name.rpartition(".")[2])
        if spread and name.startswith(("body.", "servo.")):
            values[name] = robot[name] * np.exp(rng.normal(0, spread))
        if name.endswith(".offset") or name.startswith("imu.tilt_"):
            values[name] = rng.normal(0, 0.003)
    return FaultInjection(values=values | {"imu.noise": 0.01})


def as_logged(log: Log, kept: tuple[str, ...] | None, rng: np.random.Generator) -> Log:
    """With a clock that is not quite even, and only the columns that begin so."""
    t = log.channels["q0"].t
    t = t + rng.normal(0, 5e-5, len(t))
    names = [name for name in log.channels if kept is None or name.startswith(kept)]
    return replace(log, channels={name: Channel(t, log.channels[name].values) for name in names})


def diagnose_unproven(robot: trueup.Robot, log: Log) -> tuple[Finding, ...]:
    """Injecting the findings again changes none of them, and would take a third of the time."""
    with patch("trueup.diagnosis.run.validate_causes", lambda details, *_: details):
        return trueup.diagnose(robot, log).findings


def attempt(shared: Path, run: Run) -> Outcome:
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
        injection = reduce(
            or_, (each.injection for each in injected), unit_differences(contract.robot, rng)
        )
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
        faults = [f for f in diagnose_unproven(robot, log) if f.severity == "fault"]
    matches: list[Finding | None] = [
        next((f for f in faults if f.code == code and set(each.joints) <= set(f.joints)), None)
        for (code, _), each in zip(run.causes, injected, strict=True)
    ]
    sized = tuple(
        abs(abs(match.value / each.value) - 1) <= SIZE_SLACK
        for match, each in zip(matches, injected, strict=True)
        if match and match.value is not None and each.value is not None
    )
    details = (
        f"{[(p.joints, p.value) for p in injected]}"
        f" {'minimal ' * minimal}{log.channels['q0'].t[-1]:.1f} s: "
    )
    details += ", ".join(f"{f.code} {' '.join(f.joints[:2])} {f.value or 0:.3g}" for f in faults)
    return Outcome(run, tuple(f.code for f in faults), tuple(map(bool, matches)), sized, details)


def make_runs(robots: list[str], codes: list[str], seed: int) -> list[Run]:
    runs = []
    for robot in ROBOTS:
        recipes = {code: each for code, each in RECIPES.items() if robot in each.robots.split()}
        line_ups = [()] * HEALTHY + [((c, size),) for c, r in recipes.items() for size in r.sizes]
        line_ups += [
            tuple((c, recipes[c].sizes[-1]) for c in pair)
            for pair in PAIRS
            if set(pair) <= recipes.keys()
        ]
        runs += [Run(robot, causes, (seed, len(runs) + at)) for at, causes in enumerate(line_ups)]
    return [
        r
        for r in runs
        if r.robot in robots and all(c in codes for c, _ in r.causes or [("healthy", 0)])
    ]


def print_tables(robot: str, outcomes: list[Outcome]) -> None:
    healthy, single, pairs = ([o for o in outcomes if len(o.run.causes) == n] for n in range(3))
    print(
        f"\n## {robot}\n\n| Injected | Named first | Smallest size found, of those tried"
        " |\n|---|---|---|"
    )
    for code in dict.fromkeys(o.run.causes[0][0] for o in single):
        runs = [o for o in single if o.run.causes[0][0] == code]
        firsts = Counter(o.named[0] if o.named else "nothing" for o in runs)
        found = [o.run.causes[0][1] for o in runs if o.found[0] and o.named[0] == code]
        row = ", ".join(
            f"{'itself' if name == code else name} {n}" for name, n in firsts.most_common()
        )
        print(
            f"| {code} | {row} | {f'{found[0]:g}' if found else 'none'} of {RECIPES[code].sizes} |"
        )
    right = sum(o.found[0] and o.named[0] == o.run.causes[0][0] for o in single)
    wrong = sum(bool(o.named) and o.named[0] != o.run.causes[0][0] for o in single)
    sized = [each for o in outcomes for each in o.sized]
    print(
        f"\nNamed first, on the right joint: {right} of {len(single)}. Another cause first:"
        f" {wrong}."
    )
    print(f"Runs with two or more further faults: {sum(len(o.named) > 2 for o in single)}.")
    print(f"Sizes within {SIZE_SLACK:.0%}: {sum(sized)} of {len(sized)}.")
    print(f"Pairs with both named: {sum(all(o.found) for o in pairs)} of {len(pairs)}.")
    print(f"False alarms: {sum(bool(o.named) for o in healthy)} of {len(healthy)} healthy runs.")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--robots", nargs="+", choices=ROBOTS, default=ROBOTS)
    parser.add_argument(
        "--codes", nargs="+", choices=["healthy", *RECIPES], default=["healthy", *RECIPES]
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--misses", action="store_true", help="print each run that goes wrong")
    arguments = parser.parse_args()
    runs, outcomes = make_runs(arguments.robots, arguments.codes, arguments.seed), []
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for outcome in pool.map(partial(attempt, arguments.shared), runs):
            outcomes.append(outcome)
            exact = len(outcome.named) == len(outcome.found) and all(outcome.found + outcome.sized)
            if arguments.misses and not exact:
                print(outcome.run.robot, outcome.run.causes, outcome.details, flush=True)
    for robot in arguments.robots:
        print_tables(robot, [each for each in outcomes if each.run.robot == robot])


if __name__ == "__main__":
    main()
