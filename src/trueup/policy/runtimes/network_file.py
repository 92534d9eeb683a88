"""Reading the file of a network."""

import zipfile
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from trueup.errors import TrueupError, parse_errors
from trueup.files import MEGABYTE, read_bytes
from trueup.policy.runtimes.onnx_graph import reason

MAX_BYTES = 512 * MEGABYTE
ZIP = b"PK"
ACTION_CLIP = "agent_clip_actions"
"""The key of the metadata that holds the bound which training put on the actions."""


def is_policy(path: Path) -> bool:
    """Tell a policy from a log, where an argument can be either. Both may end in .pt."""
    if path.suffix.lower() not in (".pt", ".pth") or not zipfile.is_zipfile(path):
        return path.suffix.lower() in (".onnx", ".jit")
    with parse_errors(path, "a file of PyTorch"), zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.endswith("/data.pkl"):
                with archive.open(name) as pickled:
                    start = pickled.read(4096)
                return b"__torch__" in start or b"_state_dict" in start
    return False


def read_policy(path: Path) -> bytes:
    """Read a file that may be an ONNX model or one of PyTorch's zip files."""
    data = read_bytes(path, MAX_BYTES)
    if not data:
        raise TrueupError(f"{path}: is empty. Copy or export it again.")
    if data.startswith(b"version https://git-lfs"):
        raise TrueupError(f"{path}: this is a Git LFS pointer; fetch it first.")
    if data.startswith(b"\x80"):
        raise TrueupError(
            f"{path}: this is a pickle, or a checkpoint of PyTorch before 1.6. Export the policy "
            "to TorchScript or ONNX first."
        )
    return data


def parse_onnx(path: Path, data: bytes) -> onnx.ModelProto:
    """Parse an ONNX file, with any weights that it keeps in another."""
    try:
        model = onnx.load_model_from_string(data)
    except DecodeError as error:
        raise TrueupError(f"{path}: not an ONNX file, or one that was cut short.") from error
    try:
        onnx.load_external_data_for_model(model, str(path.parent))
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise TrueupError(f"{path}: its weights are in another file. {reason(error)}") from error
    return model
