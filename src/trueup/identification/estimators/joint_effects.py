"""Estimates a resonance, backlash and jitter from the residuals of a `SingleJointModel`."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import mujoco
import numpy as np
from scipy.ndimage import convolve1d

from trueup.arrays import Floats
from trueup.identification.estimators.single_joint import SECOND_DIFFERENCE, SingleJointModel
from trueup.robot.robot import Robot
from trueup.signals.compare import effective_sample_size

_MIN_HERTZ, _FREQUENCIES = 4.5, 120
_DAMPING_RATIOS = (0.01, 0.03, 0.08, 0.25)
_WIDTHS = np.geomspace(1e-4, 0.03, 18)
"""The backlash widths that are tried, in [rad]."""
_GAIN_RANGE = (0.4, 2.0)
"""How far the effect of backlash may be scaled, since real teeth flex and bounce."""
_MIN_ROTOR_FRACTION = 0.02
"""The smallest rotor inertia that is assumed, as a fraction of the link's."""
_SIGNIFICANT_SIGMAS = 2.5
_OUTLIER = 9.0
"""No row's squared residual counts for more than this many variances."""


@dataclass(frozen=True, eq=False)
class ResonanceEstimate:
    """The damped oscillator that best explains the residuals of an acceleration."""

    explained: float
    """The fraction of the residual power that it explains."""
    hertz: float
    damping_ratio: float
    gain: complex
    """If real and positive, the fraction of the joint's inertia that is behind a spring."""
    terms: Floats
    model: SingleJointModel
    acceleration: Floats
    """The signal that it was found in, in [rad/s²], of shape (rows,)."""

    @property
    def is_underdamped(self) -> bool:
        """Whether it is plausible. The most damped and slowest oscillators mimic other errors."""
        return self.damping_ratio < _DAMPING_RATIOS[-1] and self.hertz > _MIN_HERTZ


@dataclass(frozen=True, eq=False)
class BacklashEstimate:
    """The backlash that best explains the residuals of `model`."""

    explained: float
    width: float
    """The total width, in [rad]."""
    side: Floats
    """The link's position within the backlash, from -1 to 1, of shape (rows,)."""
    term: Floats
    model: SingleJointModel


@dataclass(frozen=True, eq=False)
class JitterEstimate:
    """The variances of when commands act and when angles are read, with errors, in [s²]."""

    variances: Floats
    errors: Floats
    model: SingleJointModel
    """The model with each row weighted by its expected variance."""

    @property
    def significant_variances(self) -> Floats:
        """The variances, with zero in place of any that is within its uncertainty."""
        return self.variances * (self.variances > _SIGNIFICANT_SIGMAS * self.errors)


def estimate_resonance(model: SingleJointModel, acceleration: Floats) -> ResonanceEstimate:
    """Find the oscillator, driven by the joint, that best explains an acceleration (rows,)."""
    respond = partial(_oscillator, model.period)
    errors, tried = model.unexplained(acceleration), []
    frequencies = np.geomspace(_MIN_HERTZ, 0.2 / model.period, _FREQUENCIES)
    for hertz, ratio in product(frequencies.tolist(), _DAMPING_RATIOS):
        response = respond(model.predicted, hertz, ratio)
        left = model.unexplained(np.column_stack([response.real, response.imag]))
        sizes = np.linalg.lstsq(left.T @ left, moments := errors @ left)[0]
        tried.append((float(sizes @ moments / (errors @ errors + 1e-30)), hertz, ratio, *sizes))
    explained, hertz, ratio, *gain = max(tried)
    # Filtering twice gives the derivative by frequency and damping, which lie off the grid.
    twice = respond(once := respond(model.predicted, hertz, ratio), hertz, ratio)
    terms = np.column_stack([once.real, once.imag, twice.real, twice.imag])
    return ResonanceEstimate(explained, hertz, ratio, complex(*gain), terms, model, acceleration)


def refine_resonance(mode: ResonanceEstimate) -> tuple[Floats, Floats]:
    """Refine the logarithms of frequency and damping ratio, and return their standard errors."""
    from scipy.optimize import least_squares

    model = mode.model
    errors = model.unexplained(mode.acceleration)

    def left(point: Floats) -> Floats:
        response = _oscillator(model.period, model.predicted, *np.exp(point))
        terms = model.unexplained(np.column_stack([response.real, response.imag]))
        return errors - terms @ np.linalg.lstsq(terms, errors)[0]

    start, reach = np.log([mode.hertz, mode.damping_ratio]), np.array([0.2, 2.0])
    found = least_squares(left, start, bounds=(start - reach, start + reach))
    variance = found.fun @ found.fun / max(effective_sample_size(found.fun[:, None]), 1.0)
    return found.x, np.sqrt(variance * np.diag(np.linalg.pinv(found.jac.T @ found.jac)))


def _oscillator(period: float, drive: Floats, hertz: float, ratio: float) -> np.ndarray:
    from scipy.signal import lfilter  # SciPy is slow to import.

    turn = 2 * np.pi * hertz * period
    return 1j * np.asarray(lfilter([turn], [1, -np.exp(turn * (1j - ratio))], drive))


