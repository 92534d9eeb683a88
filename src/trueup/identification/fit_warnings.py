"""What a user should know before trusting a fit, as sentences."""

from collections.abc import Sequence

import numpy as np

from trueup.dataset.splits import travel
from trueup.errors import listing
from trueup.identification.problem.training_data import TrainingData
from trueup.identification.uncertainty.intervals import FittedParameter
from trueup.robot.parameters.parameter import abbreviate
from trueup.robot.robot import Robot

_NOTABLE_STALE = 0.005
_RANGE_SLACK = 0.02
"""rad."""


def data_warnings(data: TrainingData, twin: Robot) -> list[str]:
    """About the training logs."""
    segments, joints = data.segments, np.array(twin.joints)
    warnings = []
    stale = 1 - np.concatenate([segment.fresh for segment in segments]).mean()
    if stale > _NOTABLE_STALE:
        warnings.append(
            f"{stale:.1%} of the rows only repeat the last reading. The fit skips them."
        )
    still = joints[~np.any([travel(segment) for segment in segments], axis=0)]
    if len(still):
        warnings.append(
            f"The training logs never move {listing(still)}. Their values come from servos of the "
            "same type, or from the model."
        )
    blocked = np.concatenate(data.blocked)
    if blocked.any():
        logs = dict.fromkeys(
            t.name for t, mask in zip(segments, data.blocked, strict=True) if mask.any()
        )
        found = (
            f"Something blocks {listing(joints[blocked.any(axis=0)])} in "
            f"{blocked.any(axis=1).mean():.1%} of the rows ({listing(logs, 4)})."
        )
        warnings.append(
            f"{found} Contact with a plane, such as a table, explains it, so the twin has one "
            "(obstacle.*). Elsewhere, take it out with --set obstacle.present=0."
            if data.presses
            else f"{found} It looks like a stall, or contact that the model lacks, so those "
            "stretches were left out."
        )
    if not twin.config.contacts and data.original.config.contacts:
        warnings.append(
            "The model's collision shapes meet in poses that the robot passes through freely. The "
            "twin's robot.toml turns its contacts off; the shapes need correcting."
        )
    return warnings + _joint_range_warnings(data, twin)


def value_warnings(
    robot: Robot, parameters: Sequence[FittedParameter], scale_known: bool = False
) -> list[str]:
    """About the fitted values."""

    def names(chosen: Sequence[FittedParameter]) -> str:
        return listing(abbreviate({parameter.name: True for parameter in chosen}, robot.joints), 6)

    warnings = []
    if at_bound := [parameter for parameter in parameters if parameter.at_bound]:
        warnings.append(
            f"At a bound of what is believable: {names(at_bound)}. They may stand in for something "
            "that the model lacks. If you know a value, give it with --set."
        )
    if undetermined := [parameter for parameter in parameters if not parameter.identified]:
        warnings.append(
            f"Left undetermined by these logs: {names(undetermined)}. Their values lean on the "
            "model's; faster, wider or loaded motion would settle more of them."
        )
    gain_is_fitted = any(p.name.endswith((".kp", ".kt", ".strength")) for p in parameters)
    if gain_is_fitted and not (robot.config.bench or scale_known):
        warnings.append(
            "Angles alone cannot tell a heavy robot with strong servos from a light one with weak "
            "ones, so every torque here is in proportion to the model's masses."
        )
    return warnings


def range_conflict_warnings(robot: Robot, lost: Sequence[str]) -> list[str]:
    """About ranges of the user's own that left out a fitted value."""
    if not lost:
        return []
    names = listing(abbreviate(dict.fromkeys(lost, True), robot.joints), 6)
    return [
        f"Fitted outside its range under [ranges]: {names}. The twin has the fitted range instead."
    ]


def _joint_range_warnings(data: TrainingData, twin: Robot) -> list[str]:
    model, angles = twin.model.compiled, data.angles - twin.servo_values("offset")
    outside = [
        name
        for name, low, high in zip(twin.joints, angles.min(axis=0), angles.max(axis=0), strict=True)
        for joint in [model.joint(name)]
        if joint.limited[0] and max(joint.range[0] - low, high - joint.range[1]) > _RANGE_SLACK
    ]
    if not outside:
        return []
    return [
        f"The robot moves {listing(outside)} beyond the model's joint range, where the twin cannot "
        "follow. Check the joint order and zeros, or widen the range."
    ]
