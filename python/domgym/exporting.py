"""`domgym.export`: a network of your own as one ONNX file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium

from . import layout
from .envs import BrowserEnv, ExploreEnv
from .errors import UsageError

if TYPE_CHECKING:
    from torch import nn

CARRIED = ("slots", "verbs", "without", "extent", "canvas_grid")
"""The settings that change what a model sees or may do."""


def export(
    module: "nn.Module",
    path: str | os.PathLike[str],
    env: gymnasium.Env[Any, Any]
    | gymnasium.vector.VectorEnv[Any, Any, Any]
    | Mapping[str, Any]
    | None = None,
) -> float:
    """Write `module` as a model for `Policy`, `explore` and `eval`. It needs the `train` extra.

    `module(elements, page, history)` takes a batch and returns the logits, or the logits and a value.
    One with an attribute `state_size` is recurrent: it takes a fourth argument, `[batch, state_size]`,
    which is 0 when an episode begins, and returns the next state last.

    Args:
        module: Its layout is its attribute `layout`, the env's, or the one that it runs on.
        path: The file to write.
        env: The env that it was trained in, or that env's settings. The model then carries them.

    Returns:
        The largest difference between the file's logits in ONNX Runtime and the module's in PyTorch.

    Raises:
        UsageError: The module does not keep that contract.
        ModelError: It cannot be converted, or the difference is above 1e-4. No file is then written.
    """
    from .training import _require_packages

    _require_packages()
    from .training import export as exporter
    from .training.own_network import OwnNetwork, layout_of

    settings = _settings_of(env)
    named = layout_of(module, settings.get("layout"))
    layouts = [named] if named else [layout.get(version) for version in range(layout.LATEST.version, 0, -1)]
    # It refuses a wrong setting.
    slots = ExploreEnv("localhost", **{**carried(settings), "layout": layouts[0].version}).config["slots"]
    errors = []
    for one in layouts:
        network = exporter.copy_of(OwnNetwork(module, one, slots))
        try:
            network.check()
        except UsageError as error:
            errors.append(error)
            continue
        try:
            network.check(slots + 1)
        except UsageError:
            settings["slots"] = slots
        return exporter.export(network, Path(path), settings=settings)
    raise errors[0]


def carried(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `settings` that a model carries."""
    own = {key: settings[key] for key in CARRIED if settings.get(key) not in (None, [], ())}
    return {
        key: [it] if key in ("verbs", "without") and isinstance(it, str) else it for key, it in own.items()
    }


def _settings_of(env: object) -> dict[str, Any]:
    if env is None or isinstance(env, Mapping):
        return dict(env or {})
    inner = getattr(env, "unwrapped", env)
    inner = getattr(inner, "envs", [inner])[0]
    if not isinstance(inner := getattr(inner, "unwrapped", inner), BrowserEnv):
        raise UsageError(f"env is {env!r}, but must be a domgym env or a dictionary of settings")
    return inner.config
