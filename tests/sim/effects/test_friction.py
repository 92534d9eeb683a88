"""Dry friction against BAM's formulas, and against MuJoCo's own constraint forces."""

from math import exp
from types import SimpleNamespace

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from trueup.robot.parameters.catalog import JOINT
from trueup.sim.actuator_models import dry_friction
from trueup.sim.simulation import Simulation

STICKY = 'solimpfriction="0.9999 0.9999 0.001" solreffriction="0.004 1"'
TABLE = '<geom type="plane" size="1 1 1" pos="0 0 0.62"/>'
BENT = '<keyframe><key qpos="0.6 0.6 0.3"/></keyframe>'
COUPLED = '<equality><joint joint1="wrist" joint2="elbow" polycoef="0 0.5"/></equality>'
NOSLIP, EXACT = 'noslip_iterations="5"', 'diagexact="enable"'
OUR_NAMES = {
    "Kc": ["friction"],
    "Kcs": ["stribeck"],
    "Kl": ["friction_motor", "friction_load"],
    "Kls": ["stribeck_motor", "stribeck_load"],
    "Km": ["friction_motor"],
    "Ke": ["friction_load"],
    "Kms": ["stribeck_motor"],
    "Kes": ["stribeck_load"],
    "Kmq": ["stribeck_motor_quad"],
    "Keq": ["stribeck_load_quad"],
    "ws": ["stribeck_speed"],
    "alpha": ["stribeck_shape"],
}
TERMS = {
    1: "Kc",
    2: "Kc Kcs",
    3: "Kc Kl",
    4: "Kc Kcs Kl Kls",
    5: "Kc Kcs Km Ke Kms Kes",
    6: "Kc Kcs Km Ke Kms Kes Kmq Keq",
}


def bam_friction(model, k, m, e, w):
    s = exp(-(abs(w / k.ws) ** k.alpha))
    if model == 1:
        return k.Kc
    if model == 2:
        return k.Kc + s * k.Kcs
    if model == 3:
        return k.Kc + k.Kl * abs(m - e)
    if model == 4:
        return k.Kc + k.Kl * abs(m - e) + s * (k.Kcs + k.Kls * abs(m - e))
    total = k.Kc + abs(k.Km * m - k.Ke * e) + s * (k.Kcs + abs(k.Kms * m - k.Kes * e))
    if model == 5 or m * e >= 0 or abs(m) == abs(e):
        return total
    return total + s * (k.Keq * e**2 if abs(m) > abs(e) else k.Kmq * m**2)


def draw(model, rng):
    """Random values under BAM's symbols, and the same under our names."""
    theirs = {symbol: rng.uniform(0.02, 0.2) for symbol in TERMS[model].split()}
    theirs |= {"ws": rng.uniform(0.5, 3), "alpha": rng.uniform(1, 10)}
    ours = {name: value for symbol, value in theirs.items() for name in OUR_NAMES[symbol]}
    return SimpleNamespace(**theirs), ours


@pytest.mark.parametrize("model", TERMS)
def test_the_law_is_bams(model):
    rng = np.random.default_rng(model)
    for _ in range(10):
        theirs, ours = draw(model, rng)
        servo = SimpleNamespace(**dict.fromkeys(JOINT, 0.0) | ours)
        # Rounding brings about zeros and ties.
        inputs = rng.normal(size=(3, 100)).round(1)
        expected = [bam_friction(model, theirs, *row) for row in inputs.T]
        assert_allclose(dry_friction(servo, *inputs, 0.0, True, False), expected, rtol=1e-12)


@pytest.mark.parametrize("model", TERMS)
def test_a_pendulum_swings_as_bams_friction_has_it(pendulum, play, model):
    theirs, ours = draw(model, np.random.default_rng(model))
    torques = 0.9 * np.sin(0.008 * np.arange(800))
    q, w, expected = 1.0, 0.0, []
    for m in torques:
        e = -np.sin(q)
        budget = bam_friction(model, theirs, m, e, w)
        w += 0.001 * (m + e - np.clip(0.021 * w / 0.001 + m + e, -budget, budget)) / 0.021
        q += 0.001 * w
        expected.append(q)
    sim = Simulation(pendulum(stick=1, **ours))
    sim.reset(1.0)
    assert_allclose(play(sim, torques).ravel(), expected, atol=3e-3)


