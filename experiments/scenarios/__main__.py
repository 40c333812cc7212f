"""Runs one flow of 50 steps under banners, delays, changing ids and a shuffled layout.

    python -m experiments.scenarios [--runs 100] [--calm]    domgym, beside the same flow in Playwright
    python -m experiments.scenarios --trac                   a scenario that checks Trac's SQLite file

A run passes if it ends well and the server has each booking exactly once. Exits with 1 if under 99% of
domgym's do.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import domgym

from ..corpus import running, write_config
from ..throughput.peers import confined_browser
from ..walking import positive, print_table
from .harbour import BOOKINGS, Harbour, expected, serving, steps

HERE = Path(__file__).parent
LEAST_PASSED = 0.99
RUN_LIMIT_SECONDS = 600
CONTENDERS = ("domgym", "playwright", "playwright-with-handler")


def main() -> int:
    """Run the benchmark, and print its table."""
    parser = argparse.ArgumentParser(
        prog="python -m experiments.scenarios",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--runs", type=positive, default=100)
    parser.add_argument("--jobs", type=positive, default=2, help="runs at once")
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    parser.add_argument("--calm", action="store_true", help="disturb nothing, to show that each can pass")
    parser.add_argument("--trac", action="store_true")
    options = parser.parse_args()
    if options.trac:
        return check_trac()
    rows, causes, is_met = [], Counter[str](), True
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        confined_browser(Path(scratch))
        for contender in options.contenders:
            seeds = range(1, options.runs + 1)
            runs = [pool.submit(run, contender, seed, options.calm, Path(scratch)) for seed in seeds]
            results = [started.result() for started in runs]
            times = [seconds for failure, seconds in results if failure is None]
            causes.update(f"{contender}: {failure[:150]}" for failure, _ in results if failure)
            median = f"{statistics.median(times):.1f}" if times else "none"
            rows.append((contender, f"{len(times)} of {options.runs}", median))
            is_met &= contender != "domgym" or len(times) >= LEAST_PASSED * options.runs
    print_table([("Contender", "Passed", "Median seconds of a pass"), *rows])
    for cause, count in causes.most_common(12):
        print(f"{count:>6}  {cause}")
    return 0 if is_met else 1


def run(contender: str, seed: int, is_calm: bool, scratch: Path) -> tuple[str | None, float]:
    """Why the run failed, if it did, and how long it took."""
    with serving(seed, is_calm) as harbour, tempfile.TemporaryDirectory(dir=scratch) as folder:
        began = time.monotonic()
        failure = _play(contender, harbour, Path(folder), confined_browser(scratch))
        if failure is None and harbour.bookings != [expected(number) for number in range(1, BOOKINGS + 1)]:
            failure = f"the server has other bookings: {harbour.bookings}"
        return failure, time.monotonic() - began


def check_trac() -> int:
    """Run `trac.yaml` on a fresh copy of Trac."""
    with running("trac") as trac, tempfile.TemporaryDirectory() as folder:
        os.environ["TRAC"] = str(trac.folder)
        report = domgym.check(HERE / "trac.yaml", config=write_config(trac, Path(folder) / "domgym.yaml"))
    print(report.summary)
    return 0 if report else 1


def _play(contender: str, harbour: Harbour, folder: Path, browser: Path) -> str | None:
    if contender == "domgym":
        (folder / "flow.json").write_text(json.dumps({"url": harbour.url, "steps": steps()}))
        command = [sys.executable, "-m", "domgym", "check", "flow.json", f"--browser={browser}"]
    else:
        bookings = json.dumps([expected(number) for number in range(1, BOOKINGS + 1)])
        command = ["node", str(HERE / "flow.js"), harbour.url, str(browser), bookings, contender]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=RUN_LIMIT_SECONDS)
    lines = (done.stdout + done.stderr).strip().splitlines()
    return None if done.returncode == 0 else " ".join(lines[1:2] or lines).strip()


if __name__ == "__main__":
    sys.exit(main())
