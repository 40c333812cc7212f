"""The things that a policy is trained or measured on."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from . import drills, graphs
from ._definitions import Definition, call_with, find, name_of
from ._provenance import redacted_address
from .envs import BrowserEnv, ExploreEnv, MiniWoBEnv
from .errors import UsageError
from .procedural import ProceduralEnv
from .task_sets import TasksEnv, with_app
from .tasks import Task
from .vector import worker_settings

TaskLike = str | os.PathLike[str] | Task | type[Task]


@dataclass(frozen=True)
class Source:
    """A MiniWoB++ task or a drill, an app, a recorded graph, the generated apps, or the user's tasks."""

    kind: Literal["task", "url", "graph", "procedural", "folder", "own"]
    name: str
    url: str | None = None
    """The app of a folder or of a task in Python, unless that names its own."""
    split: str = "train"
    task: Any = field(default=None, compare=False)
    """A `Task`, its class or its `Definition`, which holds its code for a worker on another machine."""

    @property
    def is_task(self) -> bool:
        """Whether its episodes succeed or fail."""
        return self.kind in ("task", "folder", "own")

    @property
    def label(self) -> str:
        """Its name in logs and results, which holds no password."""
        return redacted_address(self.name) if self.kind == "url" else self.name

    def open(self, settings: Mapping[str, Any], index: int = 0) -> BrowserEnv:
        """The env at `index` among those of a run."""
        if self.kind == "folder":
            app = with_app(self.name, {**settings, "url": self.url} if self.url else settings)
            return TasksEnv(self.name, self.split, **worker_settings(None, app, index))
        if self.kind == "own":
            task = find(self.task)
            if isinstance(task, type) or not isinstance(task, Task):
                task = call_with(task, self.task if isinstance(self.task, Definition) else None)
            url = self.url or ("" if program_in(settings) else getattr(task, "url", None))
            if url is None:
                raise UsageError(f"the task {self.name} has no app", "give its URL, or an attribute `url`")
            return ExploreEnv(url, task, **worker_settings(url, settings, index))
        own = worker_settings(self.name, settings, index)
        if self.kind == "url" and program_in(settings):
            return ExploreEnv(self.url or "", **own)
        if self.kind == "procedural":
            return ProceduralEnv(**own)
        if self.kind == "graph":
            return graphs.GraphEnv(self.name, **own)
        if self.kind == "task" and str(self.name).startswith(drills.PREFIX):
            return drills.DrillEnv(self.name, **own)
        return MiniWoBEnv(self.name, **own) if self.kind == "task" else ExploreEnv(self.name, **own)


def find_sources(
    tasks: Sequence[TaskLike],
    urls: Sequence[str],
    graph_paths: Sequence[str | os.PathLike[str]],
    procedural: bool,
    env: Mapping[str, Any],
    split: str = "train",
) -> list[Source]:
    """One source for each entry. A folder stands for the graphs in it.

    With a folder of tasks or a task in Python, the URL or the program in `env` is its app.
    """
    urls = as_list(urls)
    url = next(iter(urls), None)
    sources: list[Source] = []
    for task in as_list(tasks):
        if is_own(task):
            definition = Definition.parse(task) if isinstance(task, str) else None
            # Two objects of one class may be two tasks.
            alike = sum(
                it.task is not task and it.name.startswith(name_of(task)) for it in sources if not definition
            )
            known = next((it for it in sources if it.task is task), None)
            name = name_of(task) + (f" {alike + 1}" if alike else "")
            sources.append(known or Source("own", name, url, task=definition or task))
        else:
            sources.append(
                Source("folder", os.fspath(task), url, split) if is_folder(task) else Source("task", task)
            )
    if any(source.kind != "task" for source in sources):
        if len(urls) > 1:
            raise UsageError(
                "a folder of tasks or a task in Python takes one app",
                "give no URL, and each folder a domgym.yaml or each task an attribute `url`",
            )
    elif program := program_in(env):
        sources.append(Source("url", Path(program).name, url))
    else:
        sources += [Source("url", url) for url in urls]
    for path in map(Path, as_list(graph_paths)):
        files = sorted(path.glob(f"*{graphs.SUFFIX}")) if path.is_dir() else [path]
        if not files:
            raise UsageError(f"{path} holds no graph", "record one with `domgym train URL --record`")
        sources += [Source("graph", str(file)) for file in files]
    return sources + [Source("procedural", "procedural")] * procedural


def program_in(env: Mapping[str, Any]) -> str | None:
    """The first word of the command that takes the place of a URL, if there is one."""
    command = env.get("desktop") or env.get("electron")
    return (
        next(iter(command.split() if isinstance(command, str) else map(str, command)), "")
        if command
        else None
    )


def is_own(task: object) -> bool:
    """Whether `task` is written in Python."""
    if isinstance(task, str):
        return task.endswith(".py") or ".py:" in task
    return isinstance(task, Task | type)


def is_folder(task: object, within: Path = Path()) -> bool:
    """Whether `task` is a path to mined tasks. A run's folder may well be named after a MiniWoB++ task."""
    if not isinstance(task, str):
        return isinstance(task, os.PathLike)
    is_path = "/" in task or task.endswith(".yaml") or any((within / task).glob("*.yaml"))
    return is_path and not is_own(task)


def as_list(entries: Any) -> Any:
    """One name or path stands for a list of one."""
    return [entries] if isinstance(entries, str | os.PathLike | Task | type) else entries
