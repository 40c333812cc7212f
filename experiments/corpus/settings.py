"""The settings with which domgym explores a running copy of an app."""

import json
from pathlib import Path
from typing import Any

from .app import HOST, Login
from .serving import RunningApp

LOOPBACK_ONLY = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"
"""A browser flag. The apps' pages name fonts, pictures and scripts of other sites."""


def env_settings(copy: RunningApp, **changes: Any) -> dict[str, Any]:
    """Keyword arguments for `DomGym/Explore-v0`: logged in, and with a browser that reaches only loopback.

    `changes` are further settings. Their `browser_args` are added to the one that is needed here.
    """
    settings: dict[str, Any] = {"url": copy.url}
    if copy.app.login is not None:
        settings["login"] = _login_steps(copy.app.login)
    return settings | changes | {"browser_args": [LOOPBACK_ONLY, *changes.get("browser_args", [])]}


def write_config(copy: RunningApp, path: Path, **changes: Any) -> Path:
    """Write the same settings as a file for `domgym explore --config`, and return its path."""
    # JSON is YAML too, and keeps every text a text.
    lines = (f"{key}: {json.dumps(value)}\n" for key, value in env_settings(copy, **changes).items())
    path.write_text("".join(lines), encoding="utf-8")
    return path


def _login_steps(login: Login) -> dict[str, Any]:
    return {
        "url": login.path,
        "steps": [
            {"type": {"into": login.user_label, "text": login.user}},
            {"type": {"into": login.password_label, "text": login.password}},
            {"click": login.submit_label},
            {"see": login.success_text},
        ],
    }
