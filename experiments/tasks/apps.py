"""The corpus apps that have writes, each with a folder for its tasks."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ..corpus import APPS, running, write_config
from ..corpus.settings import restoring

# Fava is read-only, and the static apps have no server to write to. One TodoMVC stands for browser storage.
NAMES = [name for name, app in APPS.items() if app.data or name in ("tiddlywiki", "todomvc-react")]


@contextlib.contextmanager
def configured(name: str, path: Path) -> Iterator[Path]:
    """Serve a fresh copy of the app, with its settings in the file `path`."""
    with running(name) as copy:
        try:
            yield write_config(copy, path, app=restoring(copy))
        finally:
            path.unlink(missing_ok=True)


@contextlib.contextmanager
def playable(names: list[str], root: Path) -> Iterator[list[str]]:
    """Those apps' folders that have tasks, each with a `domgym.yaml` for a copy that is being served."""
    with contextlib.ExitStack() as stack:
        folders = [root / name for name in names if any((root / name).glob("*.yaml"))]
        yield [str(stack.enter_context(configured(it.name, it / "domgym.yaml")).parent) for it in folders]
