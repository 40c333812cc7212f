"""Spends the steps on the tasks that are not yet solved, and remembers how each was ever solved."""

import math
import statistics
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

import numpy as np

from .samples import Episode, Rollout, Sample

_RECENT_EPISODES = 50
_KEPT_SOLUTIONS = 128
# What a solved task still weighs, where one that always fails has 1 more. Less, and it is forgotten.
_SOLVED_WEIGHT = 0.1
# A task whose steps take longer than so many usual ones gets fewer of them.
_SLOW_STEPS = 2.0


class Curriculum:
    """The latest results and solutions of each task."""

    def __init__(self) -> None:
        self._successes: defaultdict[str, deque[bool]] = defaultdict(lambda: deque(maxlen=_RECENT_EPISODES))
        self._solutions: dict[str, deque[Sequence[Sample]]] = {}
        self._step_seconds: dict[str, float] = {}

    @property
    def knows_speeds(self) -> bool:
        return bool(self._step_seconds)

    def record_speed(self, sources: Sequence[str], rollouts: Sequence[Rollout]) -> None:
        """From now on, no slow task takes up most of the time. Seeded runs then no longer repeat."""
        for source, rollout in zip(sources, rollouts, strict=True):
            # Only an app has a scale. It keeps its share, since the user wants a policy for it.
            if rollout.steps and rollout.scale is None:
                seconds = rollout.seconds / rollout.steps
                self._step_seconds[source] = 0.7 * self._step_seconds.get(source, seconds) + 0.3 * seconds

    def record(self, episodes: Iterable[Episode]) -> None:
        for episode in episodes:
            if episode.success is not None:
                self._successes[episode.source].append(episode.success)
            if episode.solution:
                kept = self._solutions.setdefault(episode.source, deque(maxlen=_KEPT_SOLUTIONS))
                kept.append(episode.solution)

    def quotas(self, sources: Sequence[str], steps: int) -> list[int]:
        """Share out exactly `steps` among envs that run these `sources`."""
        slow = _SLOW_STEPS * statistics.median(self._step_seconds.values() or [1.0])
        speeds = (min(1.0, slow / self._step_seconds.get(source, slow)) for source in sources)
        weights = np.cumsum(
            [0, *(self._weight(one) * speed for one, speed in zip(sources, speeds, strict=True))]
        )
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
