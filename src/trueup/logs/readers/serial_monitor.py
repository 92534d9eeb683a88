"""Handling the stamp, `12:34:56.789 -> `, that Arduino's serial monitor puts before each line."""

import re

STAMP_COLUMN = "time"
_STAMP = re.compile(r"^(\d\d:\d\d:\d\d[.:]\d{3}) -> ?", re.MULTILINE)
_COMMENT = re.compile(r"[ \t]*($|#|//)", re.MULTILINE)
_VALUE = re.compile(r"[ \t]*(?:[-+.\d]|nan\b|inf\b)")


def has_stamps(lines: list[str]) -> bool:
    return 2 * sum(bool(_STAMP.match(line)) for line in lines[:100]) > len(lines[:100])


def without_stamps(text: str) -> str:
    return _STAMP.sub("", text)


def stamps_as_cells(text: str, separator: str) -> str:
    """Make each row's stamp its first cell, and add a name for that column to the header."""

    def cell(stamp: re.Match[str]) -> str:
        if _COMMENT.match(text, stamp.end()):
            return ""
        if not _VALUE.match(text, stamp.end()):
            return STAMP_COLUMN + separator
        return f"{stamp[1][:8]}.{stamp[1][9:]}{separator}"

    return _STAMP.sub(cell, text)
