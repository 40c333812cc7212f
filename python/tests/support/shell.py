"""Runs the installed `domgym` command, and reads what it wrote."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from support.paths import COMMAND
from support.processes import assert_ended

LIMIT_S = 600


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


def run_domgym(*args: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
    """Run the command in the current folder, for a test that has no `Shell`."""
    return subprocess.run(
        [COMMAND, *args],
        env=os.environ | variables,
        input="",
        capture_output=True,
        text=True,
        timeout=LIMIT_S,
    )


@contextmanager
def demo_shop(*flags: str) -> Iterator[str]:
    """Serve the demo's shop, and give its URL."""
    command = [COMMAND, "demo", "--serve", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd="/") as shop:
        try:
            yield shop.stdout.readline().strip()
        finally:
            shop.terminate()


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
