"""What it costs to save and restore `app.data` of 10 and 100 MB, beside a step of the app.

The app is the corpus's Trac, whose SQLite database is padded to the size. A restore follows a change to one
row or a few files, and its time is the one that domgym logs. Exits with 1 if restoring Trac at 10 MB costs
more than three of its steps.
"""

import argparse
import contextlib
import json
import os
import re
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import domgym
from domgym import _native

from ..corpus import self_started
from ..walking import FORMAT, RESULTS, positive, print_table
from .stores import KINDS

MOST_STEPS = 3
STEPS = 100


def main() -> int:
    """Run the benchmark, and print its table."""
    parser = argparse.ArgumentParser(prog="python -m experiments.data.cost", description=__doc__)
    parser.add_argument("--megabytes", type=positive, nargs="+", default=[10, 100])
    parser.add_argument("--kinds", nargs="+", choices=["trac", *KINDS], default=["trac", *KINDS])
    parser.add_argument("--repeats", type=positive, default=5)
    parser.add_argument("--out", type=Path, default=RESULTS / "data", help="where results are kept")
    options = parser.parse_args()
    _native.init_logging(2)
    results = []
    for kind in options.kinds:
        for megabytes in options.megabytes:
            with _trac(megabytes) if kind == "trac" else _store(kind, megabytes) as (settings, scribble):
                figures = measure(settings, scribble, options.repeats, STEPS if kind == "trac" else 0)
            results.append({"store": kind, "megabytes": megabytes, **figures})
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "cost.json").write_text(json.dumps({"format": FORMAT, "results": results}))
    columns = [
        "Store",
        "MB",
        "First save, ms",
        "Restore, ms",
        "Reset, ms",
        "Reset with no change, ms",
        "Step, ms",
    ]
    rows = [[f"{it:.0f}" if isinstance(it, float) else it or "" for it in row.values()] for row in results]
    print_table([columns, *rows])
    judged = [row for row in results if (row["store"], row["megabytes"]) == ("trac", 10)]
    return int(any(row["restore"] > MOST_STEPS * row["step"] for row in judged))


def measure(
    settings: dict[str, Any], scribble: Callable[[int], object], repeats: int, steps: int
) -> dict[str, Any]:
    """Medians in milliseconds, and the mean of `steps` random steps."""
    changed, unchanged, step = [], [], None
    with _log() as log, domgym.ExploreEnv(**settings, max_steps=STEPS + 1) as env:
        env.reset(seed=1)
        save = _logged(log, "saved")[0]
        for number in range(repeats):
            unchanged.append(_time(lambda: env.reset(seed=1)))
            scribble(number)
            changed.append(_time(lambda: env.reset(seed=1)))
        # The largest store's lines are the slowest.
        restore = statistics.median(sorted(_logged(log, "restored"))[-repeats:])
        if steps:
            step = _time(lambda: _walk(env, steps)) / steps
    reset, idle = statistics.median(changed), statistics.median(unchanged)
    return {"save": save, "restore": restore, "reset": reset, "unchanged": idle, "step": step}


def _walk(env: domgym.BrowserEnv, steps: int) -> None:
    random = np.random.default_rng(1)
    for _ in range(steps):
        _, _, terminated, truncated, _ = env.step(random.choice(np.flatnonzero(env.action_masks())))
        if terminated or truncated:
            env.reset()


@contextlib.contextmanager
def _trac(megabytes: int) -> Iterator[tuple[dict[str, Any], Callable[[int], object]]]:
    with self_started("trac") as settings:
        path = Path(settings["app"]["folder"], "0", "db", "trac.db")

        def run(sql: str) -> None:
            with contextlib.closing(sqlite3.connect(path)) as database:
                database.executescript(sql)

        rows = (megabytes * 1_000_000 - path.stat().st_size) // 1024
        numbers = f"with recursive n (n) as (select 1 union all select n + 1 from n where n < {rows})"
        run(f"create table padding as {numbers} select hex(randomblob(496)) as filler from n")
        yield settings, lambda number: run(f"update ticket set summary = 'changed {number}' where id = 1")


@contextlib.contextmanager
def _store(kind: str, megabytes: int) -> Iterator[tuple[dict[str, Any], Callable[[int], object]]]:
    with tempfile.TemporaryDirectory() as folder, KINDS[kind](Path(folder), megabytes * 1000) as store:
        page = Path(folder, "page.html")
        page.write_text("<button>Go</button>")
        yield {"url": page.as_uri(), "app": {"data": [store.entry]}}, store.scribble


@contextlib.contextmanager
def _log() -> Iterator[Path]:
    """A file that takes the place of standard error."""
    with tempfile.NamedTemporaryFile() as file:
        stderr = os.dup(2)
        os.dup2(file.fileno(), 2)
        try:
            yield Path(file.name)
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


def _logged(log: Path, verb: str) -> list[float]:
    return [float(found) for found in re.findall(rf": {verb} .* in ([0-9.]+) ms", log.read_text())]


def _time(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


if __name__ == "__main__":
    sys.exit(main())
