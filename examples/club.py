"""A club's expense claims: a small app with a sign-up by mail, an approval, an upload and an export.

    python club.py PORT MAIL_PORT [--bug]

It keeps its data in `club.db`. The treasurer is treasurer@example.com, with the password `let-me-in-1`.
With `--bug`, the export drops the cents. It is a toy, and stores passwords as they are.
"""

import csv
import email
import email.policy
import io
import secrets
import smtplib
import sqlite3
import sys
from contextlib import closing
from email.message import EmailMessage
from html import escape
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SCHEMA = """
create table if not exists members (email text primary key, password text, token text, session text);
create table if not exists claims (id integer primary key, member text, title text, amount real,
                                   receipt blob, state text default 'waiting');
insert or ignore into members (email, password) values ('treasurer@example.com', 'let-me-in-1');
"""
TREASURER = "treasurer@example.com"
MENU = {"/join": "Join", "/login": "Log in", "/claims": "Claims", "/approvals": "Approvals"}
ACCOUNT = """<label>Email <input name=email type=email required></label>
<label>Password <input name=password type=password required></label>"""
CLAIM = """<label>Title <input name=title required></label>
<label>Amount <input name=amount type=number step=0.01 min=0 max=9999 required></label>
<label>Receipt <input name=receipt type=file></label>"""


def form(fields: str, button: str) -> str:
    """A form that posts to its own page."""
    return f"<form method=post enctype=multipart/form-data>{fields} <button>{button}</button></form>"


class Club(BaseHTTPRequestHandler):
    """Each page is a method, which gets the posted fields if there are any."""

    def do_GET(self) -> None:
        """Answer with the page that the path names."""
        _, name, self.argument = f"{self.path}/".split("/")[:3]
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        head = f"Content-Type: {self.headers['Content-Type']}\n\n".encode()
        parts = email.message_from_bytes(head + body, policy=email.policy.HTTP).iter_parts()
        fields = {str(it.get_param("name", header="content-disposition")): it.get_content() for it in parts}
        with closing(sqlite3.connect("club.db", isolation_level=None)) as self.db:
            cookie = SimpleCookie(self.headers["Cookie"] or "").get("club")
            found = self.db.execute("select email from members where session = ?", [cookie and cookie.value])
            (self.member,) = found.fetchone() or [None]
            getattr(self, f"_page_{name}", lambda _: self._show("Not found", status=404))(fields)

    do_POST = do_GET  # noqa: N815

    def _page_(self, _: dict[str, str]) -> None:
        self._show("Rowing club", "Claim what you spent for the club.")

    def _page_join(self, fields: dict[str, str]) -> None:
        if not fields:
            return self._show("Join", form(ACCOUNT, "Sign up"))
        token = secrets.token_urlsafe(16)
        row = (fields["email"], fields["password"], token)
        if not self.db.execute("insert or ignore into members values (?, ?, ?, null)", row).rowcount:
            return self._show("Join", "This address is taken." + form(ACCOUNT, "Sign up"), 409)
        mail = EmailMessage()
        mail["From"], mail["To"], mail["Subject"] = "club@example.com", fields["email"], "Welcome"
        mail.set_content(f"Confirm your address:\nhttp://{self.headers['Host']}/confirm/{token}")
        with smtplib.SMTP("127.0.0.1", int(sys.argv[2]), "localhost") as server:
            server.send_message(mail)
        return self._show("Almost there", "We have sent you a mail.")

    def _page_confirm(self, _: dict[str, str]) -> None:
        done = self.db.execute("update members set token = null where token = ?", [self.argument]).rowcount
        self._show("Your address is confirmed" if done else "This link has been used")

    def _page_login(self, fields: dict[str, str]) -> None:
        row = (secrets.token_hex(16), fields.get("email"), fields.get("password"))
        query = "update members set session = coalesce(session, ?) where email = ? and password = ?"
        if found := self.db.execute(f"{query} and token is null returning session", row).fetchall():
            return self._send(303, "", {"Location": "/claims", "Set-Cookie": f"club={found[0][0]}"})
        return self._show("Log in", ("Wrong or unconfirmed." if fields else "") + form(ACCOUNT, "Enter"))

    def _page_claims(self, fields: dict[str, str]) -> None:
        if not self.member:
            return self._show("Members only", status=403)
        if fields:
            row = (self.member, fields["title"], fields["amount"], fields.get("receipt"))
            self.db.execute("insert into claims (member, title, amount, receipt) values (?, ?, ?, ?)", row)
            return self._send(303, "", {"Location": "/claims"})
        rows = "".join(f"<tr><td>{escape(a)}<td>{b:.2f}<td>{c}" for a, b, c in self._own_claims())
        table = f"<table><tr><th>Title<th>Amount<th>State{rows}</table><a href=/export>Export</a>"
        return self._show("Your claims", form(CLAIM, "File claim") + table)

    def _page_approvals(self, fields: dict[str, str]) -> None:
        if self.member != TREASURER:
            return self._show("Only the treasurer may approve", status=403)
        self.db.execute("update claims set state = 'approved' where id = ?", [fields.get("id")])
        waiting = self.db.execute("select id, title from claims where state = 'waiting'")
        forms = [form(f"{escape(b)}<input type=hidden name=id value={a}>", "Approve") for a, b in waiting]
        return self._show("Approvals", "".join(forms) or "Nothing is left.")

    def _page_export(self, _: dict[str, str]) -> None:
        rows = [(a, int(b) if "--bug" in sys.argv else b, c) for a, b, c in self._own_claims()]
        csv.writer(text := io.StringIO()).writerows([("Title", "Amount", "State"), *rows])
        headers = {"Content-Type": "text/csv", "Content-Disposition": "attachment; filename=claims.csv"}
        self._send(200, text.getvalue(), headers)

    def _own_claims(self) -> list[tuple[str, float, str]]:
        return self.db.execute(
            "select title, amount, state from claims where member = ?", [self.member]
        ).fetchall()

    def _show(self, title: str, body: str = "", status: int = 200) -> None:
        menu = " ".join(f"<a href={path}>{name}</a>" for path, name in MENU.items())
        page = f"<!doctype html><title>{title}</title><nav>{menu}</nav><h1>{title}</h1>{body}"
        self._send(status, page, {"Content-Type": "text/html; charset=utf-8"})

    def _send(self, status: int, body: str, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())


if __name__ == "__main__":
    with closing(sqlite3.connect("club.db")) as database:
        database.executescript(SCHEMA)
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Club).serve_forever()
