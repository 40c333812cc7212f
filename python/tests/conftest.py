"""Fixtures shared by the Python tests, which all drive a real Chromium on loopback."""

import signal
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from checking import Till
from commanding import App, Shell

NOTES_PAGE = """
<title>Notes</title>
<form onsubmit="event.preventDefault(); add(this.note.value); this.reset()">
  <label>Note <input name="note" required></label>
  <label>Colour <select><option>red<option>green<option>blue</select></label>
  <button>Add</button>
</form>
<button onclick="add('lucky ' + Math.random().toString(36).slice(2, 8))">Surprise</button>
<button onclick="null.save()">Break</button>
<a href="/about">About</a>
<ul></ul>
<script>
  function add(text) {
    const row = document.querySelector("ul").appendChild(document.createElement("li"));
    const button = row.appendChild(document.createElement("button"));
    button.textContent = "Remove " + text;
    button.onclick = () => row.remove();
  }
</script>
"""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Keep tests that share a slow fixture in one process: those of a file, and all that read the demo."""
    for item in items:
        group = "demo" if "demo" in getattr(item, "fixturenames", ()) else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def serve() -> Iterator[Callable[[dict[str, str]], str]]:
    """`serve({"/": html, ...})` serves those pages on a port of their own, and returns the URL of `/`."""
    servers = []

    def start(pages: dict[str, str]) -> str:
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                page = pages.get(self.path.partition("?")[0])
                body = f"<!doctype html>{page or 'Not found'}".encode()
                self.send_response(404 if page is None else 200)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: object) -> None:
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}/"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="session")
def notes_url(serve: Callable[[dict[str, str]], str]) -> str:
    """A small app with a form, a select, randomness, a second page, and a button that throws."""
    return serve({"/": NOTES_PAGE, "/about": '<title>About</title><a href="/">Back to the notes</a>'})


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
    """A shell in whose folder `run` is one whole run of the demo, which takes too long to repeat."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        shell = Shell(Path(folder).resolve())
        (shell.folder / "domgym.yaml").write_text("about: another app")
        process = shell.start("demo", "--out=run", "--time=1h", "--confirm-time=1h")
        try:
            run = shell.finish(process)
        finally:
            process.kill()
        assert run.returncode == 0, run.stderr
        yield shell


@pytest.fixture
def app() -> Iterator[App]:
    app = App()
    threading.Thread(target=app.serve_forever, args=(0.02,), daemon=True).start()
    yield app
    app.stop()


@pytest.fixture
def till(shell: Shell) -> Iterator[Till]:
    with Till(shell.folder) as till:
        yield till
        till.shutdown()
