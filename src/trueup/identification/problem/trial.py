"""A model under trial: its residuals, and the linearisation on which changes to it are judged."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from trueup.arrays import Floats
from trueup.identification.problem import stages
from trueup.identification.problem.replay_problem import ReplayProblem, typical_error
from trueup.identification.problem.stages import MIN_GAIN, Stage
from trueup.optim.cross_validation import CrossValidation
from trueup.optim.least_squares import Solution
from trueup.optim.variables import Variable
from trueup.robot.parameters.parameter import split_name

Offers = Mapping[Stage, Sequence[Variable]]
"""The variables of each effect that may join a model."""


class ModelTrial:
    """Cross-validates changes to a solution, which may also use `more` variables."""

    def __init__(self, problem: ReplayProblem, best: Solution, more: Sequence[Variable]) -> None:
        self._problem, residual = problem, problem.residuals([best.values])[0]
        wanted = [v for v in (*best.variables, *more) if v not in best.jacobian]
        columns = {
            **best.jacobian,
            **problem.jacobian(wanted, best.extended(more).values, residual),
        }
        self._columns = {variable: columns[variable] for variable in (*best.variables, *more)}
        self._linearise(residual)
        self.move(replace(best, jacobian=columns), residual)

    def _linearise(self, residual: Floats) -> None:
        kinds, block = self._problem.kinds, self._problem.window_index
        self.validation = CrossValidation(self._columns, residual, kinds, block)

    def move(self, model: Solution, residual: Floats) -> None:
        self.model, self.residual = model, residual
        self.score, self.error = self.scored(model, residual)

    def scored(self, model: Solution, residual: Floats) -> tuple[float, float]:
        """Cross-validate a model, and return its score and the error of its angles in [rad]."""
        held_out = self.validation.held_out(model, residual)
        angles = held_out[:, self._problem.kinds == 0]
        return self.validation.loss.size(held_out), float(typical_error(angles))

    def best_starts(
        self, offers: Offers
    ) -> dict[Stage, tuple[list[Variable], dict[str, float], Floats]]:
        """Choose start values for effects that have no gradient while they are absent.

        Returns:
            For each effect, the variables that gain from a start, their values, and the change of
            the residuals.
        """
        problem, values = self._problem, self.model.values
        twin = problem.robot.with_values(problem.parameters(values))
        grids = {
            stage: [stages.start_values(twin, stage, v, problem.windows) for v in variables]
            for stage, variables in offers.items()
        }
        rows = {
            stage: [_assigned(offers[stage], row) for row in zip(*grid, strict=True)]
            for stage, grid in grids.items()
        }
        found = iter(self._simulated([row for own in rows.values() for row in own]))
        staying, starts = self._channel_errors(self.residual), {}
        for stage, variables in offers.items():
            errors = np.array([self._channel_errors(next(found)) for _ in rows[stage]]) / staying
            chosen = {}
            for variable, grid in zip(variables, grids[stage], strict=True):
                own = errors[:, self._channels(variable)].mean(axis=1)
                if own.min() < 1 - MIN_GAIN / 2:
                    start = grid[int(own.argmin())]
                    chosen[stages.started(variable, start)] = start
            moved = _assigned(list(chosen), list(chosen.values()))
            (residual,) = self._simulated([moved]) if moved else [self.residual]
            self._columns |= problem.jacobian(list(chosen), {**values, **moved}, residual)
            starts[stage] = list(chosen), moved, residual - self.residual
        self._linearise(self.residual)
        self.model = replace(self.model, jacobian={**self.model.jacobian, **self._columns})
        return starts

    def _simulated(self, changes: Sequence[Mapping[str, float]]) -> Sequence[Floats]:
        candidates = [{**self.model.values, **change} for change in changes]
        return list(self._problem.residuals(candidates)) if candidates else []

    def _channel_errors(self, residual: Floats) -> Floats:
        left = self.validation.refit(self.model, residual)[1]
        return typical_error(left.T[..., None]) + 1e-9

    def _channels(self, variable: Variable) -> list[int]:
        """List the channels on which a variable is judged, which for servos are their angles."""
        if not variable.names[0].startswith("servo."):
            return list(range(len(self._problem.kinds)))
        return [self._problem.robot.joints.index(split_name(n)[1]) for n in variable.names]


def _assigned(variables: Sequence[Variable], values: Sequence[float]) -> dict[str, float]:
    return {name: x for v, x in zip(variables, values, strict=True) for name in v.names}
