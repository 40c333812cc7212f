"""Plays the policy in a vector env and turns the steps into samples for PPO."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..layout import Observation
from ..vector import Batch, BrowserVectorEnv
from .network import Network, masked_log_probabilities
from .settings import Settings
from .states import State, stack

# Training seeds lie in this range, so those below it are unseen. JavaScript's numbers are exact to 2**53.
TRAINING_SEEDS = (2**32, 2**53)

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
    """The policy's side of one env: its random stream, its episode in progress, and its samples."""

    def __init__(
        self, source: str, settings: Settings, random: np.random.Generator, scale: RewardScale | None
    ) -> None:
        self.source = source
        self.scale = scale
        self.seed = int(random.integers(*TRAINING_SEEDS))
        self._settings = settings
        self._random = random
        self._rollout = Rollout()
        # Consecutive steps whose advantages are not known yet.
        self._stretch: list[Sample] = []
        self._return = self._discounted_return = 0.0

    @property
    def steps(self) -> int:
        """How many samples it has gathered since the last rollout."""
        return len(self._rollout.samples) + len(self._stretch)

    def choose(self, network: Network, state: State) -> Sample:
        """Draw an action. The sample lacks its reward."""
        log_probabilities, value = _judge(network, state)
        # The largest of the logits plus Gumbel noise is a draw from their distribution.
        action = int(np.argmax(log_probabilities + self._random.gumbel(size=len(state.mask))))
        return Sample(state, action, float(log_probabilities[action]), value, reward=0.0)

    def keep(self, sample: Sample, reward: float) -> None:
        """Add a step that worked."""
        self._return += reward
        self._discounted_return = self._discounted_return * self._settings.gamma + reward
        sample.reward = self.scale.scaled(reward, self._discounted_return) if self.scale else reward
        self._stretch.append(sample)

    def drop(self, sample: Sample, cause: str) -> None:
        """Leave out a step that failed. The episode is cut off before it."""
        _log.warning("warning: %s: %s; starting a new episode", self.source, cause)
        self._rollout.failures += 1
        self._end_stretch(sample.value)
        self._return = self._discounted_return = 0.0

    def end_episode(self, future: float, success: bool | None) -> None:
        """`future` is the value of the state that it ended in."""
        self._end_stretch(future)
        self._rollout.episodes.append(Episode(self.source, self._return, success))
        self._return = self._discounted_return = 0.0

    def take_rollout(self, future: float) -> Rollout:
        """Hand over all that was gathered. `future` is the value of the present state."""
        self._end_stretch(future)
        rollout, self._rollout = self._rollout, Rollout()
        return rollout

    def _end_stretch(self, future: float) -> None:
        estimate_advantages(self._stretch, future, self._settings.gamma, self._settings.gae_lambda)
        self._rollout.samples += self._stretch
        self._stretch = []


class Team:
    """An actor for each env of a vector env that resets within the step that ends an episode.

    Each env goes at its own pace. It has its own share of the steps and its own passes through the
    network, so the order in which envs finish changes no sample.
    """

    def __init__(self, envs: BrowserVectorEnv, actors: Sequence[Actor]) -> None:
        self.envs = envs
        self.actors = actors
        # Only the first reset has a seed; the later ones follow from it.
        observations, info = envs.reset(seed=[actor.seed for actor in actors])
        self.states = [_state(observations, info, row) for row in range(len(actors))]

    def collect(self, network: Network, steps: int, should_stop: Callable[[], bool]) -> list[Rollout]:
        """Share `steps` among the envs, or take fewer if told to stop. A step that fails leaves no sample."""
        under_way: dict[int, Sample] = {}

        def go_on(index: int) -> None:
            actor = self.actors[index]
            if actor.steps < (steps + index) // len(self.actors) and not should_stop():
                under_way[index] = actor.choose(network, self.states[index])
                self.envs.send([under_way[index].action], [index])

        for index in range(len(self.actors)):
            go_on(index)
        while under_way:
            batch = self.envs.recv()
            observations, *_, info = batch
            for row, index in enumerate(info["env_id"].tolist()):
                _account(self.actors[index], under_way.pop(index), network, batch, row)
                self.states[index] = _state(observations, info, row)
                go_on(index)
        pairs = zip(self.actors, self.states, strict=True)
        return [actor.take_rollout(_judge(network, state)[1]) for actor, state in pairs]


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


def _account(actor: Actor, sample: Sample, network: Network, batch: Batch, row: int) -> None:
    _, rewards, terminated, truncated, info = batch
    if info["invalid"][row]:
        actor.drop(sample, info["error"][row])
        return
    actor.keep(sample, float(rewards[row]))
    if terminated[row] or truncated[row]:
        final = info["final_info"]
        # Unless the task itself ended, the future is cut off but not worthless: the critic stands in.
        last = State.of(info["final_obs"][row], final["action_mask"][row])
        future = 0.0 if terminated[row] else _judge(network, last)[1]
        has_task = "is_success" in final and final["_is_success"][row]
        actor.end_episode(future, bool(final["is_success"][row]) if has_task else None)


def _state(observations: Observation, info: dict[str, Any], row: int) -> State:
    return State.of({name: layer[row] for name, layer in observations.items()}, info["action_mask"][row])
