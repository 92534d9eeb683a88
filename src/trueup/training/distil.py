"""Distilling any policy into an MLP."""

import numpy as np
import torch

from trueup.arrays import Ints
from trueup.progress import Progress
from trueup.tasks.task import Teacher
from trueup.training.mlp import Mlp
from trueup.training.network import Network, array, tensor
from trueup.training.vector_env import EnvConfig, VectorEnv

_ENVS, _TICKS, _ROUNDS = 128, 80, 10
_UPDATES, _BATCH = 200, 512


def distil(
    teacher: Teacher,
    indices: Ints,
    config: EnvConfig,
    student: Mlp,
    seed: int,
    progress: Progress,
) -> Mlp:
    """Train a student by DAgger: it gradually takes over, and the teacher labels what it sees.

    `indices` gives the place of each of the teacher's inputs among the student's.
    """
    env, network = VectorEnv(config, _ENVS, seed), Network(student)
    generator, rng = torch.Generator().manual_seed(seed), np.random.default_rng(seed)
    optimiser = torch.optim.Adam(network.parameters(), 2e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _ROUNDS * _UPDATES)
    memory, seen, labels = teacher.initial_state(_ENVS), [], []
    for round_ in range(_ROUNDS):
        progress("Distilling the policy into an MLP", round_ / _ROUNDS)
        student_acts = rng.random((_ENVS, 1)) < 2 * round_ / _ROUNDS
        for _ in range(_TICKS):
            actions, memory = teacher(env.observations[:, indices], memory)
            seen.append(tensor(env.observations))
            labels.append(tensor(actions))
            step = env.step(np.where(student_acts, array(network(seen[-1])), actions))
            for state in memory.values():
                state[step.failed | step.timed_out] = 0.0
        inputs, outputs = torch.cat(seen), torch.cat(labels)
        if not round_:
            network.update_normaliser(inputs, 1.0)
        for _ in range(_UPDATES):
            rows = torch.randint(len(inputs), (_BATCH,), generator=generator)
            optimiser.zero_grad()
            torch.nn.functional.smooth_l1_loss(
                network(inputs[rows]), outputs[rows], beta=0.1
            ).backward()
            optimiser.step()
            schedule.step()
    return network.mlp()
