"""The routes of a server-rendered app: forms, redirects and flash messages."""

import secrets
from dataclasses import dataclass

from .listing import Listing, listing, presented
from .markup import Html, document, frame, join, static, tag
from .pages import Pages
from .planning import App, Resource
from .roles import allows, offers
from .store import Store, Written, find
from .values import InvalidError, markdown
from .web import Request, Response, message, plan_for_scripts, redirect, route

_ROUTES = {"GET": "list", "GET /new": "new", "GET /ID": "show", "GET /ID/edit": "edit", "POST": "create"}
_ROUTES |= {"POST /ID": "update", "POST /preview": "preview"}
_ROUTES |= {f"POST /ID/{action}": action for action in ("toggle", "copy", "delete")}
_MOST_FLASHES = 100


@dataclass(frozen=True)
class _Flash:
    """What the page after a redirect is told about the write."""

    message: Html
    noun: str = ""
    action: str = ""
    written: Written | None = None


class ServerRendered:
    """Answers the requests of one app."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._flashes: dict[str, _Flash] = {}

    def answer(self, request: Request, store: Store) -> Response:
        """The response to a request."""
        app = self._app
        flash = self._flashes.pop(request.cookies.get("flash", ""), None) if request.method == "GET" else None

        def page(title: str, main: Html, status: int = 200) -> Response:
            messages = tag("div", flash and tag("p", flash.message, role="status"), id="messages")
            body = frame(app, request.role, store.visit(), messages, main)
            return Response(status, document(app, title, body, plan_for_scripts(app), script="enhance.js"))

        if request.path == "/":
            return page("Overview", self._overview(request, store))
        if request.path in ("/help", "/scratchpad"):
            return page(request.path[1:].capitalize(), static(f"{request.path[1:]}.html"))
        if not (found := route(app, request.method, request.path, _ROUTES)):
            return page("Not found", tag("h1", "There is no such page"), 404)
        resource, action, id = found
        if not allows(resource, request.role, action):
            return page("Forbidden", tag("h1", "You do not have permission to do that"), 403)
        pages, title = Pages(app, resource, request.role, request.query), resource.noun.capitalize()
        if action == "preview":
            return Response(200, markdown(request.sent.get("text", "")))
        if action == "new":
            return page(title, pages.form_page({}))
        if request.method == "POST":
            try:
                return self._write(pages, action, store.write(resource, action, id, request.sent))
            except InvalidError as error:
                values = {**request.sent, "id": id} if id else request.sent
                return page(title, pages.form_page(values, str(error)), 422)

        written = flash.written if flash and flash.noun == resource.noun else None
        is_lost = written and resource.fault.startswith("lost-write")
        records = written.after if written and is_lost else store.records(resource)
        if action == "list":
            shown = listing(resource, records, request.query)
            if flash and written:
                shown = _stale(
                    resource, flash.action, shown, listing(resource, written.before, request.query)
                )
            return page(title, pages.index(shown))
        if not (record := find(records, id)):
            return self._write(pages, action, None)
        return page(
            title, pages.form_page(record) if action == "edit" else pages.detail(presented(resource, record))
        )

    def _overview(self, request: Request, store: Store) -> Html:
        cards = [
            tag(
                "article",
                tag("h2", tag("a", each.noun.capitalize(), href=each.path)),
                tag("p", count, " in all"),
            )
            for each in self._app.resources
            if offers(each, request.role, "list")
            for count in [len(store.records(each))]
        ]
        return join(tag("h1", "Overview"), tag("div", *cards, class_="cards"))

    def _write(self, pages: Pages, action: str, written: Written | None) -> Response:
        resource, address = pages.resource, pages.address()
        flash = _Flash(join(f"That {resource.singular} no longer exists."))
        if written and written.record:
            flash = _Flash(
                message(self._app, resource, action, written.record), resource.noun, action, written
            )
            if resource.opens and action in ("create", "update"):
                address = f"{resource.path}/{written.record['id']}"
        key = secrets.token_hex(8)
        self._flashes[key] = flash
        for old in list(self._flashes)[:-_MOST_FLASHES]:
            self._flashes.pop(old, None)
        return redirect(address, f"flash={key}")


def _stale(resource: Resource, action: str, fresh: Listing, old: Listing) -> Listing:
    """The list as a cache that is emptied too late would give it."""
    match resource.fault, action:
        case (
            ("stale-view/added", "create")
            | ("stale-view/edited", "update")
            | ("stale-view/deleted", "delete")
        ):
            fresh["rows"] = old["rows"]
        case "stale-view/count", _:
            fresh["count"] = old["count"]
        case "stale-view/total", _:
            fresh["total"] = old["total"]
    return fresh
