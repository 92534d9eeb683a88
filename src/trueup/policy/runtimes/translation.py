"""Joining a policy's networks, from PyTorch's files or ONNX, into one ONNX model."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnx

from trueup.errors import TrueupError, listing, parse_errors, suggestion
from trueup.policy.runtimes.network_file import MAX_BYTES, ZIP, parse_onnx, read_policy
from trueup.policy.runtimes.onnx_graph import open_session
from trueup.policy.runtimes.pytorch.archive import Archive
from trueup.policy.runtimes.pytorch.checkpoint import Checkpoint
from trueup.policy.runtimes.pytorch.shapes import reshape
from trueup.policy.runtimes.pytorch.tensors import (
    INPUT,
    Budget,
    Graph,
    SizeError,
    Tensor,
    UntranslatableError,
)
from trueup.policy.runtimes.pytorch.torchscript import TorchScript
from trueup.robot.config.policy_config import MAX_INPUTS, PART, EncoderConfig, NetworkConfig
from trueup.robot.referenced_files import adaptation_module_beside

_FIRST_WIDTH, _MAX_TRIES = 10_000, 20
_KIND, _REMEDY = "a policy that trueup can read", "Copy or export it again."


class Network(Protocol):
    """The contents of one file."""

    path: Path
    arguments: list[str]
    metadata: dict[str, str]

    def __call__(self, graph: Graph, arguments: list[Tensor]) -> Any: ...


class _MisfitError(TrueupError):
    """The networks do not take an input of the width that was tried."""

    def __init__(self, message: str, place: int, cause: Exception) -> None:
        super().__init__(message)
        self.place, self.cause = place, cause


def translate(path: Path, data: bytes, config: NetworkConfig) -> onnx.ModelProto:
    """Build the model of the network in `data`, and of the encoders that feed it."""
    if not (config.encoders or config.actor_inputs) and (module := adaptation_module_beside(path)):
        encoders = {"latent": EncoderConfig(file=str(module))}
        wiring = {"encoders": encoders, "actor_inputs": [INPUT, "latent"]}
        config = config.model_copy(update=wiring)
    actor, budget = _open(path, data, config.activation), Budget(len(data))
    stages = []
    for name, encoder in config.encoders.items():
        budget.file_bytes += len(contents := read_policy(Path(encoder.file)))
        stages.append((name, _open(Path(encoder.file), contents, None), encoder.inputs))

    def build(width: int, is_batch: bool) -> tuple[Graph, dict[str, Tensor]]:
        graph = Graph(width, budget)
        values = {INPUT: graph.observations[0]}
        start = budget.steps
        for name, network, parts in stages:
            with _translating(network, budget, start):
                results = _results(network(graph, _arguments(network, parts, values, is_batch)))
                values[name] = graph.join(list(results.values()))
        with _translating(actor, budget, start):
            given = _arguments(actor, config.actor_inputs or [INPUT], values, is_batch)
            return graph, _results(actor(graph, given))

    try:
        graph, results = _fitted(lambda width: build(width, True), config.input_size)
    except _MisfitError as first:
        try:
            graph, results = _fitted(lambda width: build(width, False), config.input_size)
        except _MisfitError:
            raise first from first.cause
    with _translating(actor, budget, 0):
        model = graph.model(results)
    onnx.helper.set_model_props(model, actor.metadata)
    return model


def _open(path: Path, data: bytes, activation: str | None) -> Network:
    with parse_errors(path, _KIND, _REMEDY):
        if not data.startswith(ZIP):
            return _OnnxNetwork(path, data)
        archive = Archive(path, data, MAX_BYTES)
        return TorchScript(archive) if archive.is_torchscript else Checkpoint(archive, activation)


@contextmanager
def _translating(network: Network, budget: Budget, start: int) -> Iterator[None]:
    with parse_errors(network.path, _KIND, _REMEDY), np.errstate(all="ignore"):
        try:
            yield
        except UntranslatableError as error:
            raise TrueupError(
                f"{network.path}: the network {error}. Export it without that, or to ONNX."
            ) from error
        except (ValueError, IndexError, ZeroDivisionError) as error:
            raise _MisfitError(
                f"{network.path}: the network does not run on one row of observations "
                f"({error!s:.160}). If it takes several tensors or an encoder's output, check "
                "`actor_inputs` under [policy].",
                budget.steps - start,
                error,
            ) from error


def _arguments(
    network: Network, parts: Sequence[str], values: Mapping[str, Tensor], is_batch: bool
) -> list[Tensor]:
    """Return one part for each of a network's arguments, or all parts joined if it has one."""
    tensors = []
    for part in parts:
        name, start, stop = re.findall(PART, part)[0]
        if name not in values:
            raise TrueupError(
                f"{network.path}: nothing before it is called '{name}'. {suggestion(name, values)}"
            )
        bounds, size = [int(x) if x else None for x in (start, stop)], values[name].shape[0]
        if (excess := size - max(abs(each or 0) for each in bounds)) < 0:
            raise SizeError(f"{part} lies outside the {size} values of {name}", excess)
        tensors.append(values[name][slice(*bounds)])
    if len(network.arguments) == 1:
        tensors = [tensors[0].graph.join(tensors)]
    if len(tensors) != len(network.arguments):
        raise TrueupError(
            f"{network.path}: takes {len(network.arguments)} tensors "
            f"({listing(network.arguments):.200}). Say which observations each one gets, as in "
            'actor_inputs = ["obs[-45:]", "obs"] under [policy].'
        )
    return [reshape(each, [1, -1]) if is_batch else each for each in tensors]


