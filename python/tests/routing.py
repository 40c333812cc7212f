"""A server on loopback that keeps its requests, for tests that need more than fixed pages."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Request(BaseHTTPRequestHandler):
    server: "Router"

    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        route = self.server.routes.get(self.path.partition("?")[0])
        if callable(route):
            route(self)
        else:
            self.reply(404 if route is None else 200, route or "")

    def do_POST(self) -> None:
        self.do_GET()

    def reply(self, status: int, body: str = "", **headers: str) -> None:
        kind = "text/javascript" if self.path.endswith(".js") else "text/html; charset=utf-8"
        self.send_response(status)
        for name, value in ({"Content_Type": kind, "Content_Length": len(body.encode())} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


Routes = dict[str, str | Callable[[Request], None]]


class Router(ThreadingHTTPServer):
    def __init__(self, routes: Routes) -> None:
        super().__init__(("127.0.0.1", 0), Request)
        self.routes = routes
        self.requests: list[Request] = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def under(self, host: str) -> str:
        return f"http://{host}:{self.server_port}"


@contextlib.contextmanager
def routing(routes: Routes) -> Iterator[Router]:
    with Router(routes) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
