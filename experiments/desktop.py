"""Do the shipped rules and model carry over to desktop apps?

Each app is explored by the hybrid policy and by random clicks and keys at once, on a core each. A finished
pair is kept under `--out` and not repeated. Exits with 1 unless the hybrid reaches twice the states.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .comparison.running import pinned_pool
from .walking import RESULTS, positive, print_table

# Each is a command, and the Debian package of the same name.
APPS = {
    "mousepad": "GTK 3",
    "galculator": "GTK 3",
    "gnome-calculator": "GTK 4",
    "featherpad": "Qt 5",
    "speedcrunch": "Qt 5",
}
FLAGS = {"hybrid": [], "random": ["--policy=random", "--no-search"]}
LEAST_RATIO = 2


def main(words: Sequence[str]) -> int:
    """Make the runs that are still to do, and print the results of all."""
    parser = argparse.ArgumentParser(prog="python -m experiments.desktop", description=__doc__)
    parser.add_argument("--apps", nargs="+", default=list(APPS), metavar="COMMAND")
    parser.add_argument("--seconds", type=positive, default=120)
    parser.add_argument("--seed", type=positive, default=1)
    parser.add_argument("--out", type=Path, default=RESULTS / "desktop")
    options = parser.parse_args(words)
    if missing := [app for app in options.apps if not shutil.which(app)]:
        parser.error(f"install the apps first: apt install {' '.join(missing)}")

    rows: list[Sequence[str]] = [["App", "Toolkit", "States, hybrid / random", "Ratio", "Steps", "Findings"]]
    ratios = []
    for app in options.apps:
        folder = options.out / f"{app}-{options.seconds}s-{options.seed}"
        with pinned_pool(2) as pool:
            runs = [pool.submit(explore, app, name, folder / name, options) for name in FLAGS]
        reports = [run.result() for run in runs]
        for report in reports:
            report["confirmed"] = sum(finding["confirmed"] for finding in report["findings"])
        states, steps, findings = (
            " / ".join(str(report[key]) for report in reports) for key in ("states", "steps", "confirmed")
        )
        ratios.append(reports[0]["states"] / reports[1]["states"])
        rows.append([app, APPS.get(app, ""), states, f"{ratios[-1]:.2f}x", steps, findings])
    mean = statistics.geometric_mean(ratios)
    print_table([*rows, ["Geometric mean", "", "", f"{mean:.2f}x", "", ""]])
    return int(mean < LEAST_RATIO)


def explore(app: str, policy: str, folder: Path, options: argparse.Namespace) -> Any:
    """The report of one run, which is made or finished if need be."""
    command = [sys.executable, "-m", "domgym", "explore", f"--desktop={app}", *FLAGS[policy], "--resume"]
    command += [
        f"--seed={options.seed}",
        f"--time={options.seconds}s",
        "--confirm-time=30s",
        f"--out={folder}",
    ]
    file = folder / "report.json"
    if not file.exists() or json.loads(file.read_bytes())["ended"] != "time":
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        if ended.returncode > 1:
            raise SystemExit(f"error: the run of {policy} on {app} failed:\n{ended.stderr}")
    return json.loads(file.read_bytes())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
