"""One run: a fresh app, a referee, and a tool that is kept going until its budget is spent."""

import gzip
import json
import shutil
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..throughput.peers import confined_browser
from .errors import ComparisonError, StoppedError
from .figures import StartPage, confirmed_faults, judged_faults, measure
from .plan import Trial
from .processes import Program
from .refereeing import Faults, Referee
from .store import Result, Store
from .tools import Call
from .visiting import staged

START_SECONDS = 90.0
SILENT_SECONDS = 20.0
"""A peer of which the referee has seen nothing for this long is started again."""
LINES_EVERY_SECONDS = 2.0
ENDING_SECONDS = 60.0
LONGEST_STEP_SECONDS = 5.0


def play(
    trial: Trial, start: StartPage, store: Store, setup: dict[str, Any], stop: threading.Event
) -> Result:
    """Make the run, and leave its logs in its folder."""
    folder = store.folder(trial)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    share = trial.budget.fault_share if trial.suite == "faults" else 0.0
    faults = Faults(trial.seed, share, start.functions)
    # domgym reads `app.data` in its working folder, unless the tool has a folder of its own.
    restores = trial.suite == "faults" and trial.tool.is_ours and not trial.tool.folder
    with staged(trial.app, store.catalog(trial.app.name), faults, restores) as (referee, scratch):
        if restores and (data := trial.app.data(referee.app_port)):
            (scratch / "domgym.yaml").write_text(json.dumps({"app": {"data": list(data)}}))
        player = _Player(trial, referee, scratch, folder, stop)
        try:
            seconds, paused = player.take_steps() if trial.suite == "steps" else player.spend_time()
            player.collect_lines(seconds)
            player.finish()
        finally:
            player.program.kill()
            (folder / "events.jsonl.gz").write_bytes(gzip.compress(referee.log.read_bytes(), compresslevel=3))
        figures = measure(referee.events(), start, seconds, player.server.read() if player.server else {})
        result = Result(figures, seconds, paused, player.restarts, setup)
    return _with_report(result, trial, folder) if trial.tool.is_ours else result


class _Player:
    def __init__(
        self, trial: Trial, referee: Referee, scratch: Path, folder: Path, stop: threading.Event
    ) -> None:
        self._trial, self._referee, self._stop = trial, referee, stop
        self._scratch, self._folder = scratch, folder
        self.restarts = 0
        self.server = trial.app.lines(referee.app_port)
        self.program = self._launch()

    def spend_time(self) -> tuple[float, float]:
        """Returns the seconds that count, and those for which the clock stood still."""
        self._await_first_page()
        size, heard, collected = 0, 0.0, 0.0
        while (now := self._referee.clock()[0] or 0.0) < self._trial.budget.seconds:
            if size != (size := self._referee.log.stat().st_size):
                heard = now
            if now - collected >= LINES_EVERY_SECONDS:
                self.collect_lines(collected := now)
            if self.program.has_ended or (now - heard > SILENT_SECONDS and not self._trial.tool.is_ours):
                self.program.kill()
                self.restarts, heard = self.restarts + 1, now
                self.program = self._launch()
            self._pause()
        return self._trial.budget.seconds, self._referee.clock()[1]

    def take_steps(self) -> tuple[float, float]:
        """The same for a tool that ends by itself."""
        self._await_first_page()
        limit = ENDING_SECONDS + self._trial.budget.steps * LONGEST_STEP_SECONDS
        if not self._wait(lambda: self.program.has_ended, limit):
            raise ComparisonError(f"its steps took more than {limit:.0f} s")
        now, paused = self._referee.clock()
        return now or 0.0, paused

    def collect_lines(self, second: float) -> None:
        """Lay the server's new lines to `second`."""
        if self.server:
            self.server.collect(second)

    def finish(self) -> None:
        """Let domgym write its report. After Ctrl-C it first confirms its findings."""
        if self._trial.tool.is_ours:
            self.program.send(signal.SIGINT if self._trial.confirm_seconds else signal.SIGTERM)
            self._wait(lambda: self.program.has_ended, self._trial.confirm_seconds + ENDING_SECONDS)

    def _launch(self) -> Program:
        trial, browser = self._trial, confined_browser(self._scratch)
        steps = trial.budget.steps if trial.suite == "steps" else None
        # domgym resumes its run. A peer must not take the same steps over again.
        seed = trial.seed if trial.tool.is_ours else trial.seed + 1000 * self.restarts
        out = (self._folder if trial.tool.is_ours else self._scratch) / "out"
        command = trial.tool.command(
            Call(self._referee.url, seed, browser, out, steps, trial.confirm_seconds)
        )
        folder = trial.tool.folder or self._scratch
        variables = {"TMPDIR": str(self._scratch), "XDG_STATE_HOME": str(self._scratch)}
        return Program(command, folder, self._folder / "output.log", variables)

    def _await_first_page(self) -> None:
        self._wait(lambda: self.program.has_ended or self._referee.clock()[0] is not None, START_SECONDS)
        if self._referee.clock()[0] is None:
            raise ComparisonError(
                f"it loaded no page in a browser; its output ends with:\n{self.program.last_words}"
            )

    def _wait(self, is_over: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not is_over():
            if time.monotonic() > deadline:
                return False
            self._pause()
        return True

    def _pause(self) -> None:
        if self._stop.wait(0.1):
            raise StoppedError


def _with_report(result: Result, trial: Trial, folder: Path) -> Result:
    file = folder / "out" / "report.json"
    if not file.exists():
        raise ComparisonError("it wrote no report", f"see {folder / 'output.log'}")
    report = json.loads(file.read_bytes())
    if trial.suite == "steps" and report["ended"] != "steps":
        raise ComparisonError(f"it ended after {report['steps']} steps: {report['error']}")
    result = replace(result, steps=report["steps"])
    if not trial.confirm_seconds:
        return result
    first = report["diversity"]["first_fault"]
    return replace(
        result,
        confirmed=sum(finding["confirmed"] for finding in report["findings"]),
        first_confirmed=first and first["seconds"],
        reported=confirmed_faults(report, result.figures.triggered),
        judged=judged_faults(report, result.figures.triggered),
    )
