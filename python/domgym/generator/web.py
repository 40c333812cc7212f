"""Requests and responses, and what the routes of both styles share."""

import json
import re
from dataclasses import asdict, dataclass, field
from typing import Any

from .markup import Html, join, tag
from .planning import App, Resource
from .store import Record


@dataclass(frozen=True)
class Request:
    """A request from someone who is logged in, if the app has a login."""

    method: str
    path: str
    query: dict[str, str]
    sent: dict[str, str]
    """The body's fields, from a form or from JSON."""
    cookies: dict[str, str]
    role: str


@dataclass(frozen=True)
class Response:
    """An answer."""

    status: int
    body: str = ""
    type: str = "text/html"
    headers: dict[str, str] = field(default_factory=dict)


def redirect(address: str, cookie: str = "") -> Response:
    """Send the browser on, and set a cookie if there is one."""
    cookies = {"Set-Cookie": f"{cookie}; Path=/; HttpOnly; SameSite=Lax"} if cookie else {}
    return Response(303, headers={"Location": address, **cookies})


def route(app: App, method: str, path: str, routes: dict[str, str]) -> tuple[Resource, str, int] | None:
    """The kind of record, the action and the id, by routes such as `{"GET /ID/edit": "edit"}`."""
    for resource in app.resources:
        if found := re.fullmatch(rf"{resource.path}(?:/([0-9]{{1,9}}))?(/[a-z]+)?", path):
            action = routes.get(f"{method} {'/ID' if found[1] else ''}{found[2] or ''}".strip(), "")
            if action and {"toggle": resource.toggle, "copy": resource.copies}.get(action, True):
                return resource, action, int(found[1] or 0)
    return None


def message(app: App, resource: Resource, action: str, record: Record) -> Html:
    """What the app says after a write."""
    done = app.words[{"create": "created", "copy": "created", "delete": "deleted"}.get(action, "updated")]
    title = record.get(resource.fields[0].name, "")
    title = {"markup/message": Html(title), "bad-text/template": "{{ title }}"}.get(resource.fault, title)
    return join(f"The {resource.singular} ", resource.quotes and join("“", title, "” "), done)


def plan_for_scripts(app: App, **more: Any) -> Html:
    """The plan as data in the page, without the seeded records."""
    plan = asdict(app) | more
    for resource in plan["resources"]:
        del resource["seeds"]
    return tag("script", Html(json.dumps(plan).replace("<", r"\u003c")), type="application/json", id="plan")
