"""What the players share: the clock, the checks, and the loop over a task's episodes."""

import abc
import contextlib
import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..messages import BenchmarkError, Job, Move, Problem, Sample, Site, Task

PROBE = Path(__file__).with_name("probe.js").read_text(encoding="utf-8")
APP_VIEWPORT = (1280, 800)


class EpisodePlayer(abc.ABC):
    """Plays a task's problems one after another."""

    def __init__(self, job: Job) -> None:
        self.task: Task = job.subject
        self._problems = itertools.cycle(self.task.problems)

    @abc.abstractmethod
    def reset(self, problem: Problem) -> str:
        """Start the episode, observe, and return its goal."""

    @abc.abstractmethod
    def translate(self, move: Move) -> Any:
        """The contender's own action for `move`."""

    @abc.abstractmethod
    def step(self, action: Any) -> bool:
        """Take the action, observe, and say whether the task has ended with a raw reward of 1."""

    def play(self, seconds: float) -> Sample:
        """Play whole episodes, at least one, until `seconds` have passed."""
        sample = Sample()
        began = time.perf_counter()
        for _ in until(seconds):
            problem = next(self._problems)
            with timing(sample.reset_times):
                goal = self.reset(problem)
            require_goal(problem, goal)
            solved = False
            for move in problem.moves:
                action = self.translate(move)
                with timing(sample.step_times):
                    solved = self.step(action)
            require_solved(problem, solved)
        sample.steps = len(sample.step_times)
        sample.seconds = time.perf_counter() - began
        return sample


def until(seconds: float) -> Iterator[None]:
    """Yield once, and then again until `seconds` have passed."""
    deadline = time.perf_counter() + seconds
    yield
    while time.perf_counter() < deadline:
        yield


@contextlib.contextmanager
def timing(times: list[float]) -> Iterator[None]:
    """Add the block's seconds to `times`."""
    began = time.perf_counter()
    yield
    times.append(time.perf_counter() - began)


def probed_control(reading: dict[str, Any], move: Move) -> dict[str, Any]:
    """The control that `move` means, in a reading by probe.js."""
    controls: list[dict[str, Any]] = reading["controls"]
    return [control for control in controls if control["role"] == move.role][move.nth]


def require_goal(problem: Problem, goal: str) -> None:
    """Fail unless the contender was posed the same problem as the others."""
    if goal != problem.goal:
        raise BenchmarkError(f"seed {problem.seed} posed {goal!r}, not {problem.goal!r}")


def require_solved(problem: Problem, solved: bool) -> None:
    """Fail unless the episode was a success."""
    if not solved:
        raise BenchmarkError(f"seed {problem.seed} was not solved, so the time means nothing")


def require_login(site: Site, page_text: str) -> None:
    """Fail if the app has a login and the contender is not past it."""
    if site.logged_in_text and site.logged_in_text not in page_text:
        raise BenchmarkError(f"not logged in: the start page does not show {site.logged_in_text!r}")
