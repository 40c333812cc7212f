"""Finds files inside other packages without importing them, which is slow and has side effects."""

import importlib.util
import os
from pathlib import Path

from . import _native
from .errors import UsageError


def locate_onnx_runtime() -> None:
    """Tell the core where the `onnxruntime` wheel keeps its library, if it is installed."""
    # ONNX Runtime starts its telemetry as it loads, before any call could turn it off.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    folder = _package_folder("onnxruntime")
    if folder is None:
        return
    for pattern in ("libonnxruntime.so*", "libonnxruntime.*dylib"):
        if libraries := sorted((folder / "capi").glob(pattern)):
            _native.set_runtime_library(libraries[-1])
            return


def miniwob_pages() -> Path:
    """The `html` folder of the `miniwob` package."""
    folder = _package_folder("miniwob")
    if folder is None or not (folder / "html").is_dir():
        raise UsageError(
            "the MiniWoB++ pages come from the `miniwob` package, which is not installed",
            "pip install 'domgym[miniwob]'",
        )
    return folder / "html"


def _package_folder(name: str) -> Path | None:
    spec = importlib.util.find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None
