"""Proximal policy optimisation with an action mask: play, update, report, save, and again."""

import itertools
import logging
import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .checkpoint import Learner
from .network import Network, masked_log_probabilities
from .progress import Diagnostics, Progress
from .rollout import Sample, Team
from .settings import Settings
from .states import stack

_log = logging.getLogger(__name__)


def learn(learner: Learner, team: Team, settings: Settings, stop: threading.Event) -> None:
    """Improve `learner` until the budget is spent or `stop` is set, with a checkpoint after each update."""
    origin = time.monotonic() - learner.seconds
    random = np.random.default_rng([settings.seed, learner.updates])
    progress = Progress(settings.out, learner)

    def is_over() -> bool:
        return stop.is_set() or time.monotonic() - origin >= settings.time_limit

    if learner.steps >= settings.step_limit or learner.seconds >= settings.time_limit:
        _log.warning("warning: the budget is already spent; raise --steps or --time to train on")

    while learner.steps < settings.step_limit and not is_over():
        wanted = int(min(settings.rollout_steps * len(team.actors), settings.step_limit - learner.steps))
        rollouts = team.collect(learner.network, wanted, is_over)
        samples = [sample for rollout in rollouts for sample in rollout.samples]
        # Too few steps make a noisy update, and the last one is what gets exported.
        if len(samples) < min(wanted, settings.minibatch):
            break

        spent = max(learner.steps / settings.step_limit, learner.seconds / settings.time_limit)
        for group in learner.optimizer.param_groups:
            group["lr"] = settings.learning_rate * (1 - 0.9 * spent)
        diagnostics = update(learner, samples, settings, random)

        learner.updates += 1
        learner.steps += len(samples)
        learner.seconds = time.monotonic() - origin
        learner.save(settings.out)
        progress.report(rollouts, diagnostics)


def update(
    learner: Learner, samples: Sequence[Sample], settings: Settings, random: np.random.Generator
) -> Diagnostics:
    """Take a few passes of gradient steps over one rollout."""
    advantages = np.array([sample.advantage for sample in samples])
    # The floor keeps a rollout in which all went as expected from being blown up into noise.
    centre, spread = float(advantages.mean()), max(float(advantages.std()), 0.05)

    for _ in range(settings.epochs):
        measured = []
        shuffled = random.permutation(len(samples))
        for indices in np.array_split(shuffled, math.ceil(len(samples) / settings.minibatch)):
            minibatch = sorted((samples[index] for index in indices), key=lambda sample: sample.state.rows)
            now = reconsider(learner.network, minibatch)
            before = torch.tensor([sample.log_probability for sample in minibatch])
            advantage = torch.tensor([(sample.advantage - centre) / spread for sample in minibatch])
            target = torch.tensor([sample.value_target for sample in minibatch])

            log_ratio = now.log_probability - before
            ratio = log_ratio.exp()
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            policy_loss = -torch.minimum(ratio * advantage, clipped * advantage).mean()
            value_loss = 0.5 * (now.value - target).square().mean()
            entropy = now.entropy.mean()
            loss = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy

            learner.optimizer.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(learner.network.parameters(), settings.max_grad_norm)
            learner.optimizer.step()

            kl, clip_fraction = (ratio - 1 - log_ratio).mean(), (ratio != clipped).float().mean()
            measured.append(torch.stack([policy_loss, value_loss, entropy, kl, clip_fraction]).detach())

        diagnostics = Diagnostics(*torch.stack(measured).mean(0).tolist())
        if diagnostics.kl > settings.target_kl:
            break

    variance = float(np.var([sample.value_target for sample in samples]))
    diagnostics.explained_variance = 1 - float(advantages.var()) / variance if variance > 1e-8 else None
    return diagnostics


@dataclass(frozen=True, slots=True)
class Opinion:
    """What the network makes of each sample now."""

    log_probability: Tensor
    entropy: Tensor
    value: Tensor


def reconsider(network: Network, samples: Sequence[Sample]) -> Opinion:
    """Run `network` on `samples`, which is cheapest if they are sorted by their rows."""
    parts = []
    # Pages of like size go together, so that one large page does not pad all the others.
    for _, group in itertools.groupby(samples, key=lambda sample: (sample.state.rows // 16).bit_length()):
        alike = list(group)
        batch = stack([sample.state for sample in alike])
        logits, value = network(batch.elements, batch.page, batch.history)
        log_probabilities = masked_log_probabilities(logits, batch.mask)
        taken = log_probabilities.gather(1, torch.tensor([[sample.action] for sample in alike])).squeeze(1)
        parts.append((taken, -(log_probabilities.exp() * log_probabilities).sum(1), value))
    return Opinion(*(torch.cat(column) for column in zip(*parts, strict=True)))
