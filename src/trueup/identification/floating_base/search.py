"""The search on a floating base: shared values first, then further effects and each joint's own."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import cut_windows, pick_windows
from trueup.errors import TrueupError, listing
from trueup.identification.floating_base.priors import WalkVariables
from trueup.identification.floating_base.scale import likeliest_scale
from trueup.identification.floating_base.shooting import ShootingProblem
from trueup.identification.floating_base.supports import WINDOW_SECONDS, make_predictor
from trueup.identification.problem import stages
from trueup.identification.problem.one_step import EXTRA_SIGNALS, SETTLING_SECONDS
from trueup.identification.problem.selection import EffectSelection
from trueup.identification.problem.start import best_of_grids
from trueup.identification.uncertainty.intervals import FittedParameter
from trueup.optim.differences import FiniteDifferences
from trueup.optim.least_squares import Solution, least_squares
from trueup.progress import Progress
from trueup.robot.mass import body_masses, total_mass
from trueup.robot.parameters.catalog import MIN_MASS_FRACTION
from trueup.robot.robot import Robot

_SEARCH_BUDGET, _BUDGET, _MIN_WINDOWS = 30_000, 60_000, 4
"""The steps times degrees of freedom in one simulation, and the fewest windows."""
_MAX_UNEXPLAINED = 0.8
_EXACT_ROUNDS = 2
CORE = "Servos and main bodies"


class FloatingBaseFit:
    """A fit in progress. Whenever it is interrupted, `best` is the best solution so far.

    Args:
        robot: The robot, whose values are the means of the priors.
        segments: The training data, with the IMU's attitude.
        known: The parameters of a fit on a stand.
        mass: The robot's weighed mass, in [kg].
        seed: The seed of the choice of windows.
        also: Keys of `stages.ON_REQUEST`.
    """

    def __init__(
        self,
        robot: Robot,
        segments: Sequence[ReplayData],
        known: Mapping[str, FittedParameter],
        mass: float | None,
        seed: int,
        also: Collection[str] = (),
    ) -> None:
        self.robot, self.segments, self._mass = robot, segments, mass
        self.seed, self._rng, self._stages = (
            seed,
            np.random.default_rng(seed),
            stages.stages_with(also),
        )
        self.derived = [] if mass is None else [_heaviest_free_mass(robot)]
        """The mass that makes up the weighed total, if there is one."""
        self._variables = WalkVariables(robot, segments, known, self.derived)
        self.best = Solution().extended(self._variables.core())
        if not self.best.variables:
            raise TrueupError("--set leaves nothing to fit.")
        self.selection, self._differences = EffectSelection(), FiniteDifferences()
        self.fitted = self._problem(_SEARCH_BUDGET, EXTRA_SIGNALS)
        self.unused: Collection[str] = EXTRA_SIGNALS
        """The signals that are left out, because the twin does not explain them."""

    @property
    def twin(self) -> Robot:
        return self.robot.with_values(self.fitted.parameters(self.best.values))

    def completed(self, values: Mapping[str, float]) -> dict[str, float]:
        """Add the mass that makes up the weighed total."""
        if self._mass is None:
            return dict(values)
        robot, (name,) = self.robot, self.derived
        added = sum(x - robot[n] for n, x in values.items() if n.endswith(".mass"))
        rest = robot[name] + self._mass - total_mass(robot) - added
        return {**values, name: max(rest, MIN_MASS_FRACTION * robot[name])}

    def run(self, progress: Progress) -> None:
        """Fit what all servos share, add the effects that pay, and refine all values together."""
        steps: list[tuple[str, Callable[[], None]]] = [
            (CORE, self._start),
            (stages.UNTIED, self._untie),
            ("Further effects", self._extend),
            ("All together", self._finish),
        ]
        for index, (name, action) in enumerate(steps):
            progress(name, index / len(steps))
            action()

    def refit(self, robot: Robot, segments: Sequence[ReplayData], progress: Progress) -> None:
        """Refine the same variables on other data, for a robot that a stand may have updated."""
        progress(stages.REFIT, 0.0)
        self.robot, self.segments = robot, segments
        self.fitted = self._problem(_BUDGET, self.unused, self.fitted.substeps)
        self._polish()

    def _start(self) -> None:
        before = ShootingProblem(self.robot, self.fitted.windows).error({})
        if ground := self._variables.of(stages.GROUND_FRICTION):
            self.best = self.best.extended(ground)
            self.selection.adopt(stages.GROUND_FRICTION, ground[0].names)
        self.best = best_of_grids(self.fitted, self.best)
        self._refine(4)
        self.selection.record(CORE, before, self.fitted.error(self.best.values), True)

    def _add_signals(self) -> None:
        """Compare the other sensors too, unless one has a wrong unit or frame, or only noise."""
        problem = self._problem(_SEARCH_BUDGET, ())
        errors = np.abs(problem.residuals([self.best.values])[0]).mean(axis=0)
        self.unused = []
        for kind, key in list(enumerate(problem.signals))[2:]:
            measured = problem.measured(key)
            spread = np.abs(measured - measured.mean(axis=0)).mean()
            if not errors[problem.kinds == kind].mean() < _MAX_UNEXPLAINED * spread:
                self.unused.append(key)
        self.best = self.best.without_jacobian()
        self.fitted = self._problem(_SEARCH_BUDGET, self.unused)

    def _untie(self) -> None:
        before = self.fitted.error(self.best.values)
        parts = (part for v in self.best.variables for part in self._variables.split(v))
        self.best = replace(self.best, variables=tuple(parts))
        self.best = self.best.extended(self._variables.of(stages.OFFSETS))
        self._refine(2)
        self.selection.record(stages.UNTIED, before, self.fitted.error(self.best.values), True)

    def _extend(self) -> None:
        self._add_signals()
        self._refine(1)
        offers = {stage: self._variables.of(stage) for stage in self._stages}
        if extended := self.selection.extend(self.fitted, self.best, offers):
            self.best = extended
            self._refine(1)
        self.best = self.selection.prune(self.fitted, self.best)

    def _finish(self) -> None:
        self.fitted = self._problem(_BUDGET, self.unused).accurate_for(self.best.values)
        self._polish()

    def _polish(self) -> None:
        # Where the timestep matters the model is nearly exact, and more rounds go on gaining.
        for _ in range(_EXACT_ROUNDS if self.fitted.substeps > 1 else 1):
            self.best = self.best.without_jacobian()
            self._refine(1, attempts=5)

    def _problem(
        self, budget: float, unused: Collection[str], substeps: int = 1
    ) -> ShootingProblem:
        if not (windows := cut_windows(self.segments, WINDOW_SECONDS, SETTLING_SECONDS)):
            labels = listing((segment.label for segment in self.segments), 3)
            raise TrueupError(f"{labels}: too few new readings.")
        steps = WINDOW_SECONDS / make_predictor(self.robot, windows[:1]).timestep
        count = max(round(budget / steps / self.robot.model.compiled.nv), _MIN_WINDOWS)
        absent: dict[str, Any] = dict.fromkeys(unused)
        chosen = [replace(window, **absent) for window in pick_windows(windows, count, self._rng)]
        return ShootingProblem(
            self.robot, chosen, self.completed, self._differences, substeps=substeps
        )

    def _refine(self, rounds: int, attempts: int = 4) -> None:
        keep = partial(setattr, self, "best")
        self.best = least_squares(self.fitted, self.best, rounds, attempts=attempts, on_step=keep)
        if self._mass is None:
            self.best = likeliest_scale(self.fitted, self.best)


def _heaviest_free_mass(robot: Robot) -> str:
    """Name the mass that takes up the difference from a weighed total."""
    names = [f"body.{robot.model.compiled.body(body).name}.mass" for body in body_masses(robot)]
    if not (free := [name for name in names if name in robot.parameters.keys() - robot.pinned]):
        raise TrueupError("--mass cannot be met, since no body's mass is free to change.")
    return max(free, key=robot.__getitem__)
