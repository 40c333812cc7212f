"""A small app behind a login, which shows its visitor's secrets wherever it can."""

import base64
import secrets
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

PASSWORD = "tulip & Rose 7"
KEY = "k3y-0f-the-tester"
FORM = """<title>Log in</title><form method=post action=/login>
<label>Email <input name=email></label><label>Password <input name=password type=password></label>
<button>Log in</button></form>"""
HOME = """<title>Members</title><p>Welcome {secret}</p>
<a href="/notes?from={secret}">Notes</a> <a href="/billing">Billing</a> <a href="/logout">Sign out</a>
<button onclick="console.log('using {secret}'); throw Error('bad {secret}')">Sync</button>
<button onclick="fetch('/save', {{method: 'POST', body: 'as {secret}'}})">Save</button>
<script>localStorage.theme = "dark"</script>"""
# It stands in for a person at a single sign-on page.
BY_HAND = f"""<form method=post action=/login><input name=password value="{PASSWORD}"></form>
<script>document.forms[0].submit()</script>"""


class Members(ThreadingHTTPServer):
    """Lets in a session cookie, the key as a bearer token or a cookie, and HTTP authentication."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.issued: list[str] = []
        self.sessions: set[str] = set()
        self.asks_for_http_auth = False
        self.served: list[str] = []
        """The requests of visitors who were logged in, as `GET /path`."""


class Handler(BaseHTTPRequestHandler):
    server: Members

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        path, secret = self.path.partition("?")[0], self.secret()
        if path == "/sso":
            return self.reply(200, BY_HAND)
        if path == "/login" and parse_qs(body).get("password") == [PASSWORD]:
            session = f"s1{secrets.token_hex(12)}"
            self.server.issued.append(session)
            self.server.sessions.add(session)
            return self.reply(303, "", {"Location": "/", "Set-Cookie": f"session={session}; HttpOnly"})
        if path == "/login":
            return self.reply(200, FORM + "<p class=error>Wrong password" * bool(body))
        if secret is None and self.server.asks_for_http_auth:
            return self.reply(401, "<p>Members only", {"WWW-Authenticate": 'Basic realm="members"'})
        if secret is None:
            return self.reply(302, "", {"Location": "/login"})
        self.server.served.append(f"{self.command} {path}")
        if path == "/save":
            return self.reply(500, f"cannot save {body} with\n{self.headers}")
        return self.reply(200, HOME.format(secret=secret))

    def do_POST(self) -> None:
        self.do_GET()

    def secret(self) -> str | None:
        given = f"{self.headers.get('Cookie')} {self.headers.get('Authorization')}"
        if base64.b64encode(f"ann:{PASSWORD}".encode()).decode() in given:
            return PASSWORD
        return next((secret for secret in [KEY, *self.server.sessions] if secret in given), None)

    def reply(self, status: int, page: str, headers: dict[str, str] | None = None) -> None:
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": "text/html; charset=utf-8", **(headers or {})}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(page.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass
