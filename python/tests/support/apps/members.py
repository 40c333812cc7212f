"""A small app behind a login, which shows its user's secrets wherever it can."""

import base64
import secrets
from urllib.parse import parse_qs

from support.server import Request, Response, Server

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


class Members(Server):
    """Lets in a session cookie, the key as a bearer token or a cookie, and HTTP authentication."""

    def __init__(self) -> None:
        super().__init__({"/sso": BY_HAND, "/login": self.log_in}, default=self.respond)
        self.issued: list[str] = []
        self.sessions: set[str] = set()
        self.asks_for_http_auth = False
        self.served: list[str] = []
        """The requests of users who were logged in, as `GET /path`."""

    def log_in(self, request: Request) -> str | Response:
        if parse_qs(request.body.decode()).get("password") != [PASSWORD]:
            return FORM + "<p class=error>Wrong password" * bool(request.body)
        session = f"s1{secrets.token_hex(12)}"
        self.issued.append(session)
        self.sessions.add(session)
        return Response(303, location="/", set_cookie=f"session={session}; HttpOnly")

    def respond(self, request: Request) -> str | Response:
        secret = self.secret(request)
        if secret is None and self.asks_for_http_auth:
            return Response(401, "<p>Members only", www_authenticate='Basic realm="members"')
        if secret is None:
            return Response(302, location="/login")
        self.served.append(f"{request.command} {request.route}")
        if request.route == "/save":
            return Response(500, f"cannot save {request.body.decode()} with\n{request.headers}")
        return HOME.format(secret=secret)

    def secret(self, request: Request) -> str | None:
        given = f"{request.headers.get('Cookie')} {request.headers.get('Authorization')}"
        if base64.b64encode(f"ann:{PASSWORD}".encode()).decode() in given:
            return PASSWORD
        return next((secret for secret in [KEY, *self.sessions] if secret in given), None)
