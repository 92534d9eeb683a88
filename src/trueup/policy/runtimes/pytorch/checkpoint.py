"""Rebuilding the actor of an rsl_rl checkpoint from its weights."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from trueup.errors import TrueupError, listing
from trueup.logs.readers.pickles import OpaqueArray
from trueup.policy.runtimes.network_file import ACTION_CLIP
from trueup.policy.runtimes.pytorch.agent_config import read_agent_config
from trueup.policy.runtimes.pytorch.archive import Archive
from trueup.policy.runtimes.pytorch.arithmetic import ELEMENTWISE, add, div, mul, softplus, sub
from trueup.policy.runtimes.pytorch.layers import batch_norm, linear, recurrent, rms_norm
from trueup.policy.runtimes.pytorch.shapes import chunk
from trueup.policy.runtimes.pytorch.tensors import Graph, Tensor
from trueup.robot.config.policy_config import ACTIVATIONS
from trueup.robot.referenced_files import agent_config_beside

_EPSILON = 0.01
"""What every version of rsl_rl adds to the normaliser's standard deviation."""
_OPERATORS = {"lrelu": "leaky_relu", "swish": "silu"}
_UNUSED = re.compile(
    r"(critic\w*|teacher\w*|memory_[ct])\..*|(distribution\.)?(log_)?std(_param)?"
    r"|\w*normalizer\.(_var|count)|.*\.num_batches_tracked"
)
_NOISE = ("std", "log_std", "distribution.std_param", "distribution.log_std_param")
_EXPORT = "Export the policy to TorchScript or ONNX."

Activation = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class _Layout:
    """The names of an actor's parts in a state dict."""

    layers: str
    normaliser: str
    memory: str


_LAYOUTS = (
    _Layout("mlp", "obs_normalizer", "rnn.rnn"),  # From version 4.
    _Layout("student", "student_obs_normalizer", "memory_s.rnn"),
    _Layout("actor", "actor_obs_normalizer", "memory_a.rnn"),
)


