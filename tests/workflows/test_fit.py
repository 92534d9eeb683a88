import json
import shutil
import signal

import changing
import mujoco
import numpy as np
import pytest
import rig

import trueup
from trueup import Log, TrueupError
from trueup.identification.fixed_base.search import FixedBaseFit
from trueup.identification.problem import stages
from trueup.identification.uncertainty import estimate
from trueup.interrupts import first_interrupt_ignored


def kept(result):
    return {effect.name for effect in result.effects if effect.kept}


def warned(result, words):
    return any(words in warning for warning in result.warnings)


def test_the_true_values_are_found_from_far_away(fitted):
    assert fitted.verdict == "better"
    assert fitted.validation.after.rmse < 0.002 < 0.05 < fitted.validation.before.rmse
    for joint in fitted.twin.joints:
        for quantity in ("kp", "armature", "friction"):
            assert fitted.twin[f"servo.{joint}.{quantity}"] == pytest.approx(
                rig.TRUE[quantity], rel=0.12
            )
        assert fitted.twin[f"servo.{joint}.delay"] == pytest.approx(rig.DELAY, abs=0.003)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_far_too_stiff_model_never_ends_with_a_delay_in_place_of_its_lag(project, seed):
    arm, logs = trueup.load_robot(project / "arm.xml"), trueup.read_logs(project / "train")
    search = FixedBaseFit(arm, rig.trials(arm, *logs), seed)

    def stop_after_the_start(step, done):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        search.run(stop_after_the_start)
    assert search.twin.servo_values("kp") == pytest.approx(rig.TRUE["kp"], rel=0.05)


def test_a_healthy_fit_claims_no_contact_stale_rows_or_bounds(fitted):
    assert not kept(fitted) & {"Contact with a plane", "Backlash", "Values far from the model's"}
    for words in ("blocks", "repeat the last", "At a bound", "never move", "joint range", "shapes"):
        assert not warned(fitted, words)


def test_the_bare_error_is_what_stock_mujoco_gives(fitted, project):
    (log,) = trueup.read_logs(project / "test")
    xml = (fitted.out / "arm.xml").read_text()
    stock = rig.record(xml, rig.column(log, "target"), noise=0)
    rmse = np.sqrt(np.mean((rig.column(stock, "q") - rig.column(log, "q")) ** 2))
    assert fitted.validation.bare.rmse == pytest.approx(rmse, rel=0.02)
    assert "The user's own comment." in xml


def test_a_moved_twin_replays_as_reported(fitted, project, tmp_path):
    moved = shutil.copytree(fitted.out, tmp_path / "elsewhere")
    assert trueup.replay(moved, project / "test").rmse == pytest.approx(
        fitted.validation.after.rmse
    )
    record = json.loads((moved / "fit.json").read_text())
    assert record["format"] == 1
    assert record["validation"]["after"]["rmse"] == fitted.validation.after.rmse


@pytest.mark.slow
def test_validation_logs_choose_nothing_and_the_seed_repeats(fitted, project):
    other = rig.record(rig.arm_xml(**rig.NOMINAL), rig.sweep(5, 3))
    again = trueup.fit(project / "arm.xml", [project / "train", other], validate=other)
    assert again.parameters == fitted.parameters
    assert again.verdict == "worse"
    assert warned(again, "also held out")


def test_a_payload_and_an_offset_are_found_and_pins_stay(tmp_path):
    arm = rig.robot(tmp_path)
    logs = [
        rig.record(
            rig.arm_xml(tip_mass=0.9), targets, offset=np.array([0.06, 0.0]), name=str(index)
        )
        for index, targets in enumerate([rig.sweep(0, size=1.5), rig.steps(1, size=1.5)])
    ]
    pins = {"servo.*.kp": 12.0, "servo.*.strength": 1.0, "base.tilt_*": 0.0}
    result = trueup.fit(arm, logs, set=pins, out=tmp_path / "twin")
    stock = mujoco.MjModel.from_xml_path(str(tmp_path / "twin" / "arm.xml"))
    assert stock.body("lower").mass[0] == pytest.approx(0.9, rel=0.05)
    assert result.twin["servo.shoulder.offset"] == pytest.approx(0.06, abs=0.02)
    assert result.twin["servo.elbow.kp"] == 12.0 and "servo.elbow.kp" in result.twin.pinned
    assert all(" to " in name for name in result.validation.after.logs)


def test_the_held_out_part_is_scored_first_and_fitted_afterwards(tmp_path):
    """Only the middle of the log, which is held out, has more damping."""

    def damped(model, data):
        model.dof_damping[:] = rig.TRUE["damping"] * (1 + 0.5 * (6.5 < data.time < 9.5))

    arm, log = rig.robot(tmp_path), changing.record(changing.wander(0, 13), damped)
    known = {name: arm[name] for name in arm.parameters if not name.endswith(".damping")}
    result = trueup.fit(arm, log, set=known)
    (held,) = result.validation.after.logs
    assert result.validation.refitted and held.startswith("log, 6.")
    assert result.validation.after.rmse == pytest.approx(result.validation.before.rmse, rel=0.05)
    (damping, *_) = (p for p in result.parameters if not p.pinned)
    assert damping.value > 1.005 * rig.TRUE["damping"] and damping.high > 1.03 * rig.TRUE["damping"]


