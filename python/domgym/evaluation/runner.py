"""One episode under one of the four policies."""

import hashlib
import itertools
import logging
import os
import threading
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from ..envs import BrowserEnv
from ..errors import BrowserError
from ..layout import Observation
from ..policies import Hybrid, Policy, shipped_model

_Chooser = Callable[[Observation, NDArray[np.int8]], int]

_MOST_FAILURES = 5

_log = logging.getLogger(__name__)


class EpisodeRunner:
    """Runs episodes of one task or app. An episode follows from its seed, whatever ran before."""

    def __init__(
        self,
        is_task: bool,
        policy: str | None,
        model: str | os.PathLike[str] | None,
        threshold: float,
        sample: bool,
        layout: int,
    ) -> None:
        self._is_task, self._threshold = is_task, threshold
        self._has_begun = False
        self._policy = policy or ("model" if is_task else "hybrid")
        self._model = model or shipped_model("miniwob" if is_task else "explorer", layout)
        loaded = Policy(self._model) if self._policy in ("hybrid", "model") else None
        self._greedy = loaded if is_task and not sample and self._policy == "model" else None

    def describe(self) -> dict[str, Any]:
        """The policy, and those of its settings that have an effect."""
        described: dict[str, Any] = {"policy": self._policy}
        if self._policy in ("hybrid", "model"):
            model = os.fspath(self._model)
            digest = hashlib.sha256(_native.model_bytes(model)).hexdigest()
            described |= {"model": model, "sha256": digest, "sample": self._greedy is None}
        return described | ({"threshold": self._threshold} if self._policy == "hybrid" else {})

    def run_all(
        self, env: BrowserEnv, plan: Iterable[tuple[int, str | None]], stop: threading.Event
    ) -> list[dict[str, Any]]:
        """The figures of the episode of each seed and task. One whose browser failed is only marked."""
        rows: list[dict[str, Any]] = []
        for seed, task in itertools.takewhile(lambda _: not stop.is_set(), plan):
            try:
                rows.append(self._run(env, seed, stop, task))
            except BrowserError as error:
                rows.append({"invalid": True, "error": str(error)})
                if (
                    not self._has_begun
                    or sum("invalid" in row for row in rows[-_MOST_FAILURES:]) == _MOST_FAILURES
                ):
                    raise
                _log.warning("warning: the episode of seed %d is left out: %s", seed, error)
        if rows and all("invalid" in row for row in rows):
            raise BrowserError(f"every episode was cut short: {rows[-1]['error']}")
        return rows

    def _run(
        self, env: BrowserEnv, seed: int, stop: threading.Event, task: str | None = None
    ) -> dict[str, Any]:
        """The figures of the episode, which poses `task` if the env has several."""
        choose = self._chooser(env, seed)
        observation, info = env.reset(seed=seed, options=(named := {"task": task} if task else {}))
        self._has_begun = True
        at_start, steps, earned, faults, has_ended = env.totals(), 0, 0.0, set(), False
        while not has_ended and not stop.is_set():
            action = choose(observation, info["action_mask"])
            observation, reward, terminated, truncated, info = env.step(action)
            steps, earned, has_ended = steps + 1, earned + reward, terminated or truncated
            faults |= {signal["id"] for signal in info["signals"]}
        if self._is_task:
            return {"success": bool(info.get("is_success")), "steps": steps, **named}
        reached = env.totals()
        functions = reached["functions"] - at_start["functions"]
        return {"functions": functions, "states": reached["states"], "faults": len(faults), "return": earned}

    def _chooser(self, env: BrowserEnv, seed: int) -> _Chooser:
        if self._policy == "random":
            random = np.random.default_rng(seed)
            return lambda _, mask: int(random.choice(np.flatnonzero(mask)))
        if self._policy == "model":
            model = self._greedy or Policy(self._model, seed)
            model.reset()
            return lambda observation, mask: model.act(observation, mask, model is self._greedy)
        if self._policy == "hybrid":
            hybrid = Hybrid(model=self._model, threshold=self._threshold, seed=seed)
            return lambda *_: hybrid.decide(env).action
        rules = _native.RulePolicy(None, _native.DEFAULT_THRESHOLD, seed % 2**64)
        return lambda *_: rules.decide(env._core)
