"""The command line: `python -m experiments.throughput`."""

import argparse
import shlex
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path

import domgym

from ..corpus import APPS, BASIC_APPS, CorpusError
from ..corpus.installing import install
from . import machine
from .contenders import DOORMAN, NAMES, SUITES
from .messages import BenchmarkError
from .peers import CACHE, Peer, confined_browser
from .problems import SOLVERS
from .results import Results
from .suites import LOGIN_APPS, Plan, Run
from .tables import report

PROGRAM = "python -m experiments.throughput"

FULL = Plan(
    suites=list(SUITES),
    contenders=NAMES,
    tasks=list(SOLVERS),
    apps=[app.name for app in BASIC_APPS.values() if app.split == "train"],
    login_apps=LOGIN_APPS,
    envs=4,
    episodes=48,
    rounds=4,
    seconds=1.5,
    app_episodes=6,
    app_seconds=4.0,
    resets=10,
)
QUICK = replace(
    FULL,
    tasks=FULL.tasks[:1],
    apps=FULL.apps[:1],
    login_apps=LOGIN_APPS[:1],
    episodes=8,
    rounds=1,
    seconds=0.5,
    app_episodes=1,
    app_seconds=2,
    resets=1,
)


def main(words: Sequence[str]) -> int:
    """Run the benchmark. The exit code is 0 if all was measured, 1 if not, and 2 for a wrong call."""
    parser = _parser()
    options = parser.parse_args(words)
    given = {key.name: value for key in fields(Plan) if (value := getattr(options, key.name)) is not None}
    plan = replace(QUICK if options.quick else FULL, **given)
    if not any(map(plan.cast, SUITES)):
        parser.error(f"none of these contenders plays in {' or '.join(plan.suites)}")
    try:
        results = Results.load(options.show) if options.show else _measure(plan, words, options.out)
    except (BenchmarkError, CorpusError, domgym.DomGymError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print(report(results))
    return 1 if results.failures else 0


def _measure(plan: Plan, words: Sequence[str], out: Path | None) -> Results:
    out = out or CACHE / "results" / time.strftime("%Y%m%d-%H%M%S.jsonl")
    out.parent.mkdir(parents=True, exist_ok=True)
    peers = _install(plan)
    with tempfile.TemporaryDirectory(prefix="throughput-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        setup = machine.describe(confined_browser(scratch), peers)
        results = Results(
            {"command": f"{PROGRAM} {shlex.join(words)}".strip(), **setup, "plan": asdict(plan)}
        )
        results.keep_in(out)
        began = time.monotonic()
        try:
            Run(plan, results, scratch).play()
        except KeyboardInterrupt:
            results.add_failure("the run was interrupted")
        finally:
            print(f"took {time.monotonic() - began:.0f} s; the results are in {out}\n", file=sys.stderr)
    return results


def _install(plan: Plan) -> list[Peer]:
    apps = [APPS[name] for name in plan.apps if plan.uses_apps]
    cast = [contender for suite in SUITES for contender in plan.cast(suite)]
    cast += [DOORMAN for app in apps if app.login]
    apps += [APPS[name] for name in plan.login_apps if plan.cast("logins")]
    peers = list(dict.fromkeys(contender.peer for contender in cast if contender.peer))
    for peer in peers:
        peer.install()
    for app in apps:
        install(app)
    return peers


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=PROGRAM,
        description="Measure domgym and its peers in one run, and print Markdown tables.",
    )
    choices = {"suites": FULL.suites, "contenders": NAMES, "tasks": FULL.tasks, "apps": list(APPS)}
    for name, known in (choices | {"login-apps": LOGIN_APPS}).items():
        default = "the basic train apps" if name == "apps" else "all"
        summary = f"any of {', '.join(known)} (default: {default})"
        parser.add_argument(f"--{name}", nargs="+", choices=known, metavar="NAME", help=summary)
    for name, kind, summary in (
        ("envs", int, "pages of the vector env, and of the bare loop beside it"),
        ("episodes", int, "different episodes of each task"),
        ("rounds", int, "turns of each contender on each task"),
        ("seconds", float, "length of a turn on a task"),
        ("app_episodes", int, "episodes of domgym and of release 1 on each app"),
        ("app_seconds", float, "length of the turn of Playwright or Bombadil on an app"),
        ("resets", int, "timed resets on each app with a login"),
    ):
        flag, summary = f"--{name.replace('_', '-')}", f"{summary} (default: {getattr(FULL, name)})"
        parser.add_argument(flag, type=_positive(kind), metavar="N", help=summary)
    parser.add_argument("--quick", action="store_true", help="one task, one app, and one short turn on each")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="the results (default: in .cache/throughput/)"
    )
    parser.add_argument("--show", type=Path, metavar="FILE", help="only print the tables of an earlier run")
    return parser


def _positive(kind: type[float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) <= 3600:
            raise argparse.ArgumentTypeError(f"{text} is not above 0 and at most 3600")
        return value

    return number


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main(sys.argv[1:]))
