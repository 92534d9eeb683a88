"""Base parameters: the combinations of standard ones that logged torques determine."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.identification.inverse_dynamics.regressor import Regressor
from trueup.identification.inverse_dynamics.samples import TorqueSamples, blocks_of
from trueup.signals.compare import effective_sample_size

_LAGS = np.arange(-30, 61) / 1000
_USUAL_LAG = (0.002, 0.02)
"""s: of a torque that is read with the angles, and of one that is a command."""
_DEPENDENT = 1e-5
"""A column that adds less than this share of its size is a combination of the earlier ones."""
_BLOCKS = 16
_ROWS_A_PARAMETER = 3
_REWEIGHTINGS = 3
_QUIETEST = 1e-3
"""No joint's noise counts as less than this share of the noisiest's, or of the torques."""


@dataclass(frozen=True, eq=False)
class BaseFit:
    """A weighted least-squares fit."""

    leaders: Ints
    """The standard parameter after which each base parameter is named, (base,)."""
    combinations: Floats
    """Base parameters per unit of the standard ones, (base, standard)."""
    values: Floats
    deviations: Floats
    root: Floats
    """`root @ (other - values)` has a unit covariance, (base, base)."""
    lag: float
    """How long after its torque is logged the motion follows, s."""
    explained: float
    """The share of the torques' variance that it explains, each joint about its own mean."""


def fit_base(regressor: Regressor, samples: Sequence[TorqueSamples]) -> BaseFit | None:
    """Each joint is weighted by its own noise. None if there is too little motion to tell."""
    if not samples:
        return None
    moving = np.concatenate([each.moving for each in samples])
    if not moving.any():
        return None
    row, joint = np.nonzero(moving)
    columns = np.concatenate([each.columns for each in samples])[moving]
    leaders, combinations = _regroup(columns, regressor.sizes)
    if len(row) < _ROWS_A_PARAMETER * len(leaders):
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
        noise = np.maximum(noise, _QUIETEST * max(noise.max(), torques.std(), 1e-9))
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
        root=root / np.sqrt(inflation * max(residual_weighted.var(), _QUIETEST)),
        lag=float(_LAGS[best]),
        explained=float(1 - residual @ residual / max(varying @ varying, 1e-300)),
    )


def _likeliest_lag(residuals: Floats, joint: Ints, usual: float) -> int:
    """In slow motion a lag looks like damping, so the residuals (rows, lags) must earn it."""
    squares = np.square(residuals).sum(axis=0) + 1e-300
    by_joint = residuals[np.argsort(joint, kind="stable"), squares.argmin()]
    numbers = effective_sample_size(by_joint[:, None])
    return int(np.argmin(numbers * np.log(squares) + np.square(_LAGS / usual)))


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
        shares = np.linalg.solve(made[:earlier, leaders[:earlier]], made[:earlier, at])
        combinations[:earlier, at] = shares * (
            np.abs(shares) * norms[leaders[:earlier]] > least[at]
        )
    return np.array(leaders, dtype=np.intp), combinations


def _jackknife(
    basis: Floats, rate: Floats, residual: Floats, block: Ints, inverse: Floats
) -> Floats:
    """Variances from leaving out one run of rows at a time, as errors last for many rows.

    The lag is fitted again each time too, through `rate`, the change of the torques with it.
    """
    rate = rate / max(float(np.linalg.norm(rate)), 1e-300)
    design = np.column_stack([basis, rate])
    whole, moves = design.T @ design + 1e-9 * np.eye(design.shape[1]), []
    for left_out in np.unique(block):
        rows = design[block == left_out]
        move = np.linalg.solve(whole - rows.T @ rows, rows.T @ residual[block == left_out])
        moves.append(inverse @ move[:-1])
    return np.square(moves).sum(axis=0)
