import numpy as np
import pytest
import rig

from trueup.identification.problem.geometry import find_plane, gravity_loads, touches_itself
from trueup.identification.problem.stalls import find_stalls, without_stalls

TABLE = '<geom type="plane" size="1 1 1" pos="0 0 -0.12" friction="0.2"/>'
WALL = '<geom type="plane" size="1 1 1" pos="0.33 0 0" zaxis="-1 0 0" friction="0.2"/>'


def press(rest, pressed):
    """From a free pose to others, for 1.5 s in every 6."""
    t = np.arange(0, 6 * len(pressed), rig.PERIOD)
    reach = np.clip(2.5 - 2 * np.abs(t % 6 - 3), 0, 1)[:, None]
    return rest + reach * (np.array(pressed)[(t // 6).astype(int)] - np.array(rest))


ON_TABLE = press([-0.3, 0.1], [[0.5, 0.0], [0.2, 0.7], [0.7, -0.4]])
ON_WALL = press([-1.2, 1.0], [[-0.5, 0.3], [-0.6, 0.5], [-0.4, 0.1]])


@pytest.fixture
def arm(tmp_path):
    return rig.robot(tmp_path)


@pytest.mark.parametrize(
    ("world", "targets", "normal", "distance"),
    [(TABLE, ON_TABLE, (0, 0), -0.12), (WALL, ON_WALL, (0, -np.pi / 2), -0.33)],
)
def test_presses_are_found_and_give_their_plane(arm, world, targets, normal, distance):
    (segment,) = rig.trials(arm, rig.record(rig.arm_xml(world=world), targets))
    (blocked,) = find_stalls(arm, [segment], {}, 0.005)
    rows = blocked.any(axis=1)
    assert rows[np.abs(segment.t % 6 - 3) < 0.5].mean() > 0.9
    assert not rows[np.abs(segment.t % 6 - 3) > 1.4].any()
    plane = find_plane(arm, segment.q[rows], segment.q)
    assert (plane["obstacle.tilt_x"], plane["obstacle.tilt_y"]) == pytest.approx(normal)
    assert plane["obstacle.distance"] == pytest.approx(distance, abs=0.004)
    clear = np.concatenate([part.t for part in without_stalls(segment, blocked)])
    assert len(clear) > 0.5 * len(rows) and not np.isin(segment.t[rows], clear).any()


@pytest.mark.parametrize("changes", [{}, {"damping": 1.5, "tip_mass": 0.4}])
def test_free_motion_is_not_blocked_even_if_the_model_is_off(arm, changes):
    segments = rig.trials(arm, rig.record(rig.arm_xml(**changes), ON_TABLE))
    assert not find_stalls(arm, segments, {}, 0.005)[0].any()


def test_no_plane_is_claimed_where_the_robot_passes_through(arm):
    everywhere = np.random.default_rng(0).uniform(-2, 2, (500, 2))
    assert find_plane(arm, np.tile([0.3, 1.9], (50, 1)), everywhere) is None


def test_contact_is_seen_only_in_poses_that_touch(tmp_path):
    arm = rig.robot(tmp_path, world=TABLE)
    assert touches_itself(arm, np.array([[0.0, 0.0], [0.6, 0.0]]))
    assert not touches_itself(arm, np.array([[0.0, 0.0], [-0.6, 0.0]]))


def test_gravity_loads_are_weight_times_lever(arm):
    loads = gravity_loads(arm, np.array([[np.pi / 2, 0.0], [0.0, 0.0]]))
    assert loads == pytest.approx(9.81 * np.array([0.4 * 0.1 + 0.3 * 0.3, 0.3 * 0.1]))