@pytest.mark.slow
def test_a_table_that_the_model_lacks_is_fitted(tmp_path):
    table = rig.arm_xml(world='<geom type="plane" size="1 1 1" pos="0 0 -0.15" friction="0.2"/>')
    poses = [[0.6, 0.1], [0.3, 0.9], [0.8, -0.3], [0.55, 0.3]]
    t = np.arange(0, 8, rig.PERIOD)
    reach = np.clip(2.2 - 2 * np.abs(t - 4), 0, 1)[:, None]
    logs = [
        rig.record(table, (1 - reach) * (rig.sweep(n, 8, 0.25) - 0.3) + reach * pose, name=str(n))
        for n, pose in enumerate(poses)
    ]
    result = trueup.fit(rig.robot(tmp_path, damping=1.0), logs[:3], validate=logs[3])
    assert result.twin["obstacle.distance"] == pytest.approx(-0.15, abs=0.01)
    assert result.validation.after.rmse < 0.2 * result.validation.before.rmse
    assert warned(result, "Contact with a plane")


def test_a_stall_and_stale_rows_are_left_out(tmp_path):
    log = rig.record(rig.arm_xml(), np.vstack([rig.sweep(0), rig.steps(1)]), noise=1e-4)
    q, targets = rig.column(log, "q"), rig.column(log, "target")
    targets[600:680, 1] = q[600, 1] + 0.5
    q[600:680] = q[600]
    q[20:480:9] = q[19:479:9]
    stalled = Log.from_arrays(log.channels["q0"].t, q=q, target=targets)
    clean = rig.record(rig.arm_xml(), rig.sweep(3), name="clean")
    result = trueup.fit(rig.robot(tmp_path, damping=1.5), stalled, validate=clean)
    assert warned(result, "left out") and warned(result, "repeat the last")
    assert result.validation.after.rmse < 0.003
    assert not result.twin["obstacle.present"]


def test_shapes_that_the_robot_passes_through_are_turned_off(tmp_path):
    arm = rig.robot(tmp_path, world='<geom size="0.05" pos="0.3 0 -0.2"/>')
    result = trueup.fit(arm, rig.record(rig.arm_xml(), rig.sweep(0)), out=tmp_path / "twin")
    assert warned(result, "collision shapes")
    assert result.validation.after.rmse < 0.002


def test_an_interrupt_keeps_the_best_so_far(project, tmp_path):
    def press_ctrl_c(step, done):
        if step == "Further effects":
            raise KeyboardInterrupt

    result = trueup.fit(
        project / "arm.xml", project / "train", out=tmp_path / "twin", progress=press_ctrl_c
    )
    assert result.interrupted and warned(result, "interrupted")
    assert trueup.replay(tmp_path / "twin", project / "test").rmse < 0.01


@pytest.mark.parametrize("where", ["refit", "intervals"])
def test_a_late_interrupt_keeps_the_twin_that_was_scored(tmp_path, monkeypatch, where):
    def press_ctrl_c(*arguments):
        if where == "intervals" or arguments[0] == stages.REFIT:
            raise KeyboardInterrupt

    arm, log = rig.robot(tmp_path, damping=1.0), rig.record(rig.arm_xml(), rig.sweep(0))
    known = {name: arm[name] for name in arm.parameters if not name.endswith(".damping")}
    if where == "refit":
        result = trueup.fit(arm, log, set=known, progress=press_ctrl_c)
    else:
        monkeypatch.setattr(estimate, "discrepancy_responses", press_ctrl_c)
        other = rig.record(rig.arm_xml(), rig.sweep(1), name="other")
        result = trueup.fit(arm, log, validate=other, set=known)
    assert result.interrupted and warned(result, "interrupted") and not result.validation.refitted
    assert result.twin["servo.elbow.damping"] == pytest.approx(rig.TRUE["damping"], rel=0.05)


def test_a_stall_in_the_held_out_part_is_not_refitted(tmp_path):
    log = rig.record(rig.arm_xml(), changing.wander(0, 16), noise=1e-4)
    q, targets = rig.column(log, "q"), rig.column(log, "target")
    targets[460:530, 1], q[460:530] = q[460, 1] + 0.5, q[460]
    arm = rig.robot(tmp_path)
    known = {name: arm[name] for name in arm.parameters if not name.endswith(".friction")}
    result = trueup.fit(arm, Log.from_arrays(log.clock, q=q, target=targets), set=known)
    assert result.validation.after.rmse > 0.05 and warned(result, "left out")


def test_one_ctrl_c_while_saving_loses_nothing_and_two_abort():
    notes = []
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), first_interrupt_ignored(lambda: notes.append("noted")):
        signal.raise_signal(signal.SIGINT)
        notes.append("went on")
        signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, previous)
    assert notes == ["noted", "went on"]


def test_the_bench_is_fitted_across_gains_and_loads(shared):
    logs = sorted((shared / "recordings" / "xl330" / "train").iterdir())
    result = trueup.fit("bench", logs[1:6], validate=logs[6:8])
    assert result.validation.after.mae < 0.7 * result.validation.before.mae


@pytest.mark.parametrize(
    ("rows", "size", "message"), [(500, 0.0, "no motion"), (10, 0.5, "too short")]
)
def test_logs_that_teach_nothing_are_refused(project, tmp_path, rows, size, message):
    q = size * rig.sweep(0)[:rows] + np.random.default_rng(0).normal(0, 1e-3, (rows, 2))
    log = Log.from_arrays(rig.PERIOD * np.arange(rows), q=q, target=rig.sweep(0)[:rows])
    with pytest.raises(TrueupError, match=message):
        trueup.fit(project / "arm.xml", log, out=tmp_path / "twin")
    assert not list(tmp_path.iterdir())


def test_nothing_is_left_to_fit_if_every_log_is_held_out(project):
    with pytest.raises(TrueupError, match="nothing to fit"):
        trueup.fit(project / "arm.xml", project / "train", validate=project / "train")


def test_force_never_replaces_an_input(project):
    with pytest.raises(TrueupError, match="holds the input"):
        trueup.fit(project / "arm.xml", project / "train", out=project / "train", force=True)
