"""Measures how much `app.source` slows a step.

    python -m experiments.server.cost --steps 200 --seeds 5

Two copies of an app, one of them measured, take the same random actions in turn, so that a change in the
machine's load meets both. Resets are not timed.
"""

import contextlib
import statistics
import sys
import time
from collections.abc import Sequence

import numpy as np

import domgym
from domgym._intervals import half_width

from ..corpus import APPS, self_started
from ..corpus.sources import source_of
from ..walking import positive, print_table
from .apps import on_python, parser


def walk(envs: Sequence[domgym.ExploreEnv], steps: int, seed: int) -> list[float]:
    """The mean seconds of a step in each env."""
    random, seconds, is_over = np.random.default_rng(seed), [0.0 for _ in envs], True
    for step in range(steps):
        # Copies that have come apart begin again, so that both always do the same work.
        if is_over or not np.array_equal(envs[0].action_masks(), envs[1].action_masks()):
            for env in envs:
                env.reset(seed=seed * steps + step)
        action, is_over = random.choice(np.flatnonzero(envs[0].action_masks())), False
        for index in random.permutation(len(envs)):
            began = time.perf_counter()
            _, _, terminated, truncated, _ = envs[index].step(action)
            seconds[index] += time.perf_counter() - began
            is_over |= terminated or truncated
    return [total / steps for total in seconds]


def measure(name: str, python: str | None, steps: int, seeds: int) -> list[object]:
    """One row of the table."""
    app = on_python(APPS[name], python)
    sources: list[list[str]] = [[], [str(source_of(APPS[name]))]]
    with contextlib.ExitStack() as stack:
        settings = [stack.enter_context(self_started(app, source=source)) for source in sources]
        envs = [stack.enter_context(domgym.ExploreEnv(**each)) for each in settings]
        runs = [walk(envs, steps, seed) for seed in range(1, seeds + 1)]
    slower = [measured / plain - 1 for plain, measured in runs]
    width = half_width(slower)
    means = (f"{1000 * statistics.fmean(side):.1f}" for side in zip(*runs, strict=True))
    return [name, *means, f"{statistics.fmean(slower):+.1%}" + ("" if width is None else f" ± {width:.1%}")]


def main(words: Sequence[str]) -> int:
    """Measure each app, and print the table."""
    flags = parser("cost", __doc__, ["trac", "tiddlywiki", "dokuwiki"])
    flags.add_argument("--steps", type=positive, default=200)
    flags.add_argument("--seeds", type=positive, default=5)
    options = flags.parse_args(words)
    rows = (measure(name, options.python, options.steps, options.seeds) for name in options.apps)
    print_table([["App", "ms a step", "With source", "Slower by"], *rows])
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
