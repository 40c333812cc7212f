"""Posing MiniWoB++ episodes, and working out their solutions before any clock runs."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

import domgym
from domgym.layout import action_index

from .messages import BenchmarkError, Move, Problem, Task
from .ordering import balanced


def _tick_named_boxes(goal: str, boxes: list[str]) -> list[Move]:
    """Solve click-checkboxes, whose goal reads "Select a, b and click Submit."."""
    wanted = goal.removeprefix("Select ").removesuffix(" and click Submit.").split(", ")
    return [*(Move("checkbox", nth) for nth, name in enumerate(boxes) if name in wanted), Move("button", 0)]


def _type_quoted_texts(goal: str, boxes: list[str]) -> list[Move]:
    """Solve a task whose goal quotes one text for each field, in order."""
    texts = re.findall(r'"([^"]*)"', goal)
    return [*(Move("textbox", nth, text) for nth, text in enumerate(texts)), Move("button", 0)]


SOLVERS: dict[str, Callable[[str, list[str]], list[Move]]] = {
    "click-checkboxes": _tick_named_boxes,
    "enter-text": _type_quoted_texts,
    "login-user": _type_quoted_texts,
}


def pose(task: str, episodes: int, envs: int, browser: Path) -> Task:
    """`episodes` solved problems of `task`, and about as many again in a stream for each of `envs`."""
    with contextlib.closing(domgym.MiniWoBEnv(task, browser=browser)) as env:
        seeded = [_solve(env, task, number) for number in range(episodes)]
        problems = balanced(seeded, lambda problem: len(problem.moves))
        length = max(2, episodes // envs)
        streams = [
            [_solve(env, task, number, follows=place > 0) for place in range(length)]
            for number in range(envs)
        ]
        width, height = env.config["viewport"]
        return Task(task, env.config["url"], problems, streams, (width, height), _browser_flags())


def _solve(env: domgym.BrowserEnv, task: str, number: int, follows: bool = False) -> Problem:
    # BrowserGym seeds the page with this draw, and takes no seed for the page itself.
    seed = int(np.random.RandomState(number).randint(0, 1_000_000))
    env.reset(seed=None if follows else seed)
    view = env.view()
    boxes = [control["name"] for control in view["page"]["controls"] if control["role"] == "checkbox"]
    goal = view["goal"] or ""
    return Problem(number, seed, goal, tuple(_take(env, move) for move in SOLVERS[task](goal, boxes)))


def _take(env: domgym.BrowserEnv, move: Move) -> Move:
    """Make `move`, and note the actions that it took."""
    view = env.view()
    roles = [view["page"]["controls"][slot["item"]["control"]]["role"] for slot in view["slots"]]
    slot = [slot for slot, role in enumerate(roles) if role == move.role][move.nth]
    actions = [action_index("click" if move.text is None else "type", slot)]
    env.step(actions[0])
    if move.text is not None:
        spans = [slot["item"].get("span", {}).get("text") for slot in env.view()["slots"]]
        actions.append(action_index("pick", spans.index(move.text)))
        env.step(actions[1])
    return replace(move, actions=tuple(actions))


def _browser_flags() -> list[str]:
    """Read from the running browser, so that the bare loop gains from every flag that domgym adopts."""
    for child in psutil.Process().children():
        # Chromium rewrites its command line as one string.
        flags = [f"--{flag}" for flag in " ".join(child.cmdline()).split(" --")[1:]]
        if "--remote-debugging-pipe" in flags:
            return [flag for flag in flags if not flag.startswith("--user-data-dir")]
    raise BenchmarkError("domgym's browser is not among this process's children")
