"""Many envs stepped together in the Rust core, behind `gymnasium.make_vec`."""

import functools
import operator
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self, SupportsIndex, TypeAlias

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from . import _native
from ._gymnasium import check_options
from .envs import OWN_COPY, BrowserEnv, ExploreEnv, MiniWoBEnv, close_unless_busy
from .errors import UsageError
from .layout import Observation
from .procedural import ProceduralEnv
from .task_sets import TasksEnv

Batch: TypeAlias = tuple[
    Observation, NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_], dict[str, Any]
]
"""Observations, rewards, terminations, truncations and `info`, each with a row for each env."""

_MAX_FAILURES = 5
_MOST_FAILURES = 2**31


class BrowserVectorEnv(VectorEnv[Observation, Any, NDArray[Any]]):
    """Steps `envs` side by side, on threads of the Rust core, with the GIL released.

    A step that fails, because a browser died for instance, leaves the other envs running. Its row is
    truncated and holds the last good observation, with `info["invalid"]` true and the cause in
    `info["error"]`. Such a row is no experience: do not learn from it.

    Args:
        envs: Unwrapped envs with equal spaces. Their pages, tasks and other settings may differ.
        autoreset_mode: When an ended episode is followed by the next, as Gymnasium defines it.
        max_failures: An env's error is raised once it has failed so often with no good step between.

    Attributes:
        envs: The envs. Whenever one is not in mid-step, it answers `view`, `describe` and the rest.
    """

    def __init__(
        self,
        envs: Iterable[BrowserEnv],
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_failures: int = _MAX_FAILURES,
    ) -> None:
        self.closed = True
        self.envs = tuple(envs)
        first = _check_compatible(self.envs)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self._max_failures = min(_positive("max_failures", max_failures), _MOST_FAILURES)
        self._core = _native.Vector(
            [env._core for env in self.envs], self.autoreset_mode.value, self._max_failures
        )
        weakref.finalize(self, close_unless_busy, self._core)

        self.num_envs = len(self.envs)
        self.metadata = {**first.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = first.render_mode
        self.single_observation_space = first.observation_space
        self.single_action_space = first.action_space
        self.observation_space = batch_space(first.observation_space, self.num_envs)
        self.action_space = batch_space(first.action_space, self.num_envs)
        self.closed = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode in each env, giving up any step that is under way.

        Args:
            seed: One for each env, or a number `s`, which stands for `s`, `s + 1` and so on.
            options: `{"reset_mask": booleans}` resets only the envs that it marks. `"snapshot"` is
                one `Snapshot` for them all to go on from, or a list with one or `None` for each env.
        """
        chosen, seeds = self._chosen(options), self._seeds(seed)
        snapshots = self._snapshots((options or {}).get("snapshot"), chosen)
        super().reset(seed=seeds[0])
        self.closed = False
        start = self._core.reset(chosen, [seeds[index] for index in chosen], snapshots)
        self._show(chosen)
        return start

    def step(self, actions: Iterable[SupportsIndex]) -> Batch:
        """Take an action in each env, and wait for them all. After Ctrl-C, call `reset`."""
        batch = self._core.step(actions)
        self._show(range(self.num_envs))
        return batch

    def send(self, actions: Iterable[SupportsIndex], env_ids: Iterable[SupportsIndex] | None = None) -> None:
        """Start a step in each of the envs `env_ids`, by default in all, and return at once."""
        try:
            ids = list(range(self.num_envs) if env_ids is None else env_ids)
            self._core.send(actions, ids)
        except (TypeError, OverflowError):
            raise UsageError(
                f"env_ids must be numbers from 0 to {self.num_envs - 1}, not {env_ids!r}"
            ) from None

    def recv(self, count: int | None = None) -> Batch:
        """The results of the first `count` envs to finish; by default, of all that have, and at least one.

        `info["env_id"]` says which env each row belongs to. Ctrl-C loses no result.
        """
        batch = self._core.recv(None if count is None else _positive("count", count))
        self._show(batch[4]["env_id"])
        return batch

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are valid now, as booleans, with a row for each env."""
        return np.stack([env.action_masks() for env in self.envs])

    def coverage(self) -> frozenset[int]:
        """The ids of the code that any of the envs has run since its last seeded reset."""
        return frozenset().union(*self.call("coverage"))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each env's answer to the method `name`, or its attribute of that name."""
        members = (getattr(env, name) for env in self.envs)
        return tuple(member(*args, **kwargs) if callable(member) else member for member in members)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Each env's attribute `name`."""
        return tuple(getattr(env, name) for env in self.envs)

    def set_attr(self, name: str, values: Any) -> None:
        """Set each env's attribute `name`: to its own entry of a list or tuple, or else to `values`."""
        each = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(each) != self.num_envs:
            raise UsageError(f"{self.num_envs} envs need a value each, not {values!r}")
        for env, value in zip(self.envs, each, strict=True):
            setattr(env, name, value)

    def render(self) -> tuple[Any, ...]:
        """Each env's `render()`."""
        return self.call("render")

    def close_extras(self, **kwargs: Any) -> None:
        """End the browsers. A later `reset` starts others."""
        self._core.close()
        self.call("close")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.envs, self.autoreset_mode, self._max_failures), {"spec": self.spec}

    def _show(self, indices: Iterable[int]) -> None:
        if self.render_mode == "human":
            for index in indices:
                self.envs[index].render()

    def _chosen(self, options: dict[str, Any] | None) -> list[int]:
        """The envs that a reset with these options starts."""
        check_options(options, "reset_mask", "snapshot")
        mask = np.asarray((options or {}).get("reset_mask", [True] * self.num_envs))
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise UsageError(f"reset_mask must be {self.num_envs} booleans, not {mask!r}")
        chosen: list[int] = np.flatnonzero(mask).tolist()
        return chosen

    def _snapshots(self, given: object, chosen: Sequence[int]) -> list[_native.Snapshot | None]:
        each = given if isinstance(given, list | tuple) else [given] * self.num_envs
        if len(each) != self.num_envs:
            raise UsageError(f"{self.num_envs} envs need one snapshot, or one each, not {len(each)}")
        for index in (index for index in chosen if each[index] is not None):
            env = self.envs[index]
            sharing = [number for number, other in enumerate(self.envs) if other._origin == env._origin]
            if len(sharing) > 1 and env._restores_server() and not env._takes_turns():
                raise UsageError(
                    f"the envs {sharing} share the app at {env._origin}, "
                    "so they cannot each have a snapshot's data",
                    OWN_COPY,
                )
        return [None if each[at] is None else self.envs[at]._prepare(each[at])._core for at in chosen]

    def _seeds(self, seed: int | Sequence[int | None] | None) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        try:
            given = list(seed) if isinstance(seed, Iterable) else [seed + n for n in range(self.num_envs)]
            seeds = [None if one is None else operator.index(one) for one in given]
        except TypeError:
            seeds = []
        if len(seeds) != self.num_envs or any(one is not None and one < 0 for one in seeds):
            raise UsageError(f"seed must be an integer from 0 up, or {self.num_envs} of them, not {seed!r}")
        return [None if one is None else one % 2**64 for one in seeds]


