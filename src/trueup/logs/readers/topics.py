"""Turning a bag's messages into one table for each topic, with PlotJuggler's column names."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from trueup.arrays import Floats
from trueup.errors import TrueupError, listing
from trueup.logs.limits import MAX_COLUMNS
from trueup.logs.raw_table import RawFile, RawTable
from trueup.logs.readers.records import Records, flattened
from trueup.signals.alignment import ClockMap, lower_envelope

_LONGEST_LIST = 256
"""A message with a longer list is an image, a scan or a map."""
_LAG = (-0.005, 0.1)
"""The range of delays in [s] from a stamp to the receipt of a message on the same computer."""
_UNUSED = ("header", "layout", "child_frame_id", "interface_names")
_OF_A_POINT = {"positions": "position", "velocities": "velocity", "effort": "effort"}


@dataclass
class _Topic:
    records: Records
    received: "array[float]" = field(default_factory=lambda: array("d"))
    stamps: "array[float]" = field(default_factory=lambda: array("d"))


class TopicTables:
    """Collects the messages of one bag by topic."""

    def __init__(self, raw: RawFile) -> None:
        self._read_raw = raw
        self._topics: dict[str, _Topic] = {}
        self.skipped: dict[str, str] = {}
        """For each topic that is left out, the reason."""

    def add(self, topic: str, received: float, message: Any) -> None:
        """Add a message of plain dicts and lists, which was `received` at a time in [s]."""
        if not isinstance(message, dict):
            self.skipped[topic] = "holds no fields"
            return
        own = self._topics.get(topic) or _Topic(Records(self._read_raw.path))
        stamp = _seconds(message.get("header"), "stamp")
        for ahead, fields in _timed_fields(message):
            if (kept := _signal_fields(fields, 1)) is None:
                self.skipped[topic] = "is too large for a signal"
                return
            own.records.add(flattened(self._read_raw.path, kept, "/", topic))
            own.received.append(received + ahead)
            own.stamps.append(stamp + ahead if stamp > 0 else np.nan)
            self._topics[topic] = own
        if len(self._topics) > MAX_COLUMNS:
            raise TrueupError(f"{self._read_raw.path}: has over the limit of {MAX_COLUMNS} topics.")

    def finish(self) -> None:
        """Add the tables to the raw file, all on the clock of the joints' stamps."""
        raw = self._read_raw
        found = {name: x for name, x in self._topics.items() if name not in self.skipped}
        numeric = {name: _numeric(topic.records.columns()) for name, topic in found.items()}
        names = sorted((x for x in found if numeric[x]), key=lambda x: _precedence(numeric[x]))
        if not names:
            reasons = listing(f"{topic} {why}" for topic, why in self.skipped.items())
            raise TrueupError(
                f"{raw.path}: has no topic of numbers{' (' * bool(reasons)}{reasons}"
                f"{')' * bool(reasons)}. Record /joint_states and the joints' commands."
            )
        to_ours = self._recorder_to_reference({name: found[name] for name in names})
        for name in names:
            received = to_ours(np.asarray(found[name].received))
            t = self._times(name, np.asarray(found[name].stamps), received)
            columns = numeric[name]
            if t is not received:
                columns[f"{name}/lag"] = pl.Series(received - t)
            order = np.argsort(t, kind="stable")
            raw.tables.append(RawTable({x: c.gather(order) for x, c in columns.items()}, t[order]))
        if unread := [f"{x} {why}" for x, why in self.skipped.items() if why]:
            raw.warnings.append(f"Topics that were left out: {listing(unread, 4)}.")

    def _recorder_to_reference(self, topics: dict[str, _Topic]) -> ClockMap:
        for name, topic in topics.items():
            stamps, received = np.asarray(topic.stamps), np.asarray(topic.received)
            if _is_a_clock(stamps, received):
                if _is_same_clock(received - stamps):
                    break
                mapping = lower_envelope(stamps, received).inverse()
                self._read_raw.warnings.append(
                    f"The recorder's clock is {-mapping.offset:+.4g} s from that of {name}. "
                    "Messages without stamps were moved by that, so a command delay lacks the "
                    f"least time that {name} took to arrive."
                )
                return mapping
        return ClockMap()

    def _times(self, name: str, stamps: Floats, received: Floats) -> Floats:
        if not _is_a_clock(stamps, received):
            return received
        if _is_same_clock(received - stamps):
            return stamps
        mapping = lower_envelope(stamps, received)
        self._read_raw.warnings.append(
            f"{name} is stamped by another clock, and was moved by {mapping.description} to when "
            "its quickest messages arrived."
        )
        return mapping(stamps)


