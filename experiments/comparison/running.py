"""Making the runs of a plan that are still to do."""

import json
import os
import queue
import sys
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from domgym._ray import connected

from ..corpus import CorpusError
from ..throughput import machine
from ..throughput.peers import confined_browser
from .apps import App
from .errors import ComparisonError
from .figures import StartPage
from .plan import Trial
from .playing import play
from .processes import ROOT, require_node
from .store import Result, Store
from .visiting import survey

_FAILURES = (ComparisonError, CorpusError, OSError)


def run_on_ray(trials: Sequence[Trial], store: Store, address: str) -> None:
    """Make `trials` on a cluster, one on each of its processors."""
    with connected(address) as processors:
        run(trials, store, processors, on_ray=True)


def run(trials: Sequence[Trial], store: Store, jobs: int, on_ray: bool = False) -> None:
    """Make `trials`, `jobs` at a time. One that fails is told of, and has no result."""
    require_node()
    _tell(f"{len(trials)} runs to make, in about {_duration(sum(trial.estimate for trial in trials) / jobs)}")
    setup = _install(trials) | {"jobs": jobs}
    starts = {app.name: _start_page(app, store) for app in dict.fromkeys(trial.app for trial in trials)}
    stop = threading.Event()

    def make(trial: Trial, start: StartPage) -> Result:
        if not on_ray:
            return play(trial, start, store, setup, stop)
        from .remote import play_remotely

        return play_remotely(trial, start, store, _install, stop)

    with pinned_pool(jobs) as pool:
        try:
            playing = {
                pool.submit(make, trial, start): trial
                for trial in trials
                if (start := starts[trial.app.name])
            }
            for done, future in enumerate(as_completed(playing), 1):
                trial = playing[future]
                try:
                    store.keep(trial, result := future.result())
                    outcome = f"{len(result.figures.functions)} functions, {result.figures.actions} actions"
                except _FAILURES as error:
                    outcome = f"error: {error}"
                _tell(f"[{done}/{len(playing)}] {trial}: {outcome}")
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def pinned_pool(jobs: int) -> ThreadPoolExecutor:
    """Threads that share out the cores between them and the programs that they start."""
    return ThreadPoolExecutor(jobs, initializer=_take_cores, initargs=(_shared_cores(jobs),))


def _install(trials: Sequence[Trial]) -> dict[str, Any]:
    packages = list(dict.fromkeys(trial.tool.package for trial in trials if trial.tool.package))
    for package in packages:
        package.install()
    with tempfile.TemporaryDirectory() as scratch:
        setup = machine.describe(confined_browser(Path(scratch)), packages)
    playwright = json.loads((ROOT / "node_modules" / "playwright-core" / "package.json").read_bytes())
    setup["versions"]["Playwright"] = playwright["version"]
    return setup


def _start_page(app: App, store: Store) -> StartPage | None:
    if page := store.start_page(app.name):
        return page
    try:
        app.install()
        page = survey(app, store.catalog(app.name))
    except _FAILURES as error:
        _tell(f"{app.name}: error: {error}")
        return None
    _tell(f"{app.name}: its start page runs {len(page.functions)} functions")
    for message in page.errors:
        _tell(f"{app.name}: warning: its start page has the error {message!r}")
    store.keep_start_page(app.name, page)
    return page


def _shared_cores(jobs: int) -> "queue.SimpleQueue[list[int]]":
    """Each job has cores of its own if there are enough, so that no tool slows another."""
    cores = sorted(os.sched_getaffinity(0))
    each = len(cores) // jobs
    shares: queue.SimpleQueue[list[int]] = queue.SimpleQueue()
    for job in range(jobs):
        shares.put(cores[job * each : (job + 1) * each] or cores)
    return shares


def _take_cores(shares: "queue.SimpleQueue[list[int]]") -> None:
    # This binds the calling thread, and so the programs that it starts.
    os.sched_setaffinity(0, shares.get())


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} h" if seconds > 5400 else f"{max(1, round(seconds / 60))} min"


def _tell(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
