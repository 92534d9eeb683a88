"""Decimal commas and thousands separators. Beside `0,5`, a `1.200` may well be twelve hundred."""

from pathlib import Path

import polars as pl

from trueup.errors import TrueupError
from trueup.logs.options import line

_OTHER = {".": ",", ",": "."}
_BLANKS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"


def decimal_mark(path: Path, text: pl.DataFrame, raw_names: list[str]) -> tuple[str, bool]:
    """The mark of a table's first rows, and whether they show that digits are also grouped."""

    def example(pattern: str, but_not: str = "$.") -> str | None:
        cells = pl.all()
        found = cells.str.contains(rf"^\s*[-+]?{pattern}\s*$") & ~cells.str.contains(but_not)
        for at, row in enumerate(text.select(found.arg_true().first()).row(0)):
            if row is not None:
                return f"{text[row, at][:40]!r} (column {raw_names[at]}, data row {row + 1})"
        return None

    if not text.height or not example(rf"[\d.]*[,{_BLANKS}][\d.,{_BLANKS}]*\d([eE][-+]?\d+)?"):
        return ".", False
    for mark in ".,":
        if example(rf"{_grouped(mark)}[{mark}]\d+"):
            return mark, True
    comma, point = (example(rf"\d*[{mark}]\d+([eE][-+]?\d+)?") for mark in ",.")
    sure = example(r"\d*,\d+([eE][-+]?\d+)?", but_not=rf"^\s*[-+]?{_grouped('.')}\s*$")
    if comma and (point or not sure):
        found = f"with commas, as {comma}, and with points, as {point}" if point else f"as {comma}"
        raise TrueupError(
            f"{path}: has numbers {found}, so a mark may part thousands or decimals. State the "
            f"decimal mark, as {line('log', 'decimal', ',' if sure else '.')}."
        )
    return "," if comma else ".", False


def with_points(cells: pl.Expr, mark: str, grouped: bool) -> pl.Expr:
    """Numbers as Python spells them. One with the wrong mark is spoilt, so that it is refused."""
    other = _OTHER[mark]
    if grouped:
        is_grouped = cells.str.contains(rf"^\s*[-+]?{_grouped(mark)}([{mark}]\d*)?\s*$")
        bare = cells.str.replace_all(f"[{other}{_BLANKS}]", "")
        cells = pl.when(is_grouped).then(bare).otherwise(cells)
    if mark == ".":
        return cells
    has_point = cells.str.contains(r"^\s*[-+]?\d*\.\d+([eE][-+]?\d+)?\s*$")
    spelled = cells.str.replace(r"^(\s*[-+\u2212]?\d*),(\d*([eE][-+]?\d+)?\s*)$", "${1}.${2}")
    return pl.when(has_point).then(cells + " (among decimal commas)").otherwise(spelled)


def _grouped(mark: str) -> str:
    return rf"[1-9]\d{{0,2}}([{_OTHER[mark]}{_BLANKS}]\d{{3}})+"
