"""What a run keeps on disk as it goes: its checkpoint, and its curves for TensorBoard."""

import pickle
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from trueup.errors import TrueupError
from trueup.training.ppo import PpoTrainer

FORMAT = 1
NAME = "checkpoint.pt"
_AFRESH = "To start again, remove it. `train --force`, without `--resume`, does that."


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
        raise TrueupError(f"{path}: not a checkpoint, or a damaged one. {_AFRESH}") from error
    if version > FORMAT:
        raise TrueupError(f"{path}: is in format {version}. Upgrade trueup.")
    if its_fingerprint != fingerprint:
        raise TrueupError(
            f"{path}: is of another policy, task or seed. Resume with the same command. {_AFRESH}"
        )
    return dict(state)


class CheckpointWriter:
    def __init__(self, folder: Path, fingerprint: str, first_iteration: int) -> None:
        self._folder, self._fingerprint = folder, fingerprint
        folder.mkdir(parents=True, exist_ok=True)
        # A SummaryWriter would put the computer's name into that of the file.
        self._curves = RecordWriter((folder / f"events.out.tfevents.{time.time_ns()}").open("xb"))
        self._write(file_version="brain.Event:2")
        # This hides what a killed run had plotted beyond its checkpoint.
        self._write(step=first_iteration + 1, session_log=SessionLog(status=SessionLog.START))

    def plot(self, iteration: int, figures: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=name, simple_value=x) for name, x in figures.items()]
        self._write(step=iteration, summary=Summary(value=values))

    def save(self, learner: PpoTrainer, seconds: float) -> None:
        """A kill at any moment leaves the last whole checkpoint in place."""
        own = {"format": FORMAT, "fingerprint": self._fingerprint, "seconds": seconds}
        partial = self._folder / f"{NAME}.partial"
        torch.save(own | learner.state(), partial)
        partial.replace(self._folder / NAME)

    def close(self) -> None:
        self._curves.close()

    def _write(self, **fields: Any) -> None:
        self._curves.write(Event(wall_time=time.time(), **fields).SerializeToString())
        self._curves.flush()
