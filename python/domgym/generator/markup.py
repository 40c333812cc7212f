"""Builds HTML in which text stays text, and the frame that all pages share."""

import html
from pathlib import Path

from .planning import App
from .roles import offers

STATIC = Path(__file__).with_name("static")


class Html(str):
    """Text that is markup already."""


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An element. Children and attributes that are `None` or `False` are left out, and `_` is a hyphen."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{"" if value is True else html.escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None and value is not False
    )
    return Html(f"<{name}{written}>" + ("" if name == "input" else f"{join(*children)}</{name}>"))


def join(*parts: object) -> Html:
    """The parts, one after the other."""
    kept = [part for part in parts if part is not None and part is not False]
    return Html("".join(part if isinstance(part, Html) else html.escape(str(part)) for part in kept))


def static(name: str) -> Html:
    """A file of the `static` folder."""
    return Html((STATIC / name).read_text(encoding="utf-8"))


def document(app: App, title: str, *body: object, script: str | None = None) -> Html:
    """A whole page."""
    head = join(
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'),
        Html('<link rel="icon" href="data:,"><link rel="stylesheet" href="/static/style.css">'),
        tag("title", f"{title} · {app.name}"),
        script and tag("script", type="module", src=f"/static/{script}"),
    )
    return join(Html("<!doctype html>"), tag("html", tag("head", head), tag("body", *body), lang="en"))


def frame(app: App, role: str, visits: int, *main: object) -> Html:
    """The header and the footer, around a page's own part."""
    links = {"/": app.name}
    links |= {each.path: each.noun.capitalize() for each in app.resources if offers(each, role, "list")}
    links |= {"/scratchpad": "Scratchpad", "/help": "Help"}
    prefix = "#" if app.style == "single-page" and app.hash_routes else ""
    return join(
        tag(
            "header",
            tag("nav", *(tag("a", name, href=prefix + path) for path, name in links.items())),
            app.has_login and tag("form", tag("button", "Log out"), method="post", action="/logout"),
        ),
        tag("main", *main),
        tag("footer", f"{visits} page views"),
    )


def login(app: App, has_failed: bool) -> Html:
    """The login page, which the server renders in both styles."""
    form = tag(
        "form",
        has_failed and tag("p", "Wrong email or password.", role="alert"),
        tag("label", "Email", tag("input", type="email", name="email", required=True)),
        tag("label", "Password", tag("input", type="password", name="password", required=True)),
        tag("button", "Log in"),
        method="post",
        class_="record",
    )
    return document(app, "Log in", tag("main", tag("h1", f"Log in to {app.name}"), form))
