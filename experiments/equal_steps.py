"""Compares builds of domgym by the JavaScript functions that `domgym explore` runs in equal steps.

    python -m experiments.equal_steps OLD/bin/domgym NEW/bin/domgym --steps 200 --seeds 2

Each run has a fresh copy of the app, and a second to confirm its findings.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .corpus import APPS, running, write_config
from .recording import TRAIN_APPS
from .walking import positive, print_table


def functions(program: str, app: str, steps: int, seed: int) -> int:
    """How many functions one run reports."""
    with running(app) as copy, tempfile.TemporaryDirectory() as folder:
        config, report = write_config(copy, Path(folder, "app.yaml")), Path(folder, "run", "report.json")
        budget = [f"--steps={steps}", f"--seed={seed}", "--time=30m", "--confirm-time=1s"]
        call = [program, "explore", f"--config={config}", f"--out={report.parent}", *budget]
        run = subprocess.run(call, capture_output=True, text=True, check=False)
        figures = json.loads(report.read_text(encoding="utf-8")) if report.exists() else {}
    if figures.get("steps", 0) < steps:
        sys.exit(f"error: {program} did not take {steps} steps on {app}:\n{run.stderr}")
    print(f"{app}, seed {seed}, {program}: {figures['functions']}", file=sys.stderr, flush=True)
    return int(figures["functions"])


def main(words: Sequence[str]) -> int:
    """Run each program on each app, and print the means."""
    parser = argparse.ArgumentParser(
        prog="python -m experiments.equal_steps",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("programs", nargs="+", metavar="PROGRAM", help="a `domgym` executable")
    parser.add_argument("--apps", nargs="+", choices=APPS, default=TRAIN_APPS, metavar="NAME")
    parser.add_argument("--steps", type=positive, default=200)
    parser.add_argument("--seeds", type=positive, default=1, help="runs of each program on each app")
    options = parser.parse_args(words)

    def mean(program: str, app: str) -> float:
        seeds = range(1, options.seeds + 1)
        return statistics.fmean(functions(program, app, options.steps, seed) for seed in seeds)

    means = {app: [mean(program, app) for program in options.programs] for app in options.apps}
    ratios = zip(*([one / row[0] for one in row] for row in means.values()), strict=True)
    rows = [[app, *(f"{one:.0f}" for one in row)] for app, row in means.items()]
    last = ["Against the first, geometric mean", *(f"{statistics.geometric_mean(one):.3f}" for one in ratios)]
    print_table([["App", *options.programs], *rows, last])
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
