"""What a step costs in the latest layout, against layout 1. `python -m experiments.layouts`

Two envs, one of each layout, take the same random actions on a page or on their own copies of an app. They
take turns at going first. Only steps that give the page input count. Exits with 1 if the target is missed.
"""

import argparse
import contextlib
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import domgym
from domgym import layout

from .corpus import APPS, env_settings, running
from .recording import TRAIN_APPS
from .walking import positive, print_table

MOST_RATIO = 1.25
TASKS = ("click-checkboxes", "login-user", "email-inbox", "social-media", "choose-date", "count-shape")
VERSIONS = (1, layout.LATEST.version)
WARM_UP_STEPS = 10
HUGE_PAGE = "100,000 nodes"
_ROW = "<tr><td>Item {0}<td>${0}.50<td>2030-01-15<td>In stock"
_NODES_IN_A_ROW = 9


def main(words: Sequence[str]) -> int:
    """Measure each subject, and print the table."""
    parser = argparse.ArgumentParser("python -m experiments.layouts", description=__doc__)
    parser.add_argument("--tasks", nargs="*", default=TASKS)
    parser.add_argument("--apps", nargs="*", choices=APPS, default=TRAIN_APPS, metavar="NAME")
    parser.add_argument(
        "--seconds", type=positive, default=10, help="of steps on each, in both layouts together"
    )
    options = parser.parse_args(words)
    rows, means = [], []
    for group, names in (("tasks", options.tasks), ("apps", options.apps), ("", [HUGE_PAGE])):
        ratios = []
        for name in names:
            with _envs(group, name) as envs:
                old, new = _step_seconds(envs, options.seconds)
            ratios.append(new / old)
            rows.append((name, f"{1000 * old:.1f}", f"{1000 * new:.1f}", f"{new / old:.2f}"))
            print(*rows[-1], file=sys.stderr, flush=True)
        if group and ratios:
            means.append(statistics.geometric_mean(ratios))
            rows.append((f"The {group}, geometric mean", "", "", f"{means[-1]:.2f}"))
    print_table([("Page", *(f"Layout {version}, ms" for version in VERSIONS), "Ratio"), *rows])
    return 0 if max(means, default=0) <= MOST_RATIO else 1


@contextlib.contextmanager
def _envs(group: str, name: str) -> Iterator[list[domgym.BrowserEnv]]:
    with contextlib.ExitStack() as cleanup:

        def make(version: int) -> domgym.BrowserEnv:
            if group == "tasks":
                return domgym.MiniWoBEnv(name, layout=version)
            if group == "apps":
                return domgym.ExploreEnv(**env_settings(cleanup.enter_context(running(name))), layout=version)
            page = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "page.html")
            table = "".join(map(_ROW.format, range(100_000 // _NODES_IN_A_ROW + 1)))
            page.write_text(f"<!doctype html><button onclick=textContent++>0</button><table>{table}</table>")
            return domgym.ExploreEnv(page.as_uri(), layout=version, verbs=["click"])

        yield [cleanup.enter_context(make(version)) for version in VERSIONS]


def _step_seconds(envs: Sequence[domgym.BrowserEnv], seconds: float) -> list[float]:
    """The mean time of a step in each env."""
    random, seed, is_over = np.random.default_rng(0), 0, True
    times: list[list[float]] = [[] for _ in envs]
    while len(times[0]) <= WARM_UP_STEPS or sum(sum(own[WARM_UP_STEPS:]) for own in times) < seconds:
        if is_over:
            seed += 1
            for env in envs:
                env.reset(seed=seed)
        offers = [{env.describe(at): at for at in np.flatnonzero(env.action_masks())} for env in envs]
        shared = [words for words in offers[0] if words != "wait" and all(words in it for it in offers)]
        # The two have gone separate ways, as when a server has made up an id.
        if is_over := not shared:
            continue
        words, taken = shared[random.integers(len(shared))], {}
        for index in random.permutation(len(envs)):
            began = time.perf_counter()
            _, _, terminated, truncated, info = envs[index].step(offers[index][words])
            if info["outcome"] not in ("pending", "blocked"):
                taken[index] = time.perf_counter() - began
            is_over |= terminated or truncated
        for index, spent in taken.items() if len(taken) == len(envs) else ():
            times[index].append(spent)
    return [statistics.fmean(own[WARM_UP_STEPS:]) for own in times]


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
