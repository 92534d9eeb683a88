"""Checking, from their angles alone, whether logs move the joints in enough different ways.

A servo's torque goes into a load, inertia, viscous friction and dry friction. A fit can tell
these apart only if the angle, the acceleration, the speed and the speed's sign each vary
independently. No model is used, as one that is yet to be fitted may be far off.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from trueup.arrays import Floats
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import travel
from trueup.errors import listing
from trueup.signals.sampling import interpolate

_PERIOD, _SMOOTHING, _EDGE = 0.01, 0.025, 0.1
"""The resampling period, the smoothing's standard deviation and the ignored edges, in [s]."""
_MIN_SPEED, _MIN_SECONDS = 0.02, 0.5
"""A joint must move faster than this in [rad/s], for this long in all in [s]."""
_REQUIREMENTS = (
    ("armature and delay", "too slow, or of one frequency", 0.6),
    ("damping", "too slow, or of one speed", 0.05),
    ("friction", "in one direction, or of one speed", 0.2),
)
"""For the acceleration, the speed and its sign: what it reveals, how it may be lacking, and its
least independent root mean square. The first two move a servo of 25 rad/s by about 1 mrad."""
_STILL = ("any parameter", "too small or too short")


@dataclass(frozen=True, kw_only=True)
class Unexcited:
    """Parameters of some joints that the logs do not excite."""

    what: str
    joints: tuple[str, ...]
    motion: str
    """What is wrong with those joints' motion."""


@dataclass(frozen=True, kw_only=True)
class Excitation:
    """Whether the logs excite the robot enough for a fit."""

    enough: bool
    unseen: tuple[Unexcited, ...]

    @property
    def summary(self) -> str:
        """The result in a sentence or two."""
        if self.enough:
            return "The logs excite every joint enough."
        parts = [f"{x.what} of {listing(x.joints, 4)} (motion {x.motion})" for x in self.unseen]
        return (
            f"The logs excite too little, and cannot show: {'; '.join(parts)}. `trueup excite` "
            "designs a richer motion."
        )


def check_excitation(joints: Sequence[str], logs: Sequence[ReplayData]) -> Excitation:
    """Find the joints whose motion in the logs is too poor to identify their parameters."""
    moments, counts = np.zeros((len(joints), 5, 5)), np.zeros(len(joints))
    noise = np.zeros(len(joints))
    for data in logs:
        if data.duration > 4 * _EDGE and data.fresh.sum() > 4:
            t, q = data.t[data.fresh], data.q[data.fresh]
            terms, jitter = motion_terms(t, q)
            terms *= (travel(data) > 0)[:, None]
            moments += np.einsum("tja,tjb->jab", terms, terms)
            counts += (moving := terms[..., -1].sum(axis=0))
            noise += moving * jitter
    lacking: dict[tuple[str, str], list[str]] = {}
    for joint, sums, count, variance in zip(joints, moments, counts, noise, strict=True):
        if count * _PERIOD < _MIN_SECONDS:
            lacking.setdefault(_STILL, []).append(joint)
            continue
        independent = 1 / np.diag(np.linalg.inv(sums / count + 1e-9 * np.eye(5)))
        independent[0] -= variance / count
        for (what, motion, minimum), square in zip(_REQUIREMENTS, independent, strict=False):
            if square < minimum**2:
                lacking.setdefault((what, motion), []).append(joint)
    unseen = [Unexcited(what=w, joints=tuple(names), motion=m) for (w, m), names in lacking.items()]
    return Excitation(enough=not unseen, unseen=tuple(unseen))


def motion_terms(t: Floats, q: Floats) -> tuple[Floats, Floats]:
    """Compute the regressors of a joint's torque from times in [s] and angles in [rad].

    Returns:
        The acceleration, the speed, its sign, the angle and 1, of shape (rows, joints, 5), with
        zeros where a joint is still; and the variance that noise adds to each joint's acceleration.
    """
    even = interpolate(t, q, np.arange(t[0], t[-1], _PERIOD))
    angle = gaussian_filter1d(even, _SMOOTHING / _PERIOD, axis=0, mode="nearest")
    speed = np.gradient(angle, _PERIOD, axis=0)
    terms = [np.gradient(speed, _PERIOD, axis=0), speed, np.sign(speed), angle, 1 + 0 * angle]
    # The white noise is estimated from third differences, and propagated through the smoothing.
    sigma = np.median(np.abs(np.diff(q, 3, axis=0)), axis=0) / (0.6745 * np.sqrt(20))
    density = sigma**2 * max(np.median(np.diff(np.unique(t))), _PERIOD) / np.sqrt(np.pi)
    minimum = np.maximum(3 * np.sqrt(density / 4 / _SMOOTHING**3), _MIN_SPEED)
    moving, edge = np.abs(speed) > minimum, round(_EDGE / _PERIOD)
    kept = np.stack(terms, axis=-1) * moving[..., None]
    return kept[edge:-edge], 3 / 8 * density / _SMOOTHING**5
