"""One run of an app's server process."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from http.client import HTTPException
from pathlib import Path

from .app import HOST, CorpusError
from .tools import launcher, tail

START_SECONDS = 120.0
STOP_SECONDS = 10.0


class Server:
    """A server in a process group of its own, which ends when this process does."""

    def __init__(self, command: list[str], port: int, folder: Path, log: Path) -> None:
        self._port = port
        self._log = log
        with log.open("ab") as output:
            self._tether = subprocess.Popen(
                [sys.executable, "-I", "-S", launcher("tether"), str(os.getpid()), *command],
                cwd=folder,
                env=environment(folder),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def wait_until_ready(self, url: str) -> None:
        """Return once `url` has loaded, which also warms the app's caches."""
        deadline = time.monotonic() + START_SECONDS
        while not _is_listening(self._port):
            self.raise_if_ended()
            if time.monotonic() > deadline:
                raise self._failure(f"nothing answers at {url} after {START_SECONDS:.0f} s")
            time.sleep(0.02)
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        try:
            with opener.open(url, timeout=START_SECONDS) as response:
                response.read()
        except (OSError, HTTPException) as error:
            raise self._failure(f"{url} did not load ({error})") from error

    def raise_if_ended(self) -> None:
        """Fail, with the end of the log, if the server is no longer running."""
        if self._tether.poll() is not None:
            raise self._failure(f"the server on port {self._port} has ended")

    def stop(self) -> None:
        """End the server and all its children. Their data is about to be discarded, so they get no notice."""
        # Once the tether is reaped its id may name someone else, and it has ended its group anyway.
        if self._tether.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._tether.pid, signal.SIGKILL)
            self._tether.wait()
            # The server is a grandchild and can't be waited for. Its port closes when it is gone.
            deadline = time.monotonic() + STOP_SECONDS
            while _is_listening(self._port) and time.monotonic() < deadline:
                time.sleep(0.005)

    def _failure(self, message: str) -> CorpusError:
        return CorpusError(f"{message}; its log ends with:\n{tail(self._log.read_text(errors='replace'))}")


def environment(folder: Path) -> dict[str, str]:
    """Little of ours, since apps show theirs on error pages, and take proxies and credentials from it."""
    inherited = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    return inherited | {"HOME": str(folder), "LANG": "C.UTF-8", "TZ": "UTC", "PYTHONUNBUFFERED": "1"}


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((HOST, port)) == 0
