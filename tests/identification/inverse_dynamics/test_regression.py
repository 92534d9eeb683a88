"""Inverse dynamics against stock MuJoCo's, and fits of logs that have torques."""

import json
from dataclasses import replace

import mujoco
import numpy as np
import pytest
import rig
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import trueup
from trueup import Log, TrueupError
from trueup.dataset.replay_data import make_uncommanded_data
from trueup.dataset.splits import cut_windows
from trueup.identification.fixed_base.search import FixedBaseFit
from trueup.identification.inverse_dynamics.evidence import TorqueEvidence
from trueup.identification.inverse_dynamics.least_squares import fit_base
from trueup.identification.inverse_dynamics.regressor import Regressor
from trueup.identification.inverse_dynamics.samples import (
    logged_torques,
    make_samples,
    usable_torques,
)
from trueup.identification.problem import stages
from trueup.identification.problem.open_loop import OpenLoopProblem
from trueup.optim.least_squares import Solution


def spatial(mass=1.0, friction=0.0, extra=""):
    """Skew axes, a slide, a welded part, an anchor off the origin, a spring and a coupling."""
    return f"""<mujoco><compiler angle="radian"/>
  <default><joint armature="0.02" damping="0.1" frictionloss="{friction}"/></default>
  <worldbody><body name="a" euler="0.3 0.2 0"><joint name="j0" stiffness="2" springref="0.2"/>
    <geom type="box" size="0.1 0.05 0.03" pos="0.1 0 0" euler="1 2 3"/>
    <body name="b" pos="0.2 0 0.1"><joint name="j1" axis="1 2 0" pos="0 0.05 0" ref="0.3"/>
      <geom type="box" size="0.1 0.05 0.03" pos="0 0.1 0" euler="3 1 2" mass="{mass}"/>
      <body pos="0 0 0.1"><geom size="0.03"/></body>
      <body name="c" pos="0 0.2 0"><joint name="j2" type="slide" axis="0 1 1"/>
        <geom type="capsule" fromto="0 0 0 0.1 0.1 0" size="0.02"/>{extra}
  </body></body></body></worldbody>
  <tendon><fixed name="t" armature="0.01" damping="0.05">
    <joint joint="j0" coef="1"/><joint joint="j1" coef="-0.5"/></fixed></tendon>
  <option><flag contact="disable"/></option></mujoco>"""


def load(folder, xml, settings='joints = ["j0", "j1", "j2"]\n[servo]\nlaw = "pd"\n'):
    (folder / "model.xml").write_text(xml)
    (folder / "robot.toml").write_text(f'model = "model.xml"\n{settings}')
    return trueup.load_robot(folder)


def stock_torques(xml, q, dq, ddq):
    model = mujoco.MjModel.from_xml_string(xml)
    friction, data, torques = model.dof_frictionloss.copy(), mujoco.MjData(model), []
    model.dof_frictionloss = 0
    for data.qpos, data.qvel, data.qacc in zip(q, dq, ddq, strict=True):
        mujoco.mj_inverse(model, data)
        torques.append(data.qfrc_inverse + friction * np.sign(data.qvel))
    return np.array(torques)


def multisine(xml, seconds=12.0):
    """Times, angles and the torques that they take."""
    rng, t = np.random.default_rng(0), np.arange(0, seconds, 0.01)
    rates, phases = rng.uniform(1, 9, (2, 4, 1, 3))
    sizes, angles = np.array([1.5, 1.5, 0.2]) / rates, rates * t[:, None] + phases
    q, dq, ddq = ((sizes * rates**k * np.sin(angles + k * np.pi / 2)).sum(0) for k in range(3))
    return t, q, stock_torques(xml, q, dq, ddq)


def servoed(xml, targets, name):
    """Stock MuJoCo's arm, with its motors' torque as a noisy sensor has it."""
    model = mujoco.MjModel.from_xml_string(xml)
    data, rows = mujoco.MjData(model), []
    data.qpos = targets[0]
    for data.ctrl in targets:
        q, torque = data.qpos.copy(), 0.0
        for _ in range(4):
            mujoco.mj_step(model, data)
            torque += data.qfrc_actuator / 4
        rows.append([q, torque])
    noise = np.random.default_rng(0).normal(size=(2, *targets.shape)) * [[[2e-4]], [[0.03]]]
    q, tau = np.swapaxes(rows, 0, 1) + noise
    return Log.from_arrays(rig.PERIOD * np.arange(len(q)), name=name, q=q, target=targets, tau=tau)


