"""The `domgym` command. `train`, `eval` and `serve` run in Python, and all else in the Rust core."""

import importlib
import signal
import sys

from . import _native

_IN_PYTHON = {"train": ".training.command", "eval": ".evaluation.command", "serve": ".serving.command"}


def main() -> int:
    """Run the command in `sys.argv` and return its exit code."""
    if command := python_command(sys.argv[1:]):
        name, *arguments = command
        code: int = importlib.import_module(_IN_PYTHON[name], __package__).main(arguments)
        return code
    # Python's handler would keep a Ctrl-C that the core has dealt with, and raise it afterwards.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv[1:])


def python_command(arguments: list[str]) -> list[str] | None:
    """The command's name and arguments, if it is one that runs in Python."""
    if len(arguments) == 2 and arguments[0] == "help":
        arguments = [arguments[1], "--help"]
    return arguments if arguments and arguments[0] in _IN_PYTHON else None
