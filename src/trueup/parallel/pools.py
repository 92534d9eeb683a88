"""The one seam through which work is spread: over threads, or over a Ray cluster.

Callers of `each` cut their work into pieces by its size alone, never by the number of workers. A
result is then the same wherever its pieces ran, and a piece that was lost can run again.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Any, Protocol, TypeVar

from trueup.errors import TrueupError
from trueup.parallel.threads import Threads

Item = TypeVar("Item")
Result = TypeVar("Result")
NO_RAY = "--ray needs the ray extra. In trueup's clone: pip install '.[ray]'"


class Pool(Protocol):
    @property
    def size(self) -> int:
        """How many residents are worth having."""

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """The results in order. Items that are no sequence are read as needed, one a process."""

    def actors(self, makers: Sequence[Callable[[], Any]]) -> Callable[..., list[Any]]:
        """Objects that stay with their workers, and a function that calls each of them.

        One whose worker dies is made afresh, and called again.
        """


_pool: ContextVar[Pool | None] = ContextVar("pool", default=None)


def pool() -> Pool:
    return _pool.get() or Threads()


@contextmanager
def using_ray(address: str | None) -> Iterator[None]:
    """Within this, `pool` is the cluster at an address, or for `local` one on this machine."""
    if address is None:
        yield
        return
    if not find_spec("ray"):
        raise TrueupError(NO_RAY)
    from trueup.parallel.cluster import connected
    from trueup.parallel.ray_pool import RayPool

    with connected(address):
        token = _pool.set(RayPool())
        try:
            yield
        finally:
            _pool.reset(token)


def chunks(count: int, most: int) -> list[slice]:
    """Even slices of a range, none longer than `most`. Their number suits 2 and 4 cores."""
    number = -(-count // max(most, 1))
    number = min(number + number % 2 * (number > 1), count)
    return [slice(count * at // number, count * (at + 1) // number) for at in range(number)]
