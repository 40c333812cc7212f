"""Records episodes as files, and loads them again, for offline learning and for looking back.

>>> import tempfile
>>> folder = tempfile.TemporaryDirectory()
>>> with Recorder(gymnasium.make("domgym:DomGym/MiniWoB-v1", task="click-test"), folder.name) as env:
...     _ = env.reset(seed=1)
...     _ = env.step(env.unwrapped.layout.action_index("click", slot=0))
>>> [episode] = load_all(folder.name)
>>> episode.records[0]["description"], episode.rewards.tolist(), episode.success
('click button "Click Me!"', [1.0], True)
>>> folder.cleanup()
"""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, SupportsFloat, SupportsIndex

import gymnasium
import numpy as np
from gymnasium.vector import SyncVectorEnv, VectorEnv
from numpy.typing import NDArray

from ._episode_writer import FORMAT, LAYER, PATTERN, EpisodeWriter, number_of
from ._vector_recorder import VectorRecorder
from .envs import BrowserEnv
from .errors import UsageError
from .layout import Observation
from .views import Record, View

__all__ = ["FORMAT", "Recorder", "Trajectory", "VectorRecorder", "load", "load_all"]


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
        layout: The version of the layout of the arrays and actions.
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
        env: A domgym env. Wrappers that change its observations or actions go outside the recorder. For a
            `BrowserVectorEnv` the result is a `VectorRecorder`. A `SyncVectorEnv` is itself the result,
            with a recorder around each of its envs.
        folder: It is made if need be.
        views: Whether to keep the env's `view()` of each observation too.
    """

    def __new__(cls, env: Any = None, *arguments: Any, **keywords: Any) -> Any:
        """Gymnasium's vector envs are no `Env`, so they need a wrapper of another class."""
        if isinstance(env, SyncVectorEnv):
            env.envs = [cls(one, *arguments, **keywords) for one in env.envs]
            return env
        is_vector: bool = isinstance(env, VectorEnv)
        return VectorRecorder(env, *arguments, **keywords) if is_vector else super().__new__(cls)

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
                "a Recorder takes a domgym env with its own observations",
                "put other wrappers around the Recorder",
            )
        self.folder = Path(folder)
        self._writer = EpisodeWriter(inner, folder, views)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Write the episode under way, if any, and start another."""
        self._writer.count_reset(seed)
        observation, info = self.env.reset(seed=seed, options=options)
        self._writer.begin(observation, info)
        return observation, info

    def step(self, action: SupportsIndex) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        """Take the step and note it."""
        step = self.env.step(action)
        self._writer.add(action, *step)
        return step

    def close(self) -> None:
        """Write the episode under way, if any, and close the env."""
        try:
            self._writer.write()
        finally:
            super().close()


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
            names = [name for name in arrays if name.startswith(LAYER)]
            layers = {name.removeprefix(LAYER): arrays.pop(name) for name in names}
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
    return map(load, sorted(Path(folder).glob(PATTERN), key=number_of))
