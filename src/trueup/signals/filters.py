"""Causal filters that advance a batch by one step at a time. The caller keeps their state."""

from abc import ABC, abstractmethod

import numpy as np

from trueup.arrays import Floats


class Filter(ABC):
    """A filter of signals of shape (batch, channels), with a memory of (batch, channels, any)."""

    @abstractmethod
    def settled(self, x: Floats) -> Floats:
        """Return the memory in the steady state of the constant input `x`."""

    @abstractmethod
    def step(self, memory: Floats, x: Floats) -> tuple[Floats, Floats]:
        """Return the next memory and the output."""


class Linear(Filter):
    """A linear filter, run as the state-space form of SciPy's second-order sections."""

    def __init__(self, sections: Floats) -> None:
        size = 2 * len(sections)
        # Each row gives one quantity in terms of the memory and, last, the input.
        basis = np.eye(size + 1)
        rows, signal = [], basis[-1]
        for index, (b0, b1, b2, _, a1, a2) in enumerate(sections):
            output = b0 * signal + basis[2 * index]
            rows += [b1 * signal - a1 * output + basis[2 * index + 1], b2 * signal - a2 * output]
            signal = output
        self._system = np.transpose([*rows, signal])
        self._rest = np.linalg.solve(np.eye(size) - self._system[:-1, :-1].T, self._system[-1, :-1])

    def settled(self, x: Floats) -> Floats:
        return x[..., None] * self._rest

    def step(self, memory: Floats, x: Floats) -> tuple[Floats, Floats]:
        both = np.concatenate([memory, x[..., None]], axis=-1) @ self._system
        return both[..., :-1], both[..., -1]


def butterworth(hertz: float, order: int, rate: float, kind: str = "lowpass") -> Linear:
    """Design a Butterworth filter from its cut-off and the sample rate, both in [Hz]."""
    from scipy.signal import butter  # SciPy is slow to import.

    return Linear(butter(order, hertz, kind, fs=rate, output="sos"))


def notch(hertz: float, width: float, rate: float) -> Linear:
    """Design a notch filter from its centre, its 3 dB width and the sample rate, all in [Hz]."""
    from scipy.signal import iirnotch

    return Linear(np.concatenate(iirnotch(hertz, hertz / width, fs=rate))[None])


class Median(Filter):
    """The median of three samples. It removes lone spikes, and delays a ramp by one step."""

    def settled(self, x: Floats) -> Floats:
        return np.stack([x, x], axis=-1)

    def step(self, memory: Floats, x: Floats) -> tuple[Floats, Floats]:
        older, old = memory[..., 0], memory[..., 1]
        middle = np.minimum(np.maximum(x, np.minimum(older, old)), np.maximum(older, old))
        return np.stack([old, x], axis=-1), middle


class Deadband(Filter):
    """A backlash filter: the output trails the input by half the width, and ignores small
    reversals."""

    def __init__(self, width: float) -> None:
        self._half = width / 2

    def settled(self, x: Floats) -> Floats:
        return x[..., None].copy()

    def step(self, memory: Floats, x: Floats) -> tuple[Floats, Floats]:
        output = np.minimum(np.maximum(memory[..., 0], x - self._half), x + self._half)
        return output[..., None], output
