"""Fits all of a robot's parameters together, and selects the anomalies that the data demands.

Each round linearises the multiple-shooting problem, selects the likeliest set of anomalies on that
linearisation, and takes Levenberg-Marquardt steps under the prior that those imply.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.splits import cut_windows, pick_windows
from trueup.identification.anomalies.derivatives import differentiate
from trueup.identification.anomalies.overall_scale import scaled_columns, scaled_nearest
from trueup.identification.anomalies.result import SAME_ROBOT, AnomalyFit
from trueup.identification.anomalies.space import AnomalySpace
from trueup.identification.floating_base.shooting import ShootingProblem
from trueup.identification.floating_base.supports import WINDOW_SECONDS, make_predictor
from trueup.identification.problem.one_step import SETTLING_SECONDS
from trueup.identification.problem.start import best_of_grids, soft_start
from trueup.identification.problem.usable_segments import UsableSegments
from trueup.identification.uncertainty.discrepancy import discrepancy_responses
from trueup.optim.covariance import robust_likelihood
from trueup.optim.differences import FiniteDifferences
from trueup.optim.grid_search import grid_search
from trueup.optim.jacobian import Column
from trueup.optim.least_squares import Solution, least_squares
from trueup.optim.linearised import Linearised
from trueup.optim.loss import RobustLoss
from trueup.optim.prior import Prior
from trueup.optim.subset_selection import Slab, Subset, SubsetModel
from trueup.optim.variables import PriorTerm, Variable, bounds
from trueup.progress import Progress

_BUDGETS, _MIN_WINDOWS = (24_000, 60_000), 3
"""The steps times degrees of freedom in one simulation, while searching and at the end."""
_FINE_STEP, _MIN_DOFS = 0.0025, 6
"""A step of a smaller robot costs as much as one with this many degrees of freedom."""
_SHARED_ROUNDS, _MAX_ROUNDS = 2, 5
_SETTLED = 0.08
"""Another round is worth its time while the last lowered the error by this fraction."""
_FAR = 1.5
"""A model whose gain is off by this log factor may have every other value wrong too."""
_TRIAL_BONUS = 3.0
_FACTORS = np.exp([-0.6, -0.3, 0.3, 0.6])
_LEAST_SAMPLE_SIZE, _SAMPLES_A_SECOND = 150, 80
"""The effective sample size is at least the first, unless the log is too short for that."""


def fit_anomalies(
    space: AnomalySpace,
    data: UsableSegments,
    start: Mapping[str, float],
    seed: int,
    progress: Progress,
    *,
    again: bool = False,
    earlier: AnomalyFit | None = None,
) -> AnomalyFit:
    """Fit all the variables, and select among their anomalies.

    Between two fits of one robot, the bias from torques that the model lacks cancels, so neither
    allows for it.

    Args:
        space: The variables and their anomalies.
        data: The data, with the IMU's attitude if the base floats.
        start: Values to start from, where they are not the model's.
        seed: The seed of the choice of windows.
        progress: Receives the current step and the fraction that is done.
        again: Whether this fit will be the `earlier` one of another.
        earlier: The fit of the same robot at an earlier time, from which changes are measured.
    """
    search, steps = _Search(space, data, seed, earlier, again), _MAX_ROUNDS + 3
    progress("Fitting what all servos share", 0.0)
    problem = search.problem(_BUDGETS[0])
    known = earlier.values if earlier else {}
    values = search.fit_shared(problem, {**known, **start})
    others = {name: x for name, x in start.items() if not name.endswith(".offset")}
    if others != start:
        # A coarse search takes a heavy link for a wrong zero, as it cannot change masses.
        plain = search.fit_shared(problem, {**known, **others})
        values = plain if (1 - _SETTLED) * problem.error(plain) < problem.error(values) else values
    if not earlier:
        space.widen(values)
    for done in range(_MAX_ROUNDS):
        progress("Fitting all parameters together", (1 + done) / steps)
        fit = search.refine(problem, values, is_last=False)
        error, values = problem.error(values), fit.values
        if done and problem.error(values) > (1 - _SETTLED) * error:
            break
    progress("Estimating the intervals", (1 + _MAX_ROUNDS) / steps)
    fit, problem = search.simplified(fit), search.problem(_BUDGETS[1])
    last = search.refine(problem, fit.values, is_last=True)
    # One step does not settle the size of a fault that only the further windows have shown.
    if any(space.anomalies[at].code for at in last.selected - fit.selected):
        return search.refine(problem, last.values, is_last=True)
    return last


class _Search:
    """The steps of `fit_anomalies`."""

    def __init__(
        self,
        space: AnomalySpace,
        data: UsableSegments,
        seed: int,
        earlier: AnomalyFit | None,
        again: bool,
    ) -> None:
        self._is_compared = again or earlier is not None
        self._space, self._heat, self._rng = space, data.heat, np.random.default_rng(seed)
        plain = [replace(each, gyro_body=None, temperature=None) for each in data.segments]
        # A fixed base needs little time to settle, and short windows take fewer steps in turn.
        self._seconds = WINDOW_SECONDS if space.robot.floating else WINDOW_SECONDS / 2
        self._windows = cut_windows(plain, self._seconds, SETTLING_SECONDS)
        self._variables, self._differences = space.variables, FiniteDifferences()
        self._usual = np.array([variable.prior_mean for variable in self._variables])
        self._covariance, self._earlier = Prior(self._variables).covariance, earlier
        if earlier:
            known = Solution((), earlier.values).extended(self._variables)
            self._usual, self._covariance = known.point, SAME_ROBOT**2 * self._covariance
            # What the earlier data did not determine may have been anything, and shows no change.
            self._covariance += earlier.model.posterior(Subset(range(len(space.anomalies))))[1]

    def problem(self, budget: float) -> ShootingProblem:
        robot = self._space.robot
        substeps = 1 if robot.floating or robot.model.compiled.opt.timestep > _FINE_STEP else 2
        steps = substeps * self._seconds / make_predictor(robot, self._windows[:1]).timestep
        count = max(round(budget / steps / max(robot.model.compiled.nv, _MIN_DOFS)), _MIN_WINDOWS)
        return ShootingProblem(
            robot,
            pick_windows(self._windows, count, self._rng),
            self._space.values.parameters,
            self._differences,
            substeps=substeps,
            extras=partial(self._space.values.extras, self._heat),
        )

    def fit_shared(
        self, problem: ShootingProblem, start: Mapping[str, float]
    ) -> Mapping[str, float]:
        """Fit the masses, their centres and what all servos share, each free to be anomalous."""
        free = {
            term: anomaly.std
            for anomaly in self._space.anomalies
            if anomaly.code and not anomaly.probes
            if not anomaly.joints or anomaly.code in ("body.mass", "body.com")
            for term in anomaly.terms
        }
        start = Solution((), start).extended(self._space.active(start)).values
        shared = tuple(
            _tied([v for v in self._variables if term in v.prior], start, term, std)
            for term, std in free.items()
        )
        solution = Solution(shared, start)
        ends = [_best_displacement(problem, best_of_grids(problem, solution), [*free.values()])]
        is_far_off = np.abs(ends[0].point - solution.point)[0] > _FAR
        if is_far_off and (soft := soft_start(problem.robot, solution)):
            ends.append(soft)
        ends += self._limited_start(problem, solution)
        ends = [least_squares(problem, each, _SHARED_ROUNDS) for each in ends]
        return min(ends, key=lambda each: problem.error(each.values)).values

    def _limited_start(self, problem: ShootingProblem, solution: Solution) -> list[Solution]:
        """Start from the limit of torque or speed that fits best, if any clearly helps.

        Gains that are fitted first fall to mimic a limit, which is then never reached.
        """
        starts = [
            Solution(
                (*solution.variables, replace(variable, prior=(PriorTerm(name, anomaly.std),))),
                {**solution.values, **variable.values(probe)},
            )
            for variable, anomaly in self._space.probed.items()
            if (name := variable.names[0]) in self._space.values.limits.keys() - solution.values
            for probe in anomaly.probes
        ]
        plain, *limited = problem.residuals([x.values for x in (solution, *starts)])
        sizes = list(map(RobustLoss(plain, problem.kinds).size, (plain, *limited)))
        best = int(np.argmin(sizes))
        return [starts[best - 1]] if sizes[best] < (1 - 3 * _SETTLED) * sizes[0] else []

    def refine(
        self, problem: ShootingProblem, values: Mapping[str, float], *, is_last: bool
    ) -> AnomalyFit:
        """Linearise, select and step. The last round allows for torques that the model lacks."""
        values = self._at_earlier_scale(values)
        residual = problem.residuals([values])[0]
        columns = differentiate(self._space, problem, values, residual)
        errors: Sequence[Floats] = []
        if is_last and not self._is_compared:
            size = float(RobustLoss(residual, problem.kinds).huber_scales[0])
            errors = discrepancy_responses(problem, values, size)
        model = coarse = self._linear_model(problem, values, columns, errors)
        if is_last and problem.robot.floating:
            # A coarse step's own error would bias the values, but its derivatives serve.
            problem = problem.at_substeps(2 * problem.substeps)
            model = self._linear_model(problem, values, columns, errors)
        # A linearisation understates a large effect, so doubtful ones get a trial too.
        selected = model.best(_TRIAL_BONUS)
        for _ in range(2):
            tried, solution = selected, self._with_prior(values, columns, model, selected)
            values = self._at_earlier_scale(least_squares(problem, solution, 1, attempts=4).values)
            model = self._linear_model(problem, values, columns, errors)
            # A second step takes back what failed its trial.
            if (selected := model.best()) >= tried:
                break
        return AnomalyFit(
            space=self._space,
            problem=problem,
            values=values,
            columns=columns,
            usual=self._usual,
            model=model,
            coarse=coarse,
            selected=selected,
            is_relative=self._earlier is not None,
        )

    def _at_earlier_scale(self, values: Mapping[str, float]) -> Mapping[str, float]:
        """Keep any earlier fit's overall scale, as linearisations compare well only at one."""
        return scaled_nearest(self._space, values, self._usual) if self._earlier else values

    def simplified(self, fit: AnomalyFit) -> AnomalyFit:
        """Try other overall scales, at which one payload may replace soft and undamped servos."""
        problem, options = fit.problem, []
        for factor in _FACTORS if len(fit.selected) > 1 and not self._earlier else ():
            values = self._space.values.scaled(fit.values, factor)
            columns = scaled_columns(self._space, fit.values, fit.columns, factor)
            model = self._linear_model(problem, values, columns, [])
            options.append((model.best(), values, columns, model))
        if not (simpler := [x for x in options if len(x[0]) < len(fit.selected)]):
            return fit
        selected, values, columns, model = min(
            simpler, key=lambda x: (len(x[0]), problem.error(x[1]))
        )
        start = least_squares(problem, self._with_prior(values, columns, model, selected), 1)
        rival = self.refine(problem, start.values, is_last=False)
        is_as_good = (1 - _SETTLED) * problem.error(rival.values) < problem.error(fit.values)
        return rival if is_as_good and len(rival.selected) < len(fit.selected) else fit

    def _linear_model(
        self,
        problem: ShootingProblem,
        values: Mapping[str, float],
        columns: Mapping[Variable, Column],
        errors: Sequence[Floats],
    ) -> SubsetModel:
        solution = Solution((), values, columns).extended(self._variables)
        residual = problem.residuals([values])[0]
        fit = Linearised(solution, residual, problem.kinds, problem.window_index)
        information, gradient = robust_likelihood(fit, errors)
        # A fault that is not yet fitted correlates the residuals, and so would hide itself.
        size = max(fit.loss.sample_size, _LEAST_SAMPLE_SIZE)
        weight = min(size, _SAMPLES_A_SECOND * problem.predictor.seconds) / fit.loss.sample_size
        information, gradient = weight * information, weight * gradient
        pull = information @ (solution.point - self._usual) - gradient
        slabs = [
            Slab(
                each.std * self._space.loadings(each),
                self._space.odds(each),
                positive=bool(each.probes) and not self._earlier,
            )
            for each in self._space.anomalies
        ]
        return SubsetModel(information, pull, self._covariance, slabs)

    def _with_prior(
        self,
        values: Mapping[str, float],
        columns: Mapping[Variable, Column],
        model: SubsetModel,
        selected: Subset,
    ) -> Solution:
        """Widen the terms of the selected anomalies, and switch probed effects on or off."""
        anomalies = [self._space.anomalies[at] for at in selected]
        widths = {term: each.std for each in anomalies for term in each.terms}
        point = (self._usual + model.posterior(selected)[0]).clip(*bounds(self._variables))
        values, variables = dict(values), {}
        for variable, usual, at in zip(self._variables, self._usual, point, strict=True):
            if variable in self._space.probed and usual == variable.prior_mean:
                if variable.prior[0] not in widths:
                    values.pop(variable.names[0], None)
                    continue
                probe = usual + self._space.probed[variable].probes[0]
                values = variable.values(max(at, probe)) | values
            prior = tuple(
                replace(x, std=np.hypot(x.std, widths.get(x, 0.0))) for x in variable.prior
            )
            means = tuple(mean + usual - variable.prior_mean for mean in variable.means)
            variables[replace(variable, prior=prior, means=means)] = columns[variable]
        return Solution(tuple(variables), values, variables)


