"""Writing an MCAP of JSON messages, in the schemas that Foxglove and Lichtblick know."""

import base64
import json
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

from mcap.writer import Writer

from trueup.arrays import Floats
from trueup.hardware.recording.kinematics import Row, camera_frame


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties}


_NUMBER, _INTEGER, _STRING = ({"type": kind} for kind in ("number", "integer", "string"))
_TIME = _object(sec=_INTEGER, nsec=_INTEGER) | {"title": "time"}
_TRANSFORM = _object(
    timestamp=_TIME,
    parent_frame_id=_STRING,
    child_frame_id=_STRING,
    translation=_object(**dict.fromkeys("xyz", _NUMBER)),
    rotation=_object(**dict.fromkeys("xyzw", _NUMBER)),
)
_TRANSFORMS = _object(transforms={"type": "array", "items": _TRANSFORM})
_IMAGE = _object(
    timestamp=_TIME, frame_id=_STRING, data=_STRING | {"contentEncoding": "base64"}, format=_STRING
)


class FoxgloveWriter:
    """A writer of signals, transforms and pictures, stamped with the log's time in [s]."""

    def __init__(self, file: BinaryIO, columns: Sequence[str]) -> None:
        self.writer = Writer(file)
        self.writer.start()
        self._channels: dict[str, int] = {}
        # A dotted column is nested, so that a viewer's path to it reads as the column's name.
        self._groups = {
            name: (group, rest)
            for name, (group, _, rest) in ((name, name.partition(".")) for name in columns)
            if rest and group not in columns
        }
        fields = self._nested(dict.fromkeys(columns, _NUMBER))
        for group in {group for group, _ in self._groups.values()}:
            fields[group] = _object(**fields[group])
        self._signals = _object(**fields)

    def signals(self, row: Row) -> None:
        self._add("/signals", "trueup.Signals", self._signals, row["t"], self._nested(row))

    def transforms(self, t: float, frames: Sequence[tuple[str, str]], poses: Floats) -> None:
        """Write poses of shape (frames, 7): a position in [m] and a wxyz quaternion."""
        stamp, rounded = _stamp(t), poses.round(9).tolist()
        transforms = [
            {
                "timestamp": stamp,
                "parent_frame_id": parent,
                "child_frame_id": child,
                "translation": dict(zip("xyz", pose[:3], strict=True)),
                "rotation": dict(zip("wxyz", pose[3:], strict=True)),
            }
            for (parent, child), pose in zip(frames, rounded, strict=True)
        ]
        self._add("/tf", "foxglove.FrameTransforms", _TRANSFORMS, t, {"transforms": transforms})

    def picture(self, t: float, camera: str, jpeg: bytes) -> None:
        message = {
            "timestamp": _stamp(t),
            "frame_id": camera_frame(camera),
            "data": base64.b64encode(jpeg).decode(),
            "format": "jpeg",
        }
        self._add(f"/cameras/{camera}", "foxglove.CompressedImage", _IMAGE, t, message)

    def _nested(self, flat: Mapping[str, Any]) -> dict[str, Any]:
        nested: dict[str, Any] = {}
        for name, value in flat.items():
            if name in self._groups:
                group, rest = self._groups[name]
                nested.setdefault(group, {})[rest] = value
            else:
                nested[name] = value
        return nested

    def _add(self, topic: str, kind: str, schema: dict[str, Any], t: float, message: Any) -> None:
        if topic not in self._channels:
            known = self.writer.register_schema(kind, "jsonschema", _json({"title": kind} | schema))
            self._channels[topic] = self.writer.register_channel(topic, "json", known)
        time = round(t * 1e9)
        self.writer.add_message(self._channels[topic], time, _json(message), time)


def _stamp(t: float) -> dict[str, int]:
    return dict(zip(("sec", "nsec"), divmod(round(t * 1e9), 10**9), strict=True))


def _json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()
