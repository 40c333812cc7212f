"""BrowserGym's MiniWoB++ tasks, with its default observation and action set."""

import contextlib
import os
import tempfile
from pathlib import Path
from typing import Any

import browsergym.core
import browsergym.miniwob
import gymnasium

from ..messages import Job, Move, Problem
from .common import EpisodePlayer


class Solver(EpisodePlayer):
    """One `browsergym/miniwob.*` env."""

    def __init__(self, job: Job, cleanup: contextlib.ExitStack) -> None:
        super().__init__(job)
        # Its chat window takes no browser path, so ours goes where Playwright expects its own download.
        os.environ["PLAYWRIGHT_BROWSERS_PATH"] = tempfile.mkdtemp(dir=job.scratch)
        playwright = browsergym.core._get_global_playwright()
        cleanup.callback(playwright.stop)
        expected = Path(playwright.chromium.executable_path)
        expected.parent.mkdir(parents=True)
        expected.symlink_to(job.browser)

        os.environ["MINIWOB_URL"] = self.task.url.removesuffix(f"{self.task.name}.html")
        env = gymnasium.make(f"browsergym/miniwob.{self.task.name}", **job.options)
        self._env: gymnasium.Env[Any, str] = cleanup.enter_context(env.unwrapped)

    def reset(self, problem: Problem) -> str:
        self._observation = self._env.reset(seed=problem.number)[0]
        return str(self._observation["goal"])

    def translate(self, move: Move) -> str:
        nodes = [node for node in self._observation["axtree_object"]["nodes"] if "browsergym_id" in node]
        # The tree is listed level by level, and the ids count in document order.
        ids = sorted(int(node["browsergym_id"]) for node in nodes if node["role"]["value"] == move.role)
        bid = str(ids[move.nth])
        return f"click({bid!r})" if move.text is None else f"fill({bid!r}, {move.text!r})"

    def step(self, action: str) -> bool:
        self._observation, *_, info = self._env.step(action)
        return bool(info["task_info"]["DONE_GLOBAL"] and info["task_info"]["RAW_REWARD_GLOBAL"] == 1)
