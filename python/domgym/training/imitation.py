"""A warm start: the network learns to repeat what the rules did, or what was recorded."""

import logging
import math
from collections.abc import Sequence

import numpy as np
import torch

from .. import layout, trajectories
from ..errors import UsageError
from .checkpoint import Learner
from .clock import Clock
from .rollout import Players
from .samples import Sample, reconsider
from .settings import RULES, Settings
from .states import State

_LEARNING_RATE = 2e-3

_log = logging.getLogger(__name__)


def read_recordings(settings: Settings) -> list[Sample]:
    """The steps in the folders to imitate, without blocked ones and without episodes that failed a task."""
    examples = []
    for folder in (name for name in settings.imitate if name != RULES):
        found = []
        for episode in trajectories.load_all(folder):
            if episode.layout != layout.VERSION:
                raise UsageError(
                    f"{folder} has layout {episode.layout}, and this domgym has {layout.VERSION}"
                )
            for step, action in enumerate(episode.actions.tolist() if episode.success is not False else []):
                if episode.records[step]["outcome"] != "blocked":
                    observation = {name: layer[step] for name, layer in episode.observations.items()}
                    found.append(Sample(State.of(observation, episode.masks[step]), action))
        if not found:
            raise UsageError(
                f"{folder} holds no step to imitate",
                "record episodes with domgym.trajectories.Recorder; failed tasks are left out",
            )
        examples += found
    return examples


def imitate(
    learner: Learner, recorded: Sequence[Sample], players: Players, settings: Settings, clock: Clock
) -> None:
    """Fit the policy to the `recorded` steps and, if the settings say so, to the rules' play."""
    examples = list(recorded)
    if RULES in settings.imitate:
        seats = len(settings.seats())
        quotas = [(settings.imitation_steps + seat) // seats for seat in range(seats)]
        examples += [
            one for rollout in players.collect(None, quotas, clock.is_over) for one in rollout.samples
        ]
    random = np.random.default_rng(settings.seed)
    for group in learner.optimizer.param_groups:
        group["lr"] = _LEARNING_RATE
    with learner.on_best_device():
        for epoch in range(1, settings.imitation_epochs + 1):
            if clock.is_over() or not examples:
                break
            shuffled, chances = random.permutation(len(examples)), []
            for indices in np.array_split(shuffled, math.ceil(len(examples) / settings.minibatch)):
                now = reconsider(learner.network, [examples[index] for index in indices])
                learner.descend(-now.log_probability.mean(), settings.max_grad_norm)
                chances.append(now.log_probability.detach().exp())
            chance = float(torch.cat(chances).mean())
            _log.info("imitating %d steps, pass %d: their mean chance is %.2f", len(examples), epoch, chance)
    learner.seconds = clock.seconds()
    learner.save(settings.out)
