"""Calibrates an accelerometer from the fact that gravity is equally strong in every pose."""

from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.calibration.static_intervals import unit

_MAX_AMPLIFICATION = 10.0
"""How much the fit may magnify a pose's error before its result counts as undetermined."""
_MAX_LEAK = 0.5
"""The fraction of an unfitted cross-axis term that may be mistaken for scale or bias."""
_PAIRS = np.triu_indices(3, 1)


@dataclass(frozen=True, eq=False)
class TriaxialModel:
    """A sensor with three axes: `raw = response @ true + bias`, with a (3, 3) response."""

    response: Floats
    bias: Floats

    def true(self, raw: Floats) -> Floats:
        """Correct raw readings of shape (n, 3)."""
        return (raw - self.bias) @ np.linalg.inv(self.response).T

    @property
    def scale(self) -> Floats:
        """The gain of each axis, of shape (3,). It is negative for a reversed axis."""
        backwards = np.diag(unit(self.response)) < -0.7
        return np.linalg.norm(self.response, axis=1) * np.where(backwards, -1.0, 1.0)

    @property
    def is_plausible(self) -> bool:
        """Whether the axes are about equally sensitive and orthogonal, as real ones are."""
        return bool(np.linalg.cond(self.response) < 1.5)


def fit_ellipsoid(
    raw: Floats, poses: Ints, gravity: float, cross_axis: bool
) -> TriaxialModel | None:
    """Fit the model under which every static reading has the norm of gravity.

    Args:
        raw: The mean reading of each static interval, in any unit, of shape (intervals, 3).
        poses: The number of each interval's pose, of shape (intervals,).
        gravity: The local gravity, in [m/s²].
        cross_axis: Whether to fit the non-orthogonality of the axes.

    Returns:
        The model, or None if the poses do not determine one.
    """
    _, first, repeats = np.unique(poses, return_index=True, return_counts=True)
    if len(first) < (10 if cross_axis else 6):
        return None
    centre = raw[first].mean(axis=0)
    radius = np.linalg.norm(raw - centre, axis=1).mean()
    weights = repeats[np.searchsorted(np.unique(poses), poses)] ** -0.5
    terms = _terms((raw - centre) / radius, cross_axis) * weights[:, None]
    linear, squares, products = np.split(np.linalg.lstsq(terms, weights, rcond=None)[0], [3, 6])
    form = np.diag(squares)
    if cross_axis:
        form[_PAIRS] = form[_PAIRS[::-1]] = products / 2
    if np.linalg.eigvalsh(form)[0] <= 1e-6:
        return None
    middle = -np.linalg.solve(form, linear) / 2
    gram = np.linalg.inv(form) * (1 + middle @ form @ middle) * (radius / gravity) ** 2
    model = TriaxialModel(_response(gram), centre + radius * middle)
    fitted, left = np.split(_terms(unit(model.true(raw[first])), True), [terms.shape[1]], axis=1)
    firm = np.linalg.svd(fitted, compute_uv=False)[-1] > 1 / _MAX_AMPLIFICATION
    leak = np.linalg.norm(np.linalg.pinv(fitted) @ left, axis=1).max()
    return model if firm and leak < _MAX_LEAK and model.is_plausible else None


def fit_faces(model: TriaxialModel, raw: Floats, faces: Floats, gravity: float) -> TriaxialModel:
    """Add cross-axis terms by Ferraris' method. `faces` (intervals, 3) are the upward axes."""
    columns = [
        raw[faces[:, axis] > 0].mean(axis=0) - raw[faces[:, axis] < 0].mean(axis=0)
        for axis in range(3)
    ]
    response = np.column_stack(columns) / (2 * gravity)
    return TriaxialModel(_response(response @ response.T), model.bias)


def norm_errors(model: TriaxialModel, raw: Floats, gravity: float) -> Floats:
    """Compute the norm of each corrected reading (n, 3) minus gravity, in [m/s²]."""
    return np.linalg.norm(model.true(raw), axis=1) - gravity


def held_out_errors(raw: Floats, poses: Ints, gravity: float, cross_axis: bool) -> Floats:
    """Compute each pose's leave-one-out error in [m/s²], where the other poses give a fit."""
    errors = []
    for pose in np.unique(poses):
        kept = poses != pose
        if model := fit_ellipsoid(raw[kept], poses[kept], gravity, cross_axis):
            errors.append(np.sqrt(np.mean(norm_errors(model, raw[~kept], gravity) ** 2)))
    return np.array(errors)


def _terms(points: Floats, cross_axis: bool) -> Floats:
    products = [points[:, _PAIRS[0]] * points[:, _PAIRS[1]]] if cross_axis else []
    return np.column_stack([points, points**2, *products])


def _response(gram: Floats) -> Floats:
    """Choose the orthogonal frame nearest to the sensing axes, as norms leave a rotation open."""
    scale = np.sqrt(np.diag(gram))
    values, vectors = np.linalg.eigh(gram / np.outer(scale, scale))
    return scale[:, None] * (vectors * np.sqrt(values)) @ vectors.T
