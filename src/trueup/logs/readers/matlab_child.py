"""The script that `matlab.py` runs. It writes the variables of a .mat file to stdout."""

import pickle
import sys
import warnings
from contextlib import suppress

import numpy as np
from scipy.io import loadmat


def main(path: str, memory: int) -> None:
    """Load a file within `memory` bytes, where the system can enforce that."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    warnings.filterwarnings("error", "Unreadable variable")
    # Tables, objects and sparse arrays are of other types, and SciPy names the first two None.
    variables = {
        "a table or an object" if name == "None" else name: (
            value if type(value) in (np.ndarray, dict, list, str, float, int, bool) else None
        )
        for name, value in loadmat(path, appendmat=False, simplify_cells=True).items()
        if not name.startswith("__")
    }
    pickle.dump(variables, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
