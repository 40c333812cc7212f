"""Programs that end when they are told to, and at the latest with this process."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from ..corpus.tools import launcher, require, tail
from .errors import ComparisonError

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def require_node() -> str:
    """The path of Node.js, if it and the packages that the scripts need are there."""
    if not all((ROOT / "node_modules" / name).is_dir() for name in ("acorn", "playwright-core")):
        raise ComparisonError("the referee's packages are not installed", f"run `npm ci` in {ROOT}")
    return require("node", "nodejs npm")


def node(script: str) -> list[str]:
    """The command that runs one of this package's scripts."""
    return [require_node(), str(HERE / script)]


class Program:
    """A command in a process group of its own, with its output added to `log`."""

    def __init__(self, command: Sequence[str], folder: Path, log: Path, variables: Mapping[str, str]) -> None:
        self._log = log
        with log.open("ab") as output:
            self._tether = subprocess.Popen(
                [sys.executable, "-I", "-S", launcher("tether"), str(os.getpid()), *command],
                cwd=folder,
                env={**os.environ, **variables},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )

    @property
    def has_ended(self) -> bool:
        """Whether the command is over."""
        return self._tether.poll() is not None

    @property
    def last_words(self) -> str:
        """The end of its output."""
        return tail(self._log.read_text(errors="replace"))

    def send(self, number: signal.Signals) -> None:
        """Signal the command, and not its browser."""
        if not self.has_ended:
            with contextlib.suppress(psutil.Error):
                for child in psutil.Process(self._tether.pid).children():
                    child.send_signal(number)

    def kill(self) -> None:
        """End the command and all that it started. A browser may have left the group."""
        if self.has_ended:
            return
        for process in psutil.Process(self._tether.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                process.kill()
        os.killpg(self._tether.pid, signal.SIGKILL)
        self._tether.wait()
