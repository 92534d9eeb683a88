import numpy as np
import onnx
import pytest
import rig
from balancer import save_graph, save_linear
from onnx.reference import ReferenceEvaluator

import trueup
from trueup import Policy, TrueupError

RNG = np.random.default_rng(0)
W = RNG.normal(size=(4, 2))


def recurrent(path, kind):
    gates, memory = {"LSTM": (4, "h c"), "GRU": (3, "h")}[kind]
    ins, outs = ([f"{name}_{end}" for name in memory.split()] for end in ("in", "out"))
    nodes = [
        ("Unsqueeze", "obs int0", "x"),
        (kind, " ".join(["x w r b int_lengths", *ins]), " ".join(["y", *outs]), {"hidden_size": 3}),
        ("Squeeze", "h_out int0", "z"),
        ("MatMul", "z head", "actions"),
    ]
    weights = {"int0": [0], "head": RNG.normal(size=(3, 2)), "b": RNG.normal(size=(1, 6 * gates))}
    weights |= {"w": RNG.normal(size=(1, 3 * gates, 4)), "r": RNG.normal(size=(1, 3 * gates, 3))}
    states = [dict.fromkeys(names, (1, 1, 3)) for names in (ins, outs)]
    save_graph(path, nodes, {"obs": [1, 4]} | states[0], {"actions": [1, 2]} | states[1], weights)
    model = onnx.load(path)
    model.graph.node[1].input[4] = ""
    onnx.save(model, path)
    return ReferenceEvaluator(model), ins


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_a_batch_of_recurrent_policies_equals_each_alone(tmp_path, kind):
    reference, names = recurrent(tmp_path / "p.onnx", kind)
    policy = Policy(tmp_path / "p.onnx")
    assert policy.batched and policy.recurrent
    observations, state = RNG.normal(size=(6, 5, 4)).astype(np.float32), policy.initial_state(5)
    for row in observations:
        actions, state = policy(row, state)
    for robot in range(5):
        memory = [np.zeros((1, 1, 3), np.float32)] * len(names)
        for row in observations:
            feeds = {"obs": row[robot : robot + 1]} | dict(zip(names, memory, strict=True))
            expected, *memory = reference.run(None, feeds)
        assert actions[robot] == pytest.approx(expected[0], abs=1e-4)


@pytest.mark.parametrize(
    ("first", "shape", "batched"),
    [
        (("Identity", "obs", "x"), [1, 4], True),
        (("Identity", "obs", "x"), ["batch", 4], True),
        (("Reshape", "obs int_shape", "x"), [1, 4], True),
        (("Reshape", "obs int_shape", "x"), [1, 2, 2], True),
        (("Reshape", "obs int_shape", "x"), [4], False),
        (("ReduceMean", "obs", "x", {"axes": [0]}), [1, 4], False),
    ],
)
def test_any_batch_size_is_served_and_rows_never_mix(tmp_path, first, shape, batched):
    nodes, weights = [first, ("MatMul", "x w", "actions")], {"w": W, "int_shape": [1, 4]}
    policy = Policy(
        save_graph(tmp_path / "p.onnx", nodes, {"obs": shape}, {"actions": [1, 2]}, weights)
    )
    observations = RNG.normal(size=(7, 4))
    assert policy.batched == batched
    assert policy(observations, {})[0] == pytest.approx(observations @ W, abs=1e-5)


def test_a_tracking_policy_is_told_the_tick(tmp_path):
    nodes = [("Add", "obs time_step", "actions"), ("Identity", "obs", "joint_pos")]
    outputs = {"joint_pos": [1, 2], "actions": [1, 2]}
    path = save_graph(tmp_path / "p.onnx", nodes, {"obs": [1, 2], "time_step": [1, 1]}, outputs, {})
    assert Policy(path)(np.ones((3, 2)), {}, 7)[0] == pytest.approx(8)


def actor_critic(path, **roles):
    """A network with these names for its outputs, in this order."""
    nodes = [
        ("MatMul", "obs w", "centre"),
        ("RandomNormalLike", "centre", "noise"),
        ("Mul", "centre zero", "zeros"),
    ]
    made = {
        "mean": ("Identity", "centre"),
        "sample": ("Add", "centre noise"),
        "fixed_std": ("Exp", "zeros"),
        "varying_std": ("Exp", "centre"),
        "value": ("MatMul", "obs v"),
    }
    nodes += [(*made[role], name) for role, name in roles.items()]
    outputs = {name: [1, 1 if role == "value" else 2] for role, name in roles.items()}
    return save_graph(path, nodes, {"obs": [1, 4]}, outputs, {"w": W, "v": W[:, :1], "zero": 0})


@pytest.mark.parametrize(
    ("roles", "is_guess"),
    [
        ({"mean": "mu", "fixed_std": "log_std", "value": "value"}, False),
        ({"sample": "continuous_actions", "mean": "deterministic_continuous_actions"}, False),
        ({"sample": "action", "mean": "Mean", "varying_std": "scale"}, False),
        ({"value": "38", "fixed_std": "39", "sample": "40", "mean": "41"}, True),
        ({"varying_std": "log_std", "mean": "output"}, True),
    ],
)
def test_the_action_is_found_among_several_outputs(tmp_path, roles, is_guess):
    policy, seen = Policy(actor_critic(tmp_path / "p.onnx", **roles)), RNG.normal(size=(3, 4))
    assert policy(seen, {})[0] == pytest.approx(seen @ W, abs=1e-5)
    assert bool(policy.output_guess) == is_guess


