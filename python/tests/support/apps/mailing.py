"""An app whose sign-up sends a mail, with a link or with a code."""

import secrets
import smtplib
import socket
import threading
from email.message import EmailMessage
from urllib.parse import parse_qsl

from support.server import Request, Response, Server, page

FORM = """<form method=post action=/join><label>Email <input type=email name=email required></label>
<button>Sign up</button></form>"""
CODE = """<form method=post action=/code><label>Verification code <input name=code required></label>
<button>Verify</button></form>"""
WELCOME = '<p>Hello.</p><a href="{origin}/confirm/{token}">Confirm</a>'


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Mailing(Server):
    """`html` is the mail, and `inside` the page behind it. `issued` has every token and code."""

    def __init__(self) -> None:
        super().__init__({"/": FORM, "/join": self._join, "/code": self._code}, self._confirm)
        self.mail_port, self.html, self.delay = free_port(), WELCOME, 0.0
        self.inside = "<h1>You are in</h1>"
        self.issued: list[str] = []
        self._unused: set[str] = set()

    def _join(self, request: Request) -> str:
        token, code = secrets.token_urlsafe(24), str(100000 + secrets.randbelow(900000))
        self.issued += [
            secret for name, secret in (("{token}", token), ("{code}", code)) if name in self.html
        ]
        self._unused |= {token, code}
        mail = EmailMessage()
        mail["From"], mail["Subject"] = "app@example.com", "Welcome aboard"
        mail["To"] = dict(parse_qsl(request.body.decode())).get("email", "")
        html = self.html.replace("{origin}", self.origin()).replace("{token}", token).replace("{code}", code)
        mail.set_content(html, subtype="html")
        mail.add_attachment("Plan,Price\nBasic,9.50\n", filename="terms.csv", subtype="csv")
        sender = threading.Timer(self.delay, self._send, [mail])
        sender.start()
        sender.join(0 if self.delay else None)
        return "<p>We have sent you a mail.</p>" + (CODE if "{code}" in self.html else "")

    def _send(self, mail: EmailMessage) -> None:
        try:
            with smtplib.SMTP("127.0.0.1", self.mail_port, "localhost") as server:
                server.send_message(mail)
        except (OSError, ValueError):
            pass  # The run has ended, or the explorer typed no address.

    def _code(self, request: Request) -> str:
        return self.inside if self._uses(dict(parse_qsl(request.body.decode())).get("code")) else CODE

    def _confirm(self, request: Request) -> str | Response:
        if not request.route.startswith("/confirm/"):
            return page("Not found", 404)
        return self.inside if self._uses(request.route.removeprefix("/confirm/")) else "It has expired."

    def _uses(self, secret: str | None) -> bool:
        is_valid = secret in self._unused
        self._unused -= {secret}
        return is_valid
