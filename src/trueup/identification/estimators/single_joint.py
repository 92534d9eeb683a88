"""A linear model of one joint's acceleration, fitted tick by tick to a fast log.

Replay compares angles that are 20 ms apart, so it cannot resolve a millisecond or an arcminute.
Here each tick's acceleration is regressed on the recent commands, the angle, the speed and the
direction. That absorbs any gain, delay, inertia, weight, friction and fade, and leaves the smaller
effects in the residuals.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import convolve1d, maximum_filter1d

from trueup.arrays import Bools, Floats
from trueup.dataset.trajectory import Trajectory
from trueup.signals.sampling import held_means, hold, stale_rows

PERIOD = 0.005
"""Faster logs are resampled to about this period, in [s]."""
SECOND_DIFFERENCE = np.array([1.0, -2.0, 1.0])
_LAGS = 10
_KERNEL_ORDERS = (4, 8, 16, 32)
"""The orders of binomial smoothing that are tried."""
_MAX_SECONDS = 60.0
"""Of a longer log, the segment with the most motion is used."""
_MIN_SPEED = 0.02
"""In [rad/s]. A slower joint may be stuck, and then obeys no such equation."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SingleJointModel:
    """The regression for one joint. Its signals have shape (rows,), on an even clock."""

    t: Floats
    period: float
    q: Floats
    terms: Floats
    """The regressors (rows, terms): the command at each lag, the direction, and the rest."""
    weights: Floats
    """The inverse standard deviation of each row's residual, or 0 for rows that are unusable."""
    kernel: Floats
    """The kernel that smooths both sides of the equation."""

    @cached_property
    def acceleration(self) -> Floats:
        return self.second_derivative(self.q)

    @cached_property
    def predicted(self) -> Floats:
        """The acceleration that the model predicts, in [rad/s²]."""
        return self.terms @ self._coefficients

    @property
    def commands(self) -> Floats:
        """The command at each lag, starting from zero, of shape (rows, lags)."""
        return self.terms[:, :_LAGS]

    @cached_property
    def drive(self) -> Floats:
        """The acceleration due to the commands, as a non-negative mixture of delays."""
        from scipy.optimize import nnls  # SciPy is slow to import.

        # A smooth command's lags are so alike that their own coefficients are huge and cancel,
        # except at a kink.
        design = self._design[0][:, :_LAGS]
        return self.commands @ nnls(design, design @ self._coefficients[:_LAGS], maxiter=1000)[0]

    @property
    def friction(self) -> Floats:
        """The acceleration due to dry friction, in [rad/s²]."""
        return self.terms[:, _LAGS] * self._coefficients[_LAGS]

    @property
    def residuals(self) -> Floats:
        """The smoothed measured minus predicted acceleration, in [rad/s²]."""
        return self.smoothed(self.acceleration - self.predicted)

    def second_derivative(self, values: Floats) -> Floats:
        """Differentiate twice by time, along the first axis."""
        return (
            np.asarray(convolve1d(values, SECOND_DIFFERENCE, axis=0, mode="nearest"))
            / self.period**2
        )

    def smoothed(self, values: Floats) -> Floats:
        return np.asarray(convolve1d(values, self.kernel, axis=0))

    def unexplained(self, values: Floats) -> Floats:
        """Smooth and weight signals, (rows,) or (rows, k), and project out the model's terms."""
        design, inverse = self._design
        values = self._weighted(values)
        return values - design @ (inverse @ values)

    def explained_by(self, terms: Floats) -> float:
        """Compute the fraction of the residual power that further terms (rows, k) explain."""
        residuals, left = self.unexplained(self.acceleration), self.unexplained(terms)
        return float(
            residuals @ left @ np.linalg.lstsq(left, residuals)[0] / (residuals @ residuals + 1e-30)
        )

    def with_terms(self, terms: Floats) -> "SingleJointModel":
        return replace(self, terms=np.column_stack([self.terms, terms]))

    def denoised(self) -> "SingleJointModel":
        """Smooth until the differentiated encoder noise is under half the residual power."""
        used, residuals = self.weights > 0, self.acceleration - self.predicted
        sharp = np.convolve(SECOND_DIFFERENCE, SECOND_DIFFERENCE)
        noise = np.mean(convolve1d(residuals, sharp)[used] ** 2) / _power(
            np.convolve(sharp, SECOND_DIFFERENCE)
        )
        for kernel in map(_binomial, _KERNEL_ORDERS):
            whole = np.mean(convolve1d(residuals, kernel)[used] ** 2)
            if noise * _power(np.convolve(kernel, SECOND_DIFFERENCE)) < whole / 2:
                break
        return replace(self, kernel=kernel, weights=self.weights * ~_near(~used, len(kernel) // 4))

    def _weighted(self, values: Floats) -> Floats:
        return (self.smoothed(values).T * self.weights).T

    @cached_property
    def _design(self) -> tuple[Floats, Floats]:
        design = self._weighted(self.terms)
        return design, np.asarray(np.linalg.pinv(design, 1e-9))

    @cached_property
    def _coefficients(self) -> Floats:
        return self._design[1] @ self._weighted(self.acceleration)


def fit_single_joint(
    trajectory: Trajectory, commands: Floats, joint: int, excluded: Bools
) -> SingleJointModel:
    """Set up the model of one joint.

    Args:
        trajectory: A fast log of a robot on a fixed base.
        commands: The targets in [rad] or the torques in [N m], of shape (rows, joints).
        joint: The index of the joint.
        excluded: True for the rows to leave out, of shape (rows,).
    """
    from scipy.interpolate import CubicSpline  # SciPy is slow to import.

    robot, times, angles = trajectory.robot, trajectory.t, trajectory.q
    assert robot is not None and angles is not None
    period = trajectory.period * trajectory.rows_in(PERIOD)
    travel = np.cumsum(np.abs(np.diff(angles[:, joint], prepend=angles[0, joint])))
    start = times[(np.interp(times + _MAX_SECONDS, times, travel) - travel).argmax()]
    t = np.arange(start, min(start + _MAX_SECONDS, times[-1]), period)
    rows = slice(*np.searchsorted(times, [t[0] - period, t[-1] + 2 * period]))
    pose = CubicSpline(times[rows], angles[rows])(t)
    command = held_means(times, commands, np.append(t, t[-1] + period))[:, joint]

    q = pose[:, joint]
    before, after = np.diff(q, prepend=q[0]) / period, np.diff(q, append=q[-1]) / period
    direction = (before + after) / np.maximum(np.abs(before) + np.abs(after), 2 * _MIN_SPEED)
    lagged = [np.roll(command, lag) for lag in range(_LAGS)]
    others = convolve1d(np.delete(pose, joint, axis=1), SECOND_DIFFERENCE, axis=0, mode="nearest")
    terms = [*lagged, direction, q, before, np.sin(q), np.cos(q), np.ones_like(q), others]
    if trajectory.temperature is not None:
        temperature = hold(times, trajectory.temperature[:, joint], t)
        terms += [(temperature - temperature.mean()) * x for x in (*lagged[:2], q, before)]

    gaps = np.diff(times, prepend=0.0) > 1.5 * period
    off = excluded | gaps | stale_rows(angles)
    if trajectory.enabled is not None:
        off |= trajectory.enabled[:, joint] < 0.5
    unusable = np.diff(np.interp(t, times, np.cumsum(off)), prepend=0.0) > 0
    unusable |= robot.stiffness()[joint] * np.abs(command - q) > robot.peak_torque()[joint]
    unusable[[0, -1]] = True
    kernel = _binomial(_KERNEL_ORDERS[0])
    moving = convolve1d(np.abs(before + after) / 2, kernel) > _MIN_SPEED
    return SingleJointModel(
        t=t,
        period=period,
        q=q,
        terms=np.column_stack(terms),
        weights=1.0 * (moving & ~_near(unusable, _LAGS + len(kernel) // 2)),
        kernel=kernel,
    )


def _near(marks: Bools, rows: int) -> Bools:
    return np.asarray(maximum_filter1d(marks, 2 * rows + 1))


def _binomial(order: int) -> Floats:
    return np.asarray(np.poly(-np.ones(order))) / 2**order


def _power(kernel: Floats) -> float:
    return float(kernel @ kernel)
