"""Reports the lines and exceptions of a Python server. `docs/reference/coverage.md` has the protocol.

It runs inside the app, on Python 3.8 or later. It takes no lock, so that a fork may come at any moment, and
binds its threads, sockets and sleep early, before the app can replace them with cooperative ones.
"""

from __future__ import annotations

import _socket
import atexit
import itertools
import json
import os
import sys
from _thread import get_ident, start_new_thread
from contextlib import suppress
from time import monotonic, sleep, time_ns
from types import CodeType, FrameType
from typing import NoReturn

import domgym_exceptions
from domgym_lines import Lines

PATIENCE_SECONDS = 0.2
"""How long a thread may go on after the browser has its answer."""
WAITING = frozenset({"select", "poll", "wait", "accept", "readinto", "join", "_wait_for_tstate_lock"})
"""The standard library's names for the functions in which a thread waits for work."""
MOST_OVERRUNS = 3
"""In a row."""


class Reporter:
    """Writes reports, and answers domgym on a socket once the process has run code in `source`."""

    def __init__(self, folder: str, sources: list[str]) -> None:
        self._folder = folder
        self._numbers = itertools.count()
        self._listener: _socket.socket | None = None
        self._is_wanted = False
        self._threads = Threads()
        self._lines = Lines(sources, self._listen_once)

    def start(self) -> None:
        """Begin to measure this process, and those that it forks."""
        self.write({"problem": self._lines.start()})
        domgym_exceptions.watch(lambda exception: self.write({"exceptions": [exception]}))
        os.register_at_fork(after_in_child=self._begin_child)
        atexit.register(self.flush)
        exit_at_once = os._exit

        # A forked worker ends this way, which skips `atexit`.
        def flush_and_exit(status: int) -> NoReturn:
            self.flush()
            exit_at_once(status)

        os._exit = flush_and_exit

    def write(self, content: dict[str, object]) -> None:
        """Write one report. The app must go on even if domgym has gone."""
        reporter = "Python {}.{}".format(*sys.version_info)
        text = json.dumps({"version": 1, "reporter": reporter, **content}, separators=(",", ":"))
        name = f"{self._folder}/{time_ns()}-{os.getpid()}-{next(self._numbers)}.json"
        with suppress(OSError), open(name, "xb") as file:
            file.write(text.encode() + b"\n")

    def flush(self) -> None:
        """Report the lines that have run since the last report."""
        if files := self._lines.take():
            self.write({"files": files})

    def _listen_once(self) -> None:
        if not self._is_wanted:
            self._is_wanted = True
            self._listen()

    def _listen(self) -> None:
        try:
            self._listener = _socket.socket(_socket.AF_UNIX)
            self._listener.settimeout(None)
            self._listener.bind(f"{self._folder}/{os.getpid()}-{os.urandom(2).hex()}.sock")
            self._listener.listen(16)
            start_new_thread(self._answer, (self._listener,))
        except (OSError, RuntimeError) as error:
            self.write({"problem": f"it cannot listen in {self._folder}: {error}"})

    def _begin_child(self) -> None:
        # What has run so far is the parent's to report.
        self._lines.discard()
        if self._listener is not None:
            with suppress(OSError):
                self._listener.close()
            self._listen()

    def _answer(self, listener: _socket.socket) -> None:
        # A process that makes itself a daemon closes every file, ours too.
        with suppress(OSError):
            while True:
                connection, _ = listener._accept()  # type: ignore[attr-defined]
                with suppress(OSError), open(connection, "rb") as stream:
                    request = stream.readline()
                    self._threads.await_rest()
                    self.flush()
                    if request == b"reset\n":
                        self._lines.forget()


class Threads:
    """Waits for what a server does after it has answered, such as closing the request."""

    def __init__(self) -> None:
        self._resting_places: set[tuple[CodeType, int]] = set()
        self._overruns: dict[int, int] = {}

    def await_rest(self) -> None:
        """Return once every other thread waits for work, or has had its time."""
        deadline = monotonic() + PATIENCE_SECONDS
        while (busy := self._busy()) and monotonic() < deadline:
            sleep(0.0005)
        # Such a long call is the server's own way to wait, and a thread that never rests serves no request.
        self._resting_places.update((frame.f_code, frame.f_lasti) for frame in busy.values())
        restless = {thread: count for thread, count in self._overruns.items() if count >= MOST_OVERRUNS}
        self._overruns = {**restless, **{thread: self._overruns.get(thread, 0) + 1 for thread in busy}}

    def _busy(self) -> dict[int, FrameType]:
        frames = sys._current_frames()
        del frames[get_ident()]
        return {
            thread: frame
            for thread, frame in frames.items()
            if frame.f_code.co_name not in WAITING
            and (frame.f_code, frame.f_lasti) not in self._resting_places
            and self._overruns.get(thread, 0) < MOST_OVERRUNS
        }


def start() -> None:
    """Report as the environment's variables say."""
    Reporter(os.environ["DOMGYM_REPORTS"], json.loads(os.environ.get("DOMGYM_SOURCE", "[]"))).start()
