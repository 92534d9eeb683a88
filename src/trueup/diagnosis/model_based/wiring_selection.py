"""Choosing the wiring under which a model predicts the logs best.

Coarse values of the parameters compete with the wiring, so that neither is taken for the other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Floats
from trueup.dataset.consistency.angles import outside
from trueup.dataset.splits import cut_windows, pick_windows
from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.model_based.replay_plots import improvement
from trueup.diagnosis.model_based.wiring_comparison import Comparison, Explanation
from trueup.diagnosis.model_based.wiring_hypotheses import (
    JointHypothesis,
    joint_hypotheses,
    other_mountings,
)
from trueup.diagnosis.signal_checks.mounting import MountingHypothesis
from trueup.diagnosis.signal_checks.obstacles import find_obstacle
from trueup.diagnosis.signal_checks.run import CheckedLog
from trueup.errors import listing
from trueup.findings import Alternative
from trueup.identification.problem.one_step import OneStepPredictor, one_step_timestep
from trueup.identification.problem.usable_segments import WINDOW_SECONDS, UsableSegments
from trueup.optim.grid_search import grid_search

_LEAST_GAIN = 0.3
"""What a gross mistake must surely gain: as much as by taking a quarter off one channel's error.

A poor model favours some wrong wirings in every window, so consistency alone is not enough.
"""
_GRIDS: dict[str, tuple[float, ...]] = {
    "delay": (0.0, 0.006, 0.015, 0.03, 0.05, 0.08, 0.13),
    "gain": (0.005, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.5, 0.7, 1.0, 1.4, 2.0, 4.0),
    "inertia": (0.0, 0.3, 1.0, 3.0),
    "damping": (0.1, 0.3, 0.6, 1.0, 1.6, 3.0),
    "friction": (0.0, 0.05, 0.15, 0.4),
}
_SCALES = (0.25, 0.5, 1.0, 2.0, 4.0)
_TILTS = (-0.3, -0.15, -0.07, 0.0, 0.07, 0.15, 0.3)
_OFFSETS, _OFFSET_STEP = (-1.3, -0.6, 0.6, 1.3), 0.15
_STILL = 0.01
"""The standard deviation [rad] below which a joint does not move."""
_FINALISTS, _ROUNDS = 6, 4
_TIMESTEP = 0.004
_FIXED_BASE_GAIN = 0.1
"""The observer's gain for a robot that cannot fall. A low one lets a wrong load show as sag."""
_Hypothesis = JointHypothesis | MountingHypothesis


@dataclass(frozen=True, eq=False)
class Wiring:
    """The wiring that a replay prefers."""

    output: CheckOutput
    best: Explanation
    start: dict[str, float]
    """The coarse parameter values that fit better than the model's, and any "action.scale"."""

    def corrected(self, log: CheckedLog) -> CheckedLog:
        """Return a log as the model's wiring would have given it."""
        trajectory, mounting, best = log.trajectory, log.mounting, self.best
        if trajectory.q is None or not best.claims:
            return log
        for each in best.joints:
            trajectory = each.corrected(trajectory)
        if best.mounting and trajectory.quaternion is not None:
            trajectory = best.mounting.corrected(mounting.inverse.corrected(trajectory))
            mounting = MountingHypothesis(np.eye(3))
        standing, obstacle = trajectory.select(slice(len(log.standing.t))), log.obstacle
        # One wrong zero can be fitted. With more, the log has another convention than the model.
        if obstacle and len(best.offsets) <= 1:
            offsets = [dict(best.offsets).get(joint, 0.0) for joint in trajectory.joints]
            obstacle = find_obstacle(replace(trajectory, q=trajectory.signals["q"] - offsets))
        return replace(
            log, trajectory=trajectory, standing=standing, mounting=mounting, obstacle=obstacle
        )


def select_wiring(
    segments: UsableSegments, logs: Sequence[CheckedLog], scale_is_open: bool, seed: int
) -> Wiring:
    """Compare signs, joint orders and IMU mountings on the segments of some logs."""
    search = _Search(segments, logs[0], scale_is_open, np.random.default_rng(seed))
    best = search.run()
    output = CheckOutput(logs=tuple(each.trajectory.log.name for each in logs))
    search.mark_checked(output, best)
    if parts := _without_each(best):
        whole, *others = search.judge.innovations([best, *parts.values()])
        for hypothesis, other in zip(parts, others, strict=True):
            evidence, plot = improvement(search.judge.predictor, other, whole)
            if isinstance(hypothesis, JointHypothesis):
                hypothesis.report(output, evidence, plot, search.alternatives.get(hypothesis, []))
            elif not hypothesis.is_as_modelled:
                hypothesis.report(output, evidence, plot)
    return Wiring(output, best, search.judge.values(best))


