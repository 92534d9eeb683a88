"""Translating a TorchScript file, with the buffers that it overwrites as memory."""

import ast
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from trueup.errors import TrueupError, listing
from trueup.logs.readers.pickles import OpaqueArray
from trueup.logs.readers.torch_file import ScriptObject
from trueup.policy.runtimes.pytorch.archive import Archive
from trueup.policy.runtimes.pytorch.operators import StoredList, bounded
from trueup.policy.runtimes.pytorch.script_code import Code, Reader
from trueup.policy.runtimes.pytorch.tensors import Graph, Tensor, UntranslatableError, Value

_RESETS = ("reset", "reset_memory")
_HOOKS = ("__forward_hooks__", "__forward_pre_hooks__")
_MEMORY_NAMES = {"hidden_state": "h", "cell_state": "c"}

Place = tuple[ScriptObject, str]
"""A module, and the name of one of its attributes."""


class TorchScript:
    """The network of a TorchScript file, as it acts after `eval()`."""

    def __init__(self, archive: Archive) -> None:
        self.path, self._code = archive.path, Code(archive.code)
        self.metadata: dict[str, str] = {}
        self._root, self._constants = archive.load("data"), archive.load("constants")
        forward = self._code.member(self._root, "forward")
        if not isinstance(forward, ast.FunctionDef):
            raise TrueupError(f"{self.path}: has no `forward` method. Export the actor alone.")
        if any(self._code.member(self._root, name) for name in _HOOKS):
            raise TrueupError(f"{self.path}: has hooks. Export a module whose `forward` calls it.")
        self._forward = forward
        needed = _required(forward)
        self.arguments = [each.arg for each in needed]
        if others := [x.arg for x in needed if getattr(x.annotation, "id", "") != "Tensor"]:
            raise TrueupError(
                f"{self.path}: its `forward` takes {listing(others):.80}, which is not a tensor. "
                "Export a module that takes the observations and keeps any memory in buffers."
            )

    def __call__(self, graph: Graph, arguments: list[Tensor]) -> Any:
        """Add one tick to the graph. A first pass finds the attributes that a tick changes."""
        result, first = self._tick(graph, arguments, {})
        if not (changed := first.changed()):
            return result
        fresh = _Attributes(graph, self._constants, {})
        for name in _RESETS:
            reset = self._code.member(self._root, name)
            if isinstance(reset, ast.FunctionDef) and not _required(reset):
                Reader(self._code, fresh, graph).call(reset, [self._root], {})
        initial = {place: fresh.get(*place).known("its first memory") for place in changed}
        result, second = self._tick(graph, arguments, initial)
        if second.changed().keys() - changed.keys():
            raise UntranslatableError("changes other attributes at later ticks than at the first")
        return result

    def _tick(
        self, graph: Graph, arguments: list[Tensor], memory: Mapping[Place, np.ndarray]
    ) -> tuple[Any, "_Attributes"]:
        attributes = _Attributes(graph, self._constants, memory)
        given = [self._root, *(each.copy() for each in arguments)]
        return Reader(self._code, attributes, graph).call(self._forward, given, {}), attributes


class _Attributes:
    """The attributes of a file's modules during one tick. The file's own data never changes."""

    def __init__(self, graph: Graph, constants: Any, memory: Mapping[Place, np.ndarray]) -> None:
        self._graph, self._constants = graph, constants
        self._tensors: dict[OpaqueArray, tuple[Tensor, Value]] = {}
        self._before: dict[Place, Any] = {}
        self._now: dict[Place, Any] = {}
        for place, initial in memory.items():
            name = _MEMORY_NAMES.get(place[1], "memory")
            tensor = graph.remember(name, initial, partial(self.get, *place))
            self._tensors[place[0].attributes[place[1]]] = tensor, tensor.storage.value

    def get(self, owner: ScriptObject, name: str) -> Any:
        if name == "training":
            return False
        if (place := (owner, name)) not in self._now:
            if not isinstance(owner.attributes, dict):
                raise UntranslatableError(f"has a packed layer, {owner.class_name:.80}")
            self._now[place] = self._before[place] = self._wrapped(owner.attributes[name])
        return self._now[place]

    def set(self, owner: ScriptObject, name: str, value: Any) -> None:
        before = self.get(owner, name)
        if isinstance(before, Tensor) and isinstance(value, Tensor):
            if value.shape != before.shape:
                raise UntranslatableError(f"changes the shape of `{name:.60}` as it runs")
            self._now[owner, name] = value
        elif not isinstance(value, int | float | str | None) or value != before:
            raise UntranslatableError(f"keeps `{name:.60}` between ticks, and not in a buffer")

    def constant(self, number: int) -> Any:
        return self._wrapped(self._constants[number])

    def changed(self) -> dict[Place, Tensor]:
        """Return the attributes that the tick has replaced or written into."""
        written = {
            tensor: array
            for array, (tensor, first) in self._tensors.items()
            if tensor.storage.value is not first
        }
        changed = {
            place: now
            for place, now in self._now.items()
            if isinstance(now, Tensor) and (now is not self._before[place] or now in written)
        }
        self._graph.budget.step(len(changed) * len(self._tensors))
        if written.keys() - {self._before[place] for place in changed}:
            raise UntranslatableError("writes into a tensor that is not one of its buffers")
        for (owner, name), now in changed.items():
            if {now.storage.kind, self._before[owner, name].storage.kind} != {"f"}:
                raise UntranslatableError(f"keeps integers or booleans in `{name:.60}`")
            stored = owner.attributes[name].values
            sharing = sum(np.may_share_memory(stored, each.values) for each in self._tensors)
            aliases = sum(
                (isinstance(x, Tensor) and x.storage is now.storage)
                or self._before[place] is self._before[owner, name]
                for place, x in self._now.items()
            )
            if max(sharing, aliases) > 1:
                raise UntranslatableError(f"keeps its memory `{name:.60}` under two names")
        return changed

    def _wrapped(self, value: Any) -> Any:
        self._graph.budget.step()
        if isinstance(value, OpaqueArray):
            if value not in self._tensors:
                tensor = self._graph.constant(value.values)
                self._tensors[value] = tensor, tensor.storage.value
            return self._tensors[value][0]
        if isinstance(value, list | tuple):
            return StoredList(self._wrapped(each) for each in value)
        if isinstance(value, dict):
            return {key: self._wrapped(each) for key, each in value.items()}
        if not isinstance(value, ScriptObject | int | float | str | None):
            raise UntranslatableError("has an attribute of a type that trueup does not know")
        return bounded(value)


def _required(method: ast.FunctionDef) -> list[ast.arg]:
    """Return the arguments of a method that have no default, without `self`."""
    return method.args.args[1 : len(method.args.args) - len(method.args.defaults)]
