"""The view of a run's signals that `--live` shows on the terminal."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import numpy as np
from rich.console import Console, ConsoleDimensions
from rich.live import Live
from rich.text import Text

from trueup.arrays import Floats
from trueup.hardware.recording.csv_tail import CsvTail
from trueup.hardware.recording.subscribers import following, printable
from trueup.logs.log import VECTORS
from trueup.signals.rotations import up_in_body

_WINDOW = 4.0  # s, covered by a sparkline and by the statistics of the period
_MIN_SPAN = 0.05  # rad, so that encoder noise does not look like motion in a sparkline
_REDRAW, _PLAIN_LINE = 0.15, 2.0  # s
_BARS, _ASCII_BARS = "▁▂▃▄▅▆▇█", "_.-~^"


def shown(csv_path: Path, warnings: list[str] | None = None) -> AbstractContextManager[None]:
    """Show on stderr the rows appended to a log during this block. Its header must be written.

    If the view fails, the reason is appended to `warnings`.
    """
    job = partial(_show, csv_path.absolute())
    return following("The live view", job, [] if warnings is None else warnings, draws=True)


class View:
    """The last few seconds of a log, rendered as text."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._index = {name: at for at, name in enumerate(columns)}
        self._joints = [name[2:] for name in columns if name.startswith("q.")]
        self._rows = np.empty((0, len(columns)))

    def add(self, rows: Floats) -> None:
        rows = np.vstack([self._rows, np.where(np.isfinite(rows), rows, np.nan)])
        self._rows = rows[rows[:, 0] >= rows[-1, 0] - _WINDOW]

    def line(self) -> str:
        """Return a summary in one line, with the joint of largest error and the hottest one."""
        parts = self._status()
        for label, values, form in (
            ("error", np.abs(self._errors()), "{:.3f} rad"),
            ("hottest", self._of_joints("temp"), "{:.0f} °C"),
        ):
            if np.isfinite(values).any():
                at = int(np.nanargmax(values))
                parts.append(f"{label} {form.format(values[at])} at {printable(self._joints[at])}")
        return ", ".join(parts)

    def page(self, width: int, height: int, bars: str = _BARS) -> Text:
        """Return one line for each joint, keeping those with the largest errors if not all fit."""
        status = self._status()
        lines = [Text("   ".join(part)) for part in (status[:2], status[2:]) if part]
        room, errors = max(height - len(lines) - 1, 0), self._errors()
        count = len(errors) if len(errors) <= room else max(room - 1, 0)
        names = [Text(printable(name)) for name in ("joint", *self._joints)]
        name_width = min(max(name.cell_len for name in names), max(width - 31, 5), 24)
        for name in names:
            name.truncate(name_width, overflow="crop", pad=True)
        spark_width = min(width - name_width - 31, 60)
        if self._joints:
            last = f"  last {_WINDOW:g} s" if spark_width >= 8 else ""
            lines.append(Text(f"{names[0]}   angle  target   error   °C{last}", style="bold"))
        angles, targets, temperatures = map(self._of_joints, ("q", "target", "temp"))
        for at in sorted(np.argsort(-np.abs(errors), kind="stable")[:count]):
            cells = "".join(_cell(values[at], 8, 3) for values in (angles, targets, errors))
            history = self._rows[:, self._index[f"q.{self._joints[at]}"]]
            spark = sparkline(self._rows[:, 0], history, spark_width, bars)
            lines.append(
                Text.assemble(names[at + 1], cells, _cell(temperatures[at], 5, 0), "  ", spark)
            )
        if count < len(errors):
            lines.append(Text(f"and {len(errors) - count} more, with smaller errors", style="dim"))
        for line in lines:
            line.truncate(width, overflow="crop")
        return Text("\n").join(lines[:height])

    def _status(self) -> list[str]:
        t = self._rows[:, 0]
        periods = 1000 * np.diff(t) if len(t) > 1 else np.array([np.nan])
        median, longest = _cell(np.median(periods), 0, 1), _cell(periods.max(), 0, 1)
        parts = [f"t {t[-1]:.1f} s", f"period {median} ms (longest {longest})"]
        if VECTORS["imu_q"][0] in self._index:
            quaternion = self._latest(VECTORS["imu_q"])
            up = up_in_body(quaternion / (np.linalg.norm(quaternion) or np.nan))
            parts.append(f"tilt {_cell(np.degrees(np.arccos(up[2].clip(-1, 1))), 0, 1)}°")
        if VECTORS["gyro"][0] in self._index:
            rates = self._latest(VECTORS["gyro"])
            parts.append(f"gyro{''.join(_cell(rate, 6, 2) for rate in rates)} rad/s")
        return parts

    def _errors(self) -> Floats:
        return self._of_joints("target") - self._of_joints("q")

    def _of_joints(self, quantity: str) -> Floats:
        return self._latest([f"{quantity}.{joint}" for joint in self._joints])

    def _latest(self, columns: Sequence[str]) -> Floats:
        row, index = self._rows[-1], self._index
        return np.array([row[index[name]] if name in index else np.nan for name in columns])


def sparkline(t: Floats, values: Floats, width: int, bars: str = _BARS) -> str:
    """Draw a bar for the latest value in each slice of the window, or a space if it has none."""
    if width < 1 or np.isnan(values).all():
        return ""
    at = np.searchsorted(t, t[-1] - _WINDOW * np.arange(width)[::-1] / width, side="right") - 1
    low, high = np.nanmin(values), np.nanmax(values)
    levels = 0.5 + (values[at] - (low + high) / 2) / max(high - low, _MIN_SPAN)
    return "".join(
        " " if np.isnan(level) else bars[min(int(level * len(bars)), len(bars) - 1)]
        for level in np.where(at < 0, np.nan, levels)
    )


def _cell(value: float, width: int, decimals: int) -> str:
    """Format a number. With a `width`, it is right-aligned after at least one space."""
    text = "-" if np.isnan(value) else f"{value:z.{decimals}f}"
    return f" {text}".rjust(width) if width else text


def _show(csv_path: Path) -> None:
    sys.stderr.reconfigure(errors="replace")  # type: ignore[union-attr]
    tail = CsvTail(csv_path)
    view = View(tail.columns)
    console = Console(stderr=True, force_terminal=sys.stderr.isatty())
    draws = console.is_terminal and not console.is_dumb_terminal
    bars = _BARS if console.encoding.startswith("utf") else _ASCII_BARS
    live = Live(console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False)

    def draw() -> None:
        if not draws:
            print(view.line(), file=sys.stderr, flush=True)
            return
        columns, lines = os.get_terminal_size(sys.stderr.fileno())
        console.size = size = ConsoleDimensions(columns or 80, lines or 24)
        if not live.is_started:
            live.start()
            console.show_cursor()  # Or it would stay hidden if we were killed.
        live.update(view.page(size.width, size.height - 1, bars), refresh=True)

    due, undrawn = 0.0, False
    for rows in tail.follow():
        if len(rows):
            view.add(rows)
            undrawn = True
        if undrawn and time.monotonic() >= due:
            draw()
            due, undrawn = time.monotonic() + (_REDRAW if draws else _PLAIN_LINE), False
    if undrawn:
        draw()
    live.stop()
