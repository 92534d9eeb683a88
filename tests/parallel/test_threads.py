import pickle
import shutil
import threading
import time

import mujoco
import numpy as np
import pytest
import rig

import trueup
from trueup.parallel import pools
from trueup.parallel.pools import chunks
from trueup.parallel.threads import Threads, limited_to, stop_if_abandoned
from trueup.policy.contract import load_contract
from trueup.robot.config.policy_config import TermConfig
from trueup.robot.mjcf.model import quiet_mujoco
from trueup.sim.hook import with_hook
from trueup.sim.rollout import Scenario
from trueup.sim.shared_rollout import run_episodes


def test_shares_cover_a_range_evenly():
    for count, most in np.random.default_rng(0).integers([1, 0], 300, (500, 2)):
        parts = [range(count)[part] for part in chunks(count, most)]
        assert [at for part in parts for at in part] == list(range(count))
        sizes = list(map(len, parts))
        assert max(sizes) - 1 <= min(sizes) and min(sizes) > 0 and max(sizes) <= max(most, 1)


def test_episodes_are_the_same_on_any_number_of_cores_and_keep_their_own_values():
    contract, late = load_contract(trueup.load_robot("duck")), np.arange(70) % 7 == 3
    values = {"servo.*.strength": np.where(late, 0.0, 1.0), "encoder.noise": 0.002}
    script, runs = Scenario(commands=np.zeros((60, 70, 3)), values=values), []
    for cores in (1, 3):
        with limited_to(cores):
            runs.append(run_episodes(contract, script, 0))
    assert np.array_equal(runs[0].q, runs[1].q)
    assert np.array_equal(~runs[0].standing[-1], late)
    assert not np.array_equal(runs[0].q[:, 0], runs[0].q[:, 35])


def test_an_error_in_one_piece_stops_the_others():
    def work(fails):
        for _ in range(0 if fails else 3000):
            stop_if_abandoned()
            time.sleep(0.01)
        finished.append(1 / (not fails))

    finished = []
    with limited_to(2), pytest.raises(ZeroDivisionError):
        list(Threads().each(work, [True, False, False]))
    assert not finished


def test_mujoco_stays_quiet_until_the_last_thread_is_done():
    inside, leave = threading.Event(), threading.Event()

    def hush():
        with quiet_mujoco():
            inside.set()
            leave.wait()

    before, thread = mujoco.MjLogConfig.get().logto_console, threading.Thread(target=hush)
    with quiet_mujoco():
        thread.start()
        inside.wait()
    during = mujoco.MjLogConfig.get().logto_console
    leave.set()
    thread.join()
    assert (before, during, mujoco.MjLogConfig.get().logto_console) == (True, False, True)


def test_a_robot_travels_with_its_meshes_includes_edits_and_policy(tmp_path):
    (folder := tmp_path / "robot/parts").mkdir(parents=True)
    corners = "v 0 0 0\nv .1234567 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    (folder / "tip.obj").write_text(corners)
    (folder / "assets.xml").write_text(
        '<mujoco><asset><mesh file="parts/tip.obj"/></asset></mujoco>'
    )
    xml = rig.arm_xml().replace("<worldbody>", '<include file="parts/assets.xml"/><worldbody>')
    xml = xml.replace(
        '<joint name="elbow"/>', '<joint name="elbow"/><geom type="mesh" mesh="tip"/>'
    )
    (folder.parent / "arm.xml").write_text(xml)
    shutil.copy(load_contract(trueup.load_robot("duck")).policy.path, folder / "policy.onnx")

    def outcome(robot, policy):
        sim = trueup.Simulation(robot)
        sim.step(0.5, 40)
        return sim.model.neq, sim.q.tolist(), policy(np.ones((1, policy.inputs)), {})[0].tolist()

    pair = (
        with_hook(trueup.load_robot(folder.parent / "arm.xml")),
        trueup.Policy(folder / "policy.onnx"),
    )
    expected, sent = outcome(*pair), pickle.dumps(pair)
    shutil.rmtree(folder.parent)
    arrived = pickle.loads(sent)
    mujoco.mj_clearCache(mujoco.mj_getCache())
    assert outcome(*arrived) == expected and expected[0] == 1


def test_a_model_that_changed_on_disk_does_not_travel(tmp_path):
    (tmp_path / "arm.xml").write_text(rig.arm_xml())
    robot = trueup.load_robot(tmp_path / "arm.xml")
    (tmp_path / "arm.xml").write_text(rig.arm_xml(tip_mass=1))
    with pytest.raises(trueup.TrueupError, match="changed since it was loaded"):
        pickle.dumps(robot)


def test_a_users_function_is_never_in_two_threads(tmp_path):
    duck = trueup.load_robot("duck")
    shutil.copytree(duck.folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "terms.py").write_text(
        "import threading\n"
        "def gyro(tick):\n"
        "    assert threading.current_thread() is threading.main_thread()\n"
        "    return tick.readings.gyro_body\n"
    )
    contract = load_contract(trueup.load_robot(tmp_path, trust_code=True))
    own = TermConfig(term="function", function="terms.py:gyro", size=3)
    terms = [own if x.name == "base_ang_vel" else x.config for x in contract.terms]
    assert own in terms
    with limited_to(2):
        script = Scenario(commands=np.zeros((3, 64, 3)))
        assert run_episodes(contract.changed(observations=terms), script, 0).standing.all()
    first = contract.changed(observations=terms)
    assert first.changed().terms[terms.index(own)].read is not first.terms[terms.index(own)].read
    (tmp_path / "terms.py").unlink()  # As on a worker.
    assert first.changed().terms[terms.index(own)].read is first.terms[terms.index(own)].read


def test_without_the_extra_one_line_names_it(monkeypatch):
    monkeypatch.setattr(pools, "find_spec", lambda _: None)
    with pytest.raises(trueup.TrueupError, match=r"pip install '\.\[ray\]'"):
        trueup.margins("duck", ray="local")
