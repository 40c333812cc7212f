"""Who may do what in a generated app, and the domgym settings that say so."""

import hashlib
from typing import Any

from .planning import App, Resource

PASSWORDS = {"admin": "maple-anchor-41", "member": "cedar-lantern-72"}


def email(app: App, role: str) -> str:
    """What a role logs in with."""
    return f"{app.words.get(role, role)}@example.com"


def session(role: str) -> str:
    """A role's cookie. It is always the same, so that a login outlives a restore of the data."""
    return hashlib.sha256(PASSWORDS[role].encode()).hexdigest()


def offers(resource: Resource, role: str, action: str) -> bool:
    """Whether the role's pages have a control for an action, such as `list`, `show` or `delete`."""
    if role == "admin" or resource.member == "write":
        return True
    if action in ("list", "show"):
        return resource.member == "read" or resource.fault == "access/link"
    return (resource.fault, action) == ("access/button", "delete")


def allows(resource: Resource, role: str, action: str) -> bool:
    """Whether the server does what the role asks for."""
    unchecked = {
        "access/list": ("list",),
        "access/record": ("show",),
        "access/request": ("create", "update", "toggle", "copy", "delete"),
    }
    return offers(resource, role, action) or action in unchecked.get(resource.fault, ())


def settings(app: App) -> dict[str, Any]:
    """The `login`, which is the admin's, and the `roles` of an app. Empty if it has no login."""
    if not app.has_login:
        return {}
    prefix = "/api" if app.style == "single-page" else ""
    hidden = [resource for resource in app.resources if resource.member == "nothing"]
    member = {
        "login": _login(app, "member"),
        "may_not_see": [f"{prefix}{resource.path}*" for resource in hidden]
        + [resource.seeds[-1][resource.fields[0].name] for resource in hidden],
        "may_not_change": [f"{prefix}{each.path}*" for each in app.resources if each.member != "write"],
    }
    return {"login": _login(app, "admin"), "roles": {app.words["member"]: member}}


def _login(app: App, role: str) -> dict[str, Any]:
    typed = {"Email": email(app, role), "Password": PASSWORDS[role]}
    steps = [{"type": {"into": label, "text": text}} for label, text in typed.items()]
    return {"url": "/login", "steps": [*steps, {"click": "Log in"}]}
