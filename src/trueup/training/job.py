"""The course of a training run, from the policy that the robot has to the one that it gets."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from trueup.errors import TrueupError
from trueup.policy.contract import Contract, load_contract
from trueup.progress import Progress, part_of
from trueup.robot.robot import Robot
from trueup.sim.ranges import training_ranges
from trueup.tasks.baoding import Baoding, require_balls
from trueup.tasks.task import Task
from trueup.tasks.walk import AXES, make_walk
from trueup.tasks.walking import Walking, natural_gait
from trueup.training import initial_policy as starts
from trueup.training.checkpoints import CheckpointWriter, read_checkpoint
from trueup.training.distil import copy_cycle, distil
from trueup.training.extract_mlp import extract_mlp
from trueup.training.initial_policy import InitialPolicy
from trueup.training.network import Network, array, tensor
from trueup.training.periodic import find_cycle, require_echo
from trueup.training.ppo import PpoTrainer
from trueup.training.scoring import PolicyScore, evaluate_policy, own_gait
from trueup.training.vector_env import EnvConfig, VectorEnv

_SAVE_SECONDS = 20.0
_FALLS_OFTEN = 0.1
Method = Literal["fine-tuned", "distilled", "scratch"]


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """What was asked for."""

    robot: Robot
    task: type[Task]
    scratch: bool
    inputs: Sequence[str]
    adversarial: bool
    seed: int


class TrainJob:
    def __init__(self, order: TrainOptions, workshop: Path, progress: Progress) -> None:
        self._began, self._order, self._workshop = time.monotonic(), order, workshop
        self._progress, self._files = progress, 0
        self.given = _given(order)
        self.method, self.start = self._choose_start()
        self.lesson = self._lesson()
        self.seconds, self.rate = 0.0, 0.0
        self.before: PolicyScore | None = None
        self._judging, self.interrupted = 0.0, False

    @property
    def fingerprint(self) -> str:
        order, given = self._order, self.given
        weights = b"" if order.scratch or not given else given.policy.graph.SerializeToString()
        facts = (
            order.task.__name__,
            order.seed,
            self.method,
            len(self.start.mlp.mean),
            order.robot.joints,
        )
        return hashlib.sha256(weights + repr(facts).encode()).hexdigest()

    def prepare(self, checkpoint: Path | None) -> None:
        order, state = self._order, checkpoint and read_checkpoint(checkpoint, self.fingerprint)
        if self.given is not None and not order.scratch:
            self._progress("Judging the policy as it is", 0.0)
            as_given, began = replace(self.lesson, contract=self.given), time.monotonic()
            self.before = evaluate_policy(as_given, order.seed)
            self._judging = 2 * (time.monotonic() - began)
            if issubclass(order.task, Walking):
                self.lesson = replace(self.lesson, gait=own_gait(as_given, order.seed))
            if not state:
                self._ready_network(self.given)
        elif issubclass(order.task, Baoding) and not state:
            self._copy_a_cycle()
        falls = self.before is not None and self.before.failures > _FALLS_OFTEN
        trims = "trim" in state if state else falls and order.task is Walking
        self.learner = PpoTrainer(self.lesson, self.start.mlp, order.seed, trims)
        if state:
            self.learner.restore(state)
            self._began -= float(state["seconds"])

    def learn(self, folder: Path, minutes: float, iterations: int | None) -> None:
        """Until the time is up, or for a number of iterations. Ctrl-C ends it early."""
        learner, saved = self.learner, time.monotonic()
        began, samples = saved, learner.samples
        end = max(
            self._began + 60 * minutes - self._judging, (began + self._began + 60 * minutes) / 2
        )
        journal = CheckpointWriter(folder, self.fingerprint, learner.iterations)
        try:
            while learner.iterations < iterations if iterations else time.monotonic() < end:
                figures, now = learner.iterate(), time.monotonic()
                self.rate, self.seconds = (
                    (learner.samples - samples) / (now - began),
                    now - self._began,
                )
                journal.plot(learner.iterations, figures | {"Speed/samples_a_second": self.rate})
                done = (
                    learner.iterations / iterations
                    if iterations
                    else self.seconds / (end - self._began)
                )
                reward = figures.get("Reward/total")
                self._progress(
                    ("Trimming, " if reward is None else f"Reward {reward:.2f}, ")
                    + f"{figures['Task/failures_a_minute']:.1f} failures a minute",
                    0.05 + 0.9 * min(done, 1),
                )
                if now > saved + _SAVE_SECONDS:
                    journal.save(learner, self.seconds)
                    saved = now
        except KeyboardInterrupt:
            self.interrupted = True
        finally:
            journal.close()
        journal.save(learner, time.monotonic() - self._began)

    def best(self) -> tuple[InitialPolicy, EnvConfig]:
        """The better of the learner's networks, and the lesson with that as its policy."""
        self._progress("Judging the new policy", 0.95)
        candidates = list(map(self._exported, self.learner.candidates()))
        marks = [evaluate_policy(each, self._order.seed + 1, brief=True) for _, each in candidates]
        # One that fails more often than the given policy would not be kept.
        most = self.before.failures if self.before else 1.0
        ranks = [(x.score > 0 and x.failures <= most, x.score, -x.failures) for x in marks]
        best = ranks.index(max(ranks))
        return candidates[best]

    def _exported(self, network: Network) -> tuple[InitialPolicy, EnvConfig]:
        start = self.start.finished(network.mlp())
        contract = self._bound(start)
        seen = VectorEnv(self.lesson, 8, self._order.seed).observations
        expected = array(network(tensor(seen).to(self.learner.device)))
        if not np.allclose(contract.policy(seen, {})[0], expected, 1e-2, 2e-3):
            raise TrueupError("The ONNX file does not act as the trained network does.")
        return start, replace(self.lesson, contract=contract)

    def _choose_start(self) -> tuple[Method, InitialPolicy]:
        order, given = self._order, self.given
        if order.scratch or given is None:
            return "scratch", starts.from_scratch(order.robot, given, order.inputs, order.seed)
        if any(each.name == "time_step" for each in given.policy.graph.graph.input):
            raise TrueupError(f"{given.policy.path}: tracks a motion, for which there is no task.")
        if mlp := extract_mlp(given.policy):
            return "fine-tuned", starts.from_mlp(given, mlp, order.inputs)
        return "distilled", starts.student_of(given, order.inputs, order.seed)

    def _lesson(self) -> EnvConfig:
        order, contract = self._order, self._bound(self.start)
        stated = [getattr(order.robot.config.task, axis) or (0.0, 0.0) for axis in AXES]
        commands, gait = np.array(stated), None
        if issubclass(order.task, Walking):
            walk = make_walk(
                _walker(contract if order.scratch else self.given or contract),
                wired_rightly=not order.scratch,
            )
            commands, gait = walk.ranges, natural_gait(walk.height)
        elif issubclass(order.task, Baoding):
            require_balls(order.robot)
        elif order.task.__module__.startswith("trueup.") and not order.robot.floating:
            raise TrueupError(
                f'{order.robot.name} has a fixed base, and this task needs base = "free".'
            )
        return EnvConfig(
            contract=contract,
            task=order.task,
            command_ranges=commands,
            ranges=training_ranges(contract.robot),
            gait=gait,
            from_scratch=order.scratch,
            adversarial=order.adversarial,
        )

    def _ready_network(self, given: Contract) -> None:
        """Distil the policy, or else find the usual size of each new input."""
        start, seed = self.start, self._order.seed
        places = starts.places_among(given, self.lesson.contract.terms)
        if self.method == "distilled":
            progress = part_of(self._progress, 0, 0.05)
            mlp = distil(given.policy, places, self.lesson, start.mlp, seed, progress)
            self.start = replace(start, mlp=mlp)
        elif start.rewired:
            arena, seen = VectorEnv(self.lesson, 64, seed), []
            for _ in range(100):
                arena.step()
                seen.append(arena.observations)
            mean, deviation = np.mean(seen, axis=(0, 1)), np.std(seen, axis=(0, 1)) + 0.01
            mean[places], deviation[places] = start.mlp.mean[places], start.mlp.deviation[places]
            self.start = replace(start, mlp=replace(start.mlp, mean=mean, deviation=deviation))

    def _copy_a_cycle(self) -> None:
        lesson, seed = self.lesson, self._order.seed
        require_echo(lesson.contract)
        cycle = find_cycle(lesson.contract, lesson.ranges, seed, part_of(self._progress, 0, 0.04))
        mlp = copy_cycle(cycle, lesson, self.start.mlp, seed, part_of(self._progress, 0.04, 0.05))
        self.start = replace(self.start, mlp=mlp)

    def _bound(self, start: InitialPolicy) -> Contract:
        self._files += 1
        (folder := self._workshop / str(self._files)).mkdir()
        return start.contract(folder / "policy.onnx")


def _given(order: TrainOptions) -> Contract | None:
    robot, file = order.robot, order.robot.config.policy.file
    if order.scratch and (file is None or not (robot.folder / file).exists()):
        return None
    if file is None:
        raise TrueupError(
            f"{robot.name} has no policy to fine-tune. Name its ONNX file under [policy] in "
            "robot.toml, or train a new one with --scratch."
        )
    contract = load_contract(robot, check_sizes=not order.scratch)
    contract.require_inputs()
    return contract


def _walker(contract: Contract) -> Contract:
    """With the task of walking, whatever robot.toml has."""
    robot, config = contract.robot, contract.robot.config
    walking = config.model_copy(update={"task": config.task.model_copy(update={"name": "walk"})})
    return replace(contract, robot=replace(robot, config=walking))
