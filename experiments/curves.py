"""Draws the learning curves in a training run's log: each task or app, their mean, and the losses."""

import argparse
import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from domgym import graphs

MOST_POINTS = 100
DIAGNOSTICS = ("policy_loss", "value_loss", "entropy", "kl")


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
    curves = {f"mean {name}": [row.get(name) for row in shown]}
    for source in sorted(shown[-1]["sources"]):
        title = Path(source).name.removesuffix(graphs.SUFFIX)
        curves[title] = [row["sources"].get(source, {}).get(name) for row in shown]
    curves |= {diagnostic: [row.get(diagnostic) for row in shown] for diagnostic in DIAGNOSTICS}

    columns = math.ceil(math.sqrt(len(curves)))
    rows = math.ceil(len(curves) / columns)
    figure = Figure(figsize=(2.2 * columns, 1.5 * rows + 0.5), layout="constrained")
    figure.supxlabel("steps in all")
    figure.supylabel(f"{name} in training")
    for index, (title, values) in enumerate(curves.items(), 1):
        panel = figure.add_subplot(rows, columns, index, xlim=(0, shown[-1]["steps"]))
        colour = "#777777" if title in DIAGNOSTICS else "#d55e00" if index == 1 else "#0072b2"
        panel.plot([row["steps"] for row in shown], np.array(values, dtype=float), color=colour)
        panel.set_title(title, fontsize=9)
        panel.tick_params(labelsize=7)
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        if name == "success" and title not in DIAGNOSTICS:
            panel.set_ylim(-0.03, 1.03)
            panel.yaxis.set_major_formatter(PercentFormatter(1))
    figure.savefig(options.picture, dpi=80)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
