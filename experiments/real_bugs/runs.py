"""The runs of domgym and its peers on the releases. Each is kept, so a measurement can be resumed."""

import gzip
import json
import shutil
import sys
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..comparison import running as comparison
from ..comparison.apps import of_corpus
from ..comparison.plan import Budget, Trial
from ..comparison.processes import Program
from ..comparison.refereeing import Event
from ..comparison.store import Store
from ..comparison.tools import built_in_tools
from ..corpus import App, CorpusError, restoring, running, write_config
from .catalog import Sighting

OURS = "domgym"
PEERS = {name: tool for name, tool in built_in_tools().items() if tool.is_default and not tool.is_ours}


@dataclass(frozen=True)
class Run:
    """One tool on one release."""

    tool: str
    release: App


@dataclass(frozen=True)
class Runs:
    """A folder of runs that all have one budget and one seed."""

    root: Path
    seconds: float
    confirm_seconds: float
    seed: int

    def sightings(self, run: Run) -> list[Sighting] | None:
        """What the run came to, or None if it is still to be made."""
        if run.tool == OURS:
            report = self._report(run.release)
            return None if report is None else reported(report)
        store, trial = Store(self.root), self._trial(run)
        if not store.has(trial):
            return None
        log = gzip.decompress((store.folder(trial) / "events.jsonl.gz").read_bytes())
        return triggered(map(json.loads, log.split(b"\n")[:-1]), self.seconds)

    def make(self, runs: Iterable[Run], jobs: int) -> None:
        """Make those that are still to be made. One that fails is told of, and stays so."""
        to_do = [run for run in dict.fromkeys(runs) if self.sightings(run) is None]
        self._hunt_all([run.release for run in to_do if run.tool == OURS], jobs)
        if trials := [self._trial(run) for run in to_do if run.tool != OURS]:
            comparison.run(trials, Store(self.root), jobs)

    def _trial(self, run: Run) -> Trial:
        return Trial("time", of_corpus(run.release), PEERS[run.tool], self.seed, Budget(self.seconds))

    def _folder(self, release: App) -> Path:
        return self.root / Budget(self.seconds).title("time") / release.name / f"{OURS}-{self.seed}"

    def _report(self, release: App) -> Any:
        file = self._folder(release) / "out" / "report.json"
        report = json.loads(file.read_bytes()) if file.exists() else None
        return report if report and report["ended"] == "time" else None

    def _hunt_all(self, releases: Sequence[App], jobs: int) -> None:
        stop = threading.Event()
        with comparison.pinned_pool(jobs) as pool:
            try:
                hunts = {pool.submit(self._hunt, release, stop): release for release in releases}
                for done, future in enumerate(as_completed(hunts), 1):
                    try:
                        outcome = future.result()
                    except (CorpusError, OSError) as error:
                        outcome = f"error: {error}"
                    print(f"[{done}/{len(hunts)}] {hunts[future].name} {OURS}: {outcome}", file=sys.stderr)
            finally:
                stop.set()
                pool.shutdown(cancel_futures=True)

    def _hunt(self, release: App, stop: threading.Event) -> str:
        folder = self._folder(release)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        with running(release) as copy:
            config = write_config(copy, folder / "config.yaml", app=restoring(copy))
            command = [sys.executable, "-m", "domgym", "explore", f"--config={config}", f"--seed={self.seed}"]
            command += [f"--time={self.seconds}s", f"--confirm-time={self.confirm_seconds}s"]
            # The backup of a killed run's data must not meet the next copy on this port.
            variables = {"XDG_STATE_HOME": str(folder)}
            program = Program([*command, f"--out={folder / 'out'}"], folder, folder / "output.log", variables)
            try:
                while not program.has_ended and not stop.wait(0.2):
                    pass
            finally:
                program.kill()
        if stop.is_set():
            # A report may be there from before the findings were confirmed.
            shutil.rmtree(folder)
        elif report := self._report(release):
            return f"{report['steps']} steps, {len(reported(report))} confirmed findings"
        return f"error: it did not use up its time; see {folder / 'output.log'}"


def reported(report: Any) -> list[Sighting]:
    """The confirmed findings of a `report.json`."""
    confirmed = (finding for finding in report["findings"] if finding["confirmed"])
    return [Sighting(one["kind"], one["message"], one["place"], _path(one["url"])) for one in confirmed]


def triggered(log: Iterable[Event], seconds: float) -> list[Sighting]:
    """The errors in the first `seconds` of a referee's log, under domgym's names for their kinds."""
    found = []
    for event in (event for event in log if event["at"] <= seconds):
        if event["kind"] == "error":
            kind = "rejection" if event["message"].startswith("Unhandled ") else "exception"
            found.append(Sighting(kind, event["message"]))
        elif event["kind"] == "request" and event["status"] >= 500:
            place = f"{event['method']} {event['url'].partition('?')[0]}"
            found.append(Sighting("server-error", str(event["status"]), place))
    return list(dict.fromkeys(found))


def _path(url: str) -> str:
    return urlsplit(url)._replace(scheme="", netloc="").geturl()
