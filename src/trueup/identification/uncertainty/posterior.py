"""Draws from the posterior of a fit, and reads and writes the file that holds the draws."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import Field

from trueup.arrays import Floats
from trueup.errors import TrueupError
from trueup.files import PathLike
from trueup.identification.problem.replay_problem import ReplayProblem
from trueup.optim.linearised import Linearised
from trueup.optim.variables import bounds, values_at
from trueup.progress import Progress
from trueup.robot.config.section import Number, Section
from trueup.robot.records import read_record

FILE, FORMAT = "posterior.json", 1
DRAWS, _BATCH, _ROUNDS = 100, 20, 3
_NEWTON_STEPS = 20
_MAX_STEP = 0.5
_SETTLED = 0.05
"""The tolerance on a draw's squared error, relative to the draws' mean squared distance."""


@dataclass(frozen=True, eq=False)
class PosteriorDraws:
    """Sets of parameter values that all explain the logs, with their correlations."""

    draws: Mapping[str, Floats] = field(repr=False)
    """Arrays of shape (draws,), by parameter name. Entries at one index belong together."""

    def sample(self, count: int, seed: int = 0) -> dict[str, Floats]:
        """Pick values of shape (count,) for a Simulation. None repeats until all are used."""
        if count < 1 or seed < 0:
            raise TrueupError("A sample needs a count above zero, and a seed of 0 or more.")
        stored = max(map(len, self.draws.values()), default=1)
        chosen = np.resize(np.random.default_rng(seed).permutation(stored), count)
        return {name: values[chosen] for name, values in self.draws.items()}

    def write(self, folder: Path) -> None:
        """Write the draws to posterior.json in `folder`."""
        draws = {name: values.tolist() for name, values in self.draws.items()}
        text = json.dumps({"format": FORMAT, "draws": draws}) + "\n"
        (folder / FILE).write_text(text, encoding="utf-8")


class _Stored(Section):
    format: int = Field(strict=True, ge=1)
    draws: dict[str, list[Number]]


def load_posterior(twin: PathLike) -> PosteriorDraws:
    """Load the posterior that `fit(..., bayes=True)` stored in a twin's folder."""
    path = Path(twin, FILE) if Path(twin).is_dir() else Path(twin)
    if not path.exists():
        raise TrueupError(f"{path}: no such file. `trueup fit --bayes` writes it.")
    draws = read_record(path, _Stored, FORMAT, "Fit again with --bayes.").draws
    if len(lengths := set(map(len, draws.values()))) > 1 or 0 in lengths:
        raise TrueupError(f"{path}: every parameter needs the same number of draws, above zero.")
    return PosteriorDraws({name: np.array(values) for name, values in draws.items()})


def draw_posterior(
    problem: ReplayProblem,
    fit: Linearised,
    cov: Floats,
    rng: np.random.Generator,
    progress: Progress,
) -> PosteriorDraws:
    """Draw by randomise-then-optimise: normal draws of covariance `cov`, refined by simulation.

    Values that trade off lie along a curve, which a normal draw leaves. Each draw is therefore
    moved until the gradient of its simulated cost equals that in the linearised problem. On a
    floating base that gradient is too rough, so the residuals count as linear in the values.
    """
    moves = rng.multivariate_normal(np.zeros(len(cov)), cov, DRAWS, method="eigh")
    points, matcher = [], _GradientMatcher(fit)
    for start in range(0, DRAWS, _BATCH):
        progress("Drawing from the posterior", start / DRAWS)
        points.append(matcher.solve_draws(problem, cov, moves[start : start + _BATCH]))
    rows = [problem.parameters(values_at(fit.variables, x)) for x in np.concatenate(points)]
    return PosteriorDraws({name: np.array([row[name] for row in rows]) for name in rows[0]})


class _GradientMatcher:
    """Finds points at which the cost's gradient, under the fit's Jacobian, has given values."""

    def __init__(self, fit: Linearised) -> None:
        self._fit, self._prior = fit, fit.prior.precision
        self._data = fit.jacobian.curvature(fit.weights)
        self._low, self._high = bounds(fit.variables)

    def solve_draws(self, problem: ReplayProblem, cov: Floats, moves: Floats) -> Floats:
        """Find the points (draws, variables) whose gradients match those of linear `moves`."""
        fit, hessian = self._fit, self._data + self._prior
        wanted, settled = moves @ hessian, _SETTLED * np.sum(hessian * cov)
        points = self._solve(np.tile(fit.point, (len(moves), 1)), wanted)
        steps, errors = np.zeros_like(points), np.full(len(points), np.inf)
        for _ in range(0 if problem.robot.floating else _ROUNDS):
            if not len(active := np.flatnonzero(errors > settled)):
                break
            tried = points[active] + steps[active]
            unpredicted = self._simulated(problem, tried) - self._predicted(tried)
            step = self._solve(tried, wanted[active] - unpredicted) - tried
            error = np.sum(step @ hessian * step, axis=1)
            better = error < errors[active]
            kept = active[better]
            steps[active] /= 2
            points[kept], steps[kept], errors[kept] = tried[better], step[better], error[better]
        return points

    def _simulated(self, problem: ReplayProblem, points: Floats) -> Floats:
        fit = self._fit
        candidates = [{**fit.solution.values, **values_at(fit.variables, x)} for x in points]
        changes = fit.weights * (problem.residuals(candidates) - fit.residual)
        gradients = np.array([fit.jacobian.gradient(change) for change in changes])
        return gradients + (points - fit.point) @ self._prior

    def _predicted(self, points: Floats) -> Floats:
        """Predict the gradients from residuals that are linear in the values themselves."""
        centre = self._fit.point
        changes = (np.sinh(points) - np.sinh(centre)) / np.cosh(centre)
        return changes @ self._data + (points - centre) @ self._prior

    def _solve(self, points: Floats, wanted: Floats) -> Floats:
        """Run Newton's method on the predicted gradients, holding variables that are at a bound."""
        for _ in range(_NEWTON_STEPS):
            jacobian = (
                self._data * (np.cosh(points) / np.cosh(self._fit.point))[:, None] + self._prior
            )
            gaps = wanted - self._predicted(points)
            held = (points <= self._low) & (gaps < 0) | (points >= self._high) & (gaps > 0)
            jacobian = np.where(held[..., None], np.eye(held.shape[1]), jacobian)
            steps = np.linalg.solve(jacobian, (gaps * ~held)[..., None])[..., 0]
            steps /= np.maximum(np.abs(steps).max(axis=1, keepdims=True) / _MAX_STEP, 1)
            points = np.clip(points + steps, self._low, self._high)
        return points
