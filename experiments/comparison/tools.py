"""The tools that are compared, and the command that starts each."""

import os
import platform
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..throughput.peers import BOMBADIL, Peer
from .processes import HERE, node

GREMLINS = Peer("gremlins.js", "2.2.0", from_npm=True)
POLICIES = ("hybrid", "rules", "model", "random")
LEADER = "hybrid"
"""The tool that the targets are about."""
PLACEHOLDERS = ("url", "seed", "browser", "out")


@dataclass(frozen=True)
class Call:
    """What a tool is given for one run. It is to go on until it is stopped."""

    url: str
    seed: int
    browser: Path
    out: Path
    steps: int | None = None
    confirm_seconds: float = 0.0


@dataclass(frozen=True)
class Tool:
    """One tool of a comparison."""

    name: str
    command: Callable[[Call], list[str]]
    is_ours: bool = False
    """Whether it is `domgym explore`, which counts steps and writes a report. Any other is a peer."""
    package: Peer | None = None
    folder: Path | None = None
    is_default: bool = True


def built_in_tools() -> dict[str, Tool]:
    """Our four policies and the peers, by name."""
    tools = [
        *(explorer(policy, [f"--policy={policy}"]) for policy in POLICIES),
        Tool("bombadil", lambda call: _bombadil(call, is_tuned=True), package=BOMBADIL),
        Tool(
            "bombadil-stock", lambda call: _bombadil(call, is_tuned=False), package=BOMBADIL, is_default=False
        ),
        Tool("gremlins", _gremlins, package=GREMLINS),
        Tool("playwright", lambda call: _player("clicker", call)),
    ]
    return {tool.name: tool for tool in tools}


def explorer(name: str, flags: Sequence[str], folder: Path | None = None) -> Tool:
    """`domgym explore` with `flags`."""

    def command(call: Call) -> list[str]:
        words = [sys.executable, "-m", "domgym", "explore", call.url, "--resume", f"--seed={call.seed}"]
        words += [f"--browser={call.browser}", f"--out={call.out}", "--fail-on=never"]
        words += [f"--confirm-time={max(1, round(call.confirm_seconds * 1000))}ms"]
        return [*words, f"--steps={call.steps}" if call.steps else "--time=1day", *flags]

    return Tool(name, command, is_ours=True, folder=folder)


def shell_tool(name: str, line: str, folder: Path) -> Tool:
    """A shell command, in which each of `PLACEHOLDERS` in braces stands for that part of the call."""

    def command(call: Call) -> list[str]:
        pattern = rf"\{{({'|'.join(PLACEHOLDERS)})\}}"
        return ["sh", "-c", re.sub(pattern, lambda found: shlex.quote(str(getattr(call, found[1]))), line)]

    return Tool(name, command, folder=folder)


def _player(name: str, call: Call) -> list[str]:
    return [*node(f"players/{name}.js"), str(call.browser), call.url, str(call.seed)]


def _gremlins(call: Call) -> list[str]:
    return [*_player("gremlins", call), str(GREMLINS.home.program / "dist" / "gremlins.min.js")]


def _bombadil(call: Call, is_tuned: bool) -> list[str]:
    processor = "arm64" if platform.machine() == "aarch64" else "x64"
    program = BOMBADIL.home.program / "binaries" / f"bombadil-linux-{processor}"
    words = ["env", f"CHROME={call.browser}", "RUST_LOG=error", str(program), "browser", "test", call.url]
    # Its own coverage only goes into its trace, so it is spared the time that takes.
    words += [str(HERE / "players" / "bombadil.js"), "--instrument-javascript="] if is_tuned else []
    words += [
        "--headless",
        "--width=1280",
        "--height=800",
        f"--output-path={call.out}",
        "--output-path-overwrite",
    ]
    return [*words, "--no-sandbox"] if os.geteuid() == 0 else words
