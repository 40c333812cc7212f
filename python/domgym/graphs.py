"""State graphs: what an app did, recorded once and then played with no browser."""

import contextlib
import gzip
import itertools
import os
import re
import zlib
from pathlib import Path
from typing import Any

from .envs import BrowserEnv
from .errors import UsageError

SUFFIX = ".graph.json.gz"

# No page is opened, but an env has an address.
_NOWHERE = "http://graph.invalid/"


class GraphEnv(BrowserEnv):
    """Plays a recorded graph, with the observations and the reward of `ExploreEnv`.

    The mask allows only the actions that were recorded. There is no picture of the page.

    Args:
        path: A file that `domgym train --record` or `write_graph` wrote.
        settings: Any key of `config`. Those about the browser have no effect. With `layout=2` there are
            rows for content only if the graph was recorded in that layout.
    """

    def __init__(self, path: str | os.PathLike[str], *, render_mode: None = None, **settings: Any) -> None:
        if render_mode is not None or settings.get("screenshot"):
            raise UsageError("a recorded graph has no pictures, so it takes no render_mode or screenshot")
        try:
            graph = gzip.decompress(Path(path).read_bytes()).decode()
        except (gzip.BadGzipFile, zlib.error, EOFError, UnicodeError):
            raise UsageError(f"{path} is damaged, or is no state graph") from None
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None
        try:
            super().__init__({"path": path, **settings}, {**settings, "url": _NOWHERE}, None, graph=graph)
        except UsageError as error:
            raise UsageError(f"{path}: {error.message}", error.hint) from None


def start_recording(env: BrowserEnv) -> None:
    """Make `env` keep a graph of all its steps from the next reset on."""
    env._core.record_graph()


def write_graph(env: BrowserEnv, folder: str | os.PathLike[str]) -> Path | None:
    """Write what `env` has recorded to a new file in `folder`. With no recording there is no file."""
    graph = env._core.graph_json()
    if graph == "null":
        return None
    packed = gzip.compress(graph.encode(), compresslevel=3, mtime=0)
    name = "-".join(re.findall(r"[A-Za-z0-9]+", env.config["url"].partition("://")[2]))[:80]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        path = Path(folder, f"{name}-{number}{SUFFIX}")
        with contextlib.suppress(FileExistsError), path.open("xb") as file:
            file.write(packed)
            break
    return path
