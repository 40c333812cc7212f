"""A server-rendered app on SQLite, with a login: `python notebook.py PORT DATABASE SESSIONS`.

It keeps its sessions in the `database` or in `memory`, and appends each request to `DATABASE.log`.
"""

import functools
import html
import secrets
import sqlite3
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

LOGIN = """<form method=post action=/login><label>Password <input name=password type=password></label>
<button>Log in</button></form>"""
MENU = '<a href="/">Notes</a> <a href="/new">New</a> <a href="/cart">Cart</a>'
FIELD = "<label>Text <input name=text></label>"
COUNTER = """<button onclick="this.textContent = 'Count ' + ++count">Count 0</button>
<button onclick="this.textContent = 'Roll ' + Math.random()">Roll</button><script>count = 0</script>"""
PAGES = {
    "/new": f"<form method=post action=/notes>{FIELD}<button>Save</button></form>{COUNTER}",
    "/cart": "<p>Items: {items}</p><form method=post action=/cart><button>Buy</button></form>",
}
TABLES = """CREATE TABLE IF NOT EXISTS notes (text, token);
CREATE TABLE IF NOT EXISTS sessions (id, flash, items)"""


def settings(folder: Path, sessions: str = "database") -> dict[str, Any]:
    """Those of an env that starts a copy of its own in `folder`."""
    start = f"'{sys.executable}' -S '{__file__}' {{port}} {{port}}.sqlite {sessions}"
    steps = [{"type": {"into": "Password", "text": "open sesame"}}, {"click": "Log in"}]
    app = {"start": start, "data": ["{port}.sqlite"], "folder": folder}
    return {"url": "127.0.0.1:{port}", "app": app, "login": {"steps": steps}}


class Handler(BaseHTTPRequestHandler):
    lock = threading.Lock()

    def do_GET(self) -> None:
        with self.lock:
            self.respond()

    def respond(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
        cookies = dict(parse_qsl(self.headers.get("Cookie", "").replace("; ", "&")))
        request, key = f"{self.command} {self.path}", cookies.get("session", "")
        with Path(f"{sys.argv[2]}.log").open("a") as log:
            print(request, file=log)
        session = sessions.execute("SELECT flash, items FROM sessions WHERE id = ?", [key]).fetchone()
        if request == "POST /login":
            sessions.execute("INSERT INTO sessions VALUES (?, '', 0)", [key := secrets.token_hex(16)])
            pair = {"Set-Cookie": f"session={key}; HttpOnly", "set-cookie": f"proof={key[::-1]}; HttpOnly"}
            self.answer("", 303, {"Location": "/", **pair})
        elif session is None or cookies.get("proof") != key[::-1]:
            self.answer(LOGIN)
        elif request == "POST /notes":
            database.execute("INSERT INTO notes VALUES (?, ?)", [form.get("text", ""), secrets.token_hex(8)])
            sessions.execute("UPDATE sessions SET flash = 'Saved.' WHERE id = ?", [key])
            self.answer("", 303, {"Location": "/"})
        elif request == "POST /cart":
            sessions.execute("UPDATE sessions SET items = items + 1 WHERE id = ?", [key])
            self.answer("", 303, {"Location": "/cart"})
        elif request == "GET /":
            sessions.execute("UPDATE sessions SET flash = '' WHERE id = ? AND flash != ''", [key])
            notes = "".join(
                f"<li>{html.escape(text)}" for (text,) in database.execute("SELECT text FROM notes")
            )
            self.answer(f"{MENU}<p>{session[0]}</p><ul>{notes}</ul>")
        else:
            self.answer(MENU + PAGES.get(self.path, "").replace("{items}", str(session[1])))

    def do_POST(self) -> None:
        self.do_GET()

    def answer(self, body: str, status: int = 200, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": "text/html; charset=utf-8", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(f"<!doctype html>{body}".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


if __name__ == "__main__":
    connect = functools.partial(sqlite3.connect, isolation_level=None, check_same_thread=False)
    database = connect(sys.argv[2])
    sessions = database if sys.argv[3] == "database" else connect(":memory:")
    for connection in (database, sessions):
        connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {TABLES}")
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
