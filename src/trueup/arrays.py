"""Type aliases for NumPy arrays, and a fast clip."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]


def clipped(x: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """Clip `x` elementwise. For the small arrays of one robot, this is faster than `np.clip`."""
    return np.minimum(np.maximum(x, low), high)
