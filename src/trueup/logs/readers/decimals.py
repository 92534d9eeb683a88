"""Choosing a table's decimal mark, and removing its thousands separators."""

from pathlib import Path

import polars as pl

from trueup.errors import TrueupError
from trueup.logs.options import line

_BLANKS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_THOUSANDS = {".": f"[,{_BLANKS}]", ",": f"[.{_BLANKS}]"}
"""By decimal mark, the pattern of a thousands separator."""
_GROUPED = {mark: rf"[1-9]\d{{0,2}}({each}\d{{3}})+" for mark, each in _THOUSANDS.items()}
_FRACTION = {mark: rf"\d*[{mark}]\d+([eE][-+]?\d+)?" for mark in ".,"}


def decimal_mark(path: Path, text: pl.DataFrame, names: list[str]) -> tuple[str, bool]:
    """Return the decimal mark of a table's first rows, and whether they group thousands.

    A table is refused if it mixes both marks, or if all its commas could group thousands.
    """

    def example(found: pl.Expr) -> str | None:
        for at, row in enumerate(text.select(found.arg_true().first()).row(0)):
            if row is not None:
                return f"{text[row, at][:40]!r} (column {names[at]}, data row {row + 1})"
        return None

    for mark in ".,":
        if example(_is(rf"{_GROUPED[mark]}[{mark}]\d+")):
            return mark, True
    if not (comma := example(_is(_FRACTION[","]))):
        return ".", False
    point = example(_is(_FRACTION["."]))
    certain = example(_is(_FRACTION[","]) & ~_is(_GROUPED["."]))
    if point or not certain:
        problem = f"the comma in {comma} could be a decimal or a thousands separator"
        if point and certain:
            problem = f"mixes decimal commas, as in {comma}, with points, as in {point}"
        raise TrueupError(
            f"{path}: {problem}. State the decimal mark, as "
            f"{line('log', 'decimal', ',' if certain else '.')}."
        )
    return ",", False


def with_points(text: pl.DataFrame, mark: str, grouped: bool) -> pl.DataFrame:
    """Respell numbers with a decimal point. One with the wrong mark is labelled, to be refused."""
    cells = pl.all()
    if grouped:
        is_grouped = _is(rf"{_GROUPED[mark]}([{mark}]\d*)?")
        bare = cells.str.replace_all(_THOUSANDS[mark], "")
        text = text.select(pl.when(is_grouped).then(bare).otherwise(cells))
    if mark == ".":
        return text
    spelled = cells.str.replace(r"^(\s*[-+\u2212]?\d*),(\d*([eE][-+]?\d+)?\s*)$", "${1}.${2}")
    labelled = cells + " (among decimal commas)"
    return text.select(pl.when(_is(_FRACTION["."])).then(labelled).otherwise(spelled))


def _is(number: str) -> pl.Expr:
    return pl.all().str.contains(rf"^\s*[-+]?{number}\s*$")
