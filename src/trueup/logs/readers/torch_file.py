"""Loading pickles and the files of `torch.save` and `torch.jit.save`, without torch."""

import io
import pickle
import struct
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from trueup.errors import TrueupError, parse_errors
from trueup.logs.compression import read_all
from trueup.logs.readers.arrays import open_archive
from trueup.logs.readers.pickles import OpaqueArray, SafeUnpickler, to_plain_data

_STORAGES = {
    "DoubleStorage": "f8",
    "FloatStorage": "f4",
    "HalfStorage": "f2",
    "LongStorage": "i8",
    "IntStorage": "i4",
    "ShortStorage": "i2",
    "CharStorage": "i1",
    "ByteStorage": "u1",
    "BoolStorage": "b1",
}
_REMEDY = "Save a dict of arrays or of tensors, or a list of such rows."


class ScriptObject:
    """An object of a class that a TorchScript file defines. The class is only a name."""

    __slots__ = ("attributes",)
    class_name: str

    def __setstate__(self, state: Any) -> None:
        self.attributes = state


def load_torch(path: Path) -> Any:
    """Load what `torch.save` saved, with NumPy arrays in place of tensors."""
    with parse_errors(path, "a file of torch.save", _REMEDY), open_archive(path) as archive:
        name = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
        storage = _zipped_storage(archive, name.removesuffix("data.pkl"), "data")
        return to_plain_data(
            path, _TorchUnpickler(path, io.BytesIO(archive.read(name)), storage).load()
        )


def load_weights(path: Path, archive: zipfile.ZipFile, folder: str, name: str) -> Any:
    """Load one pickle of a network's file, with an `OpaqueArray` for each tensor."""
    stream = io.BytesIO(archive.read(f"{folder}{name}.pkl"))
    return _NetworkUnpickler(path, stream, _zipped_storage(archive, folder, name), True).load()


def load_pickle(path: Path) -> Any:
    """Load what `pickle.dump` saved, as a list if it was called several times on one file."""
    stream, dumped = io.BytesIO(data := read_all(path)), list[Any]()
    with parse_errors(path, "a pickle", _REMEDY):
        while not dumped or stream.tell() < len(data):
            dumped.append(_TorchUnpickler(path, stream, None, takes_instances=True).load())
        return to_plain_data(path, dumped[0] if len(dumped) == 1 else dumped)


class _TorchUnpickler(SafeUnpickler):
    """Also reads tensors. `storage` returns a storage's values from its key, type and length."""

    def __init__(
        self,
        path: Path,
        stream: io.BytesIO,
        storage: Callable[[str, str, int], np.ndarray] | None,
        takes_instances: bool = False,
    ) -> None:
        super().__init__(path, stream, takes_instances)
        self._storage = storage
        self._storages: dict[str, np.ndarray] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name in _STORAGES:
            return _STORAGES[name]
        path = self.path
        allowed: dict[str, Callable[..., Any]] = {
            "torch._utils._rebuild_tensor_v2": lambda *x: _tensor(*x[:4]),
            "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
            "torch.storage._load_from_bytes": lambda *x: _pickled_storage(path, *x),
        }
        return allowed.get(f"{module}.{name}") or super().find_class(module, name)

    def persistent_load(self, pid: Any) -> Any:
        _, code, key, _, length, *_ = pid
        if not self._storage or code not in _STORAGES.values() or not isinstance(key, str):
            raise pickle.UnpicklingError("a storage is of no known type")
        if key not in self._storages:
            self._storages[key] = self._storage(key, code, length)
        return OpaqueArray(self._storages[key])


class _NetworkUnpickler(_TorchUnpickler):
    """Also reads the objects and lists of TorchScript."""

    remedy = "Export the policy to TorchScript or ONNX."

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "__torch__":
            return type("Script", (ScriptObject,), {"class_name": f"{module}.{name}"})
        if module == "torch.jit._pickle" or (module, name) == ("torch", "device"):
            return lambda value, *_: value
        if module == "torch" and name.endswith("Storage") and name not in _STORAGES:
            raise TrueupError(f"{self.path}: holds a {name:.40}. Save its weights as float32.")
        return super().find_class(module, name)


def _zipped_storage(
    archive: zipfile.ZipFile, folder: str, name: str
) -> Callable[[str, str, int], np.ndarray]:
    has_order = f"{folder}byteorder" in archive.namelist()
    order = ">" if has_order and archive.read(f"{folder}byteorder") == b"big" else "<"
    return lambda key, code, _: np.frombuffer(archive.read(f"{folder}{name}/{key}"), order + code)


def _pickled_storage(path: Path, data: bytes) -> OpaqueArray:
    """Read a tensor's storage from a plain pickle: five pickles, its length and its values."""

    def storage(_: str, code: str, length: int) -> np.ndarray:
        start = len(data) - length * np.dtype(code).itemsize
        if start < 8 or struct.unpack_from("<q", data, start - 8) != (length,):
            raise pickle.UnpicklingError("a storage is not as long as it says")
        return np.frombuffer(data, f"<{code}", offset=start)

    stream = io.BytesIO(data)
    *_, found = [_TorchUnpickler(path, stream, storage).load() for _ in range(4)]
    return OpaqueArray(found.values)


def _tensor(
    storage: OpaqueArray, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]
) -> OpaqueArray:
    flat = storage.values
    if flat.ndim != 1 or not flat.flags.c_contiguous or min((offset, *shape, *strides)) < 0:
        raise pickle.UnpicklingError("a tensor lies outside its storage")
    size = flat.itemsize
    # NumPy checks that the view stays inside the buffer.
    return OpaqueArray(
        np.ndarray(shape, flat.dtype, flat, offset * size, [x * size for x in strides])
    )
