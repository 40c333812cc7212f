"""The apps on which tools are compared: those of the corpus, and the user's own."""

import contextlib
import functools
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from .. import corpus
from ..corpus.app import HOST
from ..corpus.installing import install
from ..corpus.ports import reserved
from ..corpus.process import START_SECONDS, Server
from ..corpus.sources import has_source, source_of
from ..corpus.tools import tail
from .errors import ComparisonError
from .server_lines import ServerLines


@dataclass(frozen=True)
class Login:
    """A login page, what to type there, the name of its button, and a text that then shows."""

    path: str
    user: str
    password: str
    submit: str
    see: str


@dataclass(frozen=True)
class App:
    """One app of a comparison."""

    name: str
    is_test: bool
    has_server: bool
    path: str
    serve: Callable[[], AbstractContextManager[int]]
    """Serves it with fresh data, and gives the port."""
    login: Login | None = None
    install: Callable[[], None] = lambda: None
    data: Callable[[int], Sequence[str]] = lambda port: ()
    """The value of `app.data` for the copy that is served at a port."""
    lines: Callable[[int], ServerLines | None] = lambda port: None
    """The server's lines of that copy, if they are measured."""


def corpus_apps() -> dict[str, App]:
    """The corpus, by name."""
    return {name: of_corpus(app) for name, app in corpus.APPS.items()}


@contextlib.contextmanager
def serve_own(start: str, reset: str | None, folder: Path, path: str) -> Iterator[int]:
    """Run the shell commands of a user's app, in which `{port}` stands for a free port."""
    with reserved(None) as port, tempfile.TemporaryDirectory() as scratch:
        if reset:
            _reset(reset.replace("{port}", str(port)), folder)
        server = Server(["sh", "-c", start.replace("{port}", str(port))], port, folder, Path(scratch, "log"))
        try:
            server.wait_until_ready(f"http://{HOST}:{port}{path}")
            yield port
        finally:
            server.stop()


def _reset(command: str, folder: Path) -> None:
    try:
        subprocess.run(
            command, shell=True, cwd=folder, input=b"", capture_output=True, timeout=START_SECONDS, check=True
        )
    except subprocess.TimeoutExpired:
        raise ComparisonError(f"`{command}` took more than {START_SECONDS:.0f} s") from None
    except subprocess.CalledProcessError as error:
        output = tail((error.stdout + error.stderr).decode(errors="replace"))
        raise ComparisonError(f"`{command}` exited with {error.returncode}:\n{output}") from None


def of_corpus(app: corpus.App) -> App:
    """An app that one of the corpus's recipes installs."""
    data: dict[int, list[str]] = {}
    lines: dict[int, ServerLines | None] = {}

    @contextlib.contextmanager
    def serve() -> Iterator[int]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as reports:
            own = ServerLines(source_of(app), Path(reports)) if has_source(app) else None
            variables = [f"{name}={value}" for name, value in own.variables.items()] if own else []
            with corpus.running(app.with_command(lambda words: ["env", *variables, *words])) as copy:
                data[copy.port], lines[copy.port] = corpus.data_of(copy), own
                yield copy.port

    login = None
    if known := app.login:
        login = Login(known.path, known.user, known.password, known.submit_label, known.success_text)
    is_test, installs = app.split == "test", functools.partial(install, app)
    return App(
        app.name, is_test, app.has_server, app.start_path, serve, login, installs, data.__getitem__, lines.get
    )
