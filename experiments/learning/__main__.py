"""Compares the hybrid with the rules and with random, all inside the search and at equal steps.

    python -m experiments.learning --seeds 5 --jobs 2

The hybrid then hunts a second time, with `--from`. Coverage is that of `domgym eval --compare`: the browser's
functions and the server's lines, beyond those of the start page. Finished hunts are kept under `--out`.
"""

import argparse
import json
import shutil
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

from domgym._intervals import Estimate
from domgym.comparison.runs import Run

from ..comparison.running import pinned_pool
from ..corpus import APPS
from ..corpus.installing import install
from ..server.apps import hunt, measured
from ..walking import RESULTS, positive, print_table

POLICIES = ("random", "rules", "hybrid")
SECOND = "second"
# The arm above with the share of its steps that counts, and the arm below.
RATIOS = {
    "Hybrid / rules": ("hybrid", 1.0, "rules"),
    "Hybrid / random": ("hybrid", 1.0, "random"),
    "Second, halfway / first": (SECOND, 0.5, "hybrid"),
    "Second / first": (SECOND, 1.0, "hybrid"),
}

Runs = dict[str, Run]


def hunts(name: str, seed: int, options: argparse.Namespace) -> Runs:
    """One of each policy, and the second one of the hybrid."""
    home, runs = Path(options.out, f"steps-{options.steps}", name).resolve(), {}
    for arm in options.arms:
        folder, done = home / f"{arm}-{seed}", home / f"{arm}-{seed}" / "done"
        if not done.exists():
            flags = [f"--policy={arm}", f"--steps={options.steps}", f"--seed={seed}"]
            if arm == SECOND:
                flags = [f"--from={home}/hybrid-{seed}", f"--steps={options.steps}", f"--seed={seed + 500}"]
            flags += [f"--model={options.model}"] if options.model and arm in ("hybrid", SECOND) else []
            shutil.rmtree(folder, ignore_errors=True)
            with measured(name) as settings:
                hunt(settings, folder, *flags)
            done.touch()
        runs[arm] = Run.of(json.loads((folder / "report.json").read_bytes()), folder)
        print(f"{name} {arm} {seed}: {runs[arm].figures}", file=sys.stderr, flush=True)
    return runs


def coverage(run: Run, share: float = 1.0) -> float:
    """After this share of its steps."""
    return run.curve("coverage", "step", [share * run.steps])[0]


def union(seeds: Sequence[Runs]) -> str:
    """The lines of all hunts together against those of one of the hybrid, with the start page's in both."""
    lines = [run.ran["server"] | run.ran["browser"] for runs in seeds for run in runs.values()]
    own = statistics.fmean(
        len(runs["hybrid"].ran["server"] | runs["hybrid"].ran["browser"]) for runs in seeds
    )
    return f"{len(frozenset().union(*lines)) / max(own, 1):.2f}"


def table(results: dict[str, list[Runs]], arms: Sequence[str]) -> list[list[str]]:
    """A row for each app, and one for the geometric mean."""
    ratios = {title: ratio for title, ratio in RATIOS.items() if {ratio[0], ratio[2]} <= set(arms)}

    def cells(apps: Sequence[str]) -> list[str]:
        seeds = list(zip(*(results[name] for name in apps), strict=True))
        pairs = (
            [[(coverage(runs[above], share), coverage(runs[below])) for runs in seed] for seed in seeds]
            for above, share, below in ratios.values()
        )
        return [Estimate.of_ratios(one).show(".2f") for one in pairs]

    rows = [["App", *(arm.title() for arm in arms), *ratios, "All runs / one"]]
    for name, seeds in results.items():
        means = (statistics.fmean(coverage(runs[arm]) for runs in seeds) for arm in arms)
        rows.append([name, *(f"{mean:,.0f}" for mean in means), *cells([name]), union(seeds)])
    return [*rows, ["Geometric mean", *[""] * len(arms), *cells(list(results)), ""]]


def main(words: Sequence[str]) -> int:
    """Make the hunts that are still to do, and print the results of all."""
    parser = argparse.ArgumentParser(
        prog="python -m experiments.learning",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    tests = [name for name, app in APPS.items() if app.split == "test"]
    parser.add_argument("--apps", nargs="+", choices=APPS, default=tests, metavar="NAME")
    parser.add_argument(
        "--without", nargs="+", choices=["random", "rules", SECOND], default=[], metavar="ARM"
    )
    parser.add_argument("--steps", type=positive, default=300)
    parser.add_argument("--seeds", type=positive, default=5)
    parser.add_argument("--model", help="of the hybrid; use a new --out for each")
    parser.add_argument("--jobs", type=positive, default=1)
    parser.add_argument("--out", type=Path, default=RESULTS / "learning")
    options = parser.parse_args(words)
    options.arms = [arm for arm in (*POLICIES, SECOND) if arm not in options.without]
    for name in options.apps:
        install(APPS[name])
    seeds = range(1, options.seeds + 1)
    with pinned_pool(options.jobs) as pool:
        calls = {
            (name, seed): pool.submit(hunts, name, seed, options) for seed in seeds for name in options.apps
        }
    print_table(
        table({name: [calls[name, seed].result() for seed in seeds] for name in options.apps}, options.arms)
    )
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
