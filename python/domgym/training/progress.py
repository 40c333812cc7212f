"""Reports each update: a line for people, and a line of JSON in the run's folder."""

import dataclasses
import json
import logging
from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from .checkpoint import Learner
from .rollout import Episode, Rollout

FILE = "log.jsonl"

_FORMAT = 1
# A task's episodes are short and plentiful; an app's are long and few.
_RECENT_TASK_EPISODES = 100
_RECENT_APP_EPISODES = 10

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class Diagnostics:
    """How an update went: means over its last epoch, and how well the critic had done before it."""

    policy_loss: float
    value_loss: float
    entropy: float
    kl: float
    clip_fraction: float
    explained_variance: float | None = None


class Progress:
    """Keeps the latest episodes of each task and app, and reports their means."""

    def __init__(self, folder: Path, learner: Learner) -> None:
        self._path = folder / FILE
        self._learner = learner
        self._last = (learner.steps, learner.seconds)
        self._recent: defaultdict[str, deque[Episode]] = defaultdict(deque)

    def report(self, rollouts: Sequence[Rollout], diagnostics: Diagnostics) -> None:
        """Log the update that the learner has just made from `rollouts`."""
        for episode in (episode for rollout in rollouts for episode in rollout.episodes):
            recent = self._recent[episode.source]
            recent.append(episode)
            if len(recent) > (_RECENT_APP_EPISODES if episode.success is None else _RECENT_TASK_EPISODES):
                recent.popleft()
        sources = {source: _means(episodes) for source, episodes in self._recent.items()}
        overall = {
            name: fmean(values)
            for name in ("return", "success")
            if (values := [means[name] for means in sources.values() if name in means])
        }
        steps, seconds = self._learner.steps, self._learner.seconds
        speed = (steps - self._last[0]) / (seconds - self._last[1])
        self._last = (steps, seconds)

        record = {
            "format": _FORMAT,
            "update": self._learner.updates,
            "steps": steps,
            "seconds": round(seconds, 2),
            "steps_per_second": round(speed, 1),
            "failed_steps": sum(rollout.failures for rollout in rollouts),
            **overall,
            **dataclasses.asdict(diagnostics),
            "sources": sources,
        }
        with self._path.open("a", encoding="utf-8") as file:
            print(json.dumps(record), file=file)

        shown = [
            ("steps {:>7}", steps),
            ("{:>4.0f} s", seconds),
            ("{:>4.0f} steps/s", speed),
            ("success {:>4.0%}", overall.get("success")),
            ("return {:>6.2f}", overall.get("return")),
            ("entropy {:.2f}", diagnostics.entropy),
            ("KL {:.3f}", diagnostics.kl),
            ("clipped {:>3.0%}", diagnostics.clip_fraction),
            ("explained {:>5.2f}", diagnostics.explained_variance),
        ]
        _log.info("  ".join(template.format(value) for template, value in shown if value is not None))


def _means(episodes: Collection[Episode]) -> dict[str, float]:
    means = {"return": fmean(episode.reward for episode in episodes)}
    if verdicts := [episode.success for episode in episodes if episode.success is not None]:
        means["success"] = fmean(verdicts)
    return means
