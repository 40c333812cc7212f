"""`domgym eval`."""

import argparse
from collections.abc import Sequence
from typing import Any

from .. import _native, comparison, layout
from .._commands import new_parser, pop_settings, read_options, run_command
from ..errors import UsageError
from ..policies import POLICY_NAMES
from . import APP_EPISODES, FOLDER_ROUNDS, TASK_EPISODES, evaluate

_FOR_EPISODES = {
    "tasks": "--task",
    "graphs": "--graph",
    **{
        name: f"--{name}"
        for name in ("procedural", "split", "model", "policy", "threshold", "sample", "episodes", "jobs")
    },
}
_FOR_HUNTS = {"search": "--no-search", **{name: f"--{name}" for name in ("steps", "time", "seeds", "out")}}


def main(arguments: Sequence[str]) -> int:
    """Evaluate as `arguments` say, print the scores, and return the exit code."""
    return run_command(_parser(), arguments, _run, _read)


def _read(parsed: argparse.Namespace) -> dict[str, Any]:
    options = vars(parsed)
    if "policies" not in options:
        if flags := [flag for name, flag in _FOR_HUNTS.items() if name in options]:
            raise UsageError(
                f"{flags[0]} needs --compare", "name the policies, as in --compare random,hybrid"
            )
        return read_options(parsed)
    if flags := [flag for name, flag in _FOR_EPISODES.items() if name in options]:
        raise UsageError(f"{flags[0]} does not go with --compare, which runs whole hunts on one app")
    url, *others = options.pop("urls", None) or [None]
    if others:
        raise UsageError("--compare takes one app", "run it for each, with an --out of its own")
    settings = pop_settings(options)
    if own := settings.keys() & {"policies", "seed", "config", "json", *_FOR_HUNTS}:
        raise UsageError(
            f"`{min(own)}` is given by a flag of its own, not by --set", "see domgym eval --help"
        )
    # Each hunt reads the configuration file itself, as `domgym explore` does.
    return {**settings, **options, "url": url}


def _run(options: dict[str, Any]) -> int:
    as_json = options.pop("json", False)
    if "policies" not in options and "model" not in options:
        options["env"].setdefault("layout", layout.LATEST.version)
    results = comparison.compare(**options) if "policies" in options else evaluate(**options)
    print(results.to_json() if as_json else results.to_table())
    return 0


def _parser() -> argparse.ArgumentParser:
    description = "Measure a policy on tasks or apps, or compare several, with 95% intervals."
    parser = new_parser("eval", description, "--task login-user,click-link --model miniwob-v1")
    option = parser.add_argument
    option(
        "--model",
        metavar="FILE",
        help="a file or a shipped name (default: miniwob-v1 on tasks, else explorer-v1)",
    )
    option("--policy", choices=POLICY_NAMES, help="what chooses (default: model on tasks, else hybrid)")
    option(
        "--threshold", type=float, metavar="X", help=f"the hybrid's (default: {_native.DEFAULT_THRESHOLD})"
    )
    option("--split", choices=("test", "train", "all"), help="of a folder of tasks (default: test)")
    option("--sample", action="store_true", help="on tasks, draw actions instead of taking the likeliest")
    option(
        "--episodes",
        type=int,
        metavar="N",
        help=f"of each (default: {TASK_EPISODES}, {APP_EPISODES} of an app, {FOLDER_ROUNDS} per mined task)",
    )
    option("--seed", type=int, metavar="S", help="of the first episode or hunt (default: 0)")
    option("--jobs", type=int, metavar="N", help="tasks or apps played at once (default: 2)")
    option("--json", action="store_true", help="print JSON, with every episode, instead of a table")

    option = parser.add_argument_group("comparing policies by whole hunts on one app").add_argument
    option(
        "--compare",
        dest="policies",
        action="extend",
        type=lambda names: [name.strip() for name in names.split(",") if name.strip()],
        metavar="POLICIES",
        help="with commas between, the baseline first: a name as for --policy, a model, hybrid:MODEL, "
        "hybrid:RULES.yaml, rules:RULES.yaml or FILE.py:NAME",
    )
    option("--steps", type=int, metavar="N", help=f"of each hunt (default: {comparison.STEPS})")
    option("--time", metavar="DURATION", help="of each hunt, in place of --steps: 90s or 10m")
    option("--seeds", type=int, metavar="N", help=f"hunts for each policy (default: {comparison.SEEDS})")
    option("--no-search", dest="search", action="store_false", help="let the policies act alone")
    option("--out", metavar="DIR", help=f"keeps the results and finished hunts (default: {comparison.OUT})")
    return parser
