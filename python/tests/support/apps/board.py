"""A notice board with logins and tokens, whose delays are known and whose races can be switched on."""

import html
import itertools
import json
import secrets
import threading
import time
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl

from support.server import Request, Response, Server, page

PASSWORD = "correct-horse-4711"
LOGIN = {
    "url": "/login",
    "steps": [
        {"type": {"into": "Name", "text": "${name}"}},
        {"type": {"into": "Password", "text": "${BOARD_PASSWORD}"}},
        {"click": "Log in"},
    ],
}
MENU = '<nav><a href="/">Board</a> <a href="/about">About</a> <a href="/news">News</a></nav>'
# The token of its calls comes in the answer to another.
LIKE = """<button onclick="like()">Like</button><script>async function like() {
  const { token } = await (await fetch("/api/token")).json();
  const request = { method: "POST", headers: { "X-Token": token }, body: "{}" };
  const answer = await fetch("/api/notes/ID/likes", request);
  likes.textContent = (await answer.json()).likes;
}</script>"""


class Board(Server):
    """`faults` may have `counter`, `list` and `form`, which each lose an update, and `busy`."""

    request_queue_size = 256

    def __init__(
        self, *faults: str, delays: dict[str, float] | None = None, needs_login: bool = False
    ) -> None:
        super().__init__(default=self.answer)
        self.faults, self.delays, self.needs_login = faults, delays or {}, needs_login
        self.notes = {1: self.note("Welcome", "Be kind"), 2: self.note("Rules", "No spam")}
        self.sessions: dict[str, dict[str, str]] = {}
        self.refused: list[str] = []
        # Each route with the seconds that the server took for it.
        self.served: list[tuple[str, float]] = []
        self._ids, self._lock, self._busy = itertools.count(3), threading.Lock(), threading.Lock()

    @staticmethod
    def note(title: str, text: str, author: str = "") -> dict:
        return {"title": title, "text": text, "author": author, "likes": 0, "version": 0, "replies": []}

    def answer(self, request: Request) -> Response:
        began = time.monotonic()
        delay = self.delays.get(request.route, 0)
        time.sleep(delay() if callable(delay) else delay)
        key = SimpleCookie(request.headers.get("Cookie", "")).get("session")
        key = key.value if key and key.value in self.sessions else secrets.token_hex(16)
        session = self.sessions.setdefault(
            key, {"csrf": secrets.token_hex(16), "token": secrets.token_hex(16)}
        )
        form = dict(parse_qsl(request.body.decode(), keep_blank_values=True))
        if (
            request.command == "POST"
            and session["csrf"] != form.get("csrf")
            and session["token"] != request.headers["X-Token"]
        ):
            self.refused.append(request.route)
            return page("Forbidden", 403)
        response = self.route(request.command, request.route.strip("/").split("/"), form, session)
        response = page(MENU + response) if isinstance(response, str) else response
        response.headers["set_cookie"] = f"session={key}; Path=/; HttpOnly"
        self.served.append((f"{request.command} {request.route}", time.monotonic() - began))
        return response

    def route(self, method, path, form, session):
        def form_of(action, fields, button, hidden=""):
            inputs = "".join(
                f'<p><label>{name.title()} <input name="{name}" {more}></label>'
                for name, more in fields.items()
            )
            token = f'<input type="hidden" name="csrf" value="{session["csrf"]}">'
            inside = f"{token}{hidden}{inputs}<button>{button}</button>"
            return f'<form method="post" action="{action}">{inside}</form>'

        match method, path:
            case "GET", ["login"]:
                return form_of("/login", {"name": "", "password": 'type="password"'}, "Log in")
            case "POST", ["login"] if form["password"] == PASSWORD:
                session.update(name=form["name"], csrf=secrets.token_hex(16))
                return Response(303, location="/")
            case _ if self.needs_login and "name" not in session:
                return Response(303, location="/login")
            case "GET", [""]:
                rows = (
                    f'<li><a href="/notes/{at}">{html.escape(it["title"])}</a>'
                    for at, it in list(self.notes.items())[-20:]
                )
                return f'<h1>Board</h1><a href="/notes/new">New note</a><ul>{"".join(rows)}</ul>'
            case "GET", ["about" | "news" | "archive" as name]:
                return f"<h1>{name}</h1><p>Nothing much.</p>"
            case "GET", ["api", "token"]:
                return Response(200, json.dumps({"token": session["token"]}), content_type="application/json")
            case "GET", ["notes", "new"]:
                return form_of("/notes/new", {"title": "required", "text": ""}, "Create")
            case "POST", ["notes", "new"]:
                return self.create(form, session)
            case _, ["notes" | "api", *rest] if (ids := [int(it) for it in rest if it.isdigit()]) and ids[
                0
            ] in self.notes:
                return self.on_note(method, ids[0], rest[-1], form, form_of)
        return page("Not found", 404)

    def create(self, form, session):
        if "busy" in self.faults:
            if not self._busy.acquire(blocking=False):
                return page("database is locked", 500)
            time.sleep(0.8)
            self._busy.release()
        if any(it["title"] == form["title"] for it in list(self.notes.values())):
            self.refused.append("a title that is taken")
            return '<p class="error">That title is taken.</p>'
        self.notes[number := next(self._ids)] = self.note(
            form["title"], form["text"], session.get("name", "")
        )
        return Response(303, location=f"/notes/{number}")

    def on_note(self, method, number, action, form, form_of):
        note = self.notes[number]
        match method, action:
            case "POST", "likes":
                self.update(note, "likes", lambda old: old + 1, "counter")
                return Response(200, json.dumps({"likes": note["likes"]}), content_type="application/json")
            case "POST", "replies":
                self.update(note, "replies", lambda old: [*old, form["reply"]], "list")
            case "POST", "edit":
                with self._lock:
                    if "form" not in self.faults and int(form["version"]) != note["version"]:
                        self.refused.append("a stale form")
                        return page(f'{MENU}<p class="error">Somebody else has changed it.</p>', 409)
                    note.update(title=form["title"], text=form["text"], version=note["version"] + 1)
            case "GET", "edit":
                fields = {name: f'value="{html.escape(note[name])}"' for name in ("title", "text")}
                return form_of(
                    "", fields, "Save", f'<input type="hidden" name="version" value="{note["version"]}">'
                )
            case _:
                return (
                    f"<h1>{html.escape(note['title'])}</h1><p>{html.escape(note['text'])}</p>"
                    f'<p>Liked by <b id="likes">{note["likes"]}</b></p>{LIKE.replace("ID", str(number))}'
                    f'<a href="/notes/{number}/edit">Edit</a>'
                    f"<ul>{''.join(f'<li>{html.escape(it)}' for it in note['replies'])}</ul>"
                    + form_of(f"/notes/{number}/replies", {"reply": "required"}, "Send")
                )
        return Response(303, location=f"/notes/{number}")

    def update(self, note, key, change, fault):
        if fault in self.faults:
            old = note[key]
            time.sleep(0.4)
            note[key] = change(old)
        else:
            with self._lock:
                note[key] = change(note[key])
