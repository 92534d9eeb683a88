"""Whether logs move the joints in enough different ways, judged from their angles alone.

A servo's torque goes into a load, inertia, viscous friction and dry friction. A fit can tell
these apart only if the angle, its acceleration, its speed and that speed's sign each vary in a
way of their own. No model is used, as one that is yet to be fitted may be far off.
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
"""s."""
_MOVING, _LEAST_SECONDS = 0.02, 0.5
"""rad/s, and for how long in all."""
_NEEDS = (
    ("armature and delay", "too slow, or of one frequency", 0.6),
    ("damping", "too slow, or of one speed", 0.05),
    ("friction", "in one direction, or of one speed", 0.2),
)
"""The least root mean square of the acceleration, the speed and its sign that no other term
explains. The first two move a servo of 25 rad/s by about 1 mrad."""
_STILL = ("any parameter", "too small or too short")


@dataclass(frozen=True, kw_only=True)
class Unexcited:
    """Something that the logs cannot show."""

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
        if self.enough:
            return "The logs excite every joint enough."
        parts = [f"{x.what} of {listing(x.joints, 4)} (motion {x.motion})" for x in self.unseen]
        return (
            f"The logs excite too little, and cannot show: {'; '.join(parts)}. `trueup excite` "
            "designs a richer motion."
        )


def check_excitation(joints: Sequence[str], trials: Sequence[ReplayData]) -> Excitation:
    moments, counts = np.zeros((len(joints), 5, 5)), np.zeros(len(joints))
    noise = np.zeros(len(joints))
    for trial in trials:
        if trial.duration > 4 * _EDGE and trial.fresh.sum() > 4:
            t, q = trial.t[trial.fresh], trial.q[trial.fresh]
            terms, jitter = motion_terms(t, q)
            terms *= (travel(trial) > 0)[:, None]
            moments += np.einsum("tja,tjb->jab", terms, terms)
            counts += (moving := terms[..., -1].sum(axis=0))
            noise += moving * jitter
    lacking: dict[tuple[str, str], list[str]] = {}
    for joint, sums, count, hiss in zip(joints, moments, counts, noise, strict=True):
        if count * _PERIOD < _LEAST_SECONDS:
            lacking.setdefault(_STILL, []).append(joint)
            continue
        own = 1 / np.diag(np.linalg.inv(sums / count + 1e-9 * np.eye(5)))
        own[0] -= hiss / count
        for (what, motion, least), square in zip(_NEEDS, own, strict=False):
            if square < least**2:
                lacking.setdefault((what, motion), []).append(joint)
    unseen = [Unexcited(what=w, joints=tuple(names), motion=m) for (w, m), names in lacking.items()]
    return Excitation(enough=not unseen, unseen=tuple(unseen))


def motion_terms(t: Floats, q: Floats) -> tuple[Floats, Floats]:
    """Acceleration, speed, its sign, angle and 1, (rows, joints, 5), or zeros where it is still.

    Also the mean square that encoder noise adds to each joint's acceleration.
    """
    even = interpolate(t, q, np.arange(t[0], t[-1], _PERIOD))
    angle = gaussian_filter1d(even, _SMOOTHING / _PERIOD, axis=0, mode="nearest")
    speed = np.gradient(angle, _PERIOD, axis=0)
    terms = [np.gradient(speed, _PERIOD, axis=0), speed, np.sign(speed), angle, 1 + 0 * angle]
    # White noise, from its third differences, through the derivatives of a Gaussian.
    sigma = np.median(np.abs(np.diff(q, 3, axis=0)), axis=0) / (0.6745 * np.sqrt(20))
    density = sigma**2 * max(np.median(np.diff(np.unique(t))), _PERIOD) / np.sqrt(np.pi)
    least = np.maximum(3 * np.sqrt(density / 4 / _SMOOTHING**3), _MOVING)
    moving, edge = np.abs(speed) > least, round(_EDGE / _PERIOD)
    kept = np.stack(terms, axis=-1) * moving[..., None]
    return kept[edge:-edge], 3 / 8 * density / _SMOOTHING**5
