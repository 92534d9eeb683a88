import json

import balancer
import numpy as np
import onnxruntime
import pytest
import tomlkit

import trueup
from trueup.robot.load import BUILTIN

GAINS = np.random.default_rng(0).normal(0, 0.1, (61, 14))
SENSED = ["base_ang_vel", "projected_gravity", "joint_pos", "joint_vel", "actions", "command"]
EXTRA = [
    {"term": "constant", "name": name, "size": size}
    for name, size in (("head_command", 4), ("body_command", 6))
]


def duck(folder, tensors=("obs", "actions"), top=None, **policy):
    given, made = tensors
    nodes, shapes = [("MatMul", f"{given} w", made)], ({given: ["n", 61]}, {made: ["n", 14]})
    balancer.save_graph(folder / "net.onnx", nodes, *shapes, {"w": GAINS})
    wiring = {"file": "net.onnx", "rate": 50, "observations": SENSED + EXTRA, "action_scale": 1}
    settings = {
        "model": str(BUILTIN / "duck/duck.xml"),
        "servo": {"preset": "xl330", "firmware_kp": 200, "supply": 7.4},
        "policy": wiring | policy,
    }
    (folder / "robot.toml").write_text(tomlkit.dumps((top or {}) | settings))
    return folder


@pytest.mark.parametrize(
    ("tool", "tensors"),
    [("mjlab", ("obs", "actions")), ("isaaclab", ("x", "obs")), ("bam", ("obs", "y"))],
)
def test_a_ducks_policy_gets_the_runtimes_tensors_metadata_and_manifest(tool, tensors, tmp_path):
    result = trueup.export(duck(tmp_path, tensors), to=tool, out=tmp_path / "out")
    assert result.microduck and any("legs_lowpass" in note for note in result.notes)
    session = onnxruntime.InferenceSession(tmp_path / "out/policy.onnx")
    shapes = [(each.name, each.shape) for each in (*session.get_inputs(), *session.get_outputs())]
    assert shapes == [("obs", [1, 61]), ("actions", [1, 14])]
    seen = np.linspace(-1, 1, 61, dtype=np.float32)[None]
    assert session.run(None, {"obs": seen})[0] == pytest.approx(seen @ GAINS, abs=1e-5)
    metadata = session.get_modelmeta().custom_metadata_map
    assert metadata["joint_names"].split(",")[4:6] == ["left_ankle", "neck_pitch"]
    assert metadata["default_joint_pos"].startswith("0.000,-0.087,-0.458,-0.005,0.453,0.349")
    assert metadata["observation_names"].endswith("actions,command,head_command,body_command")
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    wanted = {"schema_version": 2, "model_api": 1, "obs_len": 61, "action_len": 14, "slot": "walk"}
    assert wanted.items() <= manifest.items() and manifest["robot"]["model"] == "microduck"


@pytest.mark.parametrize(
    ("reason", "changes"),
    [
        ("action scale", {"action_scale": 0.5}),
        ("observation terms", {"observations": [SENSED[1], SENSED[0], *SENSED[2:], *EXTRA]}),
        ("scales", {"observations": [{"term": SENSED[0], "scale": 0.25}, *SENSED[1:], *EXTRA]}),
        ("home pose", {"top": {"home": 0.0}}),
        ("filters", {"low_pass": 0.7}),
        ("rate", {"rate": 100}),
    ],
)
def test_the_contract_is_claimed_only_if_it_holds(reason, changes, tmp_path):
    result = trueup.export(duck(tmp_path, **changes), to="bam", out=tmp_path / "out")
    assert not result.microduck and "manifest.json" not in result.files
    assert "policy.onnx" in result.files and reason in result.notes[-1]
