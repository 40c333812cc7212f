"""The one HTTP server of the tests. It listens on loopback, and keeps every request.

with Server({"/": "<button>Go</button>", "/api": Response(500)}) as server:
    explore(server.url)
    assert "/api" in server.paths
"""

import base64
import hashlib
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import parse_qsl

WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


class Response:
    """A body that is sent as it is, by default as HTML. In a header's name, `_` stands for `-`."""

    def __init__(self, status: int, body: str | bytes = "", **headers: object) -> None:
        self.status = status
        self.body = body.encode() if isinstance(body, str) else body
        self.headers = {
            "content_type": "text/html; charset=utf-8",
            "content_length": len(self.body),
        } | headers


def page(html: str, status: int = 200, **headers: object) -> Response:
    return Response(status, f"<!doctype html>{html}", **headers)


class Request(BaseHTTPRequestHandler):
    """Has `command`, `headers`, `body`, and `path`, which is also split into `route` and `query`."""

    server: "Server"

    def do_GET(self) -> None:
        self.route, _, query = self.path.partition("?")
        self.query = dict(parse_qsl(query))
        self.body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        self.server.requests.append(self)
        route = self.server.routes.get(self.route, self.server.default)
        # A browser may leave before it has the answer.
        with suppress(ConnectionError):
            response = route(self) if callable(route) else route
            if response is not None:
                self.send(page(response) if isinstance(response, str) else response)

    def do_POST(self) -> None:
        self.do_GET()

    def send(self, response: Response) -> None:
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name.replace("_", "-").title(), str(value))
        self.end_headers()
        self.wfile.write(response.body)

    def accept_websocket(self) -> None:
        """Finish the handshake. Frames then go through `rfile` and `wfile`."""
        digest = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + WEBSOCKET_GUID).encode()).digest()
        self.wfile.write(b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n")
        self.wfile.write(b"Sec-WebSocket-Accept: %s\r\n\r\n" % base64.b64encode(digest))

    def log_message(self, format: str, *args: object) -> None:
        pass


# A text is an HTML page. A function returns None if it has written its own answer, or gives none.
Route = str | Response | Callable[[Request], str | Response | None]
NOT_FOUND = page("Not found", 404)


class Server(ThreadingHTTPServer):
    """Serves `routes` by path and `default` at any other, within a `with` block. A test may change both."""

    def __init__(
        self, routes: dict[str, Route] | None = None, default: Route = NOT_FOUND, port: int = 0
    ) -> None:
        super().__init__(("127.0.0.1", port), Request)
        self.routes = dict(routes or {})
        self.default = default
        self.requests: list[Request] = []
        # For a route that holds its connection open to wait on.
        self.stopped = threading.Event()

    @property
    def url(self) -> str:
        return f"{self.origin()}/"

    @property
    def paths(self) -> list[str]:
        """The path and query of each request so far."""
        return [request.path for request in self.requests]

    def origin(self, host: str = "127.0.0.1") -> str:
        scheme = "https" if isinstance(self.socket, ssl.SSLSocket) else "http"
        return f"{scheme}://{host}:{self.server_port}"

    def stop(self) -> None:
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
