"""What the commands that are written in Python share."""

import argparse
import json
import logging
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from . import _native
from .errors import DomGymError, ModelError, RulesError, UsageError

INTERRUPTED = 130


def new_parser(command: str, description: str, example: str) -> argparse.ArgumentParser:
    """A parser with the options that `read_options` reads. It leaves out those that are not given."""
    parser = argparse.ArgumentParser(
        prog=f"domgym {command}",
        usage="%(prog)s [URL]... [--task NAME]... [OPTIONS]",
        description=description,
        epilog=f"example: domgym {command} {example}",
        argument_default=argparse.SUPPRESS,
    )
    option = parser.add_argument_group("what to play").add_argument
    option(
        "urls",
        nargs="*",
        metavar="URL",
        help="an app to explore, or that of your tasks; use a test copy",
    )
    option(
        "--task",
        "--tasks",
        dest="tasks",
        action="extend",
        type=_task_names,
        metavar="NAME",
        help="MiniWoB++ tasks or drills with commas between, a folder of tasks, or FILE.py:CLASS; repeatable",
    )
    option("--procedural", action="store_true", help="generated apps, a new one in each episode")
    option(
        "--graph",
        dest="graphs",
        action="append",
        metavar="PATH",
        help="a recorded graph, or a folder of them",
    )
    add_env_options(parser)
    return parser


def add_env_options(parser: argparse.ArgumentParser) -> None:
    """Those that `read_options` puts under `env`, and `-v`."""
    parser.add_argument("-v", "--verbose", action="count", help="log what the envs do; -vv adds detail")
    option = parser.add_argument_group("environments").add_argument
    option("--config", type=Path, metavar="FILE", help="take the app, its login and so on from a domgym.yaml")
    option(
        "--test-copy", action="store_true", help="the app is a test copy, although its address is not local"
    )
    option("--allow", action="append", metavar="ORIGIN", help="another origin that may be visited")
    option("--desktop", metavar="COMMAND", help="a Linux desktop app, in the place of a URL")
    option("--electron", metavar="COMMAND", help="an Electron app, in the place of a URL")
    option("--browser", metavar="PATH", help="the Chromium or Chrome to use")
    option("--device", metavar="NAME", help='a phone or a tablet, such as "Pixel 7"')
    option("--no-sandbox", action="store_true", help="turn off the browser's sandbox")
    option("--set", action="append", type=_setting, metavar="KEY=JSON", help="any setting: max_steps=50")


def run_command(
    parser: argparse.ArgumentParser,
    arguments: Sequence[str],
    work: Callable[[dict[str, Any]], int],
    read: Callable[[argparse.Namespace], dict[str, Any]] | None = None,
) -> int:
    """Run `work` on the options, with the package's log on standard error. Errors become exit codes."""
    parsed = parser.parse_intermixed_args(arguments)
    _native.init_logging(min(vars(parsed).pop("verbose", 0), 2))
    logger, handler = logging.getLogger(__package__), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        return work((read or read_options)(parsed))
    except (DomGymError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError | ModelError | RulesError) else 3
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        logger.removeHandler(handler)


def read_options(parsed: argparse.Namespace) -> dict[str, Any]:
    """The options as keyword arguments, with all that is about the environments under `env`."""
    options = vars(parsed)
    env = json.loads(_native.settings_file(options.pop("config"))) if "config" in options else {}
    # A hunt counts novelty over its whole run, which would leave later episodes here with no reward.
    env.pop("novelty", None)
    if (url := env.pop("url", None)) and not options.get("urls"):
        options["urls"] = [url]
    env |= pop_settings(options)
    return {**options, "env": env}


def pop_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Take out the settings that `--set` and the flags for environments give."""
    flags = ("test_copy", "allow", "browser", "device", "no_sandbox", "desktop", "electron")
    return dict(options.pop("set", [])) | {name: options.pop(name) for name in flags if name in options}


def _task_names(text: str) -> list[str]:
    file = text.rpartition(":")[0] if ".py:" in text else text
    # `Path.exists` raises on a long list.
    return [text] if os.path.exists(file) else text.replace(",", " ").split()  # noqa: PTH110


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or key in ("url", "task", "path"):
        raise argparse.ArgumentTypeError(f"{text!r} is not a setting such as max_steps=50")
    try:
        return key, json.loads(value)
    except json.JSONDecodeError:
        # So that words need no quotes: clock=real.
        return key, value
