"""Serialising objects for Ray's workers. A `Broadcast` object is sent and loaded only once."""

import io
import pickle
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import ray
from ray import cloudpickle

from trueup.errors import TrueupError
from trueup.parallel.broadcast import Broadcast

_CACHE_SIZE = 32
_cache: OrderedDict[str, Any] = OrderedDict()


@dataclass(frozen=True)
class Message:
    """A pickled object, without the `Broadcast` objects that it refers to."""

    data: bytes
    parts: list[Any]
    """Ray's references to the messages of the objects that were left out of `data`."""

    def open(self) -> Any:
        """Unpickle the object, fetching those that it refers to."""
        parts = self.parts

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, index: int) -> Any:
                return fetch(parts[index])

        return Unpickler(io.BytesIO(self.data)).load()


def fetch(reference: Any) -> Any:
    """Return the object that a `Serialiser` put in Ray's store, from a cache if possible."""
    key = reference.hex()
    _cache[key] = _cache.pop(key) if key in _cache else ray.get(reference).open()
    while len(_cache) > _CACHE_SIZE:
        _cache.popitem(last=False)
    return _cache[key]


class Serialiser:
    """Pickles objects, and remembers which `Broadcast` objects are in Ray's store."""

    def __init__(self) -> None:
        self._stored: WeakKeyDictionary[Broadcast, Any] = WeakKeyDictionary()

    def store(self, contents: object) -> Any:
        """Put an object's message in Ray's store, and return its reference."""
        if not isinstance(contents, Broadcast):
            return ray.put(self.pack(contents))
        if contents not in self._stored:
            self._stored[contents] = ray.put(self.pack(contents))
        return self._stored[contents]

    def pack(self, contents: object) -> Message:
        """Pickle an object, storing each `Broadcast` object within it separately."""
        parts: list[Any] = []
        store = self.store

        class Pickler(cloudpickle.CloudPickler):
            def persistent_id(self, value: object) -> int | None:
                if value is contents or not isinstance(value, Broadcast):
                    return None
                parts.append(store(value))
                return len(parts) - 1

        try:
            Pickler(stream := io.BytesIO()).dump(contents)
        except (pickle.PicklingError, TypeError) as error:
            raise TrueupError(
                f"--ray cannot send your Python code to its workers: {error}. Have it open files, "
                "locks and sessions inside a function, and not as it loads."
            ) from error
        return Message(stream.getvalue(), parts)
