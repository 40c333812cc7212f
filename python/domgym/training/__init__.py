"""Masked PPO on domgym's environments, with export to ONNX. It needs the `train` extra."""

import importlib.util
from typing import TYPE_CHECKING

from ..errors import DomGymError
from .settings import Settings

if TYPE_CHECKING:
    from .run import Summary

__all__ = ["Settings", "train"]


def train(settings: Settings) -> "Summary":
    """Train a policy, export it and evaluate it. Progress goes to this package's logger.

    Ctrl-C ends the training early; the model is exported all the same.
    """
    missing = [name for name in ("torch", "onnx", "onnxscript") if importlib.util.find_spec(name) is None]
    if missing:
        raise DomGymError(
            f"training needs packages that are not installed: {', '.join(missing)}",
            "pip install 'domgym[train]'",
        )
    from .run import run

    return run(settings)
