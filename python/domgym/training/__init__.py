"""Masked PPO on domgym's environments, with export to ONNX. It needs the `train` extra."""

import importlib.util
from typing import TYPE_CHECKING

from .. import _native
from ..envs import as_json
from ..errors import DomGymError
from .resuming import resumed
from .settings import Settings

if TYPE_CHECKING:
    from .run import Summary

__all__ = ["Settings", "train"]


def train(settings: Settings) -> "Summary":
    """Train a policy, export it and evaluate it. Progress goes to this package's logger.

    The layout is `settings.env["layout"]`, or that of the model to start from or the episodes to imitate, or
    else 1, as in the envs that end in `-v0`.

    Ctrl-C, SIGTERM and SIGHUP end the training early; the model is exported all the same.
    """
    return _train(resumed(settings.given()) if settings.resume else settings, default_layout=1)


def _train(settings: Settings, default_layout: int) -> "Summary":
    _native.require_outside_data(settings.out, as_json({"app": settings.env.get("app")}))
    _require_packages(*["ray"] * (settings.ray is not None))
    from .run import run

    return run(settings, default_layout)


def _require_packages(*more: str) -> None:
    needed = ["torch", "onnx", "onnxscript", "tensorboard", "tqdm", *more]
    if missing := [name for name in needed if importlib.util.find_spec(name) is None]:
        raise DomGymError(
            f"training needs packages that are not installed: {', '.join(missing)}",
            f"pip install 'domgym[train{',ray' if 'ray' in missing else ''}]'",
        )
