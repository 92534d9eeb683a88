"""The touch gap: whether the pads report the contacts that the measured poses imply."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trueup.arrays import Bools, Floats
from trueup.calibration.touch import TouchLog
from trueup.diagnosis.gaps.clips import Clips, healthy_copy
from trueup.diagnosis.gaps.result import OVER_FLOOR, Gap, GapPart
from trueup.policy.readings import Readings
from trueup.policy.touch import ContactThreshold
from trueup.robot.parameters import catalog
from trueup.robot.robot import Robot
from trueup.sim.clearance import ContactDistances, contact_distances
from trueup.sim.fault_injection import FaultInjection
from trueup.sim.rollout import Episodes

_MIN_ROWS = 20
_MIN_FALSE, _MIN_MISSED = 0.01, 0.2
"""The least floors. Near a contact's edge, the shapes and a pad's threshold never quite agree."""
_RARE_FRACTION = 0.01


def measure_touch(
    robot: Robot,
    logs: Sequence[TouchLog],
    clips: Clips | None,
    task: Episodes | None,
    seed: int,
) -> Gap | None:
    """Measure false and missed contacts, or return None if no pad is pressed or clear for long."""
    threshold, known = ContactThreshold(robot), [each.near for each in logs if each.near]
    contacts = np.vstack([threshold.contacts(each.counts) for each in logs if each.near])
    near = ContactDistances(
        np.vstack([x.pressed for x in known]), np.vstack([x.clear for x in known])
    )
    rates, floors = _error_rates(contacts, near), np.array([[_MIN_FALSE], [_MIN_MISSED]])
    if clips:
        poses, pads = healthy_copy(robot, clips, seed)
        assert pads is not None
        rows = np.unravel_index(np.arange(np.prod(pads.shape[:2])), pads.shape[:2], order="F")
        own = _error_rates(threshold.contacts(pads[rows]), contact_distances(robot, poses[rows]))
        floors = np.fmax(floors, own)
    floors = np.where(np.isnan(rates), np.nan, floors)
    # A pad that is seldom pressed may have a few long contacts, each of them marginal.
    sampling_error = [[0.0], [1.0]] / np.sqrt(np.maximum(near.pressed.sum(axis=0), 1))
    wrong = rates > np.minimum(OVER_FLOOR * floors, (1 + floors) / 2) + sampling_error
    pressing = None
    if task and task.standing.any():
        pressing = threshold.contacts(task.logged["touch"][task.standing]).mean(axis=0)
    parts = []
    for at in np.flatnonzero(~np.isnan(rates).all(axis=0)):
        false, missed = (None if np.isnan(x) else float(x) for x in rates[:, at])
        fraction = None if pressing is None else float(pressing[at])
        met = None if fraction is None else bool(wrong[0, at] or fraction > _RARE_FRACTION)
        worse = np.nanargmax(rates[:, at] / floors[:, at] + wrong[:, at] / _MIN_FALSE)
        part = GapPart(
            name=robot.config.touch[at],
            figure=float(rates[worse, at]),
            floor=float(floors[worse, at]),
            wrong=bool(wrong[:, at].any()),
            entered=met if wrong[:, at].any() else None,
            task_share=fraction,
            false_share=false,
            missed_share=missed,
        )
        parts.append(part)
    if not parts:
        return None
    gap = Gap.of("touch", "", parts, [each.log.name for each in logs if each.near])
    return replace(gap, injection=_injection(robot, np.where(wrong, rates, 0.0), seed))


def _error_rates(contacts: Bools, near: ContactDistances) -> Floats:
    """Return the rates of false and missed contacts, (2, pads), or NaN for too few rows."""
    mistakes = np.array(
        [(contacts & near.clear).sum(axis=0), (~contacts & near.pressed).sum(axis=0)]
    )
    rows = np.array([near.clear.sum(axis=0), near.pressed.sum(axis=0)])
    return np.asarray(mistakes / np.where(rows >= _MIN_ROWS, rows, np.nan))


def _injection(robot: Robot, rates: Floats, seed: int) -> FaultInjection:
    """Make each simulated pad err as often as it did in the logs."""
    rng = np.random.default_rng(seed)
    rest, gain = (
        np.array([robot[f"touch.{part}.{quantity}"] for part in robot.config.touch])
        for quantity in ("offset", "gain")
    )

    def on_readings(read: Readings) -> Readings:
        assert read.touch is not None
        errs = rng.random((2, *read.touch.shape)) < rates[:, None]
        pressed = read.touch > rest + gain * robot.config.contact_force
        choices = [rest + gain * catalog.FULL_TOUCH, rest]
        return replace(read, touch=np.select(errs & [~pressed, pressed], choices, read.touch))

    return FaultInjection(on_readings=on_readings)