def _results(value: Any) -> dict[str, Tensor]:
    if isinstance(value, list | tuple):
        value = {f"output_{index}": each for index, each in enumerate(value)}
    results = value if isinstance(value, dict) else {"actions": value}
    if not results or not all(isinstance(each, Tensor) for each in results.values()):
        raise UntranslatableError("returns something other than tensors")
    if not all(each.index.size for each in results.values()):
        raise ValueError("it returns an empty tensor")
    return {str(name): each for name, each in results.items()}


def _fitted(
    build: Callable[[int], tuple[Graph, dict[str, Tensor]]], stated: int | None
) -> tuple[Graph, dict[str, Tensor]]:
    """Build the networks for the width of input that they take, which no file of PyTorch states.

    Sizes inside a network are affine in that width, so the secant method finds where two agree.
    """
    if stated is not None:
        return build(stated)
    width, errors, seen = _FIRST_WIDTH, list[_MisfitError](), dict[int, tuple[int, int]]()
    for _ in range(_MAX_TRIES):
        try:
            built = build(width)
        except _MisfitError as error:
            errors.append(error)
            if not isinstance(error.cause, SizeError):
                break
            excess, earlier = error.cause.excess, seen.get(error.place)
            seen[error.place] = width, excess
            if earlier is None or error.cause.is_remainder:
                width += -abs(excess) if abs(excess) < width else abs(excess)
            elif excess == earlier[1]:
                break
            else:
                width -= round(excess * (width - earlier[0]) / (excess - earlier[1]))
            if not 0 < width <= MAX_INPUTS:
                break
        else:
            return built if errors else _narrowest(build, built)
    raise errors[-1]


def _narrowest(
    build: Callable[[int], tuple[Graph, dict[str, Tensor]]], built: tuple[Graph, dict[str, Tensor]]
) -> tuple[Graph, dict[str, Tensor]]:
    """Bisect for the least width, where the networks take slices and ignore the rest."""
    low, high, sizes = 0, _FIRST_WIDTH, [each.shape for each in built[1].values()]
    while high - low > 1:
        middle = (low + high) // 2
        try:
            narrower = build(middle)
        except _MisfitError:
            narrower = None
        if narrower and [each.shape for each in narrower[1].values()] == sizes:
            built, high = narrower, middle
        else:
            low = middle
    return built


class _OnnxNetwork:
    """A feed-forward ONNX file, as one of several networks."""

    def __init__(self, path: Path, data: bytes) -> None:
        self.path, model = path, parse_onnx(path, data)
        self.metadata = {each.key: each.value for each in model.metadata_props}
        session = open_session(model)
        self._shapes = [each.shape[1:] for each in session.get_inputs()]
        self.arguments = [each.name for each in session.get_inputs()]
        sized = all(x and all(isinstance(n, int) for n in x) for x in self._shapes)
        if not sized or sum(np.prod(x, dtype=float) for x in self._shapes) > MAX_INPUTS:
            raise TrueupError(
                f"{path}: as one of several networks, each of its inputs needs a batch axis and "
                f"then fixed sizes, with {MAX_INPUTS:,} values at most. Export it so."
            )
        zeros = [np.zeros([1, *shape], np.float32) for shape in self._shapes]
        made = session.run(None, dict(zip(self.arguments, zeros, strict=True)))
        self._widths = {x.name: y.size for x, y in zip(session.get_outputs(), made, strict=True)}
        self._model = model

    def __call__(self, graph: Graph, arguments: list[Tensor]) -> dict[str, Tensor]:
        shaped = [reshape(x, shape) for x, shape in zip(arguments, self._shapes, strict=True)]
        return graph.embed(
            self._model, dict(zip(self.arguments, shaped, strict=True)), self._widths
        )
