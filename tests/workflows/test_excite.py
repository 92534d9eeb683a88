import json

import arm
import mujoco
import numpy as np
import pytest
import rig
import tomlkit
from typer.testing import CliRunner

import trueup
from trueup.cli import app
from trueup.excitation import design, generate, stance
from trueup.excitation.information import DesignVariables, find_unknowns, information
from trueup.excitation.limit_check import measure
from trueup.excitation.limits import make_limits
from trueup.optim.differences import FiniteDifferences
from trueup.progress import silent

TABLE = '<geom name="table" type="box" pos="0.3 0 -0.2" size="0.3 0.2 0.05"/>'
# A heavy head on a plank, which it tips over if it leans by about half a radian.
NODDER = """<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>
  <worldbody>
    <geom type="plane" size="0 0 1"/>
    <body name="plank" pos="0 0 0.01">
      <freejoint/>
      <geom type="box" size="0.08 0.1 0.01" mass="0.3"/>
      <body name="head" pos="0 0 0.02">
        <joint name="neck" axis="0 1 0" damping="0.3" armature="0.01" range="-1.5 1.5"/>
        <geom type="sphere" pos="0 0 0.2" size="0.03" mass="1"/>
      </body>
    </body>
  </worldbody>
  <actuator><position joint="neck" kp="12" forcerange="-9 9"/></actuator>
</mujoco>"""


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(design, "_GENERATIONS", 3)


def write(folder, xml=None, **tables):
    (folder / "model.xml").write_text(xml or rig.arm_xml())
    settings = {"model": "model.xml", "policy": {"rate": 50}, **tables}
    (folder / "robot.toml").write_text(tomlkit.dumps(settings))
    return trueup.load_robot(folder)


def in_stock_mujoco(xml, targets):
    """Angles, speeds, torques and the number of contacts, at each step."""
    model = mujoco.MjModel.from_xml_string(xml)
    data, rows = mujoco.MjData(model), []
    data.qpos = targets[0]
    for target in np.repeat(np.vstack([np.tile(targets[0], (25, 1)), targets]), 4, axis=0):
        data.ctrl = target
        mujoco.mj_step(model, data)
        rows.append((data.qpos.copy(), data.qvel.copy(), data.actuator_force.copy(), data.ncon))
    return [np.array(column[100:]) for column in zip(*rows, strict=True)]


def informed(limits, unknowns, offsets):
    differences = FiniteDifferences()
    information(limits, unknowns, offsets, differences)
    return information(limits, unknowns, offsets, differences)


@pytest.mark.parametrize("kind", ["multisine", "chirp", "steps"])
def test_a_motion_keeps_within_the_limits_and_still_uses_them(tmp_path, kind):
    xml = rig.arm_xml(world=TABLE)
    robot = write(tmp_path, xml, limits={"speed": 2.0, "torque": [3.0, 1.5], "low": [-1, -0.3]})
    result = trueup.excite(robot, kind=kind, seconds=2.5, amplitude=0.8)
    q, dq, torque, contacts = in_stock_mujoco(xml, result.targets)
    assert not contacts.any() and in_stock_mujoco(xml, np.full((20, 2), 0.4))[3].any()
    assert np.abs(dq).max() < 2 and (q > [-1, -0.3]).all()
    assert (np.abs(torque.reshape(-1, 4, 2).mean(axis=1)) < [3.0, 1.5]).all()
    used = {margin.kind: margin.used for margin in result.margins}
    assert set(used) == {"angle", "speed", "torque", "collision"} and 0.5 < max(used.values()) < 1
    assert np.abs(dq).max() / 2 <= used["speed"] + 0.02


def test_the_information_is_that_of_stock_mujocos_sensitivities(tmp_path):
    limits = make_limits(write(tmp_path), np.arange(2), 0.5, 50.0, standing=False)
    unknowns, targets = find_unknowns(limits.robot), rig.sweep(0, 6)
    names = [variable.names[0].rpartition(".")[2] for variable in unknowns.variables]
    chosen = [names.index("armature"), names.index("damping")]
    both = DesignVariables([unknowns.variables[index] for index in chosen], np.ones(2), 0.005)
    matrix = informed(limits, both, targets[:, None])[0]
    base, slopes = in_stock_mujoco(rig.arm_xml(), targets)[0], []
    for index in chosen:
        variable, name = unknowns.variables[index], names[index]
        value = variable.value(variable.coordinate(rig.TRUE[name]) + 0.02)
        moved = in_stock_mujoco(rig.arm_xml(**{name: value}), targets)[0]
        slopes.append((moved - base).ravel() / 0.02)
    # Under normal noise, the robust loss has 0.76 of the curvature of least squares.
    expected = 0.76 * 300 * np.inner(slopes, slopes) / base.size / 0.005**2
    sizes = np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
    np.testing.assert_allclose(matrix / sizes, expected / sizes, atol=0.15)


