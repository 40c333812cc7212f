"""Draws the learning curves in a training run's log: a panel for each task or app, and one for their mean."""

import argparse
import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from domgym import graphs

MOST_POINTS = 60


def main(words: Sequence[str]) -> int:
    """Write the picture."""
    parser = argparse.ArgumentParser(prog="python -m experiments.curves", description=__doc__)
    parser.add_argument("run", type=Path, help="the folder that `domgym train` wrote")
    parser.add_argument("picture", type=Path, help="an .svg or .png file")
    options = parser.parse_args(words)
    try:
        updates = [json.loads(line) for line in (options.run / "log.jsonl").read_text().splitlines()]
    except (OSError, ValueError) as error:
        parser.error(f"{options.run} has no log that can be read: {error}")
    shown = updates[:: -math.ceil(len(updates) / MOST_POINTS)][::-1]
    name = "success" if "success" in shown[-1] else "return"
    sources = ["mean", *sorted(shown[-1]["sources"])]

    columns = math.ceil(math.sqrt(len(sources)))
    rows = math.ceil(len(sources) / columns)
    figure = Figure(figsize=(2.2 * columns, 1.5 * rows + 0.5), layout="constrained")
    figure.supxlabel("steps in all")
    figure.supylabel(f"{name} in training")
    for index, source in enumerate(sources, 1):
        means = ((row["steps"], ({"mean": row} | row["sources"]).get(source, {})) for row in shown)
        points = [(steps, figures[name]) for steps, figures in means if name in figures]
        panel = figure.add_subplot(rows, columns, index, xlim=(0, shown[-1]["steps"]))
        panel.plot(*zip(*points, strict=True), color="#d55e00" if source == "mean" else "#0072b2")
        panel.set_title(Path(source).name.removesuffix(graphs.SUFFIX), fontsize=9)
        panel.tick_params(labelsize=7)
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        if name == "success":
            panel.set_ylim(-0.03, 1.03)
            panel.yaxis.set_major_formatter(PercentFormatter(1))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(options.picture, dpi=80)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
