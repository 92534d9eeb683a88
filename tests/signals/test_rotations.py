import ast

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from trueup.signals.axes import SIGNED_AXES, TURNS, axes_text
from trueup.signals.rotations import (
    body_rates,
    compose,
    from_rotation_vector,
    inverse,
    rotate,
    tilt_quaternion,
    tilt_towards,
    to_rotation_vector,
)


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


def test_products_vectors_and_rates_match_scipy():
    rng = np.random.default_rng(2)
    a, b = (Rotation.from_quat(rng.normal(size=(50, 4))) for _ in range(2))
    first, second = a.as_quat(scalar_first=True), b.as_quat(scalar_first=True)
    np.testing.assert_allclose(to_rotation_vector(compose(first, second)), (a * b).as_rotvec())
    np.testing.assert_allclose(
        to_rotation_vector(from_rotation_vector(a.as_rotvec())), a.as_rotvec()
    )
    steps = (a[:-1].inv() * a[1:]).as_rotvec()
    np.testing.assert_allclose(body_rates(0.5 * np.arange(50), first), 2 * steps)


def test_the_turns_are_those_of_a_cube_and_are_named_rightly():
    cube = Rotation.create_group("O").as_matrix().round()
    assert sorted(TURNS.tolist()) == sorted(cube.tolist())
    for axes in SIGNED_AXES:
        named = axes_text(axes).translate(str.maketrans("xyz", "123"))
        assert ast.literal_eval(named) == tuple(axes @ [1, 2, 3])
