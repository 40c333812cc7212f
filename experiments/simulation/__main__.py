"""python -m experiments.simulation {locust,capacity}: each prints a table."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from domgym._tables import markdown_table

from ..corpus import APPS
from . import capacity, exports


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("stage", choices=["locust", "capacity"])
    option("--apps", nargs="+", default=exports.NAMES, choices=list(APPS), metavar="NAME")
    option("--out", type=Path, default=Path(".cache/simulation"))
    option("--users", type=int, help="in Locust (200), or in browsers (10)")
    option("--seconds", type=int, default=180, help="of each load")
    option("--pace", type=float, default=2, help="DOMGYM_PACE for Locust")
    options = parser.parse_args(arguments)
    options.out.mkdir(parents=True, exist_ok=True)
    if options.stage == "capacity":
        rows = capacity.measure(options.out.resolve(), options.users or 10, options.seconds)
    else:
        load = exports.Load(options.users or 200, options.seconds, options.pace)
        rows = [row for name in options.apps for row in exports.measure(name, options.out.resolve(), load)]
    print(markdown_table([list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]))


if __name__ == "__main__":
    main(sys.argv[1:])
