"""The covariance of an estimate, from the scatter of the data and the errors of the model.

Sampling error comes from a block jackknife. No resampling shows the bias from an effect that the
model lacks, since every block shares it. Stochastic embedding (Goodwin, Gevers and Ninness, 1992)
takes that effect to be a random function instead. The part of it that the variables cannot absorb
shows in the residuals, which gives its size, and thereby the size of the part that they did absorb.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from trueup.arrays import Floats, Ints
from trueup.optim.linearised import Linearised
from trueup.signals.statistics import Z95

_MIN_BLOCKS, _MAX_BLOCKS = 4, 24
_RIDGE = 1e-6
_SIZES = np.linspace(0, 1, 300)[1:] ** 2


def covariance(
    fit: Linearised, groupings: Sequence[Ints] = (), discrepancies: Sequence[Floats] = ()
) -> Floats:
    """Estimate the covariance of the coordinates, of shape (variables, variables).

    Args:
        fit: The solved problem.
        groupings: Other ways than `fit.block` to group the samples, each of shape (samples,). The
            largest scatter counts.
        discrepancies: For each function that the model may lack, the residuals' response to its
            basis functions in rising order, of shape (orders, samples, channels).
    """
    precision, blocks = fit.prior.precision, _merged(fit.block)
    laplace = np.linalg.inv(fit.information() + precision)
    from_prior = laplace @ precision @ laplace
    estimates = [laplace] + [
        from_prior + _jackknife(fit, group)
        for group in (blocks, *map(_merged, groupings))
        if group.max() + 1 >= _MIN_BLOCKS
    ]
    total = _with_variances(np.sum(estimates, axis=0), np.max(list(map(np.diag, estimates)), 0))
    for pulls in (_pulls(fit, blocks, each) for each in discrepancies):
        biases = np.linalg.solve(fit.curvature + precision, pulls.T)
        total = total + biases @ biases.T
    return _with_variances(total, np.minimum(np.diag(total), fit.prior_stds**2))


def robust_likelihood(
    fit: Linearised, discrepancies: Sequence[Floats] = ()
) -> tuple[Floats, Floats]:
    """Return the Hessian and the gradient of the data's cost, in the sandwich form.

    They allow for the scatter that `discrepancies`, which are as in `covariance`, add to the
    gradient. Unlike a covariance, they can be combined with any prior.
    """
    curvature = fit.jacobian.curvature(fit.weights)
    gradient = fit.jacobian.gradient(fit.weights * fit.residual)
    stds = np.outer(fit.prior_stds, fit.prior_stds)
    scatter = stds * curvature + _RIDGE * np.eye(len(gradient))
    for pulls in (_pulls(fit, _merged(fit.block), each) for each in discrepancies):
        scatter += stds * (pulls.T @ pulls)
    weighting = (
        np.linalg.solve(scatter, stds * curvature).T * fit.prior_stds / fit.prior_stds[:, None]
    )
    information = weighting @ curvature
    return (information + information.T) / 2, weighting @ gradient


def _merged(group: Ints) -> Ints:
    """Number groups from 0, and merge neighbours if there are many."""
    index = np.unique(group, return_inverse=True)[1]
    return index * min(index.max() + 1, _MAX_BLOCKS) // (index.max() + 1)


def _jackknife(fit: Linearised, group: Ints) -> Floats:
    """Compute the scatter of refits without each group, widened by Student's t if they are few."""
    hessians, gradients = map(np.array, zip(*fit.normal_equations(group, power=3), strict=True))
    others = fit.curvature + fit.prior.precision - hessians
    moves = np.linalg.solve(others, (gradients - gradients.mean(axis=0))[..., None])[..., 0]
    count, moves = len(moves), moves - moves.mean(axis=0)
    return (stdtrit(count - 1, 0.975) / Z95) ** 2 * (count - 1) / count * moves.T @ moves


def _pulls(fit: Linearised, blocks: Ints, responses: Floats) -> Floats:
    """Compute the gradients (orders, variables) that one random function's terms add.

    The function is a Brownian motion, whose cosine coefficients fall as one over their order.
    Its size is the posterior mean.
    """
    responses = responses / np.arange(1, len(responses) + 1)[:, None, None]
    weights = fit.loss.weights(fit.residual, power=3)
    pulls = np.array([fit.jacobian.gradient(weights * each) for each in responses])
    biases = np.linalg.solve(fit.curvature + fit.prior.precision, pulls.T).T
    left = responses - [fit.jacobian.apply(bias) for bias in biases]
    strengths, axes = np.linalg.eigh(np.tensordot(left * weights, left, axes=([1, 2], [1, 2])))
    if not (seen := strengths > max(1e-9 * strengths[-1], 0)).any():
        return np.zeros_like(pulls)
    by_sample = (left * fit.weights * fit.residual).sum(axis=2)
    scores = np.array([np.bincount(blocks, each) for each in by_sample])
    parts = axes[:, seen].T @ scores / np.sqrt(strengths[seen, None])
    squares, relative, count = parts.sum(axis=1) ** 2, strengths[seen] / strengths[-1], len(parts.T)
    # Blocks that repeat one motion scatter less than the errors that the loss allows for.
    noise = np.maximum(parts.var(axis=1) * count**2 / max(count - 1, 1), 1.0)
    # The prior on the size is flat, and this grid reaches well past any that the data allows.
    sizes = 4 * _SIZES * np.sqrt(np.max((squares + noise) / np.maximum(relative, 0.01)))
    variances = noise + np.square(sizes)[:, None] * relative
    logs = np.log(np.gradient(sizes)) - (np.log(variances) + squares / variances).sum(axis=1) / 2
    variance = np.average(sizes**2, weights=np.exp(logs - logs.max())) / strengths[-1]
    return np.asarray(np.sqrt(variance) * pulls)


def _with_variances(matrix: Floats, variances: Floats) -> Floats:
    factors = np.sqrt(variances / np.diag(matrix))
    return matrix * np.outer(factors, factors)
