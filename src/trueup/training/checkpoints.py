"""What a run keeps on disk as it goes: its checkpoint, and its curves for TensorBoard."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch.utils.tensorboard import SummaryWriter

from trueup.errors import TrueupError
from trueup.training.learner import Learner

FORMAT = 1
NAME = "checkpoint.pt"


def read_checkpoint(folder: Path, fingerprint: str) -> dict[str, Any]:
    """`fingerprint` stands for all that must not change within a run."""
    path = folder / NAME
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        version, its_fingerprint = int(state["format"]), state["fingerprint"]
    except (
        OSError,
        RuntimeError,
        EOFError,
        pickle.UnpicklingError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise TrueupError(
            f"{path}: not a checkpoint, or a damaged one. Start again with --force."
        ) from error
    if version > FORMAT:
        raise TrueupError(f"{path}: is in format {version}. Upgrade trueup.")
    if its_fingerprint != fingerprint:
        raise TrueupError(
            f"{path}: is of another policy, task or seed. Resume with the same command, or start "
            "again with --force."
        )
    return dict(state)


class Journal:
    def __init__(self, folder: Path, fingerprint: str, first_iteration: int) -> None:
        self._folder, self._fingerprint = folder, fingerprint
        folder.mkdir(parents=True, exist_ok=True)
        self._curves = SummaryWriter(str(folder), purge_step=first_iteration + 1, flush_secs=10)

    def plot(self, iteration: int, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            self._curves.add_scalar(name, value, iteration)

    def save(self, learner: Learner, seconds: float) -> None:
        """A kill at any moment leaves the last whole checkpoint in place."""
        own = {"format": FORMAT, "fingerprint": self._fingerprint, "seconds": seconds}
        partial = self._folder / f"{NAME}.partial"
        torch.save(own | learner.state(), partial)
        partial.replace(self._folder / NAME)

    def close(self) -> None:
        self._curves.close()
