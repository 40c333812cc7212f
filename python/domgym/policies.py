"""Policies that run in the Rust core, with no need for PyTorch."""

import json
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from .envs import BrowserEnv
from .errors import UsageError
from .layout import Layout
from .layout import get as get_layout

POLICY_NAMES = ("hybrid", "model", "rules", "random")

_Floats = NDArray[np.float32]
_ONE_AT_A_TIME = "pass the observation and mask of one env, as reset() and step() return them"


class Policy:
    """An ONNX model that picks actions from observations. It pickles as its name and seed.

    A recurrent model remembers each observation that `act` or `logits` is given, so it follows one env.

    Args:
        model: The name of a shipped model, such as `"explorer-v1"`, or the path of an ONNX file.
        seed: Seeds the sampling; a fresh one if left out.

    Raises:
        ModelError: The model is missing, broken or made for another observation layout.
    """

    def __init__(self, model: str | os.PathLike[str], seed: int | None = None) -> None:
        self._arguments = (os.fspath(model), _seed(seed))
        self._core = _native.Policy(*self._arguments)

    @classmethod
    def load(cls, model: str | os.PathLike[str], seed: int | None = None) -> Self:
        """Load a shipped model by its name, or an ONNX file."""
        return cls(model, seed)

    @property
    def layout(self) -> Layout:
        """The layout of the observations that it reads."""
        return get_layout(self._core.layout)

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of the env that it was trained in, as `gymnasium.make` takes them."""
        own = json.loads(self._core.settings())
        return {"layout": self.layout.version} | {
            key: value for key, value in own.items() if value is not None
        }

    def reset(self) -> None:
        """Make a recurrent model forget its episode. An observation with an empty `history` does so too."""
        self._core.reset()

    def act(self, observation: Mapping[str, ArrayLike], mask: ArrayLike, deterministic: bool = False) -> int:
        """Sample one of the actions that `mask` allows, or take the likeliest if `deterministic`."""
        mask = np.ascontiguousarray(mask, dtype=np.int8)
        if mask.ndim != 1:
            raise UsageError(f"the mask has the shape {mask.shape}", _ONE_AT_A_TIME)
        return self._core.act(*_layers(observation), mask, deterministic)

    def logits(self, observation: Mapping[str, ArrayLike]) -> NDArray[np.float32]:
        """The model's score for each action, unmasked. The actions of empty slots get `-inf`."""
        return self._core.logits(*_layers(observation))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments


@dataclass(frozen=True, slots=True)
class Decision:
    """An action, and who chose it why.

    Attributes:
        action: What to pass to `env.step`.
        source: Who chose it.
        confidence: From 0 to 1: the rule's confidence, or the probability that the model gave it.
        reason: The same in words.
    """

    action: int
    source: Literal["rule", "model", "random"]
    confidence: float
    reason: str


class Hybrid:
    """Rules where they are confident, and a model elsewhere. It pickles as its arguments.

    It learns which rules work from the env's history, so give each env its own.

    Args:
        rules: A rules file, or `None` for the built-in rules.
        model: The name of a shipped model, or the path of an ONNX file. By default it is `explorer` for an
            env of layout 1, and `explorer-v1` for one of layout 2.
        threshold: The confidence, from 0 to 1, at which a rule acts.
        seed: Seeds the sampling; a fresh one if left out.

    Raises:
        RulesError: The rules file is missing or broken.
        ModelError: The model is missing, broken or made for another observation layout.
    """

    def __init__(
        self,
        rules: str | os.PathLike[str] | None = None,
        model: str | os.PathLike[str] | None = None,
        threshold: float = _native.DEFAULT_THRESHOLD,
        seed: int | None = None,
    ) -> None:
        rules = None if rules is None else os.fspath(rules)
        self._arguments = (rules, None if model is None else os.fspath(model), threshold, _seed(seed))
        self._cores: dict[str, _native.Hybrid] = {}
        # So that a wrong argument is refused here.
        self._core_for(1)

    def decide(self, env: gymnasium.Env[Any, Any]) -> Decision:
        """Choose the next action for `env`, which may be wrapped. It does not take the action."""
        inner = getattr(env, "unwrapped", env)
        if not isinstance(inner, BrowserEnv):
            raise UsageError(
                f"decide() takes one domgym env, not {type(inner).__name__}",
                "rules read the page itself, so pass the env and not its observation",
            )
        return Decision(*self._core_for(inner.layout.version).decide(inner._core))

    def _core_for(self, layout: int) -> _native.Hybrid:
        rules, model, threshold, seed = self._arguments
        model = shipped_model("explorer", layout) if model is None else model
        if model not in self._cores:
            self._cores[model] = _native.Hybrid(rules, model, threshold, seed)
        return self._cores[model]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments


def shipped_model(family: Literal["explorer", "search", "miniwob"], layout: int) -> str:
    """The name of the shipped model that reads the layout with this version."""
    return family if layout == 1 else f"{family}-v{layout - 1}"


def _layers(observation: Mapping[str, ArrayLike]) -> tuple[_Floats, _Floats, _Floats]:
    def layer(name: str, dimensions: int) -> _Floats:
        if not isinstance(observation, Mapping) or name not in observation:
            raise UsageError(f"the observation is not a dict with the key {name!r}", _ONE_AT_A_TIME)
        array = np.asarray(observation[name], dtype=np.float32)
        if array.ndim != dimensions:
            raise UsageError(f"the observation's {name!r} has the shape {array.shape}", _ONE_AT_A_TIME)
        return array

    return layer("elements", 2), layer("page", 1), layer("history", 2)


def _seed(seed: int | None) -> int:
    return secrets.randbits(64) if seed is None else int(seed) % 2**64
