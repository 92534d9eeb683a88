"""An unpickler that builds only numbers, text, containers and arrays, and runs no other code."""

import io
import pickle
import pickletools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from trueup.errors import TrueupError
from trueup.logs import limits

_MAX_TUPLES = 1000
"""The most tuples that one tuple may contain, at any depth."""


class OpaqueArray:
    """A wrapper that keeps a pickle from calling the methods of a real array."""

    __slots__ = ("values",)

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def __setstate__(self, _: Any) -> None:
        raise pickle.UnpicklingError("an array is given a state")


class SafeUnpickler(pickle.Unpickler):
    """Reads the next pickle of a stream, for `to_plain_data` to convert.

    With `takes_instances`, an instance of any class is read as the dict of its attributes. The
    class itself is never imported.
    """

    remedy = "Save the log as those."

    def __init__(self, path: Path, stream: io.BytesIO, takes_instances: bool = False) -> None:
        start = stream.tell()
        _check_operations(stream)
        stream.seek(start)
        super().__init__(stream, encoding="latin1")
        self.path, self._takes_instances = path, takes_instances

    def find_class(self, module: str, name: str) -> Any:
        # Fresh functions, so that a pickle can set attributes on nothing that outlives it.
        allowed: dict[str, Callable[..., Any]] = {
            "collections.OrderedDict": lambda: _Dict(),
            "collections.defaultdict": lambda *_: _Dict(),
            "collections.deque": lambda *_: [],
            "builtins.list": lambda: [],
            "builtins.dict": lambda: {},
            "builtins.bytes": lambda: b"",
            "numpy.ndarray": lambda: None,
            "numpy.dtype": lambda *x: _NumpyStub(*x),
            "numpy.core.multiarray._reconstruct": lambda *_: _NumpyStub(),
            "numpy.core.multiarray.scalar": lambda kind, x: kind.values(x)[0].item(),
            "numpy.core.numeric._frombuffer": lambda data, kind, shape, order: OpaqueArray(
                kind.values(data).reshape(shape, order=order)
            ),
            "_codecs.encode": lambda text, _: text.encode("latin1"),
        }
        module = module.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins")
        if (full := f"{module}.{name}") in allowed:
            return allowed[full]
        remedy = "Save a DataFrame with to_parquet." if module.startswith("pandas") else ""
        refusal = TrueupError(
            f"{self.path}: holds an object of {full:.80}. Loading that could run any code, so only "
            f"tensors, arrays, lists and dicts are read. {remedy or self.remedy}"
        )
        if remedy or not self._takes_instances:
            raise refusal

        class Instance(_Instance):
            # Pickle makes a plain instance without this. Only a call gets here.
            def __init__(self, *_: Any) -> None:
                raise refusal

        return Instance


def to_plain_data(path: Path, loaded: Any) -> Any:
    """Convert unpickled data to dicts, lists, arrays, numbers and text, and the rest to None."""
    # A pickle can hold one object in many places, so what is built is counted.
    spent, size = 0, path.stat().st_size

    def build(value: Any, depth: int) -> Any:
        nonlocal spent
        if isinstance(value, _Instance):
            value = value.attributes
        if isinstance(value, OpaqueArray | _NumpyStub):
            value = value.values if isinstance(value, OpaqueArray) else value.array()
        if not isinstance(value, np.ndarray | dict | list | tuple):
            return value if isinstance(value, int | float | str) else None
        spent += value.nbytes if isinstance(value, np.ndarray) else 64 * (len(value) + 1)
        limits.check_decompressed(path, spent, size)
        if isinstance(value, np.ndarray):
            return value
        limits.check_depth(path, depth)
        if isinstance(value, dict):
            keys = (key for key in value if isinstance(key, str | int))
            return {str(key): build(value[key], depth + 1) for key in keys}
        return [build(each, depth + 1) for each in value]

    return build(loaded, 1)


def _check_operations(stream: io.BytesIO) -> None:
    """Refuse a pickle whose memo indices or nested tuples would exhaust the memory or the C stack.

    The opcodes are simulated first, with the size of each tuple in place of each object.
    """
    stack: list[int] = []
    marks: list[int] = []
    memo: dict[object, int] = {}
    for operation, argument, _ in pickletools.genops(stream):
        name, before = operation.name, operation.stack_before
        if name.startswith("EXT") or ("PUT" in name and int(str(argument)) > stream.tell()):
            raise pickle.UnpicklingError(f"{name} {argument} is not allowed")
        if "PUT" in name or name == "MEMOIZE":
            memo[len(memo) if argument is None else argument] = stack[-1]
        elif "GET" in name or name == "DUP":
            stack.append(stack[-1] if argument is None else memo[argument])
        elif name == "MARK":
            marks.append(len(stack))
        else:
            start = len(stack) - len(before)
            if pickletools.markobject in before:
                start = marks.pop() - before.index(pickletools.markobject)
            size = 1 + sum(stack[start:]) if "TUPLE" in name or "FROZENSET" in name else 0
            if size > _MAX_TUPLES:
                raise pickle.UnpicklingError("its tuples nest too deeply")
            stack[start:] = [size] * len(operation.stack_after)


class _NumpyStub:
    """A stand-in for a NumPy object, whose own `__setstate__` trusts what it is given."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments
        self.state: Any = ()

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def values(self, data: bytes | str) -> np.ndarray:
        """Read `data` as a flat array of this dtype. Python 2 saved the bytes as text."""
        if not re.fullmatch(r"[biuf][1248]|U\d\d?", self.arguments[0]):
            raise pickle.UnpicklingError("an array is not of numbers")
        kind = np.dtype(self.arguments[0]).newbyteorder(">" if self.state[1] == ">" else "<")
        return np.frombuffer(data.encode("latin1") if isinstance(data, str) else data, kind)

    def array(self) -> Any:
        """Build the array. An array of objects becomes a list, or its one object if it is 0-d."""
        if self.arguments:
            return None
        _, shape, kind, is_fortran, data = self.state
        if isinstance(data, list):
            return data[0] if not shape else data if len(shape) == 1 else None
        return kind.values(data).reshape(shape, order="F" if is_fortran else "C")


class _Dict(dict[Any, Any]):
    """A dict that can take attributes, as a PyTorch state dict does."""


class _Instance:
    attributes: Any = None

    def __setstate__(self, state: Any) -> None:
        self.attributes = state
