"""One domgym env, through its Python API."""

import contextlib
import time
from typing import Any

import numpy as np

import domgym
from domgym.layout import action_index

from ..messages import Job, Move, Problem, Sample, Site
from .common import APP_VIEWPORT, EpisodePlayer, require_login, timing, until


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
        self._random = np.random.default_rng(0)
        self.env.reset(seed=0)
        # A turn may be shorter than an episode, so one reset is timed beforehand.
        self._reset_times: list[float] = []
        with timing(self._reset_times):
            self.env.reset(seed=0)
        require_login(site, self.env.view()["page"]["text"])

    def play(self, seconds: float) -> Sample:
        """Act until `seconds` have passed. Everything takes time, but not everything counts as a step."""
        sample = Sample(reset_times=list(self._reset_times))
        began = time.perf_counter()
        for _ in until(seconds):
            action = self._choose(sample)
            acted = time.perf_counter()
            over, info = self.act(action)
            if counts_as_step(action, info["outcome"]):
                sample.step_times.append(time.perf_counter() - acted)
            if over:
                with timing(sample.reset_times):
                    self.env.reset()
        sample.seconds = time.perf_counter() - began
        sample.steps = len(sample.step_times)
        return sample

    def _choose(self, sample: Sample) -> int:
        if self._hybrid is None:
            return int(self._random.choice(np.flatnonzero(self.env.action_masks())))
        with timing(sample.decision_times):
            return self._hybrid.decide(self.env).action


def explore(site: Site, job: Job) -> domgym.ExploreEnv:
    """An env for an app, with coverage on."""
    return domgym.ExploreEnv(
        site.url, cookies=site.cookies, viewport=APP_VIEWPORT, coverage=True, browser=job.browser
    )


def counts_as_step(action: int, outcome: str) -> bool:
    """Whether input reached the page. A wait, the first of two picks or a refused action is cheap."""
    return action != action_index("wait") and outcome not in ("pending", "blocked", "error")
