"""Notices the exceptions that a server logs as errors, prints, or does not catch."""

from __future__ import annotations

import functools
import logging
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import FrameType
from typing import Any

HANG_UPS = (BrokenPipeError, ConnectionAbortedError, ConnectionResetError)
"""What a server sees when the browser leaves a page that is still loading."""
MOST_FRAMES = 200
MARK = "_domgym_seen"


def watch(report: Callable[[dict[str, object]], None]) -> None:
    """Call `report` once for each such exception."""

    def notice(error: object, is_error: bool = True) -> None:
        # Nothing that goes wrong here may reach the app.
        with suppress(Exception):
            if isinstance(error, Exception) and not isinstance(error, HANG_UPS) and MARK not in vars(error):
                vars(error)[MARK] = True
                if is_error and error.__traceback__ is not None:
                    report(_describe(error))

    def on_record(_logger: object, record: logging.LogRecord) -> None:
        is_error = record.levelno >= logging.ERROR
        if record.exc_info:
            notice(record.exc_info[1], is_error)
        elif is_error:
            notice(sys.exc_info()[1])

    def on_format(
        _self: object, _class: object = None, error: object = None, *_: object, **more: Any
    ) -> None:
        # The causes of an exception are formatted too.
        if more.get("_seen") is None:
            notice(error)

    _precede(logging.Logger, "handle", on_record)
    _precede(traceback.TracebackException, "__init__", on_format)
    _precede(sys, "excepthook", lambda _class, error, _traceback: notice(error))
    _precede(threading, "excepthook", lambda arguments: notice(arguments.exc_value))


def _precede(owner: object, name: str, before: Callable[..., None]) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def both(*arguments: object, **keywords: object) -> object:
        with suppress(Exception):
            before(*arguments, **keywords)
        return original(*arguments, **keywords)

    setattr(owner, name, both)


def _describe(error: BaseException) -> dict[str, object]:
    # A task group wraps what its task raised.
    while type(error).__name__ == "ExceptionGroup":
        error = error.exceptions[0]  # type: ignore[attr-defined]
    calls = list(traceback.walk_tb(error.__traceback__))[::-1]
    frames = [
        {"file": _path(frame.f_code.co_filename), "line": line or 0, "function": frame.f_code.co_name}
        for frame, line in calls[:MOST_FRAMES]
    ]
    request = _request(frame for frame, _ in [*traceback.walk_stack(sys._getframe()), *calls])
    return {"type": type(error).__name__, "message": str(error), "frames": frames, "request": request}


def _path(name: str) -> str:
    return name if name.startswith("<") else os.path.realpath(name)


def _request(frames: Iterable[FrameType]) -> str | None:
    """The request that these frames serve, by the conventions of WSGI, ASGI and `http.server`."""
    for frame in frames:
        names = frame.f_code.co_varnames + frame.f_code.co_cellvars
        if not {"environ", "scope", "self"}.intersection(names):
            continue
        environ, scope, handler = map(frame.f_locals.get, ("environ", "scope", "self"))
        if type(environ) is dict and "REQUEST_METHOD" in environ:
            path = environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")
            return f"{environ['REQUEST_METHOD']} {path.encode('latin-1', 'replace').decode(errors='replace')}"
        if type(scope) is dict and scope.get("type") == "http":
            return f"{scope['method']} {scope['path']}"
        if any(base.__name__ == "BaseHTTPRequestHandler" for base in type(handler).__mro__):
            return " ".join(getattr(handler, "requestline", "").split()[:2]) or None
    return None
