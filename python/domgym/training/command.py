"""`domgym train`."""

import argparse
import json
import logging
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import DomGymError, UsageError
from . import train
from .settings import DEFAULT_STEPS, Settings

_INTERRUPTED = 130
_SECONDS = {"s": 1, "m": 60, "h": 3600}


def main(arguments: Sequence[str]) -> int:
    """Train as `arguments` say, print the summary, and return the exit code."""
    options = vars(_parser().parse_intermixed_args(arguments))
    env = dict(options.pop("set", []))
    env |= {name: options.pop(name) for name in ("allow", "browser", "no_sandbox") if name in options}

    logger = logging.getLogger(__package__)
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        summary = train(Settings(env=env, **options))
    except (DomGymError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 3
    except KeyboardInterrupt:
        return _INTERRUPTED
    print(summary.to_json())
    return _INTERRUPTED if summary.interrupted else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="domgym train",
        usage="%(prog)s [URL]... [--task NAME]... [OPTIONS]",
        description="Train a policy with masked PPO on apps or MiniWoB++ tasks, and export it as ONNX.",
        epilog="example: domgym train --task click-button --time 1m --out runs/click",
        argument_default=argparse.SUPPRESS,
    )
    option = parser.add_argument
    option("urls", nargs="*", metavar="URL", help="an app to learn to explore; use a test copy")
    option("--task", dest="tasks", action="append", metavar="NAME", help="a MiniWoB++ task; repeatable")
    option("--steps", type=int, metavar="N", help=f"stop after N steps (with no --time: {DEFAULT_STEPS})")
    option("--time", type=_duration, help="stop after this long, such as 90s, 5m or 1h30m")
    option("--out", type=Path, metavar="DIR", help="the run's folder (default: a new one in domgym-runs)")
    option("--resume", action="store_true", help="go on from the checkpoint in --out")

    option = parser.add_argument_group("environments").add_argument
    option("--allow", action="append", metavar="ORIGIN", help="another origin that may be visited")
    option("--browser", metavar="PATH", help="the Chromium or Chrome to use")
    option("--no-sandbox", action="store_true", help="turn off the browser's sandbox")
    option("--set", action="append", type=_setting, metavar="KEY=JSON", help="any setting: max_steps=50")

    option = parser.add_argument_group("learning").add_argument
    for knob in Settings.knobs():
        kind, meaning = type(knob.default), f"{knob.metadata['help']} (default: {knob.default})"
        option(
            f"--{knob.name.replace('_', '-')}", type=kind, metavar="N" if kind is int else "X", help=meaning
        )
    return parser


def _duration(text: str) -> float:
    part = r"(\d+(?:\.\d+)?)([smh]|$) ?"
    if not re.fullmatch(f"(?:{part})+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 90s, 5m or 1h30m")
    return sum(float(number) * _SECONDS[unit or "s"] for number, unit in re.findall(part, text))


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or key in ("url", "task"):
        raise argparse.ArgumentTypeError(f"{text!r} is not a setting such as max_steps=50")
    try:
        return key, json.loads(value)
    except json.JSONDecodeError:
        # So that words need no quotes: clock=real.
        return key, value
