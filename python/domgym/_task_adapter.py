"""What the core calls in the place of the user's task and of their idea of a state."""

import copy
import json
import numbers
import zlib
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from ._definitions import find
from ._json import plain
from .errors import UsageError
from .tasks import Progress, Task, TaskApp, TaskPage

_LARGEST_REWARD = float(np.finfo(np.float32).max)
_OWN_KEYS = {"action_mask", "signals", "suspicions", "outcome", "reward_parts", "is_success", "state", "code"}
_OWN_KEYS |= {"writes", "invalid", "error", "env_id", "final_obs", "final_info"}

_Evaluate = Callable[[str], str]


class TaskAdapter:
    """It keeps the goal, and refuses answers that make no sense. The core gives and takes JSON."""

    def __init__(self, task: Task) -> None:
        self.task = _own_copy(task)
        self._goal: str | None = None
        self._random: np.random.Generator | None = None
        self.to_restore: tuple[Task, str | None] | None = None

    def needs(self) -> tuple[bool, list[str]]:
        """Whether the task acts before the load, and the requests that it watches."""
        watched = self.task.watched_requests
        acts = type(self.task).before_load is not Task.before_load
        return acts, [watched] if isinstance(watched, str) else list(watched)

    def save(self) -> tuple[Task, str | None]:
        """What a snapshot holds, and `to_restore` takes."""
        try:
            return copy.deepcopy(self.task), self._goal
        except TypeError as error:
            raise UsageError(
                f"{type(self.task).__name__} cannot be copied for a snapshot: {error}",
                "leave its files and connections out in __getstate__()",
            ) from None

    def restore(self) -> str | None:
        """The core calls this once the page is back, so that a snapshot which is refused changes nothing."""
        assert self.to_restore is not None
        self.task, self._goal = copy.deepcopy(self.to_restore)
        return self._goal

    def before_load(self, url: str, seed: int) -> str:
        """The browser's storage, as Playwright saves it."""
        app, self._random = TaskApp(url), np.random.default_rng(seed)
        self.task.before_load(app, self._random)
        if not all(
            isinstance(text, str) for item in (app.local_storage | app.cookies).items() for text in item
        ):
            raise UsageError(f"{self._name}.before_load stored something that is no text", "use json.dumps")
        parts = urlsplit(url)
        items = [{"name": name, "value": value} for name, value in app.local_storage.items()]
        cookies = [{"name": name, "value": value} for name, value in app.cookies.items()]
        origin = {"origin": f"{parts.scheme}://{parts.netloc}", "localStorage": items}
        cookies = [cookie | {"domain": parts.hostname or "", "path": "/"} for cookie in cookies]
        return json.dumps({"cookies": cookies, "origins": [origin] if items else []})

    def start(self, page: str, step_json: str, evaluate: _Evaluate) -> str:
        """The goal."""
        step = json.loads(step_json)
        random, self._random = self._random or np.random.default_rng(step["seed"]), None
        goal = self.task.start(self._page(page, step, evaluate), random)
        if not isinstance(goal, str | None):
            raise UsageError(f"{self._name}.start returned {goal!r}, which is neither a goal's text nor None")
        self._goal = goal
        return json.dumps(goal)

    def judge(self, page: str, step_json: str, evaluate: _Evaluate) -> str:
        """The goal, the reward, the success, whether to truncate, and the keys for `info`."""
        progress = self.task.judge(self._page(page, json.loads(step_json), evaluate))
        if not _is_valid(progress):
            raise UsageError(
                f"{self._name}.judge returned {progress!r}",
                "return a domgym.Progress with a finite reward, and a success of True, False or None",
            )
        if taken := [
            key for key in progress.info if not isinstance(key, str) or key.lstrip("_") in _OWN_KEYS
        ]:
            raise UsageError(f"{self._name}.judge adds {taken[0]!r} to info", "use another text as its key")
        if progress.goal is not None:
            self._goal = progress.goal
        answer = [
            self._goal,
            float(progress.reward),
            progress.success,
            bool(progress.truncated),
            progress.info,
        ]
        try:
            return json.dumps(answer, default=plain, allow_nan=False)
        except (TypeError, ValueError):
            raise UsageError(
                f"{self._name}.judge adds a value to info that JSON cannot hold",
                "use finite numbers, texts, lists and dictionaries",
            ) from None

    @property
    def _name(self) -> str:
        return type(self.task).__name__

    def _page(self, page: str, step: dict[str, Any], evaluate: _Evaluate) -> TaskPage:
        return TaskPage(page, step if self.task.watched_requests else step | {"requests": None}, evaluate)


def state_key(given: object) -> Callable[[str], int]:
    """Turns what the user's function says of a page into an id that is the same in every process."""
    describe = find(given)
    if not callable(describe):
        raise UsageError(f"state is {given!r}, but must be a function of the page, or FILE.py:NAME")

    def key(page: str) -> int:
        state = describe(json.loads(page))
        try:
            return zlib.crc32(json.dumps(state, default=plain, sort_keys=True).encode())
        except (TypeError, ValueError):
            raise UsageError(
                f"the function for `state` returned a {type(state).__name__}, which JSON cannot hold",
                "return a text, a number, or a tuple or set of them",
            ) from None

    return key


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
        and isinstance(progress.info, Mapping)
    )
