"""Merging the files of one run into one log, and aligning their clocks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueup.arrays import Floats
from trueup.logs.log import VECTORS, Channel, Log, quantity_of
from trueup.logs.options import ConfigHint, line
from trueup.logs.units import unit_of
from trueup.signals.alignment import ClockMap, estimate_clock
from trueup.signals.rotations import body_rates, continuous
from trueup.signals.sampling import interpolate

_MAX_CANDIDATES = 8
_OVERLAP = 0.8
_WALL_CLOCK = 1e8
"""Times above this, in [s], are dates. Clocks that count from 0 may overlap by chance."""
_COMMANDS = ("target", "dtarget", "feedforward", "a")
_LATENCY = 0.05
"""A smaller offset, in [s], may be the sensor's latency, and must not move the commands."""
_OF_THE_BASE = ("imu_q", "gyro", "acc", "vel", "pos")


@dataclass(frozen=True)
class _Alignment:
    mapping: ClockMap
    description: str
    by_motion: bool = False


def join_streams(logs: Sequence[Log], offsets: Mapping[str, float]) -> list[Log]:
    """Merge each file without joint angles, such as an IMU's, into the log of its run.

    Args:
        logs: The logs as they were read.
        offsets: The time in [s] to add to a file's clock, by its name with or without the suffix.
    """
    streams = [log for log in logs if log.path and _is_a_stream(log, offsets)]
    if len(streams) == len(logs) > 1:
        streams = streams[1:] if _are_disjoint(streams) else []
    joined = {log: log for log in logs if log not in streams}
    mains = [log for log in joined if log.path]
    for stream in streams:
        found = {x: p for x in _candidates(stream, mains) if (p := _align(stream, x, offsets))}
        found = {log: x for log, x in found.items() if x.by_motion} or found
        if len({log.path for log in found}) == 1:
            joined |= {log: _joined(joined[log], stream, x) for log, x in found.items()}
        else:
            joined[stream] = _unjoined(stream) if mains else stream
    return [joined[log] for log in logs if log in joined]


def on_the_joints_clock(log: Log) -> Log:
    """Resample the base's readings at the times of the angles, over the span that all cover."""
    t = log.clock
    tables = {x: table for x in _OF_THE_BASE if (table := _vector(log, x)) and table[0] is not t}
    if not tables or not log.has_quantity("q"):
        return log
    # A slow stream may begin one of its own periods late.
    spans = [
        (x[0] - 1.5 * (step := np.median(np.diff(x))), x[-1] + 1.5 * step)
        for x, _ in tables.values()
    ]
    start, stop = max(span[0] for span in spans), min(span[1] for span in spans)
    inside = (t >= start) & (t <= stop)
    warnings = log.warnings
    if inside.mean() < 0.5:
        names = ", ".join(tables)
        warning = f"{log.name}: {names} cover under half of the angles' time, and were left out."
        kept = {name: x for name, x in log.channels.items() if quantity_of(name) not in tables}
        return replace(log, channels=kept, warnings=(*warnings, warning))
    if not inside.all():
        if (lost := np.ptp(t) - np.ptp(t[inside])) > 0.5:
            warnings += (f"{log.name}: {lost:.1f} s that not every stream covers were left out.",)
        log = log.between(*t[inside][[0, -1]])
    t, channels = log.clock, dict(log.channels)
    for quantity, (own, values) in tables.items():
        moved = interpolate(own, continuous(values) if quantity == "imu_q" else values, t)
        if quantity == "imu_q":
            length = np.interp(t, own, np.linalg.norm(values, axis=1))
            moved *= (length / np.maximum(np.linalg.norm(moved, axis=1), 1e-12))[:, None]
        channels |= {n: Channel(t, x) for n, x in zip(VECTORS[quantity], moved.T, strict=True)}
    return replace(log, channels=channels, warnings=warnings)


def _known(log: Log) -> set[str]:
    return {name for name in log.channels if unit_of(name)}


def _stated(log: Log, offsets: Mapping[str, float]) -> float | None:
    names = (log.path.name if log.path else "", log.name)
    return next((offsets[name] for name in names if name in offsets), None)


def _is_a_stream(log: Log, offsets: Mapping[str, float]) -> bool:
    return _stated(log, offsets) is not None or (bool(_known(log)) and not log.has_quantity("q"))


def _are_disjoint(logs: Sequence[Log]) -> bool:
    return sum(len(_known(log)) for log in logs) == len(set().union(*map(_known, logs)))


def _candidates(stream: Log, mains: Sequence[Log]) -> list[Log]:
    """Return the logs in a stream's folder whose names have most in common with its own."""

    def parts(log: Log) -> tuple[object, set[str]]:
        assert log.path is not None
        return log.path.absolute().parent, set(re.findall(r"\d+|[^\W\d_]+", log.path.stem.lower()))

    folder, words = parts(stream)

    def similarity(log: Log) -> tuple[bool, bool, int]:
        own_folder, own = parts(log)
        in_time = log.clock[0] > _WALL_CLOCK and _overlap(log, stream) > 0
        return own_folder == folder, in_time, len(own & words)

    best = max(map(similarity, mains), default=None)
    return [log for log in mains if similarity(log) == best][:_MAX_CANDIDATES]


def _overlap(main: Log, stream: Log) -> float:
    """Return the time in [s] that two logs both cover."""
    return float(min(main.clock[-1], stream.clock[-1]) - max(main.clock[0], stream.clock[0]))


