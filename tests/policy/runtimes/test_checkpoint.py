"""Checkpoints of each version of rsl_rl, against PyTorch and against the installed rsl_rl."""

import json

import numpy as np
import pytest

from trueup.errors import TrueupError
from trueup.policy.runtimes.onnx_policy import Policy
from trueup.robot.config.policy_config import ACTIVATIONS, NetworkConfig

torch = pytest.importorskip("torch")
models = pytest.importorskip("rsl_rl.models")
nn = torch.nn
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

ELU = NetworkConfig(activation="elu")
NAMES = {
    "1": ("model_state_dict", "actor", "memory_a", None, "std"),
    "2": ("model_state_dict", "actor", "memory_a", "", "log_std"),
    "2 student": ("model_state_dict", "student", "memory_s", "", "std"),
    "3": ("model_state_dict", "actor", "memory_a", "actor_obs_normalizer", "std"),
    "3 student": ("model_state_dict", "student", "memory_s", "student_obs_normalizer", "std"),
    "4": ("actor_state_dict", "mlp", "rnn", "obs_normalizer", "std"),
    "5 student": ("student_state_dict", "mlp", "rnn", "obs_normalizer", "distribution.std_param"),
}
"""By version: the table, and its names for the layers, memory, normaliser and noise."""


@pytest.fixture(autouse=True)
def _seed():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def saved(path, version, kind=None, changes=None):
    """Write a checkpoint with 6 inputs and 4 outputs, and return its function in PyTorch."""
    table, actor, memory, normaliser, noise = NAMES[version]
    rnn, state = kind and kind(6, 5, 2), None
    layers = nn.Sequential(nn.Linear(5 if rnn else 6, 8), nn.ELU(), nn.Linear(8, 4))
    mean, deviation = torch.randn(1, 6), torch.rand(1, 6)
    statistics = {"_mean": mean, "_std": deviation, "_var": deviation**2, "count": torch.tensor(9)}
    weights = {noise: torch.ones(4), **layers.state_dict(prefix=f"{actor}.")}
    weights |= rnn.state_dict(prefix=f"{memory}.rnn.") if rnn else {}
    weights |= {f"{normaliser}.{key}": x for key, x in statistics.items() if normaliser}
    if table == "model_state_dict":
        weights |= nn.Linear(9, 1).state_dict(
            prefix="critic.0." if actor == "actor" else "teacher."
        )
    weights = {key: x for key, x in (weights | (changes or {})).items() if x is not None}
    whole = {
        table: weights,
        "optimizer_state_dict": torch.optim.Adam([mean]).state_dict(),
        "iter": 3,
    }
    torch.save(whole | ({"obs_norm_state_dict": statistics} if normaliser == "" else {}), path)

    def act(x):
        nonlocal state
        x = x if normaliser is None else (x - mean) / (deviation + 0.01)
        if rnn:
            (x,), state = rnn(x[None], state)
        return layers(x)

    return act


def assert_acts_as(policy, act, steps=50):
    state = policy.initial_state(3)
    for row in np.random.default_rng(0).normal(size=(steps, 3, 6)).astype("f4"):
        actions, state = policy(row, state)
        with torch.no_grad():
            np.testing.assert_allclose(actions, act(torch.tensor(row)), 1e-4, 1e-5)


@pytest.mark.parametrize("kind", [None, nn.LSTM, nn.GRU])
@pytest.mark.parametrize("version", NAMES)
def test_each_version_acts_as_pytorch_does(tmp_path, version, kind):
    act = saved(tmp_path / "model.pt", version, kind)
    assert_acts_as(Policy(tmp_path / "model.pt", network=ELU), act)


