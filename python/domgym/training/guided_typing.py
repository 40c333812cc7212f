"""Guesses at what to type, for a task that chance alone would hardly ever solve.

Three fields with thirty spans each are right once in 27,000 tries. But what a goal wants typed is nearly
always what sets it apart from the task's other goals.
"""

import re
from collections import deque

from .. import layout
from ..views import View

_RECENT = 20
_ENOUGH_SUCCESSES = 5


class GuidedTyping:
    """The latest goals and results of one task."""

    def __init__(self) -> None:
        self._goals: deque[set[str]] = deque(maxlen=_RECENT)
        self._successes: deque[bool] = deque(maxlen=_RECENT)

    def record(self, success: bool) -> None:
        self._successes.append(success)

    @property
    def is_needed(self) -> bool:
        """Whether the task has mostly failed recently."""
        return len(self._successes) == _RECENT and sum(self._successes) < _ENOUGH_SUCCESSES

    def actions(self, view: View) -> list[int]:
        """The actions that type a span which is in no field yet, and has no word that most goals have."""
        if (goal := _words(view["goal"] or "")) not in self._goals:
            self._goals.append(goal)
        usual = {word for word in goal if 2 * sum(word in other for other in self._goals) > len(self._goals)}
        typed = {control.get("value") for control in view["page"]["controls"]}
        return [
            layout.action_index("pick", index)
            for index, slot in enumerate(view["slots"])
            if (span := slot["item"].get("span"))
            and span["text"] not in typed
            and usual.isdisjoint(_words(span["text"]))
        ]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
