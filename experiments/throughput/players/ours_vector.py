"""domgym's native vector env."""

import contextlib
import itertools
import time
from collections.abc import Iterator, Sequence
from typing import Any, cast

import gymnasium
import numpy as np

import domgym

from ..messages import BenchmarkError, Job, Problem, Sample, Site, Task
from ..ordering import batches
from .common import require_solved, timing, until
from .ours import counts_as_step, explore

CROWD_STEPS = 20


class Solver:
    """`reset` and `step`, on batches of episodes that have one length."""

    def __init__(self, job: Job, cleanup: contextlib.ExitStack) -> None:
        task: Task = job.subject
        self._envs = _make(job, cleanup)
        self._batches = batches(itertools.cycle(task.problems), job.envs)

    def play(self, seconds: float) -> Sample:
        """Play whole batches until `seconds` have passed. Step and reset times are those of a batch."""
        sample = Sample()
        began = time.perf_counter()
        for _ in until(seconds):
            batch = next(self._batches)
            with timing(sample.reset_times):
                self._envs.reset(seed=[problem.seed for problem in batch])
            for moves in zip(*(problem.moves for problem in batch), strict=True):
                with timing(sample.step_times):
                    for actions in zip(*(move.actions for move in moves), strict=True):
                        info = self._envs.step(actions)[4]
                sample.steps += len(moves)
            for row, problem in enumerate(batch):
                require_solved(problem, _succeeded(info, row))
        sample.seconds = time.perf_counter() - began
        return sample


class Streamer:
    """`send` and `recv` with autoreset, so that no env waits for another."""

    def __init__(self, job: Job, cleanup: contextlib.ExitStack) -> None:
        task: Task = job.subject
        self._streams = task.streams
        self._envs = _make(job, cleanup)

    def play(self, seconds: float) -> Sample:
        """Play every stream from its start, again and again until `seconds` have passed."""
        sample = Sample()
        began = time.perf_counter()
        for _ in until(seconds):
            self._envs.reset(seed=[stream[0].seed for stream in self._streams])
            answers: dict[int, bool] = {}
            scripts = [self._script(env, answers, sample) for env in range(len(self._streams))]
            ready, waiting = list(range(len(scripts))), 0
            while True:
                orders = {env: action for env in ready if (action := next(scripts[env], None)) is not None}
                if orders:
                    self._envs.send(orders.values(), orders)
                if not (waiting := waiting + len(orders)):
                    break
                info = self._envs.recv()[4]
                ready = info["env_id"].tolist()
                answers.update((env, _succeeded(info, row)) for row, env in enumerate(ready))
                waiting -= len(ready)
        sample.seconds = time.perf_counter() - began
        sample.steps = len(sample.step_times)
        return sample

    def _script(self, env: int, answers: dict[int, bool], sample: Sample) -> Iterator[int]:
        """One env's actions. It is resumed when `answers` says whether the last one solved the task."""
        stream: Sequence[Problem] = self._streams[env]
        for number, problem in enumerate(stream):
            if number:
                with timing(sample.reset_times):
                    # The action after an episode's end is ignored, and starts the next.
                    yield 0
            for move in problem.moves:
                with timing(sample.step_times):
                    yield from move.actions
            require_solved(problem, answers[env])


class Crowd:
    """Envs that are dealt out over several apps, to be weighed once they have been used."""

    def __init__(self, job: Job, cleanup: contextlib.ExitStack) -> None:
        sites: list[Site] = job.subject
        dealt = itertools.islice(itertools.cycle(sites), job.envs)
        self._envs = cleanup.enter_context(domgym.BrowserVectorEnv(explore(site, job) for site in dealt))
        self._random = np.random.default_rng(0)
        self._envs.reset(seed=0)

    def play(self, seconds: float) -> Sample:
        """Take a fixed number of random actions in each env, so that the size does not depend on speed."""
        sample = Sample()
        began = time.perf_counter()
        for _ in range(CROWD_STEPS):
            actions = [int(self._random.choice(np.flatnonzero(mask))) for mask in self._envs.action_masks()]
            info = self._envs.step(actions)[4]
            _require_valid(info)
            outcomes = zip(actions, info.get("outcome", ()), strict=False)
            sample.steps += sum(counts_as_step(action, outcome) for action, outcome in outcomes if outcome)
        sample.seconds = time.perf_counter() - began
        return sample


def _make(job: Job, cleanup: contextlib.ExitStack) -> domgym.BrowserVectorEnv:
    settings = {"task": job.subject.name, "browser": job.browser, **job.options}
    made = gymnasium.make_vec("DomGym/MiniWoB-v0", num_envs=job.envs, **settings)
    envs = cleanup.enter_context(cast(domgym.BrowserVectorEnv, made))
    envs.reset()
    return envs


def _succeeded(info: dict[str, Any], row: int) -> bool:
    return "is_success" in info and bool(info["is_success"][row])


def _require_valid(info: dict[str, Any]) -> None:
    if info["invalid"].any():
        raise BenchmarkError(f"an env failed: {info['error'][info['invalid']][0]}")
