"""`domgym eval`."""

import argparse
from collections.abc import Sequence
from typing import Any

from .. import _native, layout
from .._commands import new_parser, run_command
from ..policies import POLICY_NAMES
from . import APP_EPISODES, TASK_EPISODES, evaluate


def main(arguments: Sequence[str]) -> int:
    """Evaluate as `arguments` say, print the scores, and return the exit code."""
    return run_command(_parser(), arguments, _run)


def _run(options: dict[str, Any]) -> int:
    as_json = options.pop("json", False)
    if "model" not in options:
        options["env"].setdefault("layout", layout.LATEST.version)
    scores = evaluate(**options)
    print(scores.to_json() if as_json else scores.to_table())
    return 0


def _parser() -> argparse.ArgumentParser:
    description = "Measure a policy on MiniWoB++ tasks or apps, with 95% confidence intervals."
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
    option("--sample", action="store_true", help="on tasks, draw actions instead of taking the likeliest")
    option(
        "--episodes",
        type=int,
        metavar="N",
        help=f"of each (default: {TASK_EPISODES}, or {APP_EPISODES} of an app)",
    )
    option("--seed", type=int, metavar="S", help="of the first episode (default: 0)")
    option("--jobs", type=int, metavar="N", help="tasks or apps played at once (default: 2)")
    option("--json", action="store_true", help="print JSON, with every episode, instead of a table")
    return parser
