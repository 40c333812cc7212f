"""Whether a long run survives the loss of its browser, and whether its memory stays flat.

The browser is killed at random moments of the first half of the run. The second half then runs on one
browser, in which a leak has time to show. Exits with 1 on an unexpected error, or if memory grows.
"""

import argparse
import contextlib
import json
import random
import statistics
import sys
import threading
from collections import Counter
from pathlib import Path

import psutil

import domgym

from .corpus import APPS, running
from .walking import (
    FORMAT,
    RESULTS,
    Result,
    Walk,
    add_layout_option,
    browser_processes,
    layout_suffix,
    own_browser,
    positive,
    print_table,
)

SAMPLES = 200
PARTS = 10
MOST_GROWTH = 1.1
LONGEST_FUSE_SECONDS = 0.05


def main() -> int:
    """Run the benchmark, and print its table."""
    parser = argparse.ArgumentParser(prog="python -m experiments.soak", description=__doc__)
    parser.add_argument("--app", choices=APPS, default="todomvc-backbone")
    parser.add_argument("--steps", type=positive, default=20_000)
    parser.add_argument("--kills", type=positive, default=20)
    parser.add_argument("--seed", type=positive, default=1)
    parser.add_argument("--out", type=Path, default=RESULTS / "soak", help="where results are kept")
    add_layout_option(parser)
    options = parser.parse_args()
    if options.steps < max(SAMPLES, 20 * options.kills):
        parser.error(f"--steps must be at least {SAMPLES}, and 20 for each kill")
    options.out.mkdir(parents=True, exist_ok=True)
    path = options.out / f"{options.app}-{options.steps}-{options.seed}{layout_suffix(options.layout)}.json"
    result = soak(options.app, options.steps, options.kills, options.seed, options.layout, path)

    size = len(result["memory"]) // PARTS
    parts = [result["memory"][part * size : (part + 1) * size] for part in range(PARTS)]
    medians = [[round(statistics.median(row[column] for row in part)) for column in (1, 2)] for part in parts]
    rows = [(part[-1][0], *pair, sum(pair)) for part, pair in zip(parts, medians, strict=True)]
    print_table([("Up to step", "Python and domgym, MB", "Browser, MB", "Together, MB"), *rows])
    # The first part holds the start-up, in which caches fill.
    growth = sum(medians[-1]) / sum(medians[1])
    print(f"\n{result['steps']} steps, {result['kills']} kills, {result['strays']} processes left running.")
    print(f"Memory in the last tenth is {growth:.2f} times that in the second.")
    for error, count in result["errors"].items():
        print(f"{count:>6}  {error}")
    expected = result["lost"] == sum(result["errors"].values()) <= result["kills"] == options.kills
    return (
        0
        if expected and result["steps"] == options.steps and not result["strays"] and growth <= MOST_GROWTH
        else 1
    )


def soak(app: str, steps: int, kills: int, seed: int, layout: int, path: Path) -> Result:
    """Take `steps` steps that succeed, and keep what has been measured so far in `path`."""
    chance = random.Random(seed)
    gap = steps // 2 // kills
    doomed = {gap * kill + chance.randrange(gap // 2, gap) for kill in range(kills)}
    result: Result = {"format": FORMAT, "steps": 0, "kills": 0, "lost": 0, "errors": Counter(), "memory": []}
    started: set[psutil.Process] = set()
    killer = None
    with running(app) as copy, contextlib.closing((walk := Walk(copy, seed, layout=layout)).env):
        while result["steps"] < steps and result["errors"].total() <= 2 * kills:
            if result["steps"] in doomed and (browser := own_browser()):
                doomed.remove(result["steps"])
                started.update(browser_processes())
                killer = threading.Timer(chance.uniform(0, LONGEST_FUSE_SECONDS), browser.kill)
                killer.start()
                result["kills"] += 1
            try:
                walk.step()
            except domgym.DomGymError as error:
                result["errors"][f"{type(error).__name__}: {error.message}"] += 1
                result["lost"] += isinstance(error, domgym.BrowserError)
                continue
            result["steps"] += 1
            if result["steps"] % (steps // SAMPLES) == 0:
                memory = [_megabytes([psutil.Process()]), _megabytes(browser_processes())]
                result["memory"].append([result["steps"], *memory])
                path.write_text(json.dumps(result))
        if killer:
            killer.join()
        started.update(browser_processes())
    _, alive = psutil.wait_procs(started, timeout=5)
    result["strays"] = sum(process.status() != psutil.STATUS_ZOMBIE for process in alive)
    path.write_text(json.dumps(result))
    return result


def _megabytes(processes: list[psutil.Process]) -> float:
    """Anonymous memory, with what they share counted once. Mapped files come and go with other programs."""
    kilobytes = 0
    for process in processes:
        with contextlib.suppress(OSError):
            lines = Path(f"/proc/{process.pid}/smaps_rollup").read_text().splitlines()
            kilobytes += sum(
                int(line.split()[1]) for line in lines if line.startswith(("Pss_Anon", "Pss_Shmem"))
            )
    return round(kilobytes / 1024, 1)


if __name__ == "__main__":
    sys.exit(main())
