"""Keeping the layout of the user's computer out of the files and pages that trueup stores."""

import os
import re
from pathlib import Path
from typing import Any

_START = re.compile(r"(?<![\w./\\:~-])(?!/dev/)(?:/|[A-Za-z]:[/\\]|\.\.[/\\])")
_FOLDER = re.compile(r"[^/\\\n\0]{0,255}[/\\]+")


def without_folders(value: Any, base: Path = Path()) -> Any:
    """Cut each absolute or `..` path in some text, or in plain data, down to its last name.

    Only folders that exist are cut. That tells a path from a ROS topic or a unit, and finds its end
    even if it has spaces. A device keeps its path.

    Args:
        value: Text, or dicts and lists that hold some. Keys stay as they are.
        base: The folder from which `..` leads.
    """
    if isinstance(value, dict):
        return {key: without_folders(each, base) for key, each in value.items()}
    if isinstance(value, list):
        return [without_folders(each, base) for each in value]
    if not isinstance(value, str):
        return value
    pieces, done = [], 0
    for start in _START.finditer(value):
        if start.start() >= done and (end := _end_of_folders(value, start, base)) > start.end():
            pieces.append(value[done : start.start()])
            done = end
    return "".join([*pieces, value[done:]])


def _end_of_folders(text: str, start: re.Match[str], base: Path) -> int:
    end = start.end()
    while folder := _FOLDER.match(text, end):
        # Unlike Path.is_dir, this takes a name that is too long, or forbidden, for no folder.
        if not os.path.isdir(base / text[start.start() : folder.end()]):  # noqa: PTH112
            break
        end = folder.end()
    return end
