"""Finding a CSV's separator, header and row of units from its first lines."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from pathlib import Path

from trueup.errors import TrueupError
from trueup.logs.limits import MAX_NAME_LENGTH, check_shape
from trueup.logs.log import NoLogError
from trueup.logs.names.spelling import joined_levels
from trueup.logs.options import line as toml_line
from trueup.logs.units import is_a_unit

MAX_PREAMBLE_LINES, MAX_COMMENT_LINES = 200, 100_000
"""The most lines that may precede the header: other lines, and comments."""
SEPARATORS = ",;\t|"
# A row that begins with a spreadsheet's #DIV/0! or #N/A is damaged data, not a comment.
COMMENT = re.compile(r"(?!#([A-Z/0]+[!?]|N/A|#+)[,;\t|] ?[-\w\"])\s*(#|//|% )")
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?([.,]?\d[\d.,]*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_DATE = re.compile(
    r"[\d/.T, -]*\d\d?:\d\d:\d\d[\d.,:Z +UTC-]*([AaPp][Mm])?|0 days [\d:.]+|\d\d?:\d\d[.,]\d+"
)
_LIST = re.compile(r"[\[(](np\.\w+\()?\s*[-+]?\d.*")
_SPACED_CELL = re.compile(r"\"[^\"]*\"|\S+(?: [(\[][^()\[\]]{1,20}[)\]])?")

TimeFinder = Callable[[Sequence[str]], str | None]


@dataclass(frozen=True)
class CsvLayout:
    """The structure of a CSV. Line numbers count from 0, and skip blank lines."""

    separator: str
    """The separator of the data rows. A space stands for any run of blanks."""
    raw_names: list[str]
    """The columns' names, up to the last that has one. An unnamed column has an empty name."""
    header: int
    """The line of the header, or that of the first row if there is no header."""
    first_row: int
    units: tuple[str, ...] = ()
    units_row: int | None = None


def find_layout(
    path: Path, lines: list[str], time_of: TimeFinder, stated: Sequence[str] | str = ()
) -> CsvLayout:
    """Find the layout from the first lines that are not blank.

    Without a header, `stated` gives the columns' names, or the name of the array that they form.
    """
    if not lines:
        raise NoLogError(f"{path}: is empty. Record or export it again.")
    lines = lines[: _reach(path, lines) + 10]
    layout = (
        _two_row_header(path, lines)
        or _timed_header(path, lines, time_of)
        or _other_header(path, lines, stated)
    )
    width = max(index for index, raw_name in enumerate(layout.raw_names) if raw_name) + 1
    layout = _with_units(path, lines, replace(layout, raw_names=layout.raw_names[:width]))
    row = next((x for x in lines[layout.first_row :] if not COMMENT.match(x)), "")
    # NumPy's savetxt takes the header as it is given, whatever it separates the rows by.
    if layout.separator not in row and len(split(path, row, other := _separator(row))) == width:
        return replace(layout, separator=other)
    return layout


def split(path: Path, line: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell.strip('"') for cell in _SPACED_CELL.findall(line)]
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise TrueupError(
            f"{path}: the line {line[:30]!r} is not a row of a table ({error}). Remove it."
        ) from error


def _separator(line: str) -> str:
    bare = re.sub(r'"[^"]*"', "", line)
    separator = max(SEPARATORS, key=bare.count)
    # Decimal commas may outnumber the separators.
    if separator == "," and re.fullmatch(r"[-+\d,.eE\s;|]+", bare):
        separator = next((other for other in ";\t|" if other in bare.strip()), separator)
    return separator if separator in bare else " "


def _header_cells(path: Path, line: str) -> tuple[str, list[str]]:
    # NumPy's savetxt writes the header as a comment.
    line = re.sub(r"^\s*(#+|//|% ) *", "", line)
    separator = _separator(line)
    check_shape(path, 0, len(line.split()) if separator == " " else line.count(separator) + 1)
    cells = (cell.strip()[:MAX_NAME_LENGTH] for cell in split(path, line, separator))
    # The apostrophe keeps a spreadsheet from taking a name for a formula.
    return separator, [re.sub(r"^'(?='*[-=+@])", "", cell) for cell in cells]


def _is_value(cell: str) -> bool:
    cell = cell.strip()[:64]
    return bool(_NUMBER.fullmatch(cell) or _DATE.fullmatch(cell))


