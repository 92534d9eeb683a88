"""The steps of a fit that follow its search: slack, heat, timing, resonance and the residual."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from trueup.dataset.missing import without_missing
from trueup.dataset.replay_data import ReplayData
from trueup.dataset.trajectory import read_trajectory
from trueup.errors import TrueupError
from trueup.identification.estimators.direct import fit_timing_and_resonance
from trueup.identification.estimators.estimates import DirectEstimates
from trueup.identification.estimators.residual_fit import fit_residual
from trueup.identification.estimators.slack import estimate_slack
from trueup.identification.estimators.thermal import fit_heat
from trueup.identification.fixed_base.fit import Identification
from trueup.identification.problem.usable_segments import MaskedTrajectory
from trueup.identification.uncertainty.intervals import FittedParameter
from trueup.logs.log import Log
from trueup.progress import Progress, part_of
from trueup.robot.robot import Robot
from trueup.sim.hand_log import logged_poses


def with_direct_estimates(
    found: Identification,
    logs: Sequence[Log],
    segments: Sequence[ReplayData],
    residual: bool,
    seed: int,
    progress: Progress,
    *,
    timing: bool = True,
) -> Identification:
    """Run each direct estimator on the twin, and merge what it finds.

    Only the rows of `segments` are used. A KeyboardInterrupt keeps the steps that are done.
    Without `timing`, jitter and resonance are left out, on which a replay of angles hardly depends.
    """
    if found.interrupted:
        return found
    try:
        progress("Heat, timing and resonance", 0.0)
        found = _merged(found, fit_slack(found.twin, logs, segments))
        found = _merged(found, fit_heat(found.twin, segments, seed))
        if timing:
            masked = list(_masked(found.twin, logs, segments))
            measured = fit_timing_and_resonance(found.twin, masked, seed)
            found = _merged(found, DirectEstimates(parameters=tuple(measured)))
        if residual:
            twin, gain = fit_residual(found.twin, segments, seed, part_of(progress, 0.1, 1))
            found = replace(found, twin=twin, effects=(*found.effects, gain))
    except KeyboardInterrupt:
        warning = "The fit was interrupted after its search, so its last steps are missing."
        return replace(found, interrupted=True, warnings=(warning, *found.warnings))
    return found


def fit_slack(robot: Robot, logs: Sequence[Log], segments: Sequence[ReplayData]) -> DirectEstimates:
    """Estimate the slack of each coupling, from the rows of `segments` alone."""
    by_name = {log.name: log for log in logs} if robot.couplings else {}
    poses = [
        logged_poses(robot, by_name[x.name], x.t, objects=False)
        for x in segments
        if x.name in by_name
    ]
    return estimate_slack(robot, [each for each in poses if each])


def _merged(found: Identification, more: DirectEstimates) -> Identification:
    known = {each.name: each for each in found.parameters}
    for new in more.parameters:
        known[new.name] = (
            _recentred(found.twin, known[new.name], new.value) if new.name in known else new
        )
    return replace(
        found,
        twin=found.twin.with_values({each.name: each.value for each in more.parameters}),
        parameters=tuple(known[name] for name in found.twin.parameters if name in known),
        effects=(*found.effects, *more.effects),
        warnings=(*found.warnings, *more.warnings),
    )


def _recentred(twin: Robot, old: FittedParameter, value: float) -> FittedParameter:
    """Move an interval to a new value. It keeps its width, which allows for other parameters."""
    parameter = twin.parameters[old.name]
    low, before, high, after = np.arcsinh(
        np.divide([old.low, old.value, old.high, value], parameter.scale)
    )
    ends = parameter.scale * np.sinh(np.array([low, high]) + after - before)
    low, high = ends.clip(parameter.low, parameter.high).tolist()
    return replace(old, value=value, low=min(low, value), high=max(high, value))


def _masked(
    twin: Robot, logs: Sequence[Log], segments: Sequence[ReplayData]
) -> Iterator[MaskedTrajectory]:
    """Mask the rows outside `segments`. Logs with a bad clock or bad columns are skipped."""
    for log in logs:
        if not (own := [segment for segment in segments if segment.name == log.name]):
            continue
        try:
            trajectory = read_trajectory(without_missing(log), twin, None)
        except TrueupError:
            continue
        if np.all(np.diff(trajectory.t) > 0):
            t = trajectory.t + trajectory.start
            inside = [(t > each.t[0] - 1e-6) & (t < each.t[-1] + 1e-6) for each in own]
            yield MaskedTrajectory(trajectory, ~np.any(inside, axis=0))
