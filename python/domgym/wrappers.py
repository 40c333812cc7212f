"""Gives the env the form that RLlib asks for."""

import math
from typing import Any, SupportsFloat, SupportsIndex, TypeVar

import gymnasium
import numpy as np
from gymnasium import spaces

from . import layout
from .errors import UsageError
from .layout import Observation

_Array = TypeVar("_Array")

_LAYERS = ("page", "history", "elements")
_PAGE_END = len(layout.PAGE_COLUMNS)
_HISTORY_END = _PAGE_END + layout.HISTORY_ROWS * len(layout.HISTORY_COLUMNS)


class FlatObservation(
    gymnasium.Wrapper[Observation, SupportsIndex, Observation, SupportsIndex],
    gymnasium.utils.RecordConstructorArgs,
):
    """Observations as `{"observations": one flat array, "action_mask": zeros and ones}`, both `float32`.

    The flat array holds `page`, `history` and `elements`, in that order. `unflatten` takes it apart.

    >>> env = FlatObservation(gymnasium.make("domgym:DomGym/MiniWoB-v0", task="click-button", slots=8))
    >>> observation, info = env.reset(seed=1)
    >>> unflatten(observation["observations"])["elements"].shape == (8, len(layout.ELEMENT_COLUMNS))
    True
    >>> env.close()
    """

    def __init__(self, env: gymnasium.Env[Observation, SupportsIndex]) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)
        layers: Any = env.observation_space
        if not isinstance(layers, spaces.Dict) or set(layers.keys()) != set(_LAYERS):
            raise UsageError(
                f"FlatObservation needs observations with exactly the keys {', '.join(_LAYERS)}",
                "wrap a domgym env once, and leave its `screenshot` setting off",
            )
        size = sum(math.prod(layers[name].shape or ()) for name in _LAYERS)
        actions: Any = env.action_space
        flat: Any = spaces.Dict(
            observations=spaces.Box(-1.0, 1.0, (size,), np.float32),
            action_mask=spaces.Box(0.0, 1.0, (int(actions.n),), np.float32),
        )
        self.observation_space = flat

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """As the env's own, with a flat observation."""
        observation, info = self.env.reset(seed=seed, options=options)
        return _flatten(observation, info), info

    def step(self, action: SupportsIndex) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        """As the env's own, with a flat observation."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        return _flatten(observation, info), reward, terminated, truncated, info


def unflatten(flat: _Array) -> dict[str, _Array]:
    """The three layers in the `"observations"` of `FlatObservation`: arrays or tensors, batched or not."""
    values: Any = flat
    batch = tuple(values.shape[:-1])
    return {
        "elements": values[..., _HISTORY_END:].reshape(*batch, -1, len(layout.ELEMENT_COLUMNS)),
        "page": values[..., :_PAGE_END],
        "history": values[..., _PAGE_END:_HISTORY_END].reshape(*batch, layout.HISTORY_ROWS, -1),
    }


def _flatten(observation: Observation, info: dict[str, Any]) -> Observation:
    return {
        "observations": np.concatenate([observation[name].ravel() for name in _LAYERS]),
        "action_mask": info["action_mask"].astype(np.float32),
    }
