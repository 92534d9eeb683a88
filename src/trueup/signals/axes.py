"""The 48 ways to relabel three axes: 24 turns, and their mirror images."""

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
"""Matrices, (48, 3, 3), from the plainest on: the identity is first."""
TURNS = SIGNED_AXES[np.linalg.det(SIGNED_AXES) > 0]


def axes_text(matrix: Floats) -> str:
    """What `matrix @ (x, y, z)` is, as in `(x, -y, -z)`."""
    return (
        f"({', '.join('-' * int(row.sum() < 0) + 'xyz'[np.abs(row).argmax()] for row in matrix)})"
    )


def matrix_quaternion(matrix: Floats) -> Floats:
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, np.ascontiguousarray(matrix).ravel())
    return quaternion
