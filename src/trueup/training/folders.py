"""The folders of a training run, in which trueup replaces only what it wrote itself."""

import json
import re
import shutil
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from trueup.errors import TrueupError
from trueup.files import MEGABYTE, check_output, hash_of, output_file, read_text, real_path

RECORD, TRAINING = "train.json", "training"
CHECKPOINT = "checkpoint.pt"
_RUN_FILE = re.compile(r"checkpoint\.pt(\.partial)?|events\.out\.tfevents\..*")


def running_folder(out: Path) -> Path:
    """Return the folder in which a run keeps its checkpoint and curves until it ends."""
    return real_path(out).with_name(f"{real_path(out).name}.{TRAINING}")


def find_checkpoint(out: Path, resume: bool, force: bool, inputs: list[Path]) -> Path | None:
    """Check that the run's folders are free to use, and return the one to resume from, if any."""
    running = running_folder(out)
    check_output(out, force or (resume and (out / RECORD).exists()), inputs)
    found = [each for each in (running, out / TRAINING) if (each / CHECKPOINT).exists()]
    if resume and not found:
        raise TrueupError(f"Neither {running} nor {out} holds a checkpoint to resume from.")
    if running in found and not (resume or force):
        raise TrueupError(f"{running} holds an unfinished run. Give --resume, or else --force.")
    ours = running.is_dir() and all(_RUN_FILE.fullmatch(each.name) for each in running.iterdir())
    if running.exists() and not ours:
        raise TrueupError(f"{running} is needed for the run, and holds other files. Move it.")
    return found[0] if resume else None


def copy_run(source: Path, target: Path) -> None:
    """Copy a checkpoint and its curves, and nothing else that lies beside them."""
    target.mkdir(parents=True, exist_ok=True)
    for path in _files_of_run(source):
        _replace(target / path.name, path)


def remove_run(folder: Path) -> None:
    """Remove a checkpoint and its curves, and their folder if it holds nothing else."""
    for path in _files_of_run(folder):
        path.unlink()
    if folder.exists() and not any(folder.iterdir()):
        folder.rmdir()


def hashes_in(folder: Path) -> dict[str, str]:
    """Return the SHA-256 of each file, by its path within the folder."""
    files = sorted(filter(Path.is_file, folder.rglob("*")))
    return {path.relative_to(folder).as_posix(): hash_of(path) for path in files}


def update_twin(out: Path, fresh: Path) -> list[str]:
    """Bring the twin of an earlier run up to the one in `fresh`, and return any warnings.

    A file that the user has changed stays, if the new run would only write the old one again.
    Otherwise it is renamed, to make room.
    """
    earlier, new, warnings = _written_earlier(out), hashes_in(fresh), []
    for name, digest in new.items():
        present = hash_of(path) if (path := out / name).is_file() else None
        if present == digest:
            continue
        if present is not None and digest == earlier.get(name):
            warnings.append(f"{name} keeps your changes. Training used ROBOT's, without them.")
            continue
        if path.is_symlink() or (path.exists() and (not present or present != earlier.get(name))):
            spare = (path.with_name(f"{path.name}.~{number}~") for number in count(1))
            backup = path.rename(next(each for each in spare if not each.exists()))
            warnings.append(
                f"{name} was written anew. The earlier one may hold changes of yours, and is now "
                f"{backup.name}."
            )
        _replace(path, fresh / name)
    return warnings


def _written_earlier(out: Path) -> Mapping[str, str]:
    """Return the hashes of what the earlier run wrote. Without them, every file is the user's."""
    try:
        return dict(json.loads(read_text(out / RECORD, 64 * MEGABYTE))["files"])
    except (TrueupError, ValueError, LookupError, TypeError):
        return {}


def _files_of_run(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if _RUN_FILE.fullmatch(path.name)]


def _replace(path: Path, source: Path) -> None:
    with output_file(path, force=True) as draft:
        shutil.copyfile(source, draft)
