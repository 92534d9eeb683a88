"""The 48 signed permutations of three axes: 24 rotations and their mirror images."""

from itertools import permutations, product

import mujoco
import numpy as np

from trueup.arrays import Floats

SIGNED_AXES = np.array(
    sorted(
        (
            np.eye(3)[list(order)] * np.array(signs)[:, None]
            for order in permutations(range(3))
            for signs in product((1, -1), repeat=3)
        ),
        key=lambda matrix: (-np.count_nonzero(np.diag(matrix)), -np.trace(matrix)),
    )
)
"""All the matrices, of shape (48, 3, 3), from the simplest on. The identity is first."""
TURNS = SIGNED_AXES[np.linalg.det(SIGNED_AXES) > 0]
"""The proper rotations among them, of shape (24, 3, 3)."""


def axes_text(matrix: Floats) -> str:
    """Write `matrix @ (x, y, z)` as text, such as `(x, -y, -z)`, for a matrix of shape (3, 3)."""
    return (
        f"({', '.join('-' * int(row.sum() < 0) + 'xyz'[np.abs(row).argmax()] for row in matrix)})"
    )


def matrix_quaternion(matrix: Floats) -> Floats:
    """Convert a rotation matrix of shape (3, 3) to a wxyz quaternion of shape (4,)."""
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, np.ascontiguousarray(matrix).ravel())
    return quaternion
