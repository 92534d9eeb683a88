"""Followers: jobs that watch a run from a process of their own, and can never hold it up.

The process imports this module before it lowers its priority, so nothing here is heavy.
"""

import os
import pickle
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_NICENESS = 10
_PATIENCE = 60.0
"""How long a follower may show no progress once the run is over, s."""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LP_NUM_THREADS"), "1")


@contextmanager
def following(
    name: str, job: Callable[[], None], warnings: list[str], *, draws: bool = False
) -> Iterator[None]:
    """Start `job` without waiting for it, and let it finish after the block.

    Args:
        name: What warnings call the job.
        job: It is pickled, and returns soon after `run_is_over`.
        warnings: Gains what the job passed to `warn`, and any failure, on leaving the block.
        draws: Whether the job shares our stderr.
    """
    try:
        process = _start(job, draws)
    except OSError as error:
        warnings.append(f"{name}: could not start ({error.strerror}).")
        process = None
    try:
        yield
    finally:
        if process is not None:
            warnings.extend(f"{name}: {line}" for line in _finish(process))


def run_is_over(wait: float) -> bool:
    """In a follower: whether the block ends, or its process dies, within `wait` seconds."""
    over = bool(select.select([sys.stdin], [], [], wait)[0])
    if over:
        warn("")  # An empty line tells the one who waits that we still make progress.
    return over


def warn(text: str) -> None:
    """In a follower: add to the run's warnings."""
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), f"{printable(text)}\n".encode())


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def python_command(function: Callable[[], None]) -> list[str]:
    """The command that calls a function of ours, without importing the user's script."""
    code = f"from {function.__module__} import {function.__name__} as main; main()"
    return [sys.executable, "-P", "-c", code]


def _start(job: Callable[[], None], draws: bool) -> subprocess.Popen[bytes]:
    search_path = os.pathsep.join(str(folder) for folder in sys.path if folder)
    with tempfile.TemporaryFile() as file:
        pickle.dump(job, file)
        file.seek(0)
        return subprocess.Popen(
            [*python_command(_serve), str(file.fileno())],
            pass_fds=[file.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if draws else subprocess.DEVNULL,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": search_path},
            # Out of Ctrl-C's reach. A new session would also get its own share of the CPU.
            process_group=0,
        )


def _finish(process: subprocess.Popen[bytes]) -> list[str]:
    # A word, since closing stdin says nothing while a fork of ours holds it too.
    word: bytes | None = b"\n"
    said = b""
    while True:
        try:
            said = process.communicate(word, _PATIENCE)[0]
            code = process.returncode
            failure = f"ended early, with {'signal' if code < 0 else 'status'} {abs(code)}."
            break
        except subprocess.TimeoutExpired as waiting:
            if (waiting.output or b"") == said:
                os.killpg(process.pid, signal.SIGKILL)
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=1)
                failure = f"was stopped after {_PATIENCE:g} s without progress."
                break
            word, said = None, waiting.output
    lines = [line for line in said.decode(errors="replace").splitlines() if line]
    return lines if process.returncode == 0 else [*lines, failure]


def _serve() -> None:
    # What ends the run ends us after its last row. SIGTTOU would stop us for drawing.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTTOU):
        signal.signal(number, signal.SIG_IGN)
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    os.nice(max(_NICENESS - os.nice(0), 0))
    try:
        with os.fdopen(int(sys.argv[1]), "rb") as file:
            job = pickle.load(file)
        job()
    except Exception as error:
        warn(f"ended early ({getattr(error, 'strerror', None) or repr(error)}).")
