"""What the benchmarks of sturdiness share: a walk through an app, and results kept part by part."""

import argparse
import contextlib
import json
import multiprocessing
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import psutil

import domgym
from domgym._native import DEFAULT_THRESHOLD
from domgym._tables import markdown_table

from .corpus import APPS, BASIC_APPS, RunningApp, env_settings

RESULTS = Path(__file__).resolve().parents[1] / ".cache" / "results"
FORMAT = 1

Result: TypeAlias = dict[str, Any]
Tallies: TypeAlias = dict[str, Counter[str]]
PolicyName: TypeAlias = Literal["random", "hybrid"]


@dataclass(frozen=True)
class Step:
    """One step of a walk."""

    policy: PolicyName
    description: str
    outcome: str
    signals: tuple[dict[str, str], ...]
    is_last: bool
    shows_login: bool


class Walk:
    """Steps through an app. Episodes take turns between masked random actions and the hybrid policy.

    Each begins on a freshly reset app, so that one episode's deletions cannot starve the next.
    """

    def __init__(
        self, copy: RunningApp, seed: int, threshold: float = DEFAULT_THRESHOLD, **settings: Any
    ) -> None:
        self.env = domgym.ExploreEnv(**env_settings(copy, **settings))
        self.episodes = 0
        self._copy = copy
        self._seed = seed
        self._random = np.random.default_rng(seed)
        self._hybrid = domgym.Hybrid(threshold=threshold, seed=seed)
        self._is_running = False

    def step(self) -> Step:
        """Take one action that the mask allows, in a new episode if the last one ended or failed."""
        was_running, self._is_running = self._is_running, False
        if not was_running:
            self.episodes += 1
            if self.episodes > 1:
                self._copy.reset()
            self.env.reset(seed=self._seed if self.episodes == 1 else None)
        policy: PolicyName = "random" if self.episodes % 2 else "hybrid"
        if policy == "random":
            action = int(self._random.choice(np.flatnonzero(self.env.action_masks())))
        else:
            action = self._hybrid.decide(self.env).action
        description = self.env.describe(action)
        observation, _, terminated, truncated, info = self.env.step(action)
        self._is_running = not (terminated or truncated)
        login_column = self.env.layout.page_columns.index("label.login_form")
        shows_login = bool(observation["page"][login_column]) and self._asks_for_user()
        return Step(policy, description, info["outcome"], info["signals"], not self._is_running, shows_login)

    def abandon_episode(self) -> None:
        """Make the next step begin a new episode."""
        self._is_running = False

    def _asks_for_user(self) -> bool:
        """A form that asks for passwords alone, as for a sensitive change, is shown while logged in."""
        # A password that has been revealed is in a text field.
        return any(
            (field := control.get("field"))
            and field["kind"] in ("text", "email")
            and "password" not in f"{control['name']} {field['key']} {field['autocomplete']}".lower()
            for control in self.env.view()["page"]["controls"]
        )


def own_browser() -> psutil.Process | None:
    """The main process of the browser that this process has started, if one is running."""
    found = None
    # A script that starts the browser has its flags too, and comes before it.
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            flags = " ".join(child.cmdline())
            if "--remote-debugging-pipe" in flags and "--type=" not in flags:
                found = child
    return found


def browser_processes() -> list[psutil.Process]:
    """Every process of that browser."""
    browser = own_browser()
    with contextlib.suppress(psutil.Error):
        return [browser, *browser.children(recursive=True)] if browser else []
    return []


def positive(text: str) -> int:
    """Read an option that is a count."""
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def corpus_parser(name: str, description: str | None) -> argparse.ArgumentParser:
    """The options of a benchmark that runs app by app."""
    parser = argparse.ArgumentParser(
        prog=f"python -m experiments.{name}",
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--apps", nargs="+", choices=APPS, default=list(BASIC_APPS), metavar="NAME")
    parser.add_argument("--seed", type=positive, default=1)
    parser.add_argument("--jobs", type=positive, default=1, help="apps to run at once")
    parser.add_argument("--again", action="store_true", help="run what has a kept result too")
    parser.add_argument("--kept", action="store_true", help="run nothing, and show what is kept")
    parser.add_argument("--out", type=Path, default=RESULTS / name, help="where results are kept")
    add_layout_option(parser)
    return parser


def add_layout_option(parser: argparse.ArgumentParser, default: int = 1) -> None:
    """Adds `--layout`, the version of the envs' observation layout."""
    versions = range(1, domgym.layout.LATEST.version + 1)
    parser.add_argument("--layout", type=int, choices=versions, default=default, help=f"default: {default}")


def layout_suffix(layout: int) -> str:
    """Keeps the files of one layout's results from another's."""
    return "" if layout == 1 else f"-layout{layout}"


def each_app(
    measure: Callable[[str, int, int, int], Tallies], size: int, part_size: int, options: argparse.Namespace
) -> dict[str, Tallies]:
    """Add up `measure(app, size, seed, layout)` over parts of `size`, each with its own seed and file.

    The apps take turns, so a run that is cut short has measured them evenly. The next goes on from there.
    """
    options.out.mkdir(parents=True, exist_ok=True)
    sizes = [min(part_size, size - start) for start in range(0, size, part_size)]
    parts = {
        options.out / f"{app}-{steps}-{seed}{layout_suffix(options.layout)}.json": (
            app,
            steps,
            seed,
            options.layout,
        )
        for seed, steps in enumerate(sizes, options.seed)
        for app in options.apps
    }
    wanted = [path for path in parts if not options.kept and (options.again or _read(path) is None)]
    # A process for each part: its only browser is then the one to watch.
    with ProcessPoolExecutor(
        options.jobs, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for run in as_completed(
            [pool.submit(_measure_and_keep, measure, *parts[path], path) for path in wanted]
        ):
            run.result()
    results: dict[str, Tallies] = {app: defaultdict(Counter) for app in options.apps}
    for path, (app, *_) in parts.items():
        for name, tally in (_read(path) or {}).items():
            results[app][name].update(tally)
    return results


def share(part: int, whole: int) -> str:
    """`part` of `whole` as a percentage."""
    return f"{100 * part / whole:.2f}%" if whole else "none"


def print_table(rows: Iterable[Iterable[object]]) -> None:
    """Print a Markdown table whose first row is its head."""
    print(markdown_table(rows))


def print_commonest(title: str, results: dict[str, Tallies], key: str, most: int = 4) -> None:
    """Print the largest counts of each app's counter `key`."""
    if any(result[key] for result in results.values()):
        print(f"\n{title}")
    for app, result in results.items():
        for text, count in result[key].most_common(most):
            print(f"{count:>6}  {app}: {''.join(c if c.isprintable() else ' ' for c in text[:200])}")


def _measure_and_keep(
    measure: Callable[[str, int, int, int], Tallies], app: str, size: int, seed: int, layout: int, path: Path
) -> None:
    unfinished = path.with_suffix(".part")
    unfinished.write_text(
        json.dumps({"format": FORMAT, "tallies": measure(app, size, seed, layout)}, indent=1)
    )
    unfinished.replace(path)
    print(f"{app}, seed {seed}: done", file=sys.stderr, flush=True)


def _read(path: Path) -> dict[str, dict[str, int]] | None:
    kept = json.loads(path.read_text()) if path.exists() else {}
    return kept["tallies"] if kept.get("format") == FORMAT else None
