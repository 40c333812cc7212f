"""Help for a task that chance alone would hardly ever solve.

Three fields with thirty spans each are right once in 27,000 tries. But what a goal wants entered is nearly
always what sets it apart from the task's other goals.
"""

import re
from collections import deque

import numpy as np

from ..layout import Layout
from ..views import View
from .states import State

_RECENT = 20
_ENOUGH_SUCCESSES = 5
# What entering all of a goal's own terms earns, in a task that always fails. A success earns 1.
_PROGRESS_REWARD = 0.3


class Guidance:
    """The latest goals and results of one task."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._goals: deque[set[str]] = deque(maxlen=_RECENT)
        self._successes: deque[bool] = deque(maxlen=_RECENT)
        self._terms: deque[set[bytes]] = deque(maxlen=_RECENT)
        # The columns that tell, for each term of this episode's goal that others lack, whether it is entered.
        self._own_entered: list[int] = []
        names = layout.page_columns
        groups = [
            name.removesuffix(".entered") for name in names if re.fullmatch(r"term\.\d+\.entered", name)
        ]
        self._term_columns = [
            (names.index(f"{group}.entered"), layout.columns("page", f"{group}.hash")) for group in groups
        ]

    def record(self, success: bool) -> None:
        self._successes.append(success)

    @property
    def is_needed(self) -> bool:
        """Whether the task has mostly failed recently."""
        return len(self._successes) == _RECENT and sum(self._successes) < _ENOUGH_SUCCESSES

    def begin(self, state: State) -> None:
        """Take in the first state of an episode."""
        hashes = {entered: state.page[columns] for entered, columns in self._term_columns}
        terms = {entered: values.tobytes() for entered, values in hashes.items() if values.any()}
        self._terms.append(set(terms.values()))
        self._own_entered = [
            entered
            for entered, term in terms.items()
            if 2 * sum(term in other for other in self._terms) <= len(self._terms)
        ]

    def progress(self, before: State, after: State) -> float:
        """A reward for entering the goal's own terms, negative for undoing that. It fades with success."""
        if not (self._own_entered and self._successes):
            return 0.0
        gained = np.mean(after.page[self._own_entered] - before.page[self._own_entered])
        return _PROGRESS_REWARD * (1 - sum(self._successes) / len(self._successes)) * float(gained)

    def picks(self, view: View) -> list[int]:
        """The actions that type a span which is in no field yet, and has no word that most goals have."""
        if (goal := _words(view["goal"] or "")) not in self._goals:
            self._goals.append(goal)
        usual = {word for word in goal if 2 * sum(word in other for other in self._goals) > len(self._goals)}
        typed = {control.get("value") for control in view["page"]["controls"]}
        return [
            self._layout.action_index("pick", index)
            for index, slot in enumerate(view["slots"])
            if (span := slot["item"].get("span"))
            and span["text"] not in typed
            and usual.isdisjoint(_words(span["text"]))
        ]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
