"""Records episodes as files, and loads them again, for offline learning and for looking back.

>>> import tempfile
>>> folder = tempfile.TemporaryDirectory()
>>> with Recorder(gymnasium.make("domgym:DomGym/MiniWoB-v0", task="click-test"), folder.name) as env:
...     _ = env.reset(seed=1)
...     _ = env.step(layout.action_index("click", slot=0))
>>> [episode] = load_all(folder.name)
>>> episode.records[0]["description"], episode.rewards.tolist(), episode.success
('click button "Click Me!"', [1.0], True)
>>> folder.cleanup()
"""

import contextlib
import itertools
import json
import operator
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final, SupportsFloat, SupportsIndex

import gymnasium
import numpy as np
from numpy.typing import NDArray

from . import layout
from .envs import BrowserEnv
from .errors import UsageError
from .layout import Observation
from .views import Record, View

FORMAT: Final = 1
"""The version of the files."""

_PATTERN = "episode-*.npz"
_LAYER = "observations."


@dataclass(frozen=True, slots=True)
class Trajectory:
    """One episode of `T` steps. Action `t` was taken on observation `t`, and led to observation `t + 1`.

    Attributes:
        observations: Each layer, with `T + 1` rows.
        masks: `T + 1` action masks.
        actions: `T` actions.
        rewards: `T` rewards.
        records: For each step the action in words, its target and its outcome.
        infos: The `info` of the reset and of each step, cut down to `signals` and `reward_parts`.
        views: `T + 1` results of `view()`, if they were recorded.
        terminated: Whether the last step reached an end of the episode's own.
        truncated: Whether it reached the step limit. With neither, the episode was given up.
        success: How the task ended, if there was one and it did.
        url: The start page.
        goal: The first goal.
        seed: The last seed that was given to `reset`, if any was.
        resets_since_seed: 0 for the episode that began with that seed, 1 for the next, and so on.
        layout: The `layout.VERSION` of the arrays and actions.
    """

    observations: Observation = field(repr=False)
    masks: NDArray[np.int8] = field(repr=False)
    actions: NDArray[np.int64]
    rewards: NDArray[np.float64]
    records: list[Record] = field(repr=False)
    infos: list[dict[str, Any]] = field(repr=False)
    views: list[View] | None = field(repr=False)
    terminated: bool
    truncated: bool
    success: bool | None
    url: str
    goal: str | None
    seed: int | None
    resets_since_seed: int
    layout: int


