"""python -m experiments.tasks STAGE [--apps NAME...]: each stage prints a table.

`mine` comes first, and writes a folder for each app.
`drill` and then `train` make the model that `score` plays.
"""

import argparse
import random
import shutil
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import domgym
from domgym._tables import markdown_table
from domgym.task_sets import task_list

from ..corpus import APPS
from .apps import NAMES, configured, playable
from .following import cheats, follow

KINDS = ("create", "edit", "delete", "setting", "find", "filter", "sort", "chain")
POLICIES: dict[str, dict[str, Any]] = {
    "random": {"policy": "random"},
    "rules": {"policy": "rules"},
    "miniwob-v1": {"model": "miniwob-v1"},
}

DRILL = "drill-admin"

Row = dict[str, float]


def mine(options: argparse.Namespace, name: str) -> Row:
    """The tasks of each kind."""
    shutil.rmtree(folder := options.out / name, ignore_errors=True)
    with configured(name, folder.with_suffix(".yaml")) as config, folder.with_suffix(".log").open("w") as log:
        command = ["mine", "-v", f"--config={config}", f"--out={folder}", f"--time={options.time}"]
        subprocess.run([sys.executable, "-m", "domgym", *command], stdout=log, stderr=log, check=False)
    tasks = task_list(folder, "all") if any(folder.glob("*.yaml")) else []
    kinds = Counter(task["kind"] for task in tasks)
    return {"Tasks": len(tasks), "Held out": sum(it["split"] == "test" for it in tasks)} | {
        it: kinds[it] for it in KINDS
    }


def solve(options: argparse.Namespace, name: str) -> Row:
    """How many solutions pass when they are followed from the text alone."""
    with playable([name], options.out) as [folder], domgym.TextEnv(folder, "all") as env:
        names = [task["name"] for task in env.env.tasks]
        failed = [it for it in names if not (follow(env, env.reset(it, 1)) and env.get_reward() == 1)]
    for task in failed:
        print(f"not followed: {name}/{task}", file=sys.stderr)
    return {"Tasks": len(names), "Followed": len(names) - len(failed)}


def cheat(options: argparse.Namespace, name: str) -> Row:
    """How often each way of cheating was tried on a sample of the tasks, and how often any passed."""
    row = Counter[str](Passed=0)
    with playable([name], options.out) as [folder], domgym.TextEnv(folder, "all") as env:
        names = [task["name"] for task in env.env.tasks]
        for seed, task in enumerate(random.Random(0).sample(names, min(len(names), options.episodes or 15))):
            for way, passed in cheats(env, task, seed):
                row.update({way: 1, "Passed": passed})
                if passed:
                    print(f"passed with {way}: {name}/{task}, seed {seed}", file=sys.stderr)
    return dict(row)


def text(_: argparse.Namespace, name: str) -> Row:
    """The median tokens of a page."""
    from .tokens import count

    pairs = count(name)
    print(f"{name}: {pairs}", file=sys.stderr)
    ours, theirs = (statistics.median(column) for column in zip(*pairs, strict=True))
    return {
        "Pages": len(pairs),
        "Ours": ours,
        "ARIA": theirs,
        "Ratio": round(statistics.median(a / b for a, b in pairs), 2),
    }


def score(options: argparse.Namespace, name: str) -> Row:
    """Each policy's successes: on a train app's held-out tasks, and on all of a test app's."""
    split, row = options.split or ("test" if APPS[name].split == "train" else "all"), Row()
    policies = POLICIES | {"trained": {"model": options.model or options.out / "run/model.onnx"}}
    with playable([name], options.out) as folders:
        tasks = [it for it in task_list(folders[0], "all") if split in ("all", it["split"])]
        row["Episodes"] = count = min(len(tasks), options.episodes or len(tasks))
        for policy in options.policies if count else ():
            [scored] = domgym.evaluate(tasks=folders, split=split, episodes=count, **policies[policy]).sources
            row[policy] = len(solved := [it["task"] for it in scored.episodes if it["success"]])
            print(f"{policy} solves in {name}: {' '.join(solved)}", file=sys.stderr)
    return row


def drill(options: argparse.Namespace) -> None:
    """The first fifth of the training, on generated sites alone."""
    _train(options.out / "drill", "miniwob-v1", [DRILL], 0.2 * options.minutes)


def train(options: argparse.Namespace) -> None:
    """The rest of it. Steps on the apps are slow, so most are still taken on generated sites."""
    with playable([name for name in options.apps if APPS[name].split == "train"], options.out) as folders:
        tasks = folders + [DRILL] * (2 * len(folders))
        _train(options.out / "run", options.out / "drill/model.onnx", tasks, 0.8 * options.minutes)


def _train(out: Path, start: str | Path, tasks: list[str], minutes: float) -> None:
    flags = [
        f"--from={start}",
        "--scramble=0.5",
        "--eval-episodes=0",
        f"--time={minutes * 60:.0f}s",
        f"--out={out}",
    ]
    flags += [f"--tasks={it}" for it in tasks] + ["--resume"] * (out / "checkpoint.pt").exists()
    subprocess.run([sys.executable, "-m", "domgym", "train", *flags], check=True)


def goals(options: argparse.Namespace) -> None:
    """Prints 50 goals that are drawn at random, to be read."""
    tasks = [(name, task) for name in options.apps for task in task_list(options.out / name, "all")]
    for name, task in random.Random(0).sample(tasks, min(50, len(tasks))):
        print(f"{name}/{task['name']}: {task['goal']}")


def main(arguments: Sequence[str]) -> None:
    by_app: dict[str, Callable[[argparse.Namespace, str], Row]] = {
        it.__name__: it for it in (mine, solve, cheat, text, score)
    }
    others = {it.__name__: it for it in (drill, train, goals)}
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("stage", choices=[*by_app, *others])
    option("--apps", nargs="+", default=NAMES, choices=list(APPS), metavar="NAME")
    option("--out", type=Path, default=Path(".cache/tasks"))
    option("--jobs", type=int, default=2, help="apps at once")
    option("--time", default="10m", help="of mining each app")
    option("--minutes", type=float, default=120, help="of `drill` and `train` together")
    option("--episodes", type=int, help="the most tasks to play in each app")
    option(
        "--policies", nargs="+", default=["trained", "miniwob-v1", "rules"], choices=[*POLICIES, "trained"]
    )
    option("--model", type=Path, help="in place of the trained one")
    option("--split", choices=("train", "test", "all"))
    options = parser.parse_args(arguments)
    options.out.mkdir(parents=True, exist_ok=True)
    if options.stage in others:
        return others[options.stage](options)
    with ProcessPoolExecutor(options.jobs) as pool:
        rows = dict(
            zip(options.apps, pool.map(partial(by_app[options.stage], options), options.apps), strict=True)
        )
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    if options.stage != "text":
        rows["all"] = {column: sum(row.get(column, 0) for row in rows.values()) for column in columns}
    print(
        markdown_table(
            [
                ["App", *columns],
                *([name, *(f"{row.get(it, 0):g}" for it in columns)] for name, row in rows.items()),
            ]
        )
    )
    return None


if __name__ == "__main__":
    main(sys.argv[1:])
