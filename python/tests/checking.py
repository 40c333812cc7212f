"""A small app with an API, a log and callbacks, and a way to run scenarios against it."""

import json
import threading
import time
import urllib.parse
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from commanding import Shell

PAY = """<p id=total>1.299,00 €</p><button onclick="pay()">Pay</button><script>
  const pay = async () => {
    await fetch('/pay' + location.search, {method: 'POST', body: '{"amount": 1299}'});
    document.body.append('Paid');
  };
</script>"""


class Till(ThreadingHTTPServer):
    """A POST is an order. `?slow=S` delays its answer, and `?status=N` sets its status.

    `?tell=URL` has it told of later, and logged.
    """

    daemon_threads = True

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.html = PAY
        self.total = "1299.00"
        self.log = folder / "till.log"
        self.requests: list[tuple[str, str, Any]] = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def posts(self) -> int:
        return sum(method == "POST" for method, _, _ in self.requests)


class Handler(BaseHTTPRequestHandler):
    server: Till

    def do_GET(self) -> None:
        self.server.requests.append(("GET", self.path, self.headers))
        if not self.path.startswith("/orders/"):
            self.answer(200, "text/html", f"<!doctype html><title>Till</title>{self.server.html}")
        elif "sid=cookie-0f-the-buyer" in self.headers.get("Cookie", ""):
            self.answer(200, "application/json", self.order())
        else:
            self.answer(401, "text/plain", "who are you?")

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length") or 0))
        self.server.requests.append(("POST", self.path, self.headers))
        query = dict(urllib.parse.parse_qsl(self.path.partition("?")[2]))
        time.sleep(float(query.get("slow", 0)))
        self.answer(int(query.get("status", 200)), "application/json", self.order())
        if "tell" in query:
            threading.Timer(0.5, self.tell, [query["tell"], self.headers["X-Trace-Id"]]).start()

    def order(self) -> str:
        return f'{{"id": {self.server.posts()}, "total": {self.server.total}, "token": "t0ken-of-the-order"}}'

    def tell(self, url: str, trace: str) -> None:
        with self.server.log.open("a") as log:
            log.write(f'other {{"total": 5}}\n{trace} {self.order()}\n')
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for body in ['{"id": 99, "total": 5}', self.order()]:
            with suppress(OSError):
                opener.open(f"{url}/paid", body.encode()).close()

    def answer(self, status: int, kind: str, text: str) -> None:
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Set-Cookie", "sid=cookie-0f-the-buyer; HttpOnly")
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def check(shell: Shell, url: str, *scenarios: str, flags: tuple[str, ...] = (), **variables: str) -> Any:
    """Run the scenarios, and return the report, with `exit`, `stdout` and `pieces` by id added."""
    names = [f"{number}.yaml" for number in range(len(scenarios))]
    for name, text in zip(names, scenarios, strict=True):
        (shell.folder / name).write_text(text, encoding="utf-8")
    out = f"run{len(shell.started)}"
    run = shell.run("check", *names, f"--url={url}", f"--out={out}", *flags, **variables)
    assert (shell.folder / out / "report.json").exists(), run.stderr
    report = json.loads((shell.folder / out / "report.json").read_text())
    pieces = {piece["id"]: piece for piece in report["evidence"]}
    return report | {
        "exit": run.returncode,
        "stdout": run.stdout,
        "pieces": pieces,
        "out": shell.folder / out,
    }


def verdicts(report: Any) -> list[str]:
    return [scenario["verdict"] for scenario in report["scenarios"]]