def _holds_values(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    values = sum(bool(_is_value(cell) or _LIST.match(cell)) for cell in filled)
    return len(filled) > 1 and 2 * values > len(filled)


def _reach(path: Path, lines: list[str]) -> int:
    """Return the number of the last line that may be the header."""
    plain = (at for at, line in enumerate(lines) if not COMMENT.match(line))
    places = list(islice(plain, MAX_PREAMBLE_LINES + 1))
    if next(iter(places), len(lines)) > MAX_COMMENT_LINES:
        raise TrueupError(
            f"{path}: begins with over the limit of {MAX_COMMENT_LINES:,} comments. Remove them."
        )
    return min(places[-1] if places else len(lines), MAX_COMMENT_LINES + MAX_PREAMBLE_LINES)


def _two_row_header(path: Path, lines: list[str]) -> CsvLayout | None:
    """Find a header of two rows: pandas' for two levels, or a spreadsheet's with merged cells."""
    for index, line in enumerate(lines[:-2]):
        if COMMENT.match(line):
            continue
        (separator, upper), (_, lower), (_, below) = (
            _header_cells(path, each) for each in lines[index : index + 3]
        )
        if _holds_values(upper):
            return None
        if not len(upper) == len(lower) == len(below) or not _are_levels(upper, lower):
            continue
        firsts = accumulate(upper, _or_merged)
        raw_names = [
            joined_levels(a, b) if b else own
            for a, b, own in zip(firsts, lower, upper, strict=True)
        ]
        # pandas gives the index's name a row of its own.
        names_index = bool(below[0]) and not _is_value(below[0]) and not any(below[1:])
        if names_index:
            raw_names[0] = below[0]
        elif not raw_names[0] and _DATE.fullmatch(below[0]):
            raw_names[0] = "time"
        named = [raw_name for raw_name in raw_names if raw_name]
        is_units = 2 * sum(map(_is_unit_cell, below)) > len(below)
        if len(set(named)) == len(named) and (names_index or is_units or _holds_values(below)):
            return CsvLayout(separator, raw_names, index, index + 2 + names_index)
    return None


def _or_merged(left: str, raw_name: str) -> str:
    return raw_name or left


def _are_levels(upper: list[str], lower: list[str]) -> bool:
    """Check that the lower row holds names, and that neither row is a header by itself."""
    over, under = ([raw_name for raw_name in row if raw_name] for row in (upper, lower))
    if len(over) < 2 or not under or 2 * sum(map(_is_unit_cell, under)) > len(under):
        return False
    lacks_some = any(a and not b for a, b in zip(upper, lower, strict=True)) or not lower[0]
    if any(_is_value(raw_name) and (lower[0] or not raw_name.isdecimal()) for raw_name in under):
        return False
    upper_repeats = len(set(over)) < len(over)
    is_merged = any(b and not a for a, b in zip(upper[1:], lower[1:], strict=True))
    if len(set(under)) < len(under):
        return upper_repeats or is_merged or (lacks_some and not any(map(_is_value, under)))
    return lacks_some and upper_repeats


def _timed_header(path: Path, lines: list[str], time_of: TimeFinder) -> CsvLayout | None:
    """Find the last line with a time column before the data, as `Time,12:30` may precede it."""
    found, place = None, 0
    for index, line in enumerate(lines):
        separator, raw_names = _header_cells(path, line)
        is_comment = bool(COMMENT.match(line))
        if found and not is_comment:
            below = split(path, line, found.separator if found.separator in line else separator)
            if len(below) > max(place, 1) and _is_value(below[place]):
                return found
        if found and is_comment and not COMMENT.match(lines[found.header]):
            continue
        named = [raw_name for raw_name in raw_names if raw_name]
        time = time_of(named) if len(named) > 1 else None
        is_units = found and all(map(_is_unit_cell, named))
        # Prose has spaces too, so such a header needs a row of its own width.
        below = next((x for x in lines[index + 1 : index + 9] if not COMMENT.match(x)), "")
        is_prose = separator == " " and len(split(path, below, " ")) != len(raw_names)
        if time and not (is_units or is_prose or sum(map(_is_value, named)) * 2 >= len(named)):
            found, place = CsvLayout(separator, raw_names, index, index + 1), raw_names.index(time)
    return found


def _other_header(path: Path, lines: list[str], stated: Sequence[str] | str) -> CsvLayout:
    rows = (
        (index, separator, cells)
        for index, line in enumerate(lines)
        if not COMMENT.match(line)
        for separator, cells in [_header_cells(path, line)]
        if _holds_values(cells)
    )
    first, separator, cells = next(rows, (0, ",", []))
    if not cells and len(lines) == 1:
        raise NoLogError(
            f"{path}: has one line, and no rows of numbers. Record or export it again."
        )
    if not cells:
        raise TrueupError(
            f"{path}: no header line above rows of numbers; the file begins {lines[0][:60]!r}. "
            "Separate columns with commas, semicolons, tabs or spaces."
        )
    width = max(index for index, cell in enumerate(cells) if cell) + 1
    above = sorted(range(first), key=lambda at: (bool(COMMENT.match(lines[at])), -at))
    for index in above:
        own, raw_names = _header_cells(path, lines[index])
        # pandas gives an index of dates no name.
        if len(raw_names) > 1 and not raw_names[0] and _DATE.fullmatch(cells[0]):
            raw_names[0] = "time"
        named = [raw_name for raw_name in raw_names if raw_name]
        fits = max(width - 1, 2) <= len(named) <= len(cells)
        is_banner = stated and own != separator
        if fits and not is_banner and not all(map(_is_unit_cell, named)):
            return CsvLayout(separator, raw_names, index, index + 1)
    if not stated:
        example = ["t", *(f"q{index}" for index in range(min(width - 1, 2))), "..."]
        raise TrueupError(
            f"{path}: no header line names its {width} columns; the file begins "
            f"{lines[0][:60]!r}. Name them in order, as {toml_line('log', 'columns', example)}."
        )
    raw_names = [f"{stated}[{at}]" for at in range(width)] if isinstance(stated, str) else [*stated]
    return CsvLayout(separator, raw_names, first, first)


def _is_unit_cell(cell: str) -> bool:
    return not _is_value(cell) and is_a_unit(cell.strip("()[] "))


def _with_units(path: Path, lines: list[str], layout: CsvLayout) -> CsvLayout:
    """Add the row of units, which may be directly below or above the header."""
    for index in (layout.first_row, layout.header - 1):
        if 0 <= index < len(lines):
            cells = _header_cells(path, lines[index])[1]
            filled = [cell for cell in cells if cell]
            fits = len(cells) >= len(layout.raw_names) >= len(filled) and not any(
                map(_is_value, cells)
            )
            if fits and 2 * sum(map(_is_unit_cell, filled)) > max(len(filled), 2):
                units = tuple(cell.strip("()[] ").removeprefix("-") for cell in cells)
                first_row = max(index + 1, layout.first_row)
                return replace(layout, units=units, units_row=index, first_row=first_row)
    return layout
