"""The `miniwob` package at its fastest: no wrappers, no waits, and clicks dispatched inside the page."""

import contextlib
import os
import shutil
from typing import Any

from miniwob.action import ActionTypes
from miniwob.environment import MiniWoBEnvironment

from ..messages import Job, Move, Problem
from .common import EpisodePlayer

TAGS = {"checkbox": ["input_checkbox"], "textbox": ["input_text", "input_password"], "button": ["button"]}


class Solver(EpisodePlayer):
    """One `MiniWoBEnvironment`."""

    def __init__(self, job: Job, cleanup: contextlib.ExitStack) -> None:
        super().__init__(job)
        # With both named, Selenium looks for no download.
        os.environ["MINIWOB_CHROME_BINARY"] = str(job.browser)
        os.environ["MINIWOB_CHROMEDRIVER"] = shutil.which("chromedriver") or ""
        self._env = cleanup.enter_context(MiniWoBEnvironment(self.task.name, base_url=self.task.url))
        self._env.set_record_screenshots(job.options.get("screenshots", False))

    def reset(self, problem: Problem) -> str:
        self._observation = self._env.reset(seed=problem.seed)[0]
        return str(self._observation["utterance"])

    def translate(self, move: Move) -> Any:
        elements = self._observation["dom_elements"]
        ref = [element["ref"] for element in elements if element["tag"] in TAGS[move.role]][move.nth]
        if move.text is None:
            return self._env.create_action(ActionTypes.CLICK_ELEMENT, ref=ref)
        return self._env.create_action(ActionTypes.FOCUS_ELEMENT_AND_TYPE_TEXT, ref=ref, text=move.text)

    def step(self, action: Any) -> bool:
        self._observation, *_, info = self._env.step(action)
        return bool(info["done"] and info["raw_reward"] == 1)
