"""Runs the installed `domgym` command against a small app that a test can change."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from support import assert_ended

COMMAND = Path(sys.executable).with_name("domgym")
LIMIT_S = 600
COUNTER = "<button onclick=more()>More</button><p id=n>0</p><script>more = () => n.textContent++</script>"
BROKEN = COUNTER + "<button onclick='null.save()'>Save</button>"


class Shell:
    """Runs the command in a folder of its own, and knows which processes belong to it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.started: list[subprocess.Popen[str]] = []

    def start(
        self, *args: str, stdout: int = subprocess.PIPE, variables: dict[str, str] | None = None
    ) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [COMMAND, *args],
            cwd=self.folder,
            env=os.environ | {"TMPDIR": str(self.folder)} | (variables or {}),
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
        )
        self.started.append(process)
        return process

    def finish(self, process: subprocess.Popen[str]) -> subprocess.CompletedProcess[str]:
        """Wait for the only command that is running, which must leave no process behind."""
        completed = self.complete(process)
        assert_ended(self.processes())
        return completed

    def complete(self, process: subprocess.Popen[str]) -> subprocess.CompletedProcess[str]:
        stdout, stderr = process.communicate(timeout=LIMIT_S)
        assert "Traceback" not in stderr
        assert "panicked" not in stderr
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run(self, *args: str, **variables: str) -> subprocess.CompletedProcess[str]:
        return self.finish(self.start(*args, variables=variables))

    def explore(self, url: str, *args: str, steps: int = 40) -> subprocess.CompletedProcess[str]:
        return self.run("explore", url, "--out=run", "--seed=1", f"--steps={steps}", *args)

    def start_exploring(self, url: str, budget: str = "--time=10m") -> subprocess.Popen[str]:
        """Start a run, and return once it has taken a step."""
        process = self.start("explore", url, "--out=run", "--seed=1", budget)
        self.await_steps(1)
        return process

    def await_steps(self, count: int) -> None:
        wait_until(lambda: len(self.steps()) >= count)

    def report(self, out: str = "run") -> Any:
        return json.loads((self.folder / out / "report.json").read_text())

    def steps(self, out: str = "run") -> list[Any]:
        log = self.folder / out / "steps.jsonl"
        whole_lines = log.read_bytes().split(b"\n")[:-1] if log.exists() else []
        return [json.loads(line) for line in whole_lines]

    def processes(self) -> set[int]:
        """Those that work in the folder, or name it, as a browser does with its profile."""
        found = set()
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                named = bytes(self.folder) in (entry / "cmdline").read_bytes()
                if named or (entry / "cwd").readlink() == self.folder:
                    found.add(int(entry.name))
        return found


class App(ThreadingHTTPServer):
    """Serves `pages`, and `html` at any other path. It answers `/status/N` with that status.

    Its data is a file: a POST makes it, and `/data` fails while it is there.
    """

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.html = COUNTER
        self.pages: dict[str, str] = {}
        self.data = Path("/no/such/file")
        self.requests: list[str] = []
        self.once = ""  # Added to the first page served only.
        self.url = f"http://127.0.0.1:{self.server_port}/"

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: App

    def do_GET(self) -> None:
        app = self.server
        app.requests.append(self.path)
        page = f"<!doctype html><title>App</title>{app.pages.get(self.path, app.html)}{app.once}"
        app.once = ""
        status = int(self.path[8:]) if self.path.startswith("/status/") else 200
        with suppress(ConnectionError):
            self.send_response(500 if self.path == "/data" and app.data.exists() else status)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(page.encode())

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length") or 0))
        if self.path == "/create":
            self.server.data.touch()
        self.do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def wait_until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + LIMIT_S
    while not holds():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def assert_refused(run: subprocess.CompletedProcess[str], code: int, *words: str) -> None:
    """One `error:` line that has `words`, at most a `hint:` after it, and nothing else."""
    error, *rest = run.stderr.splitlines()
    assert (run.returncode, run.stdout) == (code, ""), run.stderr
    assert error.startswith("error: ")
    assert [word for word in words if word not in error] == [], error
    assert [line[:6] for line in rest] in ([], ["hint: "])
