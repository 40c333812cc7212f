"""A small booking app whose server is slow at random, and the flow through it."""

import contextlib
import json
import random
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

BOOKINGS = 5
BERTHS = ("North quay", "South quay", "Pontoon")
SLOW_SHARE = 0.05
SLOW_SECONDS = 4.0
USUAL_SECONDS = 0.3


def expected(number: int) -> dict[str, Any]:
    """The booking that the flow makes as its `number`-th."""
    berth = BERTHS[number % len(BERTHS)]
    return {
        "boat": f"Boat {number}",
        "email": f"{number}@example.com",
        "berth": berth,
        "power": True,
        "notes": "Late",
    }


def steps() -> list[dict[str, Any]]:
    """The flow as a scenario's steps: ten for each booking."""
    flow: list[dict[str, Any]] = []
    for number in range(1, BOOKINGS + 1):
        booking = expected(number)
        flow += [
            {"click": "New booking"},
            {"type": {"into": "Boat", "text": booking["boat"]}},
            {"type": {"into": "Email", "text": booking["email"]}},
            {"select": {"from": "Berth", "option": booking["berth"]}},
            {"click": "Next"},
            {"click": "Shore power"},
            {"type": {"into": "Notes", "text": booking["notes"]}},
            {"click": "Book"},
            {"see": f"Booking {number} is saved"},
            {"click": "Back to the list"},
        ]
    return flow


class Harbour(ThreadingHTTPServer):
    """One copy of the app. Its disturbances follow from `seed`."""

    daemon_threads = True

    def __init__(self, seed: int, is_calm: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/" + ("" if is_calm else f"?seed={seed}")
        self.bookings: list[Any] = []
        self._chance = None if is_calm else random.Random(seed)

    def delay(self) -> None:
        """Take as long as this answer is to take."""
        if self._chance:
            is_slow = self._chance.random() < SLOW_SHARE
            time.sleep(SLOW_SECONDS if is_slow else self._chance.uniform(0, USUAL_SECONDS))


class _Handler(BaseHTTPRequestHandler):
    server: Harbour

    def do_GET(self) -> None:
        if self.path == "/api/berths":
            self.server.delay()
            self._answer("application/json", json.dumps(BERTHS))
        elif self.path == "/harbour.js":
            self._answer(
                "text/javascript", Path(__file__).with_name("harbour.js").read_text(encoding="utf-8")
            )
        else:
            head = '<!doctype html><title>Harbour</title><link rel="icon" href="data:,">'
            self._answer("text/html", f'{head}<main></main><script type="module" src="/harbour.js"></script>')

    def do_POST(self) -> None:
        self.server.bookings.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.delay()
        self._answer("application/json", str(len(self.server.bookings)))

    def _answer(self, kind: str, text: str) -> None:
        with contextlib.suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextlib.contextmanager
def serving(seed: int, is_calm: bool) -> Iterator[Harbour]:
    """Serve a copy for the length of the block."""
    with Harbour(seed, is_calm) as harbour:
        threading.Thread(target=harbour.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield harbour
        finally:
            harbour.shutdown()