@pytest.mark.parametrize("contacts", [True, False])
@pytest.mark.parametrize("flags", ["", 'frictionloss="disable"'])
def test_friction_holds_a_load_below_its_limit_without_creep(pendulum, contacts, flags):
    values = {"servo.pivot.friction": [0.85, 0.83, 0.85], "servo.pivot.stick": [1, 1, 0]}
    sim = Simulation(pendulum(contacts=contacts, flags=flags), 3, values)
    sim.reset(1.0)  # The load is sin(1) = 0.841 N m.
    sim.step(0.0, 1000)
    held, overloaded, soft = 1 - sim.q.ravel()
    assert 0 <= held < 1e-5
    assert overloaded > 0.01
    assert soft > 0.01


def test_ripple_moves_the_breakaway_torque_with_the_angle(pendulum):
    angles = np.array([0.0, 0.7, 1.5, 2.4])
    breakaway = 0.2 * (1 + 0.3 * np.cos(2 * angles) - 0.2 * np.sin(2 * angles))
    robot = pendulum(gravity=0, stick=1, friction=0.2, ripple_cos=0.3, ripple_sin=-0.2)
    sim = Simulation(robot, 8)
    sim.reset(np.tile(angles, 2)[:, None])
    sim.step(np.r_[0.99 * breakaway, 1.01 * breakaway][:, None], 20)
    assert (sim.dq.ravel() > 1e-4).tolist() == [False] * 4 + [True] * 4


def friction_from_constraint_rows(model, data):
    """0.3 N m and 0.3 of the load, with the load read from the last step's constraint rows."""
    own = np.zeros(model.nv)
    rows = data.efc_type == mujoco.mjtConstraint.mjCNSTR_FRICTION_DOF
    own[data.efc_id[rows]] = data.efc_force[rows]
    load = data.qfrc_constraint - own - data.qfrc_bias
    model.dof_frictionloss[-3:] = 0.3 + 0.3 * np.abs(load[-3:])


@pytest.mark.parametrize(
    ("contacts", "joint", "parts"),
    [
        (True, STICKY, {}),
        (True, STICKY, {"world": TABLE}),
        (True, STICKY, {"world": TABLE, "integrator": "Euler"}),
        (True, STICKY, {"world": TABLE, "integrator": "implicit"}),
        (True, STICKY, {"world": TABLE, "option": 'solver="PGS"'}),
        (True, STICKY, {"world": TABLE, "option": 'solver="CG"'}),
        (True, STICKY, {"world": TABLE, "option": NOSLIP}),
        (True, STICKY, {"world": TABLE, "flags": EXACT}),
        (True, "", {"world": TABLE}),
        (True, "", {"world": TABLE, "option": NOSLIP}),
        (True, 'solreffriction="-1000 -200"', {"world": TABLE}),
        (False, STICKY, {}),
        (False, "", {}),
        (False, f'{STICKY} range="0.2 0.7"', {}),
        (False, STICKY, {"extra": BENT + COUPLED}),
    ],
)
def test_load_is_gravity_and_contact_without_the_joints_own_friction(
    build, arm, stock, waves, contacts, joint, parts
):
    joint = f'armature="0.002" frictionloss="0.3" {joint}'
    xml = arm('position kp="3"', joint=joint, **{"extra": BENT} | parts)
    sim = Simulation(build(xml, contacts=contacts, servo={"friction_load": 0.3}))
    ours, limits = [], []
    for command in waves * 0.5:
        sim.step(command)
        ours.append((sim.q[0], sim.batch.expand("dof_frictionloss")[0].copy()))

    def before_step(model, data):
        friction_from_constraint_rows(model, data)
        limits.append(model.dof_frictionloss.copy())

    angles, our_limits = np.swapaxes(ours, 0, 1)
    plain = xml.replace(NOSLIP, "").replace(EXACT, "")  # Load terms switch these two off.
    expected = stock(plain, waves * 0.5, before_step)
    assert_allclose(angles, expected, atol=1e-3)
    # On an end stop, solvers differ in how they split the force between it and friction.
    assert np.abs(our_limits - limits).mean() < (0.02 if "range" in joint else 1e-3)