def _best_displacement(
    problem: ShootingProblem, solution: Solution, stds: Sequence[float]
) -> Solution:
    """Try a tilted IMU and a displaced centre of mass, which put the weight on other feet."""
    own = [".com_" in v.names[0] or ".tilt_" in v.names[0] for v in solution.variables]
    steps = np.diag(stds)[own]
    loss = RobustLoss(problem.residuals([solution.values])[0], problem.kinds)

    def costs(points: Sequence[Solution]) -> Floats:
        return np.log([loss.size(x) for x in problem.residuals([each.values for each in points])])

    def moves(start: Solution) -> Iterator[Solution]:
        return (start.moved_to(start.point + way * step) for step in steps for way in (-0.7, 0.7))

    return grid_search(costs, solution, moves, lambda _: _SETTLED / 2, rounds=1)


def _tied(
    variables: Sequence[Variable], values: Mapping[str, float], term: PriorTerm, std: float
) -> Variable:
    """Merge variables into one, whose prior is centred on their present values."""
    rows = [
        (float(np.arcsinh(values[name] / scale)), scale, name)
        for variable in variables
        for name, scale in zip(variable.names, variable.scales, strict=True)
    ]
    means, scales, names = zip(*sorted(rows, reverse=True), strict=True)
    prior = (PriorTerm(term.key, min(std, 3 * term.std), dof=1.0),)
    return replace(variables[0], names=names, scales=scales, means=means, prior=prior)
