"""The known solutions of mined tasks, played as steps to imitate."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..errors import AppError, BrowserError
from ..task_sets import Solver, TasksEnv
from .actor import TRAINING_SEEDS
from .samples import Sample
from .states import State

_log = logging.getLogger(__name__)


def play_solutions(
    envs: Sequence[TasksEnv], rounds: int, seed: int, should_stop: Callable[[], bool]
) -> list[Sample]:
    """The steps of up to `rounds` successful episodes of each task. Each env is for a folder of its own."""

    def play(index: int) -> list[list[Sample]]:
        env, random = envs[index], np.random.default_rng([seed, index])
        names = (
            str(name) for _ in range(rounds) for name in random.permutation([it["name"] for it in env.tasks])
        )
        return [
            _solve(env, name, int(random.integers(*TRAINING_SEEDS))) for name in names if not should_stop()
        ]

    with ThreadPoolExecutor(len(envs)) as pool:
        episodes = [episode for played in pool.map(play, range(len(envs))) for episode in played]
    _log.info("played %d solutions, of which %d succeeded", len(episodes), sum(map(bool, episodes)))
    return [sample for episode in episodes for sample in episode]


def _solve(env: TasksEnv, name: str, seed: int) -> list[Sample]:
    samples = []
    try:
        observation, info = env.reset(seed=seed, options={"task": name})
        for action in Solver(env):
            samples.append(Sample(State.of(observation, info["action_mask"]), action))
            observation, _, terminated, truncated, info = env.step(action)
            if terminated or truncated:
                return samples if info["is_success"] else []
    except (AppError, BrowserError) as error:
        _log.warning("warning: %s: %s", name, error)
    return []
