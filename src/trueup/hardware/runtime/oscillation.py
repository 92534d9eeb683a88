"""Telling an oscillation from a gait, by how hard and how long the robot shakes above it."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.policy.contract import Contract
from trueup.signals.filters import butterworth
from trueup.sim.rollout import Scenario, rollout
from trueup.tasks.walk import make_walk

_CORNERS, _ORDER = (6.0, 9.0), 4
"""Hz. Gaits lie below the first, and their overtones mostly below the second."""
_WINDOW = 0.1
"""s. Two in a row must shake, which a footfall or a knock does not make."""
_LEAST, _MARGIN, _OF_THE_WORST = 1.0, 2.0, 0.8
"""A limit is the greatest of: rad/s; times its own usual peak; times that of any of its kind."""
_REHEARSALS, _REHEARSAL_SECONDS = 16, 5.0


class OscillationDetector:
    """The root mean square of speeds above each corner, in the calmer of the last two windows."""

    def __init__(self, rate: float) -> None:
        corners = np.multiply(_CORNERS, min(1.0, rate / 4 / max(_CORNERS)))
        self._filters = [butterworth(hertz, _ORDER, rate, "highpass") for hertz in corners]
        self._rows, self._tick = max(round(_WINDOW * rate), 2), 0

    def __call__(self, speeds: Floats) -> Floats:
        """Once a tick, with speeds in rad/s of any shape. Returns (corners, that shape)."""
        if self._tick == 0:
            self._memories = [each.settled(speeds) for each in self._filters]
            self._squares = np.zeros((self._rows, len(_CORNERS), *speeds.shape))
            self._powers = np.zeros_like(self._squares)
        row, self._tick = self._tick % self._rows, self._tick + 1
        for band, each in enumerate(self._filters):
            self._memories[band], quick = each.step(self._memories[band], speeds)
            self._squares[row, band] = quick * quick
        power = self._squares.sum(axis=0) / self._rows
        calmer = np.minimum(power, self._powers[row])
        self._powers[row] = power
        return np.sqrt(calmer)


def limits_for_policy(contract: Contract, held: bool, seed: int) -> Floats:
    """From how the policy moves in simulation: (corners, joints and then the body's 3 axes)."""
    robot, rng = contract.robot, np.random.default_rng(seed)
    # On a stand there are no commands to draw, and all that happens does so early.
    commands = np.zeros((round(_REHEARSAL_SECONDS / 2 * contract.rate), 2, 3))
    if robot.floating:
        commands = make_walk(contract).commands(_REHEARSAL_SECONDS, _REHEARSALS, rng, hold=1.0)
    if held:
        contract = replace(contract, robot=robot.on_stand())
    episodes = rollout([contract], Scenario(commands=commands), seed)
    speeds = np.diff(episodes.q, axis=0) * contract.rate
    speeds = np.concatenate([speeds, episodes.angular_velocity_body[1:]], axis=2)
    shake = OscillationDetector(contract.rate)
    sizes = np.array([shake(row) for row in np.nan_to_num(speeds)])
    if robot.config.task.name == "walk":
        sizes *= episodes.standing[1:, None, :, None]
    usual = sizes.max(axis=(0, 2))
    return np.hstack([_limits(usual[:, :-3]), _limits(usual[:, -3:])])


def limits_for_motion(targets: Floats, rate: float) -> Floats:
    """The same for targets (ticks, joints) that are played. A joint may ring after a step."""
    shake, speeds = OscillationDetector(rate), np.diff(targets, axis=0, prepend=targets[:1]) * rate
    usual = np.max([shake(row) for row in speeds], axis=0)
    jumps = np.abs(np.diff(speeds, axis=0)).max(axis=0, initial=0.0) / rate
    return _with_the_body(_limits(np.maximum(usual, jumps / _WINDOW / 2)))


def amplification(targets: Floats, angles: Floats) -> Floats:
    """Each joint's top speed over its target's, (joints,), from arrays of (ticks, joints)."""
    asked, reached = (np.abs(np.diff(x, axis=0)).max(axis=0) for x in (targets, angles))
    return np.maximum(np.divide(reached, asked, out=np.ones_like(asked), where=asked > 0), 1.0)


class ForcedShake:
    """The limits on shaking that the targets sent so far account for.

    A lightly damped joint amplifies a target near its resonance. The model gives the factor, and
    it is allowed at any frequency, because the robot's resonance is not where its model's is.
    """

    def __init__(self, rate: float, factors: Floats) -> None:
        self._shake, self._rate, self._factors = OscillationDetector(rate), rate, factors
        self._most = np.zeros((len(_CORNERS), len(factors)))
        self._last: Floats | None = None

    def __call__(self, targets: Floats) -> Floats:
        """Once a tick, with (joints,) in rad. Returns rad/s, as `limits_for_policy` does."""
        speeds = (targets - (targets if self._last is None else self._last)) * self._rate
        self._last, self._most = targets, np.maximum(self._most, self._shake(speeds))
        return _with_the_body(_limits(self._factors * self._most))


def _with_the_body(joints: Floats) -> Floats:
    return np.hstack([joints, np.full((len(joints), 3), joints.max())])


def _limits(usual: Floats) -> Floats:
    worst = usual.max(axis=1, keepdims=True)
    return np.maximum(np.maximum(_MARGIN * usual, _OF_THE_WORST * worst), _LEAST)
