"""Drills: small generated tasks, each for one way of acting, with a new page and goal in every episode."""

from pathlib import Path
from typing import Any

from ..envs import BrowserEnv
from ..errors import UsageError

PREFIX = "drill-"
NAMES = tuple(
    PREFIX + name for name in ("click", "tick", "fill", "copy", "drag", "press", "point", "draw", "admin")
)

# The page starts and scores its episodes as a MiniWoB++ page does, and the core seeks those in `miniwob`.
_FOLDER = Path(__file__).resolve().parent
_PAGE = _FOLDER / "miniwob" / "drill.html"
_SETTINGS = {"max_steps": 14}
# A site has several pages, which are as large as an app's.
_SITE_SETTINGS = {"max_steps": 20, "viewport": [1280, 800]}


class DrillEnv(BrowserEnv):
    """One drill. Its settings, reward and ending are those of `MiniWoBEnv`, with fewer steps.

    Args:
        task: One of `NAMES`.
        settings: Any key of `config`.
    """

    def __init__(self, task: str, *, render_mode: str | None = None, **settings: Any) -> None:
        if task not in NAMES:
            raise UsageError(f"there is no drill {task!r}", f"the drills are {', '.join(NAMES)}")
        usual = _SITE_SETTINGS if task == "drill-admin" else _SETTINGS
        own = {**usual, **settings, "url": f"{_PAGE.as_uri()}?{task.removeprefix(PREFIX)}"}
        super().__init__({"task": task, **settings}, own, render_mode, (_FOLDER, _PAGE.stem))
