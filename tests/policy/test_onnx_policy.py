import numpy as np
import onnx
import pytest
from balancer import save_graph, save_linear
from onnx.reference import ReferenceEvaluator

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
