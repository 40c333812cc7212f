"""`domgym train`."""

import argparse
import dataclasses
import json
import re
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import layout
from .._commands import new_parser, pop_settings, read_options, run_command
from ..errors import UsageError
from . import _require_packages, _train
from .resuming import resumed
from .settings import DEFAULT_STEPS, EVAL_EVERY, Settings

_SECONDS = {"s": 1, "m": 60, "h": 3600}


def main(arguments: Sequence[str]) -> int:
    """Train as `arguments` say, print the summary, and return the exit code."""
    return run_command(_parser(), arguments, _run, _read)


def _read(parsed: argparse.Namespace) -> dict[str, Any]:
    # A hunt reads the configuration file itself.
    return vars(parsed) if "search" in parsed else read_options(parsed)


def _run(options: dict[str, Any]) -> int:
    if options.pop("search", False):
        return _run_in_search(options)
    # Unlike `train`, this can tell an option that is given at its default from one that is left out.
    summary = _train(resumed(options) if "resume" in options else Settings(**options), layout.LATEST.version)
    print(summary.to_json())
    return 128 + signal.Signals[summary.signal] if summary.signal else 0


def _run_in_search(options: dict[str, Any]) -> int:
    shared = pop_settings(options)
    shared |= {name: options.pop(name) for name in ("config", "rules", "threshold") if name in options}
    apps = [shared | {"url": url} for url in options.pop("urls", None) or [None]]
    if "resume" in options and "out" not in options:
        raise UsageError("--resume with --search needs the run's folder", "give it in --out")
    out, resumes = options.pop("out", Settings(resume=True).out), options.pop("resume", False)
    steps, seed = options.pop("steps", DEFAULT_STEPS), options.pop("seed", 0)
    if options:
        raise UsageError(f"`{min(options)}` does not apply to --search", "see `domgym train --help`")
    if not resumes and out.exists() and any(out.iterdir()):
        raise UsageError(f"{out} is not empty", "add --resume to go on with its hunts, or give another --out")
    _require_packages()
    from .search import train

    print(json.dumps({"format": 1, **dataclasses.asdict(train(apps, out, steps, seed))}, default=str))
    return 0


def _parser() -> argparse.ArgumentParser:
    description = "Train a policy with masked PPO on apps or tasks, and export it as ONNX."
    parser = new_parser("train", description, "localhost:3000 --from explorer-v1 --time 5m --out runs/mine")
    option = parser.add_argument
    option("--steps", type=int, metavar="N", help=f"stop after N steps (with no --time: {DEFAULT_STEPS})")
    option("--time", type=_duration, help="stop after this long, such as 90s, 5m or 1h30m")
    option("--out", type=Path, metavar="DIR", help="the run's folder (default: a new one in domgym-runs)")
    option("--resume", action="store_true", help="go on with the run in --out, under its settings")
    option("--from", dest="start_from", metavar="MODEL", help="fine-tune a shipped model, or an exported one")
    option(
        "--imitate", action="append", metavar="WHAT", help="first imitate `rules`, or a folder of episodes"
    )
    option(
        "--alone", action="store_true", help="on apps, train the model by itself and not inside the hybrid"
    )
    option(
        "--search",
        action="store_true",
        help="train on whole hunts, for `explore --model`; takes --steps, --seed, --rules and --threshold",
    )
    option("--network", metavar="FILE.py:NAME", help="train your own torch.nn.Module")
    option("--bonus", metavar="FILE.py:NAME", help="add what your function gives to each reward")
    option(
        "--eval-every",
        type=int,
        metavar="N",
        help=f"evaluate every N steps, and keep the best (default: {EVAL_EVERY} with code of your own)",
    )
    option("--rules", metavar="FILE", help="the hybrid's rules (default: the built-in ones)")
    option("--record", action="store_true", help="keep each app's state graph in the run's folder")
    option("--ray", metavar="ADDRESS", help="play on the Ray cluster at HOST:PORT, or `auto`")

    option = parser.add_argument_group("learning").add_argument
    for setting in Settings.hyperparameters():
        kind, meaning = type(setting.default), f"{setting.metadata['help']} (default: {setting.default})"
        flag = "--" + setting.name.replace("_", "-")
        option(flag, type=kind, metavar="N" if kind is int else "X", help=meaning)
    return parser


def _duration(text: str) -> float:
    part = r"(\d+(?:\.\d+)?)([smh]|$) ?"
    if not re.fullmatch(f"(?:{part})+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 90s, 5m or 1h30m")
    return sum(float(number) * _SECONDS[unit or "s"] for number, unit in re.findall(part, text))