class Recorder(
    gymnasium.Wrapper[Observation, SupportsIndex, Observation, SupportsIndex],
    gymnasium.utils.RecordConstructorArgs,
):
    """Writes each episode to `folder` as `episode-NNNNNN.npz`, when it ends or is given up.

    No file is ever overwritten, so several recorders may share a folder. A step that raises is left out.

    Args:
        env: A domgym env. Wrappers that change its observations or actions go outside the recorder.
        folder: It is made if need be.
        views: Whether to keep the env's `view()` of each observation too.
    """

    def __init__(
        self,
        env: gymnasium.Env[Observation, SupportsIndex],
        folder: str | os.PathLike[str],
        views: bool = False,
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, folder=os.fspath(folder), views=views)
        gymnasium.Wrapper.__init__(self, env)
        inner = env.unwrapped
        if not isinstance(inner, BrowserEnv) or env.observation_space != inner.observation_space:
            raise UsageError(
                "a Recorder takes one domgym env with its own observations",
                "put other wrappers around the Recorder, and in a vector env give each env its own",
            )
        self.folder = Path(folder)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot make the folder {self.folder}: {error.strerror}") from None
        self._inner = inner
        self._keeps_views = views
        self._numbers = itertools.count(max(map(_number, self.folder.glob(_PATTERN)), default=0) + 1)
        self._seed: int | None = None
        self._resets = -1
        self._header: dict[str, Any] = {}
        self._rows: dict[str, list[Any]] = {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Write the episode under way, if any, and start another."""
        self._write()
        self._seed, self._resets = (self._seed, self._resets + 1) if seed is None else (seed, 0)
        observation, info = self.env.reset(seed=seed, options=options)
        view = self._inner.view()
        self._header = {
            "format": FORMAT,
            "layout": self._inner.layout.version,
            "url": view["page"]["url"],
            "goal": view["goal"],
            "seed": self._seed,
            "resets_since_seed": self._resets,
            "records": [],
            "infos": [],
            "views": [] if self._keeps_views else None,
        }
        self._keep(observation, info)
        return observation, info

    def step(self, action: SupportsIndex) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        """Take the step and note it."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        if not self._header:
            raise UsageError("the episode began outside the Recorder", "call reset() on the Recorder")
        self._keep(observation, info, actions=operator.index(action), rewards=float(reward))
        self._header["records"].append(self._inner.last_action())
        self._header.update(
            terminated=bool(terminated), truncated=bool(truncated), success=info.get("is_success")
        )
        if terminated or truncated:
            self._write()
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        """Write the episode under way, if any, and close the env."""
        try:
            self._write()
        finally:
            super().close()

    def _keep(self, observation: Observation, info: dict[str, Any], **more: float) -> None:
        layers = {_LAYER + name: layer for name, layer in observation.items()}
        for name, value in {**layers, "masks": info["action_mask"], **more}.items():
            # A copy, since the caller may write to its arrays.
            self._rows.setdefault(name, []).append(np.array(value))
        self._header["infos"].append({key: info[key] for key in ("signals", "reward_parts") if key in info})
        if self._keeps_views:
            self._header["views"].append(self._inner.view())

    def _write(self) -> None:
        if "actions" in self._rows:
            arrays: dict[str, Any] = {name: np.stack(rows) for name, rows in self._rows.items()}
            arrays["header"] = np.frombuffer(json.dumps(self._header).encode(), np.uint8)
            with tempfile.TemporaryDirectory(prefix=".draft-", dir=self.folder) as drafts:
                np.savez_compressed(draft := Path(drafts, "episode.npz"), **arrays)
                self._publish(draft)
        self._header, self._rows = {}, {}

    def _publish(self, draft: Path) -> None:
        """Claim a free name, and move the finished file there."""
        for number in self._numbers:
            path = self.folder / f"episode-{number:06}.npz"
            with contextlib.suppress(FileExistsError):
                path.touch(exist_ok=False)
                draft.replace(path)
                return


def load(path: str | os.PathLike[str]) -> Trajectory:
    """Read one recorded episode. Nothing in the file is run.

    Raises:
        UsageError: The file is missing or damaged, or has a format that this version does not know.
    """
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays: dict[str, Any] = dict(archive)
        header = json.loads(arrays.pop("header").tobytes())
        if (version := header.pop("format")) == FORMAT:
            names = [name for name in arrays if name.startswith(_LAYER)]
            layers = {name.removeprefix(_LAYER): arrays.pop(name) for name in names}
            return Trajectory(observations=layers, **arrays, **header)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, AttributeError, KeyError, TypeError, ValueError):
        raise UsageError(f"{path} is damaged, or is no episode from a domgym Recorder") from None
    raise UsageError(f"{path} has format {version!r}, and this domgym reads {FORMAT}", "upgrade domgym")


def load_all(folder: str | os.PathLike[str]) -> Iterator[Trajectory]:
    """The episodes in `folder`, in the order of their numbers. Each is read only when it is asked for."""
    if not Path(folder).is_dir():
        raise UsageError(f"{folder} is not a folder", "load() reads one file")
    return map(load, sorted(Path(folder).glob(_PATTERN), key=_number))


def _number(path: Path) -> int:
    digits = path.stem.removeprefix("episode-")
    return int(digits) if digits.isdecimal() else 0
