"""Subscribers, which are jobs that follow a run from their own process and cannot delay it.

The process imports this module before it lowers its priority, so its imports must be light.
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
"""How long a subscriber may show no progress after the run, in [s]."""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LP_NUM_THREADS"), "1")


@contextmanager
def following(
    name: str, job: Callable[[], None], warnings: list[str], *, draws: bool = False
) -> Iterator[None]:
    """Start `job` without waiting for it, and let it finish after the block.

    Args:
        name: The job's name in warnings.
        job: A function that can be pickled, and that returns soon after `run_is_over` is true.
        warnings: The job's warnings and any failure are appended to it on leaving the block.
        draws: Whether the job shares this process's stderr.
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
    """In a subscriber, return whether the run ends or dies within `wait` seconds."""
    over = bool(select.select([sys.stdin], [], [], wait)[0])
    if over:
        warn("")  # An empty line tells the parent that the job is still making progress.
    return over


def warn(text: str) -> None:
    """In a subscriber, add a line to the run's warnings."""
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), f"{printable(text)}\n".encode())


def printable(text: str) -> str:
    """Replace the characters that could control a terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def python_command(function: Callable[[], None]) -> list[str]:
    """Return the command that calls one of our functions without importing the user's script."""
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
    # Send a newline, since closing stdin signals nothing while a fork also holds it.
    message: bytes | None = b"\n"
    output = b""
    while True:
        try:
            output = process.communicate(message, _PATIENCE)[0]
            code = process.returncode
            failure = f"ended early, with {'signal' if code < 0 else 'status'} {abs(code)}."
            break
        except subprocess.TimeoutExpired as waiting:
            if (waiting.output or b"") == output:
                os.killpg(process.pid, signal.SIGKILL)
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=1)
                failure = f"was stopped after {_PATIENCE:g} s without progress."
                break
            message, output = None, waiting.output
    lines = [line for line in output.decode(errors="replace").splitlines() if line]
    return lines if process.returncode == 0 else [*lines, failure]


def _serve() -> None:
    # Outlive the signals that end the run, to read its last row. SIGTTOU would stop the drawing.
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
