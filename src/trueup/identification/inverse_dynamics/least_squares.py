"""Fits the base parameters, the combinations of standard ones that torques determine."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.identification.inverse_dynamics.regressor import Regressor
from trueup.identification.inverse_dynamics.samples import TorqueSamples, blocks_of
from trueup.signals.compare import effective_sample_size

_LAGS = np.arange(-30, 61) / 1000
_USUAL_LAG = (0.002, 0.02)
"""The prior standard deviation of the lag in [s], for measured and for commanded torques."""
_DEPENDENT = 1e-5
"""A column that adds less than this fraction of its norm depends on the earlier ones."""
_BLOCKS = 16
_MIN_ROWS_PER_PARAMETER = 3
_REWEIGHTINGS = 3
_NOISE_FLOOR = 1e-3
"""The least noise of a joint, as a fraction of the noisiest joint's or of the torques."""


@dataclass(frozen=True, eq=False)
class BaseFit:
    """The base parameters from a weighted least-squares fit."""

    leaders: Ints
    """The standard parameter after which each base parameter is named, of shape (base,)."""
    combinations: Floats
    """The matrix from standard to base parameters, of shape (base, standard)."""
    values: Floats
    deviations: Floats
    root: Floats
    """A whitening matrix (base, base): `root @ (other - values)` has unit covariance."""
    lag: float
    """How long the motion trails the logged torque, in [s]."""
    explained: float
    """The fraction of the torques' variance about each joint's mean that is explained."""


def fit_base(regressor: Regressor, samples: Sequence[TorqueSamples]) -> BaseFit | None:
    """Fit the base parameters, weighting joints by their noise. None means too little motion."""
    if not samples:
        return None
    moving = np.concatenate([each.moving for each in samples])
    if not moving.any():
        return None
    row, joint = np.nonzero(moving)
    columns = np.concatenate([each.columns for each in samples])[moving]
    leaders, combinations = _regroup(columns, regressor.sizes)
    if len(row) < _MIN_ROWS_PER_PARAMETER * len(leaders):
        return None
    columns = columns[:, leaders]
    torques = np.stack(
        [np.concatenate([each.torque(lag) for each in samples])[moving] for lag in _LAGS], axis=1
    )
    counts = np.maximum(np.bincount(joint), 1)
    noise = np.ones(len(row))
    for _ in range(_REWEIGHTINGS):
        basis, root = np.linalg.qr(columns / (used := noise)[:, None])
        projected = basis.T @ (weighted := torques / used[:, None])
        best = _likeliest_lag(
            weighted - basis @ projected, joint, _USUAL_LAG[regressor.robot.law == "torque"]
        )
        values = np.linalg.solve(root, projected[:, best])
        residual = torques[:, best] - columns @ values
        noise = np.sqrt(np.bincount(joint, residual**2) / counts)[joint]
        noise = np.maximum(noise, _NOISE_FLOOR * max(noise.max(), torques.std(), 1e-9))
    residual_weighted = residual / used
    inverse = np.linalg.inv(root)
    textbook = np.square(inverse).sum(axis=1) * residual_weighted.var()
    rate = np.gradient(weighted, axis=1)[:, best]
    block = blocks_of(samples, _BLOCKS)[row]
    resampled = _jackknife(basis, rate, residual_weighted, block, inverse)
    inflation = max(float(np.median(resampled / np.maximum(textbook, 1e-300))), 1.0)
    varying = torques[:, best] - (np.bincount(joint, torques[:, best]) / counts)[joint]
    return BaseFit(
        leaders=leaders,
        combinations=combinations,
        values=values,
        deviations=np.sqrt(np.maximum(resampled, inflation * textbook)),
        root=root / np.sqrt(inflation * max(residual_weighted.var(), _NOISE_FLOOR)),
        lag=float(_LAGS[best]),
        explained=float(1 - residual @ residual / max(varying @ varying, 1e-300)),
    )


def _likeliest_lag(residuals: Floats, joint: Ints, usual: float) -> int:
    """Choose a column of the residuals (rows, lags), with a prior as lag mimics damping."""
    squares = np.square(residuals).sum(axis=0) + 1e-300
    by_joint = residuals[np.argsort(joint, kind="stable"), squares.argmin()]
    sample_size = effective_sample_size(by_joint[:, None])
    return int(np.argmin(sample_size * np.log(squares) + np.square(_LAGS / usual)))


def _regroup(columns: Floats, sizes: Floats) -> tuple[Ints, Floats]:
    """Keep each column that the earlier ones cannot make, and fold the others into those.

    The bodies' columns are measured against one another: a column that geometry makes zero holds
    rounding errors, which would look independent on their own scale.
    """
    square = np.asarray(np.linalg.qr(columns, mode="r"))
    norms = np.linalg.norm(square, axis=0)
    least = _DEPENDENT * norms
    least[: len(sizes)] = _DEPENDENT * (norms[: len(sizes)] * sizes).max() / sizes
    basis, leaders = np.empty((len(square), 0)), []
    for at, column in enumerate(square.T):
        rest = column - basis @ (basis.T @ column)
        rest -= basis @ (basis.T @ rest)
        if (length := np.linalg.norm(rest)) > least[at]:
            basis = np.column_stack([basis, rest / length])
            leaders.append(at)
    combinations = np.zeros((len(leaders), len(norms)))
    made = basis.T @ square
    for at in range(len(norms)):
        earlier = int(np.searchsorted(leaders, at, side="right"))
        factors = np.linalg.solve(made[:earlier, leaders[:earlier]], made[:earlier, at])
        combinations[:earlier, at] = factors * (
            np.abs(factors) * norms[leaders[:earlier]] > least[at]
        )
    return np.array(leaders, dtype=np.intp), combinations


def _jackknife(
    basis: Floats, rate: Floats, residual: Floats, block: Ints, inverse: Floats
) -> Floats:
    """Estimate variances by leaving out one block of rows at a time, as errors are correlated.

    The lag is refitted each time through `rate`, the derivative of the torques by the lag.
    """
    rate = rate / max(float(np.linalg.norm(rate)), 1e-300)
    design = np.column_stack([basis, rate])
    whole, moves = design.T @ design + 1e-9 * np.eye(design.shape[1]), []
    for left_out in np.unique(block):
        rows = design[block == left_out]
        move = np.linalg.solve(whole - rows.T @ rows, rows.T @ residual[block == left_out])
        moves.append(inverse @ move[:-1])
    return np.square(moves).sum(axis=0)
