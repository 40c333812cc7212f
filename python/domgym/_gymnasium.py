"""What it takes to behave as Gymnasium's users expect.

`gymnasium.make` keeps `max_episode_steps` from the env, and `SyncVectorEnv` and `AsyncVectorEnv` do not tell
an env its index. Neither has a hook, so both are read from the calls that are making the env.
"""

import contextlib
import inspect
import weakref
from collections.abc import Iterator, Mapping
from types import FrameType, ModuleType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import SyncVectorEnv, async_vector_env

from .errors import UsageError

_members: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()
"""How many envs each `SyncVectorEnv` has made."""


def implied_settings(kind: type, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that Gymnasium's calls imply for the env of class `kind` that is being made."""
    implied = {}
    if "max_steps" not in arguments and (limit := _max_episode_steps(kind)) is not None:
        implied["max_steps"] = limit
    if "{worker}" in repr(arguments) and (worker := _worker(arguments)) is not None:
        implied["worker"] = worker
    return implied


def check_options(options: Mapping[str, Any] | None, *known: str) -> None:
    """Refuse the keys of `reset(options=...)` that would have no effect."""
    if not isinstance(options, Mapping | None):
        raise UsageError(f"the options of reset must be a dict, not {type(options).__name__}")
    if unknown := [key for key in options or () if key not in known]:
        takes = f"it takes only {', '.join(map(repr, known))}" if known else "it takes none"
        raise UsageError(
            f"reset has no option {unknown[0]!r}; {takes}", "settings are given when the env is made"
        )


def patch_array_conversion() -> None:
    """`NumpyToTorch` and its kin convert `info` too. They garble text, and raise on an array of objects."""
    # Without `array-api-compat` there are no such wrappers.
    with contextlib.suppress(gymnasium.error.DependencyNotInstalled, ImportError):
        from gymnasium.wrappers.array_conversion import array_conversion

        convert_numbers = array_conversion.dispatch(np.ndarray)

        def convert(value: np.ndarray, xp: ModuleType, device: Any = None) -> Any:
            if value.dtype != object:
                return convert_numbers(value, xp, device)
            cells = (array_conversion(cell, xp, device) for cell in value.flat)
            return np.fromiter(cells, object, value.size).reshape(value.shape)

        array_conversion.register(np.ndarray, convert)
        array_conversion.register(str, lambda value, xp, device=None: value)


def _max_episode_steps(kind: type) -> int | None:
    for frame in _callers():
        if frame.f_code is gymnasium.make.__code__:
            # Another env that holds one of ours may count steps in its own way.
            if frame.f_locals.get("env_creator") is not kind:
                return None
            limit: int | None = frame.f_locals["max_episode_steps"]
            limit = frame.f_locals["env_spec"].max_episode_steps if limit is None else limit
            return None if limit == -1 else limit
    return None


def _worker(arguments: Mapping[str, Any]) -> int | None:
    """In `make_vec`, `worker` is the first number. Whoever writes the envs' functions gives each its own."""
    index, is_make_vec = None, False
    for frame in _callers():
        is_make_vec |= frame.f_code.co_qualname.startswith("make_vec.<locals>.") and _is_in_gymnasium(frame)
        if frame.f_code is SyncVectorEnv.__init__.__code__:
            vector = frame.f_locals["self"]
            index = _members[vector] = _members.get(vector, -1) + 1
            break
        if frame.f_code is async_vector_env._async_worker.__code__:
            index = frame.f_locals["index"]
            break
    first = arguments.get("worker", 0)
    if index is None or not isinstance(first, int) or ("worker" in arguments and not is_make_vec):
        return None
    return int(first + index)


def _is_in_gymnasium(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("gymnasium.")


def _callers() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame is not None:
        yield frame
        frame = frame.f_back
