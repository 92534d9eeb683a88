"""TorchScript files against PyTorch itself."""

import numpy as np
import pytest
from policy.samples import network

from trueup.errors import TrueupError
from trueup.policy.runtimes.onnx_policy import Policy
from trueup.robot.config.policy_config import NetworkConfig

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")


@pytest.fixture(autouse=True)
def _seed():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def mlp(inputs, outputs, activation=None):
    return nn.Sequential(nn.Linear(inputs, 16), activation or nn.ELU(), nn.Linear(16, outputs))


def scripted(module, path):
    torch.jit.script(module).save(str(path))
    return path


def assert_acts_as(policy, make_reference, steps=3):
    """Run two robots in one batch, and a separate copy of the PyTorch module for each."""
    references, state = [make_reference(), make_reference()], policy.initial_state(2)
    assert policy.batched
    for row in np.random.default_rng(0).normal(0, 2, (steps, 2, policy.inputs)).astype("f4"):
        actions, state = policy(row, state)
        with torch.no_grad():
            expected = [
                each(torch.tensor(x[None])) for each, x in zip(references, row, strict=True)
            ]
        np.testing.assert_allclose(actions, torch.stack(expected).reshape(2, -1), 1e-5, 1e-5)


def assert_matches(path, inputs, steps=3):
    policy = Policy(path)
    assert policy.inputs == inputs
    assert_acts_as(policy, lambda: torch.jit.load(path).eval(), steps)
    return policy


class Lstm(nn.Module):
    def __init__(self, layers=1):
        super().__init__()
        self.rnn, self.actor = nn.LSTM(7, 5, layers), mlp(5, 3)
        self.register_buffer("mean", torch.randn(1, 7))
        self.register_buffer("deviation", torch.rand(1, 7))
        self.register_buffer("hidden_state", torch.zeros(layers, 1, 5))
        self.register_buffer("cell_state", torch.zeros(layers, 1, 5))

    def forward(self, x):
        x = (x - self.mean) / (self.deviation + 0.01)
        y, (h, c) = self.rnn(x.unsqueeze(0), (self.hidden_state, self.cell_state))
        self.hidden_state[:] = h
        self.cell_state[:] = c
        return self.actor(y.squeeze(0))

    @torch.jit.export
    def reset_memory(self):
        self.hidden_state[:] = 0.0
        self.cell_state[:] = 0.0


