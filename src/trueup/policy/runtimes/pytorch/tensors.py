"""Tensors that behave as PyTorch's do, and record what is done to them as an ONNX graph.

A tensor has the shape that it has for one robot. As in PyTorch it is a view of a flat storage, so
a write through one view shows in the others. In the graph each storage has the shape (robots,
values), and so the graph takes any batch, even where the network was written for one robot.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from trueup.policy.runtimes.onnx_graph import open_session

INPUT, _OPSET = "obs", 18
MAX_STEPS = 500_000
"""The most expressions that the translation of one policy may evaluate."""
_NODE_STEPS, _FOLD_STEPS = 20, 500
_FREE_VALUES, _MAX_VALUES_A_TICK = 30_000_000, 4_000_000

Value = np.ndarray | str
"""Values that are known now, or the name of a tensor of the graph."""


class UntranslatableError(Exception):
    """The network does something that cannot be translated. The message says what, as a verb."""


class SizeError(ValueError):
    """Two sizes disagree by `excess`, perhaps because the input has the wrong width."""

    def __init__(self, message: str, excess: int, is_remainder: bool = False) -> None:
        super().__init__(message)
        self.excess, self.is_remainder = excess, is_remainder


@dataclass
class Budget:
    """The work that a translation may do, which bounds its time and memory."""

    file_bytes: int
    steps: int = 0

    def step(self, count: int = 1) -> None:
        self.steps += count
        if self.steps > MAX_STEPS:
            raise UntranslatableError(f"takes more than the limit of {MAX_STEPS:,} steps")


@dataclass(eq=False)
class Storage:
    value: Value
    size: int
    kind: str
    """NumPy's letter for floats, integers or booleans. In the graph all are float32."""


@dataclass(frozen=True, eq=False)
class Tensor:
    """A view of a storage. `index` holds the place of each element in it."""

    graph: Graph
    storage: Storage
    index: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.index.shape

    @property
    def is_known(self) -> bool:
        """Whether the values are the same at every tick."""
        return not isinstance(self.storage.value, str)

    def known(self, use: str) -> np.ndarray:
        """Return the values, for a `use` that needs them to be the same at every tick."""
        if isinstance(value := self.flat(), str):
            raise UntranslatableError(f"uses a tensor that depends on its inputs as {use}")
        return value.reshape(self.shape)

    def flat(self) -> Value:
        """Return the elements in row-major order."""
        graph, value = self.graph, self.storage.value
        graph.spend(self.index.size)
        index = self.index.ravel()
        if not index.size:
            return np.zeros(0, np.float32)
        if not isinstance(value, str):
            return value[index]
        if not np.all(np.diff(index) == 1):
            return graph.node("Gather", value, index.astype(np.int64), axis=1)
        if index.size == self.storage.size:
            return value
        bounds = (np.array([x], np.int64) for x in (index[0], index[-1] + 1, 1))
        return graph.node("Slice", value, *bounds)

    def rows(self, *shape: int) -> Value:
        """Return the elements as floats of shape (-1, *shape), over all robots."""
        if not isinstance(value := self.flat(), str):
            return value.astype(np.float32).reshape(-1, *shape)
        return value if shape == (self.index.size,) else self.graph.reshaped(value, shape)

    def view(self, change: Callable[[np.ndarray], Any]) -> Tensor:
        """Rearrange the elements with NumPy. Where NumPy copies, so does PyTorch."""
        index = np.asarray(change(self.index))
        self.graph.spend(index.size)
        result = Tensor(self.graph, self.storage, index)
        return result if np.may_share_memory(index, self.index) else result.copy()

    def copy(self) -> Tensor:
        return self.graph.tensor(self.flat(), self.shape, self.storage.kind)

    def __getitem__(self, key: Any) -> Tensor:
        return self.view(lambda index: index[key])

    def broadcast(self, shape: Sequence[int]) -> Tensor:
        if broadcast_shape(self.shape, shape) != tuple(shape):
            raise SizeError(
                f"{self.shape} does not fit {shape}", self.index.size - math.prod(shape)
            )
        return self.view(lambda index: np.broadcast_to(index, shape))

    def write(self, source: Tensor) -> None:
        """Overwrite the elements, for every view of the storage."""
        graph, storage = self.graph, self.storage
        if storage.kind not in ("f", source.storage.kind):
            raise UntranslatableError("writes floats into a tensor of integers or booleans")
        spare = max(len(source.shape) - len(self.shape), 0)
        source = source.view(lambda index: index.reshape(index.shape[spare:]))
        whole = Tensor(graph, storage, np.arange(storage.size, dtype=np.int32))
        both = graph.join([whole, source.broadcast(self.shape)])
        places = whole.index.copy()
        places[self.index.ravel()] = storage.size + np.arange(self.index.size)
        storage.value = Tensor(graph, both.storage, places).flat()


