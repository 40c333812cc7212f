"""A warm start: the network learns to repeat what the rules did, or what was recorded."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from .. import trajectories
from ..errors import UsageError
from .checkpoint import Learner
from .clock import Clock
from .rollout import Collector
from .samples import Sample, evaluate_actions, minibatches
from .scrambling import Scrambler
from .settings import RULES, Settings
from .states import State

_LEARNING_RATE = 2e-3

_log = logging.getLogger(__name__)


def recorded_layout(settings: Settings) -> int | None:
    """The layout of the first episode to imitate, if there is one."""
    episodes = (one for name in settings.imitate if name != RULES for one in trajectories.load_all(name))
    return next((episode.layout for episode in episodes), None)


def read_recordings(settings: Settings) -> list[Sample]:
    """The steps in the folders to imitate, without blocked ones and without episodes that failed a task."""
    examples = []
    for folder in (name for name in settings.imitate if name != RULES):
        found = []
        for episode in trajectories.load_all(folder):
            if episode.layout != settings.env["layout"]:
                raise UsageError(
                    f"{folder} has layout {episode.layout}, and the run has {settings.env['layout']}",
                    f"pass --set layout={episode.layout}, or record the episodes again",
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
    learner: Learner, recorded: Sequence[Sample], collector: Collector, settings: Settings, clock: Clock
) -> None:
    """Fit the policy to the `recorded` steps and, if the settings say so, to the rules' choices."""
    examples = list(recorded)
    if RULES in settings.imitate:
        envs = len(settings.env_sources())
        quotas = [(settings.imitation_steps + index) // envs for index in range(envs)]
        for rollout in collector.collect(None, quotas, clock.is_over):
            examples += rollout.samples
    random = np.random.default_rng(settings.seed)
    scrambler = Scrambler(learner.network.layout)
    learner.set_learning_rate(_LEARNING_RATE)
    with learner.on_best_device():
        for epoch in range(1, settings.imitation_epochs + 1):
            if clock.is_over() or not examples:
                break
            probabilities = []
            for minibatch in minibatches(examples, settings.minibatch, random):
                now = evaluate_actions(
                    learner.network, scrambler.apply_to(minibatch, settings.scramble, random)
                )
                learner.gradient_step(-now.log_probability.mean(), settings.max_grad_norm)
                probabilities.append(now.log_probability.detach().exp())
            mean = float(torch.cat(probabilities).mean())
            _log.info("imitating %d steps, pass %d: their mean chance is %.2f", len(examples), epoch, mean)
    learner.seconds = clock.seconds()
    learner.save(settings.out)