def _make(
    make_one: Callable[..., BrowserEnv],
    per_env_keys: Sequence[str],
    /,
    num_envs: int,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    max_failures: int = _MAX_FAILURES,
    max_episode_steps: int | None = None,
    **settings: Any,
) -> BrowserVectorEnv:
    """What `make_vec` calls. For each of `per_env_keys`, the envs take the entries of a list in turn."""
    if max_episode_steps not in (None, -1):
        limit = _positive("max_episode_steps", max_episode_steps)
        settings["max_steps"] = min(limit, _positive("max_steps", settings.get("max_steps", limit)))
    num_envs = _positive("num_envs", num_envs)
    per_env = {key: settings.pop(key) for key in per_env_keys if key in settings}
    lists = {key: value if isinstance(value, list | tuple) else [value] for key, value in per_env.items()}
    for key, values in lists.items():
        if not 1 <= len(values) <= num_envs:
            raise UsageError(f"{key} has {len(values)} entries, but must have 1 to num_envs, {num_envs}")
    envs = []
    for index in range(num_envs):
        own = {key: values[index % len(values)] for key, values in lists.items()}
        envs.append(make_one(**own, **worker_settings(own.get("url"), settings, index)))
    return BrowserVectorEnv(envs, autoreset_mode, max_failures)


make_explore = functools.partial(_make, ExploreEnv, ["url", "task"])
make_miniwob = functools.partial(_make, MiniWoBEnv, ["task"])
make_tasks = functools.partial(_make, TasksEnv, ["url", "tasks"])
make_procedural = functools.partial(_make, ProceduralEnv, ["number"])


def info_of(infos: dict[str, Any], row: int) -> dict[str, Any]:
    """One row, as a single env gives it."""

    def cell(column: Any) -> Any:
        if isinstance(column, dict):
            return info_of(column, row)
        return column[row].item() if isinstance(column[row], np.generic) else column[row]

    return {
        key: cell(column) for key, column in infos.items() if f"_{key}" in infos and infos[f"_{key}"][row]
    }


def worker_settings(url: str | None, settings: Mapping[str, Any], index: int) -> dict[str, Any]:
    """The settings of the env at `index`. A `worker` number changes episodes, so it is set only if used."""
    first = settings.get("worker", 0)
    if "{worker}" in repr((url, settings)) and isinstance(first, int):
        return {**settings, "worker": first + index}
    return dict(settings)


def _check_compatible(envs: Sequence[BrowserEnv]) -> BrowserEnv:
    if not envs or not all(isinstance(env, BrowserEnv) for env in envs):
        raise UsageError(
            "a vector env needs one or more unwrapped domgym envs",
            "make them with domgym.ExploreEnv or domgym.MiniWoBEnv, and wrap the vector env instead",
        )
    if len({id(env) for env in envs}) < len(envs):
        raise UsageError("the same env is listed twice", "make one for each place")
    for index, env in enumerate(envs):
        if env.observation_space != envs[0].observation_space:
            raise UsageError(
                f"the observations of env {index} differ in shape from those of env 0",
                "give all the same `layout`, `slots` and `screenshot`, and with screenshots one `viewport`",
            )
    return envs[0]


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        known = ", ".join(repr(known.value) for known in AutoresetMode)
        raise UsageError(f"autoreset_mode is {mode!r}, but must be one of {known}") from None


def _positive(name: str, value: object) -> int:
    if not isinstance(value, int | np.integer) or value < 1:
        raise UsageError(f"{name} is {value!r}, but must be an integer from 1 up")
    return int(value)
