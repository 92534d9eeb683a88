"""Measuring every gap that the logs allow, and ranking the gaps by their cost."""

from collections.abc import Sequence
from dataclasses import replace

from trueup.calibration.touch import read_touch
from trueup.dataset.infer_config import base_moves, has_attitude
from trueup.dataset.selection import holds_objects, object_columns
from trueup.diagnosis.gaps.clips import cut_clips
from trueup.diagnosis.gaps.cost import GapCosts
from trueup.diagnosis.gaps.dynamics import measure_dynamics
from trueup.diagnosis.gaps.proprioception import measure_proprioception
from trueup.diagnosis.gaps.result import Gap, GapsResult
from trueup.diagnosis.gaps.touch import measure_touch
from trueup.errors import TrueupError, listing
from trueup.findings import Unchecked
from trueup.logs.log import Log
from trueup.progress import Progress
from trueup.robot.parameters.parameter import abbreviate
from trueup.robot.robot import Robot
from trueup.sim.rollout import Episodes
from trueup.tasks.registry import has_task, load_task_contract, task_of

_RECORD_COMMAND = "`trueup record --motion policy`"
_WELL_EXPLAINED = 0.5


def measure_gaps(robot: Robot, logs: Sequence[Log], seed: int, progress: Progress) -> GapsResult:
    """Measure the gaps between a robot's logs and its model, and what each costs its task."""
    warnings = [*robot.warnings, *(warning for log in logs for warning in log.warnings)]
    progress("Running the policy", 0.0)
    costs = _gap_costs(robot, seed, warnings)
    found, unchecked = _measure(robot, logs, costs.episodes if costs else None, seed, progress)
    if not found:
        raise TrueupError(
            "No gap can be measured. " + " ".join(f"{x.code} needs {x.needs}." for x in unchecked)
        )
    progress("Injecting each gap in simulation", 0.8)
    found = sorted(map(costs.with_cost, found) if costs else found, key=_rank)
    return GapsResult(
        passed=not any(gap.open and gap.entered is not False for gap in found),
        summary=_summary(found),
        gaps=tuple(replace(x, looks_like=abbreviate(x.looks_like, robot.joints)) for x in found),
        unchecked=tuple(unchecked),
        warnings=tuple(dict.fromkeys([*warnings, *_warnings(found)])),
    )


def _gap_costs(robot: Robot, seed: int, warnings: list[str]) -> GapCosts | None:
    if robot.config.policy.file is None or not has_task(robot):
        warnings.append("Without a policy and its task, gaps are ranked by size, not by cost.")
        return None
    contract = load_task_contract(robot, task_of(robot)).as_deployed()
    if contract.unstated:
        warnings.append(f"{contract.refusal()[0]} Gaps are ranked by size, not by cost.")
        return None
    costs = GapCosts(contract, task_of(robot), seed)
    if not costs.works:
        warnings.append("The policy fails on the model too, so gaps are ranked by size alone.")
    return costs if costs.works else None


def _measure(
    robot: Robot, logs: Sequence[Log], task: Episodes | None, seed: int, progress: Progress
) -> tuple[list[Gap], list[Unchecked]]:
    walks = [log for log in logs if robot.floating and has_attitude(log) and base_moves(log)]
    unloaded = [log for log in logs if log not in walks and not holds_objects(robot, log)]
    tracked = [log for log in logs if any(x in log.channels for x in object_columns(robot))]
    found: dict[str, Gap | None] = {"proprioception": None}
    if unloaded:
        progress("Proprioception", 0.1)
        found["proprioception"] = measure_proprioception(robot.on_stand(), unloaded, task, seed)
    clips = cut_clips(robot, tracked or walks, seed) if tracked or walks else None
    if robot.floating or robot.config.objects:
        progress("Dynamics", 0.4)
        found["dynamics"] = None
    if clips:
        found["dynamics"] = dynamics = measure_dynamics(robot, clips, seed)
        # Balls of another size press other pads, and the pads are not to blame for that.
        robot = robot.with_values(dynamics.looks_like)
    if robot.config.touch:
        progress("Touch", 0.7)
        pads = [each for log in logs if (each := read_touch(log, robot)) and each.near]
        found["touch"] = measure_touch(robot, pads, clips, task, seed) if pads else None
    on_task = (
        f"the positions of its objects, {object_columns(robot)[0]} and on, while it handles them"
        if robot.config.objects
        else "imu_qw to imu_qz while it walks"
    )
    needs = {
        "proprioception": f"a log {'on a stand' if robot.floating else 'with nothing held'}, as "
        f"from {_RECORD_COMMAND}",
        "touch": f"touch0, ... and {on_task}",
        "dynamics": f"a few seconds of {on_task}",
    }
    unchecked = [Unchecked(code=kind, needs=needs[kind]) for kind in found if not found[kind]]
    return [gap for gap in found.values() if gap], unchecked


def _rank(gap: Gap) -> tuple[float, bool, float]:
    """Return a gap's sort key. A cost that sampling error could explain counts as none."""
    significant = (
        gap.cost is not None and gap.cost_interval is not None and gap.cost_interval[0] > 0
    )
    worst = max(part.figure / part.floor for part in gap.parts)
    return -(gap.cost or 0.0) * significant, not gap.open, -worst


def _summary(found: Sequence[Gap]) -> str:
    if not (first := found[0]).open:
        return f"Near the floor: {listing(gap.kind for gap in found)}."
    wrong = sorted((x for x in first.parts if x.wrong), key=lambda x: -x.figure / x.floor)
    sentence = f"{first.kind.capitalize()} comes first: the model is wrong in "
    sentence += listing((part.name for part in wrong), 3)
    if first.entered is False:
        return f"{sentence}, but only where the task never goes. That needs no model."
    if first.cost is None or first.cost_interval is None:
        return f"{sentence}."
    if first.cost_interval[0] <= 0:
        return f"{sentence}, at no clear cost to the task."
    return f"{sentence}, which costs the task {first.cost:.0%} of its score."


def _warnings(found: Sequence[Gap]) -> list[str]:
    warnings = []
    for gap in (gap for gap in found if gap.open and gap.cost is not None):
        if gap.explained is not None and gap.explained < _WELL_EXPLAINED:
            warnings.append(
                f"What was injected accounts for only {gap.explained:.0%} of the {gap.kind} gap, "
                "so its cost may be higher. Run `trueup fit`, and then `gaps` on the twin."
            )
        if gap.kind == "proprioception" and gap.parts[0].task_figure is None:
            warnings.append(
                "No log replays the task's own motion, so only its angles tell whether it meets "
                f"the proprioception gap. {_RECORD_COMMAND} settles it."
            )
    return warnings