class Checkpoint:
    """The deterministic actor of a checkpoint. `activation` is what robot.toml states."""

    def __init__(self, archive: Archive, activation: str | None) -> None:
        self.path, self.arguments = archive.path, ["obs"]
        saved = archive.load("data")
        saved = saved if isinstance(saved, dict) else {}
        tables = ("actor_state_dict", "student_state_dict", "model_state_dict")
        self._weights = _arrays(next((saved[key] for key in tables if key in saved), saved))
        self._layout = self._find_layout(saved)
        # Version 2 saves the normaliser apart. Every version saves it only if it is applied.
        for key, value in _arrays(saved.get("obs_norm_state_dict")).items():
            self._weights[f"{self._layout.normaliser}.{key}"] = value
        is_student = "student_state_dict" in saved or self._layout.layers == "student"
        path = agent_config_beside(self.path)
        self._agent = agent = read_agent_config(path, is_student) if path else None
        self.metadata = {ACTION_CLIP: str(agent.action_clip)} if agent and agent.action_clip else {}
        self._stated = activation
        self._used: set[str] = set()

    def __call__(self, graph: Graph, arguments: list[Tensor]) -> Tensor:
        """Add one tick to the graph."""
        x = self._remembering(self._normalised(arguments[0]))
        is_residual = self._has("mlp.input_layer.weight")
        actions = self._mean(self._residual_layers(x) if is_residual else self._layers(x))
        self._refuse(
            [key for key in self._weights.keys() - self._used if not _UNUSED.fullmatch(key)]
        )
        return actions

    def _find_layout(self, saved: dict[Any, Any]) -> _Layout:
        starts = {key.partition(".")[0] for key in self._weights}
        layout = next((each for each in _LAYOUTS if each.layers in starts), None)
        if layout is None and not self._weights:
            keys = listing(f"{key:.40}" for key in saved if isinstance(key, str))
            raise TrueupError(
                f"{self.path}: is a file of torch.save, but not a checkpoint of rsl_rl"
                f"{f' (it holds {keys})' if keys else ''}. {_EXPORT}"
            )
        parts = [*vars(layout).values(), "distribution"] if layout else []
        known = tuple(f"{part}." for part in parts)
        others = [
            key for key in self._weights if not (key.startswith(known) or _UNUSED.fullmatch(key))
        ]
        self._refuse(others if layout else list(self._weights))
        assert layout is not None
        return layout

    def _refuse(self, keys: list[str]) -> None:
        if keys:
            names = sorted({f"{key.rpartition('.')[0] or key:.60}" for key in keys})
            raise TrueupError(
                f"{self.path}: holds weights that rsl_rl's own actors lack ({listing(names, 4)}), "
                f"and a checkpoint does not say how they are connected. {_EXPORT}"
            )

    def _has(self, key: str) -> bool:
        return key in self._weights

    def _take(self, x: Tensor, part: str, *names: str) -> list[Tensor]:
        keys = [f"{part}.{name}" for name in names]
        if missing := [key for key in keys if key not in self._weights]:
            raise TrueupError(f"{self.path}: lacks {missing[0]}, which rsl_rl saves. {_EXPORT}")
        self._used.update(keys)
        return [x.graph.constant(self._weights[key]) for key in keys]

    def _disagreement(self, what: str) -> TrueupError:
        assert self._agent is not None
        return TrueupError(
            f"{self.path}: {self._agent.path} states {what}, so it may be of another run. Put the "
            "run's own in its place, or remove it and state `activation` under [policy]."
        )

    def _normalised(self, x: Tensor) -> Tensor:
        has_one = self._has(f"{self._layout.normaliser}._mean")
        if self._agent and self._agent.normalises == {not has_one}:
            raise self._disagreement(
                "no normaliser, but the checkpoint has one"
                if has_one
                else "a normaliser, but the checkpoint has none"
            )
        if not has_one:
            return x
        mean, deviation = self._take(x, self._layout.normaliser, "_mean", "_std")
        return div(sub(x, mean), add(deviation, _EPSILON))

    def _remembering(self, x: Tensor) -> Tensor:
        part, weights, layers = self._layout.memory, list[Tensor](), 0
        while self._has(f"{part}.weight_ih_l{layers}"):
            names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            weights += self._take(x, part, *(f"{name}_l{layers}" for name in names))
            layers += 1
        if not layers:
            return x
        gates, size = weights[1].shape
        zeros, after = np.zeros((layers, 1, size), np.float32), list[Tensor]()
        memory = [x.graph.remember("h", zeros, lambda: after[0])]
        if gates != 3 * size:  # A GRU has three gates, and an LSTM four.
            memory.append(x.graph.remember("c", zeros, lambda: after[1]))
        x, after = recurrent(x, memory, weights)
        return x

    def _layers(self, x: Tensor) -> Tensor:
        part, sizes = self._layout.layers, list[int]()
        while self._has(f"{part}.{2 * len(sizes)}.weight"):
            sizes.append(len(self._weights[f"{part}.{2 * len(sizes)}.weight"]))
        stated = self._agent and self._agent.hidden_sizes
        if stated and -1 not in stated and stated != sizes[:-1]:
            raise self._disagreement(f"other hidden layers than the checkpoint's {sizes[:-1]}")
        for index in range(len(sizes)):
            x = self._activation()(x) if index else x
            x = linear(x, *self._take(x, f"{part}.{2 * index}", "weight", "bias"))
        return x

    def _activation(self) -> Activation:
        stated, agent = self._stated, self._agent
        found = agent.activation.lower() if agent and agent.activation else None
        # Version 1 takes crelu for ReLU, and later ones for CELU.
        meanings = ["relu", "celu"] if found == "crelu" else [found]
        if stated and found and stated not in meanings:
            raise self._disagreement(f"the activation {found:.40}, but robot.toml states {stated}")
        name = stated or ("celu" if found == "crelu" and self._layout.layers != "actor" else found)
        if name not in ACTIVATIONS:
            problem = (
                f"'{name:.40}' in its agent.yaml does not settle the activation function"
                if name
                else "a checkpoint does not state its activation function, and no agent.yaml "
                "beside it or in params/ does"
            )
            raise TrueupError(
                f"{self.path}: {problem}. State `activation` under [policy], or give it to `trueup "
                f"init` as --activation: {listing(ACTIVATIONS, 16)}."
            )
        return (lambda x: x) if name == "identity" else ELEMENTWISE[_OPERATORS.get(name, name)]

    def _residual_layers(self, x: Tensor) -> Tensor:
        """Apply the ResidualMLP of version 6."""

        def normed(x: Tensor, part: str) -> Tensor:
            names = ("weight", "bias", "running_mean", "running_var")
            weight, bias, mean, variance = self._take(x, part, *names)
            return batch_norm(x, weight, bias, mean, variance)

        x = linear(normed(x, "mlp.input_norm"), *self._take(x, "mlp.input_layer", "weight"))
        count = 0
        while self._has(f"{(block := f'mlp.blocks.{count}')}.linear1.weight"):
            y, count = x, count + 1
            for half in (1, 2):
                y = linear(y, *self._take(y, f"{block}.linear{half}", "weight"))
                y = ELEMENTWISE["relu"](normed(y, f"{block}.norm{half}"))
            x = add(x, y)
        x = rms_norm(x, x.shape[-1:], self._take(x, "mlp.output_norm", "weight")[0], 1e-6)
        return linear(x, *self._take(x, "mlp.output_layer", "weight", "bias"))

    def _mean(self, x: Tensor) -> Tensor:
        """Return the action from the last layer, which may also give the noise."""
        kind = self._agent and self._agent.distribution
        noise = [self._weights[key].shape[-1:] for key in _NOISE if self._has(key)]
        if kind in (None, "GaussianDistribution") and noise in ([x.shape[-1:]], [(1,)], [()]):
            return x
        if kind in (None, "SquashedGaussianDistribution") and self._has("distribution.range_scale"):
            scale, offset = self._take(x, "distribution", "range_scale", "range_offset")
            return add(mul(ELEMENTWISE["tanh"](chunk(x, 2, -1)[0]), scale), offset)
        if self._agent is None:
            raise TrueupError(
                f"{self.path}: has no noise for each of its {x.shape[-1]} outputs, so they may not "
                "all be actions. Put its run's agent.yaml beside it, or export it to TorchScript."
            )
        if kind is None and not noise:
            return x
        if kind == "HeteroscedasticGaussianDistribution" and not noise:
            return chunk(x, 2, -1)[0]
        if kind == "BetaDistribution" and not noise:
            alpha, beta = (add(softplus(each), 1.0) for each in chunk(x, 2, -1))
            low, high = self._agent.action_range
            return add(mul(div(alpha, add(alpha, beta)), high - low), low)
        raise TrueupError(
            f"{self.path}: its weights are not those of rsl_rl's {kind or 'usual actor':.60}, "
            f"which {self._agent.path} states. {_EXPORT}"
        )


def _arrays(table: Any) -> dict[str, np.ndarray]:
    """Return the tensors of a state dict, without the prefix that torch.compile adds."""
    items = table.items() if isinstance(table, dict) else ()
    return {
        key.replace("_orig_mod.", ""): value.values
        for key, value in items
        if isinstance(key, str) and isinstance(value, OpaqueArray)
    }
