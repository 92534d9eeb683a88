"""Work on this machine. One piece's Python runs while the others are inside MuJoCo."""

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
_MOST_AT_ONCE = 4
"""More would only queue for the interpreter. Further cores go to each piece's own batch."""

_cores: ContextVar[int | None] = ContextVar("cores", default=None)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def cores() -> int:
    """How many the work at hand may use."""
    if (given := _cores.get()) is not None:
        return given
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def limited_to(count: int) -> Iterator[None]:
    token = _cores.set(count)
    try:
        yield
    finally:
        _cores.reset(token)


@contextmanager
def physics_first() -> Iterator[None]:
    """Keep linear algebra to one thread. Its idle ones spin, and would halve the physics' cores."""
    with threadpool_limits(1, "blas"):
        yield


def stop_if_abandoned() -> None:
    """For long pieces: Ctrl-C reaches only the main thread, which then waits for them."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise CancelledError


class Threads:
    size = 1

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        available, abandoned = cores(), threading.Event()
        at_once = min(available, len(items), _MOST_AT_ONCE) if isinstance(items, Sequence) else 1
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
        return lambda *arguments: [resident(*arguments) for resident in made]
