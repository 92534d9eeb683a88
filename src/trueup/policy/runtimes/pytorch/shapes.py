"""PyTorch's operators that make tensors or move their elements. Arguments are in ATen's order."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trueup.policy.runtimes.pytorch.tensors import (
    Graph,
    SizeError,
    Tensor,
    UntranslatableError,
    broadcast_shape,
)

DTYPES = {"f": 6, "i": 4, "b": 11}
"""TorchScript's numbers for float32, int64 and bool."""
_OPEN_END = 2**63 - 1


def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    first, places, start = tensors[0], [], 0
    for each in tensors:
        for axis, (size, wanted) in enumerate(zip(each.shape, first.shape, strict=True)):
            if size != wanted and axis != range(len(first.shape))[dim]:
                raise SizeError(f"{each.shape} cannot be joined to {first.shape}", size - wanted)
        first.graph.spend(each.index.size)
        places.append(start + np.arange(each.index.size, dtype=np.int32).reshape(each.shape))
        start += each.index.size
    return first.graph.join(tensors)[np.concatenate(places, dim)]


def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    return cat([unsqueeze(each, dim) for each in tensors], dim)


def reshape(x: Tensor, shape: Sequence[int]) -> Tensor:
    size, fixed = x.index.size, abs(math.prod(shape))
    if excess := size % fixed if -1 in shape else size - fixed:
        raise SizeError(f"{x.shape} cannot be reshaped to {tuple(shape)}", excess, -1 in shape)
    return x.view(lambda index: index.reshape(shape))


def unsqueeze(x: Tensor, dim: int) -> Tensor:
    return x.view(lambda index: np.expand_dims(index, dim))


def select(x: Tensor, dim: int, index: int) -> Tensor:
    return _along(x, dim, int(index))


