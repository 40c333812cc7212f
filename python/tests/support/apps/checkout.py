"""A small app with an API, a log and callbacks, for scenarios and agents."""

import threading
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

from support.server import Request, Response, Server, page

SESSION = "sid=cookie-0f-the-buyer"
COOKIE = {"set_cookie": f"{SESSION}; HttpOnly"}
JSON = {"content_type": "application/json; charset=utf-8"}
PAY = """<p id=total>1.299,00 €</p><button onclick="pay()">Pay</button><script>
  const pay = async () => {
    await fetch('/pay' + location.search, {method: 'POST', body: '{"amount": 1299}'});
    document.body.append('Paid');
  };
</script>"""


class Checkout(Server):
    """A POST is an order. `?slow=S` delays its answer, and `?status=N` sets its status.

    With `?notify=URL`, the order is later logged, and posted to that URL.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(default=self.respond)
        self.html = PAY
        self.total = "1299.00"
        self.log = folder / "checkout.log"

    def posts(self) -> int:
        return sum(request.command == "POST" for request in self.requests)

    def respond(self, request: Request) -> Response:
        if request.command == "POST":
            time.sleep(float(request.query.get("slow", 0)))
            if url := request.query.get("notify"):
                threading.Timer(0.5, self.notify, [url, request.headers["X-Trace-Id"]]).start()
            return Response(int(request.query.get("status", 200)), self.order(), **JSON, **COOKIE)
        if not request.path.startswith("/orders/"):
            return page(f"<title>Checkout</title>{self.html}", **COOKIE)
        if SESSION in request.headers.get("Cookie", ""):
            return Response(200, self.order(), **JSON, **COOKIE)
        return Response(401, "who are you?", content_type="text/plain; charset=utf-8", **COOKIE)

    def order(self) -> str:
        return f'{{"id": {self.posts()}, "total": {self.total}, "token": "t0ken-of-the-order"}}'

    def notify(self, url: str, trace: str) -> None:
        with self.log.open("a") as log:
            log.write(f'other {{"total": 5}}\n{trace} {self.order()}\n')
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for body in ['{"id": 99, "total": 5}', self.order()]:
            with suppress(OSError):
                opener.open(f"{url}/paid", body.encode()).close()
