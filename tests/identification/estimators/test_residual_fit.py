"""What the model lacks is planted in stock MuJoCo."""

import json
from dataclasses import replace

import changing
import numpy as np
import pytest
import rig

import trueup
from trueup import Simulation, TrueupError, load_robot
from trueup.experiments import aspects
from trueup.identification.estimators.residual_fit import fit_residual
from trueup.progress import silent
from trueup.robot.twin import bare_model, copy_robot, write_twin


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return rig.robot(tmp_path_factory.mktemp("plain"))


def trained(plain, during):
    log = changing.record(changing.wander(0, 30), during)
    return fit_residual(plain, rig.trials(plain, log), 0, silent)


@pytest.fixture(scope="module")
def twin(plain, tmp_path_factory):
    return write_twin(trained(plain, changing.cogging)[0], tmp_path_factory.mktemp("twin"))


def test_it_wins_on_another_motion_and_leaves_the_bare_model_alone(plain, twin):
    log = changing.record(rig.sweep(3, size=0.6), changing.cogging)
    before, after, bare = (trueup.replay(x, log).rmse for x in (plain, twin, bare_model(twin)))
    assert after < before / 3
    assert bare == pytest.approx(before, rel=0.1)


def test_it_is_not_kept_where_nothing_is_lacking(plain):
    robot, gain = trained(plain, None)
    assert (robot.residual, gain.kept) == (None, False)


def test_it_moves_a_simulation_but_is_no_motor_torque(plain, twin):
    sims = [Simulation(robot) for robot in (plain, twin)]
    for sim in sims:
        sim.reset([0.25, -0.25], dq=0.5)
        sim.step([0.25, -0.25])
    assert sims[0].torque == pytest.approx(sims[1].torque)
    assert np.sign(sims[1].dq - sims[0].dq).tolist() == [[1, -1]]


def test_it_is_bounded_silent_far_from_the_logs_and_has_the_slopes_it_claims(twin):
    network, rng = twin.residual, np.random.default_rng(0)
    signals = network.centre[:, None] + network.span[:, None] * rng.uniform(-3, 3, (2, 500, 3))
    wild = replace(network, weights=100 * network.weights).torque(signals)
    assert np.all(network.limit >= np.abs(wild).T)
    assert not network.torque(signals + 6 * network.span[:, None]).any()
    step = 1e-6 * rng.normal(size=network.weights.shape)
    moved = replace(network, weights=network.weights + step).torque(signals)
    expected = (network.jacobian(signals) @ step[..., None])[..., 0]
    assert moved - network.torque(signals) == pytest.approx(expected, abs=1e-9)


def test_it_is_part_of_the_servo_model_and_is_copied(twin, tmp_path):
    copy_robot(twin, tmp_path)
    assert aspects.changes(twin, load_robot(tmp_path)) == {}
    without = replace(twin, residual=None)
    assert list(aspects.changes(without, twin)) == [aspects.SERVO]
    assert aspects.mixed(without, twin, [aspects.SERVO]).residual is twin.residual
    assert aspects.mixed(without, twin, [aspects.BODY]).residual is None
    (tmp_path / "without").mkdir()
    assert write_twin(without, tmp_path / "without").config.residual is None


def test_an_export_says_that_it_is_lost(twin, tmp_path):
    result = trueup.export(twin, to="mjlab", out=tmp_path / "out")
    assert "residual" in [each.name for each in result.unexpressed]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda record: record.update(format=2), "Upgrade"),
        (lambda record: record["joints"].pop("elbow"), "no network for elbow"),
        (lambda record: record["joints"]["elbow"]["weights"].pop(), "elbow.weights"),
        (lambda record: record["joints"]["elbow"].update(limit=float("nan")), "elbow.limit"),
    ],
)
def test_a_damaged_file_is_refused(twin, tmp_path, damage, message):
    copy_robot(twin, tmp_path)
    damage(record := json.loads((tmp_path / "residual.json").read_text()))
    (tmp_path / "residual.json").write_text(json.dumps(record))
    with pytest.raises(TrueupError, match=message):
        load_robot(tmp_path)
