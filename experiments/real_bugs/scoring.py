"""Which tool found which bug, and the table that says so."""

import json
from collections.abc import Callable, Sequence
from enum import Enum

from .catalog import Bug, Sighting
from .runs import OURS, Run

Results = Callable[[Run], list[Sighting] | None]
"""What a run came to, or None if it has not been made."""


class Outcome(Enum):
    """Of one tool on one bug."""

    FOUND = "**found**"
    MISSED = "missed"
    IN_BOTH = "in both"
    OLD_TO_RUN = "not run"
    NEW_TO_RUN = "new not run"


def outcome(bug: Bug, tool: str, results: Results) -> Outcome:
    """A bug is found if it shows in the old release and not in the new."""
    # A peer is credited with errors only, so no run could change this.
    if bug.silent and tool != OURS:
        return Outcome.MISSED
    if (old := results(Run(tool, bug.old))) is None:
        return Outcome.OLD_TO_RUN
    if not any(map(bug.matches, old)):
        return Outcome.MISSED
    if (new := results(Run(tool, bug.new))) is None:
        return Outcome.NEW_TO_RUN
    return Outcome.IN_BOTH if any(map(bug.matches, new)) else Outcome.FOUND


def needed(bugs: Sequence[Bug], tools: Sequence[str], results: Results) -> list[Run]:
    """The runs that an outcome is waiting for."""
    runs = []
    for bug in bugs:
        for tool in tools:
            waiting = {Outcome.OLD_TO_RUN: bug.old, Outcome.NEW_TO_RUN: bug.new}
            if release := waiting.get(outcome(bug, tool, results)):
                runs.append(Run(tool, release))
    return list(dict.fromkeys(runs))


def table(bugs: Sequence[Bug], tools: Sequence[str], results: Results) -> str:
    """In Markdown, with the sums at its foot."""
    outcomes = {bug.name: {tool: outcome(bug, tool, results) for tool in tools} for bug in bugs}
    rows = [["App", "Versions", "Bug", "Silent", *tools], ["---"] * (4 + len(tools))]
    for bug in bugs:
        cells = [one.value for one in outcomes[bug.name].values()]
        rows.append([bug.app, bug.versions, f"`{bug.name}`", "yes" if bug.silent else "no", *cells])
    for title, silent in (("Silent", [True]), ("Not silent", [False]), ("All", [True, False])):
        some = [outcomes[bug.name] for bug in bugs if bug.silent in silent]
        sums = [f"{sum(one[tool] is Outcome.FOUND for one in some)} of {len(some)}" for tool in tools]
        rows.append([f"**{title}**", "", "", "", *sums])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def credits(bugs: Sequence[Bug], tools: Sequence[str], results: Results) -> str:
    """What each find rests on, so that a reader can judge whether it is the bug."""
    lines = []
    for bug in bugs:
        for tool in (tool for tool in tools if outcome(bug, tool, results) is Outcome.FOUND):
            first = next(filter(bug.matches, results(Run(tool, bug.old)) or []))
            # JSON keeps an app's text from commanding the terminal.
            lines.append(f"{bug.name}, {tool}: {json.dumps(str(first)[:400], ensure_ascii=False)}")
    return "\n".join(lines)
