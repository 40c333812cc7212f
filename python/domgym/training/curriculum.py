"""Spends the steps on the tasks that are not yet solved, and remembers how each was ever solved."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

import numpy as np

from .samples import Episode, Sample

_RECENT_EPISODES = 50
_KEPT_SOLUTIONS = 32
# What a solved task still weighs, where one that always fails has 1 more. Less, and it is forgotten.
_UPKEEP = 0.1


class Curriculum:
    """The latest verdicts and solutions of each task."""

    def __init__(self) -> None:
        self._verdicts: defaultdict[str, deque[bool]] = defaultdict(lambda: deque(maxlen=_RECENT_EPISODES))
        self._solutions: dict[str, deque[Sequence[Sample]]] = {}

    def note(self, episodes: Iterable[Episode]) -> None:
        """Take in the episodes of a rollout."""
        for episode in episodes:
            if episode.success is not None:
                self._verdicts[episode.source].append(episode.success)
            if episode.solution:
                kept = self._solutions.setdefault(episode.source, deque(maxlen=_KEPT_SOLUTIONS))
                kept.append(episode.solution)

    def quotas(self, sources: Sequence[str], steps: int) -> list[int]:
        """Share out exactly `steps` among envs that play these `sources`."""
        weights = np.cumsum([0, *map(self._need, sources)])
        quotas: list[int] = np.diff(np.rint(weights / weights[-1] * steps).astype(int)).tolist()
        return quotas

    def recall(self, count: int, random: np.random.Generator) -> list[Sample]:
        """Steps of earlier successes, mostly on the tasks that still fail."""
        if not self._solutions:
            return []
        needs = np.array([self._need(source) for source in self._solutions])
        shelves = list(self._solutions.values())
        drawn = (shelves[index] for index in random.choice(len(needs), count, p=needs / needs.sum()))
        solutions = (shelf[random.integers(len(shelf))] for shelf in drawn)
        return [solution[random.integers(len(solution))] for solution in solutions]

    def _need(self, source: str) -> float:
        verdicts = self._verdicts[source]
        # The root, so that the last few failures of a task still get their share.
        return _UPKEEP + math.sqrt(1 - sum(verdicts) / max(1, len(verdicts)))
