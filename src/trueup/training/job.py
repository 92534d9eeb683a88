"""A training run, from the robot's given policy to the trained one."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from math import inf
from pathlib import Path
from typing import Any, Literal

import numpy as np

from trueup.errors import TrueupError
from trueup.policy.contract import Contract, load_contract
from trueup.progress import Progress, part_of
from trueup.robot.robot import Robot
from trueup.sim.ranges import training_ranges
from trueup.tasks.metrics import PolicyScore
from trueup.tasks.registry import with_task_scene
from trueup.tasks.task import Task
from trueup.tasks.world import natural_gait
from trueup.training import distil, initial_policy, latency
from trueup.training.backend import Backend, Trainer
from trueup.training.checkpoints import CheckpointWriter, read_checkpoint
from trueup.training.extract_mlp import extract_mlp
from trueup.training.initial_policy import InitialPolicy
from trueup.training.mlp import Mlp
from trueup.training.network import Network, array, tensor
from trueup.training.ppo import PpoTrainer
from trueup.training.scoring import evaluate_policy, measure_gait, original_model
from trueup.training.stopping import Budget, Stop, StoppingRule, meets, repair_goal
from trueup.training.vector_env import FAILURE_COST, EnvConfig, VectorEnv

_SAVE_SECONDS = 20.0
_FAILS_OFTEN = 0.1
Method = Literal["fine-tuned", "distilled", "scratch"]


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """The arguments of `train` that decide what is learned."""

    robot: Robot
    task: type[Task]
    scratch: bool
    inputs: Sequence[str]
    adversarial: bool
    seed: int
    backend: Backend | None = None
    """What trains in place of trueup's own PPO."""


