"""An accelerometer's errors, from the fact that gravity is equally strong in every pose."""

from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.calibration.static_intervals import unit

_MOST_GAIN = 10.0
"""How much the fit may magnify a pose's error before its result counts as undetermined."""
_MOST_LEAK = 0.5
"""The share of a cross-axis term that may pass for scale or bias, where none is fitted."""
_PAIRS = np.triu_indices(3, 1)


@dataclass(frozen=True, eq=False)
class TriaxialModel:
    """Three sensing axes: raw = response @ true + bias."""

    response: Floats
    bias: Floats

    def true(self, raw: Floats) -> Floats:
        return (raw - self.bias) @ np.linalg.inv(self.response).T

    @property
    def scale(self) -> Floats:
        """Negative for an axis that points backwards."""
        backwards = np.diag(unit(self.response)) < -0.7
        return np.linalg.norm(self.response, axis=1) * np.where(backwards, -1.0, 1.0)

    @property
    def is_even(self) -> bool:
        """Whether its axes are about equally sensitive, and about square, as real ones are."""
        return bool(np.linalg.cond(self.response) < 1.5)


def fit_ellipsoid(
    raw: Floats, poses: Ints, gravity: float, cross_axis: bool
) -> TriaxialModel | None:
    """The triad that makes each rest's mean reading as strong as gravity, if the poses fix one.

    Args:
        raw: (rests, 3), in any unit and about any zero.
        poses: For each rest, the number of its pose.
        gravity: m/s².
        cross_axis: Whether the axes may be out of square.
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
    triad = TriaxialModel(_response(gram), centre + radius * middle)
    fitted, left = np.split(_terms(unit(triad.true(raw[first])), True), [terms.shape[1]], axis=1)
    firm = np.linalg.svd(fitted, compute_uv=False)[-1] > 1 / _MOST_GAIN
    leak = np.linalg.norm(np.linalg.pinv(fitted) @ left, axis=1).max()
    return triad if firm and leak < _MOST_LEAK and triad.is_even else None


def fit_faces(triad: TriaxialModel, raw: Floats, faces: Floats, gravity: float) -> TriaxialModel:
    """With the cross-axis terms that six square faces (rests, 3) show, as in Ferraris' method."""
    columns = [
        raw[faces[:, axis] > 0].mean(axis=0) - raw[faces[:, axis] < 0].mean(axis=0)
        for axis in range(3)
    ]
    response = np.column_stack(columns) / (2 * gravity)
    return TriaxialModel(_response(response @ response.T), triad.bias)


def norm_errors(triad: TriaxialModel, raw: Floats, gravity: float) -> Floats:
    """How much stronger than gravity each reading is, m/s²."""
    return np.linalg.norm(triad.true(raw), axis=1) - gravity


def held_out_errors(raw: Floats, poses: Ints, gravity: float, cross_axis: bool) -> Floats:
    """Each pose's error under a fit to the others, for those without which there is one, m/s²."""
    errors = []
    for pose in np.unique(poses):
        kept = poses != pose
        if triad := fit_ellipsoid(raw[kept], poses[kept], gravity, cross_axis):
            errors.append(np.sqrt(np.mean(norm_errors(triad, raw[~kept], gravity) ** 2)))
    return np.array(errors)


def _terms(points: Floats, cross_axis: bool) -> Floats:
    products = [points[:, _PAIRS[0]] * points[:, _PAIRS[1]]] if cross_axis else []
    return np.column_stack([points, points**2, *products])


def _response(gram: Floats) -> Floats:
    """Norms leave a rotation open. This takes the square frame nearest to the sensing axes."""
    scale = np.sqrt(np.diag(gram))
    values, vectors = np.linalg.eigh(gram / np.outer(scale, scale))
    return scale[:, None] * (vectors * np.sqrt(values)) @ vectors.T
