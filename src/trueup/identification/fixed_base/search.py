"""Forward selection for a fixed base: servo dynamics first, then one effect at a time."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from trueup.dataset.replay_data import ReplayData
from trueup.identification.inverse_dynamics.evidence import TorqueEvidence, torque_starts
from trueup.identification.problem import stages
from trueup.identification.problem.geometry import find_plane
from trueup.identification.problem.open_loop import typical_error
from trueup.identification.problem.solver import Solution, levenberg_marquardt
from trueup.identification.problem.stages import MIN_GAIN, EffectGain, Stage
from trueup.identification.problem.start import (
    best_start,
    random_search,
    regressed_start,
    restart,
)
from trueup.identification.problem.training_data import TrainingData
from trueup.identification.problem.variables import Variable, coordinates
from trueup.progress import Progress
from trueup.robot.robot import Robot

_FAR_GAIN = 0.4
"""The gain that implausible values must bring. A payload does, and a model error does not."""
_PLANE_GAIN = 0.15
"""A plane is judged on the few presses that it was fitted on, so it must gain clearly."""
_REGRESSED_GAIN = 0.1
"""The regression has fitted every body, while the start that it competes with has not."""
_FAR_WIDENING = 6.0
_RESTARTED_WINDOWS = 60
"""Below this many windows the cost is rough and a restart is cheap."""
_NO_OBSTACLE = {"obstacle.present": 0.0}


class FixedBaseFit:
    """A fit in progress. Whenever it is interrupted, `twin` is the best robot so far."""

    def __init__(
        self,
        robot: Robot,
        segments: Sequence[ReplayData],
        seed: int,
        torques: TorqueEvidence | None = None,
        also: Collection[str] = (),
    ) -> None:
        self._stages = stages.stages_with(also)
        self._torques = torques or TorqueEvidence(robot, {})
        self._rng = np.random.default_rng(seed)
        self.data = TrainingData(robot, segments, self._rng)
        self.best = Solution((), {})
        self.gains: dict[str, EffectGain] = {}
        self.fitted, self._checked = self.data.split({})
        self._error = self._checked.error({})
        self._members: dict[str, set[str]] = {}
        """The parameters of each effect that was kept."""
        self._rounds = 6 if self.data.compiled else 1

    @property
    def twin(self) -> Robot:
        return self.data.robot.with_values(self.best.values)

    def run(self, progress: Progress) -> None:
        """Fit the servos, try each effect, prune, and then refine all values together."""
        steps: list[tuple[str, Callable[[], None]]] = [(stages.CORE.name, self._start)]
        if self._torques.fit:
            steps.append((stages.REGRESSED, self._start_from_torques))
        for stage in self._stages:
            action = self._try_obstacle if stage is stages.OBSTACLE else partial(self._try, stage)
            steps.append((stage.name, action))
            if stage is stages.MASSES:
                # Left at its bound, a payload makes every later effect compensate for it.
                steps.append((stages.FAR, partial(self._widen, 2.0)))
        if self.data.compiled:
            steps.append(("Trying the rejected effects again", self._try_again))
        steps += [
            (stages.FAR, self._widen_again),
            ("Effects that no longer help", self._prune),
            (stages.UNTIED, self._untie),
            ("All together", self._finish),
        ]
        for index, (name, action) in enumerate(steps):
            # The first step and the last take about as long as four others each.
            progress(name, (index + 3 * (index > 0)) / (len(steps) + 6))
            action()
        self.best = self._torques.apply_scale(self.data.robot, self.best, self.fitted)

    def _start(self) -> None:
        robot, segments = self.data.robot, self.data.segments
        sticks = {f"servo.{joint}.stick" for joint in robot.joints} - robot.pinned
        start = Solution((), dict.fromkeys(sorted(sticks), 1.0))
        start = start.extended(robot, stages.core_variables(robot, segments))
        few = self.data.problem(self.data.sample({}, 0.4), {})
        self.best = random_search(few, start, self._rng)
        if robot.config.bench:
            zero = stages.stage_variables(robot, stages.OFFSETS, segments)
            self.best = self.best.extended(robot, zero)
        # The timestep follows the gains, so it is chosen again as they settle.
        self._resplit(rounds=3)
        self._resplit(rounds=4)
        before = self.data.problem(self._checked.windows, {}).error({})
        name = stages.CORE.name
        self.gains[name] = EffectGain(name=name, kept=True, before=before, after=self._error)
        if self.data.contacts:
            self._try_without_contacts()

    def _start_from_torques(self) -> None:
        """Continue from the regression's values, if they replay the checked windows better."""
        data, torques, ends = self.data, self._torques, []
        scale = torques.initial_scale(self.best, self.fitted)
        for regressed in filter(None, (torques.sparse, torques.fit)):
            values = torque_starts(regressed, self.twin, scale)
            starts = [regressed_start(self.best, each) for each in values]
            errors = typical_error(self.fitted.residuals([start.values for start in starts]))
            solution = levenberg_marquardt(self.fitted, starts[int(errors.argmin())], 3, self._rng)
            ends.append((self._checked.error(solution.values), solution, regressed))
        whole_wins = ends[-1][0] < (1 - _REGRESSED_GAIN) * ends[0][0]
        error, solution, regressed = ends[-1 if whole_wins else 0]
        if self._record(stages.REGRESSED, error, _REGRESSED_GAIN):
            torques.fit = regressed
            # The bodies' values become the robot's own, so later stages take them as priors.
            bodies = {n: x for n, x in solution.values.items() if not n.startswith("servo.")}
            data.robot = data.robot.with_values(bodies)
            self.best, torques.started = solution.without(bodies), True
            self._resplit(rounds=1)

    def _try_without_contacts(self) -> None:
        """Try turning contacts off, as collision shapes are often larger than the parts."""
        self.data.contacts = False
        error = self.data.problem(self._checked.windows, self.best.values).error(self.best.values)
        if self._record(stages.NO_CONTACT, error):
            self.data.robot = self.data.robot.without_contacts()
            self._resplit(rounds=3)
        else:
            self.data.contacts = True

    def _try(self, stage: Stage) -> None:
        """Add an effect, and keep it if it lowers the error on windows it was not fitted on."""
        present = set(self.best.values)
        robot, twin = self.data.robot, self.twin
        variables = stages.stage_variables(robot, stage, self.data.segments)
        variables = [
            v
            for v in variables
            if v.names[0] not in present and stages.carries_load(twin, v, self.data.loads)
        ]
        if not variables:
            return
        starts = {v: stages.start_values(twin, stage, v, self.data.segments) for v in variables}
        solution = best_start(self.fitted, self.best.extended(robot, variables), starts)
        if self._accept_if_better(stage.name, solution, self._rounds, stage.min_gain):
            self._members[stage.name] = set(self.best.values) - present

    def _accept_if_better(self, name: str, solution: Solution, rounds: int, gain: float) -> bool:
        solution = levenberg_marquardt(self.fitted, solution, rounds, self._rng)
        if not self._record(name, self._checked.error(solution.values), gain):
            return False
        self.best = solution.without_jacobian()
        self._refine(self._rounds)
        self._error = self._checked.error(self.best.values)
        return True

    def _record(self, name: str, error: float, gain: float = MIN_GAIN) -> bool:
        kept = bool(error < (1 - gain) * self._error)
        self.gains.pop(name, None)
        self.gains[name] = EffectGain(name=name, kept=kept, before=self._error, after=error)
        return kept

    def _try_obstacle(self) -> None:
        """Find stalls, and either explain them by a plane or leave them out."""
        data, robot = self.data, self.twin
        if robot.config.bench or robot.law == "torque":
            return
        data.stalled = data.find_stalls({**self.best.values, **_NO_OBSTACLE})
        rows = np.concatenate(data.stalled).any(axis=1)
        if not rows.any():
            return
        plane = {}
        if "obstacle.present" not in robot.pinned and not robot["obstacle.present"]:
            plane = find_plane(robot, data.angles[rows], data.angles) or {}
            plane = {name: value for name, value in plane.items() if name not in robot.pinned}
        if plane or robot["obstacle.present"]:
            data.presses = data.find_presses(self.best.values)
            self._fit_plane(plane)
        self._resplit(rounds=2)

    def _fit_plane(self, plane: Mapping[str, float]) -> None:
        """Fit the plane to the presses alone, and drop the presses that it does not explain."""
        data, robot = self.data, self.data.robot.with_values(plane)
        presses = data.problem(data.presses, self.best.values)
        variables = stages.stage_variables(robot, stages.OBSTACLE, data.segments)
        starts = {
            v: stages.start_values(robot, stages.OBSTACLE, v, data.segments) for v in variables
        }
        solution = Solution((), {**self.best.values, **plane}).extended(robot, variables)
        solution = levenberg_marquardt(presses, best_start(presses, solution, starts), 6, self._rng)
        residuals = presses.residuals([{**self.best.values, **_NO_OBSTACLE}, solution.values])
        before, after = (
            np.bincount(presses.window_index, r) for r in np.square(residuals).sum(axis=2)
        )
        data.presses = [
            w for w, explained in zip(data.presses, after < before * 0.7, strict=True) if explained
        ]
        self._error, error = typical_error(residuals).tolist()
        if self._record(stages.OBSTACLE.name, error, _PLANE_GAIN):
            self.best = Solution((*self.best.variables, *solution.variables), solution.values)
        else:
            data.presses = []

    def _try_again(self) -> None:
        """Try the rejected effects again, since a larger effect may have hidden them."""
        for stage in self._stages:
            if stage is not stages.OBSTACLE:
                self._try(stage)

    def _widen(self, sigmas: float) -> None:
        """Widen the narrow priors of values that lie over `sigmas` from their means."""
        if stages.FAR in self.gains and self.gains[stages.FAR].kept:
            return
        point = coordinates(self.best.variables, self.best.values)
        far = {
            variable.group
            for variable, at in zip(self.best.variables, point, strict=True)
            if abs(at - variable.prior_mean) > sigmas * variable.prior_std
            and variable.names[0].endswith(stages.NARROW_PRIORS)
        }
        if far:
            wide = [
                replace(v, prior_std=_FAR_WIDENING * v.prior_std) if v.group in far else v
                for v in self.best.variables
            ]
            solution = levenberg_marquardt(
                self.fitted, replace(self.best, variables=tuple(wide)), 2, self._rng
            )
            promising = self._checked.error(solution.values) < (1 - _FAR_GAIN / 4) * self._error
            self._accept_if_better(
                stages.FAR, solution.without_jacobian(), 5 * promising, _FAR_GAIN
            )

    def _widen_again(self) -> None:
        error = self._error
        self._widen(1.0)
        if self._error < (1 - _FAR_GAIN) * error:
            # So large an error will have hidden the smaller effects.
            self._try_again()

    def _prune(self) -> None:
        """Remove the effects that only compensated for one that was added later."""
        for name, members in self._members.items():
            fewer = self.best.without(members)
            error = self._checked.error(fewer.values)
            if error < (1 + MIN_GAIN / 4) * self._error:
                self.best, self._error = fewer, error
                self.gains[name] = replace(self.gains[name], kept=False)

    def _untie(self) -> None:
        """Give each joint its own values, if that lowers the error."""
        variables: list[Variable] = []
        for variable in self.best.variables:
            per_part = variable.names[0].endswith(stages.PER_PART)
            variables += variable.untied() if per_part else [variable]
        if len(variables) > len(self.best.variables):
            untied = replace(self.best, variables=tuple(variables))
            untied = levenberg_marquardt(self.fitted, untied, 1, self._rng)
            if self._record(stages.UNTIED, self._checked.error(untied.values)):
                self.best = untied

    def _finish(self) -> None:
        data = self.data
        if any(mask.any() for mask in data.stalled):
            # What looked like a stall to an earlier model may be explained by this one.
            data.stalled = data.find_stalls({**self.best.values, **_NO_OBSTACLE})
        windows = data.sample(self.best.values, 2.0)
        self.best, self.fitted = (
            self.best.without_jacobian(),
            data.problem(windows, self.best.values),
        )
        self._refine(2 * self._rounds)
        for _ in range(min(_RESTARTED_WINDOWS // len(windows), 4) if data.compiled else 0):
            self.best = restart(self.fitted, self.best, self._rounds, self._rng)
        native = data.native_problem(windows)
        if native.timestep != self.fitted.timestep:
            # The coarse step's own error is in the values by now; its derivatives still serve.
            self.fitted = native
            self._refine(1, attempts=2)

    def _resplit(self, rounds: int) -> None:
        self.best = self.best.without_jacobian()
        self.fitted, self._checked = self.data.split(self.best.values)
        self._refine(rounds * self._rounds)
        self._error = self._checked.error(self.best.values)

    def _refine(self, rounds: int, attempts: int = 3) -> None:
        self.best = levenberg_marquardt(
            self.fitted, self.best, rounds, self._rng, attempts, partial(setattr, self, "best")
        )