class TrainJob:
    """One training run. Call `prepare`, `learn` and `best` in that order."""

    def __init__(self, options: TrainOptions, scratch_folder: Path, progress: Progress) -> None:
        self.options, self._folder, self._progress = options, scratch_folder, progress
        self._began, self._files = time.monotonic(), 0
        self.given = _given_contract(options)
        self.method, self._initial = self._choose_initial_policy()
        self._config = self._env_config()
        self.before: PolicyScore | None = None
        """The score of the given policy."""
        self.stopped: Stop = "interrupt"
        self.samples_per_second = self._judging_seconds = 0.0
        self._imitated = 0
        self._goal: float | None = None
        self._best: tuple[Mlp, PolicyScore] | None = None

    @property
    def samples(self) -> int:
        """The number of environment steps that have been learned from."""
        return self._imitated + self.trainer.samples

    def prepare(self, checkpoint: Path | None, finished: bool) -> None:
        """Judge the given policy, and set up the trainer or restore it from a checkpoint.

        A run that had `finished` is to go further, and so has no goal.
        """
        state = checkpoint and read_checkpoint(checkpoint, self._fingerprint())
        if self.given is not None and not self.options.scratch:
            original, goal = self._judge_given(self.given)
            self._goal = None if finished else goal
            if not state:
                self._adapt_network(self.given)
                self._make_up_for_latency(original)
        elif not state:
            self._warm_start()
        if state and "initial" in state:
            self._initial = replace(self._initial, mlp=self._restored(state["initial"]))
        first = self._best[1] if self._best else self.before
        may_search = "trim" in state if state else bool(first and first.failures > _FAILS_OFTEN)
        self.trainer: Trainer = (
            backend.trainer(self._config, self._initial, self.options.seed, self._folder)
            if (backend := self.options.backend)
            else PpoTrainer(self._config, self._initial.mlp, self.options.seed, may_search)
        )
        if state:
            self._restore(state)
        if state and "rule" in state and not finished:
            self._rule = StoppingRule(**state["rule"])
        else:
            self._rule = StoppingRule.starting(self.samples, self._goal, self.trainer.ramp)
        if self._best and not state:
            self._rule.add_test(self.samples, self._best[1])

    def learn(self, folder: Path, budget: Budget) -> None:
        """Train until there is a reason to stop, which is then in `stopped`. Ctrl-C is one."""
        trainer, rule, first = self.trainer, self._rule, self.samples
        began, saved = time.monotonic(), -inf
        # Time is kept for judging the result, but no more than half of what is left.
        deadline = self._began + 60 * (budget.minutes or inf)
        allowed = max(deadline - self._judging_seconds, (began + deadline) / 2) - self._began
        writer, words = CheckpointWriter(folder, self._fingerprint(), trainer.iterations), ""
        try:
            while True:
                near = rule.fractions(budget, self.samples, trainer.iterations)
                if not budget.iterations:
                    near["minutes"] = (time.monotonic() - self._began) / allowed
                if words:
                    self._progress(words, 0.05 + 0.9 * min(max(near.values()), 1))
                if reasons := [reason for reason, fraction in near.items() if fraction >= 1]:
                    self.stopped = reasons[0]
                    break
                scalars, now = self._iterate(), time.monotonic()
                self.samples_per_second = (self.samples - first) / (now - began)
                scalars["Speed/samples_a_second"] = self.samples_per_second
                writer.plot(trainer.iterations, scalars)
                reward = scalars.get("Reward/total")
                words = "Searching for offsets, " if reward is None else f"Reward {reward:.2f}, "
                words += f"{scalars['Task/failures_a_minute']:.1f} failures a minute"
                if now > saved + _SAVE_SECONDS:
                    writer.save(self._state(), now - self._began)
                    saved = now
        except KeyboardInterrupt:
            self.stopped = "interrupt"
        finally:
            trainer.close()
            writer.close()
        writer.save(self._state(), time.monotonic() - self._began)

    def best(self) -> tuple[InitialPolicy, EnvConfig]:
        """Return the best network that was tested, and the environment with it as the policy."""
        self._progress("Judging the new policy", 0.95)
        # Both of these reasons come from a test of the present network.
        just_tested = self.stopped in ("goal", "no progress")
        settled = self._best and (just_tested or not self.trainer.iterations)
        for network in () if settled else self.trainer.candidates():
            self._test(network.mlp())
        assert self._best is not None
        return self._exported(self._best[0])

    def _judge_given(self, given: Contract) -> tuple[Robot, float | None]:
        """Measure the given policy, and return the model that suits it and the goal of repair."""
        self._progress("Judging the policy as it is", 0.0)
        task, seed, began = self.options.task, self.options.seed, time.monotonic()
        as_given = replace(self._config, contract=with_task_scene(given, task))
        self.before = evaluate_policy(as_given, seed)
        self._judging_seconds = 2 * (time.monotonic() - began)
        original, score = original_model(as_given, self.before, seed)
        if task.tracks_velocity:
            self._config = replace(self._config, gait=measure_gait(original, seed))
        robot = original.contract.robot

        def tested() -> PolicyScore:
            return self._briefly(replace(original, ranges=training_ranges(robot)))

        return robot, repair_goal(score, self.before, tested)

    def _iterate(self) -> dict[str, float]:
        scalars, rule = self.trainer.iterate(), self._rule
        if "Reward/total" in scalars and self.samples > self.trainer.ramp:
            failures = scalars["Task/failures_a_minute"] / 60
            rule.returns.append(scalars["Reward/total"] - FAILURE_COST * failures)
        if self.samples >= rule.test_at:
            score = self._test(self.trainer.candidates()[0].mlp())
            rule.add_test(self.samples, score)
            scalars |= {"Test/score": score.score, "Test/failures": score.failures}
        return scalars

    def _test(self, mlp: Mlp) -> PolicyScore:
        """Test a network, and keep it if it is the best."""
        score = self._briefly(self._exported(mlp)[1])
        # One that fails more often than the given policy would not be delivered.
        most = self.before.failures if self.before else 1.0

        def rank(each: PolicyScore) -> tuple[bool, float, float]:
            return each.score > 0 and each.failures <= most, each.score, -each.failures

        if not self._best or rank(score) > rank(self._best[1]) or meets(score, self._goal):
            self._best = mlp, score
        return score

    def _briefly(self, config: EnvConfig) -> PolicyScore:
        """Test a policy briefly, always on the same episodes."""
        return evaluate_policy(config, self.options.seed + 1, brief=True)

    def _state(self) -> dict[str, Any]:
        state = self.trainer.state() | {"rule": asdict(self._rule), "imitated": self._imitated}
        state["initial"] = Network(self._initial.mlp).state_dict()
        if self._best:
            mlp, score = self._best
            state["best"] = Network(mlp).state_dict(), float(score.failures), float(score.score)
        return state

    def _restore(self, state: dict[str, Any]) -> None:
        self.trainer.restore(state)
        self._began -= float(state["seconds"])
        self._imitated = state.get("imitated", 0)
        if "best" in state:
            weights, failures, score = state["best"]
            self._best = self._restored(weights), PolicyScore({}, failures, score)

    def _restored(self, weights: dict[str, Any]) -> Mlp:
        network = Network(self._initial.mlp)
        network.load_state_dict(weights)
        return network.mlp()

    def _fingerprint(self) -> str:
        """Hash everything that must not change when a run is resumed."""
        options, given = self.options, self.given
        weights = b"" if options.scratch or not given else given.policy.graph.SerializeToString()
        inputs = len(self._initial.mlp.mean)
        facts = options.task.__name__, options.seed, self.method, inputs, options.robot.joints
        backend = options.backend.name if options.backend else ""
        return hashlib.sha256(weights + f"{facts!r}{backend}".encode()).hexdigest()

    def _exported(self, mlp: Mlp) -> tuple[InitialPolicy, EnvConfig]:
        """Write a network as ONNX, and check that the file gives the same actions."""
        policy = self._initial.with_trained(mlp)
        contract = self._bind(policy)
        observations = VectorEnv(self._config, 8, self.options.seed).observations
        expected = array(Network(mlp)(tensor(observations)))
        if not np.allclose(contract.policy(observations, {})[0], expected, 1e-2, 2e-3):
            raise TrueupError("The ONNX file does not act as the trained network does.")
        return policy, replace(self._config, contract=contract)

    def _choose_initial_policy(self) -> tuple[Method, InitialPolicy]:
        options, given = self.options, self.given
        inputs, seed = options.inputs, options.seed
        if options.scratch or given is None:
            return "scratch", initial_policy.from_scratch(options.robot, given, inputs, seed)
        if mlp := extract_mlp(given.policy):
            return "fine-tuned", initial_policy.from_mlp(given, mlp, inputs)
        return "distilled", initial_policy.student_of(given, inputs, seed)

    def _env_config(self) -> EnvConfig:
        options, task, contract = self.options, self.options.task, self._bind(self._initial)
        source = contract if options.scratch else self.given or contract
        return EnvConfig(
            contract=contract,
            task=task,
            command_ranges=task.command_ranges(source, trust_normaliser=not options.scratch),
            ranges=training_ranges(contract.robot),
            gait=natural_gait(task.length_scale(source.robot)) if task.tracks_velocity else None,
            from_scratch=options.scratch,
            adversarial=options.adversarial,
        )

    def _adapt_network(self, given: Contract) -> None:
        """Distil the given policy, or else fit the normaliser to any inputs that were added."""
        mlp, seed = self._initial.mlp, self.options.seed
        old = initial_policy.input_indices(given, self._config.contract.terms)
        if self.method == "distilled":
            progress = part_of(self._progress, 0, 0.05)
            mlp = distil.distil(given.policy, old, self._config, mlp, seed, progress)
            self._imitated += distil.SAMPLES
        elif self._initial.inputs_changed:
            env, seen = VectorEnv(self._config, 64, seed), []
            for _ in range(100):
                env.step()
                seen.append(env.observations)
            mean, deviation = np.mean(seen, axis=(0, 1)), np.std(seen, axis=(0, 1)) + 0.01
            mean[old], deviation[old] = mlp.mean[old], mlp.deviation[old]
            mlp = replace(mlp, mean=mean, deviation=deviation)
        self._initial = replace(self._initial, mlp=mlp)

    def _make_up_for_latency(self, original: Robot) -> None:
        """If the twin is later than the policy expects, start from one that looks ahead."""
        if (lead := latency.leads(self._config.contract, original)) is None:
            return
        mlp, progress = self._initial.mlp, part_of(self._progress, 0, 0.05)
        student = latency.compensate(mlp, lead, self._config, self.options.seed, progress)
        self._imitated += latency.SAMPLES
        self._test(mlp)
        self._test(student)
        assert self._best is not None
        if self._best[0] is student:
            self._initial = replace(self._initial, mlp=student)
        else:
            self._best = None

    def _warm_start(self) -> None:
        """Have a new network imitate the task's teacher, if the task has one."""
        config, seed = self._config, self.options.seed
        searching, imitating = part_of(self._progress, 0, 0.04), part_of(self._progress, 0.04, 0.05)
        teacher = config.task.warm_start(config.contract, config.ranges, seed, searching)
        if teacher is not None:
            inputs = np.arange(config.contract.inputs)
            mlp = distil.distil(teacher, inputs, config, self._initial.mlp, seed, imitating)
            self._imitated += distil.SAMPLES
            self._initial = replace(self._initial, mlp=mlp)

    def _bind(self, policy: InitialPolicy) -> Contract:
        self._files += 1
        (folder := self._folder / str(self._files)).mkdir()
        return with_task_scene(policy.contract(folder / "policy.onnx"), self.options.task)


def _given_contract(options: TrainOptions) -> Contract | None:
    robot, file = options.robot, options.robot.config.policy.file
    if options.scratch and (file is None or not (robot.folder / file).exists()):
        return None
    if file is None:
        raise TrueupError(
            f"{robot.name} has no policy to fine-tune. Name its file under [policy] in "
            "robot.toml, or train a new one with --scratch."
        )
    contract = load_contract(robot, check_sizes=not options.scratch)
    contract.require_inputs()
    return contract