def test_the_regressor_gives_stock_mujocos_inverse_dynamics(tmp_path):
    robot = load(tmp_path, spatial())
    regressor, states = Regressor(robot), np.random.default_rng(0).normal(size=(3, 30, 3))
    heavier = robot.with_values({"body.b.mass": 2.5, "servo.*.friction": 0.3})
    torques = regressor.columns(*states, np.full(3, 1e-9)) @ regressor.of_robot(heavier)
    assert_allclose(torques, stock_torques(spatial(2.5, 0.3), *states), atol=1e-4)


def test_a_log_without_commands_is_fitted_and_scored_on_torques(tmp_path):
    t, q, tau = multisine(spatial(2.0, 0.4))
    tau += np.random.default_rng(1).normal(0, 0.05, tau.shape) + np.array([0.3, 0, 0])
    log = Log.from_arrays(t, q=q, tau=tau)
    result = trueup.fit(load(tmp_path, spatial()), log, out=tmp_path / "twin")
    errors = result.validation
    assert (result.verdict, errors.unit) == ("better", "N m")
    assert errors.after.rmse < 0.05 < 0.5 < errors.before.rmse
    assert result.twin["servo.j1.friction"] == pytest.approx(0.4, rel=0.1)
    assert result.torque.offsets["j0"] == pytest.approx(0.3, abs=0.1)
    assert result.twin["servo.j0.kp"] == 0 and not any("guessed" in w for w in result.warnings)
    # Stock MuJoCo refuses an inertia that could not exist.
    written = multisine((tmp_path / "twin/model.xml").read_text(), 3)[2]
    assert np.std(written - multisine(spatial(2.0, 0.4), 3)[2], axis=0).max() < 0.05
    record = json.loads((tmp_path / "twin/fit.json").read_text())
    assert record["torque"]["after"] == pytest.approx(record["validation"]["after"]["rmse"])
    assert "servo.j0.armature" in (tmp_path / "twin/report.html").read_text()


def test_base_parameters_are_named_and_their_deviations_hold_under_slow_noise(tmp_path):
    robot = rig.robot(tmp_path)
    log = servoed(rig.arm_xml(), rig.sweep(0, 16), "log")
    regressor, segment = Regressor(robot), make_uncommanded_data(robot, log)
    samples = make_samples(regressor, [segment], {log.label: logged_torques(robot, log)})
    base = fit_base(regressor, samples)
    first = {regressor.names[at]: x for at, x in enumerate(base.combinations[0]) if x}
    expected = {"body.upper.iyy": 1, "body.lower.mass": 0.2**2, "servo.shoulder.armature": 1}
    assert first == pytest.approx(expected)
    standard, rng, scores = regressor.of_robot(robot), np.random.default_rng(0), []
    for _ in range(30):
        noisy = []
        for each in samples:
            noise = lfilter([0.01], [1, -0.9], rng.normal(size=each.moving.shape), axis=0)
            noisy.append(replace(each, fine_t=each.t, fine_torque=each.columns @ standard + noise))
        base = fit_base(regressor, noisy)
        scores.append((base.values - base.combinations @ standard) / base.deviations)
    assert np.mean(np.abs(scores) < 1.96) > 0.88 and np.std(scores) > 0.5


@pytest.mark.parametrize(
    ("extra", "spoil", "message"),
    [
        ("", lambda tau: np.random.default_rng(0).normal(size=tau.shape), "no rigid body"),
        ("", lambda tau: tau * np.nan, "NaN"),
        ('<body><joint name="loose"/><geom size="0.02"/></body>', lambda tau: tau, "loose"),
    ],
)
def test_torques_that_cannot_be_fitted_are_refused(tmp_path, extra, spoil, message):
    t, q, tau = multisine(spatial(), 8)
    with pytest.raises(TrueupError, match=message):
        trueup.fit(load(tmp_path, spatial(extra=extra)), Log.from_arrays(t, q=q, tau=spoil(tau)))


def halved(robot):
    """The same motion at half of every mass and torque."""
    torques = ("mass", "kp", "armature", "damping", "friction", "max_torque")
    owned = [name for name in robot.parameters if name.startswith(("servo.", "body."))]
    return robot.with_values({n: robot[n] / 2 for n in owned if n.endswith(torques)})


def settled(robot, log, original=None):
    evidence = TorqueEvidence(original or robot, usable_torques(robot, [log])[0])
    problem = OpenLoopProblem(robot, cut_windows(rig.trials(robot, log), 2.0), 0.005)
    return robot.with_values(
        evidence.apply_scale(robot, Solution((), {}), problem).values
    ), evidence


