"""Spends the steps on the tasks that are not yet solved, and remembers how each was ever solved."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

import numpy as np

from .samples import Episode, Sample

_RECENT_EPISODES = 50
_KEPT_SOLUTIONS = 32
# What a solved task still weighs, where one that always fails has 1 more. Less, and it is forgotten.
_SOLVED_WEIGHT = 0.1


class Curriculum:
    """The latest results and solutions of each task."""

    def __init__(self) -> None:
        self._successes: defaultdict[str, deque[bool]] = defaultdict(lambda: deque(maxlen=_RECENT_EPISODES))
        self._solutions: dict[str, deque[Sequence[Sample]]] = {}

    def record(self, episodes: Iterable[Episode]) -> None:
        for episode in episodes:
            if episode.success is not None:
                self._successes[episode.source].append(episode.success)
            if episode.solution:
                kept = self._solutions.setdefault(episode.source, deque(maxlen=_KEPT_SOLUTIONS))
                kept.append(episode.solution)

    def quotas(self, sources: Sequence[str], steps: int) -> list[int]:
        """Share out exactly `steps` among envs that run these `sources`."""
        weights = np.cumsum([0, *map(self._weight, sources)])
        quotas: list[int] = np.diff(np.rint(weights / weights[-1] * steps).astype(int)).tolist()
        return quotas

    def replay(self, count: int, random: np.random.Generator) -> list[Sample]:
        """Steps of earlier successes, mostly on the tasks that still fail."""
        if not self._solutions:
            return []
        weights = np.array([self._weight(source) for source in self._solutions])
        buffers = list(self._solutions.values())
        drawn = (buffers[index] for index in random.choice(len(weights), count, p=weights / weights.sum()))
        solutions = (buffer[random.integers(len(buffer))] for buffer in drawn)
        return [solution[random.integers(len(solution))] for solution in solutions]

    def _weight(self, source: str) -> float:
        successes = self._successes[source]
        # The root, so that the last few failures of a task still get their share.
        return _SOLVED_WEIGHT + math.sqrt(1 - sum(successes) / max(1, len(successes)))