class _Search:
    """Screens every gross mistake on a few windows, and judges the finalists on more."""

    def __init__(
        self,
        segments: UsableSegments,
        log: CheckedLog,
        scale_is_open: bool,
        rng: np.random.Generator,
    ) -> None:
        self.robot = robot = segments.robot
        self.ranges = robot.ranges()
        timestep = one_step_timestep(robot, log.trajectory.period, finest=_TIMESTEP)
        halves = cut_windows(windows := segments.windows(rng, 2.0), WINDOW_SECONDS / 2)
        many = pick_windows(halves, max(len(windows) * 2 // 3, 8), rng)
        few = pick_windows(many, max(len(many) // 3, 3), rng)
        schedule = None if robot.floating else lambda t: np.full(t.shape, _FIXED_BASE_GAIN)
        self.judge, self.screen = (
            Comparison(OneStepPredictor(robot, each, timestep, schedule=schedule), log.mounting)
            for each in (many, few)
        )
        self.q = np.concatenate([window.q for window in self.judge.predictor.windows])
        self.grids = _GRIDS | ({"scale": _SCALES} if scale_is_open else {})
        self.grids |= {"tilt_x": _TILTS, "tilt_y": _TILTS} if robot.floating else {}
        mountings = other_mountings(log.trajectory, log.mounting) if robot.floating else []
        self.alternatives: dict[_Hypothesis, list[Alternative]] = {}
        self.mistakes = [
            *(Explanation(joints=(each,)) for each in joint_hypotheses(robot, log.standing)),
            *(Explanation(mounting=each) for each in mountings),
            *self._of_single_joints(),
        ]

    def run(self) -> Explanation:
        """Add one gross mistake at a time, and then keep the wiring that stands the test."""
        coarse = self._coarse()
        path, mistakes = [self._descend(coarse)], self.mistakes
        for _ in range(_ROUNDS):
            # The descent may have bent the values to make up for a mistake, and so hide it.
            best, plain = path[-1], coarse | path[-1]
            ranked = self._ranked(plain, mistakes)
            mistakes = [x for at, x in enumerate(ranked) if at < 6 * _FINALISTS or x.mounting]
            pairs = [(base | x, base) for x in ranked[:_FINALISTS] for base in (best, plain)]
            self.judge.gains(plain, [point for point, _ in pairs])  # One batch simulates them all.
            if not (sure := [point for point, base in pairs if self._surely_beats(point, base)]):
                break
            chosen = self._descend(sure[self._costs(sure).argmin()])
            if not self._costs([best, chosen]).argmin():
                break
            path.append(chosen)
        return self._confirmed(path[-1], path)

    def mark_checked(self, output: CheckOutput, best: Explanation) -> None:
        """Mark each code whose hypotheses are all surely worse, and say what the others need."""
        moving = set(np.array(self.robot.joints)[self.q.std(axis=0) > _STILL])
        rivals: dict[str, list[Explanation]] = {"joint.sign": [], "joint.order": []}
        for each in self.mistakes:
            if each.mounting:
                rivals.setdefault("imu.axes", []).append(best | each)
            elif each.joints and moving & each.concerns:
                rivals[each.joints[0].code].append(best | each)
        for code, points in rivals.items():
            if best.claims:
                output.needs[code] = "a log without a wrong wire, a wrong zero or a limp servo"
            elif unclear := self._unrefuted(best, points):
                names = [j for j in self.robot.joints if any(j in x.concerns for x in unclear)]
                output.needs[code] = (
                    f"motion with more load on {listing(names, 4) if names else 'the trunk'}"
                )
            elif points:
                output.mark_checked(code)

    def _ranked(self, base: Explanation, mistakes: Sequence[Explanation]) -> list[Explanation]:
        """Return the mistakes that are possible on top of `base`, the most promising first."""
        possible = [x for x in mistakes if self._is_possible(base | x, base)]
        gains = self.screen.gains(base, [base | x for x in possible])[0]
        return [possible[at] for at in np.argsort(-gains)]

    def _unrefuted(self, best: Explanation, points: list[Explanation]) -> list[Explanation]:
        points = [x for x in points if self._is_possible(x, best)]
        for comparison in (self.screen, self.judge):
            most = np.add(*comparison.gains(best, points))
            points = [x for x, gain in zip(points, most, strict=True) if gain > -_LEAST_GAIN]
            if len(points) > 4 * _FINALISTS:
                break
        return points

    def _costs(self, points: Sequence[Explanation]) -> Floats:
        gains = self.judge.gains(points[0], points)[0]
        return _LEAST_GAIN * np.array([point.claims for point in points]) - gains

    def _coarse(self) -> Explanation:
        """Try the whole grid of each value that can be far off, on a few windows."""
        keys = [key for key in ("delay", "gain", "scale") if key in self.grids]
        return grid_search(
            lambda points: -self.screen.gains(points[0], points)[0],
            Explanation(),
            lambda point: (_with_value(point, k, x) for k in keys for x in self.grids[k]),
            lambda _: _LEAST_GAIN,
            _ROUNDS,
        )

    def _descend(self, start: Explanation) -> Explanation:
        """Find the best parameter values for a wiring, by steps to neighbouring values."""

        def moves(point: Explanation) -> Iterator[Explanation]:
            for key, grid in self.grids.items():
                at = grid.index(getattr(point, key))
                yield from (_with_value(point, key, x) for x in grid[max(at - 1, 0) : at + 2])
            for joint, old in sorted(point.offsets):
                for new in (0.0, old - _OFFSET_STEP, old + _OFFSET_STEP):
                    yield _with_offset(point, joint, new)

        return grid_search(self._costs, start, moves, lambda _: _LEAST_GAIN / 3, 2 * _ROUNDS)

    def _of_single_joints(self) -> Iterator[Explanation]:
        """Yield limp servos and wrong zeros, also those that give a reversal's mean pose."""
        robot = self.robot
        for joint, mean, home in zip(robot.joints, self.q.mean(axis=0), robot.home, strict=True):
            yield Explanation(limp=frozenset([joint]))
            mirrored = (2 * (mean - np.unique([0.0, home]))).tolist()
            for x in (*_OFFSETS, *(x for x in mirrored if _OFFSET_STEP < abs(x) < np.pi)):
                yield _with_offset(Explanation(), joint, x)

    def _confirmed(self, best: Explanation, path: list[Explanation]) -> Explanation:
        """Drop each mistake that is not surely better than the best values without it."""
        for hypothesis, without in _without_each(best).items():
            wiring = without.joints, without.mounting
            starts = [without, *(x for x in path if (x.joints, x.mounting) == wiring)]
            starts = [x for x in starts if x.claims == without.claims]
            rival = self._descend(starts[self._costs(starts).argmin()])
            if not self._surely_beats(best, rival):
                return self._confirmed(rival, path)
            rivals = self._ranked(without, self._competing(hypothesis))[:_FINALISTS]
            rivals = [base | x for x in rivals for base in (without, rival)]
            rival = self._descend(rivals[self._costs(rivals).argmin()]) if rivals else rival
            if self._costs([best, rival]).argmin():
                return self._confirmed(rival, path)
            if not self._surely_beats(best, rival):
                self.alternatives[hypothesis] = _alternatives(rival, best)
        for joint in sorted({*dict(best.offsets), *best.limp}):
            rival = replace(_with_offset(best, joint, 0.0), limp=best.limp - {joint})
            best = best if self._surely_beats(best, rival) else rival
        return best

    def _competing(self, hypothesis: _Hypothesis) -> list[Explanation]:
        """Return the other mistakes in the same part of the robot, and of about its size."""
        if isinstance(hypothesis, MountingHypothesis):
            return [x for x in self.mistakes if x.mounting not in (None, hypothesis)]
        own = set(hypothesis.joints)
        return [
            x
            for x in self.mistakes
            if x.joints != (hypothesis,)
            and x.concerns & own
            and (len(x.concerns) > 2) == (len(own) > 2)
        ]

    def _surely_beats(self, point: Explanation, rival: Explanation) -> bool:
        (gain,), (margin,) = self.judge.gains(rival, [point])
        least = _LEAST_GAIN * max(point.claims - rival.claims, 0)
        # A gain that varies with the load has a wide margin, however large it is on the whole.
        return bool(gain > max(margin, least + min(margin, least)))

    def _angles(self, point: Explanation) -> Floats:
        q, offsets = self.q, dict(point.offsets)
        for each in point.joints:
            q = each.undo("q", q)
        return np.asarray(q - [offsets.get(joint, 0.0) for joint in self.robot.joints])

    def _is_possible(self, point: Explanation, base: Explanation) -> bool:
        """Return whether no more joints are out of the model's ranges than under `base`."""
        new, old = (np.sum(outside(self._angles(x), self.ranges) > 0.5) for x in (point, base))
        return bool(new <= old)


def _with_value(point: Explanation, key: str, value: float) -> Explanation:
    return replace(point, **{key: value})  # type: ignore[arg-type]


def _with_offset(point: Explanation, joint: str, offset: float) -> Explanation:
    offsets = dict(point.offsets) | {joint: round(offset, 2)}
    return replace(point, offsets=frozenset(x for x in offsets.items() if x[1]))


def _alternatives(rival: Explanation, best: Explanation) -> list[Alternative]:
    """Name the mistakes in joints that only the rival supposes."""
    named = [(x.code, tuple(x.joints)) for x in rival.joints if x not in best.joints]
    named += [("joint.offset", (j,)) for j in dict(rival.offsets) if j not in dict(best.offsets)]
    named += [("servo.dead", (joint,)) for joint in rival.limp - best.limp]
    own = {(x.code, tuple(x.joints)) for x in best.joints}
    return [Alternative(code=code, joints=joints) for code, joints in sorted({*named} - own)]


def _without_each(point: Explanation) -> dict[_Hypothesis, Explanation]:
    parts: dict[_Hypothesis, Explanation] = {
        each: replace(point, joints=tuple(x for x in point.joints if x is not each))
        for each in point.joints
    }
    return parts | ({point.mounting: replace(point, mounting=None)} if point.mounting else {})
