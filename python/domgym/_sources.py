"""The things that a policy is trained or measured on."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from . import drills, graphs
from ._provenance import redacted_address
from .envs import BrowserEnv, ExploreEnv, MiniWoBEnv
from .errors import UsageError
from .procedural import ProceduralEnv
from .task_sets import TasksEnv, with_app
from .vector import worker_settings


@dataclass(frozen=True)
class Source:
    """A MiniWoB++ task or a drill, an app, a recorded graph, the generated apps, or a folder of tasks."""

    kind: Literal["task", "url", "graph", "procedural", "folder"]
    name: str
    url: str | None = None
    """The app of a folder, unless that names its own."""
    split: str = "train"

    @property
    def is_task(self) -> bool:
        """Whether its episodes succeed or fail."""
        return self.kind in ("task", "folder")

    @property
    def label(self) -> str:
        """Its name in logs and results, which holds no password."""
        return redacted_address(self.name) if self.kind == "url" else self.name

    def open(self, settings: Mapping[str, Any], index: int = 0) -> BrowserEnv:
        """The env at `index` among those of a run."""
        if self.kind == "folder":
            app = with_app(self.name, {**settings, "url": self.url} if self.url else settings)
            return TasksEnv(self.name, self.split, **worker_settings(None, app, index))
        own = worker_settings(self.name, settings, index)
        if self.kind == "procedural":
            return ProceduralEnv(**own)
        if self.kind == "graph":
            return graphs.GraphEnv(self.name, **own)
        if self.kind == "task" and str(self.name).startswith(drills.PREFIX):
            return drills.DrillEnv(self.name, **own)
        return MiniWoBEnv(self.name, **own) if self.kind == "task" else ExploreEnv(self.name, **own)


def find_sources(
    tasks: Sequence[str | os.PathLike[str]],
    urls: Sequence[str],
    graph_paths: Sequence[str | os.PathLike[str]],
    procedural: bool,
    split: str = "train",
) -> list[Source]:
    """One source for each entry. A folder stands for the graphs in it.

    With a folder of tasks, the URL is its app.
    """
    urls, has_folder = as_list(urls), any(map(is_folder, as_list(tasks)))
    if has_folder and len(urls) > 1:
        raise UsageError(
            "a folder of tasks takes one app", "put a domgym.yaml into each folder, and give no URL"
        )
    sources = [
        Source("folder", os.fspath(task), next(iter(urls), None), split)
        if is_folder(task)
        else Source("task", task)
        for task in as_list(tasks)
    ]
    sources += [Source("url", url) for url in urls if not has_folder]
    for path in map(Path, as_list(graph_paths)):
        files = sorted(path.glob(f"*{graphs.SUFFIX}")) if path.is_dir() else [path]
        if not files:
            raise UsageError(f"{path} holds no graph", "record one with `domgym train URL --record`")
        sources += [Source("graph", str(file)) for file in files]
    return sources + [Source("procedural", "procedural")] * procedural


def is_folder(task: object, within: Path = Path()) -> bool:
    """Whether `task` is a path to mined tasks. A run's folder may well be named after a MiniWoB++ task."""
    if not isinstance(task, str):
        return isinstance(task, os.PathLike)
    return "/" in task or task.endswith(".yaml") or any((within / task).glob("*.yaml"))


def as_list(entries: Any) -> Any:
    """One name or path stands for a list of one."""
    return [entries] if isinstance(entries, str | os.PathLike) else entries
