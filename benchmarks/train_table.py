"""Repair released policies, train the duck's from scratch, and print the table.

    python benchmarks/train_table.py [--only go1 g1 duck rate scratch race] [--seeds 0 1 2]

All figures are from simulation. `g1` needs `--policies FOLDER`, with unitreerobotics' repositories
unitree_mujoco and unitree_rl_mjlab named OWNER+REPOSITORY. `--rivals ppo sac` follows each repair
with plain PPO and with FastSAC, for as long as the repair took.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import mujoco
import numpy as np
from measure import HEADING, Figure, make_parser, print_row
from owner_loops import _on_a_floor
from peers import plain_g1, plain_go1
from peers.fast_sac import FastSac
from rsl_rl.algorithms import PPO

from trueup import Robot, Simulation, init, load_robot, train
from trueup.parallel.threads import limited_to
from trueup.policy.contract import load_contract
from trueup.signals.rotations import tilt_quaternion
from trueup.sim.randomiser import DomainRandomiser
from trueup.sim.ranges import training_ranges
from trueup.sim.rollout import Episodes, Scenario, decimation, rollout
from trueup.tasks.stand_up import stands
from trueup.tasks.walking import Walking

GO1_DELAY, G1_DELAY, G1_PAYLOAD = 0.045, 0.05, 6.0  # s, s and kg
G1 = "unitreerobotics+unitree_mujoco/unitree_robots/g1/g1_29dof.xml"
G1_POLICY = "unitreerobotics+unitree_rl_mjlab/deploy/robots/g1/config/policy/velocity/v0"
Measure = Callable[[Path], dict[str, float]]


def timed_training(robot: Robot | str, target: float, **options: object) -> list[Figure]:
    """Train, and return the time that it took against a `target` in minutes, and the samples."""
    began, used = time.perf_counter(), time.process_time()
    result = train(robot, force=True, keep=False, **options)
    return [
        Figure("time, minutes", (time.perf_counter() - began) / 60, target),
        Figure("CPU minutes", (time.process_time() - used) / 60),
        Figure(f"samples, millions ({result.stopped})", result.samples / 1e6),
    ]


@contextmanager
def plain_ppo() -> Iterator[None]:
    """Train with rsl_rl's PPO as it comes, at the model's timestep and with no step before it."""
    usual = Walking.ppo_config
    with (
        patch("trueup.training.ppo.TwoRatePpo", PPO),
        patch("trueup.training.vector_env._coarse_steps", decimation),
        patch("trueup.training.latency.leads", lambda *_: None),
        patch("trueup.training.ppo.find_mirror", lambda *_: None),
        patch.object(Walking, "ppo_config", lambda *x: replace(usual(*x), bias_search=False)),
    ):
        yield


@contextmanager
def fast_sac() -> Iterator[None]:
    with (
        patch("trueup.training.job.PpoTrainer", FastSac),
        patch("trueup.training.latency.leads", lambda *_: None),
    ):
        yield


RIVALS = {"ppo": plain_ppo, "sac": fast_sac}


def repair(
    options: argparse.Namespace,
    twin: Robot,
    measure: Measure,
    original: dict[str, float],
    out: Path,
    minutes: float,
) -> Iterator[Figure]:
    """Judge the twin's policy by `measure`, against the `original`'s figures in its own model."""

    def figures(prefix: str, **limits: float) -> Iterator[Figure]:
        costs = timed_training(twin, minutes, out=out, seed=options.seed, **limits)
        yield from (replace(each, name=prefix + each.name) for each in costs)
        new = measure(out / "policy.onnx")
        yield Figure(f"{prefix}falls, %", 100 * new.pop("fall_rate"), 2)
        for name, value in new.items():
            least, most = (None, 120) if name == "speed_error" else (70, 130)
            share = 100 * value / original[name]
            yield Figure(f"{prefix}{name}, % of the original's", share, most, least)

    given = measure(twin.folder / twin.config.policy.file)
    yield Figure("falls before, %", 100 * given["fall_rate"])
    yield from (ours := list(figures("", minutes=options.cap)))
    for rival in options.rivals:
        with RIVALS[rival]():
            yield from figures(f"{rival}: ", minutes=ours[0].value)


def go1(options: argparse.Namespace, out: Path) -> Iterator[Figure]:
    folder = options.shared / "robots" / "go1"
    ranges = Walking.command_ranges(load_contract(load_robot(folder)))
    measure = partial(plain_go1.measure, folder / "scene.xml", ranges=ranges)
    twin = load_robot(folder, {"servo.*.delay": GO1_DELAY})
    original = measure(folder / "policy.onnx", delay=0.0)
    yield from repair(options, twin, partial(measure, delay=GO1_DELAY), original, out, 3)


def g1(options: argparse.Namespace, out: Path) -> Iterator[Figure]:
    source, run = options.policies / G1, options.policies / G1_POLICY
    policy, deploy = run / "exported/policy.onnx", run / "params/deploy.yaml"
    init(source, policy=policy, config=[deploy], out=out / "robot", force=True)
    ranges = Walking.command_ranges(load_contract(load_robot(out / "robot")))
    model = _on_a_floor(source)
    measure = partial(plain_g1.measure, model, deploy=deploy, ranges=ranges)
    original = measure(policy, delay=0.0)
    model.body("torso_link").mass += G1_PAYLOAD
    mujoco.mj_setConst(model, mujoco.MjData(model))
    values = {"servo.*.delay": G1_DELAY, "body.torso_link.mass": model.body("torso_link").mass[0]}
    twin = load_robot(out / "robot", values)
    yield from repair(options, twin, partial(measure, delay=G1_DELAY), original, out / "twin", 15)


def episodes(robot: str | Path, commands: np.ndarray, **script: np.ndarray) -> Episodes:
    """Of robots that are drawn from the ranges of training, with a seed that it never used."""
    contract = load_contract(load_robot(robot))
    draws = DomainRandomiser(
        training_ranges(contract.robot), commands.shape[1], np.random.default_rng(1000)
    )
    return rollout([contract], Scenario(commands=commands, values=draws.values(), **script), 1000)


def walking(robot: str | Path) -> Iterator[Figure]:
    steady = {
        "forwards": (0.2, 0, 0),
        "backwards": (-0.2, 0, 0),
        "left": (0, 0, 0.8),
        "right": (0, 0, -0.8),
    }
    for name, command in steady.items():
        run = episodes(robot, np.tile(command, (500, 24, 1)))
        motion = run.velocity_body[..., 0] if command[0] else run.angular_velocity_body[..., 2]
        share = (motion * run.standing)[100:].mean() / sum(command)
        yield Figure(f"{name} at {abs(sum(command))}, % of it", 100 * share)
        yield Figure("its error, %", 100 * abs(share - 1), 20 if command[0] else 15)
    stand = episodes(robot, np.zeros((3000, 24, 3)))
    yield Figure(
        "shortest of 24 stands, s", stand.period * stand.standing.sum(axis=0).min(), least=60
    )
    wander = np.linalg.norm((stand.position[-1] - stand.position[0])[:, :2], axis=1)
    yield Figure("median travel while standing, mm", 1000 * np.median(wander))
    contract = load_contract(load_robot(robot))
    commands = Walking.scenario(contract, 200, 20, np.random.default_rng(1)).commands
    yield Figure(
        "falls in 200 walks, %", 100 - 100 * episodes(robot, commands).standing[-1].mean(), 5
    )


def duck(options: argparse.Namespace, out: Path) -> Iterator[Figure]:
    yield from walking("duck")
    askew = np.random.default_rng(0).normal(0, 0.15, 100)
    for name, side in {"face down": 0, "its side": np.pi / 2, "its back": np.pi}.items():
        attitude = tilt_quaternion(
            np.pi / 2 * np.sin(side + askew), np.pi / 2 * np.cos(side + askew)
        )
        run = episodes("duck-stand-up", np.zeros((300, 100, 3)), attitude=attitude)
        risen = stands(load_robot("duck"), run)[-50:].all(axis=0)
        yield Figure(
            f"gets up from {name}, %",
            100 * risen.mean(),
            least=None if side else 80,
        )


def rate(options: argparse.Namespace, out: Path) -> Iterator[Figure]:
    run = partial(train, "duck", scratch=True, out=out, seed=options.seed, force=True, keep=False)
    yield Figure("samples a second, 128-128", run(iterations=40).samples_per_second, least=11_300)
    physics, marks, coast = [0.0], [], Simulation.coast

    def timed(sim: Simulation) -> None:
        began = time.thread_time()
        coast(sim)
        physics[0] += time.thread_time() - began

    def mark(step: str, _: float) -> None:
        if "Reward" in step:
            marks.append((physics[0], time.process_time()))

    # With one core, the physics runs in the thread that calls it, and so can be timed.
    with limited_to(1), patch.object(Simulation, "coast", timed):
        run(iterations=20, progress=mark)
    yield Figure("CPU time in physics, %", 100 * np.divide(*np.ptp(marks, axis=0)), least=70)


def scratch(options: argparse.Namespace, out: Path) -> Iterator[Figure]:
    yield from timed_training("duck", 6, scratch=True, out=out, seed=options.seed)
    yield from walking(out)


def race(options: argparse.Namespace, out: Path) -> Iterator[Figure]:
    """Give each learner the same time on one core, to teach a duck from scratch."""
    units = {"fall_rate": ("%", 100), "speed_error": ("mm/s", 1000), "turn_error": ("mrad", 1000)}
    for name, learner in ({"trueup": nullcontext} | RIVALS).items():
        with limited_to(1), learner():
            result = train(
                "duck", scratch=True, minutes=4, out=out, seed=options.seed, force=True, keep=False
            )
        yield Figure(f"{name}: samples, millions", result.samples / 1e6)
        for metric, (unit, factor) in units.items():
            if (value := result.after[metric]) is not None:
                yield Figure(f"{name}: {metric}, {unit}", factor * value)


CASES = {case.__name__: case for case in (go1, g1, duck, rate, scratch, race)}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=["go1", "duck", "rate"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--rivals", nargs="+", choices=RIVALS, default=[], help="for the repairs")
    parser.add_argument("--cap", type=float, help="the most minutes for a repair")
    parser.add_argument("--policies", type=Path, help="the folder of Unitree's repositories")
    parser.add_argument("--keep", type=Path, help="a folder for the twins")
    options = parser.parse_args()
    print(HEADING)
    with tempfile.TemporaryDirectory() as folder:
        for case in options.only:
            for seed in options.seeds:
                options.seed = seed
                out = Path(options.keep or folder, f"{case}-{options.seed}")
                for figure in CASES[case](options, out):
                    print_row(f"{case}, seed {options.seed}", (figure,))


if __name__ == "__main__":
    main()
