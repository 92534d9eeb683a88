"""Calibrates a gyro's scale and axes from rotations of known size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import least_squares

from trueup.arrays import Floats
from trueup.calibration.accelerometer import TriaxialModel
from trueup.calibration.static_intervals import Transition, angle_between, number_poses, unit
from trueup.dataset.trajectory import Trajectory
from trueup.signals.rotations import compose, from_rotation_vector, inverse, rotate
from trueup.signals.sampling import interpolate

_STEPS = 512
"""The number of steps in which a turn is integrated. They are composed in pairs."""
_MIN_TILT = np.radians(10)
_MAX_ANGLE_ERROR = np.radians(3)
_MAX_AMPLIFICATION = 10.0
_MAX_SCALE_ERROR = 0.03
_WHOLE_TURN_ERROR = 0.003
"""The relative error of a revolution made by hand, which is about one degree."""


@dataclass(frozen=True, eq=False)
class Turn:
    """A movement between two poses, as the gyro and gravity saw it, in the IMU's frame."""

    steps: Floats
    """The integral of the gyro less its bias over each step, of shape (steps, 3)."""
    path: Floats
    """The approximate upward direction during each step, of shape (steps, 3)."""
    before: Floats
    after: Floats | None
    """The upward direction after the turn, like `before`, or None if the log ends first."""


@dataclass(frozen=True, eq=False)
class GyroFit:
    """A gyro's fitted model, with the number of turns that it rests on."""

    model: TriaxialModel
    turns: int
    angle_error: float | None = None
    """The median angle by which the integrated gyro misses the next pose, in [rad]."""
    error: float | None = None
    """The standard error of its least certain term, as a fraction of the scale."""
    aligned: bool = False
    """Whether its axes were taken to be those of the frame."""


def make_turn(
    move: Transition, bias: Floats, ups: Floats, up_during: Callable[[Trajectory, slice], Floats]
) -> Turn:
    """Integrate the gyro over a transition.

    Args:
        move: The transition.
        bias: The gyro's bias in the log's unit, of shape (3,).
        ups: The upward direction in each static interval, of shape (intervals, 3).
        up_during: Gives the upward direction in some rows of a trajectory.
    """
    t = move.trajectory.t[move.rows]
    rate = move.trajectory.readings["gyro"][move.rows] - bias
    edges = np.linspace(t[0], t[-1], _STEPS + 1)
    integral = interpolate(t, cumulative_trapezoid(rate, t, axis=0, initial=0), edges)
    path = interpolate(t, up_during(move.trajectory, move.rows), (edges[1:] + edges[:-1]) / 2)
    after = ups[move.after + 1] if move.whole else None
    return Turn(np.diff(integral, axis=0), unit(path), ups[move.after], after)


def fit_gyro(turns: Sequence[Turn], bias: Floats) -> GyroFit | None:
    """Fit to tilts, or to whole revolutions if the tilts are imprecise and agree with them."""
    tilts, whole = _fit_tilts(turns, bias), _fit_whole_turns(turns, bias)
    if tilts and whole and tilts.error and tilts.error > _WHOLE_TURN_ERROR:
        ratio = np.linalg.solve(tilts.model.response, whole.model.response)
        if np.abs(np.diag(ratio) - 1).max() < 2 * _MAX_SCALE_ERROR:
            return whole
    return tilts or whole


def _fit_tilts(turns: Sequence[Turn], bias: Floats) -> GyroFit | None:
    """Fit the model that carries each pose's gravity into the next (Tedaldi et al. 2014)."""
    turns = [
        turn
        for turn in turns
        if turn.after is not None and angle_between(turn.before, turn.after) > _MIN_TILT
    ]
    every = np.eye(9).reshape(9, 3, 3)
    for basis in (every, every[::4]):
        if 2 * len(turns) > len(basis) + 2 and (fit := _fit(turns, bias, basis)):
            return fit
    return None


