"""The results as Markdown."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from domgym._intervals import half_width

from ..throughput.tables import table
from .apps import App
from .standings import Measure, Standings, coverage, functions, reported, server_lines, triggered, writes
from .stats import overlap
from .store import Result
from .targets import catching_up, lead, targets

_REACH: dict[str, Measure] = {
    "Coverage: functions and server lines, beyond those of the start page": coverage,
    "Functions": functions,
    "Server lines": server_lines,
    "Routes requested": lambda run: len(run.figures.routes),
    "Routes with a successful write": writes,
    "Distinct uncaught errors and server errors": lambda run: len(run.figures.errors),
}
_FAULTS: dict[str, Measure] = {
    "Faults triggered": triggered,
    "Faults that reached the page uncaught": lambda run: len(run.figures.uncaught),
    "Faults with a verdict": lambda run: None if run.judged is None else len(run.judged),
    "Faults reported and confirmed": reported,
}
_DIVERSITY: dict[str, Measure] = {
    "Actions": lambda run: run.figures.actions,
    "Action entropy, bits": lambda run: run.figures.action_entropy,
    "Action trigrams": lambda run: run.figures.trigrams,
    "No effect, %": lambda run: None if (share := run.figures.no_effect_share) is None else 100 * share,
}
_OVERLAPS: dict[str, Callable[[Result], Sequence[object]]] = {
    "Seeds' overlap in functions, %": lambda run: run.figures.functions,
}


def report(standings: Standings) -> str:
    """Every table for which there are results."""
    budget = standings.plan.budget
    sections = [*_setup(standings), "## Targets", _targets(standings), *_leads(standings)]
    headings = {
        "time": f"Equal time: {budget.seconds:g} s",
        "steps": f"Equal steps: {budget.steps}",
        "faults": f"Injected faults: {budget.fault_share * 100:g}% of functions, {budget.seconds:g} s",
    }
    for suite, heading in headings.items():
        if standings.apps(suite):
            sections += [f"## {heading}", *_suite(standings, suite)]
    return "\n\n".join([*sections, *_remarks(standings)])


def number(value: float | None, unit: str = "") -> str:
    """To about three digits. A share is given in percent."""
    if value is None:
        return "-"
    if math.isinf(value):
        return "never" if unit == "s" else "∞"
    value *= 100 if unit == "%" else 1
    digits = f"{value:,.0f}" if value >= 99.95 else f"{round(value, 2 if value < 10 else 1):g}"
    return f"{digits} s" if unit == "s" else digits + unit


def _setup(standings: Standings) -> Iterator[str]:
    setups = [result.setup for _, result in standings.finished]
    if not setups:
        return
    versions: dict[str, set[str]] = defaultdict(set)
    for setup in setups:
        for name, version in setup["versions"].items():
            versions[name].add(version)
    dates = sorted({setup["date"] for setup in setups})
    machines = sorted({f"{setup['hardware']}, {setup['jobs']} at a time" for setup in setups})
    period = " to ".join(dict.fromkeys([dates[0], dates[-1]]))
    named = ", ".join(f"{name} {' and '.join(sorted(found))}" for name, found in versions.items())
    yield (
        f"{len(setups)} runs, {period}, on {' and on '.join(machines)}. Versions: {named}. "
        "A cell is the mean over the seeds, and ± gives its 95% interval."
    )


def _targets(standings: Standings) -> str:
    rows = []
    for target in targets(standings):
        bound = f"{'at least' if target.at_least else 'at most'} {number(target.bound, target.unit)}"
        measured = number(target.value, target.unit)
        rows.append([target.title, str(target.apps), measured, bound, target.verdict])
    return table(["The hybrid's", "Apps", "Measured", "Target", "Verdict"], rows)


def _leads(standings: Standings) -> Iterator[str]:
    rows = []
    for app in standings.contested("time"):
        written = lead(standings, app, writes) if app.has_server else None
        leads = [number(lead(standings, app, coverage), "x"), number(catching_up(standings, app), "s")]
        rows.append([_title(app), *leads, number(written, "x")])
    if rows:
        yield table(["Against the best peer", "Coverage", "Time to its coverage", "Routes written to"], rows)


def _suite(standings: Standings, suite: str) -> Iterator[str]:
    apps = standings.apps(suite)
    for title, measure in (_FAULTS if suite == "faults" else _REACH).items():
        shown = [app for app in apps if app.has_server or not title.startswith(("Routes", "Server"))]
        yield from _by_app(standings, suite, title, shown, _mean_of(measure))
    if suite == "time":
        for title, cell in (
            ("Seconds to the first error, median", _first_error),
            ("Confirmed findings", _mean_of(lambda run: run.confirmed)),
            ("Seconds to the first confirmed finding, median", _first_confirmed),
        ):
            yield from _by_app(standings, suite, title, apps, cell)
    if suite == "steps":
        yield from ("### Functions that any of these runs reached", _within_reach(standings, suite))
    if suite != "faults":
        yield from ("### Diversity, mean of the apps", _diversity(standings, suite))


def _by_app(
    standings: Standings, suite: str, title: str, apps: Sequence[App], cell: Callable[[list[Result]], str]
) -> Iterator[str]:
    cast = [tool.name for tool in standings.plan.cast(suite)]
    columns = {tool: [cell(standings.runs(suite, app, tool)) for app in apps] for tool in cast}
    if columns := {tool: cells for tool, cells in columns.items() if set(cells) - {"-"}}:
        yield f"### {title}"
        yield table(["App", *columns], zip(map(_title, apps), *columns.values(), strict=True))


def _mean_of(measure: Measure) -> Callable[[list[Result]], str]:
    def cell(runs: list[Result]) -> str:
        if not (values := [value for value in map(measure, runs) if value is not None]):
            return "-"
        width = half_width(values)
        return number(statistics.fmean(values)) + ("" if width is None else f" ± {number(width)}")

    return cell


def _first_error(runs: list[Result]) -> str:
    firsts = [min(run.figures.errors.values(), default=math.inf) for run in runs]
    return number(statistics.median(firsts) if firsts else None, "s")


def _first_confirmed(runs: list[Result]) -> str:
    judged = [run.first_confirmed for run in runs if run.confirmed is not None]
    firsts = [math.inf if first is None else first for first in judged]
    return number(statistics.median(firsts) if firsts else None, "s")


def _within_reach(standings: Standings, suite: str) -> str:
    """How much room the policies leave to each other."""
    cast, rows = [tool.name for tool in standings.plan.cast(suite)], []
    for app in standings.apps(suite):
        runs = [run for tool in cast for run in standings.runs(suite, app, tool)]
        reached = len({function for run in runs for function in run.figures.functions})
        shares = [
            standings.mean(suite, app, tool, functions) / reached
            if reached and standings.runs(suite, app, tool)
            else None
            for tool in cast
        ]
        rows.append([_title(app), number(reached), *(number(share, "%") for share in shares)])
    return table(["App", "All runs together", *(f"One run of {tool}" for tool in cast)], rows)


def _diversity(standings: Standings, suite: str) -> str:
    rows = []
    for tool in standings.plan.cast(suite):
        played = [runs for app in standings.plan.apps if (runs := standings.runs(suite, app, tool.name))]
        cells = [_mean([_mean(list(map(one, runs))) for runs in played]) for one in _DIVERSITY.values()]
        for found in _OVERLAPS.values():
            share = _mean([overlap(list(map(found, runs))) for runs in played])
            cells.append(None if share is None else 100 * share)
        rows.append([tool.name, str(len(played)), *map(number, cells)])
    return table(["Tool", "Apps", *_DIVERSITY, *_OVERLAPS], rows)


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


def _remarks(standings: Standings) -> Iterator[str]:
    remarks = []
    if missing := len(list(standings.plan.trials())) - len(standings.finished):
        remarks.append(f"**{missing} of the planned runs have no result.**")
    for tool in standings.plan.tools:
        runs = [result for trial, result in standings.finished if trial.tool is tool]
        if restarted := sum(run.restarts > 0 for run in runs):
            remarks.append(f"{tool.name} had to be started again in {restarted} of its {len(runs)} runs.")
        if idle := sum(run.figures.actions == 0 for run in runs):
            remarks.append(f"**{tool.name} took no action in {idle} of its {len(runs)} runs.**")
    unparsed = {
        f"{trial.app.name} {file!r}" for trial, run in standings.finished for file in run.figures.unparsed
    }
    if unparsed:
        remarks.append(
            f"Scripts that did not parse, and are not counted: {', '.join(sorted(unparsed)[:10])}."
        )
    if remarks:
        yield from ("## Remarks", "\n".join(f"- {remark}" for remark in remarks))


def _title(app: App) -> str:
    return f"{app.name} (test)" if app.is_test else app.name
