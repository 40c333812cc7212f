"""The settings with which domgym explores a running copy of an app."""

import contextlib
import json
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .app import HOST, App, Login
from .catalog import find
from .installing import install
from .process import environment
from .serving import RunningApp

LOOPBACK_ONLY = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"
"""A browser flag. The apps' pages name fonts, pictures and scripts of other sites."""

_RESET = "import sys, experiments.corpus.ports as p; p.request_reset(sys.argv[1], int(sys.argv[2]))"


def env_settings(copy: RunningApp, **changes: Any) -> dict[str, Any]:
    """Keyword arguments for `DomGym/Explore-v1`: logged in, and with a browser that reaches only loopback.

    `changes` are further settings. Their `browser_args` are added to the one that is needed here.
    """
    return _settings(copy.app, copy.url, changes)


def data_of(copy: RunningApp) -> list[str]:
    """The value of `app.data` for a copy that is already being served. Do not `reset` it meanwhile."""
    return [str(copy.folder / path) for path in copy.app.data]


def restoring(copy: RunningApp) -> dict[str, Any]:
    """The `app` settings with which each episode and each replay begins with the seeded data."""
    if copy.app.data:
        return {"data": data_of(copy)}
    if not copy.app.has_server:
        return {"reset": "true"}
    reset = shlex.join([sys.executable, "-c", _RESET, copy.app.name, str(copy.port)])
    return {"reset": reset, "folder": str(Path(__file__).parents[2]), "timeout": 300}


@contextlib.contextmanager
def self_started(
    name: str | App, workers: int = 1, source: Sequence[str] = (), mail: bool = False, **changes: Any
) -> Iterator[dict[str, Any]]:
    """Settings with which domgym itself starts the app and restores its data, in a copy for each worker.

    With `source` it is measured, and so keeps the environment that domgym gives it.
    With `mail`, Roundup and the Django sites send theirs to domgym.
    """
    app = find(name) if isinstance(name, str) else name
    install(app)
    with tempfile.TemporaryDirectory(prefix="domgym-corpus-") as folder:
        for worker in range(workers):
            shutil.copytree(app.home.seed, Path(folder, str(worker)), symlinks=True)
        own = Path(folder, "{worker}")
        variables = [f"{key}={value}" for key, value in environment(own).items()]
        command = shlex.join(
            [
                "env",
                *([] if source else ["-i"]),
                *variables,
                *app.recipe.command(app.home, "{port}"),
                *["{mail_port}"] * mail,
            ]
        )
        start = f"cd {shlex.quote(str(own))} && exec {command}"
        settings: dict[str, Any] = {
            "start": start,
            "data": [str(own / path) for path in app.data],
            "folder": folder,
        }
        settings |= {"source": list(source)} if source else {}
        settings |= {"mail": True} if mail else {}
        yield _settings(app, f"http://{HOST}:{{port}}{app.start_path}", {"app": settings} | changes)


def write_config(copy: RunningApp, path: Path, **changes: Any) -> Path:
    """Write the same settings as a file for `domgym explore --config`, and return its path."""
    # JSON is YAML too, and keeps every text a text.
    lines = (f"{key}: {json.dumps(value)}\n" for key, value in env_settings(copy, **changes).items())
    path.write_text("".join(lines), encoding="utf-8")
    return path


def _settings(app: App, url: str, changes: dict[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {"url": url}
    if app.login is not None:
        settings["login"] = _login_steps(app.login)
    return settings | changes | {"browser_args": [LOOPBACK_ONLY, *changes.get("browser_args", [])]}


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