def test_outputs_that_cannot_be_told_apart_need_a_name(tmp_path):
    path = actor_critic(tmp_path / "p.onnx", varying_std="a", value="b", mean="c")
    with pytest.raises(TrueupError, match=r"\(a, c\).*--action-tensor"):
        Policy(path)
    (tmp_path / "arm.xml").write_text(rig.arm_xml())
    result = trueup.init(tmp_path / "arm.xml", policy=path, action_tensor="c", out=tmp_path)
    assert trueup.load_robot(tmp_path).config.policy.output == "c"
    assert "policy.output" not in {guess.key for guess in result.guesses}


def test_the_clip_of_rl_games_is_written_or_else_warned_of(tmp_path):
    path = actor_critic(tmp_path / "p.onnx", mean="mu", fixed_std="log_std", value="value")
    (tmp_path / "arm.xml").write_text(rig.arm_xml())
    out = trueup.init(tmp_path / "arm.xml", policy=path, out=tmp_path).out
    contract = trueup.Controller(trueup.load_robot(out)).contract
    assert (contract.config.output, contract.warnings) == ("mu", ())
    assert contract.actions.clip.T.tolist() == [[-1, 1]] * contract.policy.outputs
    out.write_text(out.read_text().replace("action_clip", "# action_clip"))
    (warning,) = trueup.Controller(trueup.load_robot(out)).contract.warnings
    assert "action_clip = [-1, 1]" in warning


def test_the_normaliser_is_read_where_there_is_one(tmp_path):
    mean, deviation = RNG.normal(size=4), RNG.uniform(0.05, 5, 4)
    found = Policy(save_linear(tmp_path / "a.onnx", W, mean, deviation)).normaliser
    assert np.allclose(found, [mean, deviation], rtol=1e-4)
    plain = save_graph(
        tmp_path / "b.onnx", [("MatMul", "obs w", "y")], {"obs": [1, 4]}, {"y": [1, 2]}, {"w": W}
    )
    assert Policy(plain).normaliser is None


@pytest.mark.parametrize(
    ("nodes", "inputs", "outputs", "message"),
    [
        (
            [("Add", "obs image", "actions")],
            {"obs": [1, 2], "image": [1, 2]},
            ["actions"],
            "'image'",
        ),
        ([("Abs", "obs", "a"), ("Neg", "obs", "b")], {"obs": [1, 2]}, ["a", "b"], r"\(a, b\)"),
        ([("Abs", "obs", "actions")], {"obs": [1, "n"]}, ["actions"], "tensor 'obs'"),
        ([("Log", "obs", "actions")], {"obs": [1, 2]}, ["actions"], "'actions' is NaN"),
        ([("Abs", "lost", "actions")], {"obs": [1, 2]}, ["actions"], "lost"),
    ],
)
def test_a_broken_graph_is_refused_by_its_tensor(tmp_path, nodes, inputs, outputs, message):
    path = save_graph(tmp_path / "p.onnx", nodes, inputs, dict.fromkeys(outputs, (1, 2)), {})
    with pytest.raises(TrueupError, match=message):
        Policy(path)


@pytest.mark.parametrize("seed", range(20))
def test_a_damaged_file_never_gives_another_error(tmp_path, seed):
    rng, path = np.random.default_rng(seed), save_linear(tmp_path / "p.onnx", W)
    data = bytearray(path.read_bytes())
    for at in rng.integers(len(data), size=3):
        data[at] = rng.integers(256)
    path.write_bytes(data[: rng.integers(len(data))] if seed % 4 == 0 else data)
    try:
        assert Policy(path).outputs > 0
    except TrueupError as error:
        assert "p.onnx" in str(error)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (("Identity", "obs", "h_out"), r"'h_out' has shape \(1, 2\), but 'h_in' takes"),
        (("Log", "h_in", "h_out"), "'h_out' is NaN"),
    ],
)
def test_broken_memory_is_refused_by_its_tensor(tmp_path, node, message):
    inputs, outputs = {"obs": [1, 2], "h_in": [1, 1, 3]}, {"actions": [1, 2], "h_out": None}
    path = save_graph(tmp_path / "p.onnx", [("Abs", "obs", "actions"), node], inputs, outputs, {})
    with pytest.raises(TrueupError, match=message):
        Policy(path)


def test_an_input_without_a_shape_or_of_another_is_named(tmp_path):
    nodes = [("MatMul", "obs w", "y")]
    with pytest.raises(TrueupError, match="'obs' of shape"):
        Policy(save_graph(tmp_path / "a.onnx", nodes, {"obs": None}, {"y": None}, {"w": W}))
    with pytest.raises(TrueupError, match=r"'obs' takes \(count, 4\)"):
        Policy(save_linear(tmp_path / "b.onnx", W))(np.zeros((2, 3)), {})
