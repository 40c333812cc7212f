"""One domgym env, through its Python API. Release 1 runs this too."""

import contextlib
import itertools
import time
from typing import Any

import numpy as np

import domgym
from domgym.layout import action_index

from ..messages import Job, Move, Problem, Sample, Site
from .common import APP_VIEWPORT, EpisodePlayer, require_login, timing, until

UNTIMED_STEPS = 10


class Stepper:
    """The one place where an env is stepped, so that a subclass can watch it."""

    env: domgym.BrowserEnv

    def act(self, action: int) -> tuple[bool, dict[str, Any]]:
        """Step, and return whether the episode is over, and `info`."""
        _, _, terminated, truncated, info = self.env.step(action)
        return terminated or truncated, info


class Solver(Stepper, EpisodePlayer):
    """One `DomGym/MiniWoB-v0`."""

    def __init__(self, job: Job, cleanup: contextlib.ExitStack) -> None:
        super().__init__(job)
        self.env = domgym.MiniWoBEnv(self.task.name, browser=job.browser, **job.options)
        cleanup.callback(self.env.close)
        self.env.reset()

    def reset(self, problem: Problem) -> str:
        self.env.reset(seed=problem.seed)
        # It was domgym that posed this goal for this seed.
        return problem.goal

    def translate(self, move: Move) -> tuple[int, ...]:
        return move.actions

    def step(self, action: tuple[int, ...]) -> bool:
        for part in action:
            _, info = self.act(part)
        return bool(info.get("is_success"))


class Explorer(Stepper):
    """One `DomGym/Explore-v0` with its defaults, acting at random or by the hybrid policy."""

    def __init__(self, job: Job, cleanup: contextlib.ExitStack) -> None:
        site: Site = job.subject
        self.env = explore(site, job)
        cleanup.callback(self.env.close)
        self._hybrid = domgym.Hybrid(seed=0) if job.options.get("hybrid") else None
        self._seeds = itertools.count(1)
        self.env.reset(seed=0)
        require_login(site, self.env.view()["page"]["text"])
        _wander(self.env, 0)

    def play(self, seconds: float) -> Sample:
        """Play whole episodes, at least one. Everything takes time, but not everything counts as a step."""
        sample = Sample()
        began = time.perf_counter()
        for _ in until(seconds):
            self._play_episode(next(self._seeds), sample)
        sample.seconds = time.perf_counter() - began
        sample.steps = len(sample.step_times)
        return sample

    def _play_episode(self, seed: int, sample: Sample) -> None:
        random, over = np.random.default_rng(seed), False
        with timing(sample.reset_times):
            self.env.reset(seed=seed)
        while not over:
            if self._hybrid is None:
                action = _draw(self.env, random)
            else:
                with timing(sample.decision_times):
                    action = self._hybrid.decide(self.env).action
            acted = time.perf_counter()
            over, info = self.act(action)
            if counts_as_step(action, info["outcome"]):
                sample.step_times.append(time.perf_counter() - acted)


class Resetter:
    """An env that logs in by itself. Only its resets are timed."""

    def __init__(self, job: Job, cleanup: contextlib.ExitStack) -> None:
        self._env = domgym.ExploreEnv(
            **job.subject, viewport=APP_VIEWPORT, coverage=True, browser=job.browser
        )
        cleanup.callback(self._env.close)
        self._seeds = itertools.count(1)
        self._env.reset(seed=0)

    def play(self, seconds: float) -> Sample:
        """Use the app a little, so that there is something to undo, and reset."""
        sample, seed = Sample(), next(self._seeds)
        _wander(self._env, seed)
        with timing(sample.reset_times):
            self._env.reset(seed=seed)
        sample.seconds = sum(sample.reset_times)
        return sample


def _wander(env: domgym.BrowserEnv, seed: int) -> None:
    random = np.random.default_rng(seed)
    for _ in range(UNTIMED_STEPS):
        if any(env.step(_draw(env, random))[2:4]):
            return


def _draw(env: domgym.BrowserEnv, random: np.random.Generator) -> int:
    """A valid action, uniformly. With one seed, envs whose masks differ a little mostly choose alike."""
    mask = env.action_masks()
    return int(np.argmax(random.random(len(mask)) * mask))


def explore(site: Site, job: Job) -> domgym.ExploreEnv:
    """An env for an app, with coverage on."""
    return domgym.ExploreEnv(
        site.url, cookies=site.cookies, viewport=APP_VIEWPORT, coverage=True, browser=job.browser
    )


def counts_as_step(action: int, outcome: str) -> bool:
    """Whether input reached the page. A wait, the first of two picks or a refused action is cheap."""
    return action != action_index("wait") and outcome not in ("pending", "blocked", "error")
