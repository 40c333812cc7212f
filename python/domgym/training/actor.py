"""The policy's side of one env: it chooses the actions, and turns the steps into samples."""

import logging
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .. import _native, layout
from ..envs import BrowserEnv
from .guidance import Guidance
from .network import masked_log_probabilities
from .own_network import AnyNetwork, score
from .samples import Episode, RewardScale, Rollout, Sample, Transition, estimate_advantages
from .scrambling import Scrambler
from .settings import Settings
from .states import State, stack

# Training seeds lie in this range, so those below it are unseen. JavaScript's numbers are exact to 2**53.
TRAINING_SEEDS = (2**32, 2**53)

_IDLE_OUTCOMES = ("no_effect", "blocked")

_log = logging.getLogger(__name__)


class Actor:
    """Its random stream, its episode in progress, and its samples.

    Inside the hybrid, the rules and their fallback are part of the environment: only the model's own
    draws become samples, and each is credited with the rewards of the rules' steps that follow it.
    """

    def __init__(
        self,
        source: str,
        settings: Settings,
        random: np.random.Generator,
        scale: RewardScale | None = None,
        in_hybrid: bool = False,
        is_helped: bool = True,
    ) -> None:
        """Unless it `is_helped`, it learns from the task's own reward and from its own draws alone."""
        self.source = source
        self.is_helped = is_helped
        self.seed = int(random.integers(*TRAINING_SEEDS))
        self.rollout = Rollout(scale=scale)
        self._settings = settings
        self._random = random
        self._in_hybrid = in_hybrid
        self._rules = _native.RulePolicy(settings.rules, settings.threshold, self.seed)
        self._guidance = Guidance(layout.get(settings.env["layout"]))
        self._scramble = Scrambler(layout.get(settings.env["layout"]))
        self._pending_column = layout.get(settings.env["layout"]).element_columns.index("awaits_argument")
        self._is_guided = self._was_pending = False
        self._chosen: Sample | None = None
        self._last_state: State | None = None
        # Consecutive samples whose advantages are not known yet.
        self._segment: list[Sample] = []
        # The choices to imitate if the episode succeeds, guided ones included, each with its own reward.
        self._episode: list[Sample] = []
        self._return = self._discounted_return = 0.0
        self._parts: defaultdict[str, float] = defaultdict(float)
        self._steps = 0
        self._memory: NDArray[np.float32] | None = None

    def choose(self, network: AnyNetwork, state: State, env: BrowserEnv) -> int:
        """The next action: a rule's, or the model's draw."""
        self._chosen = None
        is_picking = bool(state.elements[0, self._pending_column])
        if self._last_state is None:
            self._guidance.begin(state)
            self._scramble.begin(self._settings.scramble, self._random)
            self._last_state = state
        if self._in_hybrid and (ruled := self._rules.decide_if_confident(env._core)) is not None:
            return ruled
        state = self._scramble(state)
        memory = self._memory_for(network)
        log_probabilities, value, self._memory = predict(network, state, memory)
        # The largest of the logits plus Gumbel noise is a draw from their distribution.
        noisy = log_probabilities + self._random.gumbel(size=len(state.mask))
        if not self.is_helped or memory is not None:
            guided = None
        elif is_picking:
            guided = np.array(self._guidance.picks(env.view()), np.intp) if self._is_guided else None
        else:
            guided = self._guidance.detours(state, self._random)
        if guided is not None and len(guided):
            # It is no draw of the policy's, so it is only imitated, and only if the episode succeeds.
            self._episode.append(Sample(state, int(guided[noisy[guided].argmax()])))
            return self._episode[-1].action
        action = int(noisy.argmax())
        self._chosen = Sample(state, action, float(log_probabilities[action]), value, memory=memory)
        # A step that is taken out of its episode has no recurrent state.
        self._episode += [Sample(state, action)] * (memory is None)
        instead = self._rules.break_loop(env._core, action) if self._in_hybrid else None
        return action if instead is None else instead

    def demonstrate(self, state: State, env: BrowserEnv) -> int:
        """What the rules alone do, kept as a sample."""
        self._chosen = Sample(state, self._rules.decide(env._core))
        return self._chosen.action

    def value_of(self, network: AnyNetwork | None, state: State) -> float:
        """What the critic says of the state that its last step has led to."""
        return predict(network, state, self._memory_for(network))[1] if network else 0.0

    def add_step(self, reward: float, state: State, info: dict[str, Any]) -> None:
        """Add a step that worked, and has led to `state`."""
        gamma, scale, outcome = self._settings.gamma, self.rollout.scale, info["outcome"]
        # If a wrong answer cost more than none, the safest policy for a hard task would be never to answer.
        withheld = info["reward_parts"]["task"] if self.is_helped and info.get("is_success") is False else 0.0
        for name, part in info["reward_parts"].items():
            self._parts[name] += part
        self._steps += 1
        self.rollout.steps += 1
        self._return += reward
        reward -= withheld
        self._discounted_return = self._discounted_return * gamma + reward
        if self._chosen:
            self._segment.append(self._chosen)
        if self._settings.bonus is not None:
            paid = self._segment[-1] if self._segment else None
            self.rollout.transitions.append(Transition(state, info, paid, paid.discount if paid else 0.0))
        reward = scale.scaled(reward, self._discounted_return) if scale else reward
        for last in self._latest():
            last.reward += last.discount * reward
            last.discount *= gamma
        if outcome in _IDLE_OUTCOMES and not self._in_hybrid:
            # A success is worth imitating without its idle steps, and the first picks that led to them.
            del self._episode[-1 - self._was_pending :]
        self._was_pending = outcome == "pending"

    def add_progress(self, state: State) -> None:
        """Credit the last choice with how much nearer to the goal `state` is, if its episode goes on."""
        is_picking = state.elements[0, self._pending_column]
        if self._last_state is None or self._in_hybrid or is_picking or not self.is_helped:
            return
        for last in self._latest():
            last.reward += self._guidance.progress(self._last_state, state)
        self._last_state = state

    def drop_step(self, value: float, cause: str) -> None:
        """Leave out a step that failed. The episode is cut off before it, in a state of this `value`."""
        _log.warning("warning: %s: %s; starting a new episode", self.source, cause)
        self.rollout.failures += 1
        self._end_segment(value)
        self._forget_episode()

    def end_episode(self, next_value: float, success: bool | None) -> None:
        """`next_value` is the value of the state that it ended in."""
        self._end_segment(next_value)
        if success is not None:
            self._guidance.record(success)
            # Not always, since the guess may be wrong for this task.
            self._is_guided = self._guidance.is_needed and self._random.random() < 0.75
        solution, value = [], 0.0
        for sample in reversed(self._episode if success else []):
            value = sample.reward + sample.discount * value
            solution.append(Sample(sample.state, sample.action, value=value))
        self.rollout.episodes.append(
            Episode(self.source, self._return, success, solution[::-1], self._steps, dict(self._parts))
        )
        self._forget_episode()

    def take_rollout(self, next_value: float) -> Rollout:
        """Hand over all that was gathered. `next_value` is the value of the present state."""
        self._end_segment(next_value)
        rollout, self.rollout = self.rollout, Rollout(scale=self.rollout.scale)
        return rollout

    def _memory_for(self, network: AnyNetwork) -> NDArray[np.float32] | None:
        is_new = self._memory is None and network.state_size
        return np.zeros(network.state_size, np.float32) if is_new else self._memory

    def _latest(self) -> list[Sample]:
        """Those that a reward goes to: the last one for PPO, and the last one to imitate."""
        return self._segment[-1:] + self._episode[-1:]

    def _end_segment(self, next_value: float) -> None:
        estimate_advantages(self._segment, next_value, self._settings.gae_lambda)
        self.rollout.samples += self._segment
        self._segment = []

    def _forget_episode(self) -> None:
        self._episode = []
        self._last_state, self._was_pending, self._memory, self._steps = None, False, None, 0
        self._parts.clear()
        self._return = self._discounted_return = 0.0


def predict(
    network: AnyNetwork, state: State, memory: NDArray[np.float32] | None = None
) -> tuple[NDArray[np.float32], float, NDArray[np.float32] | None]:
    """The log-probability of each action in `state`, its value, and the recurrent state after `memory`."""
    batch = stack([state])
    with torch.inference_mode():
        logits, value, after = score(network, batch, None if memory is None else torch.tensor(memory)[None])
        log_probabilities = masked_log_probabilities(logits, batch.mask)[0].numpy()
        return log_probabilities, float(value), None if after is None else after[0].numpy()
