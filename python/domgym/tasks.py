"""Your own problem on any web app: a goal, a reward and an ending."""

import abc
import copy
import json
import numbers
from dataclasses import dataclass

import numpy as np

from .errors import UsageError
from .views import Page

_LARGEST_REWARD = float(np.finfo(np.float32).max)


@dataclass(frozen=True, slots=True)
class Progress:
    """How a task stands after a step.

    Attributes:
        reward: What the step earned. The env multiplies it by the reward weight `task`.
        success: `True` or `False` ends the episode, and becomes `info["is_success"]`.
        goal: A new instruction, for a task of several stages. `None` keeps the present one.
    """

    reward: float = 0.0
    success: bool | None = None
    goal: str | None = None


class Task(abc.ABC):
    """A problem posed on a page. Pass one to `DomGym/Explore-v1` as `task`.

    Each env works on a deep copy of its own, `env.unwrapped.task`, so a task may keep an episode's state
    in itself. A vector env calls it from other threads. An exception from it is raised by `reset` or
    `step`, and ends the episode. A snapshot holds another deep copy, and restoring it replaces the env's.
    """

    def start(self, page: Page, random: np.random.Generator) -> str | None:
        """Begin an episode on the start page, and return its goal, if it has one.

        The goal is what the agent can read: its words are matched against the controls, and `type`
        picks its text from them. Draw from `random`, which follows from the env's seed.
        """
        return None

    @abc.abstractmethod
    def judge(self, page: Page) -> Progress:
        """Judge the page after each step. A masked action and the first of two picks leave it as it was."""


class TaskAdapter:
    """What the core calls. It keeps the goal, and refuses answers that make no sense."""

    def __init__(self, task: Task) -> None:
        self.task = _own_copy(task)
        self._goal: str | None = None
        self.to_restore: tuple[Task, str | None] | None = None

    def save(self) -> tuple[Task, str | None]:
        """What a snapshot holds, and `to_restore` takes."""
        try:
            return copy.deepcopy(self.task), self._goal
        except TypeError as error:
            raise UsageError(
                f"{type(self.task).__name__} cannot be copied for a snapshot: {error}",
                "leave its files and connections out in __getstate__()",
            ) from None

    def restore(self) -> None:
        """The core calls this once the page is back, so that a snapshot which is refused changes nothing."""
        assert self.to_restore is not None
        self.task, self._goal = copy.deepcopy(self.to_restore)

    def __call__(self, page_json: str, seed: int | None) -> tuple[str | None, float, bool | None]:
        """The goal, reward and success. A seed comes with an episode's first page."""
        page: Page = json.loads(page_json)
        name = type(self.task).__name__
        if seed is not None:
            goal = self.task.start(page, np.random.default_rng(seed))
            if not isinstance(goal, str | None):
                raise UsageError(f"{name}.start returned {goal!r}, which is neither a goal's text nor None")
            self._goal = goal
            return goal, 0.0, None

        progress = self.task.judge(page)
        if not _is_valid(progress):
            raise UsageError(
                f"{name}.judge returned {progress!r}",
                "return a domgym.Progress with a finite reward, and a success of True, False or None",
            )
        if progress.goal is not None:
            self._goal = progress.goal
        success = None if progress.success is None else bool(progress.success)
        return self._goal, float(progress.reward), success


def _own_copy(task: Task) -> Task:
    if not isinstance(task, Task):
        raise UsageError(
            f"task must be an instance of a subclass of domgym.Task, not {task!r}",
            "MiniWoB++ tasks, which go by name, belong to DomGym/MiniWoB-v1",
        )
    try:
        return copy.deepcopy(task)
    except TypeError as error:
        raise UsageError(
            f"each env needs its own copy of the task, and {type(task).__name__} cannot be copied: {error}",
            "open files and connections in start() or judge(), not in __init__()",
        ) from None


def _is_valid(progress: object) -> bool:
    return (
        isinstance(progress, Progress)
        and isinstance(progress.reward, numbers.Real)
        and abs(float(progress.reward)) <= _LARGEST_REWARD
        and isinstance(progress.success, bool | np.bool_ | None)
        and isinstance(progress.goal, str | None)
    )
