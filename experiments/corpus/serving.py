"""A running copy of an app, with data of its own."""

import contextlib
import shutil
import threading
from collections.abc import Iterator

from .app import CACHE, HOST, App
from .catalog import find
from .installing import install
from .ports import accepting_resets, reserved
from .process import Server


class RunningApp:
    """An app that is being served. Get one from `running`."""

    def __init__(self, app: App, port: int) -> None:
        self.app = app
        self.port = port
        self.origin = f"http://{HOST}:{port}"
        self.url = self.origin + app.start_path
        self.folder = CACHE / "copies" / str(port)
        self.log = self.folder.with_suffix(".log")
        self._server: Server | None = None
        self._lock = threading.Lock()

    def reset(self) -> None:
        """Put the server back to its seeded state, and return when the start page loads again.

        This ends logins too. What the browser has stored is the caller's to clear.
        """
        with self._lock:
            if self._server is None or self.app.has_server:
                # A restart, since servers cache data in memory and may be in the middle of a write.
                self._discard()
                shutil.copytree(self.app.home.seed, self.folder, symlinks=True)
                self.log.write_bytes(b"")
                command = self.app.recipe.command(self.app.home, str(self.port))
                self._server = Server(command, self.port, self.folder, self.log)
            self._server.wait_until_ready(self.url)

    def raise_if_ended(self) -> None:
        """Fail, with the end of the log, if the server has died."""
        with self._lock:
            if self._server is not None:
                self._server.raise_if_ended()

    def _discard(self) -> None:
        if self._server is not None:
            self._server.stop()
            self._server = None
        if self.folder.exists():
            shutil.rmtree(self.folder)


@contextlib.contextmanager
def running(app: str | App, port: int | None = None) -> Iterator[RunningApp]:
    """Serve a freshly seeded copy of an app on `port` or a free one, installing it first if needed."""
    app = find(app) if isinstance(app, str) else app
    install(app)
    with reserved(port) as chosen:
        copy = RunningApp(app, chosen)
        try:
            copy.reset()
            with accepting_resets(app.name, chosen, copy.reset):
                yield copy
        finally:
            copy._discard()
