"""Opening the zip file in which PyTorch saves a network."""

import io
import zipfile
from pathlib import Path
from typing import Any

from trueup.errors import TrueupError
from trueup.files import MEGABYTE
from trueup.logs.readers.torch_file import load_weights

MAX_CODE_BYTES, MAX_PICKLE_BYTES = MEGABYTE, 2 * MEGABYTE
_MAX_MEMBERS, _MAX_RATIO = 20_000, 20


class Archive:
    """A file of `torch.save` or `torch.jit.save`, whose contents keep to the limits."""

    def __init__(self, path: Path, data: bytes, limit: int) -> None:
        self.path = path
        if data.count(b"PK\1\2") > _MAX_MEMBERS:
            raise TrueupError(f"{path}: holds more than the limit of {_MAX_MEMBERS:,} files.")
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        sizes = [(each.filename, each.file_size) for each in self._zip.infolist()]
        # PyTorch compresses only its code, and weights hardly shrink.
        whole = min(limit, max(32 * MEGABYTE, _MAX_RATIO * len(data)))
        for part, ending, most in (
            ("contents unpack", "", whole),
            ("code unpacks", ".py", MAX_CODE_BYTES),
            ("pickles unpack", ".pkl", MAX_PICKLE_BYTES),
        ):
            if sum(size for name, size in sizes if name.endswith(ending)) > most:
                raise TrueupError(
                    f"{path}: its {part} to more than the limit of {most // MEGABYTE} MB. Check "
                    "that it is the policy."
                )
        names = [name for name, _ in sizes]
        roots = [name for name in names if name.partition("/")[2] == "data.pkl"]
        if len(roots) != 1:
            raise TrueupError(
                f"{path}: is a zip file, but neither TorchScript nor a checkpoint of rsl_rl. "
                "Unpack the policy from it, or export the policy to ONNX."
            )
        self._folder = roots[0].removesuffix("data.pkl")
        self.is_torchscript = f"{self._folder}constants.pkl" in names

    def load(self, name: str) -> Any:
        """Unpickle `data` or `constants`."""
        return load_weights(self.path, self._zip, self._folder, name)

    def code(self, module: str) -> bytes:
        """Return the text of a module, from its dotted name."""
        return self._zip.read(f"{self._folder}code/{module.replace('.', '/')}.py")
