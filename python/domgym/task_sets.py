"""A folder of tasks, as `domgym mine` writes it, and the solutions in it."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from . import _native
from ._gymnasium import check_options
from .envs import BrowserEnv, for_a_task
from .errors import UsageError
from .layout import Observation

MAX_STEPS = 30

_APP_FILE = "domgym.yaml"
_FIRST_PICKS = ("type", "select", "copy")
# For a control that is late or covered, and for an app that saves a moment after the last input.
_MOST_DELAYS = 3


class TaskInfo(TypedDict):
    """A task, or the episode that poses it.

    Attributes:
        goal: An episode's has its values, and a task's has `${placeholders}`.
        problem: Why the episode's outcome did not hold when it was last judged.
    """

    name: str
    goal: str
    kind: str | None
    difficulty: str | None
    split: str
    problem: str | None


class Hint(TypedDict):
    """One step of a solution, on the present page. `verb` is empty while its control cannot be used."""

    verb: str
    control: int | None
    text: str | None
    action: int | None


class TasksEnv(BrowserEnv):
    """`DomGym/Tasks-v1`: each episode poses one of a folder's tasks, with values drawn afresh.

    The episode ends with a reward of 1 as soon as the task's outcome holds. While a task asks a question, the
    observation has one more field, named "Answer", and typing or copying into it ends the episode.

    Args:
        tasks: The folder, or one task's file.
        split: `"train"`, `"test"` or `"all"`.
        url: The app's start page. Without it or `config`, the folder's own `domgym.yaml` gives it.
        config: A `domgym.yaml` to take the app, its login and so on from.
        settings: Any key of the attribute `config`. Give the `app` and `login` of the mining.
    """

    _ends_by_itself = True

    def __init__(
        self,
        tasks: str | os.PathLike[str],
        split: str = "train",
        url: str | None = None,
        *,
        config: str | os.PathLike[str] | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(tasks, str | os.PathLike):
            raise UsageError(f"tasks must be the path of a folder, not {tasks!r}")
        self._tasks = _native.TaskSet(Path(tasks), str(split), self._ends_by_itself)
        settings = with_app(tasks, {"url": url, **settings} if url else settings, config)
        changes = for_a_task({"layout": 2, "max_steps": MAX_STEPS, **settings})
        super().__init__(
            {"tasks": tasks, "split": split, **settings}, changes, render_mode, tasks=self._tasks
        )

    @property
    def tasks(self) -> list[TaskInfo]:
        """Those of its split, in the order of their files."""
        tasks: list[TaskInfo] = json.loads(self._tasks.list_json())
        return tasks

    @property
    def task(self) -> TaskInfo:
        """That of the latest episode."""
        task: TaskInfo = json.loads(self._tasks.current_json())
        return task

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """As in the other envs. `options={"task": name}` poses that task, and else one is drawn."""
        check_options(options, "snapshot", "task")
        options = dict(options or {})
        name = options.pop("task", None)
        if not isinstance(name, str | None) or (name is not None and options.get("snapshot")):
            raise UsageError("the option 'task' must be a task's name, and a snapshot brings its own")
        # So that a seed gives the same task and values whatever the env's `worker`.
        is_drawn = isinstance(seed, int) and not options.get("snapshot")
        self._tasks.choose(name, seed % 2**64 if seed is not None and is_drawn else None)
        return super().reset(seed=seed, options=options)

    def _hint(self, number: int) -> Hint | None:
        hint: Hint | None = json.loads(self._core.hint_json(number))
        return hint

    def _task_kind(self) -> str:
        return "a folder of tasks"

    def _takes_turns(self) -> bool:
        return True


class Solver:
    """The actions of the known solution of an episode, in turn. Make one right after each reset.

    Args:
        env: The unwrapped env. It must take each action before the next is asked for, and no other.
    """

    def __init__(self, env: TasksEnv) -> None:
        self._env, self._number, self._delays = env, 0, 0

    def __iter__(self) -> "Solver":
        return self

    def __next__(self) -> int:
        """It stops if the solution is at its end, or needs a step that the mask does not offer."""
        hint, layout = self._env._hint(self._number), self._env.layout
        if hint is None or not hint["verb"]:
            self._delays += 1
            if self._delays > _MOST_DELAYS:
                raise StopIteration
            if hint is not None and any(not it["invited"] for it in self._env.view()["page"]["overlays"]):
                return _native.RulePolicy(None, _native.DEFAULT_THRESHOLD, 0).decide(self._env._core)
            return layout.action_index("wait")
        if (action := hint["action"]) is None:
            raise StopIteration
        on_slot = action - len(layout.page_verbs)
        if on_slot < 0 or layout.verbs[on_slot % len(layout.verbs)] not in _FIRST_PICKS:
            self._number, self._delays = self._number + 1, 0
        return action


def task_list(folder: str | os.PathLike[str], split: str) -> list[TaskInfo]:
    """The tasks of a folder, without an app to play them in."""
    tasks: list[TaskInfo] = json.loads(_native.TaskSet(Path(folder), split, True).list_json())
    return tasks


def with_app(
    folder: str | os.PathLike[str], settings: Mapping[str, Any], config: str | os.PathLike[str] | None = None
) -> dict[str, Any]:
    """`settings` over those of the file `config`, or without a `url` over the folder's own."""
    if config is None and not settings.get("url") and (own := Path(folder, _APP_FILE)).is_file():
        config = own
    written = json.loads(_native.settings_file(Path(config))) if config else {}
    # Those two are for hunts. Every task begins on `url`, with nothing seen.
    merged = {**written, "novelty": "episode", **settings, "start_pages": []}
    if not merged.get("url"):
        raise UsageError(
            f"nothing says where the app of {os.fspath(folder)} is",
            f"give its URL or its configuration file, or put a {_APP_FILE} into that folder",
        )
    return merged
