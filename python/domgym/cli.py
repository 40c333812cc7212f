"""The `domgym` command. `train` and `eval` run in Python, and all else in the Rust core."""

import importlib
import signal
import sys

from . import _native

_IN_PYTHON = {"train": ".training.command", "eval": ".evaluation.command"}


def main() -> int:
    """Run the command in `sys.argv` and return its exit code."""
    arguments = sys.argv[1:]
    if len(arguments) == 2 and arguments[0] == "help" and arguments[1] in _IN_PYTHON:
        arguments = [arguments[1], "--help"]
    if arguments and arguments[0] in _IN_PYTHON:
        code: int = importlib.import_module(_IN_PYTHON[arguments[0]], __package__).main(arguments[1:])
        return code
    # Python's handler would keep a Ctrl-C that the core has dealt with, and raise it afterwards.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(arguments)
