"""What is stored beside a result so that it can be repeated: settings without their secrets, and versions."""

import contextlib
import importlib.metadata
import json
import platform
from collections.abc import Mapping
from typing import Any

from . import _native
from ._definitions import name_of
from .envs import as_json

MASK = "[secret]"

_PACKAGES = ("gymnasium", "miniwob", "numpy", "onnxruntime")


def versions(layout: int, *more: str) -> dict[str, str]:
    """Of domgym, the observation layout, Python, and the installed packages that results depend on."""
    found = {"domgym": _native.VERSION, "layout": str(layout), "python": platform.python_version()}
    for package in (*_PACKAGES, *more):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[package] = importlib.metadata.version(package)
    return found


def redacted(settings: Mapping[str, Any]) -> dict[str, Any]:
    """An env's settings as plain data, with `MASK` wherever a password or the like was."""
    if (state := settings.get("state")) is not None:
        return redacted({key: value for key, value in settings.items() if key != "state"}) | {
            "state": name_of(state)
        }
    given = json.loads(as_json(dict(settings)))
    every = json.loads(_native.redacted(json.dumps(given)))

    def shown(key: str) -> Any:
        # Weights are laid over defaults that differ from env to env.
        value = given[key] if key == "reward" else every.get(key)
        lost_a_password = json.dumps(value).count("@") < json.dumps(given[key]).count("@")
        return MASK if lost_a_password else value

    return {key: shown(key) for key in given}


def redacted_address(url: str) -> str:
    """`url` without the password or token in it."""
    return str(json.loads(_native.redacted(as_json({"url": url})))["url"])
