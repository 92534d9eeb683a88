"""Loading a user's own Python function as an observation term."""

import runpy
from collections.abc import Callable

import numpy as np

from trueup.arrays import Floats, Ints
from trueup.errors import TrueupError, suggestion
from trueup.policy.terms import Tick
from trueup.robot.config.policy_config import TermConfig
from trueup.robot.referenced_files import referenced_file
from trueup.robot.robot import Robot


def load_function(robot: Robot, reference: str) -> Callable[[Tick, TermConfig, Ints], Floats]:
    """Load the function that `file.py:name` names, if the user has chosen to trust its code."""
    file, _, name = reference.rpartition(":")
    if not file:
        raise TrueupError(f"`function` must be file.py:name, not '{reference}'.")
    path = referenced_file(robot, file)
    if not robot.trusts_code:
        raise TrueupError(
            f"an observation term would run the Python in {path}. If you trust that file, add "
            "--trust-code, or in Python load_robot(..., trust_code=True)."
        )
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        raise TrueupError(f"{path} fails to load: {error!r}") from error
    function = names.get(name)
    if not callable(function):
        known = [key for key, value in names.items() if callable(value)]
        raise TrueupError(f"{path} has no function '{name}'. {suggestion(name, known)}")

    def read(tick: Tick, config: TermConfig, _: Ints) -> Floats:
        try:
            values = np.asarray(function(tick), dtype=float)
        except Exception as error:
            raise TrueupError(f"{path}: {name} fails: {error!r}") from error
        if values.shape != (len(tick.time), config.size):
            raise TrueupError(
                f"{path}: {name} returns shape {values.shape}, not (count, size) = "
                f"({len(tick.time)}, {config.size})."
            )
        return values

    return read
