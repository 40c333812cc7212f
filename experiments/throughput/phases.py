"""Dividing the time of domgym's steps by what they wait for, from the messages on the browser's pipe."""

import bisect
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

PHASES = {
    "aim": "Aim",
    "input": "Input",
    "settle": "Settle and read",
    "network": "Network",
    "coverage": "Coverage",
    "other": "Other commands",
    "own": "Own process",
}
"""Their names in the results, and their titles."""


@dataclass(frozen=True)
class Message:
    """A command, a reply or an event."""

    time: float
    id: int | None = None
    """None for an event."""
    phase: str | None = None
    """None for all that the browser sends."""


def parse(line: bytes) -> Message:
    """Read a line of the relay's log."""
    time, direction, text = line.split(b" ", 2)
    number = re.match(rb'\{"id":(\d+)', text)
    return Message(
        float(time), int(number[1]) if number else None, _phase(text) if direction == b">" else None
    )


def divide(messages: Iterable[Message], spans: Iterable[tuple[float, float]]) -> dict[str, float]:
    """The seconds of each phase within `spans`, which they add up to.

    A moment belongs to the span's oldest unanswered command. If there is none, it is a wait for the
    network if the browser speaks next, and else domgym's own work.
    """
    ordered = sorted(messages, key=lambda message: message.time)
    times = [message.time for message in ordered]
    seconds = dict.fromkeys(PHASES, 0.0)
    for began, ended in spans:
        within = ordered[bisect.bisect_left(times, began) : bisect.bisect_right(times, ended)]
        _divide_span(within, began, ended, seconds)
    return seconds


def _divide_span(messages: Sequence[Message], last: float, ended: float, seconds: dict[str, float]) -> None:
    unanswered: dict[int | None, str] = {}
    for message in messages:
        seconds[next(iter(unanswered.values()), "own" if message.phase else "network")] += message.time - last
        last = message.time
        if message.phase:
            unanswered[message.id] = message.phase
        else:
            unanswered.pop(message.id, None)
    seconds["own"] += ended - last


def _phase(command: bytes) -> str:
    if b'"method":"Input.' in command:
        return "input"
    if b'"method":"Profiler.' in command:
        return "coverage"
    if b'"method":"Fetch.' in command:
        return "network"
    if b'"method":"Runtime.' in command:
        return "settle" if re.search(rb"\b(settle|read)\b", command) else "aim"
    return "other"
