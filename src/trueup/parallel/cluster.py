"""Joining a Ray cluster, or starting one that only this machine can reach."""

import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from unittest.mock import patch
from urllib.parse import urlsplit

import ray

from trueup.errors import TrueupError
from trueup.parallel.threads import cores

_CONNECT_TIMEOUT = 5.0
"""The time in [s] to wait for a listener. Ray itself would try a dead address for minutes."""


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A connection that the caller's program already has is used, and left open."""
    if ray.is_initialized():
        if address != "auto":
            raise TrueupError('This program has already joined a Ray cluster. Give ray="auto".')
        yield
        return
    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address not in ("local", "auto"):
        _require_listener(address)
    with ExitStack() as stack:
        # Ray reports a lost worker on stdout whatever its options say, which would spoil --json.
        stack.enter_context(redirect_stdout(sys.stderr))
        stack.callback(ray.shutdown)
        try:
            if address == "local":
                stack.enter_context(kept_private())
                ray.init("local", num_cpus=cores(), num_gpus=0, include_dashboard=False, **quiet)
            else:
                ray.init(address, **quiet)
        except Exception as error:  # Ray's errors share no narrower base.
            reason = " ".join(str(error).split())[:400]
            raise TrueupError(f"--ray {address}: cannot join that cluster. {reason}") from error
        yield


@contextmanager
def kept_private() -> Iterator[None]:
    """Nodes that start within this are bound to loopback, and report nothing.

    Even with usage statistics off, Ray's API server asks for the cloud's metadata, and no option
    leaves that server out.
    """
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        patch.dict(os.environ, settings),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def _require_listener(address: str) -> None:
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise TrueupError(f"--ray {address}: give local, auto, HOST:PORT or ray://HOST:PORT.")
    try:
        socket.create_connection((host, port), _CONNECT_TIMEOUT).close()
    except (OSError, UnicodeError) as error:
        raise TrueupError(
            f"--ray {address}: nothing answers there ({error}). Ray's head is usually on port "
            "6379, or on 10001 for ray://."
        ) from error