def _seconds(fields: Any, key: str) -> float:
    time = fields.get(key) if isinstance(fields, dict) else None
    if not isinstance(time, dict):
        return 0.0
    parts: list[Any] = [time.get("sec", 0), time.get("nanosec", time.get("nsec", 0))]
    return parts[0] + parts[1] / 1e9 if all(isinstance(x, int | float) for x in parts) else 0.0


def _timed_fields(message: dict[str, Any]) -> Iterator[tuple[float, dict[str, Any]]]:
    """Yield a message's fields with their delay in [s], once for each point of a trajectory."""
    names, points = message.get("joint_names"), message.get("points")
    if isinstance(names, list) and isinstance(points, list):
        for point in points:
            # A stream of single points is a stream of targets, each in force on arrival.
            ahead = _seconds(point, "time_from_start") if len(points) > 1 else 0.0
            yield ahead, {"command": _named_point(names, point)}
        return
    if isinstance(names, list):
        parts = {k: x for k, x in message.items() if isinstance(x, dict) and "positions" in x}
        message = message | {key: _named_point(names, point) for key, point in parts.items()}
    for key in ("orientation", "angular_velocity", "linear_acceleration"):
        covariance = message.get(f"{key}_covariance")
        if isinstance(covariance, list) and covariance[:1] == [-1]:
            message = {name: x for name, x in message.items() if name != key}
    yield 0.0, message


def _named_point(names: list[Any], point: Any) -> dict[str, Any]:
    fields = point if isinstance(point, dict) else {}
    return {"name": names} | {new: fields.get(old) for old, new in _OF_A_POINT.items()}


def _signal_fields(fields: dict[str, Any], depth: int) -> dict[str, Any] | None:
    """Drop the fields that no analysis reads, or return None if the message is not a signal."""
    kept = {}
    for key, value in fields.items():
        if isinstance(value, list) and len(value) > _LONGEST_LIST:
            return None
        if key not in _UNUSED and not key.endswith("covariance"):
            kept[key] = (
                _signal_fields(value, depth + 1) if isinstance(value, dict) and depth < 4 else value
            )
    return kept


def _numeric(columns: dict[str, pl.Series]) -> dict[str, pl.Series]:
    """Drop text, and the columns that ROS fills with NaN because they are not measured."""
    numeric = {raw_name: x for raw_name, x in columns.items() if x.dtype != pl.String}
    unmeasured = (raw_name for raw_name in numeric if raw_name.endswith(("/effort", "/velocity")))
    blank = {raw_name for raw_name in unmeasured if numeric[raw_name].is_nan().all()}
    return {raw_name: x for raw_name, x in numeric.items() if raw_name not in blank}


def _precedence(columns: dict[str, pl.Series]) -> tuple[bool, bool]:
    angles = [raw_name for raw_name in columns if raw_name.endswith("/position")]
    return not angles, not any("state" in raw_name for raw_name in angles)


def _is_a_clock(stamps: Floats, received: Floats) -> bool:
    """Check that the stamps are all there, advance and do not restart."""
    if len(stamps) < 2 or not np.isfinite(stamps).all() or np.diff(stamps).min() < -1:
        return False
    return bool(np.mean(np.diff(stamps) == 0) < 0.9 and np.ptp(received) > 0 and np.ptp(stamps) > 0)


def _is_same_clock(lags: Floats) -> bool:
    least = [np.quantile(part, 0.1) for part in np.array_split(lags, 2)]
    return all(_LAG[0] <= lag <= _LAG[1] for lag in least)
