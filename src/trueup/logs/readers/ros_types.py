"""Decoding ROS messages with rosbags, from the definitions that a bag carries."""

import re
from collections.abc import Callable
from dataclasses import is_dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from trueup.errors import TrueupError
from trueup.logs.limits import MAX_COLUMNS, MAX_NESTING

Decoder = Callable[[bytes], Any]
_NOT_SIGNALS = re.compile(
    r"(tf2?_msgs|rcl_interfaces|rosgraph_msgs|rosbag2_interfaces|diagnostic_msgs|lifecycle_msgs"
    r"|visualization_msgs|statistics_msgs|dynamic_reconfigure|actionlib_msgs|foxglove_msgs)/.*"
    r"|.*/(\w*Image|CameraInfo|PointCloud2?|LaserScan|OccupancyGrid|Path|String)"
)
_IDENTIFIER = re.compile(r"[A-Za-z]\w*(/[A-Za-z]\w*)*", re.ASCII)
_LONGEST_DEFINITION = 100_000
_LONGEST_ARRAY = 257


def require(path: Path, package: str) -> None:
    """Refuse a file if a package of the ros extra is not installed."""
    if not find_spec(package):
        raise TrueupError(f"{path}: needs the ros extra. In trueup's clone: pip install '.[ros]'")


def decoder(kind: str, definition: str, *, ros1: bool) -> Decoder | str:
    """Return a message type's decoder, or the reason why it has none, or "" if it is no signal."""
    from rosbags.typesys import Stores, TypesysError, get_typestore

    kind = re.sub(r"^(\w+)/(\w+)$", r"\1/msg/\2", kind)
    if _NOT_SIGNALS.fullmatch(kind):
        return ""
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.LATEST)
    if kind not in store.types:
        if not definition.strip():
            return f"is a {kind}, which the bag does not define"
        try:
            store.register(_checked_types(kind, definition, store.fielddefs))
        except (TypesysError, ValueError, KeyError, SyntaxError, RecursionError, AssertionError):
            return f"has a definition of {kind:.80} that cannot be used"
    decode = store.deserialize_ros1 if ros1 else store.deserialize_cdr
    return lambda data: _plain(decode(data, kind))


def _checked_types(kind: str, definition: str, known: dict[str, Any]) -> dict[str, Any]:
    """Parse a definition. rosbags compiles it to Python, so only plain names pass, and no
    constants."""
    from rosbags.typesys import get_types_from_idl, get_types_from_msg

    if len(definition) > _LONGEST_DEFINITION:
        raise ValueError
    parsed: dict[str, Any] = {}
    if re.search(r"^\s*module \w+", definition, re.MULTILINE):
        for part in re.split(r"^=+\nIDL: .*\n", definition, flags=re.MULTILINE):
            parsed |= get_types_from_idl(part) if part.strip() else {}
    else:
        parsed |= get_types_from_msg(definition, kind)
    types: dict[str, Any] = {
        name: ([], fields) for name, (_, fields) in parsed.items() if name not in known
    }
    if not all(map(_IDENTIFIER.fullmatch, _names_in([[name, x] for name, x in types.items()]))):
        raise ValueError
    _count_fields(kind, known | types, 1)
    return types


def _names_in(value: Any) -> list[str]:
    if isinstance(value, list | tuple):
        return [name for each in value for name in _names_in(each)]
    return [value] if isinstance(value, str) else []


def _count_fields(kind: str, types: dict[str, Any], depth: int) -> int:
    """Count a type's fields, and refuse types that nest or repeat beyond the limits."""
    from rosbags.interfaces import Nodetype

    total = 0
    for _, (node, inner) in types[kind][1]:
        count = 1
        if node in (Nodetype.ARRAY, Nodetype.SEQUENCE):
            count, (node, inner) = inner[1] if node == Nodetype.ARRAY else 1, inner[0]
        if depth > MAX_NESTING or (node == Nodetype.NAME and count < 1):
            raise ValueError
        total += count * _count_fields(inner, types, depth + 1) if node == Nodetype.NAME else 1
        if total > MAX_COLUMNS:
            raise ValueError
    if not total:
        raise ValueError
    return total


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value[:_LONGEST_ARRAY].tolist()
    if isinstance(value, list):
        return [_plain(each) for each in value[:_LONGEST_ARRAY]]
    if not is_dataclass(value):
        return value
    # Constants are in capitals, and fields are not.
    fields = vars(value).items()
    return {k: x if type(x) is float else _plain(x) for k, x in fields if k[0].islower()}
