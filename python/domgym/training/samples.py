"""Samples, episodes and rollouts: what the actors give the learner."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from .network import Network, masked_log_probabilities
from .states import State, stack


@dataclass(slots=True)
class Sample:
    """One choice of the model, with all that followed until its next."""

    state: State
    action: int
    log_probability: float = 0.0
    value: float = 0.0
    reward: float = 0.0
    """Of its own step and of the rules' steps after it, discounted."""
    discount: float = 1.0
    """The discount on the value after those steps."""
    advantage: float = 0.0

    @property
    def value_target(self) -> float:
        """What the critic should have said."""
        return self.value + self.advantage


@dataclass(frozen=True, slots=True)
class Episode:
    """A finished episode: where it was played, its unscaled return, and for a task its success."""

    source: str
    reward: float
    success: bool | None
    solution: Sequence[Sample] = ()
    """If it succeeded, its choices, each with the return that followed as its value."""


@dataclass(slots=True)
class RewardScale:
    """The root mean square of an app's discounted returns.

    A large app pays many times what a small one does. Dividing by this gives each the same weight.
    """

    count: int = 1
    mean_square: float = 1.0

    def scaled(self, reward: float, discounted_return: float) -> float:
        """Take the return so far into account, and scale the reward that led to it."""
        self.count += 1
        self.mean_square += (discounted_return**2 - self.mean_square) / self.count
        return reward / math.sqrt(self.mean_square + 1e-4)


@dataclass(slots=True)
class Rollout:
    """What one env gave between two updates."""

    samples: list[Sample] = field(default_factory=list)
    episodes: list[Episode] = field(default_factory=list)
    steps: int = 0
    failures: int = 0
    seconds: float = 0.0
    """The time that its steps and resets were waited for."""
    scale: RewardScale | None = None


@dataclass(frozen=True, slots=True)
class ActionEvaluation:
    """The present network's outputs for each sample."""

    log_probability: Tensor
    entropy: Tensor
    value: Tensor


def estimate_advantages(segment: Sequence[Sample], next_value: float, gae_lambda: float) -> None:
    """Generalised advantage estimation over consecutive samples; `next_value` is the value after the last."""
    advantage = 0.0
    for sample in reversed(segment):
        td_error = sample.reward + sample.discount * next_value - sample.value
        sample.advantage = advantage = td_error + sample.discount * gae_lambda * advantage
        next_value = sample.value


def minibatches(samples: Sequence[Sample], size: int, random: np.random.Generator) -> list[list[Sample]]:
    """The samples, shuffled, in parts of about `size`."""
    parts = np.array_split(random.permutation(len(samples)), math.ceil(len(samples) / size))
    return [[samples[index] for index in part] for part in parts]


def evaluate_actions(network: Network, samples: Sequence[Sample]) -> ActionEvaluation:
    """Run `network` on `samples`, wherever its weights are. The answer is on the CPU."""
    device = network.word_places.device
    order = sorted(range(len(samples)), key=lambda index: samples[index].state.rows)
    parts = []
    # Pages of like size go together, so that one large page does not pad all the others.
    by_size = (samples[index] for index in order)
    for _, group in itertools.groupby(by_size, key=lambda one: (one.state.rows // 12).bit_length()):
        alike = list(group)
        elements, page, history, mask = (part.to(device) for part in stack([one.state for one in alike]))
        logits, value = network(elements, page, history)
        log_probabilities = masked_log_probabilities(logits, mask)
        taken = log_probabilities.gather(1, torch.tensor([[one.action] for one in alike], device=device))
        parts.append((taken[:, 0], -(log_probabilities.exp() * log_probabilities).sum(1), value))
    places = torch.tensor(order).argsort()
    return ActionEvaluation(*(torch.cat(column).cpu()[places] for column in zip(*parts, strict=True)))
