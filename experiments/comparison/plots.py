"""The results as pictures, with a panel for each app."""

import math
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from domgym._intervals import half_width
from domgym._plots import draw_mean, save

from .apps import App
from .standings import Measure, Standings, coverage, reported, triggered, writes
from .tools import LEADER

# Okabe and Ito's colours, which the colour-blind can tell apart.
_OUR_COLOURS = ("#0072b2", "#56b4e9", "#009e73", "#777777", "#000000")
_PEER_COLOURS = ("#d55e00", "#e69f00", "#cc79a7", "#8c564b", "#bcbd22")
_COLUMNS = 4


def draw(standings: Standings, folder: Path) -> list[Path]:
    """Write each plot for which there are results, as SVG and as PNG."""
    return [file for name, figure in _figures(standings) for file in save(figure, folder, name)]


def _figures(standings: Standings) -> Iterator[tuple[str, Figure]]:
    budget = standings.plan.budget
    if apps := standings.apps("time"):
        yield f"coverage-{budget.title('time')}", _curves(standings, apps)
    for name, suite, title, measure in (
        ("writes", "time", f"Routes with a successful write in {budget.seconds:g} s", writes),
        ("coverage", "steps", f"Coverage beyond the start page's in {budget.steps} steps", coverage),
        ("triggered", "faults", f"Injected faults triggered in {budget.seconds:g} s", triggered),
    ):
        if apps := [app for app in standings.apps(suite) if app.has_server or measure is not writes]:
            yield f"{name}-{budget.title(suite)}", _bars(standings, suite, apps, title, measure)


def _curves(standings: Standings, apps: Sequence[App]) -> Figure:
    figure, panels = _panels("Functions and server lines run beyond the start page's", apps)
    seconds = np.linspace(0, standings.plan.budget.seconds, 121)
    lines = {}
    for app, panel in zip(apps, panels, strict=True):
        highest = 1.0
        for tool in standings.plan.cast("time"):
            if not (runs := standings.runs("time", app, tool.name)):
                continue
            counts = np.array(
                [np.searchsorted(run.figures.coverage_times, seconds, side="right") for run in runs]
            )
            colour, weight = _colour(standings, tool.name), 2.2 if tool.name == LEADER else 1.2
            dashes = "-" if tool.is_ours else "--"
            lines[tool.name] = draw_mean(panel, seconds, counts, colour, linestyle=dashes, lw=weight)
            highest = max(highest, counts[:, -1].mean())
        panel.set(xlim=(0, seconds[-1]), ylim=(0, 1.2 * highest), xlabel="seconds")
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=8, frameon=False)
    return figure


def _bars(standings: Standings, suite: str, apps: Sequence[App], title: str, measure: Measure) -> Figure:
    figure, panels = _panels(title, apps)
    rows = [(tool.name, tool.name, measure) for tool in standings.plan.cast(suite)]
    rows[:0] = [
        (f"{LEADER}, confirmed", tool, reported) for _, tool, _ in rows if (suite, tool) == ("faults", LEADER)
    ]
    for app, panel in zip(apps, panels, strict=True):
        for place, (_, tool, counted) in enumerate(rows):
            if values := standings.values(suite, app, tool, counted):
                colour, hatch = _colour(standings, tool), "///" if counted is reported else None
                mean, width = statistics.fmean(values), half_width(values)
                panel.barh(place, mean, xerr=width, color=colour, hatch=hatch, edgecolor="white")
        panel.set_yticks(range(len(rows)), [label for label, _, _ in rows])
        panel.set(xlim=(0, max(1, panel.get_xlim()[1])), ylim=(len(rows) - 0.5, -0.5))
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure


def _panels(title: str, apps: Sequence[App]) -> tuple[Figure, list[Axes]]:
    columns, rows = min(_COLUMNS, len(apps)), math.ceil(len(apps) / _COLUMNS)
    figure = Figure(figsize=(max(10, 3.3 * columns), 2.6 * rows + 0.9), layout="constrained")
    figure.suptitle(f"{title}: means over the seeds, with 95% intervals")
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(len(apps))]
    for app, panel in zip(apps, panels, strict=True):
        panel.set_title(f"{app.name} (test)" if app.is_test else app.name, fontsize=10)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _colour(standings: Standings, name: str) -> str:
    ours = [tool.name for tool in standings.plan.tools if tool.is_ours]
    peers = [tool.name for tool in standings.plan.tools if not tool.is_ours]
    names, colours = (ours, _OUR_COLOURS) if name in ours else (peers, _PEER_COLOURS)
    return colours[names.index(name) % len(colours)]
