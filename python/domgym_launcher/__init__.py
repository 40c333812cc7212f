"""Starts the `domgym` command.

It stands apart from the package, because importing that imports Gymnasium and NumPy. They take several times
as long as Python itself to start, and only `train` and `eval` need them.
"""

import importlib.util
import sys


def main() -> int:
    """Run the command in `sys.argv` and return its exit code."""
    spec = importlib.util.find_spec("domgym")
    assert spec is not None
    assert spec.loader is not None
    # This makes the package's modules importable, and does not yet run its `__init__`.
    package = sys.modules["domgym"] = importlib.util.module_from_spec(spec)
    from domgym import _packages, cli

    if cli.python_command(sys.argv[1:]):
        spec.loader.exec_module(package)
    else:
        _packages.locate_onnx_runtime()
    return cli.main()
