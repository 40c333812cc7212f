"""What the hybrid never reached on one app, for those who tune it."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from .apps import App
from .errors import ComparisonError
from .figures import Figures
from .standings import Standings
from .store import Store
from .tools import LEADER

_Thing = TypeVar("_Thing", bound=Hashable)


@dataclass(frozen=True, order=True)
class _Function:
    file: str
    line: int
    column: int
    name: str
    source: str


def gaps(standings: Standings, store: Store, app: App, limit: int) -> str:
    """From the runs at equal time, with up to `limit` functions of each file."""
    runs = [
        (trial.tool.name, result.figures)
        for trial, result in standings.finished
        if (trial.suite, trial.app) == ("time", app)
    ]
    start = store.start_page(app.name)
    if start is None or all(tool != LEADER for tool, _ in runs):
        raise ComparisonError(
            f"{store.root} has no run of the {LEADER} on {app.name} in {standings.plan.budget.seconds:g} s",
            "make one first, or give the same --out, --seconds and --quick as then",
        )
    catalog = _catalog(store.catalog(app.name))
    reached = {*start.functions, *(one for _, figures in runs for one in figures.functions)}
    written = {route for _, figures in runs for route in figures.writes}
    missed = {
        catalog[one]: tools
        for one, tools in _missed(runs, lambda run: run.functions).items()
        if one in catalog
    }
    refused = _reached(runs, lambda run: set(run.refused_writes) - written)
    sections = {
        f"Functions that another tool ran and the {LEADER} did not": _by_file(missed, limit),
        f"Routes that another tool requested and the {LEADER} did not": _listed(
            _missed(runs, lambda run: run.routes)
        ),
        f"Routes that another tool wrote to and the {LEADER} did not": _listed(
            _missed(runs, lambda run: run.writes)
        ),
        "Routes that refused every write": _listed(refused),
        "Functions that nobody ran": _by_file({catalog[one]: [] for one in catalog.keys() - reached}, limit),
    }
    return "\n\n".join(f"## {title}\n\n" + ("\n".join(lines) or "none") for title, lines in sections.items())


def _reached(
    runs: Iterable[tuple[str, Figures]], things: Callable[[Figures], Iterable[_Thing]]
) -> dict[_Thing, list[str]]:
    tools: dict[_Thing, set[str]] = defaultdict(set)
    for tool, figures in runs:
        for thing in things(figures):
            tools[thing].add(tool)
    return {thing: sorted(names) for thing, names in tools.items()}


def _missed(
    runs: Iterable[tuple[str, Figures]], things: Callable[[Figures], Iterable[_Thing]]
) -> dict[_Thing, list[str]]:
    return {thing: tools for thing, tools in _reached(runs, things).items() if LEADER not in tools}


def _catalog(folder: Path) -> dict[int, _Function]:
    catalog = {}
    for file in sorted(folder.glob("*.json")):
        script = json.loads(file.read_bytes())
        for number, name, line, column, source in script["functions"]:
            catalog[number] = _Function(script["file"], line, column, name, source)
    return catalog


def _listed(routes: dict[str, list[str]]) -> Iterator[str]:
    return (f"{_printable(route)}  [{', '.join(tools)}]" for route, tools in sorted(routes.items()))


def _by_file(functions: dict[_Function, list[str]], limit: int) -> Iterator[str]:
    files: dict[str, list[_Function]] = defaultdict(list)
    for function in sorted(functions):
        files[function.file].append(function)
    for file, found in sorted(files.items(), key=lambda item: -len(item[1])):
        yield _printable(f"{file}: {len(found)}")
        # Spread over the file, since the start of a bundle says little of the rest.
        for one in found[:: -(-len(found) // limit)]:
            tools = f"  [{', '.join(functions[one])}]" if functions[one] else ""
            yield _printable(f"  {one.line}:{one.column} {one.name or '(anonymous)'}{tools}  {one.source}")


def _printable(text: str) -> str:
    """An app's text must not command the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
