"""The command line: `python -m experiments.real_bugs`."""

import argparse
import functools
import re
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from domgym import DomGymError

from ..comparison.errors import ComparisonError
from ..comparison.processes import ROOT
from ..corpus import CorpusError
from ..throughput.messages import BenchmarkError
from .catalog import Bug, load
from .runs import OURS, PEERS, Runs
from .scoring import credits, needed, table
from .verifying import verify

_FAILURES = (ComparisonError, BenchmarkError, CorpusError, DomGymError, OSError)


def main(words: Sequence[str]) -> int:
    """The exit code is 0 if every run has a result or every bug is verified, 1 if not, 2 for a wrong call."""
    parser, bugs = _parser(), load()
    options = parser.parse_args(words)
    known = dict.fromkeys([*(bug.app for bug in bugs), *(bug.name for bug in bugs)])
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no app or bug is called {unknown[0]!r}; choose from {', '.join(known)}")
    bugs = [bug for bug in bugs if not options.names or {bug.app, bug.name} & {*options.names}]
    try:
        return _verify(bugs, options.out.resolve()) if options.verify else _measure(bugs, options)
    except _FAILURES as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted; finished runs are kept", file=sys.stderr)
        return 130


def _verify(bugs: Sequence[Bug], out: Path) -> int:
    verified = 0
    for bug in bugs:
        try:
            problems = verify(bug, out / "verified")
        except _FAILURES as error:
            problems = [f"error: {error}"]
        verified += not problems
        title = f"{bug.app} {bug.versions} {bug.name}: {'NOT verified' if problems else 'verified'}"
        print(title, *problems, sep="\n  ", flush=True)
    print(f"{verified} of {len(bugs)} verified")
    return int(verified < len(bugs))


def _measure(bugs: Sequence[Bug], options: argparse.Namespace) -> int:
    runs = Runs(options.out.resolve(), options.time, options.confirm_time, options.seed)
    tools = list(dict.fromkeys(options.tools))
    if not options.show:
        first = needed(bugs, tools, runs.sightings)
        runs.make(first, options.jobs)
        # The new releases, where the old ones showed a bug. A run that has just failed is not tried again.
        runs.make([run for run in needed(bugs, tools, runs.sightings) if run not in first], options.jobs)
    results = functools.cache(runs.sightings)
    print(table(bugs, tools, results), credits(bugs, tools, results), sep="\n\n")
    return int(bool(needed(bugs, tools, results)))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m experiments.real_bugs",
        description="Look for real, fixed bugs with domgym and its peers, and print who found which.",
    )
    add, tools = parser.add_argument, [OURS, *PEERS]
    add("names", nargs="*", metavar="NAME", help="apps or bugs (default: all)")
    add("--tools", nargs="+", choices=tools, default=tools, metavar="NAME", help=f"any of {', '.join(tools)}")
    add("--time", type=_seconds, default="5m", help="for each tool on each release (5m)")
    add("--confirm-time", type=_seconds, default="5m", help="for domgym to confirm its findings (5m)")
    add("--seed", type=_count, default=1, metavar="N", help="(1)")
    add("--jobs", type=_count, default=1, metavar="N", help="runs at a time, on cores of their own (1)")
    add("--out", type=Path, default=ROOT / ".cache" / "real-bugs", metavar="DIR", help="(.cache/real-bugs)")
    add_mode = parser.add_mutually_exclusive_group().add_argument
    add_mode("--verify", action="store_true", help="only show that each bug is in the old release alone")
    add_mode("--show", action="store_true", help="make no run, only the table")
    return parser


def _seconds(text: str) -> int:
    if not (found := re.fullmatch(r"([1-9]\d{0,4})([smh])", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is no duration such as 30s or 5m")
    return int(found[1]) * {"s": 1, "m": 60, "h": 3600}[found[2]]


def _count(text: str) -> int:
    if not re.fullmatch(r"[1-9]\d{0,8}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main(sys.argv[1:]))
