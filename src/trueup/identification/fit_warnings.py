"""The warnings that a user should read before trusting a fit."""

from collections.abc import Sequence

import numpy as np

from trueup.dataset.splits import travel
from trueup.errors import listing
from trueup.identification.problem.training_data import TrainingData
from trueup.identification.uncertainty.intervals import FittedParameter
from trueup.robot.parameters.parameter import abbreviate
from trueup.robot.robot import Robot

_MAX_STALE_FRACTION = 0.005
_RANGE_TOLERANCE = 0.02
"""In [rad]."""


def data_warnings(data: TrainingData, twin: Robot) -> list[str]:
    """Warn of stale rows, unmoved joints, stalls, false contacts and exceeded joint ranges."""
    segments, joints = data.segments, np.array(twin.joints)
    warnings = []
    stale = 1 - np.concatenate([segment.fresh for segment in segments]).mean()
    if stale > _MAX_STALE_FRACTION:
        warnings.append(
            f"{stale:.1%} of the rows only repeat the last reading. The fit skips them."
        )
    still = joints[~np.any([travel(segment) for segment in segments], axis=0)]
    if len(still):
        warnings.append(
            f"The training logs never move {listing(still)}. Their values come from servos of the "
            "same type, or from the model."
        )
    stalled = np.concatenate(data.stalled)
    if stalled.any():
        logs = dict.fromkeys(
            t.name for t, mask in zip(segments, data.stalled, strict=True) if mask.any()
        )
        found = (
            f"Something blocks {listing(joints[stalled.any(axis=0)])} in "
            f"{stalled.any(axis=1).mean():.1%} of the rows ({listing(logs, 4)})."
        )
        warnings.append(
            f"{found} Contact with a plane, such as a table, explains it, so the twin has one "
            "(obstacle.*). Elsewhere, take it out with --set obstacle.present=0."
            if data.presses
            else f"{found} It looks like a stall, or contact that the model lacks, so those "
            "segments were left out."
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
    """Warn of values that are at a bound or undetermined, and of an unknown overall scale."""

    def names(chosen: Sequence[FittedParameter]) -> str:
        return listing(abbreviate({parameter.name: True for parameter in chosen}, robot.joints), 6)

    warnings = []
    if at_bound := [parameter for parameter in parameters if parameter.at_bound]:
        warnings.append(
            f"These parameters reached their bounds: {names(at_bound)}. They may be compensating "
            "for an unmodelled effect. Measure them and pass them with --set."
        )
    if undetermined := [parameter for parameter in parameters if not parameter.identified]:
        warnings.append(
            f"These logs do not determine {names(undetermined)}, so their values depend on the "
            "model's. Record faster, wider or loaded motion to determine more of them."
        )
    gain_is_fitted = any(p.name.endswith((".kp", ".kt", ".strength")) for p in parameters)
    if gain_is_fitted and not (robot.config.bench or scale_known):
        warnings.append(
            "Angles alone cannot tell a heavy robot with strong servos from a light one with weak "
            "ones, so every torque here is in proportion to the model's masses."
        )
    return warnings


def range_conflict_warnings(robot: Robot, lost: Sequence[str]) -> list[str]:
    """Warn of the user's own ranges that exclude a fitted value."""
    if not lost:
        return []
    names = listing(abbreviate(dict.fromkeys(lost, True), robot.joints), 6)
    return [
        f"The fitted value of {names} is outside its range under [ranges], so the twin has the "
        "fitted range instead."
    ]


def _joint_range_warnings(data: TrainingData, twin: Robot) -> list[str]:
    model, angles = twin.model.compiled, data.angles - twin.servo_values("offset")
    outside = [
        name
        for name, low, high in zip(twin.joints, angles.min(axis=0), angles.max(axis=0), strict=True)
        for joint in [model.joint(name)]
        if joint.limited[0] and max(joint.range[0] - low, high - joint.range[1]) > _RANGE_TOLERANCE
    ]
    if not outside:
        return []
    return [
        f"The robot moves {listing(outside)} beyond the model's joint range, where the twin cannot "
        "follow. Check the joint order and zeros, or widen the range."
    ]
