"""The log of which bring-up tiers have passed, and for which configuration."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from trueup.errors import TrueupError
from trueup.files import MEGABYTE, read_bytes
from trueup.redaction import without_folders
from trueup.robot.load import changed_values
from trueup.robot.referenced_files import referenced_files
from trueup.robot.robot import Robot

FORMAT = 1
TIERS = ("loop", "rest", "frames", "joints", "shadow", "suspended", "tethered", "free")
MANUAL_TIERS = ("rest", "frames", "joints")
"""The tiers that need no policy, and so stay valid when the policy changes."""
_CALIBRATION = {"calibration", "imu", "imus", "cameras"}
_POLICY = {"policy", "task", "filters", "limits", "safety"}
_ROBOT = {"base", "touch", "objects", "servo", "parameters"}


@dataclass(frozen=True, kw_only=True)
class Hashes:
    """The SHA-256 of each part of a configuration. Comments and folders do not affect them."""

    robot: str
    """It covers the model's XML, the joints, the home pose and every parameter."""
    calibration: str
    """It includes the sensors' sites and frames."""
    policy: str
    """It covers the policy's files and contract, and the task, filters, limits and safety."""
    driver: str


def hashes_of(robot: Robot, driver: object) -> Hashes:
    """Hash a robot's configuration, and the `identity` of its drivers."""

    def table(keys: set[str]) -> dict[str, Any]:
        # Defaults are left out, so that a key added in a later release changes no hash.
        return robot.config.model_dump(mode="json", include=keys, exclude_defaults=True)

    files = referenced_files(robot) if robot.config.policy.file is not None else {}
    weights = [path.with_name(f"{path.name}.data") for path in files.values()]
    policy = table(_POLICY)
    for key in ("file", "sources"):
        policy.get("policy", {}).pop(key, None)
    for encoder in policy.get("policy", {}).get("encoders", {}).values():
        del encoder["file"]
    model = [robot.model.path, *robot.model.files().documents]
    network = {} if robot.residual is None else {"residual": robot.residual.digest}
    values: dict[str, object] = {**changed_values(robot), **network}
    return Hashes(
        robot=_digest([table(_ROBOT), robot.joints, robot.home.tolist(), values], model),
        calibration=_digest(table(_CALIBRATION)),
        policy=_digest(policy, [*files.values(), *weights]),
        driver=_digest(driver),
    )


def _digest(settings: object, files: Iterable[Path] = ()) -> str:
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode())
    for path in filter(Path.is_file, files):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


class BringupLog:
    """A file with a line for each attempt at a tier and each override. The last attempt counts."""

    def __init__(self, folder: Path, hashes: Hashes) -> None:
        self.path, self._hashes = folder / "tiers.jsonl", asdict(hashes)

    def not_passed(self, tiers: Iterable[str]) -> dict[str, str]:
        """Return the tiers that have not passed for this configuration, each with the reason."""
        entries = self._entries()
        return {tier: why for tier in tiers if (why := self._reason(tier, entries))}

    def _reason(self, tier: str, entries: list[dict[str, Any]]) -> str | None:
        parts = [part for part in self._hashes if not (part == "policy" and tier in MANUAL_TIERS)]
        tries = [
            (entry, [part for part in parts if entry["hashes"].get(part) != self._hashes[part]])
            for entry in entries
            if entry.get("tier") == tier and "passed" in entry
        ]
        if same := [entry for entry, changed in tries if not changed]:
            return None if same[-1]["passed"] is True else "failed"
        changes = [changed for entry, changed in reversed(tries) if entry["passed"] is True]
        return (
            f"passed with another {' and '.join(min(changes, key=len))}" if changes else "not run"
        )

    def note(self, entry: Mapping[str, object]) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        entry = without_folders(dict(entry))
        line = json.dumps({"format": FORMAT, "time": now, **entry, "hashes": self._hashes})
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+b") as file:
                file.seek(max(file.tell() - 1, 0))
                torn = file.read(1) not in (b"", b"\n")
                file.write(b"\n" * torn + line.encode() + b"\n")
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise TrueupError(f"{self.path}: cannot be written ({error.strerror}).") from error

    def _entries(self) -> list[dict[str, Any]]:
        lines = read_bytes(self.path, 64 * MEGABYTE).splitlines() if self.path.exists() else []
        entries: list[dict[str, Any]] = []
        for line in filter(bytes.strip, lines):
            try:
                entry = json.loads(line)
                newer = entry["format"] > FORMAT
                entry["hashes"] = dict(entry["hashes"])
            except (ValueError, TypeError, KeyError, RecursionError):
                # It may have held a failure, so nothing before it can be trusted.
                entries.clear()
                continue
            if newer:
                raise TrueupError(f"{self.path}: is in format {entry['format']}. Upgrade trueup.")
            entries.append(entry)
        return entries
