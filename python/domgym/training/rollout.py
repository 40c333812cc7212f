"""Collects rollouts of the policy in a vector env."""

import os
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from gymnasium.vector import AutoresetMode

from ..graphs import start_recording, write_graph
from ..layout import Observation
from ..task_sets import TasksEnv
from ..vector import Batch, BrowserVectorEnv, info_of
from .actor import Actor
from .own_network import AnyNetwork
from .samples import RewardScale, Rollout, Sample
from .settings import Settings
from .solutions import play_solutions
from .states import State

_ENVS_PER_CORE = 2


class Collector(Protocol):
    """All the envs of a run, here or on a cluster."""

    states: list[State]
    """Some that the envs have been in."""

    def collect(
        self, network: AnyNetwork | None, quotas: Sequence[int], should_stop: Callable[[], bool]
    ) -> list[Rollout]:
        """See `LocalCollector.collect`."""


class LocalCollector:
    """An actor for each env of a vector env that resets within the step that ends an episode.

    Each env goes at its own pace. It has its own share of the steps and its own passes through the
    network, so the order in which envs finish changes no sample.
    """

    def __init__(self, envs: BrowserVectorEnv, actors: Sequence[Actor]) -> None:
        self.envs = envs
        self.actors = actors
        self.states: list[State] = []
        self._begin()

    @classmethod
    def open(
        cls, settings: Settings, indices: Sequence[int], round_number: int, scales: Mapping[str, RewardScale]
    ) -> Self:
        """Start the envs with the numbers `indices`. Another `round_number` gives them other episodes."""
        sources = settings.env_sources()
        slots, envs, actors = slots_of(settings), [], []
        for index in indices:
            source = sources[index]
            envs.append(source.open({"slots": slots, **settings.env}, index))
            if settings.record and source.kind == "url":
                start_recording(envs[-1])
            random = np.random.default_rng([settings.seed, round_number, index + 1])
            # One scale for each actor, not each app, so that the envs' pace cannot change a reward.
            scale = None if source.is_task else scales.get(settings.env_key(index), RewardScale())
            in_hybrid = not source.is_task and not settings.alone
            actors.append(Actor(source.label, settings, random, scale, in_hybrid, source.kind != "own"))
        vector = BrowserVectorEnv(envs, AutoresetMode.SAME_STEP)
        try:
            return cls(vector, actors)
        except BaseException:
            vector.close()
            raise

    def collect(
        self, network: AnyNetwork | None, quotas: Sequence[int], should_stop: Callable[[], bool]
    ) -> list[Rollout]:
        """Take each env's quota of steps, or fewer if told to stop. With no network the rules choose.

        A step that fails leaves no sample.
        """
        # When each step under way was sent.
        pending: dict[int, float] = {}

        def send_next(index: int) -> None:
            actor, state, env = self.actors[index], self.states[index], self.envs.envs[index]
            if actor.rollout.steps < quotas[index] and not should_stop():
                action = actor.choose(network, state, env) if network else actor.demonstrate(state, env)
                self.envs.send([action], [index])
                pending[index] = time.monotonic()

        # A page that takes its steps in a row stays in the processor's caches, and takes them twice as fast.
        waiting, most_pending = deque(range(len(self.actors))), _ENVS_PER_CORE * (os.cpu_count() or 1)
        while waiting or pending:
            if waiting and len(pending) < most_pending:
                send_next(waiting.popleft())
                continue
            batch = self.envs.recv()
            observations, *_, info = batch
            now = time.monotonic()
            for row, index in enumerate(info["env_id"].tolist()):
                actor, state = self.actors[index], _state(observations, info, row)
                actor.rollout.seconds += now - pending.pop(index)
                if info["invalid"][row]:
                    actor.drop_step(actor.value_of(network, self.states[index]), info["error"][row])
                else:
                    _add_step(actor, network, state, batch, row)
                self.states[index] = state
                actor.add_progress(state)
                send_next(index)
        rollouts = []
        for actor, state, env in zip(self.actors, self.states, self.envs.envs, strict=True):
            rollouts.append(actor.take_rollout(actor.value_of(network, state)))
            rollouts[-1].coverage, rollouts[-1].states = env.coverage(), env.totals()["states"]
        return rollouts

    def play_solutions(self, rounds: int, should_stop: Callable[[], bool]) -> list[Sample]:
        """The steps that solve the mined tasks. It gives up the episodes that are under way."""
        pairs = zip(self.actors, self.envs.envs, strict=True)
        envs = {actor.source: env for actor, env in pairs if isinstance(env, TasksEnv)}
        samples = play_solutions(list(envs.values()), rounds, self.actors[0].seed, should_stop)
        self._begin()
        return samples

    def _begin(self) -> None:
        # Only the first reset has a seed; the later ones follow from it.
        observations, info = self.envs.reset(seed=[actor.seed for actor in self.actors])
        self.states = [_state(observations, info, row) for row in range(len(self.actors))]

    def write_graphs(self, folder: Path) -> list[Path]:
        """Write the graph of each env that records one."""
        written = (write_graph(env, folder) for env in self.envs.envs)
        return [path for path in written if path]

    def close(self) -> None:
        """End the browsers."""
        self.envs.close()


def slots_of(settings: Settings) -> int:
    """Tasks have fewer than apps by default, and a batch has one shape."""
    return int(max(it.open(settings.env).config["slots"] for it in dict.fromkeys(settings.env_sources())))


def _add_step(actor: Actor, network: AnyNetwork | None, state: State, batch: Batch, row: int) -> None:
    """`state` is the env's present one, which is of the next episode if this step has ended one."""
    _, rewards, terminated, truncated, infos = batch
    if not (terminated[row] or truncated[row]):
        actor.add_step(float(rewards[row]), state, info_of(infos, row))
        return
    info = info_of(infos["final_info"], row)
    last = State.of(infos["final_obs"][row], info["action_mask"])
    actor.add_step(float(rewards[row]), last, info)
    # Unless the task itself ended, the future is cut off but not worthless: the critic stands in.
    actor.end_episode(0.0 if terminated[row] else actor.value_of(network, last), info.get("is_success"))


def _state(observations: Observation, info: dict[str, Any], row: int) -> State:
    return State.of({name: layer[row] for name, layer in observations.items()}, info["action_mask"][row])
