"""Reserving a port for one running copy, and reaching that copy from another process."""

import contextlib
import fcntl
import os
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from .app import HOST, CorpusError

# Below the range that outgoing connections draw from, so that none takes a port during a restart.
AUTOMATIC_PORTS = range(21000, 22000)


@contextlib.contextmanager
def reserved(port: int | None) -> Iterator[int]:
    """Keep `port`, or else the first free one, from all other copies until the block ends."""
    for candidate in AUTOMATIC_PORTS if port is None else [port]:
        with _runtime_file(candidate, "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                socket.create_server((HOST, candidate)).close()
            except OSError:
                continue
            yield candidate
            return
    if port is None:
        raise CorpusError(f"no port from {AUTOMATIC_PORTS[0]} to {AUTOMATIC_PORTS[-1]} is free")
    raise CorpusError(f"port {port} is not free", "choose another, or leave the port out")


@contextlib.contextmanager
def accepting_resets(name: str, port: int, reset: Callable[[], None]) -> Iterator[None]:
    """Call `reset`, on a thread, for each `request_reset` that names this copy."""
    path = _runtime_file(port, "socket")
    path.unlink(missing_ok=True)
    closing = threading.Event()

    def answer(asked: str) -> str:
        if asked != name:
            return f"port {port} serves {name}, not {asked}"
        try:
            reset()
        except (CorpusError, OSError) as error:
            return str(error)
        return "ok"

    def accept(listener: socket.socket) -> None:
        while not closing.is_set():
            # A caller that has given up is no reason to stop serving the next.
            with contextlib.suppress(OSError), listener.accept()[0] as connection:
                if asked := _receive(connection):
                    connection.sendall(answer(asked).encode())

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        thread = threading.Thread(target=accept, args=(listener,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            closing.set()
            # Closing a socket does not wake a thread that waits in accept(); a connection does.
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as waker:
                waker.connect(str(path))
                waker.close()
                thread.join()
            path.unlink(missing_ok=True)


def request_reset(name: str, port: int) -> None:
    """Have the process that runs `name` on `port` reset it, and wait until it is ready."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(str(_runtime_file(port, "socket")))
        except (FileNotFoundError, ConnectionRefusedError):
            hint = f"start one with `python -m experiments.corpus serve {name} --port {port}`"
            raise CorpusError(f"no app of the corpus runs on port {port}", hint) from None
        connection.sendall(name.encode())
        connection.shutdown(socket.SHUT_WR)
        reply = _receive(connection)
    if reply != "ok":
        raise CorpusError(reply or f"{name} on port {port} ended during the reset")


def _receive(connection: socket.socket) -> str:
    with connection.makefile(encoding="utf-8") as stream:
        return stream.read()


def _runtime_file(port: int, suffix: str) -> Path:
    # Not in the cache: ports are shared between checkouts, and a socket's path holds only about 100 bytes.
    folder = Path(tempfile.gettempdir()) / f"domgym-corpus-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder / f"{port}.{suffix}"
