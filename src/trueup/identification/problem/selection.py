"""Selects the effects of a model by cross-validation on the linearised problem.

Every effect that the model lacks is simulated in one batch. Its gain is then judged with all other
variables refitted, since they will have been compensating for it.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from trueup.arrays import Floats
from trueup.identification.problem import stages
from trueup.identification.problem.replay_problem import ReplayProblem, typical_error
from trueup.identification.problem.stages import MIN_GAIN, EffectGain, Stage
from trueup.identification.problem.trial import ModelTrial, Offers
from trueup.identification.problem.variables import group_of, widened
from trueup.optim.least_squares import Solution, least_squares
from trueup.optim.variables import Variable, bounds

_FAR_GAIN, _FAR_WIDENING = 0.4, 6.0
"""The gain that implausible values must bring. A payload does, and a model error does not."""
_FAR_ROUNDS = 4


class EffectSelection:
    """Adds effects to a solution and removes them, and records what each gained."""

    def __init__(self) -> None:
        self.gains: dict[str, EffectGain] = {}
        self._members: dict[Stage, set[str]] = {}
        """The parameters of each effect that was kept."""

    def record(self, name: str, before: float, after: float, kept: bool) -> bool:
        """Note an effect's errors in [rad], unless it is in the model already."""
        if name not in self.gains or not self.gains[name].kept:
            self.gains.pop(name, None)
            self.gains[name] = EffectGain(name=name, kept=kept, before=before, after=after)
        return kept

    def adopt(self, stage: Stage, names: Collection[str]) -> None:
        """Let `prune` remove an effect that has been in the model from the start."""
        self._members[stage] = set(names)

    def extend(self, problem: ReplayProblem, best: Solution, offers: Offers) -> Solution | None:
        """Add the effects that pay, at their start values, or return None if none does."""
        offers = {
            stage: new
            for stage, variables in offers.items()
            if (new := [v for v in variables if v.names[0] not in best.values])
        }
        smooth = [v for stage, each in offers.items() if not stage.starts for v in each]
        trial = ModelTrial(problem, best, smooth)
        starts = trial.best_starts({s: each for s, each in offers.items() if s.starts})
        changed = False
        for stage, offered in offers.items():
            variables, values, change = starts.get(stage, (list(offered), {}, 0 * trial.residual))
            model = replace(trial.model, values={**trial.model.values, **values})
            model, residual = model.extended(variables), trial.residual + change
            if self._judge(trial, stage.name, stage.min_gain, model, residual):
                names = {name for variable in variables for name in variable.names}
                self._members[stage], changed = self._members.get(stage, set()) | names, True
        return trial.model if changed else None

    def prune(self, problem: ReplayProblem, best: Solution) -> Solution:
        """Remove the effects that only compensated for one that was added later."""
        trial, members = ModelTrial(problem, best, []), dict(self._members)
        if not members:
            return best
        found = problem.residuals([best.without(names).values for names in members.values()])
        changes = found - trial.residual
        for (stage, names), change in zip(members.items(), changes, strict=True):
            fewer, residual = trial.model.without(names), trial.residual + change
            score, error = trial.scored(fewer, residual)
            self.record(stage.name, error, trial.error, True)
            size, margin = trial.validation.loss.size, 1 + stage.min_gain / 2
            if score < margin * trial.score and size(residual) > size(trial.residual):
                fewer = trial.validation.refit(fewer, residual)[0]
                residual = problem.residuals([fewer.values])[0]
            if size(residual) < margin * size(trial.residual):
                trial.move(fewer, residual)
                self.gains[stage.name] = replace(self.gains[stage.name], kept=False)
                del self._members[stage]
        return trial.model

    def untie(self, problem: ReplayProblem, best: Solution) -> Solution:
        """Give each part its own values, if that pays."""
        parts = {v: stages.per_part(v) for v in best.variables}
        parts = {variable: own for variable, own in parts.items() if len(own) > 1}
        if not parts:
            return best
        trial = ModelTrial(problem, best, [part for own in parts.values() for part in own])
        variables = tuple(part for v in best.variables for part in parts.get(v, [v]))
        model = replace(trial.model, variables=variables)
        self._judge(trial, stages.UNTIED, MIN_GAIN, model, trial.residual)
        return trial.model

    def widen(self, problem: ReplayProblem, best: Solution, narrow: Sequence[Variable]) -> Solution:
        """Let variables with narrow priors move far, if that explains much of the error.

        A payload or a wrong zero does. Left at its bound, it makes every other effect compensate.
        """
        if stages.FAR in self.gains and self.gains[stages.FAR].kept:
            return best
        new = [variable for variable in narrow if variable.names[0] not in best.values]
        trial = ModelTrial(problem, best, new)
        near = trial.model.extended(new)
        groups = {group_of(v) for v in near.variables if v.names[0].endswith(stages.NARROW_PRIORS)}
        far = _widened(near, groups)
        (near_score, before), (far_score, after) = (
            trial.scored(each, trial.residual) for each in (near, far)
        )
        if not far_score < (1 - _FAR_GAIN / 2) * near_score:
            self.record(stages.FAR, before, after, False)
            return trial.model
        near, far = (least_squares(problem, each, _FAR_ROUNDS) for each in (near, far))
        moved = zip(near.variables, far.point, strict=True)
        groups &= {group_of(v) for v, at in moved if abs(at - v.prior_mean) > 2 * v.prior_std}
        far = least_squares(problem, _widened(replace(far, variables=near.variables), groups), 2)
        residuals = problem.residuals([near.values, far.values])
        near_size, far_size = map(trial.validation.loss.size, residuals)
        before, after = typical_error(residuals).tolist()
        kept = self.record(stages.FAR, before, after, far_size < (1 - _FAR_GAIN) * near_size)
        return far if kept else trial.model

    def _judge(
        self, trial: ModelTrial, name: str, gain: float, model: Solution, residual: Floats
    ) -> bool:
        score, error = trial.scored(model, residual)
        if kept := self.record(name, trial.error, error, score < (1 - gain) * trial.score):
            trial.move(model, residual)
        return kept


def _widened(solution: Solution, groups: Collection[tuple[str, ...]]) -> Solution:
    """Widen the priors of some groups, and bring all other variables within their bounds."""
    variables = {
        v: widened(v, _FAR_WIDENING) if group_of(v) in groups else v for v in solution.variables
    }
    by_names = {variable.names: column for variable, column in solution.jacobian.items()}
    jacobian = {new: by_names[new.names] for new in variables.values()}
    wide = Solution(tuple(variables.values()), solution.values, jacobian)
    return wide.moved_to(wide.point.clip(*bounds(wide.variables)))
