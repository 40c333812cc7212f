"""Measures a policy on tasks or apps, with 95% confidence intervals. It needs no PyTorch."""

import itertools
import logging
import os
import random
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .. import _native
from .._intervals import Estimate
from .._provenance import redacted, versions
from .._sources import Source, TaskLike, find_sources
from ..errors import UsageError
from ..policies import POLICY_NAMES, Policy
from ..task_sets import TasksEnv
from .runner import EpisodeRunner
from .scores import Score, Scores

__all__ = ["Estimate", "Score", "Scores", "evaluate"]

TASK_EPISODES = 100
APP_EPISODES = 10
FOLDER_ROUNDS = 3

_log = logging.getLogger(__name__)


def evaluate(
    model: str | os.PathLike[str] | None = None,
    *,
    tasks: Sequence[TaskLike] = (),
    split: str = "test",
    urls: Sequence[str] = (),
    graphs: Sequence[str | os.PathLike[str]] = (),
    procedural: bool = False,
    policy: str | None = None,
    threshold: float = _native.DEFAULT_THRESHOLD,
    sample: bool = False,
    episodes: int | None = None,
    seed: int = 0,
    jobs: int = 2,
    env: Mapping[str, Any] | None = None,
) -> Scores:
    """Play episodes with the seeds `seed`, `seed + 1` and so on. Training uses none below 2**32.

    Args:
        model: A file or a shipped name: by default `miniwob` on tasks and `explorer` elsewhere, or with
            `env={"layout": 2}` their `-v1`. The envs get its layout and settings.
        tasks: Scored by success: MiniWoB++ tasks, folders of mined ones, and your own, each as a `Task`, its
            class or `"FILE.py:CLASS"`. A folder's tasks are played in turn. The app is the one in `urls`, or
            else that in a folder's `domgym.yaml` or a task's attribute `url`.
        split: Which tasks of a folder: `test`, `train` or `all`.
        urls: Apps, which are scored by the functions, states and bugs that an episode reaches.
        graphs: Recorded graphs or folders of them, scored as apps are.
        procedural: Whether to play generated apps too.
        policy: `hybrid`, `model`, `rules` or `random`: by default the model on tasks, else the hybrid.
        threshold: The hybrid's.
        sample: Whether the model draws its actions on tasks too, instead of taking the likeliest.
        episodes: For each source: by default 100 of a task, 3 for each task of a folder and 10 of an app.
        seed: Of the first episode.
        jobs: How many sources are played at once.
        env: Settings for every env, as `gymnasium.make` takes them.
    """
    sources = list(dict.fromkeys(find_sources(tasks, urls, graphs, procedural, env or {}, split)))
    if not sources:
        raise UsageError("nothing to evaluate on", "give an app's URL, or a task as in --task click-button")
    if policy not in (None, *POLICY_NAMES):
        raise UsageError(f"policy is {policy!r}, but must be one of {', '.join(POLICY_NAMES)}")
    for name, value, least in (("episodes", episodes, 1), ("jobs", jobs, 1), ("seed", seed, 0)):
        if value is not None and value < least:
            raise UsageError(f"{name} is {value}, but must be at least {least}")
    # Made first, so that a misspelt task or model is refused before any episode.
    usual = 2 if any(source.kind in ("folder", "own") for source in sources) else 1
    loaded = None if model is None else Policy(model)
    env = {**(loaded.settings if loaded else {"layout": usual}), **(env or {})}
    envs = [source.open(env, index) for index, source in enumerate(sources)]
    if loaded and policy in (None, "hybrid", "model"):
        for one in envs:
            loaded._core.require(one._core)
    layout = envs[0].layout.version
    runners = [EpisodeRunner(source.is_task, policy, model, threshold, sample, layout) for source in sources]
    described = [
        runner.describe()
        | {"max_steps": one.config["max_steps"]}
        | ({"split": split} if isinstance(one, TasksEnv) else {})
        for runner, one in zip(runners, envs, strict=True)
    ]
    settings = {"seed": seed, "env": redacted(env), "players": described}
    stop = threading.Event()

    def score(index: int, source: Source) -> Score:
        with envs[index] as opened:
            names = [task["name"] for task in opened.tasks] if isinstance(opened, TasksEnv) else []
            count = (
                episodes or FOLDER_ROUNDS * len(names) or (TASK_EPISODES if source.is_task else APP_EPISODES)
            )
            # Fewer episodes than tasks must not all be of the kinds that come first in the alphabet.
            random.Random(seed).shuffle(names)
            plan = zip(range(seed, seed + count), itertools.cycle(names or [None]))
            rows = runners[index].run_all(opened, plan, stop)
        _log.info("%s: played %d episodes", source.label, len(rows))
        return Score.of(source.label, rows)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            return Scores(list(pool.map(score, range(len(sources)), sources)), settings, versions(layout))
        finally:
            stop.set()
