"""Trains the model for the search on the train apps of the corpus.

    python -m experiments.learning.training runs/search-v1 --jobs 2

In each round every app is hunted once, with the model of the round before. Finished hunts are kept.
"""

import argparse
import logging
import multiprocessing
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from domgym.training import attempts, search

from ..corpus import APPS
from ..server.apps import measured
from ..walking import positive

# The TodoMVC apps have nothing left to reach after a few dozen steps.
TRAIN_APPS = [name for name, app in APPS.items() if app.split == "train" and not name.startswith("todomvc")]


def collect(name: str, path: Path, steps: int, seed: int, model: Path | str) -> None:
    """Make one hunt, unless its attempts are at `path`."""
    if not path.exists():
        with measured(name) as settings:
            attempts.save(attempts.hunt(settings | {"steps": steps, "seed": seed, "model": model}), path)


def main(words: Sequence[str]) -> int:
    """Hunt and fit in rounds, and print the summary of each."""
    parser = argparse.ArgumentParser(
        prog="python -m experiments.learning.training",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("--apps", nargs="+", choices=TRAIN_APPS, default=TRAIN_APPS, metavar="NAME")
    parser.add_argument("--rounds", type=positive, default=2)
    parser.add_argument("--steps", type=positive, default=400, help="of each hunt")
    parser.add_argument("--jobs", type=positive, default=1)
    options = parser.parse_args(words)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("domgym").setLevel(logging.INFO)

    def path(name: str, number: int) -> Path:
        return Path(options.out, search.ATTEMPTS_FOLDER, f"{name}-round-{number}.npz")

    # Its logits are no values, so the first round goes by the plain scores and what each hunt learns.
    model: Path | str = "explorer-v1"
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        for number in range(options.rounds):
            calls = [(name, path(name, number), options.steps, 1000 + number, model) for name in options.apps]
            for call in [pool.submit(collect, *call) for call in calls]:
                call.result()
            hunts = [[attempts.load(path(name, at)) for at in range(number + 1)] for name in options.apps]
            print(summary := search.fit(hunts, options.out, seed=1), flush=True)
            model = summary.model.resolve()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
