"""Plays the policy in one env and turns the steps into samples for PPO."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np
import torch
from numpy.typing import NDArray

from ..errors import AppError, BrowserError
from ..layout import Observation
from .network import Network, masked_log_probabilities
from .settings import Settings
from .states import State, stack

# Training seeds lie in this range, so those below it are unseen. JavaScript's numbers are exact to 2**53.
TRAINING_SEEDS = (2**32, 2**53)

_MAX_FAILURES_IN_A_ROW = 5

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class Sample:
    """One step, as the loss sees it."""

    state: State
    action: int
    log_probability: float
    value: float
    reward: float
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


@dataclass(slots=True)
class Rollout:
    """What one env gave between two updates."""

    samples: list[Sample] = field(default_factory=list)
    episodes: list[Episode] = field(default_factory=list)
    failures: int = 0


@dataclass(slots=True)
class RewardScale:
    """The root mean square of an app's discounted returns.

    A large app pays many times what a small one does. Dividing by this gives each the same say.
    """

    count: int = 1
    mean_square: float = 1.0

    def scaled(self, reward: float, discounted_return: float) -> float:
        """Take the return so far into account, and scale the reward that led to it."""
        self.count += 1
        self.mean_square += (discounted_return**2 - self.mean_square) / self.count
        return reward / math.sqrt(self.mean_square + 1e-4)


class Actor:
    """One env and its episode in progress. Each actor runs in its own thread, at its own pace."""

    def __init__(
        self,
        source: str,
        env: gymnasium.Env[Observation, Any],
        settings: Settings,
        random: np.random.Generator,
        scale: RewardScale | None,
    ) -> None:
        self.source = source
        self.env = env
        self.scale = scale
        self.state: State | None = None
        self._settings = settings
        self._random = random
        self._seed: int | None = int(random.integers(*TRAINING_SEEDS))
        self._return = self._discounted_return = 0.0
        self._failures_in_a_row = 0

    def start_episode(self) -> State:
        """Reset the env. Only the first reset has a seed; the later ones follow from it."""
        observation, info = self.env.reset(seed=self._seed)
        self._seed = None
        self._return = self._discounted_return = 0.0
        self.state = State.of(observation, info["action_mask"])
        return self.state

    def collect(self, network: Network, steps: int, should_stop: Callable[[], bool]) -> Rollout:
        """Take `steps` steps, or fewer if told to stop. A step that fails leaves no sample."""
        rollout = Rollout()
        stretch: list[Sample] = []

        def end_stretch(last: State | None) -> None:
            # Unless the task itself ended, the future is cut off but not worthless: the critic stands in.
            future = _judge(network, last)[1] if stretch and last else 0.0
            estimate_advantages(stretch, future, self._settings.gamma, self._settings.gae_lambda)
            rollout.samples += stretch
            stretch.clear()

        while len(rollout.samples) + len(stretch) < steps and not should_stop():
            try:
                state = self.state or self.start_episode()
                log_probabilities, value = _judge(network, state)
                # The largest of the logits plus Gumbel noise is a draw from their distribution.
                action = int(np.argmax(log_probabilities + self._random.gumbel(size=len(state.mask))))
                observation, reward, terminated, truncated, info = self.env.step(action)
            except (AppError, BrowserError) as error:
                end_stretch(self.state)
                self.state = None
                rollout.failures += 1
                self._survive(error)
                continue

            self._failures_in_a_row = 0
            earned = self._earn(float(reward))
            stretch.append(Sample(state, action, float(log_probabilities[action]), value, earned))
            self.state = State.of(observation, info["action_mask"])
            if terminated or truncated:
                end_stretch(None if terminated else self.state)
                rollout.episodes.append(Episode(self.source, self._return, info.get("is_success")))
                self.state = None

        end_stretch(self.state)
        return rollout

    def _earn(self, reward: float) -> float:
        self._return += reward
        self._discounted_return = self._discounted_return * self._settings.gamma + reward
        return self.scale.scaled(reward, self._discounted_return) if self.scale else reward

    def _survive(self, error: AppError | BrowserError) -> None:
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= _MAX_FAILURES_IN_A_ROW:
            raise error
        _log.warning("warning: %s: %s; starting a new episode", self.source, error.message)


def estimate_advantages(stretch: list[Sample], future: float, gamma: float, gae_lambda: float) -> None:
    """Generalised advantage estimation over consecutive steps; `future` is the value after the last."""
    advantage = 0.0
    for sample in reversed(stretch):
        surprise = sample.reward + gamma * future - sample.value
        sample.advantage = advantage = surprise + gamma * gae_lambda * advantage
        future = sample.value


def _judge(network: Network, state: State) -> tuple[NDArray[np.float32], float]:
    batch = stack([state])
    with torch.inference_mode():
        logits, value = network(batch.elements, batch.page, batch.history)
        return masked_log_probabilities(logits, batch.mask)[0].numpy(), float(value)