def test_the_choice_of_pieces_covers_every_direction(tmp_path):
    unknowns = DesignVariables(find_unknowns(write(tmp_path)).variables[:2], np.ones(2), 0.005)
    matrices = np.array([np.diag(x) for x in ([90, 0.0], [80, 0], [70, 0], [0, 9], [12, 1])])
    assert sorted(design.choose(unknowns, matrices, 2)) == [0, 3]


def test_a_poor_design_gives_way_to_the_chirp(tmp_path, monkeypatch):
    def timid(limits, unknowns, ticks, rng, progress):
        return 0.01 * np.sin(np.arange(ticks) / 20)[:, None] * np.ones(2), unknowns

    monkeypatch.setattr(generate, "design", timid)
    robot = write(tmp_path)
    result, chirp = (trueup.excite(robot, kind=kind, seconds=2) for kind in ("multisine", "chirp"))
    assert result.kind == "chirp" and result.margins == chirp.margins
    np.testing.assert_array_equal(result.targets, chirp.targets)


@pytest.mark.slow
def test_a_robot_that_topples_at_home_is_given_an_upright_stance(tmp_path):
    leaning = NODDER.replace('pos="0 0 0.2"', 'pos="0.1 0 0.17"')
    limits = make_limits(write(tmp_path, leaning), np.arange(1), 0.3, 50.0, standing=True)
    found = stance.find_stance(limits, np.random.default_rng(0), silent)
    assert found == pytest.approx([-np.arctan2(0.1, 0.17)], abs=0.1)


def test_a_design_beats_a_chirp_and_aims_at_what_a_twin_left_uncertain(tmp_path):
    robot, options = write(tmp_path), {"seconds": 2.5, "joints": ["elbow"]}
    limits = make_limits(robot, np.array([1]), 0.5, 50.0, standing=False)

    def aimed_at(quantity):
        fitted = [
            {"name": name, "low": p.value, "high": p.value + (0.2 if quantity in name else 1e-9)}
            for name, p in robot.parameters.items()
        ]
        record = {"parameters": fitted, "validation": {"after": {"rmse": 0.005}}}
        (tmp_path / "fit.json").write_text(json.dumps(record | {"interrupted": False}))
        return find_unknowns(limits.robot), trueup.excite(robot, **options)

    chirp = trueup.excite(robot, kind="chirp", **options)
    (inertia, quick), (weight, wide) = aimed_at("armature"), aimed_at("lower.mass")
    assert (chirp.against, quick.against) == ("priors", "fit") and not quick.targets[:, 0].any()
    motions = np.stack([each.targets for each in (quick, wide, chirp)], axis=1)
    widths = [x.mean_narrowing(informed(limits, x, motions)) for x in (inertia, weight)]
    assert np.argmin(widths, axis=1).tolist() == [0, 1]


def test_the_file_is_played_as_it_was_designed(tmp_path):
    write(tmp_path, limits={"speed": 2.0, "slew": 1.0})
    words = "excite . --out motions/m.csv --kind steps --seconds 2 --json"
    answer = json.loads(CliRunner().invoke(app, words.split()).stdout)
    lines = (tmp_path / answer["out"]).read_text().splitlines()
    assert lines[:2] == ["# trueup format 1", "t,target.shoulder,target.elbow"]
    phase, sent = arm.columns(
        trueup.record(".", "virtual", motion=answer["out"]), "phase", "target"
    )
    np.testing.assert_allclose(
        sent[phase == 2], np.loadtxt(lines[2:], delimiter=",")[:, 1:], atol=1e-6
    )
    assert "exists" in CliRunner().invoke(app, words.split()).stderr
    assert "record ROBOT" in CliRunner().invoke(app, [*words.split()[:-1], "--force"]).stdout


