"""Objects on their way to Ray's workers. What is `Broadcast` goes apart, and is unpacked once."""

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

_MOST_KEPT = 32
_unpacked: OrderedDict[str, Any] = OrderedDict()


@dataclass(frozen=True)
class Message:
    data: bytes
    parts: list[Any]
    """Ray's references to the parcels of the objects that were left out of `data`."""

    def open(self) -> Any:
        parts = self.parts

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, index: int) -> Any:
                return fetch(parts[index])

        return Unpickler(io.BytesIO(self.data)).load()


def fetch(reference: Any) -> Any:
    """The object in a parcel that a Serialiser has put in Ray's store."""
    key = reference.hex()
    _unpacked[key] = _unpacked.pop(key) if key in _unpacked else ray.get(reference).open()
    while len(_unpacked) > _MOST_KEPT:
        _unpacked.popitem(last=False)
    return _unpacked[key]


class Serialiser:
    def __init__(self) -> None:
        self._stored: WeakKeyDictionary[Broadcast, Any] = WeakKeyDictionary()

    def store(self, contents: object) -> Any:
        """Ray's reference to a parcel of it."""
        if not isinstance(contents, Broadcast):
            return ray.put(self.pack(contents))
        if contents not in self._stored:
            self._stored[contents] = ray.put(self.pack(contents))
        return self._stored[contents]

    def pack(self, contents: object) -> Message:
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
