import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from trueup.signals.rotations import inverse, rotate, tilt_quaternion, tilt_towards


def test_tilts_match_scipys_rotation_vectors():
    vectors = np.random.default_rng(0).uniform(-2, 2, (50, 3)) * [1, 1, 0]
    vectors[0] = 0
    expected = Rotation.from_rotvec(vectors).as_quat(scalar_first=True)
    np.testing.assert_allclose(tilt_quaternion(*vectors.T[:2]), expected, atol=1e-14)


def test_rotating_and_inverting_match_scipy():
    rng = np.random.default_rng(1)
    turns, vectors = Rotation.from_quat(rng.normal(size=(50, 4))), rng.normal(size=(50, 3))
    wxyz = turns.as_quat(scalar_first=True)
    np.testing.assert_allclose(rotate(wxyz, vectors), turns.apply(vectors))
    np.testing.assert_allclose(rotate(inverse(wxyz), [0, 0, 1]), turns.inv().apply([0, 0, 1]))


@pytest.mark.parametrize("direction", [(0, 0, 1), (0, 0, -1), (1, 0, 0), (1, -2, 3), (-3, 1, -2)])
def test_the_tilt_towards_a_direction_turns_z_onto_it(direction):
    unit = direction / np.linalg.norm(direction)
    turned = Rotation.from_rotvec([*tilt_towards(unit), 0]).apply([0, 0, 1])
    np.testing.assert_allclose(turned, unit, atol=1e-12)