def test_a_standing_motion_is_played_on_the_feet_and_a_full_one_is_refused(tmp_path):
    robot, options = write(tmp_path, NODDER), {"amplitude": 1.0, "seconds": 3, "standing": True}
    result = trueup.excite(robot, out="sway.csv", kind="chirp", **options)
    assert 0.5 < {each.kind: each.used for each in result.margins}["balance"] < 1
    played = trueup.record(robot, "virtual", motion="sway.csv", standing=True)
    assert played.passed and np.ptp(arm.columns(played, "q")[0]) > 0.1
    with pytest.raises(trueup.TrueupError, match="falls in simulation"):
        trueup.record(robot, "virtual", motion="steps", **options | {"amplitude": 1.5})


def test_the_tilt_guard_catches_a_robot_that_is_not_as_modelled(tmp_path):
    (tmp_path / "lean.csv").write_text("t,target0\n0,0\n0.5,0.15\n1,0.3\n1.5,0.3\n2,0.3\n")
    (tmp_path / "narrow.xml").write_text(NODDER.replace("0.08 0.1", "0.03 0.1"))
    robot = write(tmp_path, NODDER)
    ends = [
        trueup.record(robot, driver, motion="lean.csv", standing=standing).ended
        for driver, standing in (
            ("virtual", 1),
            ("virtual:narrow.xml", 0),
            ("virtual:narrow.xml", 1),
        )
    ]
    assert ends == ["done", "done", "safety.tilt"]


def test_balance_is_used_up_where_the_centre_of_mass_reaches_the_edge(tmp_path):
    limits = make_limits(write(tmp_path, NODDER), np.arange(1), 1.0, 50.0, standing=True)
    usage = measure(limits, np.full((5, 1, 1), 0.25), {})
    lean = 0.25
    for _ in range(9):
        lean = 0.25 + 9.81 * 0.2 * np.sin(lean) / 12
    assert usage.of("balance").max() == pytest.approx(0.2 * np.sin(lean) / 1.3 / 0.08, rel=0.1)


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        ({}, {"kind": "chrip"}, "multisine, chirp, steps"),
        ({}, {"seconds": 1e9}, "--seconds must be from"),
        ({}, {"rate": float("nan")}, "--rate must be from"),
        ({}, {"amplitude": 30}, "is in rad"),
        ({}, {"joints": ["elbo"]}, "Did you mean 'elbow'"),
        ({}, {"standing": True}, "needs a free base"),
        ({}, {"out": "model.xml", "force": True}, "must end in .csv"),
        ({}, {"out": "model.xml/m.csv"}, "cannot write"),
        ({"servo": {"law": "torque"}}, {}, "position servo"),
        ({"limits": {"torque": 0.5}}, {}, "torque limit of shoulder"),
        ({"limits": {"low": 0, "high": 0}}, {}, "no room"),
        ({"pinned": ["*"]}, {}, "Every parameter is pinned"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, tables, options, message):
    robot = write(tmp_path, **tables)
    with pytest.raises(trueup.TrueupError, match=message):
        trueup.excite(robot, **{"out": "m.csv"} | options)
    assert {path.name for path in tmp_path.iterdir()} == {"model.xml", "robot.toml"}


@pytest.mark.parametrize("how", [{}, {"unit": "N m"}, {"guided": ["walk"]}])
def test_only_an_error_of_replayed_angles_sets_the_expected_noise(tmp_path, how):
    validation = {"after": {"rmse": 0.9}} | how
    record = {"parameters": [], "validation": validation, "interrupted": False}
    (tmp_path / "fit.json").write_text(json.dumps(record))
    assert (find_unknowns(write(tmp_path)).error == 0.9) == (not how)


@pytest.mark.parametrize("text", ["", "[]", '{"parameters": 3, "validation": {}}'])
def test_a_damaged_fit_record_is_named(tmp_path, text):
    (tmp_path / "fit.json").write_text(text)
    with pytest.raises(trueup.TrueupError, match="not the record of a fit"):
        trueup.excite(write(tmp_path))


def test_a_fit_says_first_what_its_logs_cannot_show(tmp_path, fitted):
    def stop_at_the_search(step, done):
        steps.append(step)
        if step == "Servo dynamics":
            raise KeyboardInterrupt

    steps, t = [], np.arange(0, 6, rig.PERIOD)[:, None]
    log = rig.record(rig.arm_xml(), np.hstack([0.2 * t, 0.2 * t]))
    result = trueup.fit(rig.robot(tmp_path), log, progress=stop_at_the_search)
    assert "friction of shoulder, elbow" in steps[0]
    assert result.excitation.summary in result.warnings
    assert not result.excitation.enough and fitted.excitation.enough
    assert not any("excite" in warning for warning in fitted.warnings)