def test_measured_torques_set_the_scale_and_computed_or_pinned_ones_do_not(tmp_path):
    true, log = rig.robot(tmp_path), servoed(rig.arm_xml(), rig.sweep(0), "log")
    twin, evidence = settled(halved(true), log)
    for name in ("body.lower.mass", "servo.elbow.kp", "servo.shoulder.friction"):
        assert twin[name] == pytest.approx(true[name], rel=0.03)
    assert settled(true, log)[1].scale == 1
    q, targets = rig.column(log, "q"), rig.column(log, "target")
    computed = Log.from_arrays(log.channels["q0"].t, q=q, target=targets, tau=12 * (targets - q))
    unsigned = Log.from_arrays(
        computed.channels["q0"].t, q=q, target=targets, tau=np.abs(rig.column(log, "tau"))
    )
    weighed = halved(true).with_values({"body.lower.mass": 0.15}, pin=True)
    for robot, each, words in (
        (halved(true), computed, "computed"),
        (halved(true), unsigned, "do not follow"),
        (weighed, log, "were set"),
    ):
        twin, evidence = settled(robot, each)
        assert twin["body.lower.mass"] == 0.15 and words in evidence.notes[0]


@pytest.mark.slow
def test_a_fit_starts_from_the_torques_and_ends_at_their_scale(tmp_path):
    true = rig.arm_xml(tip_mass=1.2)
    logs = [servoed(true, rig.sweep(seed, 8, 1.2), str(seed)) for seed in range(2)]
    result = trueup.fit(rig.robot(tmp_path, kp=30), logs[0], validate=logs[1])
    assert result.torque.started_fit and result.torque.after < 0.2 * result.torque.before
    assert result.twin["servo.elbow.kp"] == pytest.approx(12, rel=0.05)
    moment = result.twin["body.lower.mass"] * result.twin["body.lower.com_x"]
    assert moment == pytest.approx(0.12, rel=0.05)
    assert not any("Angles alone" in warning for warning in result.warnings)


def test_the_scale_leaves_what_the_logs_do_not_show(tmp_path):
    true, log = rig.robot(tmp_path), servoed(rig.arm_xml(), rig.sweep(0), "log")
    true = true.with_values({"servo.*.max_torque": 50.0})
    drifted = halved(true).with_values({"servo.*.max_torque": 50.0})
    twin, evidence = settled(drifted, log, original=true)
    assert evidence.scale == pytest.approx(2, rel=0.03) and twin["servo.elbow.max_torque"] == 50


def test_a_sparse_start_moves_only_the_centres_that_are_wrong(tmp_path):
    log = servoed(rig.arm_xml(), rig.sweep(0, 8, 1.2), "log")
    true = rig.robot(tmp_path)
    robot = true.with_values({"body.lower.com_z": 0.05})
    segments, logged = rig.trials(robot, log), usable_torques(robot, [log])[0]
    found = TorqueEvidence.gather(robot, segments, logged).sparse.values
    assert [name for name in found if ".com_" in name] == ["body.lower.com_z"]
    assert found["body.lower.com_z"] == pytest.approx(true["body.lower.com_z"], abs=0.005)


def test_a_start_that_replays_worse_is_not_used(tmp_path):
    robot, log = rig.robot(tmp_path), servoed(rig.arm_xml(), rig.sweep(0, 8), "log")
    q, targets, tau = (rig.column(log, quantity) for quantity in ("q", "target", "tau"))
    log = Log.from_arrays(log.channels["q0"].t, q=q, target=targets, tau=tau * [1, 3])
    segments = rig.trials(robot, log)
    evidence = TorqueEvidence.gather(robot, segments, usable_torques(robot, [log])[0])
    search = FixedBaseFit(robot, segments, 0, evidence)

    def stop_after_it(step, done):
        if step == stages.FAR:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        search.run(stop_after_it)
    assert not search.selection.gains["Start from the logged torques"].kept
    assert search.twin["body.lower.mass"] == robot["body.lower.mass"]


def test_a_gear_ratio_and_a_spring_are_found_on_request(tmp_path):
    true = rig.arm_xml().replace('name="elbow"', 'name="elbow" stiffness="1.5"')
    true = true.replace('joint="shoulder"', 'joint="shoulder" gear="1.2"')
    log = rig.record(true, np.vstack([rig.sweep(0, 6, 2.5), rig.steps(1, 4, 1.5)]), noise=1e-4)
    q, targets = rig.column(log, "q") * [1.2, 1], rig.column(log, "target")
    log = Log.from_arrays(log.channels["q0"].t, q=q, target=targets)
    arm = rig.robot(tmp_path)
    twin = trueup.fit(arm, log, set={"servo.*.kp": 12}, also=["gear", "spring"]).twin
    assert twin["servo.shoulder.gear"] == pytest.approx(1.2, abs=0.04)
    assert twin["spring.elbow.stiffness"] == pytest.approx(1.5, rel=0.1)
    with pytest.raises(TrueupError, match="cannot also try 'colour'"):
        trueup.fit(arm, log, also="colour")