def chunk(x: Tensor, chunks: int, dim: int = 0) -> list[Tensor]:
    return _split(x, -(-x.shape[dim] // chunks), dim)


def _along(x: Tensor, dim: int, key: Any) -> Tensor:
    return x[(*[slice(None)] * range(len(x.shape))[dim], key, ...)]


def _slice(x: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Tensor:
    # Code for a vector would otherwise run on a batch of one, and mean something else.
    is_row = dim == 0 and len(x.shape) == 2 and x.shape[0] == 1 and not x.is_known
    if is_row and (start or (end is not None and end != 1 and end < _OPEN_END)):
        raise ValueError("it takes a slice of a batch of one")
    return _along(x, dim, slice(start, end, step))


def _split(x: Tensor, sizes: int | Sequence[int], dim: int = 0) -> list[Tensor]:
    length = x.shape[dim]
    x.graph.budget.step(length // sizes if isinstance(sizes, int) else len(sizes))
    if isinstance(sizes, int):
        return [_slice(x, dim, start, start + sizes) for start in range(0, length, sizes)]
    if sum(sizes) != length:
        raise SizeError(f"{length} values cannot be split into {sum(sizes)}", length - sum(sizes))
    return [_slice(x, dim, end - n, end) for n, end in zip(sizes, np.cumsum(sizes), strict=True)]


def _squeeze(x: Tensor, dim: Any = None) -> Tensor:
    axes = range(len(x.shape)) if dim is None else [dim] if isinstance(dim, int) else dim
    return x.view(lambda index: index.squeeze(tuple(a for a in axes if x.shape[a] == 1)))


def _flatten(x: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    axes = range(len(x.shape))
    return reshape(x, [*x.shape[: axes[start_dim]], -1, *x.shape[axes[end_dim] + 1 :]])


def _unflatten(x: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    axis = range(len(x.shape))[dim]
    return reshape(x, [*x.shape[:axis], *sizes, *x.shape[axis + 1 :]])


def _expand(x: Tensor, sizes: Sequence[int], implicit: bool = False) -> Tensor:
    return x.broadcast([x.shape[a - len(sizes)] if n == -1 else n for a, n in enumerate(sizes)])


def _repeat(x: Tensor, counts: Sequence[int]) -> Tensor:
    x.graph.spend(x.index.size * math.prod(abs(each) for each in counts))
    return x.view(lambda index: np.tile(index, counts))


def _key(x: Tensor, indices: Sequence[Tensor | None]) -> tuple[Any, ...]:
    given = [each for each in indices if each is not None]
    if any(each.storage.kind != "i" for each in given):
        raise UntranslatableError("indexes a tensor with a mask or with computed numbers")
    others = [n for a, n in enumerate(x.shape) if a >= len(indices) or indices[a] is None]
    x.graph.spend(math.prod([*others, *broadcast_shape(*(each.shape for each in given))]))
    return tuple(slice(None) if each is None else each.known("an index") for each in indices)


def _index_select(x: Tensor, dim: int, index: Tensor) -> Tensor:
    return x[_key(x, [*[None] * range(len(x.shape))[dim], reshape(index, [-1])])]


def _index_put(x: Tensor, indices: Any, values: Tensor, accumulate: bool = False) -> Tensor:
    if accumulate:
        raise TypeError("accumulate")
    Tensor(x.graph, x.storage, np.asarray(x.index[_key(x, indices)])).write(values)
    return x


def _to(x: Tensor, *arguments: Any, dtype: int | None = None, **options: Any) -> Tensor:
    """Change the device, which does nothing here, or the type."""
    for each in arguments:
        if isinstance(each, Tensor) or type(each) is int:
            dtype = DTYPES[each.storage.kind] if isinstance(each, Tensor) else each
            break
    kind = x.storage.kind if dtype is None else _kind(dtype)
    copies = options.get("copy") or any(each is True for each in arguments)
    if kind == x.storage.kind:
        return x.copy() if copies else x
    if kind == "f":
        return x.graph.from_rows(x.rows(x.index.size), x.shape, True)
    return x.graph.constant(x.known("integers").astype(np.int64 if kind == "i" else bool))


def _kind(dtype: int) -> str:
    kinds = {3: "i", 7: "f"} | {number: kind for kind, number in DTYPES.items()}
    if dtype not in kinds:
        raise TypeError("dtype")
    return kinds[dtype]


def _typed(graph: Graph, values: Any, dtype: int | None) -> Tensor:
    made = graph.constant(np.asarray(values))
    return made if dtype is None else _to(made, dtype)


def _full(graph: Graph, shape: Sequence[int], value: float, dtype: Any = None, **_: Any) -> Tensor:
    return _typed(graph, np.broadcast_to(value + 0, shape), dtype)


def _like(x: Tensor, shape: Sequence[int], value: float, dtype: Any = None, **_: Any) -> Tensor:
    return _full(x.graph, shape, value, DTYPES[x.storage.kind] if dtype is None else dtype)


def _literal(graph: Graph, data: Any, dtype: int | None = None, **_: Any) -> Tensor:
    def count(item: Any) -> None:
        graph.budget.step()
        if not isinstance(item, list | tuple | int | float):
            raise TypeError("data")
        for each in item if isinstance(item, list | tuple) else ():
            count(each)

    count(data)
    return _typed(graph, data, dtype)


def _arange(graph: Graph, *bounds: int, dtype: int | None = None, **_: Any) -> Tensor:
    graph.spend(len(range(*bounds)))
    return _typed(graph, np.arange(*bounds), dtype)


MOVES: dict[str, Callable[..., Any]] = {
    "cat": cat,
    "concat": cat,
    "concatenate": cat,
    "hstack": lambda tensors: cat(tensors, min(len(tensors[0].shape) - 1, 1)),
    "stack": stack,
    "reshape": reshape,
    "view": reshape,
    "view_as": lambda x, other: reshape(x, other.shape),
    "flatten": _flatten,
    "unflatten": _unflatten,
    "squeeze": _squeeze,
    "unsqueeze": unsqueeze,
    "slice": _slice,
    "select": select,
    "narrow": lambda x, dim, start, n: _slice(_slice(x, dim, start), dim, 0, n),
    "split": _split,
    "split_with_sizes": _split,
    "chunk": chunk,
    "unbind": lambda x, dim=0: [select(each, dim, 0) for each in _split(x, 1, dim)],
    "index": lambda x, indices: x[_key(x, indices)],
    "index_select": _index_select,
    "index_put_": _index_put,
    "permute": lambda x, dims: x.view(lambda index: index.transpose(dims)),
    "transpose": lambda x, a, b: x.view(lambda index: index.swapaxes(a, b)),
    "t": lambda x: x.view(np.transpose),
    "numpy_T": lambda x: x.view(np.transpose),
    "flip": lambda x, dims: x.view(lambda index: np.flip(index, tuple(dims)).copy()),
    "roll": lambda x, shifts, dims=(): x.view(lambda index: np.roll(index, shifts, dims or None)),
    "expand": _expand,
    "expand_as": lambda x, other: x.broadcast(other.shape),
    "repeat": _repeat,
    "clone": lambda x, memory_format=None: x.copy(),
    "contiguous": lambda x, memory_format=None: x if x.index.flags.c_contiguous else x.copy(),
    "detach": lambda x: x,
    "cpu": lambda x: x,
    "to": _to,
    "type_as": _to,
    "zeros_like": lambda x, **options: _like(x, x.shape, 0, **options),
    "ones_like": lambda x, **options: _like(x, x.shape, 1, **options),
    "full_like": lambda x, value, **options: _like(x, x.shape, value, **options),
    "new_zeros": lambda x, shape, **options: _like(x, shape, 0, **options),
    "size": lambda x, dim=None: list(x.shape) if dim is None else x.shape[dim],
    "dim": lambda x: len(x.shape),
    "len": lambda x: x.shape[0],
    "numel": lambda x: x.index.size,
    "dtype": lambda x: DTYPES[x.storage.kind],
    "device": lambda x: "cpu",
    "layout": lambda x: 0,
    "data": lambda x: x,
    "item": lambda x: x.known("a number").item(),
}

MAKERS: dict[str, Callable[..., Tensor]] = {
    "zeros": lambda graph, shape, **options: _full(graph, shape, 0.0, **options),
    "ones": lambda graph, shape, **options: _full(graph, shape, 1.0, **options),
    "full": _full,
    "tensor": _literal,
    "arange": _arange,
    "NumToTensor": _literal,
}
"""These take no tensor, and so get the graph first."""
