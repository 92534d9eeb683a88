"""A body's inertia as six numbers that are physically consistent anywhere within their bounds.

They are the Cholesky factor of the covariance of its mass: each row's length is a `spread`, and
its direction is given by correlations. A spread's prior is log-normal, as in the log-Cholesky
coordinates of Rucker and Wensing (2022).
"""

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from trueup.arrays import Floats
from trueup.signals.rotations import rotate

_NEGLIGIBLE = 1e-3
"""A spread below this fraction of the body's size, or a correlation below it, is rounding."""
_MIN_MOMENT = 1e-14
"""The least moment of inertia in [kg m²] that MuJoCo accepts for a moving body."""


def inertia_tensor(moments: Floats, axes: Floats) -> Floats:
    """Build a (3, 3) inertia from principal moments, (3,), and their axes' wxyz quaternion."""
    principal = rotate(axes, np.eye(3))
    return principal.T * moments @ principal


def principal_axes(inertia: Floats, least: float = _MIN_MOMENT) -> tuple[Floats, Floats]:
    """Split a (3, 3) inertia into moments of at least `least`, and their axes' wxyz quaternion."""
    moments, axes = np.linalg.eigh(inertia)
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, (axes * np.sign(np.linalg.det(axes))).ravel())
    return np.maximum(moments, least), quaternion


def shape_of(per_mass: Floats) -> list[float]:
    """Compute the six values of `catalog.SHAPE` from a (3, 3) inertia per unit of mass in [m²]."""
    covariance = np.trace(per_mass) / 2 * np.eye(3) - per_mass
    spreads = np.sqrt(np.maximum(np.diag(covariance), 0))
    spreads[spreads < _NEGLIGIBLE * spreads.max()] = 0.0
    sizes = np.where(spreads > 0, spreads, np.inf)
    xy, xz, yz = (covariance / np.outer(sizes, sizes))[[0, 0, 1], [1, 2, 2]].clip(-1, 1)
    room = np.sqrt((1 - xy**2) * (1 - xz**2))
    partial = np.clip((yz - xy * xz) / room, -1, 1) if room > _NEGLIGIBLE**2 else 0.0
    return [*spreads.tolist(), *(float(x) * (abs(x) > _NEGLIGIBLE) for x in (xy, xz, partial))]


def inertia_per_mass(shape: Floats) -> Floats:
    """Invert `shape_of`, from values of shape (..., 6) to inertias in [m²] of shape (..., 3, 3)."""
    xy, xz, yz = np.moveaxis(shape[..., 3:], -1, 0)
    factor = np.zeros((*shape.shape[:-1], 3, 3))
    factor[..., 0] = np.stack([np.ones_like(xy), xy, xz], axis=-1)
    factor[..., 1, 1] = np.sqrt(1 - xy**2)
    factor[..., 2, 1] = np.sqrt(1 - xz**2) * yz
    factor[..., 2, 2] = np.sqrt((1 - xz**2) * (1 - yz**2))
    factor *= shape[..., :3, None]
    covariance = factor @ np.swapaxes(factor, -1, -2)
    return np.einsum("...ii", covariance)[..., None, None] * np.eye(3) - covariance


def inertia_text(numbers: ArrayLike) -> str:
    """Format a `diaginertia` or `fullinertia` so that it still satisfies the triangle inequality.

    A thin part is on the edge of that inequality, and rounding could push it over.
    """
    numbers = np.array(numbers, dtype=float)
    tensor = np.diag(numbers[:3])
    tensor[[1, 2, 2], [0, 0, 1]] = numbers[3:] if len(numbers) > 3 else 0
    least, middle, greatest = np.linalg.eigvalsh(tensor)
    deficit = greatest * (1 + 1e-9) - least - middle
    if 0 < deficit < 1e-4 * greatest:
        numbers[:3] += deficit
    return " ".join(f"{number + 0.0:.12g}" for number in numbers)
