"""Records a state graph of each train app, on which `domgym train --graph` needs no browser.

Episodes take turns between the rules, which seek what no earlier episode tried, and masked random actions.
"""

import argparse
import contextlib
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import domgym
from domgym import graphs

from .corpus import APPS, BASIC_APPS, running
from .walking import Walk, add_layout_option, positive

TRAIN_APPS = [app.name for app in BASIC_APPS.values() if app.split == "train"]


def main(words: Sequence[str]) -> int:
    """Record the apps that have no graph in the folder yet."""
    parser = argparse.ArgumentParser(prog="python -m experiments.recording", description=__doc__)
    parser.add_argument("out", type=Path, metavar="DIR")
    trainable = [app.name for app in APPS.values() if app.split == "train"]
    parser.add_argument("--apps", nargs="+", choices=trainable, default=TRAIN_APPS, metavar="NAME")
    parser.add_argument("--steps", type=positive, default=2000, help="on each app")
    parser.add_argument("--seed", type=positive, default=1)
    parser.add_argument("--jobs", type=positive, default=1, help="apps to run at once")
    add_layout_option(parser, domgym.layout.LATEST.version)
    options = parser.parse_args(words)

    def record(app: str) -> None:
        path = options.out / f"{app}{graphs.SUFFIX}"
        if not path.exists():
            _record(app, options.steps, options.seed, options.layout, path)
        print(path, flush=True)

    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(record, options.apps))
    return 0


def _record(app: str, steps: int, seed: int, layout: int, path: Path) -> None:
    with running(app) as copy:
        walk = Walk(copy, seed, threshold=0, novelty="run", layout=layout)
        with contextlib.closing(walk.env) as env:
            graphs.start_recording(env)
            for _ in range(steps):
                with contextlib.suppress(domgym.BrowserError):
                    walk.step()
            if written := graphs.write_graph(env, path.parent):
                written.replace(path)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
