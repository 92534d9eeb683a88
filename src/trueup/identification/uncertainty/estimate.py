"""Gathers the uncertainty of a fixed-base fit: intervals, trade-offs, ranges and draws."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

import numpy as np

from trueup.arrays import Ints
from trueup.identification.problem.linearised import Linearised
from trueup.identification.problem.open_loop import OpenLoopProblem
from trueup.identification.problem.solver import Solution
from trueup.identification.uncertainty.collinearity import CollinearGroup, find_collinear
from trueup.identification.uncertainty.intervals import FittedParameter, covariance, intervals
from trueup.identification.uncertainty.posterior import PosteriorDraws, draw_posterior
from trueup.identification.uncertainty.ranges import find_ranges
from trueup.progress import Progress
from trueup.robot.ranges import Ranges
from trueup.robot.robot import Robot


@dataclass(frozen=True, kw_only=True)
class Uncertainty:
    """The fitted parameters with their intervals, and all else that is known of their spread."""

    parameters: tuple[FittedParameter, ...] = ()
    inseparable: tuple[CollinearGroup, ...] = ()
    ranges: Ranges = field(default_factory=dict)
    posterior: PosteriorDraws | None = None
    warnings: tuple[str, ...] = ()


def estimate_uncertainty(
    original: Robot,
    problem: OpenLoopProblem,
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
    fit = Linearised(solution, problem.residuals([solution.values])[0], problem.window_index)
    labels = [window.label for window in problem.windows]
    run = _numbered(labels)[fit.window_index]
    unit = _numbered([str(PurePath(label).parent) for label in labels])[fit.window_index]
    cov = covariance(fit, run)
    parameters = tuple(intervals(original, fit, cov))
    if not solution.jacobian:
        return Uncertainty(parameters=parameters)
    posterior, warnings = None, []
    if bayes:
        try:
            posterior = draw_posterior(problem, fit, cov, np.random.default_rng(seed), progress)
        except KeyboardInterrupt:
            warnings.append("Drawing from the posterior was interrupted, so the twin has none.")
    return Uncertainty(
        parameters=parameters,
        inseparable=tuple(find_collinear(fit, original)),
        ranges=find_ranges(fit, cov, run, unit, original.joints),
        posterior=posterior,
        warnings=tuple(warnings),
    )


def _numbered(labels: Sequence[str]) -> Ints:
    return np.unique(labels, return_inverse=True)[1]
