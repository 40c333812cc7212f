"""Reports each update: to people, as a line of JSON in the run's folder, and to TensorBoard."""

import contextlib
import dataclasses
import json
import logging
from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from .checkpoint import Learner
from .samples import Episode, Rollout
from .settings import Settings

FILE = "log.jsonl"
BOARD_FOLDER = "tensorboard"

_FORMAT = 1
# A task's episodes are short and plentiful; an app's are long and few.
_RECENT_TASK_EPISODES = 100
_RECENT_APP_EPISODES = 10
_SHOWN = (
    ("steps", "steps {:>7}"),
    ("seconds", "{:>4.0f} s"),
    ("steps_per_second", "{:>4.0f} steps/s"),
    ("success", "success {:>4.0%}"),
    ("return", "return {:>6.2f}"),
    ("entropy", "entropy {:.2f}"),
    ("kl", "KL {:.3f}"),
    ("clip_fraction", "clipped {:>3.0%}"),
    ("explained_variance", "explained {:>5.2f}"),
)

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


class Progress(contextlib.ExitStack):
    """Reports the means of the latest episodes of each task and app. Closing it closes the board and bar."""

    def __init__(self, settings: Settings, learner: Learner) -> None:
        super().__init__()
        self._settings = settings
        self._learner = learner
        self._last = (learner.steps, learner.seconds)
        self._recent: defaultdict[str, deque[Episode]] = defaultdict(deque)
        self._coverage: defaultdict[str, set[int]] = defaultdict(set)
        self._states: defaultdict[str, int] = defaultdict(int)
        board: Any = SummaryWriter
        self._board = self.enter_context(board(self._settings.out / BOARD_FOLDER, flush_secs=10))
        shape = "{percentage:3.0f}% {bar:20} {remaining} left  {desc}"
        # With `None`, there is a bar only on a terminal.
        is_off = None if _log.isEnabledFor(logging.INFO) else True
        bar = tqdm(total=1.0, initial=self._spent(), bar_format=shape, disable=is_off, dynamic_ncols=True)
        self._bar = self.enter_context(bar)
        if not bar.disable:
            self.enter_context(logging_redirect_tqdm([logging.getLogger("domgym")]))

    def report(
        self,
        names: Sequence[str],
        rollouts: Sequence[Rollout],
        diagnostics: Diagnostics | None,
        more: Mapping[str, float],
    ) -> None:
        """Log the update that the learner has just made. There is none if rules took all the steps.

        `names` are those of the rollouts' sources, and `more` has further figures.
        """
        for name, rollout in zip(names, rollouts, strict=True):
            self._coverage[name] |= rollout.coverage
            self._states[name] = max(self._states[name], rollout.states)
        for episode in (episode for rollout in rollouts for episode in rollout.episodes):
            recent = self._recent[episode.source]
            recent.append(episode)
            if len(recent) > (_RECENT_APP_EPISODES if episode.success is None else _RECENT_TASK_EPISODES):
                recent.popleft()
        sources = {source: _means(episodes) for source, episodes in self._recent.items()}
        overall = {
            name: fmean(means[name] for means in sources.values() if name in means)
            for name in dict.fromkeys(name for means in sources.values() for name in means)
        }
        for source, code in self._coverage.items():
            sources.setdefault(source, {}).update(coverage=len(code), states=self._states[source])
        overall |= {"coverage": sum(map(len, self._coverage.values())), "states": sum(self._states.values())}
        steps, seconds = self._learner.steps, self._learner.seconds
        speed = (steps - self._last[0]) / (seconds - self._last[1])
        self._last = (steps, seconds)

        figures = {
            "steps_per_second": round(speed, 1),
            "model_steps": sum(len(rollout.samples) for rollout in rollouts),
            "failed_steps": sum(rollout.failures for rollout in rollouts),
            **overall,
            **more,
            **(dataclasses.asdict(diagnostics) if diagnostics else {}),
        }
        place = {"update": self._learner.updates, "steps": steps, "seconds": round(seconds, 2)}
        with (self._settings.out / FILE).open("a", encoding="utf-8") as file:
            print(json.dumps({"format": _FORMAT, **place, **figures, "sources": sources}), file=file)

        scalars = {f"all/{name}": value for name, value in figures.items() if value is not None}
        scalars |= {f"{name}/{source}": mean for source in sources for name, mean in sources[source].items()}
        for tag, value in scalars.items():
            self._board.add_scalar(tag, value, steps)

        known = {**place, **figures}
        line = "  ".join(shape.format(known[name]) for name, shape in _SHOWN if known.get(name) is not None)
        if self._bar.disable:
            _log.info(line)
        else:
            self._bar.set_description_str(line, refresh=False)
            self._bar.update(self._spent() - self._bar.n)

    def _spent(self) -> float:
        return self._settings.spent(self._learner.steps, self._learner.seconds)


def _means(episodes: Collection[Episode]) -> dict[str, float]:
    means = {"return": fmean(episode.reward for episode in episodes)}
    means["length"] = fmean(episode.steps for episode in episodes)
    for part in next(iter(episodes)).parts:
        means[f"reward.{part}"] = fmean(episode.parts[part] for episode in episodes)
    if successes := [episode.success for episode in episodes if episode.success is not None]:
        means["success"] = fmean(successes)
    return means
