"""Gathers one env's episodes, and writes each as a file."""

import contextlib
import itertools
import json
import operator
import os
import tempfile
from pathlib import Path
from typing import Any, Final, SupportsFloat, SupportsIndex

import numpy as np

from .envs import BrowserEnv
from .errors import UsageError
from .layout import Observation

FORMAT: Final = 1
"""The version of the files."""

PATTERN = "episode-*.npz"
LAYER = "observations."


class EpisodeWriter:
    """Tell it of each reset and step before `env` goes on, since it asks `env` what happened."""

    def __init__(self, env: BrowserEnv, folder: str | os.PathLike[str], views: bool) -> None:
        self.folder = Path(folder)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot make the folder {self.folder}: {error.strerror}") from None
        self._env = env
        self._keeps_views = views
        self._numbers = itertools.count(max(map(number_of, self.folder.glob(PATTERN)), default=0) + 1)
        self._seed: int | None = None
        self._resets = -1
        self._header: dict[str, Any] = {}
        self._rows: dict[str, list[Any]] = {}

    def count_reset(self, seed: int | None) -> None:
        """Write the episode under way, if any. A reset that then fails has used up its episode too."""
        self.write()
        self._seed, self._resets = (self._seed, self._resets + 1) if seed is None else (seed, 0)

    def begin(self, observation: Observation, info: dict[str, Any]) -> None:
        view = self._env.view()
        self._header = {
            "format": FORMAT,
            "layout": self._env.layout.version,
            "url": view["page"]["url"],
            "goal": view["goal"],
            "seed": self._seed,
            "resets_since_seed": self._resets,
            "records": [],
            "infos": [],
            "views": [] if self._keeps_views else None,
        }
        self._keep(observation, info)

    def add(
        self,
        action: SupportsIndex,
        observation: Observation,
        reward: SupportsFloat,
        terminated: bool,
        truncated: bool,
        info: dict[str, Any],
    ) -> None:
        """Note a step, and write the episode if that ends it."""
        if not self._header:
            raise UsageError("the episode began outside the Recorder", "call reset() on the Recorder")
        self._keep(observation, info, actions=operator.index(action), rewards=float(reward))
        self._header["records"].append(self._env.last_action())
        self._header.update(
            terminated=bool(terminated), truncated=bool(truncated), success=info.get("is_success")
        )
        if terminated or truncated:
            self.write()

    def write(self) -> None:
        """End the episode under way. One with no step leaves no file."""
        if "actions" in self._rows:
            arrays: dict[str, Any] = {name: np.stack(rows) for name, rows in self._rows.items()}
            arrays["header"] = np.frombuffer(json.dumps(self._header).encode(), np.uint8)
            with tempfile.TemporaryDirectory(prefix=".draft-", dir=self.folder) as drafts:
                np.savez_compressed(draft := Path(drafts, "episode.npz"), **arrays)
                self._publish(draft)
        self._header, self._rows = {}, {}

    def _keep(self, observation: Observation, info: dict[str, Any], **more: float) -> None:
        layers = {LAYER + name: layer for name, layer in observation.items()}
        for name, value in {**layers, "masks": info["action_mask"], **more}.items():
            # A copy, since the caller may write to its arrays.
            self._rows.setdefault(name, []).append(np.array(value))
        self._header["infos"].append({key: info[key] for key in ("signals", "reward_parts") if key in info})
        if self._keeps_views:
            self._header["views"].append(self._env.view())

    def _publish(self, draft: Path) -> None:
        """Claim a free name, and move the finished file there."""
        for number in self._numbers:
            path = self.folder / f"episode-{number:06}.npz"
            with contextlib.suppress(FileExistsError):
                path.touch(exist_ok=False)
                draft.replace(path)
                return


def number_of(path: Path) -> int:
    digits = path.stem.removeprefix("episode-")
    return int(digits) if digits.isdecimal() else 0
