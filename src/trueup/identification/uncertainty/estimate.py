"""Gathers the uncertainty of a fit: intervals, trade-offs, ranges and draws."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.identification.problem.replay_problem import ReplayProblem
from trueup.identification.uncertainty.collinearity import CollinearGroup, find_collinear
from trueup.identification.uncertainty.discrepancy import discrepancy_responses
from trueup.identification.uncertainty.intervals import FittedParameter, intervals, linearised
from trueup.identification.uncertainty.posterior import PosteriorDraws, draw_posterior
from trueup.identification.uncertainty.ranges import find_ranges
from trueup.optim.covariance import covariance
from trueup.optim.least_squares import Solution
from trueup.optim.prior import Prior
from trueup.progress import Progress
from trueup.robot.ranges import Ranges
from trueup.robot.robot import Robot


@dataclass(frozen=True, eq=False, kw_only=True)
class Uncertainty:
    """The fitted parameters with their intervals, and all else that is known of their spread."""

    parameters: tuple[FittedParameter, ...] = ()
    inseparable: tuple[CollinearGroup, ...] = ()
    ranges: Ranges = field(default_factory=dict)
    posterior: PosteriorDraws | None = None
    warnings: tuple[str, ...] = ()
    covariance: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """That of the variables' coordinates."""
    interrupted: bool = False
    """Whether a KeyboardInterrupt left only the intervals of the priors."""


def estimate_uncertainty(
    original: Robot,
    problem: ReplayProblem,
    solution: Solution,
    seed: int,
    bayes: bool,
    progress: Progress,
) -> Uncertainty:
    """Estimate the uncertainty of a solution. Each log is a run, and each folder a robot.

    Args:
        original: The robot before the fit.
        problem: The problem that the fit ended on.
        solution: Its solution. Without a Jacobian, the intervals are those of the priors.
        seed: The seed of the posterior draws.
        bayes: Whether to draw from the posterior. A KeyboardInterrupt skips the draws.
        progress: Receives the progress of the draws.
    """
    if not solution.variables:
        return Uncertainty(posterior=PosteriorDraws({}) if bayes else None)
    if solution.jacobian:
        with suppress(KeyboardInterrupt):
            return _estimated(original, problem, solution, seed, bayes, progress)
    prior = Prior(solution.variables).covariance
    parameters = intervals(original, solution, prior, np.sqrt(np.diag(prior)))
    interrupted = bool(solution.jacobian)
    return Uncertainty(parameters=tuple(parameters), covariance=prior, interrupted=interrupted)


def _estimated(
    original: Robot,
    problem: ReplayProblem,
    solution: Solution,
    seed: int,
    bayes: bool,
    progress: Progress,
) -> Uncertainty:
    fit = linearised(problem, solution)
    labels = [window.label for window in problem.windows]
    run = _numbered(labels)[fit.block]
    unit = _numbered([str(PurePath(label).parent) for label in labels])[fit.block]
    size = float(fit.loss.huber_scales[0])
    cov = covariance(fit, [run], discrepancy_responses(problem, solution.values, size))
    posterior, warnings = None, []
    if bayes:
        try:
            posterior = draw_posterior(problem, fit, cov, np.random.default_rng(seed), progress)
        except KeyboardInterrupt:
            warnings.append("Drawing from the posterior was interrupted, so the twin has none.")
    return Uncertainty(
        parameters=tuple(intervals(original, solution, cov, fit.prior_stds)),
        covariance=cov,
        inseparable=tuple(find_collinear(fit, original)),
        ranges=find_ranges(fit, cov, run, unit, original.joints),
        posterior=posterior,
        warnings=tuple(warnings),
    )


def _numbered(labels: Sequence[str]) -> Ints:
    return np.unique(labels, return_inverse=True)[1]
