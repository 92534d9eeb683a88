"""A robot.toml with comments, built line by line."""

from dataclasses import dataclass
from textwrap import wrap
from typing import Any

import tomlkit

_WIDTH = 100


@dataclass(frozen=True)
class Guess:
    """A value in the written file that no input states."""

    key: str
    """Dotted, as in `policy.rate`, or `policy.observations.2` for one term."""
    reason: str


class CommentedToml:
    """Keys and values are spelled by tomlkit, so no name can break out of its string."""

    def __init__(self) -> None:
        self.guesses: list[Guess] = []
        self._lines: list[str] = []
        self._table = ""
        self._header_is_due = False

    def text(self) -> str:
        return "\n".join(self._lines) + "\n"

    def table(self, name: str) -> None:
        """Its header is written with its first line, so an empty table leaves no trace."""
        self._table, self._header_is_due = name, True

    def comment(self, text: str) -> None:
        lines = wrap(_printable(text), _WIDTH - 2, break_long_words=False, break_on_hyphens=False)
        self._add([f"# {line}" for line in lines] or [""])

    def put(self, key: str, value: Any, note: str = "", guess: str | None = None) -> None:
        start, remark = f"{tomlkit.key(key).as_string()} = ", self._remark(key, note, guess)
        if not isinstance(value, list) or len(start + _spelled(value)) <= _WIDTH:
            self._add([start + _spelled(value) + remark])
            return
        rows = [" "]
        for each in map(_spelled, value):
            if len(rows[-1]) + len(each) + 2 > _WIDTH:
                rows.append(" ")
            rows[-1] += f" {each},"
        self._add([f"{start}[{remark}", *rows, "]"])

    def offer(self, key: str, value: Any) -> None:
        """A line that is commented out, for the user to switch on."""
        self._add([f"# {tomlkit.key(key).as_string()} = {_spelled(value)}"])

    def put_rows(
        self, key: str, rows: list[tuple[Any, str | None]], note: str, guess: str | None
    ) -> None:
        """A list with a line for each value and its own guess."""
        self._add([f"{key} = [{self._remark(key, note, guess)}"])
        for index, (value, doubt) in enumerate(rows):
            self._add([f"  {_spelled(value)},{self._remark(f'{key}.{index}', '', doubt)}"])
        self._add(["]"])

    def _add(self, lines: list[str]) -> None:
        if self._header_is_due:
            self._lines += ["", f"[{self._table}]"]
            self._header_is_due = False
        self._lines += lines

    def _remark(self, key: str, note: str, guess: str | None) -> str:
        if guess:
            self.guesses.append(Guess(f"{self._table}.{key}".removeprefix("."), _printable(guess)))
            note = f"GUESS: {guess}"
        return f"  # {_printable(note)}" if note else ""


def _spelled(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{tomlkit.key(key).as_string()} = {_spelled(v)}" for key, v in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_spelled, value))}]"
    if isinstance(value, float):
        # Seven digits drop the tail that a float32 has as a double.
        value = float(f"{value:.7g}") + 0.0
    return tomlkit.item(value).as_string()


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
