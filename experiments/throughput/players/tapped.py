"""One domgym env with a relay on its browser's pipe, which shows where a step's time goes."""

import contextlib
import shlex
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import phases
from ..messages import Job, Sample, Task
from . import ours


class _Clocked(ours.Stepper):
    """Notes when each step began and ended."""

    spans: list[tuple[float, float]]

    def act(self, action: int) -> tuple[bool, dict[str, Any]]:
        began = time.monotonic()
        result = super().act(action)
        self.spans.append((began, time.monotonic()))
        return result


class _Solver(_Clocked, ours.Solver):
    pass


class _Explorer(_Clocked, ours.Explorer):
    pass


class Player:
    """Plays a task or an app as the plain env does."""

    def __init__(self, job: Job, cleanup: contextlib.ExitStack) -> None:
        folder = Path(tempfile.mkdtemp(dir=job.scratch))
        self._log = folder / "messages.log"
        relay = [sys.executable, "-I", Path(__file__).with_name("relay.py"), self._log, job.browser]
        script = folder / job.browser.name
        script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, relay))} "$@"\n')
        script.chmod(0o755)
        kind = _Solver if isinstance(job.subject, Task) else _Explorer
        self._player = kind(replace(job, browser=script), cleanup)

    def play(self, seconds: float) -> Sample:
        """Play, and divide the steps' time into phases."""
        self._player.spans = []
        sample = self._player.play(seconds)
        messages = [phases.parse(line) for line in self._log.read_bytes().split(b"\n")[:-1]]
        sample.phases = phases.divide(messages, self._player.spans)
        return sample
