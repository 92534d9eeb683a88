"""Choosing the reader for a file, and turning what it returns into logs."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from trueup.errors import TrueupError
from trueup.logs.compression import plain_name, read_start
from trueup.logs.imu_table import read_imu_table
from trueup.logs.log import Log
from trueup.logs.normalise.assembly import assemble
from trueup.logs.options import ReadOptions
from trueup.logs.raw_table import RawFile
from trueup.logs.readers import bags, sage
from trueup.logs.readers.arrays import load_npy, load_npz
from trueup.logs.readers.bam import is_bam, read_bam
from trueup.logs.readers.candump import is_candump, read_candump
from trueup.logs.readers.csv_log import read_csv_log
from trueup.logs.readers.documents import episodes_of, read_document
from trueup.logs.readers.hdf5 import load_hdf5
from trueup.logs.readers.lerobot import dataset_of, read_lerobot
from trueup.logs.readers.matlab import is_binary_mat, load_matlab
from trueup.logs.readers.parquet import read_parquet
from trueup.logs.readers.records import load_json, read_json_lines
from trueup.logs.readers.torch_file import load_pickle, load_torch

FORMATS = (
    "trueup reads CSV, JSON, JSON Lines, Parquet, HDF5, pickles, .npz, .npy, .mat, .pt, ROS bags, "
    "MCAP, candump, and LeRobot's and SAGE's folders."
)
TABLES = (".csv", ".tsv")
_JSON_LINES = (".jsonl", ".ndjson")
_PARQUET = (".parquet", ".pq")
_DOCUMENTS: dict[str, Callable[[Path], Any]] = {
    ".npz": load_npz,
    **dict.fromkeys((".pt", ".pth"), load_torch),
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), load_hdf5),
    **dict.fromkeys((".pkl", ".pickle"), load_pickle),
    ".npy": load_npy,
}
OTHERS = (".json", ".npz", *_JSON_LINES, *_PARQUET, *bags.SUFFIXES, ".mat", *_DOCUMENTS, ".log")
"""The suffixes searched for besides TABLES. Of files with one stem, the earliest kind is read."""
PLAIN_TEXT = (".txt", ".dat")
_ANY_TEXT = (*PLAIN_TEXT, ".log", ".mat", ".candump", "")


def is_one_log(folder: Path) -> bool:
    """Check whether a folder is itself one recording or data set."""
    return bool(sage.is_sage_folder(folder) or bags.files_of_bag(folder) or dataset_of(folder))


def read_file(path: Path, options: ReadOptions) -> list[Log]:
    """Read the logs in a file, or in a folder that `is_one_log`."""
    suffix = plain_name(path).suffix.lower()
    if not path.is_dir():
        if suffix == ".json" or (suffix in _JSON_LINES and read_start(path).startswith(b"[")):
            return _read_json(path, options)
        if suffix in _DOCUMENTS:
            return _document_logs(path, _DOCUMENTS[suffix](path), options)
        if suffix in _ANY_TEXT and is_binary_mat(read_start(path)):
            return _document_logs(path, load_matlab(path), options)
    return assemble(_read_raw(path, options), options)


def read_imu_file(path: Path, options: ReadOptions) -> list[Log]:
    """Read a file as `read_file` does, but leave a CSV's readings in their own units."""
    suffix = plain_name(path).suffix.lower()
    if path.is_dir() or suffix not in (*TABLES, *_ANY_TEXT) or is_binary_mat(read_start(path)):
        return read_file(path, options)
    return read_imu_table(path, options)


def _read_raw(path: Path, options: ReadOptions) -> RawFile:
    suffix = plain_name(path).suffix.lower()
    if (path.is_dir() or suffix in _PARQUET) and (root := dataset_of(path)):
        return read_lerobot(path, root, options)
    if path.is_dir():
        return sage.read_sage(path) if sage.is_sage_folder(path) else bags.read_bag(path)
    if path.name in (*sage.FILES, "event.csv") and sage.is_sage_folder(path.parent):
        raise TrueupError(f"{path}: is one part of a SAGE recording. Give its folder instead.")
    if suffix in bags.SUFFIXES:
        return bags.read_bag(path)
    if suffix in _JSON_LINES:
        return read_json_lines(path)
    if suffix in _PARQUET:
        return _read_parquet(path)
    if suffix in TABLES:
        return read_csv_log(path, options)
    if suffix not in _ANY_TEXT:
        raise TrueupError(f"{path}: not a known kind of log. {FORMATS}")
    start = read_start(path)
    if is_candump(start):
        return read_candump(path)
    return read_json_lines(path) if start.startswith(b'{"') else read_csv_log(path, options)


def _document_logs(path: Path, document: Any, options: ReadOptions) -> list[Log]:
    """Return the log in a nested document, or one log for each of its episodes."""
    if not (episodes := episodes_of(document)):
        return assemble(read_document(path, document, options), options)
    return [
        replace(log, name=f"{log.name}-{name}", is_piece=True)
        for name, episode in episodes.items()
        for log in assemble(read_document(path, episode, options), options)
    ]


def _read_parquet(path: Path) -> RawFile:
    raw = read_parquet(path)
    if {"observation.state[0]", "frame_index"} <= raw.tables[0].columns.keys():
        raise TrueupError(
            f"{path}: holds LeRobot's frames, whose joints are named in meta/info.json. Give the "
            "data set's folder."
        )
    return raw


def _read_json(path: Path, options: ReadOptions) -> list[Log]:
    document: Any
    try:
        document = load_json(path)
    except TrueupError as error:
        if "Extra data" not in str(error):
            raise
        return assemble(read_json_lines(path), options)
    if is_bam(document):
        return [read_bam(path, document).renamed(options.rename)]
    return _document_logs(path, document, options)
