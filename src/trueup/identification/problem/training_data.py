"""Chooses the windows, the timestep and the contacts with which a fit replays its logs."""

from collections.abc import Mapping, Sequence

import numpy as np

from trueup.arrays import Bools
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.splits import cut_windows, pick_windows
from trueup.identification.problem.geometry import gravity_loads, touches_itself
from trueup.identification.problem.open_loop import OpenLoopProblem
from trueup.identification.problem.stalls import approach_windows, find_stalls, without_stalls
from trueup.optim.differences import FiniteDifferences
from trueup.robot.robot import Robot
from trueup.sim.replay import runs_compiled

_TIMESTEPS = (0.01, 0.005, 0.0025, 0.001)
_MAX_PHASE_STEP = 0.7
"""The phase of the stiffest servo's oscillation that one step may span, in [rad]."""
_BUDGET = (18_000, 45_000)
"""The range of steps times degrees of freedom in one replay of the fitted windows."""
_COMPILED_BUDGET = 100_000
_MIN_WINDOWS = 6
_SHORT_SECONDS = 0.5


class TrainingData:
    """Builds open-loop problems from logs. Their size never depends on timing, so fits repeat."""

    def __init__(
        self, robot: Robot, segments: Sequence[ReplayData], rng: np.random.Generator
    ) -> None:
        self.robot, self._rng = robot, rng
        self.original, self._differences = robot, FiniteDifferences()
        self.use(segments)
        self.loads = gravity_loads(robot, self.angles)
        self.compiled = runs_compiled(robot)
        self.contacts = robot.config.contacts and touches_itself(robot, self.angles)
        """Whether to simulate contacts. Collision detection would take most of each step."""
        self.has_stalls = False
        self.presses: list[ReplayData] = []
        """Stalled windows that are used anyway, because an obstacle explains them."""
        # Without feedback errors grow fast. A bench's logs are short, and cheap enough whole.
        self._seconds = 10.0 if self.compiled else 0.5 if robot.law == "torque" else 2.0

    def use(self, segments: Sequence[ReplayData]) -> None:
        """Draw windows from these segments, in which no stalls are known yet."""
        self.segments = segments
        self.angles = np.concatenate([segment.q for segment in segments])
        self.stalled: list[Bools] = [np.zeros(segment.q.shape, dtype=bool) for segment in segments]
        """The rows that are left out, as a mask of shape (rows, joints) for each segment."""

    def find_presses(self, values: Mapping[str, float]) -> list[ReplayData]:
        """Pick windows in which the robot runs into whatever stalls it."""
        pairs = zip(self.segments, self.stalled, strict=True)
        found = [window for pair in pairs for window in approach_windows(*pair, self._seconds)]
        return pick_windows(found, max(self._window_count(values) // 3, 2), self._rng)

    def sample(
        self, values: Mapping[str, float], size: float, *, short: bool = False
    ) -> list[ReplayData]:
        """Pick windows from all logs, with `size` times the usual amount of work.

        `short` windows cannot drift far from the log, so their cost has fewer local minima.
        """
        cuts = max(round(self._seconds / _SHORT_SECONDS), 2) if short else 1
        count = max(round(size * cuts * self._window_count(values)), _MIN_WINDOWS - 2)
        return pick_windows(self._windows(self._seconds / cuts), count, self._rng) + self.presses

    def problem(
        self, windows: Sequence[ReplayData], values: Mapping[str, float]
    ) -> OpenLoopProblem:
        """Build a problem at the coarsest timestep that is accurate for these values."""
        return OpenLoopProblem(
            self._searched_robot(), windows, self._timestep(values), self._differences
        )

    def native_problem(
        self, windows: Sequence[ReplayData], values: Mapping[str, float] | None = None
    ) -> OpenLoopProblem:
        """Build a problem at the model's own timestep, unless that is needlessly fine."""
        timestep = max(float(self.robot.model.compiled.opt.timestep), _TIMESTEPS[-1])
        problem = OpenLoopProblem(self._searched_robot(), windows, timestep, self._differences)
        problem.coarse_timestep = self._timestep(values or {})
        return problem

    def find_stalls(self, values: Mapping[str, float]) -> list[Bools]:
        return find_stalls(self._searched_robot(), self.segments, values, self._timestep(values))

    def _windows(self, seconds: float) -> list[ReplayData]:
        pairs = zip(self.segments, self.stalled, strict=True)
        clear = [part for segment, mask in pairs for part in without_stalls(segment, mask)]
        return cut_windows(clear, seconds) or cut_windows(self.segments, seconds)

    def _window_count(self, values: Mapping[str, float]) -> int:
        """Choose the number of windows, which grows with the logs up to a limit."""
        durations = [segment.duration for segment in self.segments]
        per_second = self.robot.model.compiled.nv / self._timestep(values)
        work = (
            _COMPILED_BUDGET
            if self.compiled
            else np.clip(sum(durations) * per_second / 5, *_BUDGET)
        )
        return max(int(work / per_second / min(self._seconds, max(durations))), _MIN_WINDOWS)

    def _timestep(self, values: Mapping[str, float]) -> float:
        """Choose the coarsest step that resolves the stiffest servo at these values, in [s]."""
        model = self.robot.model.compiled
        native = float(model.opt.timestep)
        if self.compiled or self.robot.law == "torque":
            return max(native, _TIMESTEPS[-2])
        robot = self.robot.with_values(values)
        dofs = [model.joint(joint).dofadr[0] for joint in robot.joints]
        links = np.maximum(1 / model.dof_invweight0[dofs] - model.dof_armature[dofs], 1e-12)
        fastest = np.sqrt(robot.stiffness() / (links + robot.servo_values("armature"))).max()
        fitting = [step for step in _TIMESTEPS if step * fastest < _MAX_PHASE_STEP]
        return max(*fitting, _TIMESTEPS[-1], native)

    def _searched_robot(self) -> Robot:
        return self.robot if self.contacts else self.robot.without_contacts()
