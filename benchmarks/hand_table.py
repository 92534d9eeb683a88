"""Measure the gaps, touch calibration, slack and Baoding on the virtual hand, and print the table.

    python benchmarks/hand_table.py [--only gaps touch slack demo policy]

All of it is simulation. `policy` trains four policies, and takes an hour and a half of one core.
"""

import argparse
import sys
import tempfile
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measure import HEADING, Figure, print_row
from peers import plain_hand

import trueup
from trueup.demos.virtual_hand import faulty_pads, spin_on, virtual_hand
from trueup.policy.contract import load_contract
from trueup.policy.touch import ContactThreshold
from trueup.robot.load import BUILTIN, reconfigure
from trueup.robot.robot import Robot
from trueup.sim.ranges import middle_halves, training_ranges
from trueup.sim.rollout import Scenario, rollout
from trueup.tasks.periodic import find_cycle, refine_cycle

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import hand

Rows = Iterator[tuple[str, Figure]]
SCRATCH = tempfile.TemporaryDirectory()
PLANTED = {
    "nothing": (None, {}),
    "slack of 0.3 rad": ("proprioception", {"tendon.*.slack": 0.3}),
    "40 ms of delay": ("proprioception", {"servo.*.delay": 0.04}),
    "a dead and a stuck pad": (
        "touch",
        {"touch.mf_proximal.stuck_off": 1, "touch.ff_middle.stuck_on": 1},
    ),
    "10 % false contacts": ("touch", {"touch.*.false_chance": 0.1}),
    "balls 15 % smaller": ("dynamics", {"object.*.size": 0.85}),
    "balls 15 % larger": ("dynamics", {"object.*.size": 1.15}),
    "balls with friction 1.2": ("dynamics", {"object.*.friction": 1.2}),
}
ITERATIONS, SPINS, DEMO_SECONDS = 800, 96, 120.0
LONGEST_SPIN = 900.0
"""The limit of a spin [s]. A short one would understate the rotations before a drop."""


def gaps() -> Rows:
    for name, (kind, values) in PLANTED.items():
        found = trueup.gaps("hand", hand.both(values)).gaps
        if kind:
            yield name, Figure(f"{kind} is first", found[0].kind == kind and found[0].open, least=1)
            yield name, Figure("its cost, %", 100 * (found[0].cost or 0))
        for gap in found:
            most = None if gap.kind == kind else 2
            yield name, Figure(f"{gap.kind} over its floor", gap.figure / gap.floor, most)


def calibrated(robot: Robot, values: dict[str, float], seed: int) -> tuple[Robot, trueup.Log]:
    log, out = (
        hand.empty(hand.task_motion(60), values, seed=seed),
        Path(tempfile.mkdtemp(dir=SCRATCH.name)),
    )
    trueup.calibrate("touch", log, robot=robot, out=out, keep=False)
    return trueup.load_robot(out), log


def touch() -> Rows:
    """The pads read the true forces of spins that the calibration has not seen."""
    robot = hand.robot()
    spins = rollout(
        [load_contract(robot)], Scenario(commands=np.zeros((800, 8, 3))), 0, keep_log=True
    )
    forces = spins.logged["touch"].swapaxes(0, 1)[spins.standing.T]
    for seed in range(3):
        rng = np.random.default_rng(seed)
        values = faulty_pads(robot, rng)
        twin, case = calibrated(robot, values, seed)[0], f"pads, seed {seed}"
        pad = {
            key: np.array([values.get(f"touch.{part}.{key}", 0) for part in robot.config.touch])
            for key in ("gain", "offset", "drift", "noise", "stuck_on", "stuck_off")
        }
        counts = pad["offset"] + pad["drift"] + rng.normal(pad["gain"] * forces, pad["noise"])
        working = pad["stuck_on"] + pad["stuck_off"] == 0
        true, none = working & (forces > robot.config.contact_force), working & (forces == 0)
        felt = ContactThreshold(twin).contacts(counts)
        # The rival knows the truth: it is the highest that keeps 95 % of the true contacts.
        rival = counts > np.quantile(counts[true], 0.05)
        broken = set(np.array(robot.config.touch)[~working])
        flagged = set(twin.config.calibration.touch.ignored)
        yield case, Figure("true contacts kept, %", 100 * felt[true].mean(), least=95)
        yield case, Figure("false, per thousand", 1000 * felt[none].mean())
        yield case, Figure("false with one threshold, per thousand", 1000 * rival[none].mean())
        yield case, Figure("times fewer", rival[none].sum() / max(felt[none].sum(), 1), least=10)
        level = counts > np.quantile(counts[true], 1 - felt[true].mean())
        yield case, Figure("times fewer, if it keeps as many", level[none].sum() / felt[none].sum())
        yield case, Figure("broken pads missed or wrongly flagged", len(broken ^ flagged), 0)


