"""`serve_static.py FOLDER PORT`: serve files without the delays of `python -m http.server`."""

import functools
import os
import sys
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class Handler(SimpleHTTPRequestHandler):
    """Keeps connections open and sends at once."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def list_directory(self, path: str | os.PathLike[str]) -> None:
        """Refuse, since an explorer would take a listing for a page of the app."""
        self.send_error(HTTPStatus.NOT_FOUND)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Keep the log to errors: a static app is never restarted, so its log only grows."""


def main() -> None:
    """Serve until killed."""
    folder, port = sys.argv[1:]
    # With the default of 5, a browser's parallel connections overflow and are retried a second later.
    ThreadingHTTPServer.request_queue_size = 128
    handler = functools.partial(Handler, directory=folder)
    ThreadingHTTPServer(("127.0.0.1", int(port)), handler).serve_forever()


if __name__ == "__main__":
    main()
