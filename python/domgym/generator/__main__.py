"""Serves a generated record-keeping app on 127.0.0.1, until it is interrupted."""

import argparse
import contextlib
import json
import sys
import threading
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ..errors import DomGymError
from . import STYLES, plan, serving, settings


def main(words: Sequence[str]) -> int:
    """Run the command, and return its exit code."""
    parser = argparse.ArgumentParser(prog="python -m domgym.generator", description=__doc__)
    parser.add_argument("number", type=int, help="decides everything that no flag does")
    parser.add_argument("--port", type=int, default=0, help="a free one by default")
    parser.add_argument("--data", type=Path, help="the SQLite file; a temporary one by default")
    parser.add_argument("--healthy", action="store_true", help="the same app without its faults")
    parser.add_argument("--style", choices=STYLES)
    parser.add_argument("--fault", action="append", metavar="KIND[/VARIANT]", help="plant only these")
    parser.add_argument("--describe", action="store_true", help="print the faults and settings, and exit")
    options = parser.parse_args(words)
    try:
        app = plan(options.number, style=options.style, faults=options.fault, healthy=options.healthy)
        if options.describe:
            faults = [asdict(fault) for fault in app.faults]
            print(json.dumps({"style": app.style, "faults": faults, "settings": settings(app)}, indent=2))
            return 0
        with serving(app, port=options.port, data=options.data) as url:
            print(url, flush=True)
            with contextlib.suppress(KeyboardInterrupt):
                threading.Event().wait()
    except DomGymError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