class Graph:
    """An ONNX graph under construction, whose input has `width` observations."""

    def __init__(self, width: int, budget: Budget) -> None:
        self.budget, self._opset = budget, _OPSET
        self._values_left = _FREE_VALUES + 2 * budget.file_bytes
        self._values_a_tick = 0
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, np.ndarray] = {}
        self._names: dict[int, str] = {}
        self._weights: dict[Tensor, tuple[Value, np.ndarray]] = {}
        self._inputs = [_described(INPUT, ("batch", width))]
        self._memory: dict[str, tuple[np.ndarray, Callable[[], Tensor]]] = {}
        self.observations = self.tensor(INPUT, (1, width))

    def spend(self, values: int) -> None:
        """Count values before they are allocated."""
        self._values_left -= values
        if self._values_left < 0:
            raise UntranslatableError("makes tensors that are far larger than its weights")

    def tensor(self, value: Value, shape: Sequence[int], kind: str = "f") -> Tensor:
        """Make a tensor with a storage of its own, from flat values."""
        self.spend(size := math.prod(shape))
        self._values_a_tick += size if isinstance(value, str) else 0
        index = np.arange(size, dtype=np.int32).reshape(shape)
        return Tensor(self, Storage(value, size, kind), index)

    def constant(self, values: Any) -> Tensor:
        """Make a tensor of an array or a number. A tensor is returned as it is."""
        if isinstance(values, Tensor):
            return values
        if not isinstance(values, np.ndarray | int | float):
            raise TypeError("not a tensor")
        array = np.asarray(values)
        self.spend(array.size)
        kind = {"f": "f", "i": "i", "u": "i", "b": "b"}[array.dtype.kind]
        flat = array.astype(np.int64 if kind == "i" else np.float32).ravel()
        return self.tensor(flat, array.shape, kind)

    def weights(self, tensor: Tensor) -> np.ndarray:
        """Return a layer's weights. The graph holds them once, however often the layer runs."""
        if tensor not in self._weights or self._weights[tensor][0] is not tensor.storage.value:
            values = tensor.known("weights").astype(np.float32, copy=False)
            self._weights[tensor] = tensor.storage.value, values
        return self._weights[tensor][1]

    def node(self, operator: str, *inputs: Value, **attributes: Any) -> Value:
        """Add an ONNX operator, or compute it now if its inputs are all known."""
        if not any(isinstance(each, str) for each in inputs):
            self.budget.step(_FOLD_STEPS)
            return _computed(operator, inputs, attributes)
        self.budget.step(_NODE_STEPS)
        names = [self._name(each) for each in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def reshaped(self, value: Value, shape: Sequence[int]) -> Value:
        """Reshape to (-1, *shape)."""
        return self.node("Reshape", value, np.array([-1, *shape], np.int64))

    def from_rows(self, value: Value, shape: Sequence[int], is_flat: bool = False) -> Tensor:
        """Make a tensor of an operator's result. `is_flat` says that it has one row a robot."""
        if not isinstance(value, str):
            return self.tensor(value.ravel(), shape)
        return self.tensor(value if is_flat else self.reshaped(value, [math.prod(shape)]), shape)

    def join(self, tensors: Sequence[Tensor]) -> Tensor:
        """Put the elements of several tensors one after another, as a vector."""
        size = sum(each.index.size for each in tensors)
        kind = min((each.storage.kind for each in tensors), key="fib".index)
        if all(each.is_known for each in tensors):
            return self.tensor(np.concatenate([each.flat() for each in tensors]), [size], kind)
        parts = [self._per_robot(each) for each in tensors if each.index.size]
        value = parts[0] if len(parts) == 1 else self.node("Concat", *parts, axis=1)
        return self.tensor(value, [size], kind)

    def remember(self, name: str, initial: np.ndarray, final: Callable[[], Tensor]) -> Tensor:
        """Add memory that starts at `initial`. `final` returns its value for the next tick."""
        while name in self._memory:
            name += "_"
        self._memory[name] = initial, final
        self._inputs.append(_described(f"{name}_in", _memory_shape(initial)))
        value: Value = f"{name}_in"
        if len(_memory_shape(initial)) == 3:
            value = self.reshaped(self.node("Transpose", value, perm=[1, 0, 2]), [initial.size])
        # Memory is fed as zeros after a reset, so it holds the difference from its first value.
        if initial.any():
            value = self.node("Add", value, initial.ravel())
        return self.tensor(value, initial.shape)

    def embed(
        self, model: onnx.ModelProto, inputs: Mapping[str, Tensor], widths: Mapping[str, int]
    ) -> dict[str, Tensor]:
        """Add a whole ONNX network, and return its outputs, which have the given `widths`."""
        prefix = f"network_{len(self._nodes)}/"
        version = next(
            each.version for each in model.opset_import if each.domain in ("", "ai.onnx")
        )
        if version < _OPSET:
            model = onnx.version_converter.convert_version(model, _OPSET)
        self._opset = max(self._opset, version)
        graph = onnx.compose.add_prefix(model, prefix).graph
        self._constants |= {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        for name, tensor in inputs.items():
            source = self._name(tensor.rows(*tensor.shape))
            self._nodes.append(helper.make_node("Identity", [source], [prefix + name]))
        self._nodes += graph.node
        return {name: self.from_rows(prefix + name, (1, n)) for name, n in widths.items()}

    def model(self, results: Mapping[str, Tensor]) -> onnx.ModelProto:
        """Finish the graph, without the nodes that lead to no result."""
        if self._values_a_tick > _MAX_VALUES_A_TICK:
            raise UntranslatableError(
                f"makes over the limit of {_MAX_VALUES_A_TICK:,} values a tick"
            )
        outputs: dict[str, tuple[Value, Sequence[int | str]]] = {
            name: (self._per_robot(each), ("batch", each.index.size))
            for name, each in results.items()
        }
        for name, (initial, final) in self._memory.items():
            value, shape = self._per_robot(final()), _memory_shape(initial)
            if initial.any():
                value = self.node("Sub", value, initial.ravel())
            if len(shape) == 3:
                layers = self.reshaped(value, initial.shape[::2])
                value = self.node("Transpose", layers, perm=[1, 0, 2])
            outputs[f"{name}_out"] = value, shape
        ends = [
            helper.make_node("Identity", [self._name(x)], [name])
            for name, (x, _) in outputs.items()
        ]
        needed, kept = set(outputs), []
        for node in reversed([*self._nodes, *ends]):
            if needed.intersection(node.output):
                needed.update(node.input)
                kept.append(node)
        weights = [numpy_helper.from_array(x, n) for n, x in self._constants.items() if n in needed]
        described = [_described(name, shape) for name, (_, shape) in outputs.items()]
        graph = helper.make_graph(kept[::-1], "policy", self._inputs, described, weights)
        return _model(graph, self._opset)

    def _per_robot(self, tensor: Tensor) -> Value:
        if isinstance(value := tensor.flat(), str):
            return value
        shape = self.node("Concat", self.node("Shape", INPUT, end=1), np.ones(1, np.int64), axis=0)
        return self.node("Expand", value.astype(np.float32), shape)

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        name = self._names.setdefault(id(value), f"constant_{len(self._constants)}")
        self._constants[name] = value
        return name


def broadcast_shape(*shapes: Sequence[int]) -> tuple[int, ...]:
    """Return the shape that several broadcast to."""
    for axis in range(1, max(map(len, shapes)) + 1):
        sizes = [shape[-axis] for shape in shapes if len(shape) >= axis and shape[-axis] != 1]
        if others := [size for size in sizes if size != sizes[0]]:
            raise SizeError(f"the sizes {sizes[0]} and {others[0]} differ", sizes[0] - others[0])
    return np.broadcast_shapes(*shapes)


def _memory_shape(initial: np.ndarray) -> tuple[int | str, ...]:
    """Return (layers, batch, size) for a recurrent layer's memory, as trainers export it."""
    if initial.ndim == 3 and initial.shape[1] == 1:
        return initial.shape[0], "batch", initial.shape[2]
    return "batch", initial.size


def _described(name: str, shape: Sequence[int | str]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def _model(graph: onnx.GraphProto, opset: int = _OPSET) -> onnx.ModelProto:
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)])


def _computed(operator: str, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> np.ndarray:
    feeds = {f"x{index}": value for index, value in enumerate(inputs)}
    given = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feeds.items()
    ]
    node = helper.make_node(operator, list(feeds), ["y"], **attributes)
    graph = helper.make_graph([node], "one", given, [helper.make_empty_tensor_value_info("y")])
    return open_session(_model(graph)).run(None, feeds)[0]