def estimate_backlash(
    model: SingleJointModel, robot: Robot, pose: Floats, joint: int
) -> BacklashEstimate:
    """Estimate backlash from a model in which rotor and link part whenever the load reverses.

    Their common centre still moves rigidly, and the encoder is on one side of the gap. `pose` gives
    the other joints' angles in [rad], with shape (joints,).
    """
    link, weight = _link_load(robot, pose, joint, model.q)
    rotor = max(robot.servo_values("armature")[joint], _MIN_ROTOR_FRACTION * link)
    parting = (link * model.predicted + weight) * (1 / link + 1 / rotor) * model.period**2
    # An encoder on the motor shows the model all that the servo's damping acts on.
    at_output = robot.config.servo.encoder == "output"
    drag = at_output * (robot.servo_damping() + robot.servo_values("damping"))[joint]
    slowing, half = 1 + drag * model.period / rotor, _WIDTHS / 2
    gaps, step = np.zeros((len(parting) + 1, len(half))), 0 * half
    for row, kick in enumerate(parting):
        step = (step - kick) / slowing
        gaps[row + 1] = np.minimum(np.maximum(gaps[row] + step, -half), half)
        step *= np.abs(gaps[row + 1]) < half
    gaps = gaps[:-1]
    terms = (rotor if at_output else -link) * model.second_derivative(gaps)
    terms = (terms + drag * np.gradient(gaps, model.period, axis=0)) / (link + rotor)
    errors, left = model.unexplained(model.acceleration), model.unexplained(terms)
    moments, powers = errors @ left, np.maximum(np.square(left).sum(axis=0), 1e-30)
    gains = (moments / powers).clip(*_GAIN_RANGE)
    explained = gains * (2 * moments - gains * powers) / max(errors @ errors, 1e-30)
    at = explained.argmax()
    return BacklashEstimate(
        explained[at], _WIDTHS[at] * gains[at], gaps[:, at] / half[at], terms[:, at], model
    )


def estimate_jitter(
    model: SingleJointModel, backlash: BacklashEstimate | None = None
) -> JitterEstimate:
    """Estimate jitter by regressing the variance of the residuals on its possible sources.

    A late command errs by its change times the delay, and a late reading by the speed times the
    delay. Friction and backlash are the other sources.
    """
    from scipy.optimize import lsq_linear

    used, squared = model.weights > 0, model.kernel**2
    sources = [
        (np.diff(model.drive, prepend=model.drive[0]) / model.period, squared),
        (np.gradient(model.q) / model.period**3, np.convolve(model.kernel, SECOND_DIFFERENCE) ** 2),
        (np.ones_like(model.q), squared),
        (np.gradient(model.friction), squared),
        *(
            []
            if backlash is None
            else [(model.smoothed(backlash.term), np.convolve(model.kernel, model.kernel))]
        ),
    ]
    basis = np.column_stack([convolve1d(x**2, kernel)[used] for x, kernel in sources])
    scales = np.maximum(basis.mean(axis=0), 1e-30)
    basis, power = basis / scales, model.residuals[used] ** 2
    # The model cannot be wrong about friction or backlash by much more than their whole effect.
    bounds = 0, np.where(np.arange(len(scales)) < 3, np.inf, 4 * scales)
    floor = 1e-3 * power.mean() + 1e-12
    expected, most = np.full(len(power), power.mean() + floor), np.inf
    for _ in range(8):
        design = basis / expected[:, None]
        coefficients = lsq_linear(design, np.minimum(power / expected, most), bounds, "bvls").x
        expected, most = basis @ coefficients + floor, _OUTLIER
    # A squared normal has a variance of 2, and smoothing makes neighbouring rows alike.
    covariance = 2 / squared.sum() * np.linalg.pinv(design[:, :3].T @ design[:, :3])
    weights = np.zeros(len(used))
    weights[used] = expected**-0.5
    errors = np.sqrt(np.abs(np.diag(covariance)))[:2] / scales[:2]
    return JitterEstimate((coefficients / scales)[:2], errors, replace(model, weights=weights))


def _link_load(robot: Robot, pose: Floats, joint: int, q: Floats) -> tuple[float, Floats]:
    """Return the inertia beyond a joint's gears in [kg m²], and its gravity torque at `q`."""
    compiled = robot.model.compiled
    data, joints = mujoco.MjData(compiled), [compiled.joint(name) for name in robot.joints]
    places, dof = [each.qposadr[0] for each in joints], joints[joint].dofadr[0]
    angles, torques = np.linspace(q.min(), q.max(), 30), []
    for angle in angles:
        data.qpos[places] = np.where(np.arange(len(pose)) == joint, angle, pose)
        data.qpos[places] -= robot.servo_values("offset")
        mujoco.mj_fwdPosition(compiled, data)
        mujoco.mj_fwdVelocity(compiled, data)
        torques.append(data.qfrc_bias[dof])
    inertias = np.zeros(compiled.nv)
    mujoco.mj_mulM(compiled, data, inertias, 1.0 * (np.arange(compiled.nv) == dof))
    return max(inertias[dof] - compiled.dof_armature[dof], 1e-9), np.interp(q, angles, torques)
