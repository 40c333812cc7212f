"""Curves with their 95% bands. Only this module imports matplotlib, which is the extra `plots`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ._intervals import half_width

# Okabe and Ito's colours, which the colour-blind can tell apart. Grey comes first, for a baseline.
_COLOURS = ("#777777", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
# Curves often lie on top of each other.
_DASHES = ("--", "-", "-.")


def draw_curves(
    title: str, unit: str, at: Sequence[float], panels: Mapping[str, Mapping[str, ArrayLike]]
) -> Figure:
    """Panels side by side, by their titles. Each has the same names, and for each name a row for each run."""
    figure = Figure(figsize=(max(8, 4.2 * len(panels)), 4.4), layout="constrained")
    seeds = max(np.shape(runs)[0] for curves in panels.values() for runs in curves.values())
    figure.suptitle(f"{title}: means over the seeds, with {'95% intervals' if seeds > 2 else 'each run'}")
    lines = {}
    for place, (heading, curves) in enumerate(panels.items(), 1):
        panel = figure.add_subplot(1, len(panels), place, title=heading, xlabel=unit)
        for index, (name, runs) in enumerate(curves.items()):
            colour, dashes = _COLOURS[index % len(_COLOURS)], _DASHES[index % len(_DASHES)]
            # Between two dollar signs, matplotlib reads a formula.
            lines[name.replace("$", r"\$")] = draw_mean(panel, at, runs, colour, linestyle=dashes)
        # With few seeds a band is many times as high as its curve, which must stay readable.
        highest = max(1, *(np.max(runs) for runs in curves.values()))
        panel.set(xlim=(0, at[-1]), ylim=(0, 1.3 * highest))
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        panel.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        panel.spines[["top", "right"]].set_visible(False)
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=4, frameon=False)
    return figure


def draw_mean(panel: Axes, at: ArrayLike, runs: ArrayLike, colour: str, **style: Any) -> Line2D:
    """Draw the mean of `runs`, which has a row for each run and a column for each of `at`, in its band."""
    values = np.asarray(runs)
    mean, width = values.mean(axis=0), np.array([half_width(column) or 0 for column in values.T.tolist()])
    if len(values) > 2:
        panel.fill_between(at, mean - width, mean + width, color=colour, alpha=0.12, lw=0)
    else:
        # The interval of two runs is 13 times as wide as they are apart, and would fill the panel.
        panel.plot(at, values.T, color=colour, alpha=0.3, lw=0.8)
    return panel.plot(at, mean, color=colour, **style)[0]


def save(figure: Figure, folder: Path, name: str) -> list[Path]:
    """Write it as SVG and as PNG."""
    folder.mkdir(parents=True, exist_ok=True)
    svg, png = folder / f"{name}.svg", folder / f"{name}.png"
    figure.savefig(svg, metadata={"Date": None})
    figure.savefig(png, dpi=110)
    return [svg, png]
