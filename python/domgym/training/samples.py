"""Samples, episodes and rollouts: what the actors give the learner."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .network import masked_log_probabilities
from .own_network import AnyNetwork, score
from .states import Batch, State, stack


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
    memory: NDArray[np.float32] | None = None
    """A recurrent network's state before it."""
    is_last: bool = False
    """Whether the next sample of its rollout is not the one that followed it."""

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
    steps: int = 0
    parts: Mapping[str, float] = field(default_factory=dict)
    """The sum of each part of the reward."""


@dataclass(frozen=True, slots=True)
class Transition:
    """A step as a bonus sees it: what it led to, and the sample that is paid with this discount."""

    state: State
    info: dict[str, Any]
    sample: Sample | None
    discount: float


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
    transitions: list[Transition] = field(default_factory=list)
    """Kept only for a bonus."""
    coverage: frozenset[int] = frozenset()
    states: int = 0
    """These two are all that its env has reached so far."""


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
    for last in segment[-1:]:
        last.is_last = True


def minibatches(samples: Sequence[Sample], size: int, random: np.random.Generator) -> list[list[Sample]]:
    """The samples, shuffled, in parts of about `size`. A recurrent network's stay in their sequences."""
    units = [[samples[index] for index in run] for run in _sequences(samples)]
    parts = np.array_split(random.permutation(len(units)), min(len(units), math.ceil(len(samples) / size)))
    return [[sample for index in part for sample in units[index]] for part in parts]


def evaluate_actions(network: AnyNetwork, samples: Sequence[Sample]) -> ActionEvaluation:
    """Run `network` on `samples`, wherever its weights are. The answer is on the CPU."""
    device, parts = next(network.parameters()).device, []
    order: list[int] = []

    def run(indices: list[int], memory: Tensor | None) -> Tensor | None:
        batch = Batch(*(part.to(device) for part in stack([samples[index].state for index in indices])))
        logits, value, memory = score(network, batch, memory)
        log_probabilities = masked_log_probabilities(logits, batch.mask)
        taken = log_probabilities.gather(
            1, torch.tensor([[samples[it].action] for it in indices], device=device)
        )
        parts.append((taken[:, 0], -(log_probabilities.exp() * log_probabilities).sum(1), value))
        order.extend(indices)
        return memory

    if network.state_size:
        # The longest come first, so those that go on are always the first rows.
        sequences = sorted(_sequences(samples), key=len, reverse=True)
        memory = torch.tensor(np.array([samples[indices[0]].memory for indices in sequences]), device=device)
        for time in range(len(sequences[0])):
            indices = [sequence[time] for sequence in sequences if time < len(sequence)]
            memory = cast("Tensor", run(indices, memory[: len(indices)]))
    else:
        # Pages of like size go together, so that one large page does not pad all the others.
        by_size = sorted(range(len(samples)), key=lambda index: samples[index].state.rows)
        for _, alike in itertools.groupby(
            by_size, key=lambda it: (samples[it].state.rows // 12).bit_length()
        ):
            run(list(alike), None)
    places = torch.tensor(order).argsort()
    return ActionEvaluation(*(torch.cat(column).cpu()[places] for column in zip(*parts, strict=True)))


def _sequences(samples: Sequence[Sample]) -> Iterator[range]:
    """The indices of the samples that a recurrent state runs through. Any other sample stands alone."""
    start = 0
    for end, sample in enumerate(samples, 1):
        if sample.memory is None or sample.is_last or end == len(samples):
            yield range(start, end)
            start = end
