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
_LAYOUTS = [layout.get(version) for version in range(1, layout.LATEST.version + 1)]


class FlatObservation(
    gymnasium.Wrapper[Observation, SupportsIndex, Observation, SupportsIndex],
    gymnasium.utils.RecordConstructorArgs,
):
    """Observations as `{"observations": one flat array, "action_mask": zeros and ones}`, both `float32`.

    The flat array holds `page`, `history` and `elements`, in that order. `unflatten` takes it apart.
    Its length tells the layout: where an earlier layout could have that length, a zero is added at the end.

    >>> env = FlatObservation(gymnasium.make("domgym:DomGym/MiniWoB-v1", task="click-button", slots=8))
    >>> observation, info = env.reset(seed=1)
    >>> unflatten(observation["observations"])["elements"].shape == env.unwrapped.layout.shapes(8)["elements"]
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
        slots, columns = layers["elements"].shape or ()
        own = layout.with_element_columns(columns)
        size = _length(own, slots)
        self._padding = np.zeros(size - _values(own, slots), np.float32)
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
        return self._flatten(observation, info), info

    def step(self, action: SupportsIndex) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        """As the env's own, with a flat observation."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._flatten(observation, info), reward, terminated, truncated, info

    def _flatten(self, observation: Observation, info: dict[str, Any]) -> Observation:
        return {
            "observations": np.concatenate([*(observation[name].ravel() for name in _LAYERS), self._padding]),
            "action_mask": info["action_mask"].astype(np.float32),
        }


def unflatten(flat: _Array) -> dict[str, _Array]:
    """The three layers in the `"observations"` of `FlatObservation`: arrays or tensors, batched or not."""
    values: Any = flat
    *batch, length = values.shape
    for own in _LAYOUTS:
        if slots := _slots(own, length):
            layers, start = {}, 0
            for name in _LAYERS:
                shape = own.shapes(slots)[name]
                layers[name] = values[..., start : start + math.prod(shape)].reshape(*batch, *shape)
                start += math.prod(shape)
            return layers
    raise UsageError(
        f"no flat observation has {length} values", 'pass the "observations" that FlatObservation gives'
    )


def _values(own: layout.Layout, slots: int) -> int:
    return sum(map(math.prod, own.shapes(slots).values()))


def _length(own: layout.Layout, slots: int) -> int:
    """That of the flat array, which no earlier layout has with any number of slots."""
    length = _values(own, slots)
    while any(_slots(earlier, length) for earlier in _LAYOUTS[: own.version - 1]):
        length += 1
    return length


def _slots(own: layout.Layout, length: int) -> int:
    """How many slots a flat array of this length has in `own`, or 0 if it is none of that layout's."""
    slots = (length - _values(own, 0)) // len(own.element_columns)
    return slots if slots > 0 and _length(own, slots) == length else 0
