"""The residual model: one small network per joint, for the torque that the physics lacks."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing
from trueup.robot.config.section import Number, Section
from trueup.robot.records import read_record

FORMAT = 1
FILE = "residual.json"
SIGNALS, FEATURES, UNITS = 3, 5, 12
"""The counts of signals (angle, speed, motor torque), features and hidden units.

The features are the scaled signals, the direction of motion and a constant 1.
"""
HIDDEN_WEIGHTS = FEATURES * UNITS
WEIGHTS = HIDDEN_WEIGHTS + UNITS
_REVERSAL_WIDTH = 0.05
"""The fraction of the speed's span over which the direction of motion changes sign."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Residual:
    """A network for each joint, which maps that joint's own signals to a bounded torque.

    It acts fully within `span` of `centre`, where it was trained, and fades to zero at twice that
    distance. Signals are the angle in [rad], the speed in [rad/s] and the motor torque in [N m], of
    shape (joints, samples, SIGNALS).
    """

    limit: Floats
    """The greatest torque in [N m], of shape (joints,)."""
    centre: Floats
    """The middle of the training data. It and `span` have shape (joints, SIGNALS)."""
    span: Floats
    weights: Floats
    """The hidden layer's weights by feature and then the output's, of shape (joints, WEIGHTS)."""

    def torque(self, signals: Floats) -> Floats:
        """Compute the torque in [N m], of shape (joints, samples)."""
        _, _, output, bound = self._layers(signals)
        return bound * output

    def jacobian(self, signals: Floats) -> Floats:
        """Compute the torque's derivatives by the weights, of shape (joints, samples, WEIGHTS)."""
        features, units, output, bound = self._layers(signals)
        outer = (bound * (1 - output**2))[..., None]
        inner = outer * self.weights[:, None, HIDDEN_WEIGHTS:] * (1 - units**2)
        hidden = (features[..., None] * inner[:, :, None]).reshape(*output.shape, -1)
        return np.concatenate([hidden, outer * units], axis=2)

    @cached_property
    def digest(self) -> str:
        """A short hash that identifies the networks."""
        return hashlib.sha256(np.column_stack(self._arrays()).tobytes()).hexdigest()[:12]

    def text(self, joints: Sequence[str]) -> str:
        """Return the contents of residual.json."""
        rows = zip(*(array.tolist() for array in self._arrays()), strict=True)
        networks = [dict(zip(_Network.model_fields, row, strict=True)) for row in rows]
        record = {"format": FORMAT, "joints": dict(zip(joints, networks, strict=True))}
        return json.dumps(record) + "\n"

    def _arrays(self) -> list[Floats]:
        return [getattr(self, name) for name in _Network.model_fields]

    def _layers(self, signals: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        features = np.ones((*signals.shape[:2], FEATURES))
        scaled = features[..., :SIGNALS] = (signals - self.centre[:, None]) / self.span[:, None]
        features[..., SIGNALS] = np.tanh(signals[..., 1] / (_REVERSAL_WIDTH * self.span[:, 1:2]))
        units = np.tanh(features @ self.weights[:, :HIDDEN_WEIGHTS].reshape(-1, FEATURES, UNITS))
        output = np.tanh(units @ self.weights[:, HIDDEN_WEIGHTS:, None])[..., 0]
        fade = np.minimum(np.maximum(2 - np.abs(scaled).max(axis=2), 0), 1)
        return features, units, output, self.limit[:, None] * fade


_BoundedNumber = Annotated[Number, Field(ge=-1e6, le=1e6)]


class _Network(Section):
    limit: Annotated[_BoundedNumber, Field(ge=0)]
    centre: Annotated[list[_BoundedNumber], Field(min_length=SIGNALS, max_length=SIGNALS)]
    span: Annotated[
        list[Annotated[Number, Field(ge=1e-9)]], Field(min_length=SIGNALS, max_length=SIGNALS)
    ]
    weights: Annotated[list[_BoundedNumber], Field(min_length=WEIGHTS, max_length=WEIGHTS)]


class _ResidualFile(Section):
    format: Annotated[int, Field(strict=True, ge=1)]
    joints: dict[str, _Network]


def read_residual(path: Path, joints: Sequence[str]) -> Residual:
    """Read the networks of these joints from a residual.json, in their order."""
    remedy = "Restore it, or take `residual` out of robot.toml."
    if not path.exists():
        raise TrueupError(f"{path}: no such file, but robot.toml names it. {remedy}")
    networks = read_record(path, _ResidualFile, FORMAT, remedy).joints
    if missing := [joint for joint in joints if joint not in networks]:
        raise TrueupError(f"{path}: has no network for {listing(missing)}. {remedy}")
    return Residual(
        **{
            key: np.array([getattr(networks[joint], key) for joint in joints], dtype=float)
            for key in _Network.model_fields
        }
    )