def _fit_whole_turns(turns: Sequence[Turn], bias: Floats) -> GyroFit | None:
    """Fit to equal turns about the vertical on three faces, each taken as one revolution.

    Gravity does not show their direction, so the gyro's own sign is assumed to be right.
    """
    # A hand pauses to change its grip, so turns in a row on one face count as one.
    faces = number_poses(np.array([turn.before for turn in turns]), _MIN_TILT)
    visits = [
        level
        for _, visit in groupby(zip(faces, turns, strict=True), key=lambda pair: pair[0])
        if (level := [turn for _, turn in visit if _is_level(turn)])
    ]
    swept = np.array([sum(turn.steps.sum(axis=0) for turn in visit) for visit in visits])
    sizes = np.linalg.norm(swept.reshape(-1, 3), axis=1)
    whole = sizes > 0.85 * sizes.max(initial=0.0)
    if whole.sum() < 3:
        return None
    swept, axes = swept[whole], np.array([visit[0].before for visit in visits])[whole]
    along = np.sum(unit(swept) * axes, axis=1, keepdims=True)
    if np.linalg.svd(axes, compute_uv=False)[-1] < 0.5 or np.abs(along).min() < 0.95:
        return None
    response = np.linalg.lstsq(2 * np.pi * np.sign(along) * axes, swept, rcond=None)[0].T
    return GyroFit(TriaxialModel(response, bias), len(swept))


def _is_level(turn: Turn) -> bool:
    """Return whether a turn is about the vertical, and is over before its record ends."""
    speeds = np.linalg.norm(turn.steps, axis=1)
    ends = turn.after if turn.after is not None else unit(turn.path[-8:].sum(axis=0))
    tilts = angle_between(turn.before, np.array([ends, unit(turn.path.sum(axis=0))]))
    over = turn.after is not None or speeds[-8:].max() < 0.02 * speeds.max()
    return bool(over and tilts.max() < _MIN_TILT)


def _fit(turns: Sequence[Turn], bias: Floats, basis: Floats) -> GyroFit | None:
    """Fit the matrix from raw to true as a weighted sum of `basis`, (unknowns, 3, 3)."""
    steps, path, before, after = (
        np.array([getattr(turn, part) for turn in turns])
        for part in ("steps", "path", "before", "after")
    )
    # In this unit a typical move is a radian, so that the unknowns are near 1.
    size = np.median(np.linalg.norm(steps.sum(axis=1), axis=1))
    if not size:
        return None
    steps = steps / size

    def residuals(weights: Floats) -> Floats:
        turned = from_rotation_vector(steps @ np.tensordot(weights, basis, 1).T)
        while turned.shape[1] > 1:
            turned = compose(turned[:, ::2], turned[:, 1::2])
        return (rotate(inverse(turned[:, 0]), before) - after).ravel()

    # d(up)/dt = up x rate is linear in the unknowns, which gives a start for any units and axes.
    design = np.column_stack([np.cross(path, steps @ each.T).sum(axis=1).ravel() for each in basis])
    start = np.linalg.lstsq(design, (after - before).ravel(), rcond=None)[0]
    for tolerated in (0.3, 0.01):
        solution = least_squares(residuals, start, loss="soft_l1", f_scale=tolerated, max_nfev=30)
        start = solution.x
    matrix = np.tensordot(start, basis, 1)
    angle_error = float(np.median(np.linalg.norm(solution.fun.reshape(-1, 3), axis=1)))
    weakest = np.linalg.svd(solution.jac, compute_uv=False)[-1] * np.linalg.norm(matrix, 2)
    if (
        angle_error > _MAX_ANGLE_ERROR
        or weakest < 1 / _MAX_AMPLIFICATION
        or np.linalg.matrix_rank(matrix) < 3
    ):
        return None
    # A miss has two components, whose length has a median of 1.18 standard deviations.
    error = float(angle_error / 1.18 / np.sqrt(1 - len(basis) / (2 * len(turns))) / weakest)
    model = TriaxialModel(np.linalg.inv(matrix) * size, bias)
    fit = GyroFit(model, len(turns), angle_error, error, aligned=len(basis) == 3)
    return fit if model.is_plausible and error < _MAX_SCALE_ERROR else None
