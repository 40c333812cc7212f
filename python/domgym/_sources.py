"""The things that a policy is trained or measured on, and the options of the commands that name them."""

import argparse
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from . import _native, graphs
from ._provenance import redacted_address
from .envs import BrowserEnv, ExploreEnv, MiniWoBEnv
from .errors import UsageError
from .procedural import ProceduralEnv
from .vector import worker_settings


@dataclass(frozen=True)
class Source:
    """A MiniWoB++ task, an app, a recorded graph, or the generated apps."""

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


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `read_options` reads. The parser must leave out what is not given."""
    option = parser.add_argument_group("what to play").add_argument
    option("urls", nargs="*", metavar="URL", help="an app to explore; use a test copy")
    option(
        "--task",
        dest="tasks",
        action="extend",
        type=lambda names: names.replace(",", " ").split(),
        metavar="NAME",
        help="a MiniWoB++ task, or several with commas between; repeatable",
    )
    option("--procedural", action="store_true", help="generated apps, a new one in each episode")
    option(
        "--graph",
        dest="graphs",
        action="append",
        metavar="PATH",
        help="a recorded graph, or a folder of them",
    )

    option = parser.add_argument_group("environments").add_argument
    option("--config", type=Path, metavar="FILE", help="take the app, its login and so on from a domgym.yaml")
    option(
        "--test-copy", action="store_true", help="the app is a test copy, although its address is not local"
    )
    option("--allow", action="append", metavar="ORIGIN", help="another origin that may be visited")
    option("--browser", metavar="PATH", help="the Chromium or Chrome to use")
    option("--no-sandbox", action="store_true", help="turn off the browser's sandbox")
    option("--set", action="append", type=_setting, metavar="KEY=JSON", help="any setting: max_steps=50")


def read_options(parsed: argparse.Namespace) -> dict[str, Any]:
    """The options as keyword arguments, with all that is about the environments under `env`."""
    options = vars(parsed)
    env = json.loads(_native.settings_file(options.pop("config"))) if "config" in options else {}
    # A hunt counts novelty over its whole run, which would leave later episodes here with no reward.
    env.pop("novelty", None)
    if (url := env.pop("url", None)) and not options.get("urls"):
        options["urls"] = [url]
    env |= dict(options.pop("set", []))
    flags = ("test_copy", "allow", "browser", "no_sandbox")
    env |= {name: options.pop(name) for name in flags if name in options}
    return {**options, "env": env}


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or key in ("url", "task", "path"):
        raise argparse.ArgumentTypeError(f"{text!r} is not a setting such as max_steps=50")
    try:
        return key, json.loads(value)
    except json.JSONDecodeError:
        # So that words need no quotes: clock=real.
        return key, value
