"""The command line: `python -m experiments.comparison`."""

import argparse
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TypeVar

from domgym import DomGymError, UsageError

from ..corpus import DEEP_APPS, CorpusError
from ..throughput.messages import BenchmarkError
from . import config
from .apps import corpus_apps
from .errors import ComparisonError, WrongCallError
from .gaps import gaps
from .plan import SUITES, TEST_SEEDS, TRAIN_SEEDS, Budget, Plan
from .plots import draw
from .refereeing import CACHE
from .running import run, run_on_ray
from .standings import Standings
from .store import Store
from .tables import report
from .tools import built_in_tools

QUICK = Budget(seconds=10, steps=50, confirm_seconds=15)
QUICK_APPS = ["todomvc-backbone", "trac"]

_Entry = TypeVar("_Entry")


def main(words: Sequence[str]) -> int:
    """Run the comparison. The exit code is 0 if every run has a result, 1 if not, and 2 for a wrong call."""
    options = _parser().parse_args(words)
    try:
        return _compare(options)
    except (ComparisonError, BenchmarkError, CorpusError, DomGymError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, WrongCallError | UsageError) else 1
    except KeyboardInterrupt:
        print("interrupted; the same command goes on from here", file=sys.stderr)
        return 130


def _compare(options: argparse.Namespace) -> int:
    plan, store = _plan(options), Store(options.out.resolve())
    trials = list(plan.trials())
    if not trials:
        raise WrongCallError(f"none of these tools plays in {' or '.join(plan.suites)}")
    if options.gaps:
        print(gaps(Standings.read(plan, store), store, plan.apps[0], options.limit))
        return 0
    # Dropped first, so that a call which is cut short leaves no old results among the new.
    again = _chosen("tool", options.again, {tool.name: tool for tool in plan.tools}, {})
    for trial in trials:
        if trial.tool in again:
            store.drop(trial)
    if (to_do := [trial for trial in trials if not store.has(trial)]) and not options.show:
        if options.ray:
            run_on_ray(to_do, store, options.ray)
        else:
            run(to_do, store, options.jobs)
    standings = Standings.read(plan, store)
    if draw(standings, store.root / "plots"):
        print(f"the plots are in {store.root / 'plots'}\n", file=sys.stderr)
    print(report(standings))
    return 0 if len(standings.finished) == len(trials) else 1


def _plan(options: argparse.Namespace) -> Plan:
    own_apps, own_tools = config.load(options.config) if options.config else ({}, {})
    apps, tools = corpus_apps() | own_apps, built_in_tools() | own_tools
    basic = [name for name in apps if name not in DEEP_APPS]
    usual_apps = list(own_apps) or (QUICK_APPS if options.quick else basic)
    usual_tools = [name for name, tool in tools.items() if tool.is_default]
    sets = {
        "test": [name for name in basic if apps[name].is_test],
        "train": [name for name in basic if not apps[name].is_test],
        "deep-test": [name for name in DEEP_APPS if apps[name].is_test],
        "deep-train": [name for name in DEEP_APPS if not apps[name].is_test],
    }
    sides = {
        "ours": [name for name in usual_tools if tools[name].is_ours],
        "peers": [name for name in usual_tools if not tools[name].is_ours],
    }
    given = {key.name: value for key in fields(Budget) if (value := getattr(options, key.name)) is not None}
    if options.gaps:
        chosen_apps = _chosen("app", [options.gaps], apps, {})
    else:
        chosen_apps = _chosen("app", options.apps or usual_apps, apps, sets)
    return Plan(
        suites=list(dict.fromkeys(options.suites)),
        apps=chosen_apps,
        tools=_chosen("tool", options.tools or usual_tools, tools, sides),
        budget=replace(QUICK if options.quick else Budget(), **given),
        seeds=options.seeds or (1 if options.quick else None),
    )


def _chosen(
    kind: str, names: Sequence[str], known: Mapping[str, _Entry], groups: Mapping[str, list[str]]
) -> list[_Entry]:
    if unknown := [name for name in names if name not in known and name not in groups]:
        raise WrongCallError(
            f"no {kind} is called {unknown[0]!r}", f"choose from {', '.join([*known, *groups])}"
        )
    wanted = {member for name in names for member in groups.get(name, [name])}
    return [entry for name, entry in known.items() if name in wanted]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m experiments.comparison",
        description="Compare domgym's explorer with its peers, print Markdown tables and write plots.",
    )
    add, full = parser.add_argument, Budget()
    add(
        "--apps",
        nargs="+",
        metavar="NAME",
        help="apps, `train`, `test`, `deep-train` or `deep-test` (default: the basic ones, or --config's)",
    )
    add("--tools", nargs="+", metavar="NAME", help=f"any of {', '.join(built_in_tools())}, `ours` or `peers`")
    add(
        "--suites",
        nargs="+",
        choices=SUITES,
        default=SUITES,
        metavar="NAME",
        help=f"any of {', '.join(SUITES)}",
    )
    for name, kind, most, summary in (
        (
            "seeds",
            int,
            1000,
            f"runs of each tool on each app ({TEST_SEEDS} on test apps, else {TRAIN_SEEDS})",
        ),
        ("seconds", float, 36000, f"the budget at equal time ({full.seconds:g})"),
        ("steps", int, 100000, f"the budget at equal steps ({full.steps})"),
        ("confirm-seconds", float, 36000, f"for confirming injected faults ({full.confirm_seconds:g})"),
        ("fault-share", float, 1, f"of the functions that throw in the suite `faults` ({full.fault_share})"),
    ):
        add(f"--{name}", type=_positive(kind, most), metavar="N", help=summary)
    add(
        "--quick",
        action="store_true",
        help=f"two apps, one seed, {QUICK.seconds:g} s and {QUICK.steps} steps",
    )
    add(
        "--jobs",
        type=_positive(int, 64),
        default=1,
        metavar="N",
        help="runs at a time, on cores of their own",
    )
    add("--ray", metavar="ADDRESS", help="make the runs on this Ray cluster, one on each of its processors")
    add("--config", type=Path, metavar="FILE", help="a YAML file with more apps and tools")
    add("--out", type=Path, default=CACHE / "results", metavar="DIR", help="(.cache/comparison/results)")
    add_mode = parser.add_mutually_exclusive_group().add_argument
    add_mode(
        "--again", nargs="+", default=[], metavar="TOOL", help="drop these tools' results, and run them anew"
    )
    add_mode("--show", action="store_true", help="make no run, only the tables and plots")
    add_mode("--gaps", metavar="APP", help="make no run, and list what the hybrid did not reach on this app")
    add(
        "--limit",
        type=_positive(int, 10**6),
        default=15,
        metavar="N",
        help="functions of a file in --gaps (15)",
    )
    return parser


def _positive(kind: type[float], most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not above 0 and at most {most}")
        return value

    return number


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main(sys.argv[1:]))
