"""Teaching an MLP to act as a policy of another kind does."""

import numpy as np
import torch

from trueup.arrays import Ints
from trueup.policy.runtimes.onnx_policy import Policy
from trueup.progress import Progress
from trueup.training.mlp import Mlp
from trueup.training.network import Network, array, tensor
from trueup.training.periodic import PeriodicPolicy, PhaseTracker
from trueup.training.vector_env import EnvConfig, VectorEnv

_ROBOTS, _TICKS, _ROUNDS = 128, 80, 10
_UPDATES, _BATCH = 200, 512


def distil(
    teacher: Policy | PhaseTracker,
    places: Ints,
    lesson: EnvConfig,
    student: Mlp,
    seed: int,
    progress: Progress,
) -> Mlp:
    """DAgger: the student takes over step by step, and the teacher says what it would have done.

    `places` are those of the teacher's inputs among the student's.
    """
    arena, network = VectorEnv(lesson, _ROBOTS, seed), Network(student)
    generator, rng = torch.Generator().manual_seed(seed), np.random.default_rng(seed)
    optimiser = torch.optim.Adam(network.parameters(), 2e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _ROUNDS * _UPDATES)
    memory, seen, taught = teacher.initial_state(_ROBOTS), [], []
    for round_ in range(_ROUNDS):
        progress("Distilling the policy into an MLP", round_ / _ROUNDS)
        alone = rng.random((_ROBOTS, 1)) < 2 * round_ / _ROUNDS
        for _ in range(_TICKS):
            actions, memory = teacher(arena.observations[:, places], memory)
            seen.append(tensor(arena.observations))
            taught.append(tensor(actions))
            outcome = arena.step(np.where(alone, array(network(seen[-1])), actions))
            for state in memory.values():
                state[outcome.failed | outcome.timed_out] = 0.0
        inputs, outputs = torch.cat(seen), torch.cat(taught)
        if not round_:
            network.follow(inputs, 1.0)
        for _ in range(_UPDATES):
            rows = torch.randint(len(inputs), (_BATCH,), generator=generator)
            optimiser.zero_grad()
            torch.nn.functional.smooth_l1_loss(
                network(inputs[rows]), outputs[rows], beta=0.1
            ).backward()
            optimiser.step()
            schedule.step()
    return network.mlp()


def copy_cycle(
    cycle: PeriodicPolicy, lesson: EnvConfig, student: Mlp, seed: int, progress: Progress
) -> Mlp:
    inputs = np.arange(lesson.contract.inputs)
    return distil(PhaseTracker(cycle, lesson.contract), inputs, lesson, student, seed, progress)
