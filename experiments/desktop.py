"""Do the shipped rules and model carry over to desktop apps?

Each app is explored by the hybrid policy, by random clicks and keys, and by random choices among the actions
that the tree offers, on a core each. A finished run is kept under `--out` and not repeated. Exits with 1
unless the hybrid reaches twice the states of the clicks and keys.
"""

import argparse
import json
import random
import shutil
import statistics
import string
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import domgym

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
FLAGS = {"hybrid": [], "actions": ["--policy=random", "--no-search"]}
PLAYERS = ("hybrid", "clicks", "actions")
KEYS = [*string.ascii_lowercase, *string.digits, "Enter", "Escape", "Tab", "Space", "Backspace", "Delete"]
KEYS += [
    "ArrowDown",
    "ArrowUp",
    "ArrowLeft",
    "ArrowRight",
    *(f"Control+{key}" for key in string.ascii_lowercase),
]
CLICK_SHARE = 0.75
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

    def play(app: str, player: str) -> Any:
        folder = options.out / f"{app}-{options.seconds}s-{options.seed}" / player
        return explore(app, player, folder, options) if player in FLAGS else click_about(app, folder, options)

    with pinned_pool(2) as pool:
        runs = {app: [pool.submit(play, app, player) for player in PLAYERS] for app in options.apps}
    rows: list[Sequence[str]] = [
        ["App", "Toolkit", "States: " + " / ".join(PLAYERS), "Ratios", "Steps", "Findings"]
    ]
    ratios = []
    for app, own in runs.items():
        hybrid, *others = reports = [run.result() for run in own]
        states, steps = (" / ".join(str(report[key]) for report in reports) for key in ("states", "steps"))
        ratios.append([hybrid["states"] / other["states"] for other in others])
        confirmed = sum(finding["confirmed"] for finding in hybrid["findings"])
        rows.append([app, APPS.get(app, ""), states, _shown(ratios[-1]), steps, str(confirmed)])
    means = [statistics.geometric_mean(column) for column in zip(*ratios, strict=True)]
    print_table([*rows, ["Geometric mean", "", "", _shown(means), "", ""]])
    return int(means[0] < LEAST_RATIO)


def click_about(app: str, folder: Path, options: argparse.Namespace) -> Any:
    """The states and steps of random keys, and of clicks anywhere around the uncovered controls."""
    file, draw = folder / "figures.json", random.Random(options.seed)
    if not file.exists():
        with domgym.ExploreEnv(desktop=app) as env:
            env.reset(seed=options.seed)
            steps, end = 0, time.monotonic() + options.seconds
            while time.monotonic() < end:
                boxes = [it["rect"] for it in env.view()["page"]["controls"] if "covered" not in it["flags"]]
                if boxes and draw.random() < CLICK_SHARE:
                    sides = (
                        [end for box in boxes for end in (box[at], box[at] + box[at + 2])] for at in (0, 1)
                    )
                    step = "point", ",".join(str(int(draw.uniform(min(side), max(side)))) for side in sides)
                else:
                    step = "chords", draw.choice(KEYS)
                # No public call takes input that the mask lacks.
                *_, terminated, truncated, _ = env._core.perform(step[0], None, step[1])
                steps += 1
                if terminated or truncated:
                    env.reset()
            folder.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps({"states": env.totals()["states"], "steps": steps}), encoding="utf-8")
    return json.loads(file.read_bytes())


def _shown(ratios: Sequence[float]) -> str:
    return " / ".join(f"{ratio:.2f}x" for ratio in ratios)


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
