"""Joins a Ray cluster."""

import contextlib
import logging
import os
import socket
from collections.abc import Iterator
from urllib.parse import urlsplit

from .errors import DomGymError, UsageError

_CONNECT_SECONDS = 10


@contextlib.contextmanager
def connected(address: str) -> Iterator[int]:
    """Join the cluster at `HOST:PORT`, or with `auto` this machine's, and give its count of processors."""
    if address != "auto":
        _check_reachable(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise DomGymError("--ray needs Ray, which is not installed", "pip install 'domgym[ray]'") from None
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise DomGymError(f"cannot join the Ray cluster at {address}: {error}") from None
    try:
        yield max(1, int(ray.cluster_resources().get("CPU", 1)))
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray itself would try for many minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise UsageError(f"{address!r} is no address of a Ray cluster", "give HOST:PORT, or auto")
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except OSError as error:
        raise DomGymError(
            f"no Ray cluster answers at {address} ({error.strerror or error})",
            "start one with `ray start --head`",
        ) from None
