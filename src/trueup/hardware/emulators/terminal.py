"""A pseudo-terminal that stands in for a serial device."""

import os
import select
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from trueup.errors import TrueupError


class Terminal:
    """A raw serial port at `path`, which a thread serves while it is entered.

    An exception in a callback unplugs the device, and is raised on exit.

    Args:
        on_bytes: Called in that thread with what the host wrote, in chunks of any length.
        on_tick: Called in that thread every `period` [s]. Missed ticks are dropped.
    """

    path: str

    def __init__(
        self,
        on_bytes: Callable[[bytes], None] = lambda data: None,
        on_tick: Callable[[], None] = lambda: None,
        period: float = 0.01,
    ) -> None:
        self._on_bytes, self._on_tick, self._period = on_bytes, on_tick, period
        self._thread = threading.Thread(target=self._serve, name="terminal", daemon=True)
        self._lock = threading.Lock()
        self._unplugged = threading.Event()
        self._failure: Exception | None = None

    def __enter__(self) -> Self:
        if not hasattr(os, "openpty"):
            raise TrueupError("An emulated serial device needs Linux or macOS.")
        import tty

        # The host's end stays open here too: without it, ours reads as hung up.
        self._device, self._host = os.openpty()
        self._woken, self._wake = os.pipe()
        tty.setraw(self._host)
        os.set_blocking(self._device, False)
        self.path = os.ttyname(self._host)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()
        self._thread.join()
        if self._failure is not None:
            raise self._failure

    def send(self, data: bytes) -> None:
        """Send to the host, from any thread. As on a real line, an overflow is lost."""
        with self._lock, suppress(BlockingIOError):
            if not self._unplugged.is_set():
                os.write(self._device, data)

    def unplug(self) -> None:
        """Disconnect the device, so that the host's reads and writes fail and `path` is gone."""
        with self._lock:
            if not self._unplugged.is_set():
                self._unplugged.set()
                os.close(self._wake)
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _serve(self) -> None:
        due = time.monotonic()
        try:
            while not self._unplugged.is_set():
                wait = max(due - time.monotonic(), 0.0)
                if self._device in select.select([self._device, self._woken], [], [], wait)[0]:
                    self._on_bytes(os.read(self._device, 4096))
                if (now := time.monotonic()) >= due:
                    due += self._period * (1 + (now - due) // self._period)
                    self._on_tick()
        except Exception as error:
            self._failure = error
        finally:
            self.unplug()
            for descriptor in (self._device, self._host, self._woken):
                os.close(descriptor)
