"""The same contact: does the pad say the same? Contacts come from the measured poses alone."""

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

_LEAST_ROWS = 20
_LEAST_FALSE, _LEAST_MISSED = 0.01, 0.2
"""Floors. Near a contact's edge, shapes and a pad's threshold never quite agree."""
_SELDOM = 0.01


def measure_touch(
    robot: Robot,
    logs: Sequence[TouchLog],
    clips: Clips | None,
    task: Episodes | None,
    seed: int,
) -> Gap | None:
    """None if no pad is pressed or clear for long enough."""
    gate, known = ContactThreshold(robot), [each.near for each in logs if each.near]
    felt = np.vstack([gate.contacts(each.counts) for each in logs if each.near])
    near = ContactDistances(
        np.vstack([x.pressed for x in known]), np.vstack([x.clear for x in known])
    )
    shares, floors = _shares(felt, near), np.array([[_LEAST_FALSE], [_LEAST_MISSED]])
    if clips:
        poses, pads = healthy_copy(robot, clips, seed)
        assert pads is not None
        rows = np.unravel_index(np.arange(np.prod(pads.shape[:2])), pads.shape[:2], order="F")
        own = _shares(gate.contacts(pads[rows]), contact_distances(robot, poses[rows]))
        floors = np.fmax(floors, own)
    floors = np.where(np.isnan(shares), np.nan, floors)
    # A pad that is seldom pressed may be so in a few long spells, each of them a near miss.
    chance = [[0.0], [1.0]] / np.sqrt(np.maximum(near.pressed.sum(axis=0), 1))
    wrong = shares > np.minimum(OVER_FLOOR * floors, (1 + floors) / 2) + chance
    pressing = None
    if task and task.standing.any():
        pressing = gate.contacts(task.logged["touch"][task.standing]).mean(axis=0)
    parts = []
    for at in np.flatnonzero(~np.isnan(shares).all(axis=0)):
        false, missed = (None if np.isnan(x) else float(x) for x in shares[:, at])
        share = None if pressing is None else float(pressing[at])
        met = None if share is None else bool(wrong[0, at] or share > _SELDOM)
        worse = np.nanargmax(shares[:, at] / floors[:, at] + wrong[:, at] / _LEAST_FALSE)
        part = GapPart(
            name=robot.config.touch[at],
            figure=float(shares[worse, at]),
            floor=float(floors[worse, at]),
            wrong=bool(wrong[:, at].any()),
            entered=met if wrong[:, at].any() else None,
            task_share=share,
            false_share=false,
            missed_share=missed,
        )
        parts.append(part)
    if not parts:
        return None
    gap = Gap.of("touch", "", parts, [each.log.name for each in logs if each.near])
    return replace(gap, injection=_planted(robot, np.where(wrong, shares, 0.0), seed))


def _shares(felt: Bools, near: ContactDistances) -> Floats:
    """False and missed contacts, (2, parts); NaN where there are too few rows to tell."""
    mistakes = np.array([(felt & near.clear).sum(axis=0), (~felt & near.pressed).sum(axis=0)])
    rows = np.array([near.clear.sum(axis=0), near.pressed.sum(axis=0)])
    return np.asarray(mistakes / np.where(rows >= _LEAST_ROWS, rows, np.nan))


def _planted(robot: Robot, shares: Floats, seed: int) -> FaultInjection:
    """Each pad errs as often as it did in the logs."""
    rng = np.random.default_rng(seed)
    rest, gain = (
        np.array([robot[f"touch.{part}.{quantity}"] for part in robot.config.touch])
        for quantity in ("offset", "gain")
    )

    def on_readings(read: Readings) -> Readings:
        assert read.touch is not None
        errs = rng.random((2, *read.touch.shape)) < shares[:, None]
        pressed = read.touch > rest + gain * robot.config.contact_force
        choices = [rest + gain * catalog.FULL_TOUCH, rest]
        return replace(read, touch=np.select(errs & [~pressed, pressed], choices, read.touch))

    return FaultInjection(on_readings=on_readings)
