"""What diagnosis can measure and a search cannot: the spread of the latency, and a resonance."""

from collections.abc import Sequence

import numpy as np

from trueup.diagnosis.check_output import CheckOutput
from trueup.diagnosis.model_based.replays import Stretches, Usable
from trueup.diagnosis.model_based.residual_analysis import check_resonance
from trueup.diagnosis.signal_checks.fine_checks import find_fine, lone_joint, sure_variances
from trueup.identification.estimators.estimates import between, from_logarithm
from trueup.identification.estimators.fine_causes import sharpen
from trueup.identification.estimators.latency_spread import measure_link
from trueup.identification.floating_base.contest import COMPLEXITY_PENALTY, negative_log_likelihood
from trueup.identification.problem.one_step import Candidate, OneStepPredictor
from trueup.identification.uncertainty.intervals import Z95, FittedParameter
from trueup.robot.robot import Robot

_MOST_FINE_LOGS = 2
_WINDOWS_SHARE = 2.0
_LEAST_JITTER = 0.001
"""s."""
_STRUCTURE = ("structure.frequency", "structure.damping")
_TUNINGS, _RATIOS = np.geomspace(0.85, 1 / 0.85, 9), np.geomspace(0.01, 0.4, 6)


def measure(twin: Robot, logs: Sequence[Usable], seed: int) -> list[FittedParameter]:
    """Those of `link.*` and `structure.*` that the logs show, and that are not pinned."""
    found: list[FittedParameter] = []
    if logs and len(twin.joints) > 1:
        rng, stretches = np.random.default_rng(seed), Stretches(twin, logs)
        has_imu = all(each.recording.quaternion is not None for each in logs)
        if (has_imu or not twin.floating) and stretches.trials:
            windows = stretches.windows(rng, _WINDOWS_SHARE)
            found += measure_link(stretches.replay(windows), rng) if windows else []
            if twin.floating and windows:
                found += _ringing(stretches, stretches.replay(windows[::3]))
    suited = [each for each in logs if lone_joint(each.recording) is not None]
    for each in sorted(suited, key=_liveliness)[-_MOST_FINE_LOGS:]:
        found += _fine(twin, each)
    return [each for each in {p.name: p for p in found}.values() if each.name not in twin.pinned]


def _liveliness(log: Usable) -> float:
    assert log.recording.q is not None
    return float(np.square(np.diff(log.recording.q, axis=0))[~log.excluded[1:]].sum())


def _fine(twin: Robot, log: Usable) -> list[FittedParameter]:
    mode, scatter = find_fine(CheckOutput(), log.recording, log.excluded)
    found = []
    if mode is not None:
        found += [from_logarithm(twin, *x) for x in zip(_STRUCTURE, *sharpen(mode), strict=True)]
    if scatter is not None and (variance := sure_variances(scatter)[0]) > _LEAST_JITTER**2:
        ends = variance + Z95 * scatter.errors[0] * np.array([0, -1, 1])
        found.append(between(twin, "link.jitter", *np.sqrt(ends).tolist()))
    return found


def _ringing(stretches: Stretches, replay: OneStepPredictor) -> list[FittedParameter]:
    """The spectrum says where to look. Replay tells it from its alias, and finds its damping."""
    case = CheckOutput()
    rigid = replay.innovations([Candidate({_STRUCTURE[0]: 0.0})])[0]
    check_resonance(case, replay, rigid, stretches.longest)
    if not (faults := case.faults()):
        return []
    hertz, rate = faults[0].value or 0.0, 1 / replay.pieces[0].period

    def costs(points: Sequence[tuple[float, float]]) -> np.ndarray:
        candidates = [Candidate(dict(zip(_STRUCTURE, point, strict=True))) for point in points]
        return np.array(
            [
                negative_log_likelihood(replay, x[replay.scored])
                for x in replay.innovations(candidates)
            ]
        )

    frequencies = np.concatenate([hertz * _TUNINGS, np.abs(rate - hertz * _TUNINGS[1::3])])
    hertz = frequencies[costs([(each, 0.08) for each in frequencies]).argmin()]
    ratio = _RATIOS[(by_ratio := costs([(hertz, each) for each in _RATIOS])).argmin()]
    if by_ratio.min() > negative_log_likelihood(replay, rigid[replay.scored]) - COMPLEXITY_PENALTY:
        return []
    # A quadratic through nine points about the best gives its place, and its curvature the errors.
    steps = np.array([0.03, 0.5])
    grid = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)], dtype=float)
    around = costs((np.array([hertz, ratio]) * np.exp(grid * steps)).tolist())
    terms = np.linalg.lstsq(np.column_stack([grid, grid**2 / 2, np.ones(9)]), around)[0]
    curvature = np.maximum(terms[2:4], 0.25)
    best = np.log([hertz, ratio]) - steps * (terms[:2] / curvature).clip(-1, 1)
    sigmas = steps / np.sqrt(curvature)
    return [from_logarithm(stretches.robot, *x) for x in zip(_STRUCTURE, best, sigmas, strict=True)]
