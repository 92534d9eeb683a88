"""Faults to inject into a closed loop: parameter values, and wiring mistakes beyond any value."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from trueup.arrays import Floats, Ints
from trueup.policy.readings import Readings
from trueup.signals.rotations import rotate

Same = TypeVar("Same")


def _unchanged(value: Same) -> Same:
    return value


@dataclass(frozen=True, eq=False, kw_only=True)
class FaultInjection:
    """Changes to a closed loop. `a | b` applies both."""

    values: Mapping[str, ArrayLike] = field(default_factory=dict)
    """Parameter values, as Simulation takes them."""
    on_readings: Callable[[Readings], Readings] = _unchanged
    """Changes the readings on their way to the Controller and the log."""
    on_observations: Callable[[Floats], Floats] = _unchanged
    """Changes the observations, of shape (count, inputs), on their way to the policy."""
    on_targets: Callable[[Floats], Floats] = _unchanged
    """Changes the targets, of shape (count, joints), between the log and the servos."""
    strength: Callable[[float], Floats | float] = lambda _: 1.0
    """Gives a factor on each servo's torque, from the time since the start in [s]."""

    def __or__(self, other: "FaultInjection") -> "FaultInjection":
        return FaultInjection(
            values={**self.values, **other.values},
            on_readings=lambda readings: other.on_readings(self.on_readings(readings)),
            on_observations=lambda observations: other.on_observations(
                self.on_observations(observations)
            ),
            on_targets=lambda targets: self.on_targets(other.on_targets(targets)),
            strength=lambda time: self.strength(time) * other.strength(time),
        )


def changed_reading(name: str, change: Callable[[Floats], Floats]) -> FaultInjection:
    """Pass one field of the Readings through a function."""
    return FaultInjection(
        on_readings=lambda read: replace(read, **{name: change(getattr(read, name))})
    )


def world_frame(name: str) -> FaultInjection:
    """Report a vector of the Readings in the world frame instead of the body frame."""

    def on_readings(read: Readings) -> Readings:
        assert read.quaternion is not None
        return replace(read, **{name: rotate(read.quaternion, getattr(read, name))})

    return FaultInjection(on_readings=on_readings)


def crossed_joints(order: Ints, signs: Floats, *, commands_too: bool) -> FaultInjection:
    """Make column i read `signs[i]` times joint `order[i]`, and optionally drive it likewise."""

    def cross(values: Floats) -> Floats:
        return signs * values[:, order]

    faults = changed_reading("q", cross) | changed_reading("dq", cross)
    back = np.argsort(order)
    return (
        faults | FaultInjection(on_targets=lambda x: (signs * x)[:, back])
        if commands_too
        else faults
    )


def scaled_actions(home: Floats, factor: Floats | float) -> FaultInjection:
    """Scale the targets' distance from the home pose, which is in [rad]."""
    return FaultInjection(on_targets=lambda targets: home + factor * (targets - home))


def limp_joints(limp: np.ndarray, since: float) -> FaultInjection:
    """Remove all torque from the servos in the mask `limp`, from the time `since` in [s]."""
    return FaultInjection(strength=lambda time: 1.0 - limp * (time >= since))
