"""The routes of a single-page app: one page for every address, and a JSON API."""

import json

from .listing import listing, presented
from .markup import document, frame, static, tag
from .planning import App
from .roles import allows, offers
from .store import Store, find
from .values import InvalidError, markdown
from .web import Request, Response, message, plan_for_scripts, route

_ROUTES = {"GET": "list", "GET /ID": "show", "POST": "create", "PUT /ID": "update", "PATCH /ID": "toggle"}
_ROUTES |= {"DELETE /ID": "delete", "POST /ID/copy": "copy", "POST /preview": "preview"}


class SinglePage:
    """Answers the requests of one app."""

    def __init__(self, app: App) -> None:
        self._app = app

    def answer(self, request: Request, store: Store) -> Response:
        """The response to a request."""
        if not request.path.startswith("/api/"):
            return self._shell(request, store) if request.method == "GET" else Response(405)
        try:
            status, body = self._api(request, store)
        except InvalidError as error:
            status, body = 422, str(error)
        return Response(status, json.dumps({"error": body} if status >= 400 else body), "application/json")

    def _shell(self, request: Request, store: Store) -> Response:
        app, role = self._app, request.role
        offered = {
            each.noun: [action for action in _ROUTES.values() if offers(each, role, action)]
            for each in app.resources
        }
        body = frame(app, role, store.visit(), tag("div", id="messages"), tag("div", id="view"))
        templates = [tag("template", static(f"{name}.html"), id=name) for name in ("help", "scratchpad")]
        plan = plan_for_scripts(app, offered=offered)
        return Response(200, document(app, "Overview", body, *templates, plan, script="app.js"))

    def _api(self, request: Request, store: Store) -> tuple[int, object]:
        app = self._app
        if request.path == "/api/overview":
            visible = [each for each in app.resources if offers(each, request.role, "list")]
            return 200, {each.noun: len(store.records(each)) for each in visible}
        if not (found := route(app, request.method, request.path.removeprefix("/api"), _ROUTES)):
            return 404, "There is no such page."
        resource, action, id = found
        gone = 404, f"That {resource.singular} no longer exists."
        if not allows(resource, request.role, action):
            return 403, "You do not have permission to do that."
        if action == "preview":
            return 200, markdown(request.sent.get("text", ""))
        if action == "list":
            return 200, listing(resource, store.records(resource), request.query)
        if action == "show":
            record = find(store.records(resource), id)
            return (200, presented(resource, record)) if record else gone
        if not (written := store.write(resource, action, id, request.sent)):
            return gone
        return 201 if action in ("create", "copy") else 200, {
            "record": written.record,
            "message": message(app, resource, action, written.record),
            "list": None if resource.refetches else listing(resource, written.after, request.query),
        }
