"""How do the example agents compare with the shipped hybrid, at equal steps?

Each agent explores each app with each seed, two runs at a time. A finished run is kept under `--out` and not
repeated. It prints a table of the functions that ran beyond the start page's, and draws `coverage.png`.
"""

import argparse
import bisect
import itertools
import json
import multiprocessing
import os
import runpy
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import domgym
from domgym._intervals import Estimate
from domgym._plots import draw_curves, save

from .corpus import APPS, env_settings, restoring, running
from .walking import RESULTS, positive, print_table

EXAMPLES = Path(__file__).parents[1] / "examples"
# `hybrid` acts alone in an env, as the examples do, and `hunt` is the same inside the search.
AGENTS = ("random", "count_based", "rnd", "go_explore", "recurrent_policy", "hybrid", "hunt")
DEFAULT_APPS = ("todomvc-react", "jsoneditor", "ihatemoney")
POINTS = 20

Curve = list[tuple[int, int]]


def main(words: Sequence[str]) -> int:
    """Make the runs that are still to do, and print and draw the results of all."""
    parser = argparse.ArgumentParser(prog="python -m experiments.methods", description=__doc__)
    parser.add_argument("--apps", nargs="+", choices=APPS, default=list(DEFAULT_APPS), metavar="NAME")
    parser.add_argument("--steps", type=positive, default=500)
    parser.add_argument("--seeds", type=positive, default=4)
    parser.add_argument("--out", type=Path, default=RESULTS / "methods")
    options = parser.parse_args(words)
    seeds, apps = range(1, options.seeds + 1), options.apps
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        plan = itertools.product(seeds, apps, AGENTS)
        runs = {
            (seed, app, agent): pool.submit(kept_run, seed, app, agent, options.steps, options.out)
            for seed, app, agent in plan
        }
    at = np.linspace(0, options.steps, POINTS + 1).tolist()
    curves = {
        app: {
            agent: [_values(runs[seed, app, agent].result()["curve"], at) for seed in seeds]
            for agent in AGENTS
        }
        for app in apps
    }

    rows: list[Sequence[str]] = [["Agent", *apps, "Against `hybrid`", "Seconds"]]
    for agent in AGENTS:
        cells = [Estimate.of([curve[-1] for curve in curves[app][agent]]).show(".0f") for app in apps]
        pairs = [
            [(curves[app][agent][it][-1], curves[app]["hybrid"][it][-1]) for app in apps]
            for it in range(len(seeds))
        ]
        seconds = np.mean([runs[seed, app, agent].result()["seconds"] for seed in seeds for app in apps])
        ratio = "" if agent == "hybrid" else Estimate.of_ratios(pairs).show(".2f")
        rows.append([f"`{agent}`", *cells, ratio, f"{seconds:.0f}"])
    print_table(rows)
    print(
        *save(draw_curves("Functions beyond the start page's", "steps", at, curves), options.out, "coverage")
    )
    return 0


def kept_run(seed: int, app: str, agent: str, steps: int, out: Path) -> Any:
    """The `curve` and the `seconds` of one run."""
    file = out / f"{app}-{agent}-{steps}-{seed}.json"
    if not file.exists():
        with running(app) as copy, tempfile.TemporaryDirectory() as folder:
            os.environ["XDG_STATE_HOME"] = folder
            # Counting calls finds a few more functions, so it is on for all.
            settings = env_settings(copy, app=restoring(copy), layout=2, info=["state", "code"])
            began = time.monotonic()
            curve = _run(agent, settings, Path(folder, "run"), steps, seed)
        out.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"curve": curve, "seconds": time.monotonic() - began}), encoding="utf-8")
        print(f"{app}, {agent}, seed {seed}: {curve[-1][1]}", file=sys.stderr, flush=True)
    return json.loads(file.read_bytes())


def _run(agent: str, settings: dict[str, Any], out: Path, steps: int, seed: int) -> Curve:
    if agent == "hunt":
        timeline = domgym.explore(**settings, steps=steps, seed=seed, out=out, confirm_time="1s")["timeline"]
        return [(point["step"], point["functions"] - timeline[0]["functions"]) for point in timeline]
    with domgym.ExploreEnv(**settings, novelty="run") as env:
        _, info = env.reset(seed=seed)
        at_start, curve = len(env.coverage()), []
        hybrid, random = domgym.Hybrid(seed=seed), np.random.default_rng(seed)
        for step in range(1, steps + 1) if agent in ("random", "hybrid") else ():
            action = (
                hybrid.decide(env).action
                if agent == "hybrid"
                else random.choice(np.flatnonzero(info["action_mask"]))
            )
            _, _, terminated, truncated, info = env.step(action)
            curve.append((step, len(env.coverage()) - at_start))
            if terminated or truncated:
                _, info = env.reset()
    if curve:
        return curve
    runpy.run_path(str(EXAMPLES / f"{agent}.py"))["run"](out=out, steps=steps, seed=seed, **settings)
    lines = map(json.loads, (out / "log.jsonl").read_text(encoding="utf-8").splitlines())
    return [(line["steps"], line["coverage"] - at_start) for line in lines]


def _values(curve: Curve, at: Sequence[float]) -> list[int]:
    steps, values = zip((0, 0), *curve, strict=True)
    return [values[bisect.bisect_right(steps, step) - 1] for step in at]


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
