"""Simulates users on an app, runs their locustfile in real Locust, and seeks its writes in the data."""

import contextlib
import gzip
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from ..corpus import RunningApp, running, write_config

NAMES = ["piccolo-admin", "roundup", "dokuwiki"]

# The words that a locustfile makes up. Those of the browsers are shorter.
_WORD = re.compile(r"(?i)zq(?:[bdfgklmnprstvz][aeiou]){5}")
_PERSONAS: dict[str, object] = {
    "reader": {"writes": 0},
    "editor": {"weight": 5, "writes": 1, "likes": ["new", "add", "create"]},
}
# Users who only browse a wiki edit the same few pages, which it refuses as conflicts.
_GOALS = {
    "dokuwiki": [
        {"open": "/doku.php?id=${page}"},
        {"click": "Create this page"},
        {"type": {"into": "wikitext", "text": "Notes on ${word}"}},
        {"click": "Save"},
    ]
}
_SIMULATE = ["--users=6", "--time=90s", "--pace=0.2", "--seed=1", "--confirm-time=1s"]


@dataclass
class Load:
    users: int
    seconds: int
    pace: float


def measure(name: str, out: Path, load: Load) -> list[dict[str, object]]:
    """A row for Locust alone, and one for a master with two workers."""
    shutil.rmtree(folder := out / name, ignore_errors=True)
    personas = dict(_PERSONAS)
    if name in _GOALS:
        goal = {"fresh": {"page": "word", "word": "word"}, "steps": _GOALS[name]}
        (file := out / f"{name}-goal.yaml").write_text(json.dumps(goal))
        personas["author"] = {"weight": 2, "goals": [str(file)]}
    with running(name) as copy:
        command = [
            "simulate",
            f"--config={write_config(copy, out / f'{name}.yaml', personas=personas)}",
            f"--out={folder}",
        ]
        subprocess.run([sys.executable, "-m", "domgym", *command, *_SIMULATE], stdout=sys.stderr, check=False)
        journeys = json.loads((folder / "report.json").read_text())["locust"]["journeys"]
        return [
            {"App": name, "Journeys": journeys, "Workers": workers or "none"}
            | _run(copy, folder, load, workers)
            for workers in (0, 2)
        ]


def _run(copy: RunningApp, folder: Path, load: Load, workers: int) -> dict[str, object]:
    copy.reset()
    databases = [path for path in copy.folder.rglob("*") if _is_database(path)]
    for database in databases:
        _keep_history(database)
    with tempfile.TemporaryDirectory() as notes:
        _locust(folder / "locustfile.py", _variables(copy, load) | {"REQUESTS": notes}, load, workers)
        sent = [json.loads(line) for file in Path(notes).iterdir() for line in file.read_text().splitlines()]
    stored = {word.lower() for database in databases for word in _WORD.findall(_history(database))}
    # An app may keep long texts in files.
    files = (path for path in copy.folder.rglob("*") if path.is_file() and path not in databases)
    stored |= {word.lower() for path in files for word in _WORD.findall(_text_of(path))}

    # A write's own words are those that it sends first. It may also send back what others have written.
    seen, outcomes = set[str](), defaultdict[str, Counter[str]](Counter)
    for request in (it for it in sent if it["body"]):
        words = {word.lower() for word in _WORD.findall(request["body"])}
        own, seen = words - seen, seen | words
        if own:
            outcomes[request["route"]][
                request["failure"] or ("stored" if own & stored else "not stored")
            ] += 1
    # A route that answers well and never stores, such as a form that makes a download, is no write.
    counts = sum((it for it in outcomes.values() if it.keys() != {"not stored"}), Counter[str]())
    writes, accepted = counts.total(), counts["stored"]
    failures = Counter(f"{it['route']}: {it['failure']}" for it in sent if it["failure"])
    print(
        f"{copy.app.name}: { {route: dict(it) for route, it in outcomes.items()} }; failed: {dict(failures)}",
        file=sys.stderr,
    )
    return {
        "Requests": len(sent),
        "Failed": failures.total(),
        "Writes": writes,
        "In the data": f"{accepted} ({accepted / max(writes, 1):.1%})",
    }


def _variables(copy: RunningApp, load: Load) -> dict[str, str]:
    login = copy.app.login
    typed = {login.user_label: login.user, login.password_label: login.password} if login else {}
    secrets = {
        "_".join(["DOMGYM_SECRET", *re.findall(r"[A-Z0-9]+", label.upper())]): it
        for label, it in typed.items()
    }
    return secrets | {"DOMGYM_PACE": str(load.pace)}


def _locust(file: Path, variables: dict[str, str], load: Load, workers: int) -> None:
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    locust = [sys.executable, "-P", "-m", "locust", "-f", f"{file},{Path(__file__).with_name('listener.py')}"]
    # The users arrive over two thirds of the time, since logging in is slow on purpose.
    flags = ["--headless", "--only-summary", f"--users={load.users}", f"--run-time={load.seconds}s"]
    flags += [f"--spawn-rate={1.5 * load.users / load.seconds}", "--loglevel=WARNING"]
    master = [
        "--master",
        "--master-bind-host=127.0.0.1",
        f"--master-bind-port={port}",
        f"--expect-workers={workers}",
    ]
    commands = [locust + flags + master * bool(workers)] + [
        [*locust, "--worker", f"--master-port={port}"]
    ] * workers
    with contextlib.ExitStack() as stack, (file.parent / f"locust-{workers}.log").open("w") as log:
        processes = [
            subprocess.Popen(it, env=os.environ | variables, stdout=log, stderr=log) for it in commands
        ]
        for process in processes:
            stack.callback(process.kill)
        for process in processes:
            process.wait(load.seconds + 120)


def _text_of(path: Path) -> str:
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode(errors="replace")


def _is_database(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(b"SQLite format 3")


def _keep_history(path: Path) -> None:
    """Triggers copy each row that is written, since a later write may replace it."""
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        query = "SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        tables = [name for (name,) in database.execute(query)]
        database.execute("CREATE TABLE written (text)")
        for table in tables:
            columns = [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])]
            text = " || ' ' || ".join(f"coalesce(NEW.\"{name}\", '')" for name in columns)
            for event in ("INSERT", "UPDATE"):
                action = f"BEGIN INSERT INTO written VALUES ({text}); END"
                database.execute(f'CREATE TRIGGER "{event} {table}" AFTER {event} ON "{table}" {action}')


def _history(path: Path) -> str:
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as database:
        rows = database.execute("SELECT CAST(text AS BLOB) FROM written")
        return " ".join(text.decode(errors="replace") for (text,) in rows)