def slack() -> Rows:
    for seed in range(2):
        virtual = virtual_hand(hand.robot(), seed)
        values = {name: parameter.value for name, parameter in virtual.parameters.items()}
        logs = [
            hand.empty(motion, values, name, seed)
            for name, motion in (("task", hand.task_motion()), ("curls", hand.curls(12)))
        ]
        twin = trueup.fit("hand", logs).twin
        errors = [twin[x.parameter] / virtual[x.parameter] - 1 for x in virtual.couplings]
        yield f"fit, seed {seed}", Figure("worst error of slack, %", 100 * np.abs(errors).max(), 20)


def demo() -> Rows:
    """The built-in policy on the demo's hands, each with its own touch calibration."""
    for seed in range(3):
        faulty = virtual_hand(hand.robot(), seed)
        values = {name: parameter.value for name, parameter in faulty.parameters.items()}
        contract = load_contract(calibrated(hand.robot(), values, seed)[0])
        for name, figure in spin_on(faulty, contract, 16, DEMO_SECONDS, 0)[0].items():
            yield f"hand {seed}", Figure(name, figure.value * (100 if name == "drop_rate" else 1))


def judged(case: str, act: plain_hand.Actor) -> Generator[tuple[str, Figure], None, float]:
    figures = plain_hand.measure(BUILTIN / "hand", act, LONGEST_SPIN, SPINS)
    yield from ((case, Figure(name, value)) for name, value in figures.items())
    return figures["mean rotations"]


def trained(name: str, robot: Robot, seed: int) -> Path:
    out = (OPTIONS.keep or Path(SCRATCH.name)) / f"{name}-{seed}"
    if not out.exists():
        trueup.train(robot, scratch=True, iterations=ITERATIONS, seed=seed, out=out, keep=False)
    return out / "policy.onnx"


def policy() -> Rows:
    """The built-in policy and new ones, against fixed motions and with their touch off."""
    robot, fixed = hand.robot(), []
    contract = load_contract(robot)
    starts = {
        "a search from rest": find_cycle(contract, middle_halves(training_ranges(robot)), 0),
        "the built-in policy's cycle": hand.mean_cycle(contract),
    }
    for name, start in starts.items():
        cycle = refine_cycle(start, contract, training_ranges(robot), 0)
        act = partial(lambda cycle, _, tick: cycle.at(np.array([tick * cycle.step]))[0], cycle)
        fixed.append((yield from judged(f"open loop, from {name}", act)))
    files = {f"seed {seed}": trained("hand", robot, seed) for seed in OPTIONS.seeds}
    for case, file in ({"built in": contract.policy.path} | files).items():
        own = yield from judged(case, plain_hand.network(file))
        off = yield from judged(f"{case}, touch off", plain_hand.network(file, touch=False))
        yield case, Figure("times the best open loop's", own / max(fixed), least=2)
        yield case, Figure("times its own with touch off", own / off, least=1.5)
    terms = [term for term in robot.config.policy.observations if term.term != "touch"]
    config = robot.config.policy.model_copy(update={"observations": terms, "file": None})
    file = trained("without-touch", reconfigure(robot, policy=config), OPTIONS.seeds[0])
    yield from judged("trained without touch", plain_hand.network(file))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (gaps, touch, slack, demo, policy)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--keep", type=Path, help="a folder that keeps trained policies for reuse")
    OPTIONS = parser.parse_args()
    print(HEADING)
    for name in OPTIONS.only:
        for case, figure in parts[name]():
            print_row(case, (figure,))
