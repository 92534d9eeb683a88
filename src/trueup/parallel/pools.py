"""The interface for spreading work over threads or a Ray cluster, and the pool that is in use.

Callers of `each` cut their work into chunks by its size alone, never by the number of workers. A
result is then the same wherever its chunks ran, and a chunk that was lost can run again.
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
    """A set of workers."""

    @property
    def size(self) -> int:
        """The number of actors that can usefully run at once."""

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Map `work` over `items` in order. A lazy iterable is read as workers become free."""

    def actors(self, makers: Sequence[Callable[[], Any]]) -> Callable[..., list[Any]]:
        """Make stateful objects on the workers, and return a function that calls all of them.

        An actor whose worker dies is made afresh, and called again.
        """


_pool: ContextVar[Pool | None] = ContextVar("pool", default=None)


def pool() -> Pool:
    """Return the Ray pool within `using_ray`, and otherwise this machine's threads."""
    return _pool.get() or Threads()


@contextmanager
def using_ray(address: str | None) -> Iterator[None]:
    """Make `pool` use the Ray cluster at an address. `local` starts one on this machine."""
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
    """Cut a range into equal slices of at most `most` items, in a number that suits 2 cores."""
    number = -(-count // max(most, 1))
    number = min(number + number % 2 * (number > 1), count)
    return [slice(count * at // number, count * (at + 1) // number) for at in range(number)]
