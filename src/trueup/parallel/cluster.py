"""Joining a Ray cluster, or starting one that only this machine can reach."""

import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pkgutil import resolve_name
from urllib.parse import urlsplit

import ray

from trueup.errors import TrueupError
from trueup.parallel.threads import cores

_CONNECT_TIMEOUT = 5.0
"""The time in [s] to wait for a listener. Ray itself would try a dead address for minutes."""
_PORTS = "Ray's head is usually on port 6379, or on 10001 for ray://. Port 8265 is its dashboard."
_SWITCHED_OFF = ("RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")
_PATCHES = (
    ("ray._private.ray_constants", "ENABLE_RAY_CLUSTER", False),
    ("ray._private.node:Node", "start_api_server", lambda *args, **kwargs: None),
)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join or start a cluster. A connection that the program already has is used and left open."""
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
        if address == "local":
            stack.enter_context(kept_private())
        try:
            if address == "local":
                ray.init("local", num_cpus=cores(), num_gpus=0, include_dashboard=False, **quiet)
            else:
                ray.init(address, **quiet)
        except Exception as error:  # Ray's errors share no narrower base.
            reason = " ".join(str(error).split())[:400]
            ports = f"{_PORTS} " if ":" in address else ""
            raise TrueupError(
                f"--ray {address}: cannot join that cluster. {ports}{reason}"
            ) from error
        yield


@contextmanager
def kept_private() -> Iterator[None]:
    """Bind the nodes that start within this block to loopback, and keep them from reporting.

    Even with usage statistics off, Ray's API server asks for the cloud's metadata. No option leaves
    that server out, so private names are patched, and nothing starts if one of them is gone.
    """
    with ExitStack() as stack:
        for owner_name, name, value in _PATCHES:
            try:
                owner = resolve_name(owner_name)
                stack.callback(setattr, owner, name, getattr(owner, name))
            except (ImportError, AttributeError) as error:
                raise TrueupError(
                    f"--ray local: a cluster of Ray {ray.__version__} cannot be kept off the "
                    f"network, as it has no {name}. In trueup's clone: pip install '.[ray]'"
                ) from error
            setattr(owner, name, value)
        for name in _SWITCHED_OFF:
            if name in os.environ:
                stack.callback(os.environ.update, {name: os.environ[name]})
            stack.callback(os.environ.pop, name, None)
            os.environ[name] = "0"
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
        raise TrueupError(f"--ray {address}: nothing answers there ({error}). {_PORTS}") from error
