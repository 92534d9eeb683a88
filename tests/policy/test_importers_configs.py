import re
from contextlib import suppress

import pytest
from policy import test_importers_samples as samples
from policy.test_importers_samples import DEPLOY, DESCRIPTORS, ISAAC_ENV, MJLAB_ENV

from trueup.errors import TrueupError
from trueup.policy.importers import disagreements, read_configs


@pytest.fixture
def read(tmp_path):
    robot = samples.biped(tmp_path)

    def read(*texts):
        paths = [samples.write(tmp_path / f"{i}.yaml", text) for i, text in enumerate(texts)]
        return read_configs(paths, robot, None)

    return read


def test_isaac_env(read):
    (env,) = read(ISAAC_ENV)
    assert (env.rate, env.joints) == (50, samples.BREADTH_FIRST)
    assert (set(env.guesses), env.unsupported) == ({"joints"}, ())
    assert env.home == env.action_offset == samples.HOME
    assert env.servo["kp"] == samples.KP
    assert env.servo["max_torque"]["l_hip"] == 20
    assert [(term.term, term.history) for term in env.observations[2:4]] == [
        ("command", 2),
        ("joint_pos", 2),
    ]
    assert (env.observations[0].noise, env.observations[4].clip) == (0.2, (-50, 50))
    assert env.commands["vx"] == (-0.5, 1.0)
    assert env.trained == {
        "servo.*.delay": (0, 0.02),
        "servo.*.kd": (0.4, 1.6),
        "ground.friction": (0.3, 1.2),
        "ground.restitution": (0, 0.1),
        "payload.mass": (-1, 3),
        "body.l_shin.mass": (0.2, 0.3),
    }


def test_an_action_that_lists_its_joints_does_not_order_the_observations(read):
    listed = "joint_names: [r_knee, r_hip, l_knee, l_hip]\n    scale"
    text = ISAAC_ENV.replace("joint_names: [.*]\n    scale", listed)
    (env,) = read(text.replace("preserve_order: false", "preserve_order: true"))
    assert env.joints == ("r_knee", "r_hip", "l_knee", "l_hip")
    assert env.observations[3].joints == list(samples.BREADTH_FIRST)
    assert set(env.guesses) == {"observations.3", "observations.4"}


def test_mjlab_env(read):
    (env,) = read(MJLAB_ENV)
    assert (env.rate, env.joints) == (100, samples.DEPTH_FIRST)
    assert (env.action_scale["l_knee"], env.home["l_hip"], env.servo["kp"]["l_hip"]) == (0.4, 0, 12)
    gyro = env.observations[0]
    assert (gyro.term, gyro.delay, gyro.history) == ("base_ang_vel", (0, 2), 3)
    assert env.commands == {"vx": (-1.5, 2.0)}
    assert env.trained == {
        "servo.*.delay": (0.002, 0.006),
        "servo.*.offset": (-0.015, 0.015),
        "body.trunk.com_x": (-0.01, 0.03),
    }


def test_descriptors(read):
    (stated,) = read(DESCRIPTORS)
    assert stated.joints == ("r_hip", "l_hip", "r_knee", "l_knee")
    assert stated.home == pytest.approx(samples.HOME)
    assert (stated.servo, stated.guesses) == ({}, {})
    assert stated.observations[1].joints == ["r_knee", "l_knee"]
    assert stated.target_high == {"r_hip": 1, "l_hip": 1, "r_knee": 0}


def test_deploy_alone_guesses_what_rests_on_the_order(read):
    (deploy,) = read(DEPLOY)
    assert deploy.servo["kp"] == samples.KP
    assert set(deploy.guesses) == {"joints", "home", "servo", "action_offset"}


def test_files_give_each_other_the_order(read):
    env, deploy = read(ISAAC_ENV, DEPLOY.replace("[3, 0, 4, 1]", "[0, 3, 1, 4]"))
    assert env.joints == deploy.joints == ("r_hip", "l_hip", "r_knee", "l_knee")
    assert not env.guesses and not deploy.guesses
    assert read(ISAAC_ENV, DESCRIPTORS)[0].joints == ("r_hip", "l_hip", "r_knee", "l_knee")


def test_one_runs_files_agree(read):
    assert disagreements(read(ISAAC_ENV, DEPLOY)) == []


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("modifiers: null", "modifiers: [{func: 'mine:filter'}]", "spin.modifiers"),
        (":last_action", ":foot_force", "observations.policy.before"),
        (":JointPositionAction", ":RelativeJointPositionAction", "actions.legs"),
        (":reset_joints_by_scale", ":randomize_gravity", "events.start"),
        (":DelayedPDActuator", ":ActuatorNetLSTM", "ActuatorNetLSTM"),
        ("operation: add, n_min", "operation: scale, n_min", "spin.noise"),
        ("[l_shin]", "[tail]", "body_names"),
        (".*_knee: -0.6", ".*_calf: -0.6", ".*_calf"),
    ],
)
def test_nothing_is_dropped_silently(read, old, new, named):
    (sentence,) = read(ISAAC_ENV.replace(old, new))[0].unsupported
    assert named in sentence


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
BROKEN = {
    "`stiffness` has 4 values": DEPLOY.replace("45.0, 0.0, 30.0", "45.0, 30.0"),
    "`joint_ids_map` has a motor twice": DEPLOY.replace("4, 1]", "4, 4]"),
    "`joint_ids_map` has 3 joints": DEPLOY.replace("4, 1]", "4]"),
    "`step_dt` should be a number, not '0,02'": DEPLOY.replace("0.02", "0,02"),
    "`observations.joint_pos_rel`": DEPLOY.replace("rel: {scale: [1.0, ", "rel: {scale: ["),
    "'step_dt' is there twice": DEPLOY + "step_dt: 0.01\n",
    "`decimation` is missing": ISAAC_ENV.replace("decimation: 4\n", ""),
    "not a regular expression": ISAAC_ENV.replace(".*_hip:", "(hip:"),
    "could take too long": ISAAC_ENV.replace(".*_hip:", "(.*)*x:"),
    "too long to match": ISAAC_ENV.replace(".*_hip:", ".*" * 30 + "x:"),
    "names the joint 'l_wing'": DESCRIPTORS.replace("l_knee]\n  scale", "l_wing]\n  scale"),
    "not valid YAML": "a: [1,\nb: }",
    "not a config that trueup reads": "seed: 1\npolicy: {}",
    "limit of 300,000 values": LAUGHS,
    "limit of 40 levels": "[" * 50 + "]" * 50,
    "no finished anchor": "a: &a [*a]",
    "is empty": "",
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_config_names_the_file_and_the_place(read, message):
    with pytest.raises(TrueupError, match=rf"0\.yaml.*{re.escape(message)}"):
        read(BROKEN[message])


def test_tags_run_nothing(read, tmp_path):
    read(DEPLOY + f"extra: !!python/object/apply:os.mkdir ['{tmp_path / 'made'}']\n")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("text", [ISAAC_ENV, MJLAB_ENV, DESCRIPTORS, DEPLOY], ids=range(4))
def test_a_wrong_value_anywhere_never_crashes(read, text):
    for value in re.finditer(r"(?<=: )(\[[^][\n]*\]|[\w.*-]+)", text):
        for wrong in ("null", "-1", "{a: [b]}", "[[1], x]"):
            with suppress(TrueupError):
                read(text[: value.start()] + wrong + text[value.end() :])