@pytest.mark.parametrize(
    "settings",
    [
        *({"activation": name.replace("celu", "crelu")} for name in ACTIVATIONS),
        {"distribution_cfg": None},
        {"distribution_cfg": {"class_name": "HeteroscedasticGaussianDistribution"}},
        {"distribution_cfg": {"class_name": "BetaDistribution", "action_range": [-2.0, 3.0]}},
        {
            "distribution_cfg": {
                "class_name": "SquashedGaussianDistribution",
                "action_range": [0, 3],
            }
        },
        {"network_cfg": {"class_name": "ResidualMLP", "hidden_dim": 8}},
        {"rnn_type": "lstm", "rnn_hidden_dim": 5},
        {"rnn_type": "gru", "rnn_hidden_dim": 5, "rnn_num_layers": 2},
    ],
    ids=str,
)
@pytest.mark.slow
def test_the_installed_rsl_rl_and_its_own_export(tmp_path, settings):
    from tensordict import TensorDict

    def observed(x):
        return TensorDict({"policy": x}, [len(x)])

    usual = {"hidden_dims": [8, 7], "activation": "elu", "obs_normalization": True}
    config = usual | {"distribution_cfg": {"class_name": "GaussianDistribution"}} | settings
    (tmp_path / "params").mkdir()
    (tmp_path / "params/agent.yaml").write_text(json.dumps({"actor": config}))
    build = models.RNNModel if "rnn_type" in config else models.MLPModel
    actor = build(observed(torch.zeros(1, 6)), {"actor": ["policy"]}, "actor", 4, **config)
    actor.update_normalization(observed(torch.randn(20, 6) + 1))
    for name, tensor in actor.eval().mlp.state_dict().items():
        tensor += 0 if "num_batches" in name else 0.3 * torch.rand(tensor.shape)
    torch.save({"actor_state_dict": actor.state_dict()}, tmp_path / "model_1.pt")
    paths = [tmp_path / "model_1.pt"]
    if "activation" not in settings:
        torch.jit.script(actor.as_jit()).save(str(tmp_path / "policy.pt"))
        paths.append(tmp_path / "policy.pt")
    for path in paths:
        actor.reset()
        assert_acts_as(Policy(path), lambda x: actor(observed(x)), 20)


def test_noise_that_depends_on_the_state_needs_the_agent(tmp_path):
    act = saved(path := tmp_path / "model.pt", "3", changes={"std": None})
    with pytest.raises(TrueupError, match=r"may not all be actions.*agent\.yaml"):
        Policy(path, network=ELU)
    (tmp_path / "agent.yaml").write_text(
        "empirical_normalization: {}\nclip_actions: 5.0\nobs_groups: !!python/tuple [a]\npolicy:\n"
        "  activation: ELU\n  state_dependent_std: true\n  actor_obs_normalization: true\n"
    )
    assert_acts_as(Policy(path), lambda x: act(x)[:, :2])
    assert Policy(path).action_clip == (-5, 5)


@pytest.mark.parametrize(
    ("version", "agent", "stated", "message"),
    [
        ("1", None, None, "does not state its activation function.*--activation"),
        ("1", "policy: {activation: crelu}", None, "'crelu' in its agent.yaml does not settle"),
        ("1", "policy: {activation: tanh}", "elu", "tanh, but robot.toml states elu"),
        ("1", "empirical_normalization: true", "elu", "a normaliser, but the checkpoint has none"),
        ("2", "empirical_normalization: false", "elu", "no normaliser, but the checkpoint has"),
        ("3", "policy: {actor_hidden_dims: [8, 8]}", "elu", r"other hidden layers.*\[8\]"),
        ("3", "policy: {class_name: MyActor}", "elu", "is a MyActor"),
        ("4", "actor: {distribution_cfg: {class_name: Mine}}", "elu", "rsl_rl's Mine"),
        ("4", "actor: [", "elu", "not the agent.yaml"),
    ],
)
def test_nothing_is_guessed(tmp_path, version, agent, stated, message):
    saved(tmp_path / "model.pt", version)
    if agent:
        (tmp_path / "agent.yaml").write_text(agent)
    with pytest.raises(TrueupError, match=message):
        Policy(tmp_path / "model.pt", network=NetworkConfig(activation=stated))


@pytest.mark.parametrize("key", ["estimator.encoder.0.weight", "actor.1.weight", "actor.3.weight"])
def test_weights_of_another_architecture_are_refused(tmp_path, key):
    saved(tmp_path / "model.pt", "1", changes={key: torch.ones(8)})
    with pytest.raises(TrueupError, match=rf"actors lack \({key.removesuffix('.weight')}\)"):
        Policy(tmp_path / "model.pt", network=ELU)


@pytest.mark.parametrize("contents", [{"time": torch.zeros(3)}, [1], nn.Linear(2, 2), {"a": {}}])
def test_another_file_of_torch_save_is_refused(tmp_path, contents):
    torch.save(contents, tmp_path / "model.pt")
    with pytest.raises(TrueupError, match="Export the policy to TorchScript or ONNX"):
        Policy(tmp_path / "model.pt", network=ELU)


def test_an_empty_file_is_called_empty(tmp_path):
    (tmp_path / "model.pt").touch()
    with pytest.raises(TrueupError, match="is empty"):
        Policy(tmp_path / "model.pt")
