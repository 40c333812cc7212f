"""Runs on the nodes of a Ray cluster, each of which has this checkout at the same path."""

import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ray

from .errors import ComparisonError, StoppedError
from .figures import StartPage
from .plan import Trial
from .playing import play
from .store import Result, Store

_RETRIES = 3

Install = Callable[[Sequence[Trial]], dict[str, Any]]


def play_remotely(
    trial: Trial, start: StartPage, store: Store, install: Install, stop: threading.Event
) -> Result:
    """As `play`. A run whose node is lost is made again on another, and its files are brought here."""
    task = ray.remote(_play).options(num_cpus=1, max_retries=_RETRIES, scheduling_strategy="SPREAD")
    call = task.remote(trial, start, install)
    while not ray.wait([call], timeout=0.2)[0]:
        if stop.is_set():
            ray.cancel(call, force=True)
            raise StoppedError
    try:
        result, files = ray.get(call)
    except ray.exceptions.RayError as error:
        raise ComparisonError(f"it failed on the cluster: {getattr(error, 'cause', error)}") from None
    for name, content in files.items():
        (store.root / name).parent.mkdir(parents=True, exist_ok=True)
        (store.root / name).write_bytes(content)
    return result


def _play(trial: Trial, start: StartPage, install: Install) -> tuple[Result, dict[Path, bytes]]:
    setup = install([trial])
    trial.app.install()
    with tempfile.TemporaryDirectory() as root:
        result = play(trial, start, Store(Path(root)), setup | {"jobs": "on Ray, several"}, threading.Event())
        files = (file for file in Path(root).rglob("*") if file.is_file())
        return result, {file.relative_to(root): file.read_bytes() for file in files}
