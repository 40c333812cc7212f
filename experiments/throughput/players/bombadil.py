"""Bombadil with its default actions and properties, timed by the stamps in its own trace."""

import contextlib
import itertools
import json
import os
import platform
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..messages import BenchmarkError, Job, Sample, Site
from .common import APP_VIEWPORT

START_SECONDS = 60.0
OVERTIME_SECONDS = 3.0


class Explorer:
    """One `bombadil browser test`. Its clock starts at its first state, after its browser and first load."""

    def __init__(self, job: Job, cleanup: contextlib.ExitStack) -> None:
        self._site: Site = job.subject
        processor = "arm64" if platform.machine() == "aarch64" else "x64"
        program = job.options["package"] / "binaries" / f"bombadil-linux-{processor}"
        output = Path(tempfile.mkdtemp(dir=job.scratch))
        self._trace = output / "trace.jsonl"
        width, height = APP_VIEWPORT
        command = [program, "browser", "test", self._site.url, "--headless", f"--output-path={output}"]
        command += [f"--width={width}", f"--height={height}"]
        command += [f"--cookie={name}={value}; Path=/" for name, value in self._site.cookies.items()]
        command += ["--no-sandbox"] if os.geteuid() == 0 else []
        # Its warnings would push the cause of a failure out of sight.
        environment = os.environ | {"CHROME": str(job.browser), "RUST_LOG": "error"}
        self._process = subprocess.Popen(command, env=environment, process_group=0)
        cleanup.callback(self._stop)
        first = next(self._states(START_SECONDS), None)
        if first is None:
            raise BenchmarkError("Bombadil read no first state")
        if self._site.login_path and self._site.login_path in first["state"]["url"]:
            raise BenchmarkError("not logged in: it was sent to the login page")

    def play(self, seconds: float) -> Sample:
        """Follow it for `seconds`, and then to the end of the step that is under way."""
        stamps: list[float] = []
        for state in self._states(seconds + OVERTIME_SECONDS):
            stamps.append(state["timestamp"] / 1e6)
            if stamps[-1] - stamps[0] >= seconds:
                break
        else:
            if self._process.poll() is None:
                # It types long texts key by key. In its favour, such a step counts as done by now.
                stamps.append(time.time())
            elif len(stamps) < 2:
                raise BenchmarkError(f"Bombadil exited with {self._process.returncode} before any step")
        times = [after - before for before, after in itertools.pairwise(stamps)]
        return Sample(len(times), sum(times), times)

    def _states(self, seconds: float) -> Iterator[dict[str, Any]]:
        """The trace's lines from the first, as they are written. Each but the first follows one action."""
        deadline, offset = time.monotonic() + seconds, 0
        while time.monotonic() < deadline:
            running = self._process.poll() is None
            with contextlib.suppress(FileNotFoundError), self._trace.open("rb") as trace:
                trace.seek(offset)
                for line in trace:
                    if line.endswith(b"\n"):
                        offset += len(line)
                        yield json.loads(line)
            if not running:
                return
            time.sleep(0.1)

    def _stop(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
