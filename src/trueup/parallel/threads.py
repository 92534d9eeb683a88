"""The pool of this machine's threads. One job runs Python while the others are inside MuJoCo."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")
_MAX_THREADS = 4
"""More threads would only wait for the interpreter, so further cores go to each job's batch."""

_cores: ContextVar[int | None] = ContextVar("cores", default=None)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def cores() -> int:
    """Return the number of cores that the current job may use."""
    if (given := _cores.get()) is not None:
        return given
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def limited_to(count: int) -> Iterator[None]:
    """Make `cores` return `count` within this block."""
    token = _cores.set(count)
    try:
        yield
    finally:
        _cores.reset(token)


@contextmanager
def physics_first() -> Iterator[None]:
    """Limit BLAS to one thread. Its idle threads spin, and would take cores from the physics."""
    with threadpool_limits(1, "blas"):
        yield


def stop_if_abandoned() -> None:
    """Stop a long job whose caller has given up, as Ctrl-C reaches only the main thread."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise CancelledError


class Threads:
    """A `Pool` of this machine's threads."""

    size = 1

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        available, abandoned = cores(), threading.Event()
        at_once = min(available, len(items), _MAX_THREADS) if isinstance(items, Sequence) else 1
        if at_once < 2:
            yield from map(work, items)
            return

        def prepare() -> None:
            _cores.set(-(-available // at_once))
            _abandoned.set(abandoned)

        with ThreadPoolExecutor(at_once, initializer=prepare) as executor:
            try:
                yield from executor.map(work, items)
            finally:
                abandoned.set()

    def actors(self, makers: Sequence[Callable[[], Any]]) -> Callable[..., list[Any]]:
        made = [make() for make in makers]
        return lambda *arguments: [actor(*arguments) for actor in made]
