"""The pool of a Ray cluster. All data travels in messages, so workers need no shared disk."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar

import ray
from ray.exceptions import RayError, RayTaskError

from trueup.errors import TrueupError
from trueup.parallel.messages import Message, Serialiser, fetch
from trueup.parallel.threads import limited_to

Item = TypeVar("Item")
Result = TypeVar("Result")
_RETRIES = 10
"""How often a job is retried. A job that kills every worker must not go on for ever."""
_MATCHED_PACKAGES = ("trueup", "mujoco")


class RayPool:
    """A `Pool` of Ray tasks and actors, which survives the loss of workers and nodes."""

    def __init__(self) -> None:
        self._serialiser, self._versions = Serialiser(), _versions()
        self._task = ray.remote(max_retries=_RETRIES)(_run)

    @property
    def size(self) -> int:
        return sum(_node_cores())

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        if isinstance(items, Sequence) and len(items) < 2:
            yield from map(work, items)
            return
        nodes = _node_cores()
        cores, size = 1, sum(nodes)
        if isinstance(items, Sequence):
            # A job that is tried again may have to fit on the smallest node.
            cores = max(min(size // len(items), *nodes), 1)
        task, job = self._task.options(num_cpus=cores), [self._serialiser.store(work)]
        waiting: deque[Any] = deque()
        try:
            for item in items:
                waiting.append(task.remote(self._versions, job, self._serialiser.pack(item), cores))
                if len(waiting) > 4 * size:
                    yield _result(waiting.popleft())
            while waiting:
                yield _result(waiting.popleft())
        finally:
            for reference in waiting:
                ray.cancel(reference)

    def actors(self, makers: Sequence[Callable[[], Any]]) -> Callable[..., list[Any]]:
        # They reserve no core, so that they still find room when a node is lost.
        host: Any = ray.remote(
            num_cpus=0, max_restarts=-1, max_task_retries=_RETRIES, scheduling_strategy="SPREAD"
        )(_ActorHost)
        hosts = [(host.remote(self._versions), [self._serialiser.store(make)]) for make in makers]

        def call(*arguments: object) -> list[Any]:
            sent = self._serialiser.store(arguments)
            return [_result(each) for each in [x.call.remote(maker, sent) for x, maker in hosts]]

        return call


class _ActorHost:
    def __init__(self, versions: list[str]) -> None:
        self._versions = versions
        self._actor: Any = None

    def call(self, maker: list[Any], arguments: Message) -> Any:
        with limited_to(1):
            if self._actor is None:
                _require(self._versions)
                self._actor = fetch(maker[0])()
            return self._actor(*arguments.open())


def _run(versions: list[str], job: list[Any], item: Message, cores: int) -> Any:
    """Run one job. It comes in a list, so that Ray does not fetch what this worker has cached."""
    _require(versions)
    with limited_to(cores):
        return fetch(job[0])(item.open())


def _result(reference: Any) -> Any:
    try:
        return ray.get(reference)
    except RayTaskError as error:
        if isinstance(error.cause, TrueupError):
            raise error.cause from None
        if isinstance(error.cause, ImportError) or "No module named" in str(error):
            raise TrueupError(
                "A Ray worker lacks a package. Install trueup on every node, with the same extras "
                f"as here. {str(error).strip().splitlines()[-1]}"
            ) from error
        raise
    except RayError as error:
        reason = " ".join(str(error).split())[:400]
        raise TrueupError(f"The Ray cluster could not finish the work. {reason}") from error


def _node_cores() -> list[int]:
    counts = (int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"])
    return [count for count in counts if count] or [1]


@cache
def _versions() -> list[str]:
    return [f"{name} {version(name)}" for name in _MATCHED_PACKAGES]


def _require(versions: list[str]) -> None:
    if versions != _versions():
        raise TrueupError(
            f"A Ray worker has {' and '.join(_versions())}, where this machine has "
            f"{' and '.join(versions)}. Install the same on every node."
        )
