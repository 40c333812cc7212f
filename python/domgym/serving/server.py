"""The socket side: who may connect, and an env for each client."""

import hmac
import ipaddress
import json
import logging
import socket
import threading
from collections.abc import Callable
from http import HTTPStatus

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from .. import _native
from ..errors import UsageError
from ..text_env import TextEnv
from .session import Session, error, schema

TOKEN_VARIABLE = "DOMGYM_TOKEN"

_SHORTEST_TOKEN = 16

_log = logging.getLogger(__name__)


class Server:
    """An env outlasts its client, since the app that it has started may serve other envs too."""

    def __init__(self, make_env: Callable[[], TextEnv], sessions: int, token: str | None) -> None:
        self._make_env, self._sessions, self._token = make_env, sessions, token
        self._idle: list[TextEnv] = []
        self._connections: set[ServerConnection] = set()
        self._changed = threading.Condition()

    def run(self, host: str, port: int) -> None:
        """Serve until interrupted."""
        family, *_, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )[0]
        if not ipaddress.ip_address(address[0]).is_loopback and len(self._token or "") < _SHORTEST_TOKEN:
            raise UsageError(
                f"other machines can reach {host}, so serving there needs a token",
                f"set {TOKEN_VARIABLE} to {_SHORTEST_TOKEN} or more random characters",
            )
        try:
            # A wrong folder or an app that is down is the caller's to hear of, and not the first client's.
            self._idle.append(self._make_env())
            self._idle[0].reset()
            listener = socket.create_server(address[:2], family=family)
            with serve(self._handle, sock=listener, process_request=self._screen) as server:
                shown = f"[{address[0]}]" if family == socket.AF_INET6 else address[0]
                count = len(self._idle[0].env.tasks)
                _log.info("serving %d tasks at http://%s:%d", count, shown, listener.getsockname()[1])
                server.serve_forever()
        finally:
            self._close()

    def _screen(self, connection: ServerConnection, request: Request) -> Response | None:
        """The answer to a request that is not to become a session."""
        given = "".join(request.headers.get_all("Authorization")).encode(errors="replace")
        about = {"name": "domgym", "description": "Tasks in a web app", "version": _native.VERSION}
        documents = {"/health": {"status": "healthy"}, "/metadata": about, "/schema": schema()}
        # Only a browser sends it, and no page that someone has open is to drive the app.
        if "Origin" in request.headers:
            return connection.respond(HTTPStatus.FORBIDDEN, "pages may not connect\n")
        if self._token and not hmac.compare_digest(given, f"Bearer {self._token}".encode()):
            return connection.respond(HTTPStatus.UNAUTHORIZED, "send `Authorization: Bearer TOKEN`\n")
        if request.path in documents:
            response = connection.respond(HTTPStatus.OK, json.dumps(documents[request.path]))
            del response.headers["Content-Type"]
            response.headers["Content-Type"] = "application/json"
            return response
        return None if request.path == "/ws" else connection.respond(HTTPStatus.NOT_FOUND, "try /ws\n")

    def _handle(self, connection: ServerConnection) -> None:
        with self._changed:
            # The last client may only just have said goodbye.
            if has_room := self._changed.wait_for(lambda: len(self._connections) < self._sessions, 1):
                env = self._idle.pop() if self._idle else self._make_env()
                self._connections.add(connection)
        if not has_room:
            full = error(
                "CAPACITY_REACHED", f"all {self._sessions} sessions are in use; --sessions adds more"
            )
            connection.send(json.dumps(full))
            return
        try:
            session = Session(env)
            while (reply := session.reply(connection.recv())) is not None:
                connection.send(json.dumps(reply))
        except ConnectionClosed:
            pass
        finally:
            # An episode that is left running may keep other envs from the server.
            env.get_reward()
            with self._changed:
                self._idle.append(env)
                self._connections.remove(connection)
                self._changed.notify_all()

    def _close(self) -> None:
        with self._changed:
            self._sessions, connections = 0, list(self._connections)
        for connection in connections:
            connection.close()
        with self._changed:
            self._changed.wait_for(lambda: not self._connections, 60)
            for env in self._idle:
                env.close()
