"""Records the episodes of the native vector env."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self, SupportsIndex

import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper
from numpy.typing import NDArray

from ._episode_writer import EpisodeWriter
from .errors import UsageError
from .layout import Observation
from .vector import Batch, BrowserVectorEnv, info_of

_FAILURE_KEYS = ("invalid", "_invalid", "error", "_error")


class VectorRecorder(VectorWrapper):
    """What `Recorder` gives for a `BrowserVectorEnv`: the same files, one for each episode of each env.

    An invalid step is left out, and its episode is written as given up. With `"SameStep"` the recorder
    resets the envs itself, so a reset that fails is raised, and `send` is refused.
    """

    def __init__(self, env: BrowserVectorEnv, folder: str | os.PathLike[str], views: bool = False) -> None:
        if not isinstance(env, BrowserVectorEnv):
            raise UsageError(
                f"a Recorder cannot record a {type(env).__name__}",
                "put vector wrappers around the Recorder, "
                "or record each env with make_vec(..., wrappers=[lambda env: Recorder(env, folder)])",
            )
        super().__init__(env)
        self.folder = Path(folder)
        self.envs = env.envs
        self._writers = [EpisodeWriter(one, folder, views) for one in env.envs]
        self._actions: dict[int, SupportsIndex] = {}
        # An env that resets within the step has lost its last record and view before it can be asked.
        self._resets_itself = env.autoreset_mode == AutoresetMode.SAME_STEP
        self._vector = env
        if self._resets_itself:
            self._vector = BrowserVectorEnv(env.envs, AutoresetMode.DISABLED, env._max_failures)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start episodes as the vector env does, and write those that this gives up."""
        chosen, seeds = self._vector._chosen(options), self._vector._seeds(seed)
        for index in chosen:
            self._writers[index].count_reset(seeds[index])
        observations, info = self._vector.reset(seed=seed, options=options)
        for index in chosen:
            self._writers[index].begin(_observation(observations, index), info_of(info, index))
        return observations, info

    def step(self, actions: Iterable[SupportsIndex]) -> Batch:
        """Take the steps and note them."""
        taken = _listed(actions)
        # They are noted first, since after an error or Ctrl-C the results may come from `recv`.
        earlier, self._actions = self._actions, dict(enumerate(taken))
        try:
            batch = self._vector.step(taken)
        except UsageError:
            self._actions = earlier
            raise
        self._note(batch, range(self.num_envs))
        ended = batch[2] | batch[3]
        if self._resets_itself and ended.any():
            return _with_restarts(batch, *self.reset(options={"reset_mask": ended}))
        return batch

    def send(self, actions: Iterable[SupportsIndex], env_ids: Iterable[SupportsIndex] | None = None) -> None:
        """As the vector env's."""
        if self._resets_itself:
            raise UsageError(
                "a Recorder cannot send() with the autoreset mode 'SameStep'", "use step(), or 'NextStep'"
            )
        taken, ids = _listed(actions), _listed(range(self.num_envs) if env_ids is None else env_ids)
        self._vector.send(taken, ids)
        self._actions.update(zip(map(int, ids), taken, strict=True))

    def recv(self, count: int | None = None) -> Batch:
        """As the vector env's, and the steps are noted."""
        batch = self._vector.recv(count)
        self._note(batch, batch[4]["env_id"].tolist())
        return batch

    def action_masks(self) -> NDArray[np.bool_]:
        """As the vector env's."""
        return self._vector.action_masks()

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """As the vector env's."""
        return self._vector.call(name, *args, **kwargs)

    def close(self, **kwargs: Any) -> None:
        """Write the episodes under way, and close the envs."""
        try:
            for writer in self._writers:
                writer.write()
        finally:
            self._vector.close()
            self.env.close(**kwargs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _note(self, batch: Batch, ids: Iterable[int]) -> None:
        observations, rewards, terminated, truncated, infos = batch
        for row, index in enumerate(ids):
            writer, observation, info = (
                self._writers[index],
                _observation(observations, row),
                info_of(infos, row),
            )
            if info["invalid"]:
                writer.write()
            elif "outcome" in info:
                writer.add(
                    self._actions[index], observation, rewards[row], terminated[row], truncated[row], info
                )
            else:
                # This step was an autoreset, which ignores its action.
                writer.count_reset(None)
                writer.begin(observation, info)


def _listed(values: Any) -> Any:
    if not isinstance(values, Iterable):
        raise UsageError(f"a vector env takes a list with an entry for each env, not {values!r}")
    return list(values)


def _observation(observations: Observation, row: int) -> Observation:
    return {name: layer[row] for name, layer in observations.items()}


def _only(infos: dict[str, Any], rows: NDArray[np.bool_]) -> dict[str, Any]:
    """A copy in which the other rows have no value."""
    kept = {}
    for key, column in infos.items():
        if f"_{key}" in infos and (has := infos[f"_{key}"] & rows).any():
            if isinstance(column, dict):
                kept[key] = _only(column, has)
            else:
                kept[key] = np.full_like(column, None if column.dtype == object else 0)
                kept[key][has] = column[has]
            kept[f"_{key}"] = has
    return kept


def _with_restarts(batch: Batch, starts: Observation, start_infos: dict[str, Any]) -> Batch:
    """What `"SameStep"` returns, from a step and the reset of the envs that it ended."""
    observations, rewards, terminated, truncated, infos = batch
    ended = terminated | truncated
    failures = {key: infos.pop(key) for key in _FAILURE_KEYS if key in infos}
    merged = _only(infos, ~ended)
    for key, column in _only(start_infos, ended).items():
        merged.setdefault(key, column)[ended] = column[ended]
    finals = np.full(len(ended), None, object)
    for row in np.flatnonzero(ended).tolist():
        finals[row] = _observation(observations, row)
    merged |= {
        "final_obs": finals,
        "_final_obs": ended,
        "final_info": _only(infos, ended),
        "_final_info": ended,
    }
    return starts, rewards, terminated, truncated, merged | failures
