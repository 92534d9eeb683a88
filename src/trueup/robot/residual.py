"""The Residual: a small network a joint, for the torque that the physical model lacks."""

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
"""Angle, speed and motor torque; those, the direction of motion and 1; the hidden units."""
HIDDEN_WEIGHTS = FEATURES * UNITS
WEIGHTS = HIDDEN_WEIGHTS + UNITS
_CREEPING = 0.05
"""The share of the speed's span over which the direction of motion turns."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Residual:
    """Each joint's network sees that joint alone. `signals` are (joints, n, SIGNALS).

    It acts fully within `span` of `centre`, where the logs were, and not at all from twice as far.
    """

    limit: Floats
    """The most that it gives, N m, (joints,)."""
    centre: Floats
    """(joints, SIGNALS)."""
    span: Floats
    weights: Floats
    """(joints, WEIGHTS): the hidden layer's by feature, and then the output's."""

    def torque(self, signals: Floats) -> Floats:
        """N m, (joints, n)."""
        _, _, output, bound = self._layers(signals)
        return bound * output

    def jacobian(self, signals: Floats) -> Floats:
        """The torque's derivatives by the weights, (joints, n, WEIGHTS)."""
        features, units, output, bound = self._layers(signals)
        outer = (bound * (1 - output**2))[..., None]
        inner = outer * self.weights[:, None, HIDDEN_WEIGHTS:] * (1 - units**2)
        hidden = (features[..., None] * inner[:, :, None]).reshape(*output.shape, -1)
        return np.concatenate([hidden, outer * units], axis=2)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(np.column_stack(self._arrays()).tobytes()).hexdigest()[:12]

    def text(self, joints: Sequence[str]) -> str:
        """As it is stored."""
        rows = zip(*(array.tolist() for array in self._arrays()), strict=True)
        networks = [dict(zip(_Network.model_fields, row, strict=True)) for row in rows]
        record = {"format": FORMAT, "joints": dict(zip(joints, networks, strict=True))}
        return json.dumps(record) + "\n"

    def _arrays(self) -> list[Floats]:
        return [getattr(self, name) for name in _Network.model_fields]

    def _layers(self, signals: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        features = np.ones((*signals.shape[:2], FEATURES))
        scaled = features[..., :SIGNALS] = (signals - self.centre[:, None]) / self.span[:, None]
        features[..., SIGNALS] = np.tanh(signals[..., 1] / (_CREEPING * self.span[:, 1:2]))
        units = np.tanh(features @ self.weights[:, :HIDDEN_WEIGHTS].reshape(-1, FEATURES, UNITS))
        output = np.tanh(units @ self.weights[:, HIDDEN_WEIGHTS:, None])[..., 0]
        familiar = np.minimum(np.maximum(2 - np.abs(scaled).max(axis=2), 0), 1)
        return features, units, output, self.limit[:, None] * familiar


_Moderate = Annotated[Number, Field(ge=-1e6, le=1e6)]


class _Network(Section):
    limit: Annotated[_Moderate, Field(ge=0)]
    centre: Annotated[list[_Moderate], Field(min_length=SIGNALS, max_length=SIGNALS)]
    span: Annotated[
        list[Annotated[Number, Field(ge=1e-9)]], Field(min_length=SIGNALS, max_length=SIGNALS)
    ]
    weights: Annotated[list[_Moderate], Field(min_length=WEIGHTS, max_length=WEIGHTS)]


class _ResidualFile(Section):
    format: Annotated[int, Field(strict=True, ge=1)]
    joints: dict[str, _Network]


def read_residual(path: Path, joints: Sequence[str]) -> Residual:
    """The networks of these joints, in their order."""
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
