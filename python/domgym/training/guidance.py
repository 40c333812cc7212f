"""Help for a task that chance alone would hardly ever solve.

Three fields with thirty spans each are right once in 27,000 tries. But what a goal wants entered is nearly
always what sets it apart from the task's other goals.
"""

import re
from collections import deque

import numpy as np
from numpy.typing import NDArray

from ..layout import Layout
from ..views import View
from .states import State

_RECENT = 20
_ENOUGH_SUCCESSES = 5
# What entering all of a goal's own terms earns, in a task that always fails. A success earns 1.
_PROGRESS_REWARD = 0.3
# For each step of a task that always fails. It falls to 0 for one that is solved half the time.
_DETOUR_CHANCE = 0.2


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
        self._value_columns = layout.columns("elements", "value.goal") if groups else []
        self._role_columns = layout.columns("elements", "role")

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
        """A reward for coming closer to the goal, negative for undoing that. It fades with success."""
        if not self._successes:
            return 0.0
        gain = self._entered(after) - self._entered(before)
        # A value that comes back earns nothing, or else wiping one out would be free.
        if (distance := self._distance(before)) < 1:
            gain += distance - self._distance(after)
        return _PROGRESS_REWARD * self._failure_rate * gain

    def detours(self, state: State, random: np.random.Generator) -> NDArray[np.intp] | None:
        """Now and then, in a task that often fails: the actions of one verb on one role, drawn evenly.

        Other tasks teach the policy never to hover, say, and a lone button is lost among thirty links.
        """
        if len(self._successes) < _RECENT or random.random() >= _DETOUR_CHANCE * (2 * self._failure_rate - 1):
            return None
        first = len(self._layout.page_verbs)
        slots, verbs = np.nonzero(state.mask[first:].reshape(state.rows, -1))
        kinds = state.elements[slots][:, self._role_columns].argmax(1) * len(self._layout.verbs) + verbs
        if not len(kinds):
            return None
        actions = first + slots * len(self._layout.verbs) + verbs
        drawn: NDArray[np.intp] = actions[kinds == random.choice(np.unique(kinds))]
        return drawn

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

    @property
    def _failure_rate(self) -> float:
        return 1 - sum(self._successes) / len(self._successes)

    def _entered(self, state: State) -> float:
        """The share of the goal's own terms that are entered."""
        return float(np.mean(state.page[self._own_entered])) if self._own_entered else 0.0

    def _distance(self, state: State) -> float:
        """From the goal's values to the nearest on the page, or 1 if none can be compared."""
        if not self._value_columns:
            return 1.0
        *relations, distance = state.elements[:, self._value_columns].T
        return float(np.abs(distance[np.any(relations, axis=0)]).min(initial=1))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
