"""The figures of one run, from the referee's log."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .refereeing import Event
from .routes import Routes, distinct, tries_to_write, was_accepted

_INJECTED = re.compile(r"Injected fault ([g-z]+)")
_NO_LINES: Mapping[str, float] = {}


@dataclass(frozen=True)
class StartPage:
    """What loading an app's start page brings about with no action at all."""

    functions: list[int] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    """The server's, with those of its start and of the login."""


@dataclass(frozen=True)
class Figures:
    """What the referee saw of one run, less what the start page does by itself."""

    functions: list[int]
    times: list[float]
    """When each of `functions` first ran, in order."""
    line_times: list[float]
    """The same for the server's lines."""
    routes: list[str]
    writes: list[str]
    refused_writes: list[str]
    """Routes that were written to, and never with success."""
    errors: dict[str, float]
    """When each uncaught error or server error first came, but for the injected ones."""
    triggered: list[str]
    """The injected faults whose function ran."""
    uncaught: list[str]
    actions: int
    action_entropy: float
    trigrams: int
    no_effect_share: float | None
    unparsed: list[str]

    @property
    def coverage_times(self) -> list[float]:
        """When each function and each line first ran, in order."""
        return sorted([*self.times, *self.line_times])


def measure(
    log: Iterable[Event], start: StartPage, seconds: float = math.inf, lines: Mapping[str, float] = _NO_LINES
) -> Figures:
    """The figures of the first `seconds` of a run. `lines` says when each line of the server first ran."""
    events = [event for event in log if event["at"] <= seconds]
    spared, folder = set(start.functions), Routes()
    ran = {one: event["at"] for event in _of(events, "ran") for one in event["ids"] if one not in spared}
    requests: list[tuple[str, Event]] = []
    actions: list[str] = []
    errors: dict[str, float] = {}
    for event in events:
        if event["kind"] == "request":
            requests.append((route := folder.of_request(event), event))
            if event["status"] >= 500:
                errors.setdefault(f"{event['status']} from {route}", event["at"])
        elif event["kind"] == "action":
            link = folder.of_page(event["link"]) if event["link"] else ""
            actions.append(f"{event['verb']} {event['control']} {link}")
        elif event["kind"] == "error" and not _INJECTED.search(event["message"]):
            errors.setdefault(_folded(event["message"]), event["at"])
    tried = [(route, request) for route, request in requests if tries_to_write(request)]
    writes = {route for route, request in tried if was_accepted(request)}
    triggered = {event["name"] for event in _of(events, "fault")}
    return Figures(
        functions=list(ran),
        times=list(ran.values()),
        line_times=sorted(lines[line] for line in lines.keys() - start.lines if lines[line] <= seconds),
        routes=distinct(route for route, request in requests if request["status"] not in (404, 405, 410)),
        writes=distinct(writes),
        refused_writes=distinct({route for route, _ in tried} - writes),
        errors={error: at for error, at in errors.items() if error not in start.errors},
        triggered=sorted(triggered),
        uncaught=_faults_named((event["message"] for event in _of(events, "error")), triggered),
        actions=len(actions),
        action_entropy=entropy(actions),
        trigrams=len(set(zip(actions, actions[1:], actions[2:], strict=False))),
        no_effect_share=_no_effect_share(events),
        unparsed=sorted({event["file"] for event in _of(events, "unparsed")}),
    )


def confirmed_faults(report: Any, triggered: Collection[str]) -> list[str]:
    """Those of `triggered` that a confirmed finding in a `report.json` names."""
    return _faults_named((one["message"] for one in report["findings"] if one["confirmed"]), triggered)


def judged_faults(report: Any, triggered: Collection[str]) -> list[str]:
    """Those of `triggered` that a finding names whose replays came to an end, whichever it was."""
    judged = (one for one in report["findings"] if one["replay"] in ("reproduced", "not-reproduced"))
    return _faults_named((one["message"] for one in judged), triggered)


def entropy(values: Sequence[str]) -> float:
    """In bits."""
    return sum(count / len(values) * math.log2(len(values) / count) for count in Counter(values).values())


def _of(events: Iterable[Event], kind: str) -> list[Event]:
    return [event for event in events if event["kind"] == kind]


def _faults_named(messages: Iterable[str], triggered: Collection[str]) -> list[str]:
    return sorted({name for message in messages for name in _INJECTED.findall(message) if name in triggered})


def _folded(message: str) -> str:
    """One bug has one message, whatever was typed."""
    return re.sub(r"\d+", "0", re.sub(r"(?<!reading )(?<!setting )(?<!\w)(['\"]).*\1", "…", message))


def _no_effect_share(events: Iterable[Event]) -> float | None:
    """Of the actions that another follows, those with no change, navigation or new layout before it."""
    idle: list[bool] = []
    state, has_effect = None, False
    for event in events:
        if event["kind"] == "action":
            if state is not None:
                idle.append(not has_effect and state == (event["page"], event["layout"]))
            state, has_effect = (event["page"], event["layout"]), False
        has_effect |= event["kind"] == "effect"
    return sum(idle) / len(idle) if idle else None
