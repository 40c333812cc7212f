"""A contender in a process of its own, whose process tree is then all that it uses."""

import contextlib
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import psutil

from ..corpus.tools import tail
from .contenders import Contender
from .messages import BenchmarkError, Job
from .peers import ROOT, confined_browser
from .results import Turn

PATIENCE_SECONDS = 180.0
"""How long a start may take, or a turn run over."""
STOP_SECONDS = 10.0


class Worker:
    """Starts `contender` on `subject`, and returns when it is ready to play."""

    def __init__(self, contender: Contender, subject: object, envs: int, scratch: Path) -> None:
        self._name = contender.name
        self._envs = envs
        browser = confined_browser(scratch, full=contender.browser == "full")
        peer = contender.peer
        options = contender.options | ({"package": peer.home.program} if peer and peer.from_npm else {})
        environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        self._log = scratch / f"{contender.name}.log"
        self._line, far_end = multiprocessing.Pipe()
        python = peer.python if peer else sys.executable
        with far_end, self._log.open("wb") as log:
            self._process = psutil.Popen(
                [python, "-m", f"{__package__}.players", str(far_end.fileno())],
                cwd=ROOT,
                env=environment | {"TMPDIR": str(scratch), "XDG_STATE_HOME": str(scratch)},
                pass_fds=[far_end.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            self.ask(Job(contender.player, subject, options, self._envs, browser, scratch))
        except BaseException:
            self.close()
            raise

    def ask(self, request: object, seconds: float = 0.0) -> Any:
        """Send the player a request that should take about `seconds`, and return its answer."""
        try:
            self._line.send(request)
            if self._line.poll(seconds + PATIENCE_SECONDS):
                return self._line.recv()
            cause = f"no answer in {seconds + PATIENCE_SECONDS:.0f} s"
        except (EOFError, OSError):
            cause = "its worker has ended"
        self.close()
        raise BenchmarkError(f"{cause}\n{tail(self._log.read_text(errors='replace'))}".strip())

    def is_running(self) -> bool:
        """Whether it has neither failed nor been closed."""
        return not self._line.closed

    def take_turn(self, suite: str, subject: str, seconds: float, server: Path | None = None) -> Turn:
        """Play for about `seconds`, and measure what that used. The app runs in the folder `server`."""
        began, before = time.monotonic(), self._cpu_seconds(server)
        sample = self.ask(seconds, seconds)
        used = (now - then for now, then in zip(self._cpu_seconds(server), before, strict=True))
        own, below, served, machine = used
        other_load = max(0.0, machine - own - below - served) / (time.monotonic() - began)
        return Turn(suite, subject, self._name, self._envs, sample, own, below, other_load, server_cpu=served)

    def memory(self) -> int:
        """The bytes of the process tree, with each shared page divided among its users (PSS)."""
        total = 0
        for process in [self._process, *self._descendants()]:
            with contextlib.suppress(psutil.NoSuchProcess):
                try:
                    total += process.memory_full_info().pss
                except psutil.AccessDenied:
                    # A sandboxed process may hide its pages. Its resident size is an upper bound.
                    total += process.memory_info().rss
        return total

    def close(self) -> None:
        """Let the player close its browser, and end whatever is left."""
        if not self.is_running():
            return
        descendants = self._descendants()
        self._line.close()
        with contextlib.suppress(psutil.TimeoutExpired):
            self._process.wait(STOP_SECONDS)
        for process in [*descendants, *self._descendants(), self._process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()

    def _descendants(self) -> list[psutil.Process]:
        try:
            return self._process.children(recursive=True)
        except psutil.NoSuchProcess:
            return []

    def _cpu_seconds(self, server: Path | None) -> tuple[float, float, float, float]:
        """Used so far by the worker, the processes below it, the app's server, and the whole machine."""
        own = self._process.cpu_times()
        below = own.children_user + own.children_system + _cpu_of(self._descendants())
        served = _cpu_of(_processes_in(server)) if server else 0.0
        machine = psutil.cpu_times()
        return own.user + own.system, below, served, machine.user + machine.nice + machine.system


def _cpu_of(processes: Iterable[psutil.Process]) -> float:
    """The seconds that they and their ended children have used."""
    total = 0.0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def _processes_in(folder: Path) -> list[psutil.Process]:
    """This process's children that run in `folder`, and all below them."""
    found = []
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if Path(child.cwd()) == folder.resolve():
                found += [child, *child.children(recursive=True)]
    return found
