"""Running an ONNX network on a batch, whatever batch size its file fixes."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing, suggestion
from trueup.files import PathLike
from trueup.parallel.broadcast import Broadcast
from trueup.policy.runtimes import onnx_graph
from trueup.policy.runtimes.action_output import ACTION_NAMES, possible_actions
from trueup.policy.runtimes.network_file import ACTION_CLIP, ZIP, parse_onnx, read_policy
from trueup.policy.runtimes.onnx_graph import open_session, reason
from trueup.robot.config.policy_config import NetworkConfig

_TICK_INPUT = "time_step"
_INPUT_NAMES = ("obs", "observations", "observation")
_MAX_VALUES = 1_000_000
"""The most values in one tensor of one robot."""
_FLOATS = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}

State = dict[str, np.ndarray]
"""A recurrent network's memory, by input name. The first axis is the batch."""


class Policy(Broadcast):
    """A feed-forward or recurrent network from ONNX, TorchScript or an rsl_rl checkpoint.

    Args:
        path: The network's file.
        input: The observation tensor's name, where the file has several that could be it.
        output: The action tensor's name, where the file has several that could be it.
        network: The keys of [policy] that state what the file does not, such as its `activation`.
    """

    def __init__(
        self,
        path: PathLike,
        input: str | None = None,
        output: str | None = None,
        network: NetworkConfig | None = None,
    ) -> None:
        model = _load(Path(path), network or NetworkConfig())
        self.__setstate__((Path(path), model, input, output))

    def __getstate__(self) -> tuple[Path, onnx.ModelProto, str | None, str | None]:
        return self.path, self._model, self.input, self.output

    def __setstate__(self, state: tuple[Path, onnx.ModelProto, str | None, str | None]) -> None:
        self.path, self._model, input, output = state
        self.metadata: Mapping[str, str] = {p.key: p.value for p in self._model.metadata_props}
        self._session = self._open(self._model)
        self._inputs = {tensor.name: tensor for tensor in self._session.get_inputs()}
        outputs = [tensor.name for tensor in self._session.get_outputs()]
        self._successors = {
            name: successor for name in self._inputs if (successor := _successor(name, outputs))
        }
        others = [name for name in self._inputs if name not in (*self._successors, _TICK_INPUT)]
        usual = [name for name in _INPUT_NAMES if name in others][:1]
        self.input = self._choose("input", input, others, usual or others)
        self.results = tuple(name for name in outputs if name not in self._successors.values())
        """The names of the output tensors that are not memory."""
        if unknown := [name for name in others if name != self.input]:
            raise TrueupError(
                f"{self.path}: nothing can feed the input tensor '{unknown[0]}'. Besides the"
                f" observations, a policy may take `{_TICK_INPUT}`, and memory named as h_in and"
                " h_out."
            )
        self._shapes = {name: self._shape(tensor) for name, tensor in self._inputs.items()}
        self._axes = {
            name: _batch_axis(t.shape, name in self._successors) for name, t in self._inputs.items()
        }
        self.inputs = int(np.prod(self._shapes[self.input]))
        """The number of observations that it takes."""
        is_open = output is None and len(self.results) > 1
        likely = self._possible_actions() if is_open else self.results
        self.output = self._choose("output", output, self.results, likely)
        self.batched = False
        """Whether one call serves a whole batch. If not, it runs once per robot, and slowly."""
        self.outputs = self._first_run()
        """The number of actions that it gives."""
        self._make_batched()

    @property
    def graph(self) -> onnx.ModelProto:
        """The network as an ONNX model, for trueup's own use."""
        return self._model

    @property
    def action_clip(self) -> tuple[float, float] | None:
        """The bounds on the actions that the agent.yaml beside a checkpoint states, if any."""
        try:
            bound = float(self.metadata[ACTION_CLIP])
        except (KeyError, ValueError):
            return None
        return (-bound, bound) if 0 < bound < np.inf else None

    @property
    def recurrent(self) -> bool:
        """Whether the network has memory."""
        return bool(self._successors)

    @property
    def output_guess(self) -> str | None:
        """The reason why `output` is taken for the action, if its name does not say so."""
        if len(self.results) == 1 or self.output.lower() in ACTION_NAMES:
            return None
        return f"of {listing(self.results)}, only this one can be the action"

    @property
    def is_of_rl_games(self) -> bool:
        """Whether the outputs are those of rl_games' export: mu, log_std and value."""
        return self.output in ("mu", "mus") and bool({"value", "values"} & set(self.results))

    @property
    def batch_note(self) -> str:
        """A sentence to add to a mismatch of sizes, if a fixed batch of many may be its cause."""
        given = self._inputs[self.input].shape
        made = next(t.shape for t in self._session.get_outputs() if t.name == self.output)
        if self._axes[self.input] is not None or len(given) < 2 or made[:-1][:1] != given[:1]:
            return ""
        return f" The file fixes a batch of {given[0]}; export it with a batch of 1."

    def initial_state(self, count: int) -> State:
        """Return zeroed memory for `count` robots."""
        return {
            name: np.zeros((count, *self._shapes[name]), np.float32) for name in self._successors
        }

    def __call__(self, observations: Floats, state: State, ticks: Any = 0) -> tuple[Floats, State]:
        """Run the network for one tick.

        Args:
            observations: The inputs, of shape (count, inputs).
            state: The memory, from `initial_state` or the previous call.
            ticks: The `time_step` of a motion-tracking policy, as a scalar or of shape (count,).

        Returns:
            Actions of shape (count, outputs), and the next memory.
        """
        count = len(observations)
        if observations.size != count * self.inputs:
            raise TrueupError(
                f"{self.path}: the input tensor '{self.input}' takes (count, {self.inputs})"
                f" observations, not {observations.shape}."
            )
        feeds = {self.input: observations.reshape(count, *self._shapes[self.input]), **state}
        if _TICK_INPUT in self._inputs and self.input != _TICK_INPUT:
            feeds[_TICK_INPUT] = np.broadcast_to(ticks, count).reshape(
                count, *self._shapes[_TICK_INPUT]
            )
        if self.batched:
            results = self._run(self._session, feeds)
        else:
            each = [
                self._run(self._session, {k: v[i : i + 1] for k, v in feeds.items()})
                for i in range(count)
            ]
            results = [np.concatenate(parts) for parts in zip(*each, strict=True)]
        return results[0].astype(float), dict(zip(self._successors, results[1:], strict=True))

    @cached_property
    def normaliser(self) -> tuple[Floats, Floats] | None:
        """The mean and standard deviation, each (inputs,), of the graph's normaliser, if any."""
        head = onnx_graph.normaliser(self._model, self.input)
        if head is None or not isinstance(self._inputs[self.input].shape[-1], int):
            return None
        try:
            session = self._open(head)
        except TrueupError:
            return None
        shape = (1, *self._shapes[self.input])
        tensors = (self._to_tensor(self.input, np.full(shape, x)) for x in (0.0, 1.0))
        zero, one = (session.run(None, {self.input: tensor})[0].ravel() for tensor in tensors)
        if zero.size != self.inputs or not np.all(one > zero):
            return None
        deviation = 1 / (one.astype(float) - zero)
        return -zero * deviation, deviation

    def _run(self, session: Any, feeds: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        count = len(feeds[self.input])
        try:
            fed = {name: self._to_tensor(name, value) for name, value in feeds.items()}
            actions, *memory = session.run([self.output, *self._successors.values()], fed)
            for index, name in enumerate(self._successors):
                if memory[index].size != fed[name].size:
                    raise ValueError(
                        f"The memory tensor '{self._successors[name]}' has shape "
                        f"{memory[index].shape}, but '{name}' takes {fed[name].shape}."
                    )
                axis = self._axes[name]
                moved = memory[index] if axis is None else np.moveaxis(memory[index], axis, 0)
                memory[index] = moved.reshape(feeds[name].shape)
            return [actions.reshape(count, -1), *memory]
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> TrueupError:
        shapes = listing(f"'{t.name}' of shape {t.shape}" for t in self._inputs.values())
        return TrueupError(f"{self.path}: the network fails to run on {shapes}. {reason(error)}")

    def _possible_actions(self) -> list[str]:
        def outputs(seed: int) -> dict[str, np.ndarray]:
            feeds = {name: np.zeros((1, *shape)) for name, shape in self._shapes.items()}
            feeds[self.input] = np.random.default_rng(seed).normal(0, 0.3, feeds[self.input].shape)
            fed = {name: self._to_tensor(name, value) for name, value in feeds.items()}
            values = self._session.run(list(self.results), fed)
            return dict(zip(self.results, map(np.asarray, values), strict=True))

        try:
            runs = outputs(0), outputs(0), outputs(1)
        except Exception as error:
            raise self._failure(error) from error
        return possible_actions(*runs)

    def _to_tensor(self, name: str, value: np.ndarray) -> np.ndarray:
        axis = self._axes[name]
        moved = value[0] if axis is None else np.moveaxis(value, 0, axis) if axis else value
        return np.ascontiguousarray(moved, dtype=_FLOATS.get(self._inputs[name].type, np.int64))

    def _first_run(self) -> int:
        actions, memory = self(np.zeros((1, self.inputs)), self.initial_state(1))
        outputs = {self.output: actions} | {self._successors[name]: memory[name] for name in memory}
        for name, values in outputs.items():
            if not np.isfinite(values).all():
                raise TrueupError(
                    f"{self.path}: the output tensor '{name}' is NaN or infinite for an input "
                    "of zeros. Training may have diverged, or the normaliser divides by zero."
                )
        return actions.shape[1]

    def _make_batched(self) -> None:
        """Free the batch size, and keep the result only if it computes what the file does."""
        if None in self._axes.values():
            return
        rng = np.random.default_rng(0)
        observations = rng.normal(0, 0.3, (3, self.inputs))
        state = {
            name: rng.normal(0, 0.3, zero.shape) for name, zero in self.initial_state(3).items()
        }
        expected, single = self(observations, state, [0, 1, 2]), self._session
        for candidate in onnx_graph.with_free_batch(self._model, self._axes):
            try:
                self._session, self.batched = self._open(candidate), True
                actions, memory = self(observations, state, [0, 1, 2])
                pairs = [(actions, expected[0]), *((memory[n], expected[1][n]) for n in memory)]
                if all(a.shape == b.shape and np.allclose(a, b, 1e-3, 1e-4) for a, b in pairs):
                    return
            except TrueupError:
                continue
        self._session, self.batched = single, False

    def _open(self, model: onnx.ModelProto) -> Any:
        try:
            return open_session(model)
        except Exception as error:
            raise TrueupError(f"{self.path}: not a usable ONNX model. {reason(error)}") from error

    def _choose(
        self, role: str, given: str | None, names: Sequence[str], likely: Sequence[str]
    ) -> str:
        if given is not None and given not in names:
            raise TrueupError(
                f"{self.path}: no {role} tensor '{given}'. {suggestion(given, names)}"
            )
        choices = [given] if given else likely
        if len(choices) != 1:
            for_init = ", or give it to `trueup init` as --action-tensor" * (role == "output")
            raise TrueupError(
                f"{self.path}: cannot tell the policy's {role} among the tensors "
                f"({listing(choices) or 'none'}). Name it as `{role}` under [policy]{for_init}."
            )
        return choices[0]

    def _shape(self, tensor: Any) -> tuple[int, ...]:
        """Return an input tensor's shape without its batch axis."""
        axis = _batch_axis(tensor.shape, tensor.name in self._successors)
        shape = tuple(size for index, size in enumerate(tensor.shape) if index != axis)
        sized = all(isinstance(size, int) and size > 0 for size in shape)
        typed = tensor.type in _FLOATS or tensor.name == _TICK_INPUT
        if not (sized and typed and np.prod(shape, dtype=float) <= _MAX_VALUES):
            raise TrueupError(
                f"{self.path}: the input tensor '{tensor.name}' is {tensor.type} of shape"
                f" {tensor.shape}. It must hold floats, {_MAX_VALUES:,} at most, and only its"
                " batch size may be left open."
            )
        return shape


def _load(path: Path, network: NetworkConfig) -> onnx.ModelProto:
    data = read_policy(path)
    if not (data.startswith(ZIP) or network.encoders or network.actor_inputs):
        return parse_onnx(path, data)
    # This imports the readers of logs, which a plain ONNX file does not need.
    from trueup.policy.runtimes.translation import translate

    return translate(path, data, network)


def _successor(name: str, outputs: list[str]) -> str | None:
    """Find the output that becomes this input at the next tick."""
    stem = name.removesuffix("_in").removeprefix("in_")
    forms = (
        f"{stem}_out",
        f"out_{stem}",
        f"next_{stem}",
        f"new_{stem}",
        name.replace("_in", "_out"),
    )
    return next((form for form in forms if form in outputs and form != name), None)


def _batch_axis(shape: list[Any], is_memory: bool) -> int | None:
    """Find a tensor's batch axis. PyTorch keeps recurrent memory as (layers, batch, size)."""
    if len(shape) < 2:
        return None
    open_axes = [axis for axis, size in enumerate(shape[:-1]) if not isinstance(size, int)]
    axis = (
        open_axes[0] if open_axes else 1 if is_memory and len(shape) == 3 and shape[1] == 1 else 0
    )
    return axis if open_axes or shape[axis] == 1 else None
