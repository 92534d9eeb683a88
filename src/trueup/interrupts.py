"""Keeps a stray Ctrl-C from discarding finished work."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def first_interrupt_ignored(on_ignored: Callable[[], None]) -> Iterator[None]:
    """Ignore one Ctrl-C within this block, so that only a second one interrupts it."""
    usual = signal.default_int_handler
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not usual:
        yield
        return

    def ignore(*_: object) -> None:
        signal.signal(signal.SIGINT, usual)
        on_ignored()

    signal.signal(signal.SIGINT, ignore)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
