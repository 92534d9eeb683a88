"""Finding and copying the files, other than the model, that a robot.toml names."""

import shutil
from pathlib import Path
from typing import Any

from trueup.errors import TrueupError
from trueup.robot import residual
from trueup.robot.mjcf.model_files import refuse_existing
from trueup.robot.robot import Robot


def referenced_file(robot: Robot, name: str) -> Path:
    """Resolve a path in robot.toml to a file that exists."""
    path = robot.folder / name.replace("\\", "/")
    if not path.is_file():
        table = "log" if name == robot.config.log.calibration else "policy"
        raise TrueupError(f"{path}: no such file, but robot.toml names it under [{table}].")
    return path


def referenced_files(robot: Robot) -> dict[str, Path]:
    """Resolve the policy, its configs, its terms' code and LeRobot's calibration, by path."""
    policy = robot.config.policy
    code = [term.function.rpartition(":")[0] for term in policy.observations or () if term.function]
    names = [*([] if policy.file is None else [policy.file]), *policy.sources, *code]
    names += filter(None, [robot.config.log.calibration])
    return {name: referenced_file(robot, name) for name in names}


def copy_referenced_files(robot: Robot, folder: Path, document: Any) -> None:
    """Copy the files into `folder`, and point robot.toml's tomlkit `document` at the copies."""
    copies: dict[str, str] = {}
    for index, (name, path) in enumerate(referenced_files(robot).items()):
        copy = path.name if path.name not in copies.values() else f"{index}-{path.name}"
        # PyTorch's exporter keeps the weights in a second file, which the first names.
        weights = path.with_name(f"{path.name}.data")
        files = {copy: path} | ({weights.name: weights} if weights.is_file() else {})
        for target, source in files.items():
            refuse_existing([folder / target])
            shutil.copyfile(source, folder / target)
        copies[name] = copy
    table = document.get("policy", {})
    if "file" in table:
        table["file"] = copies[table["file"]]
    for index, name in enumerate(table.get("sources", [])):
        table["sources"][index] = copies[name]
    for term in table.get("observations", []):
        if not isinstance(term, str) and "function" in term:
            file, _, function = term["function"].rpartition(":")
            term["function"] = f"{copies[file]}:{function}"
    if calibration := robot.config.log.calibration:
        document["log"]["calibration"] = copies[calibration]
    _write_residual(robot, folder, document)


def _write_residual(robot: Robot, folder: Path, document: Any) -> None:
    """Write the residual network from memory, since one that was just fitted has no file."""
    if robot.residual is None:
        document.pop("residual", None)
        return
    refuse_existing([path := folder / residual.FILE])
    path.write_text(robot.residual.text(robot.joints), encoding="utf-8")
    document["residual"] = residual.FILE
