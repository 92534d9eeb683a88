"""The rule by which a log rules a fault out, and the statistics of faults that are counted."""

import numpy as np
from scipy.special import gammaincinv

from trueup.diagnosis.check_output import CheckOutput

NOTABLE_FRACTION, MIN_EVENTS = 0.005, 4
"""Events such as overruns are reported if there are this many, and in this fraction of the rows."""
_POWER = 0.95
"""The chance with which a fault of the stated size is found."""


def resolved(code: str, size: float, harmful: float, needs: str) -> CheckOutput:
    """Mark a code as checked if a fault of twice the harmful size would have been found.

    Args:
        code: A key of `FAULTS`.
        size: The least size that this log would have shown, in the code's unit.
        harmful: The least size that counts as a fault, in the same unit.
        needs: The log to ask for otherwise.
    """
    if size > 2 * harmful:
        return CheckOutput(needs={code: needs})
    return CheckOutput(checked={code}, resolution={code: float(size)})


def is_notable(count: int, trials: int, notable: float = NOTABLE_FRACTION) -> bool:
    """Return whether so many events among so many trials are worth a finding."""
    return bool(count >= MIN_EVENTS and count > notable * trials)


def least_fraction(trials: int, notable: float = NOTABLE_FRACTION, visible: float = 1.0) -> float:
    """Return the least chance of an event at which its Poisson count is likely to be notable.

    `visible` is the fraction of the trials in which an event would be recognised.
    """
    needed = max(MIN_EVENTS, int(notable * trials) + 1)
    return float(gammaincinv(needed, _POWER) / (trials * visible)) if trials * visible else np.inf
