"""Logs of the built-in hand with something planted in it, stepped finer than any replay."""

from dataclasses import replace
from functools import cache

import numpy as np

import trueup
from trueup.demos.virtual_hand import SENSOR_NOISE
from trueup.excitation import motions
from trueup.policy.contract import load_contract
from trueup.sim.episode_log import episode_log
from trueup.sim.rollout import Scenario, rollout
from trueup.tasks.periodic import PeriodicPolicy, fourier_basis
from trueup.tasks.scenarios import idle_commands

RATE, STEPS = 40, 8


@cache
def robot():
    return trueup.load_robot("hand")


@cache
def task_motion(seconds=12):
    return motions.simulated(robot(), np.arange(seconds * RATE) / RATE, 0)


def curls(seconds=8, most=1.55):
    """Slow curls of each finger, which keep clear of the thumb and of each other."""
    t, hand = np.arange(seconds * RATE)[:, None] / RATE, robot()
    targets = np.tile(hand.home, (len(t), 1))
    fingers = [hand.joints.index(f"{finger}J2") for finger in ("FF", "MF", "RF")]
    targets[:, fingers] = 0.2 + (most - 0.2) * (1 + np.sin(2.5 * t + np.arange(3))) / 2
    return targets


def empty(targets, values=None, name="empty", seed=0):
    hand, values = robot(), SENSOR_NOISE | (values or {})
    sim = trueup.Simulation(hand, 1, values, timestep=1 / (RATE * STEPS), seed=seed)
    sim.converge()
    sim.reset(targets[0])
    rows = []
    for target in targets:
        read = sim.read()
        rows.append(np.r_[read.q[0], read.followers[0], read.touch[0]])
        sim.step(target, STEPS)
    joints = [*hand.joints, *(each.follower for each in hand.couplings)]
    angles = {f"q.{joint}": x for joint, x in zip(joints, np.transpose(rows), strict=False)}
    touch = np.array(rows)[:, len(joints) :]
    t = np.arange(len(targets)) / RATE
    return trueup.Log.from_arrays(t, name=name, **angles, target=targets, touch=touch)


def holding(values=None, seconds=10, count=2, seed=0, twin=None):
    """Of the episodes that keep the balls longest, as a user would pick them."""
    contract = load_contract(twin or robot()).as_deployed()
    commands = np.zeros((seconds * RATE, 4 * count, 3))
    script = Scenario(commands=commands, values=SENSOR_NOISE | (values or {}))
    episodes = rollout([contract], script, seed, keep_log=True, finer=True)
    longest = np.argsort(-episodes.standing.sum(axis=0), kind="stable")[:count]
    return [episode_log(episodes, index, with_imu=False) for index in longest]


def both(values=None, seed=0):
    return [empty(task_motion(), values, seed=seed), *holding(values, seed=seed)]


def with_hole(log, prefix, rows, value=np.nan):
    channels = dict(log.channels)
    for name in (name for name in channels if name.startswith(prefix)):
        channels[name] = replace(channels[name], values=channels[name].values.copy())
        channels[name].values[rows] = value
    return trueup.Log(log.name, channels)


def without(log, *prefixes):
    kept = {name: x for name, x in log.channels.items() if not name.startswith(prefixes)}
    return trueup.Log(log.name, kept)


def mean_cycle(contract):
    """The Fourier series that best fits the policy's actions in the nominal hand."""
    run = rollout([contract], Scenario(commands=idle_commands(contract, 1, 12)), 0)
    actions = run.action[round(2 * contract.rate) :, 0]
    ticks = np.arange(len(actions))
    steps = 2 * np.pi * np.linspace(0.5, 2, 1500) / contract.rate
    fits = [np.linalg.lstsq(fourier_basis(step * ticks, 4), actions)[:2] for step in steps]
    best = int(np.argmin([residuals.sum() for _, residuals in fits]))
    return PeriodicPolicy(fits[best][0], steps[best])
