"""Corpus apps that domgym starts and measures, and what a hunt in one of them reports."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from ..corpus import APPS, App, self_started
from ..corpus.sources import has_source, source_of
from ..corpus.tools import site_packages, tail

LANGUAGES = {"trac": "Python", "ihatemoney": "Python", "tiddlywiki": "Node.js", "dokuwiki": "PHP"}
LinesByFile = dict[Path, set[int]]


def parser(name: str, description: str | None, apps: list[str]) -> argparse.ArgumentParser:
    """The options that all three benchmarks have."""
    options = argparse.ArgumentParser(
        prog=f"python -m experiments.server.{name}",
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    options.add_argument("--apps", nargs="+", choices=LANGUAGES, default=apps, metavar="NAME")
    options.add_argument(
        "--python", metavar="PROGRAM", help="another interpreter for Trac, which is pure Python"
    )
    return options


def measured(name: str) -> AbstractContextManager[dict[str, Any]]:
    """Settings with which domgym starts the app, and measures its server if it has one."""
    return self_started(name, source=[str(source_of(APPS[name]))] if has_source(APPS[name]) else [])


def with_path(app: App, folder: Path) -> App:
    """The same Python app, which imports from `folder` too."""
    adding = 'export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$0"; exec "$@"'
    return app.with_command(lambda words: ["sh", "-c", adding, str(folder), *words])


def on_python(app: App, python: str | None) -> App:
    """The same app under another interpreter, if one is given and the app can run there."""
    if python is None or app.name != "trac":
        return app
    program = str(app.home.python)
    swapped = app.with_command(lambda words: [python if word == program else word for word in words])
    return with_path(swapped, site_packages(app.home))


def hunt(settings: Mapping[str, Any], out: Path, *flags: str) -> dict[str, Any]:
    """Run `domgym explore` with no time for replays, and return its report."""
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as config:
        json.dump(settings, config)
        config.flush()
        call = ["explore", f"--config={config.name}", f"--out={out}", "--confirm-time=1ms", *flags]
        run = subprocess.run(
            [sys.executable, "-m", "domgym", *call], capture_output=True, text=True, check=False
        )
    report: dict[str, Any] = json.loads(path.read_text()) if (path := out / "report.json").exists() else {}
    if report.get("ended") not in ("steps", "time"):
        sys.exit(f"error: the hunt did not reach its end:\n{tail(run.stderr)}")
    return report


def server_lines(report: Mapping[str, Any], key: str) -> LinesByFile:
    """The lines that a report lists as `ran` or as `missed`."""
    root, files = Path(report["coverage"]["root"]), report["coverage"]["files"]
    return {root / file["path"]: expand(file[key]) for file in files if file["side"] == "server"}


def expand(lines: str) -> set[int]:
    """The numbers in `1-4,9`."""
    ranges = [[int(end) for end in part.split("-")] for part in lines.split(",") if part]
    return {line for ends in ranges for line in range(ends[0], ends[-1] + 1)}
