"""`domgym serve`."""

import argparse
import functools
import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._commands import add_env_options, read_options, run_command
from ..errors import UsageError
from ..text_env import TextEnv


def main(arguments: Sequence[str]) -> int:
    """Serve as `arguments` say until interrupted, and return the exit code."""
    return run_command(_parser(), arguments, _run, _read)


def _read(parsed: argparse.Namespace) -> dict[str, Any]:
    options, usual = vars(parsed), Path("domgym.yaml")
    if "config" not in options and "url" not in options and usual.is_file():
        options["config"] = usual
    options["urls"] = [options.pop("url")] if "url" in options else []
    return read_options(parsed)


def _run(options: dict[str, Any]) -> int:
    if importlib.util.find_spec("websockets") is None:
        raise UsageError("serving needs the `websockets` package", "pip install 'domgym[serve]'")
    from .server import TOKEN_VARIABLE, Server

    if options["sessions"] < 1 or not 0 <= options["port"] < 2**16:
        raise UsageError("--sessions must be at least 1, and --port from 0 to 65535")
    url = next(iter(options["urls"]), None)
    make_env = functools.partial(
        TextEnv, options["tasks"], options["split"], url, screenshots=True, **options["env"]
    )
    Server(make_env, options["sessions"], os.environ.get(TOKEN_VARIABLE)).run(
        options["host"], options["port"]
    )
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="domgym serve",
        description="Serve mined tasks to language-model trainers, over OpenEnv's protocol.",
        epilog="example: domgym serve --tasks tasks/ --config domgym.yaml",
        argument_default=argparse.SUPPRESS,
    )
    option = parser.add_argument
    option("url", nargs="?", metavar="URL", help="the app (default: `url` in --config or ./domgym.yaml)")
    option("--tasks", type=Path, default=Path("tasks"), metavar="DIR", help="the folder (default: tasks)")
    option("--split", default="train", choices=("train", "test", "all"), help="(default: train)")
    option("--host", default="127.0.0.1", help="any but loopback needs DOMGYM_TOKEN (default: 127.0.0.1)")
    option("--port", type=int, default=8765, help="0 is any free one (default: 8765)")
    option("--sessions", type=int, default=8, metavar="N", help="the most clients at once (default: 8)")
    add_env_options(parser)
    return parser
