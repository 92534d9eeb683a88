"""Each trainer's shape of graph, against onnxruntime on the original file."""

import numpy as np
import onnx
import pytest
import torch
from balancer import save_graph
from rsl_rl.models import MLPModel
from tensordict import TensorDict

from trueup import Policy
from trueup.training.extract_mlp import extract_mlp, signature_of
from trueup.training.mlp import ACTIVATIONS, plain_signature, random_mlp, write_onnx
from trueup.training.network import Network, array, tensor

RNG = np.random.default_rng(0)
INPUTS = RNG.normal(0, 2, (20, 5))
WEIGHTS = {
    "mean": RNG.normal(size=5),
    "spread": RNG.uniform(0.5, 2, 5),
    "w1": RNG.normal(size=(5, 8)),
    "b1": RNG.normal(size=8),
    "w2": RNG.normal(size=(8, 6)),
    "b2": RNG.normal(size=6),
    "low": -1.5,
    "high": 1.5,
}
PLAYGROUND = [
    ("Sub", "obs mean", "a"),
    ("Mul", "a spread", "b"),
    ("MatMul", "b w1", "c"),
    ("Add", "c b1", "d"),
    ("Sigmoid", "d", "e"),
    ("Mul", "d e", "f"),
    ("Gemm", "f w2 b2", "g"),
    ("Split", "g", "h unused", {"axis": 1}),
    ("Tanh", "h", "actions"),
]
CLIPPED = [
    ("Flatten", "obs", "flat"),
    ("Add", "spread high", "deviation"),
    ("Div", "flat deviation", "a"),
    ("Clip", "a low high", "b"),
    ("Gemm", "b w1 b1", "c"),
    ("Relu", "c", "d"),
    ("Gemm", "d w2 b2", "actions"),
]


def graph(folder, nodes, shape=(1, 5), outputs=6):
    path = folder / "given.onnx"
    return Policy(
        save_graph(path, nodes, {"obs": shape}, {"actions": [1, outputs]}, WEIGHTS, {"k": "v"})
    )


def assert_survives(policy, folder):
    """Lifted into torch and written back, it acts the same behind the same tensors."""
    network, expected = Network(extract_mlp(policy)), policy(INPUTS, {})[0]
    np.testing.assert_allclose(array(network(tensor(INPUTS))), expected, atol=1e-4)
    write_onnx(network.mlp(), signature_of(policy), folder / "again.onnx")
    onnx.checker.check_model(folder / "again.onnx", full_check=True)
    again = Policy(folder / "again.onnx")
    np.testing.assert_allclose(again(INPUTS, {})[0], expected, atol=1e-4)
    assert vars(signature_of(again)) == vars(signature_of(policy))


def test_playgrounds_shape(tmp_path):
    assert_survives(graph(tmp_path, PLAYGROUND, outputs=3), tmp_path)


def test_a_clipped_normaliser_on_a_stacked_input(tmp_path):
    assert_survives(graph(tmp_path, CLIPPED, shape=(1, 1, 5)), tmp_path)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("normalised", [False, True])
def test_rsl_rls_own_export(tmp_path, normalised):
    seen = TensorDict({"policy": 3 * torch.rand(50, 5)}, [50])
    model = MLPModel(seen, {"actor": ["policy"]}, "actor", 3, [16, 8], obs_normalization=normalised)
    model.update_normalization(seen)
    names = {"input_names": ["obs"], "output_names": ["actions"]}
    path = tmp_path / "given.onnx"
    torch.onnx.export(model.as_onnx().eval(), torch.zeros(1, 5), path, dynamo=False, **names)
    assert_survives(Policy(path), tmp_path)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_torch_and_onnx_agree_on_each_activation(tmp_path, activation):
    mlp = random_mlp([5, 8, 8, 3], RNG)
    mlp = type(mlp)(**vars(mlp) | {"activation": activation, "deviation": np.full(5, 0.05)})
    write_onnx(mlp, plain_signature(5, 3), tmp_path / "given.onnx")
    assert_survives(Policy(tmp_path / "given.onnx"), tmp_path)


@pytest.mark.parametrize(
    "middle",
    [
        ("Softmax", "c", "d"),
        ("Elu", "c", "d", {"alpha": 0.3}),
        ("Sub", "b1 c", "d"),
        ("Mul", "c c", "d"),
    ],
)
def test_what_only_looks_like_an_mlp_is_not_extracted(tmp_path, middle):
    nodes = [("Gemm", "obs w1 b1", "c"), middle, ("Gemm", "d w2 b2", "actions")]
    assert extract_mlp(graph(tmp_path, nodes)) is None


def test_new_and_constant_inputs_leave_the_actions_alone():
    mlp, places = random_mlp([5, 8, 3], RNG), np.array([0, 1, 4, 5, 6])
    wide = RNG.normal(size=(20, 7))
    expected = Network(mlp)(tensor(wide[:, places]))
    torch.testing.assert_close(
        Network(mlp.widened(places, np.ones(7), np.ones(7)))(tensor(wide)), expected
    )
    fixed = INPUTS * [1, 1, 1, 0, 0] + [0, 0, 0, 0.5, 2]
    blind = mlp.with_constant_inputs(np.array([3, 4]), np.array([0.5, 2]))
    torch.testing.assert_close(Network(blind)(tensor(INPUTS)), Network(mlp)(tensor(fixed)))
