"""The visits that are no tool's: logging in, and loading the start page to see what that alone runs."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..corpus.app import HOST
from ..throughput.peers import confined_browser
from .apps import App
from .errors import ComparisonError
from .figures import StartPage, measure
from .processes import node
from .refereeing import Faults, Referee, Setting, refereeing

VISIT_SECONDS = 240.0


@contextlib.contextmanager
def staged(app: App, catalog: Path, faults: Faults, restores: bool = False) -> Iterator[tuple[Referee, Path]]:
    """Serve a fresh copy of `app`, logged in and behind a referee. Also gives a folder for scratch.

    `restores` says that the tool restores the data of an app that lists any.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, app.serve() as port:
        scratch, cookies = Path(folder), []
        if app.login:
            login = json.dumps(asdict(app.login))
            cookies = _visit("logging in", scratch, f"http://{HOST}:{port}{app.login.path}", login)["cookies"]
        is_restored = restores and bool(app.data(port))
        with refereeing(Setting(port, app.path, scratch, catalog, cookies, faults, is_restored)) as referee:
            yield referee, scratch


def survey(app: App, catalog: Path) -> StartPage:
    """Load the start page. This also instruments its scripts before any clock runs."""
    with staged(app, catalog, Faults()) as (referee, scratch):
        text = _visit("loading the start page", scratch, referee.url)["text"]
        figures = measure(referee.events(), StartPage())
        if server := app.lines(referee.app_port):
            server.collect(0)
        lines = sorted(server.read()) if server else []
    if app.login and app.login.see.lower() not in text.lower():
        message = f"the start page does not show {app.login.see!r} after the login"
        raise ComparisonError(message, "only a login that is kept in cookies can be handed on")
    return StartPage(sorted(figures.functions), list(figures.errors), lines)


def _visit(purpose: str, scratch: Path, *words: str) -> Any:
    command = [*node("players/visitor.js"), str(confined_browser(scratch)), *words]
    variables = os.environ | {"TMPDIR": str(scratch)}
    try:
        visit = subprocess.run(command, env=variables, capture_output=True, timeout=VISIT_SECONDS, check=True)
    except subprocess.TimeoutExpired:
        raise ComparisonError(f"{purpose} took more than {VISIT_SECONDS:.0f} s") from None
    except subprocess.CalledProcessError as error:
        raise ComparisonError(f"{purpose} failed: {error.stderr.decode(errors='replace').strip()}") from None
    return json.loads(visit.stdout)