def _align(stream: Log, main: Log, offsets: Mapping[str, float]) -> _Alignment | None:
    if (stated := _stated(stream, offsets)) is not None:
        return _Alignment(ClockMap(stated), "")
    commands = any(stream.has_quantity(quantity) for quantity in _COMMANDS)
    for (t, values), (own_t, own) in _shared_motion(main, stream):
        if (found := estimate_clock(t, values, own_t, own)) is None:
            continue
        largest = np.abs(found(own_t[[0, -1]]) - own_t[[0, -1]]).max()
        uncertainty = f"to within about {max(1e3 * found.uncertainty, 1):.0f} ms"
        if largest < max(found.uncertainty, _LATENCY if commands else 0.001):
            return _Alignment(
                ClockMap(), f"as it is, since their motion agrees {uncertainty}", True
            )
        return _Alignment(
            found, f"and moved by {found.description}, by their shared motion, {uncertainty}", True
        )
    spans = np.ptp(main.clock), np.ptp(stream.clock)
    wanted = _OVERLAP * (min(spans) if main.clock[0] > _WALL_CLOCK else max(spans))
    if _known(stream) - _known(main) and _overlap(main, stream) >= wanted:
        why = "moving commands would hide their delay" if commands else "no shared motion times it"
        return _Alignment(ClockMap(), f"with its times as they are, since {why}")
    return None


def _shared_motion(main: Log, stream: Log) -> Iterator[list[tuple[Floats, Floats]]]:
    """Yield pairs of signals that may move together, the most direct first, but never commands."""
    for own, other in (
        (_angular_velocity, _angular_velocity),
        (_joint_speeds, _joint_speeds),
        (_joint_speeds, _angular_velocity),
        (_angular_velocity, _joint_speeds),
        (_accelerations, _accelerations),
        (_velocity, _velocity),
    ):
        if (first := own(main)) and (second := other(stream)):
            yield [first, second]


def _table(log: Log, names: Sequence[str]) -> tuple[Floats, Floats] | None:
    if not names or not all(name in log.channels for name in names):
        return None
    channels = [log.channels[name] for name in names]
    if len(t := channels[0].t) < 3:
        return None
    return t, np.column_stack(
        [c.values if c.t is t else np.interp(t, c.t, c.values) for c in channels]
    )


def _vector(log: Log, quantity: str) -> tuple[Floats, Floats] | None:
    return _table(log, VECTORS[quantity])


def _derivative(table: tuple[Floats, Floats] | None) -> tuple[Floats, Floats] | None:
    if table is None:
        return None
    t, rows = np.unique(table[0], return_index=True)
    return (t[1:] + t[:-1]) / 2, np.diff(table[1][rows], axis=0) / np.diff(t)[:, None]


def _joint_speeds(log: Log) -> tuple[Floats, Floats] | None:
    """Differentiate the angles, because a logged speed is often filtered and therefore late."""
    return _derivative(_table(log, [name for name in log.channels if quantity_of(name) == "q"]))


def _angular_velocity(log: Log) -> tuple[Floats, Floats] | None:
    if (gyro := _vector(log, "gyro")) or not (attitude := _vector(log, "imu_q")):
        return gyro
    t, rows = np.unique(attitude[0], return_index=True)
    return (t[1:] + t[:-1]) / 2, body_rates(t, attitude[1][rows])


def _accelerations(log: Log) -> tuple[Floats, Floats] | None:
    return _vector(log, "acc") or _derivative(_joint_speeds(log))


def _velocity(log: Log) -> tuple[Floats, Floats] | None:
    return _derivative(_vector(log, "pos")) or _vector(log, "vel") or _joint_speeds(log)


def _joined(main: Log, stream: Log, alignment: _Alignment) -> Log:
    """Add a stream's channels to a log. One that both have gets a prefix, as in `head.gyro_x`."""
    assert stream.path is not None
    clocks = {id(channel.t): alignment.mapping(channel.t) for channel in stream.channels.values()}
    taken = {quantity_of(name) for name in stream.channels if name in main.channels}
    channels = {
        f"{stream.name}.{name}" if quantity_of(name) in taken else name: Channel(
            clocks[id(x.t)], x.values
        )
        for name, x in stream.channels.items()
    }
    warnings = [*main.warnings, *stream.warnings]
    if alignment.description:
        reason = f"{stream.path.name} is of the same run as {main.name}. It was joined "
        reason += alignment.description
        offset = round(float(alignment.mapping(stream.clock[:1])[0] - stream.clock[0]), 4)
        warnings.append(ConfigHint("log.offsets", stream.path.name, offset, reason).warning)
    return replace(
        main,
        channels={**main.channels, **channels},
        warnings=tuple(dict.fromkeys(warnings)),
        guesses=tuple(dict.fromkeys([*main.guesses, *stream.guesses])),
        streams=(*main.streams, stream.path),
    )


def _unjoined(stream: Log) -> Log:
    assert stream.path is not None
    setting = line("log.offsets", stream.path.name, 0.0)
    warning = (
        f"{stream.path.name} has no joint angles, and neither its motion nor its times match just "
        f"one other log. To join it, give only its run, and the seconds to add to its times, as "
        f"{setting}."
    )
    return replace(stream, warnings=(*stream.warnings, warning))
