"""Your own problem on any app: a goal, a reward and an ending."""

import abc
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .errors import UsageError
from .views import Record


@dataclass(frozen=True, slots=True)
class Progress:
    """How a task stands after a step.

    Attributes:
        reward: What the step earned. The env multiplies it by the reward weight `task`.
        success: `True` or `False` ends the episode, and becomes `info["is_success"]`.
        goal: A new instruction, for a task of several stages. `None` keeps the present one.
        truncated: Whether to cut the episode short, as its limit of steps would.
        info: More keys for the step's `info`, with numbers, texts, lists and dictionaries.
    """

    reward: float = 0.0
    success: bool | None = None
    goal: str | None = None
    truncated: bool = False
    info: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(slots=True)
class TaskApp:
    """The app before an episode's first page loads. It runs, and has been reset.

    Attributes:
        url: This env's copy of it.
        local_storage: Items for the browser to begin with. Add to it.
        cookies: Likewise.
    """

    url: str
    local_storage: dict[str, str] = field(default_factory=dict)
    cookies: dict[str, str] = field(default_factory=dict)


class TaskPage(dict[str, Any]):
    """The page as in `view()["page"]`, with the step that led to it. A copy is a plain dictionary.

    Attributes:
        action: That step, with its `verb`, `target`, `value` and `outcome`. `None` on the start page.
        writes: The `method`, `route` and `status` of each request of the step that may have changed data.
    """

    def __init__(self, page: str, step: Mapping[str, Any], evaluate: Callable[[str], str]) -> None:
        super().__init__(json.loads(page))
        self.action: Record | None = step.get("action")
        self.writes: list[dict[str, Any]] = step.get("writes", [])
        self._requests: list[dict[str, Any]] | None = step["requests"]
        self._evaluate = evaluate

    @property
    def requests(self) -> list[dict[str, Any]]:
        """The `method`, `url`, `body`, `status` and `response` of the step's watched requests."""
        if self._requests is None:
            raise UsageError("the task watches no requests", 'give it `watched_requests = ["*"]`')
        return self._requests

    def evaluate(self, expression: str) -> Any:
        """What a JavaScript expression gives in the page, as JSON would hold it. A promise is awaited."""
        return json.loads(self._evaluate(expression))

    def storage(self) -> dict[str, dict[str, str]]:
        """The items of `"local"` and of `"session"` storage."""
        return {name: dict(self.evaluate(f"Object.entries({name}Storage)")) for name in ("local", "session")}

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class Task(abc.ABC):
    """A problem posed on a page. Pass one to `DomGym/Explore-v1` as `task`, or to `train` or `eval`.

    Each env works on a deep copy of its own, `env.unwrapped.task`, so a task may keep an episode's state
    in itself. A vector env calls it from other threads. An exception from it is raised by `reset` or
    `step`, and ends the episode. A snapshot holds another deep copy, and restoring it replaces the env's.

    Attributes:
        watched_requests: Patterns such as `"POST /api/*"`, or `"*"`, for `TaskPage.requests`.
    """

    watched_requests: Sequence[str] = ()

    def before_load(self, app: TaskApp, random: np.random.Generator) -> None:  # noqa: B027
        """Prepare the episode's data, on the server or in the browser, so that the start page shows it."""

    def start(self, page: TaskPage, random: np.random.Generator) -> str | None:
        """Begin an episode on the start page, and return its goal, if it has one.

        The goal is what the agent can read: its words are matched against the controls, and `type`
        picks its text from them. Draw from `random`, which follows from the env's seed.
        """
        return None

    @abc.abstractmethod
    def judge(self, page: TaskPage) -> Progress:
        """Judge the page after each step. A masked action and the first of two picks leave it as it was."""
