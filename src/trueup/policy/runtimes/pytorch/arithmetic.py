"""PyTorch's operators on single elements, and its reductions. Arguments are in ATen's order."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from onnx import TensorProto

from trueup.policy.runtimes.pytorch.tensors import Tensor, UntranslatableError, broadcast_shape

_EXACT = {"Add": operator.add, "Sub": operator.sub, "Mul": operator.mul}
_TESTS = ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")


def apply(name: str, *operands: Any, **attributes: Any) -> Tensor:
    """Apply an ONNX operator to each element of tensors and numbers, with broadcasting."""
    graph = next((each.graph for each in operands if isinstance(each, Tensor)), None)
    if graph is None:
        raise TypeError("no tensor")
    tensors = [graph.constant(each) for each in operands]
    shape = broadcast_shape(*(each.shape for each in tensors))
    graph.spend(size := math.prod(shape))
    if name in _EXACT and all(each.is_known and each.storage.kind == "i" for each in tensors):
        return graph.constant(np.asarray(_EXACT[name](*(x.known("a number") for x in tensors))))
    if name == "Add" and all(each.storage.kind == "b" for each in tensors):
        raise TypeError("booleans")
    if not size:
        return graph.constant(np.zeros(shape))
    values = [
        each.rows() if each.is_known and each.index.size == 1 else each.broadcast(shape).rows(size)
        for each in tensors
    ]
    if name == "Where":
        values[0] = graph.node("Cast", values[0], to=TensorProto.BOOL)
    result = graph.node(name, *values, **attributes)
    if name in _TESTS:
        result = graph.node("Cast", result, to=TensorProto.FLOAT)
    flat = result if isinstance(result, str) else result.ravel()
    return graph.tensor(flat, shape, "b" if name in _TESTS else "f")


def add(x: Any, y: Any, alpha: float = 1) -> Tensor:
    return apply("Add", x, _scaled(y, alpha))


def sub(x: Any, y: Any, alpha: float = 1) -> Tensor:
    return apply("Sub", x, _scaled(y, alpha))


def mul(x: Any, y: Any) -> Tensor:
    return apply("Mul", x, y)


def div(x: Any, y: Any, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode is None:
        return apply("Div", x, y)
    # Traced code divides sizes in this way.
    top, bottom = (x.graph.constant(each).known("a size") for each in (x, y))
    whole = {"floor": np.floor, "trunc": np.trunc}[rounding_mode](top / bottom)
    return x.graph.constant(np.asarray(whole, np.result_type(top, bottom)))


def clamp(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    if isinstance(min, int | float) and isinstance(max, int | float) and not x.is_known:
        bounds = (np.array(each, np.float32) for each in (min, max))
        return x.graph.tensor(x.graph.node("Clip", x.flat(), *bounds), x.shape)
    x = x if min is None else apply("Max", x, min)
    return x if max is None else apply("Min", x, max)


def softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    scaled = _scaled(x, beta)
    curve = _scaled(apply("Softplus", scaled), 1 / beta)
    return apply("Where", apply("Greater", scaled, threshold), x, curve)


def reduce(name: str, x: Tensor, dim: Any = None, keepdim: bool = False, dtype: None = None) -> Any:
    """Apply an ONNX reduction over some axes, or over all."""
    if dtype is not None:
        raise TypeError("dtype")
    rank = len(x.shape)
    axes = [range(rank)[each] for each in ([dim] if isinstance(dim, int) else dim or range(rank))]
    moved = x.view(lambda index: np.moveaxis(index, axes, range(-len(axes), 0)))
    rows = moved.rows(math.prod(x.shape[axis] for axis in axes))
    value = x.graph.node(name, rows, np.ones(1, np.int64))
    shape = [1 if a in axes else size for a, size in enumerate(x.shape) if keepdim or a not in axes]
    return x.graph.from_rows(value, shape)


def _scaled(x: Any, factor: float) -> Any:
    if factor == 1:
        return x
    return mul(x, factor) if isinstance(x, Tensor) else float(x) * factor


def _gelu(x: Tensor, approximate: str = "none") -> Tensor:
    if approximate == "tanh":
        cubic = add(x, mul(x, mul(x, x)), 0.044715)
        gate = apply("Tanh", mul(cubic, math.sqrt(2 / math.pi)))
    else:
        gate = apply("Erf", mul(x, math.sqrt(0.5)))
    return mul(mul(x, 0.5), add(gate, 1.0))


def _norm(x: Tensor, p: Any = 2, dim: Any = None, keepdim: bool = False, dtype: None = None) -> Any:
    if p not in (None, 1, 2):
        raise TypeError("p")
    return reduce("ReduceL1" if p == 1 else "ReduceL2", x, dim, keepdim, dtype)


def _extreme(name: str, x: Tensor, other: Tensor | None = None) -> Tensor:
    if other is None:
        return reduce(f"Reduce{name}", x)
    if not isinstance(other, Tensor):
        raise TypeError("dim")
    return apply(name, x, other)


def _softmax(x: Tensor, dim: int, dtype: None = None) -> Tensor:
    powers = apply("Exp", sub(x, reduce("ReduceMax", x, dim, True, dtype)))
    return div(powers, reduce("ReduceSum", powers, dim, True))


def _dropout(x: Tensor, p: float, train: bool) -> Tensor:
    if train and p:
        raise UntranslatableError("was traced in training mode, so its dropout is random")
    return x


def _unary(name: str) -> Callable[[Tensor], Tensor]:
    return lambda x: apply(name, x)


def _binary(name: str) -> Callable[[Any, Any], Tensor]:
    return lambda x, y: apply(name, x, y)


_UNARY = "Abs Ceil Cos Erf Exp Floor Log Neg Reciprocal Relu Round Selu Sigmoid Sign Sin Sqrt Tanh"

ELEMENTWISE: dict[str, Callable[..., Tensor]] = {
    **{name.lower(): _unary(name) for name in _UNARY.split()},
    **{n: _binary(t) for n, t in zip(("eq", "lt", "le", "gt", "ge"), _TESTS, strict=True)},
    "ne": lambda x, y: apply("Equal", apply("Equal", x, y), 0.0),
    "add": add,
    "sub": sub,
    "rsub": lambda x, y, alpha=1: sub(y, x, alpha),
    "mul": mul,
    "div": div,
    "floor_divide": lambda x, y: div(x, y, "floor"),
    "pow": _binary("Pow"),
    "square": lambda x: mul(x, x),
    "rsqrt": lambda x: div(1.0, apply("Sqrt", x)),
    "maximum": _binary("Max"),
    "minimum": _binary("Min"),
    "clamp": clamp,
    "clip": clamp,
    "clamp_min": _binary("Max"),
    "clamp_max": _binary("Min"),
    "hardtanh": lambda x, min_val=-1.0, max_val=1.0: clamp(x, min_val, max_val),
    "relu6": lambda x: clamp(x, 0.0, 6.0),
    "elu": lambda x, alpha=1.0: apply("Elu", x, alpha=float(alpha)),
    "celu": lambda x, alpha=1.0: apply("Celu", x, alpha=float(alpha)),
    "leaky_relu": lambda x, slope=0.01: apply("LeakyRelu", x, alpha=float(slope)),
    "silu": lambda x: mul(x, apply("Sigmoid", x)),
    "mish": lambda x: mul(x, apply("Tanh", apply("Softplus", x))),
    "softplus": softplus,
    "gelu": _gelu,
    "dropout": _dropout,
    "where": lambda test, x, y: apply("Where", test, x, y),
    "masked_fill": lambda x, mask, value: apply("Where", mask, value, x),
    "copy": lambda x, source, non_blocking=False: x.graph.constant(source),
    "fill": lambda x, value: x.graph.constant(value),
    "zero": lambda x: x.graph.constant(0.0),
}
"""With an underscore after its name, each of these writes its result into its first argument."""

REDUCTIONS: dict[str, Callable[..., Tensor]] = {
    "sum": partial(reduce, "ReduceSum"),
    "mean": partial(reduce, "ReduceMean"),
    "amax": partial(reduce, "ReduceMax"),
    "amin": partial(reduce, "ReduceMin"),
    "max": partial(_extreme, "Max"),
    "min": partial(_extreme, "Min"),
    "norm": _norm,
    "linalg_vector_norm": _norm,
    "frobenius_norm": lambda x, dim, keepdim=False: _norm(x, 2, dim, keepdim),
    "softmax": _softmax,
}
