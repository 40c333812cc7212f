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
from .vector import worker_settings


@dataclass(frozen=True)
class Source:
    """A MiniWoB++ task or a drill, an app, a recorded graph, or the generated apps."""

    kind: Literal["task", "url", "graph", "procedural"]
    name: str

    @property
    def label(self) -> str:
        """Its name in logs and results, which holds no password."""
        return redacted_address(self.name) if self.kind == "url" else self.name

    def open(self, settings: Mapping[str, Any], index: int = 0) -> BrowserEnv:
        """The env at `index` among those of a run."""
        own = worker_settings(self.name, settings, index)
        if self.kind == "procedural":
            return ProceduralEnv(**own)
        if self.kind == "graph":
            return graphs.GraphEnv(self.name, **own)
        if self.kind == "task" and str(self.name).startswith(drills.PREFIX):
            return drills.DrillEnv(self.name, **own)
        return MiniWoBEnv(self.name, **own) if self.kind == "task" else ExploreEnv(self.name, **own)


def find_sources(
    tasks: Sequence[str], urls: Sequence[str], graph_paths: Sequence[str | os.PathLike[str]], procedural: bool
) -> list[Source]:
    """One source for each entry. A folder stands for the graphs in it."""
    sources = [Source("task", task) for task in as_list(tasks)]
    sources += [Source("url", url) for url in as_list(urls)]
    for path in map(Path, as_list(graph_paths)):
        files = sorted(path.glob(f"*{graphs.SUFFIX}")) if path.is_dir() else [path]
        if not files:
            raise UsageError(f"{path} holds no graph", "record one with `domgym train URL --record`")
        sources += [Source("graph", str(file)) for file in files]
    return sources + [Source("procedural", "procedural")] * procedural


def as_list(entries: Any) -> Any:
    """One name or path stands for a list of one."""
    return [entries] if isinstance(entries, str | os.PathLike) else entries
