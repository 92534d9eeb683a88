"""The reader of MATLAB's .mat files."""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

from trueup.errors import parse_errors
from trueup.files import MEGABYTE, check_size
from trueup.logs import limits
from trueup.logs.compression import decompressed, read_start
from trueup.logs.readers.hdf5 import load_hdf5

_HEADER = 128
_REMEDY = "Save plain arrays, or structs of them, with save(..., '-v7')."
_CHILD = Path(__file__).with_name("matlab_child.py")


def is_binary_mat(start: bytes) -> bool:
    """Check a file's first bytes, because some tools also call a table of text `.mat`."""
    return start.startswith(b"MATLAB") or start[126:_HEADER] in (b"IM", b"MI")


def load_matlab(path: Path) -> dict[str, Any]:
    """Load the variables by name. One that is no array, text, cell or struct is None."""
    start = read_start(path)
    # The header gives the format's version, and the second version is HDF5.
    if start.startswith(b"MATLAB 7.3") or start[124:_HEADER] in (b"\0\2IM", b"\2\0MI"):
        found, others = load_hdf5(path), {}
    else:
        variables = _load_in_child(path)
        found = {name: value for name, value in variables.items() if value is not None}
        others = {name: None for name in variables if name not in found}
    if len(found) == 1 and isinstance(only := next(iter(found.values())), dict):
        found = only
    return found | others


def _load_in_child(path: Path) -> dict[str, Any]:
    """Run SciPy's reader in a child process, as a damaged file can crash it or fill the memory."""
    with decompressed(path) as plain, parse_errors(path, "a .mat file", _REMEDY):
        check_size(path, size := plain.stat().st_size, limits.MAX_BYTES)
        memory = 256 * MEGABYTE + 8 * limits.decompressed_limit(size)
        child = subprocess.run(
            [sys.executable, "-P", _CHILD, plain, str(memory)],
            capture_output=True,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # Each thread would reserve memory.
        )
        if child.returncode:
            reason = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            if "MemoryError" in reason:
                limits.check_decompressed(path, memory, size)
            raise ValueError(reason or "it crashed the reader")
        limits.check_decompressed(path, len(child.stdout), size)
        # The child wrote this pickle. No part of the user's file is unpickled.
        return dict(pickle.loads(child.stdout))
