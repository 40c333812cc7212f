"""Follows each tutorial of docs/guide in an empty folder, as a reader would.

Every code block of a tutorial is one of these:

- `title="NAME"` after the language: a file, which is saved under that name.
- `console`: commands after `$ `, each followed by lines that it must print. A command must exit with 0,
  unless `$ echo $?` follows it and shows another code. `...` stands for any text.
- `console background`: a server for a second terminal, which runs until the tutorial ends.

Numbers and ids in the output may differ from those shown, since times and ports do.
"""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[3]
# Installing would build the project again, and the tests already run in an installation.
TUTORIALS = sorted(page for page in (ROOT / "docs/guide").glob("*.md") if page.name != "install.md")
SECONDS_PER_COMMAND = 600


@dataclass
class Command:
    line: str
    output: list[str] = field(default_factory=list)
    exit_code: int = 0


def parse_commands(block: str) -> list[Command]:
    commands: list[Command] = []
    lines = iter(block.replace("\\\n", " ").splitlines())
    for line in lines:
        if line == "$ echo $?":
            commands[-1].exit_code = int(next(lines))
        elif line.startswith("$ "):
            commands.append(Command(line.removeprefix("$ ")))
        elif line.strip():
            commands[-1].output.append(line)
    return commands


def missing_lines(shown: list[str], printed: str) -> list[str]:
    """The lines that the tutorial shows and the command did not print."""

    def normalize(line: str) -> str:
        return " ".join(re.sub(r"-?\w*\d([\w.,]*\w)?", "#", re.sub("-{2,}", "--", line)).split())

    lines = [normalize(line) for line in printed.splitlines()]
    patterns = {line: ".*".join(map(re.escape, normalize(line).split("..."))) for line in shown}
    return [line for line in shown if not any(re.fullmatch(patterns[line], other) for other in lines)]


def with_free_ports(text: str) -> str:
    """Replaces the ports 8000 and 8001, so that tutorials can run side by side."""
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        ports = {"8000": first.getsockname()[1], "8001": second.getsockname()[1]}
    return re.sub(r"\b800[01]\b", lambda match: str(ports[match[0]]), text)


class Terminal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        # The installation guide has the reader set DOMGYM_SOURCE.
        self.variables = {**os.environ, "PATH": path, "DOMGYM_SOURCE": str(ROOT)}

    def run(self, command: Command) -> None:
        if assignment := re.fullmatch(r"export (\w+)=(\S+)", command.line):
            self.variables[assignment[1]] = assignment[2]
            return
        with self._start(command) as (process, log):
            exit_code = process.wait(SECONDS_PER_COMMAND)
            printed = log.read_text()
        print(f"$ {command.line}\n{printed}")
        assert exit_code == command.exit_code, command.line
        assert missing_lines(command.output, printed) == [], command.line

    @contextlib.contextmanager
    def serve(self, command: Command) -> Iterator[None]:
        """Starts a server, and waits until it has printed what the tutorial shows."""
        with self._start(command) as (process, log):
            deadline = time.monotonic() + SECONDS_PER_COMMAND
            while missing_lines(command.output, log.read_text()):
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield

    @contextlib.contextmanager
    def _start(self, command: Command) -> Iterator[tuple[subprocess.Popen[bytes], Path]]:
        with tempfile.NamedTemporaryFile() as log:
            process = subprocess.Popen(
                ["bash", "-o", "pipefail", "-c", command.line],
                cwd=self.folder,
                env=self.variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            try:
                yield process, Path(log.name)
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()


@pytest.mark.long
@pytest.mark.parametrize("tutorial", TUTORIALS, ids=lambda page: page.stem)
def test_tutorial(tutorial: Path, tmp_path: Path) -> None:
    tokens = MarkdownIt().parse(with_free_ports(tutorial.read_text(encoding="utf-8")))
    blocks = [token for token in tokens if token.type == "fence"]
    assert any(block.info == "console" for block in blocks)
    terminal = Terminal(tmp_path)
    with contextlib.ExitStack() as servers:
        for block in blocks:
            if title := re.fullmatch(r'\w+ title="(.+)"', block.info):
                file = tmp_path / title[1]
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(block.content, encoding="utf-8")
            elif block.info == "console background":
                (command,) = parse_commands(block.content)
                servers.enter_context(terminal.serve(command))
            else:
                assert block.info == "console", f"this block is neither a file nor run:\n{block.content}"
                for command in parse_commands(block.content):
                    terminal.run(command)


def test_output_may_differ_in_numbers_but_not_in_words() -> None:
    shown = ["fixed  8bbd3c55258c  exception: ...", "Explored  40 steps, 2.0 s"]
    assert missing_lines(shown, "Explored 9 steps, 11.5 s\nfixed 07af exception: TypeError") == []
    assert missing_lines(shown, "still there 07af exception: TypeError") == shown
