"""Looking up the operators that TorchScript's code calls. No other operator is translated."""

import math
import operator
from collections.abc import Callable
from typing import Any

from trueup.policy.runtimes.pytorch.arithmetic import ELEMENTWISE, REDUCTIONS
from trueup.policy.runtimes.pytorch.layers import LAYERS
from trueup.policy.runtimes.pytorch.shapes import MAKERS, MOVES
from trueup.policy.runtimes.pytorch.tensors import Graph, Tensor, UntranslatableError

_ON_TENSORS = ELEMENTWISE | REDUCTIONS | MOVES | LAYERS
_RANDOM = ("rand", "randn", "rand_like", "randn_like", "normal", "normal_", "bernoulli")
_MAX_ITEMS = 10_000


class StoredList(tuple[Any, ...]):
    """A list among a module's attributes. A change to it would outlast the tick."""


def call(graph: Graph, name: str, arguments: list[Any], options: dict[str, Any]) -> Any:
    """Translate one call of `torch.NAME` or `ops.prim.NAME`."""
    if name in _RANDOM:
        raise UntranslatableError(f"draws random numbers with `{name}`, where the mean is needed")
    graph.budget.step(sum(len(each) for each in arguments if isinstance(each, list | tuple)))
    first = arguments[0] if arguments else None
    try:
        if name in MAKERS:
            return MAKERS[name](graph, *arguments, **options)
        if name in _ON_ANYTHING:
            return _ON_ANYTHING[name](*arguments, **options)
        if name in _ON_PLAIN_VALUES and not any(isinstance(each, Tensor) for each in arguments):
            return bounded(_ON_PLAIN_VALUES[name](*arguments, **options))
        if name in _ON_TENSORS:
            return _ON_TENSORS[name](*arguments, **options)
        if name.endswith("_") and name[:-1] in ELEMENTWISE and isinstance(first, Tensor):
            first.write(ELEMENTWISE[name[:-1]](*arguments, **options))
            return first
    except (TypeError, AttributeError) as error:
        raise UntranslatableError(f"calls `{name}` in a form that trueup does not know") from error
    raise UntranslatableError(f"uses the operator `{name:.60}`, which trueup does not know")


def _plain(value: Any) -> Any:
    """Return a value that is quick to compare and to print, which nested lists need not be."""
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(each, int | float | str | None) for each in items):
        raise TypeError("nested")
    return list(items) if items is value else value


def bounded(value: Any) -> Any:
    """Refuse a plain value that would be slow to work with."""
    is_long = isinstance(value, list | str) and len(value) > _MAX_ITEMS
    if is_long or (isinstance(value, int) and abs(value) > 2**63):
        raise UntranslatableError("has a number, text or list that is too large")
    return value


def _numeric(function: Callable[..., Any]) -> Callable[..., Any]:
    def checked(*numbers: Any) -> Any:
        if not all(isinstance(each, int | float) for each in numbers):
            raise TypeError("not numbers")
        return function(*numbers)

    return checked


def _format(text: str, *values: Any) -> str:
    for value in values[:10]:
        shown = f"{value}" if isinstance(value, int | float | str) else "..."
        text = text.replace("{}", shown[:40], 1)
    return text


def _append(items: Any, item: Any) -> Any:
    if isinstance(items, StoredList):
        raise UntranslatableError("keeps a list from one tick to the next")
    list.append(items, item)
    return bounded(items)


_ON_ANYTHING: dict[str, Callable[..., Any]] = {
    "__is__": operator.is_,
    "__isnot__": operator.is_not,
    "append": _append,
    "format": _format,
    "warn": lambda *_, **__: None,
    "set_grad_enabled": lambda _: None,
    "is_grad_enabled": lambda: False,
    "is_autocast_enabled": lambda *_: False,
    "has_torch_function": lambda *_: False,
}
_ON_PLAIN_VALUES: dict[str, Callable[..., Any]] = {
    **{
        name: _numeric(getattr(operator, name))
        for name in ("sub", "mul", "neg", "lt", "le", "gt", "ge", "floordiv", "__and__", "__or__")
    },
    "div": _numeric(operator.truediv),
    "remainder": _numeric(operator.mod),
    "pow": _numeric(math.pow),
    "sqrt": _numeric(math.sqrt),
    "min": _numeric(min),
    "max": _numeric(max),
    "__not__": _numeric(operator.not_),
    "__range_length": _numeric(lambda *bounds: len(range(*bounds))),
    "__derive_index": _numeric(lambda index, start, step: start + index * step),
    "add": lambda x, y: [*x, *y] if isinstance(x, list | tuple) else x + y,
    "eq": lambda x, y: _plain(x) == _plain(y),
    "ne": lambda x, y: _plain(x) != _plain(y),
    "__contains__": lambda items, x: _plain(x) in _plain(items),
    "len": len,
    "list": list,
    "slice": lambda items, start=None, end=None, step=1: list(items[start:end:step]),
    "device": lambda *_: "cpu",
}