class Gru(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = nn.GRU(7, 5, 2, bias=False, batch_first=True)
        self.register_buffer("state", torch.randn(2, 1, 5))

    def forward(self, x):
        y, self.state = self.rnn(x[:, None], self.state)
        return y[:, -1]


class OwnHistory(nn.Module):
    """Takes a vector, and writes its history through views."""

    def __init__(self):
        super().__init__()
        self.actor = mlp(12 + 2, 2)
        self.register_buffer("frames", torch.ones(3, 4))
        self.register_buffer("last", torch.zeros(2))

    def forward(self, x):
        newest = self.frames[-1]
        self.frames[:-1] = self.frames[1:].clone()
        newest.copy_(x)
        newest[1:3] *= 0.5
        self.last.mul_(0.8).add_(self.actor(torch.cat([self.frames.flatten(), self.last])), alpha=2)
        return self.last.clone()


class Estimator(nn.Module):
    def __init__(self):
        super().__init__()
        self.estimator, self.actor = mlp(30, 7), mlp(5 + 7, 3)

    def forward(self, history):
        parts = self.estimator(history)
        latent = F.normalize(parts[..., 3:], dim=-1)
        return self.actor(torch.cat((history[:, :5], parts[..., :3], latent), dim=1))


class Convolving(nn.Module):
    def __init__(self):
        super().__init__()
        self.frame, self.actor = nn.Linear(5, 4), mlp(5 + 9, 3)
        self.convolve = nn.Sequential(nn.Conv1d(4, 3, 3, 2, 1), nn.BatchNorm1d(3), nn.Flatten())

    def forward(self, x):
        frames = self.frame(x[:, 5:].reshape(x.shape[0] * 6, -1)).reshape(x.shape[0], 6, -1)
        return self.actor(torch.cat([x[:, :5], self.convolve(frames.permute(0, 2, 1))], -1))


class Reordering(nn.Module):
    def __init__(self):
        super().__init__()
        self.actor, self.order = mlp(6, 4), torch.tensor([2, 0, 3, 1])

    def forward(self, x):
        with torch.no_grad():
            y = self.actor(torch.cat([x[:, 1:5][:, self.order], x[:, 7:9]], 1))
        result = torch.zeros(x.size(0), 6)
        result[:, self.order] = y
        return result


@pytest.mark.parametrize(("make", "inputs"), [(lambda: Lstm(2), 7), (Gru, 7)], ids=["lstm", "gru"])
def test_memory_follows_pytorch_for_many_steps(tmp_path, make, inputs):
    assert assert_matches(scripted(make(), tmp_path / "p.pt"), inputs, 200).recurrent


def test_writes_through_views_are_memory(tmp_path):
    path = scripted(OwnHistory(), tmp_path / "p.pt")

    def reference():
        module = torch.jit.load(path)
        return lambda x: module(x[0])

    assert_acts_as(Policy(path), reference, 50)


@pytest.mark.slow
def test_memory_left_from_before_the_export_is_reset_and_the_normaliser_is_found(tmp_path):
    module = Lstm()
    clean = scripted(module, tmp_path / "clean.pt")
    with torch.no_grad():
        module(torch.ones(1, 7))
    policy = Policy(scripted(module, tmp_path / "used.pt"))
    assert_acts_as(policy, lambda: torch.jit.load(clean))
    np.testing.assert_allclose(
        policy.normaliser, [module.mean[0], module.deviation[0] + 0.01], 1e-3
    )


@pytest.mark.parametrize(("make", "inputs"), [(Estimator, 30), (Convolving, 35), (Reordering, 9)])
@pytest.mark.parametrize(
    "form", ["scripted", *(pytest.param(x, marks=pytest.mark.slow) for x in ("traced", "frozen"))]
)
def test_networks_of_several_parts(tmp_path, make, inputs, form):
    module = make().eval()
    example = torch.zeros(1, inputs)
    saved = torch.jit.trace(module, example) if form == "traced" else torch.jit.script(module)
    (torch.jit.freeze(saved) if form == "frozen" else saved).save(str(tmp_path / "p.pt"))
    assert_matches(tmp_path / "p.pt", inputs)


def test_layers_and_activations(tmp_path):
    layers = [
        *(nn.ELU(0.5, inplace=True), nn.SELU(), nn.CELU(2.0), nn.ReLU(), nn.LeakyReLU(0.2)),
        *(nn.Tanh(), nn.Sigmoid(), nn.Softplus(2.0, 1.0), nn.GELU(), nn.GELU("tanh"), nn.SiLU()),
        *(nn.Mish(), nn.Softsign(), nn.Hardtanh(-0.3, 0.5), nn.ReLU6(), nn.Softmax(-1)),
        *(nn.LayerNorm(4), nn.RMSNorm(4), nn.BatchNorm1d(4), nn.Dropout(), nn.Identity()),
    ]

    class Each(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList(layers)

        def forward(self, x):
            return torch.cat([layer(x * 2) for layer in self.layers], 1)

    module = Each()
    for tensor in [*module.parameters(), layers[-3].running_mean, layers[-3].running_var]:
        tensor.data.uniform_(0.5, 2)
    assert_matches(scripted(module, tmp_path / "p.pt"), 4, 20)


def test_operators(tmp_path):
    weights, order = torch.randn(4, 3), torch.tensor([3, 3, 0])

    def every(x):
        m = x.view(1, 3, 4)
        a, b = x.chunk(2, 1)
        results = [
            *(1 - a, a / (b.abs() + 1), a**2, torch.maximum(a, b), a.clamp(min=0), -a.exp()),
            *(torch.where(a > b, a, b.sin()), (a <= 0).float(), a.masked_fill(b != a, 3.0)),
            *(m.sum(1), m.mean((0, 2), True), m.amax(-1), m.norm(1, 2), x.max(), a.sign()),
            *(m @ weights, m @ m.transpose(1, 2), torch.addmm(a[0, :3], m[0], weights, alpha=2)),
            *(m.flip(1), m.roll(1, 2), m.roll(5), a.repeat(2, 2), m.index_select(2, order)),
            *(m[:, ::2, -3:], m.narrow(2, -3, 2), m.unbind(1)[2], x.split([5, 7], 1)[1]),
            *(torch.stack([a, b], -1), m[:, :1].expand(-1, 2, -1), a * torch.arange(6), m[0].t()),
            *(x.unflatten(1, (2, -1)).flatten(0, 1), torch.ones_like(a), a.round(), a.floor()),
        ]
        return torch.cat([each.reshape(1, -1) for each in results], 1)

    torch.jit.trace(every, torch.zeros(1, 12)).save(str(tmp_path / "p.pt"))
    assert_matches(tmp_path / "p.pt", 12, 20)


def test_code_for_a_vector_is_not_run_on_a_batch(tmp_path):
    class Scaling(nn.Linear):
        def forward(self, x):
            x[:2] *= 3.0
            return F.linear(x, self.weight, self.bias)

    path = scripted(module := Scaling(5, 2), tmp_path / "p.pt")
    assert_acts_as(Policy(path), lambda: lambda x: module(x[0]))


def test_a_hook_is_not_left_out_in_silence(tmp_path):
    def halve(module, given: tuple[torch.Tensor], made: torch.Tensor):
        return made / 2

    module = nn.Linear(3, 2)
    module.register_forward_hook(halve)
    with pytest.raises(TrueupError, match="has hooks"):
        Policy(scripted(module, tmp_path / "p.pt"))
    assert_matches(scripted(nn.Sequential(module), tmp_path / "p.pt"), 3)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_a_traced_module_that_writes_its_memory_follows_pytorch(tmp_path):
    module = Lstm().requires_grad_(False)
    torch.jit.trace(module, torch.zeros(1, 7), check_trace=False).save(str(tmp_path / "p.pt"))

    def reference():
        (loaded := torch.jit.load(tmp_path / "p.pt")).reset_memory()
        return loaded

    assert_acts_as(Policy(tmp_path / "p.pt"), reference, 50)


def test_a_network_that_ignores_inputs_takes_a_stated_width(tmp_path):
    path = scripted(Reordering(), tmp_path / "p.pt")
    policy = Policy(path, network=NetworkConfig(input_size=20))
    assert policy.inputs == 20
    assert_acts_as(policy, lambda: torch.jit.load(path))


def test_the_adaptation_module_of_walk_these_ways_is_found(tmp_path):
    encoder, body = mlp(20, 2), mlp(22, 3)
    scripted(encoder, tmp_path / "adaptation_module_latest.jit")
    policy = Policy(scripted(body, tmp_path / "body_latest.jit"))
    assert_acts_as(policy, lambda: lambda x: body(torch.cat([x, encoder(x)], 1)))


def test_encoders_in_several_files_and_formats(tmp_path):
    encoder, actor = Lstm(), mlp(2 + 3 + 4, 3)
    path = scripted(encoder, tmp_path / "encoder.pt")
    head = Policy(network(tmp_path, 3, 2))
    config = NetworkConfig(
        encoders={
            "code": {"file": str(path), "inputs": ["obs[:7]"]},
            "speed": {"file": str(head.path), "inputs": ["code"]},
        },
        actor_inputs=["speed", "code", "obs[7:]"],
    )

    def reference():
        memory = torch.jit.load(path)

        def act(x):
            code = memory(x[:, :7])
            speed = torch.tensor(head(code.numpy(), {})[0]).float()
            return actor(torch.cat([speed, code, x[:, 7:]], 1))

        return act

    policy = Policy(scripted(actor, tmp_path / "actor.pt"), network=config)
    assert policy.inputs == 11
    assert_acts_as(policy, reference, 20)


class TwoArguments(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.actor = mlp(15, 2), mlp(7, 3)

    def forward(self, obs, history):
        latent = self.encoder(history)
        return self.actor(torch.cat([obs, latent], -1)), latent


def test_several_arguments_and_results_must_be_named(tmp_path):
    path = scripted(module := TwoArguments(), tmp_path / "p.pt")
    with pytest.raises(TrueupError, match=r"takes 2 tensors \(obs, history\).*actor_inputs"):
        Policy(path)
    config = NetworkConfig(actor_inputs=["obs[-5:]", "obs"])
    with pytest.raises(TrueupError, match="output_0, output_1"):
        Policy(path, network=config)
    assert_acts_as(
        Policy(path, None, "output_0", config), lambda: lambda x: module(x[:, -5:], x)[0]
    )
    with pytest.raises(TrueupError, match="a layer of 7 inputs gets 6"):
        Policy(path, network=NetworkConfig(actor_inputs=["obs[-4:]", "obs"]))
    with pytest.raises(ValueError, match="Nothing takes the encoder 'code'"):
        NetworkConfig(encoders={"code": {"file": "a.pt"}})
