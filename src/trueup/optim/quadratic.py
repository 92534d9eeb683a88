"""Minimises a convex quadratic within bounds."""

import numpy as np

from trueup.arrays import Floats


def bounded_minimum(hessian: Floats, gradient: Floats, low: Floats, high: Floats) -> Floats:
    """Minimise `x @ hessian @ x / 2 + gradient @ x` by an active-set method.

    A fit solves hundreds of these, on which SciPy's `lsq_linear` takes ten times as long.
    `hessian` must be positive definite, and all vectors have shape (n,).
    """
    size = np.sqrt(np.diag(hessian))
    hessian, gradient = hessian / np.outer(size, size), gradient / size
    low, high = low * size, high * size
    x = np.clip(0.0, low, high)
    held = (x <= low) | (x >= high)
    for _ in range(10 * len(x) + 1):
        free, step = ~held, np.zeros(len(x))
        step[free] = -np.linalg.solve(hessian[np.ix_(free, free)], (hessian @ x + gradient)[free])
        room = np.divide(
            np.where(step > 0, high, low) - x, step, out=np.full(len(x), np.inf), where=step != 0
        )
        if room.min(initial=np.inf) < 1:
            x = np.clip(x + room.min() * step, low, high)
            held |= room == room.min()
            continue
        x += step
        slope = hessian @ x + gradient
        inwards = held * (low < high) * np.where(x - low < high - x, -slope, slope)
        if inwards.max(initial=0) < 1e-9:
            break
        held[inwards.argmax()] = False
    return x / size
