"""Finds, ends and waits for the processes that a test started."""

import contextlib
import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path


def descendants(root: int | None = None, marked: str | None = None) -> set[int]:
    """The living processes below `root`, by default below this one, with `marked` in their command."""
    parents = _living()
    found, frontier = set(), {root or os.getpid()}
    while frontier := {pid for pid, parent in parents.items() if parent in frontier}:
        found |= frontier
    return found if marked is None else {pid for pid in found if marked in _command(pid)}


def assert_ended(pids: set[int]) -> None:
    """Fail unless all of `pids` end soon. A browser's helpers outlive it by a moment."""
    deadline = time.monotonic() + 20
    while (alive := {pid for pid in pids if _parent(pid) is not None}) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not alive, f"still running: {alive}"


def kill(pids: set[int]) -> None:
    """Kill processes that this test started."""
    assert pids
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    assert_ended(pids)


@contextlib.contextmanager
def no_process_left() -> Iterator[None]:
    """Fail if the block leaves a process behind."""
    before = descendants()
    yield
    assert_ended(descendants() - before)


def _command(pid: int) -> str:
    try:
        return Path(f"/proc/{pid}/cmdline").read_text()
    except OSError:
        return ""


def _living() -> dict[int, int]:
    """The parent of each process that is not a zombie."""
    pids = (int(folder.name) for folder in Path("/proc").glob("[0-9]*"))
    return {pid: parent for pid in pids if (parent := _parent(pid)) is not None}


def _parent(pid: int) -> int | None:
    """None if the process has ended."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[:2]
    except OSError:
        return None
    return None if state == b"Z" else int(parent)
