"""Notes which lines of the app's source run: with `sys.monitoring`, or before Python 3.12 with a tracer."""

from __future__ import annotations

import dis
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

LIBRARY_FOLDERS = frozenset({"node_modules", "site-packages", "vendor"})
TOOL_IDS = (4, 3)
"""Those that are reserved for no debugger, coverage tool or profiler."""


class Lines:
    """Each line is noted once, until `forget`. After that it costs nothing under `sys.monitoring`."""

    def __init__(self, sources: list[str], on_load: Callable[[], None]) -> None:
        self._paths = Paths(sources)
        self._on_load = on_load
        self._ran: deque[tuple[str, int]] = deque()
        self._loaded: deque[CodeType] = deque()
        self._monitoring: Any = getattr(sys, "monitoring", None)
        self._tracers: dict[int, Callable[..., Any] | None] = {}
        self._traced: list[CodeType] = []

    def start(self) -> str | None:
        """Begin to note lines, or return why that cannot be done."""
        return self._monitor() if self._monitoring else self._trace()

    def take(self) -> dict[str, dict[str, list[int]]]:
        """The `files` of a report on what has happened since the last."""
        files: dict[str, dict[str, list[int]]] = {}
        for module in _drain(self._loaded):
            files[self._paths[module.co_filename]] = {"lines": sorted(set(_lines_within(module)))}
        for name, line in _drain(self._ran):
            files.setdefault(self._paths[name], {}).setdefault("ran", []).append(line)
        return files

    def discard(self) -> None:
        """Drop what has not been taken."""
        self._ran.clear()
        self._loaded.clear()

    def forget(self) -> None:
        """Note every line again when it next runs."""
        if self._monitoring:
            self._monitoring.restart_events()
        self._tracers.clear()
        self._traced.clear()

    def _enter(self, code: CodeType) -> None:
        if code.co_name == "<module>":
            self._loaded.append(code)
            self._on_load()

    def _monitor(self) -> str | None:
        monitoring, paths, note = self._monitoring, self._paths, self._ran.append
        tool = next((tool for tool in TOOL_IDS if monitoring.get_tool(tool) is None), None)
        if tool is None:
            return "other tools use all of sys.monitoring"

        def on_start(code: CodeType, _offset: int) -> object:
            if paths[code.co_filename]:
                self._enter(code)
                monitoring.set_local_events(tool, code, monitoring.events.LINE)
            return monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> object:
            note((code.co_filename, line))
            return monitoring.DISABLE

        monitoring.use_tool_id(tool, "domgym")
        monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
        monitoring.register_callback(tool, monitoring.events.LINE, on_line)
        monitoring.set_events(tool, monitoring.events.PY_START)
        return None

    def _trace(self) -> str | None:
        if sys.gettrace() is not None:
            return "a debugger or a coverage tool is tracing it already"
        paths, tracers = self._paths, self._tracers

        def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
            code = frame.f_code
            if not paths[code.co_filename]:
                return None
            try:
                return tracers[id(code)]
            except KeyError:
                return self._add_tracer(code)

        threading.settrace(on_call)
        sys.settrace(on_call)
        return None

    def _add_tracer(self, code: CodeType) -> Callable[..., Any]:
        """A tracer for one function, which is traced no more once all its lines have run."""
        left = set(_own_lines(code))
        # The line of a `def` runs where the function is defined.
        if len(left) > 1 and not code.co_name.startswith("<"):
            left.discard(code.co_firstlineno)

        def on_line(frame: FrameType, event: str, _argument: object) -> Any:
            if frame.f_lineno in left and event == "line":
                left.discard(frame.f_lineno)
                self._ran.append((code.co_filename, frame.f_lineno))
                if not left:
                    self._tracers[id(code)] = None
            return on_line

        self._enter(code)
        # While it is kept, no other code gets its id.
        self._traced.append(code)
        self._tracers[id(code)] = on_line
        return on_line


class Paths(dict):  # type: ignore[type-arg]
    """The real path for each file name of code that lies in `source`, and an empty text for any other."""

    def __init__(self, sources: list[str]) -> None:
        super().__init__()
        self._sources = sources

    def __missing__(self, name: str) -> str:
        # A compiled template has its template's name, but other lines.
        path = os.path.realpath(name) if name.endswith(".py") else ""
        self[name] = found = path if any(_is_within(path, source) for source in self._sources) else ""
        return found


def _is_within(path: str, source: str) -> bool:
    if not f"{path}/".startswith(source.rstrip("/") + "/"):
        return False
    parts = path[len(source) :].split("/")
    return not any(part in LIBRARY_FOLDERS or part.startswith(".") for part in parts)


def _own_lines(code: CodeType) -> Iterator[int]:
    return (line for _, line in dis.findlinestarts(code) if line)


def _lines_within(code: CodeType) -> Iterator[int]:
    yield from _own_lines(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _lines_within(constant)


def _drain(queue: deque[Any]) -> Iterator[Any]:
    """Other threads may add to it, or drain it, meanwhile."""
    try:
        for _ in range(len(queue)):
            yield queue.popleft()
    except IndexError:
        return
