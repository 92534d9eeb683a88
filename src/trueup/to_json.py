"""Converting results to JSON."""

import json
from collections.abc import Mapping
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from trueup.redaction import without_folders


def record_text(result: object, version: int, *without: str) -> str:
    """Return the JSON that stores a result, with its format's version and without some keys."""
    record = {"format": version} | plain_data(result)
    record = {key: value for key, value in record.items() if key not in without}
    return json.dumps(without_folders(record), indent=1) + "\n"


def plain_data(value: Any) -> Any:
    """Convert a result to dicts, lists, numbers and text.

    Fields marked `json: False` are left out, as are those marked `"if set"` that have the default.
    """
    if is_dataclass(value):
        names = [field.name for field in fields(value) if _is_shown(field, value)]
        return {name: plain_data(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        return {key: plain_data(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(each) for each in value]
    if isinstance(value, np.generic):
        return value.item()
    return str(value) if isinstance(value, Path) else value


def _is_shown(field: Field[Any], owner: object) -> bool:
    mark = field.metadata.get("json", True)
    return bool(getattr(owner, field.name) != field.default if mark == "if set" else mark)
