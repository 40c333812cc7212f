"""Serves a generated app over HTTP, on loopback only."""

import json
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from ..errors import AppError, UsageError
from . import markup, roles
from .planning import App
from .server_rendered import ServerRendered
from .single_page import SinglePage
from .store import Store
from .web import Request, Response, redirect

_TYPES = {".js": "text/javascript", ".css": "text/css"}
_ASSETS = {f"/static/{file.name}": file for file in markup.STATIC.iterdir() if file.suffix in _TYPES}


@contextmanager
def serving(app: App, *, port: int = 0, data: str | Path | None = None) -> Iterator[str]:
    """Serve an app from a thread, and give its URL.

    Args:
        port: A free one by default.
        data: Its SQLite file, which is seeded if it is new. A temporary one by default.
    """
    with tempfile.TemporaryDirectory() as folder:
        file = Path(data or Path(folder, "app.db")).absolute()
        try:
            with closing(Store(file)) as store:
                store.prepare(app)
        except sqlite3.Error as error:
            raise UsageError(f"cannot keep the app's data in {file}: {error}") from None
        try:
            server = _Server(app, file, port)
        except (OSError, OverflowError) as error:
            raise AppError(f"cannot listen on port {port}: {error}") from None
        with server:
            threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}/"
            finally:
                server.shutdown()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, app: App, file: Path, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.app, self.file = app, file
        self.routes = SinglePage(app) if app.style == "single-page" else ServerRendered(app)

    def answer(self, request: Request) -> Response:
        app, sent = self.app, request.sent
        if asset := _ASSETS.get(request.path):
            return Response(200, markup.static(asset.name), _TYPES[asset.suffix])
        if app.has_login and request.path == "/logout":
            return redirect("/login", "session=")
        if app.has_login and request.path == "/login":
            for role, password in roles.PASSWORDS.items():
                if (sent.get("email"), sent.get("password")) == (roles.email(app, role), password):
                    return redirect("/", f"session={roles.session(role)}")
            return Response(200, markup.login(app, has_failed=request.method == "POST"))
        if not request.role and request.path.startswith("/api/"):
            return Response(401, json.dumps({"error": "Please log in."}), "application/json")
        if not request.role:
            return redirect("/login")
        with closing(Store(self.file)) as store:
            return self.routes.answer(request, store)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # A browser hangs up whenever it leaves a page that is still loading.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _respond(self) -> None:
        try:
            request = self._request()
        except ValueError:
            self.send_error(400, "The body is neither a form nor a JSON object")
            return
        response = self.server.answer(request)
        body = response.body.encode()
        self.send_response(response.status)
        headers = {"Content-Type": f"{response.type}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in {**headers, "Cache-Control": "no-store", **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _respond  # noqa: N815

    def _request(self) -> Request:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        is_json = body and self.headers.get_content_type() == "application/json"
        sent = json.loads(body) if is_json else dict(parse_qsl(body))
        if not isinstance(sent, dict):
            raise ValueError
        # JSON can hold half a surrogate pair, which neither UTF-8 nor SQLite can.
        sent = {name: str(value).encode(errors="replace").decode() for name, value in sent.items()}
        pairs = (pair.strip().partition("=") for pair in self.headers.get("Cookie", "").split(";"))
        cookies = {name: value for name, _, value in pairs}
        sessions = {roles.session(role): role for role in roles.PASSWORDS}
        role = sessions.get(cookies.get("session", ""), "") if self.server.app.has_login else "admin"
        path, _, text = self.path.partition("?")
        query = {key: value for key, value in parse_qsl(text) if key in ("q", "filter", "sort", "page")}
        return Request(self.command, path, query, sent, cookies, role)
