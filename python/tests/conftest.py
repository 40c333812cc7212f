"""Fixtures shared by the Python tests, which all drive a real Chromium on loopback."""

import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.apps.basic import NOTES, App
from support.apps.checkout import Checkout
from support.paths import ROOT
from support.server import Server
from support.shell import Shell


def pytest_configure() -> None:
    """Where bytecode is turned off, as in many CI images, keep it in a cache of our own.

    uv installs none, so each process that a test starts would spend seconds on compiling PyTorch.
    """
    if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
        sys.dont_write_bytecode = False
        sys.pycache_prefix = os.environ["PYTHONPYCACHEPREFIX"] = str(ROOT / ".pytest_cache" / "bytecode")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Plan a parallel run so that no fixture is made twice, and no long test is left for the end.

    xdist starts with the groups, and hands out the other tests one by one, in this order.
    """
    for item in items:
        # pytest has no public way to ask for the scope of a test's fixtures.
        fixtures = item._fixtureinfo.name2fixturedefs
        if "demo" in fixtures:
            item.add_marker(pytest.mark.xdist_group("demo"))
        elif any(definitions[-1].scope == "module" for definitions in fixtures.values()):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}-{item.path.stem}"))
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


@pytest.fixture(scope="session", autouse=True)
def own_backups(tmp_path_factory: pytest.TempPathFactory) -> None:
    """Keep the originals of `app.data` out of the home folder."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture
def serve() -> Iterator[Callable[..., str]]:
    """`serve({"/": html, ...})` starts a `Server` with those arguments, and returns its URL."""
    with ExitStack() as servers:
        yield lambda *args, **keywords: servers.enter_context(Server(*args, **keywords)).url


@pytest.fixture(scope="session")
def notes_url() -> Iterator[str]:
    """A small app with a form, a select, randomness, a second page, and a button that throws."""
    with Server({"/": NOTES, "/about": '<title>About</title><a href="/">Back to the notes</a>'}) as server:
        yield server.url


@pytest.fixture
def silent_url() -> Iterator[str]:
    """An address that refuses connections. The port stays bound, so nothing else can take it."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}/"


@pytest.fixture
def signals_work() -> Iterator[None]:
    """A shell's background jobs ignore SIGINT, and nohup's SIGHUP, which their children would inherit."""
    interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)
    hang_up = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGHUP, hang_up)


@pytest.fixture
def shell() -> Iterator[Shell]:
    # Not `tmp_path`: Chromium makes a socket in TMPDIR, and a socket's path must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        shell = Shell(Path(folder).resolve())
        yield shell
        for process in shell.started:
            if process.poll() is None:
                process.kill()
                process.communicate()


@pytest.fixture(scope="session")
def demo() -> Iterator[Shell]:
    """A shell in whose folder `run` is a demo with no experiments, which takes too long to repeat."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        shell = Shell(Path(folder).resolve())
        (shell.folder / "domgym.yaml").write_text("about: another app")
        process = shell.start("demo", "--no-experiments", "--out=run", "--time=1h", "--confirm-time=1h")
        try:
            run = shell.finish(process)
        finally:
            process.kill()
        assert run.returncode == 0, run.stderr
        yield shell


@pytest.fixture
def app() -> Iterator[App]:
    with App() as app:
        yield app


@pytest.fixture
def checkout(shell: Shell) -> Iterator[Checkout]:
    with Checkout(shell.folder) as checkout:
        yield checkout
