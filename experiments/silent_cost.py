"""How much coverage do the experiments cost, at equal time?

Each app is explored with and without them at once, in two copies and on a core each. A finished pair is
kept under `--out` and not repeated. Exits with 1 if the functions fall by more than 10%.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from domgym._intervals import half_width

from .comparison.running import pinned_pool
from .corpus import APPS, BASIC_APPS, restoring, running, write_config
from .walking import RESULTS, positive, print_table

LEAST_RATIO = 0.9
FIGURES = ("functions", "states", "steps")

Figures = dict[str, int]


def main(words: Sequence[str]) -> int:
    """Make the runs that are still to do, and print the results of all."""
    parser = argparse.ArgumentParser(
        prog="python -m experiments.silent_cost",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--apps", nargs="+", choices=APPS, default=list(BASIC_APPS), metavar="NAME")
    parser.add_argument("--seconds", type=positive, default=60)
    parser.add_argument("--seeds", type=positive, default=1)
    parser.add_argument("--out", type=Path, default=RESULTS / "silent-cost")
    options = parser.parse_args(words)
    seeds = range(1, options.seeds + 1)
    runs = {app: [pair(app, seed, options.seconds, options.out) for seed in seeds] for app in options.apps}
    rows: list[Sequence[str]] = [["App", *(f"{figure.title()}, with / without" for figure in FIGURES)]]
    ratios: dict[str, list[float]] = {figure: [] for figure in FIGURES}
    for app, pairs in runs.items():
        cells = []
        for figure in FIGURES:
            on, off = (statistics.fmean(one[side][figure] for one in pairs) for side in (0, 1))
            ratios[figure].append(max(on, 1) / max(off, 1))
            cells.append(f"{on:.0f} / {off:.0f}")
        rows.append([app, *cells])
    print_table([*rows, ["Geometric mean (95% interval)", *(_mean(ratios[figure]) for figure in FIGURES)]])
    return int(statistics.geometric_mean(ratios["functions"]) < LEAST_RATIO)


def pair(app: str, seed: int, seconds: int, out: Path) -> list[Figures]:
    """What a run with experiments reached, and what one without did."""
    kept = out / f"{app}-{seconds}s-{seed}.json"
    if not kept.exists():
        with pinned_pool(2) as pool:
            both = list(pool.map(lambda is_on: _explore(app, seed, seconds, is_on), (True, False)))
        out.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(both), encoding="utf-8")
        print(f"{app}, seed {seed}: {both}", file=sys.stderr, flush=True)
    figures: list[Figures] = json.loads(kept.read_bytes())
    return figures


def _explore(app: str, seed: int, seconds: int, experiments: bool) -> Figures:
    with running(app) as copy, tempfile.TemporaryDirectory() as folder:
        config = write_config(copy, Path(folder, "app.yaml"), app=restoring(copy), experiments=experiments)
        command = [sys.executable, "-m", "domgym", "explore", f"--config={config}", f"--out={folder}/run"]
        command += [f"--seed={seed}", f"--time={seconds}s", "--confirm-time=1s"]
        variables = os.environ | {"XDG_STATE_HOME": folder}
        ended = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        file = Path(folder, "run", "report.json")
        report = json.loads(file.read_bytes()) if file.exists() else {}
    if report.get("ended") != "time":
        raise SystemExit(f"error: the run on {app} did not use up its time:\n{ended.stderr}")
    return {figure: report[figure] for figure in FIGURES}


def _mean(ratios: Sequence[float]) -> str:
    mean, width = statistics.geometric_mean(ratios), half_width([math.log(ratio) for ratio in ratios])
    interval = "" if width is None else f" ({mean / math.exp(width):.2f} to {mean * math.exp(width):.2f})"
    return f"{mean:.2f}x{interval}"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
