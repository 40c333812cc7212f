"""The `domgym` command. `train` runs in Python, and all else in the Rust core."""

import signal
import sys

from . import _native


def main() -> int:
    """Run the command in `sys.argv` and return its exit code."""
    arguments = sys.argv[1:]
    if arguments == ["help", "train"]:
        arguments = ["train", "--help"]
    if arguments[:1] == ["train"]:
        from .training.command import main as train

        return train(arguments[1:])
    # Python's handler would keep a Ctrl-C that the core has dealt with, and raise it afterwards.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(arguments)
