"""Pages that need a server which holds its connections open, and settings that change what a step gives."""

import base64
import contextlib
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import domgym
from domgym.layout import action_index

FIRST_CONTROL = action_index("click", slot=0)
LIVE_PAGE = b"""<button onclick="socket.send('ping')">Send</button><p id=out></p><script>
const socket = new WebSocket(`ws://${location.host}/socket`)
socket.onmessage = new EventSource('/events').onmessage = event => out.append(event.data, ' ')</script>"""


@pytest.fixture
def live_url():
    """A page with an event stream that stays open, and a WebSocket that answers each short message."""
    closing = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/socket":
                key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
                accept = base64.b64encode(hashlib.sha1(key.encode()).digest())
                self.wfile.write(b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n")
                self.wfile.write(b"Sec-WebSocket-Accept: %s\r\n\r\n" % accept)
                with contextlib.suppress(ConnectionError):
                    while self.rfile.read1():
                        self.wfile.write(b"\x81\x04pong")
            elif self.path == "/events":
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: hello\n\n")
                closing.wait()
            elif self.path == "/streamed":
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>Top")
                closing.wait(3.5)
                self.wfile.write(b"<p>Rest")
            else:
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + LIVE_PAGE)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        closing.set()
        server.shutdown()


def test_a_sockets_reply_is_awaited_and_open_connections_are_not(live_url):
    with domgym.ExploreEnv(live_url) as env:
        env.reset(seed=1)
        env.linger(1)
        env.step(FIRST_CONTROL)
        page = env.view()["page"]
    assert (page["text"], page["warnings"], page["pending_requests"]) == ("Send hello pong", [], 0)


def test_a_page_that_arrives_in_parts_is_awaited(live_url):
    with domgym.ExploreEnv(live_url + "streamed") as env:
        env.reset(seed=1)
        assert env.view()["page"]["text"] == "Top Rest"


def test_dialogs_can_be_dismissed(serve):
    url = serve(
        {"/": "<button onclick=\"textContent = [confirm('Sure?'), prompt('Name?') + '']\">Go</button>"}
    )
    with domgym.ExploreEnv(url, dialogs="dismiss") as env:
        env.reset(seed=1)
        env.step(FIRST_CONTROL)
        assert env.view()["page"]["text"] == "false,null"


def test_the_screenshot_layer_shows_the_page_after_the_step(serve):
    url = serve({"/": "<button onclick=\"document.body.style.background = 'red'\">Go</button>"})
    with domgym.ExploreEnv(url, screenshot=True, viewport=[300, 200]) as env:
        before, after = env.reset(seed=1)[0], env.step(FIRST_CONTROL)[0]
    assert [list(seen["screenshot"][150, 250]) for seen in (before, after)] == [[255, 255, 255], [255, 0, 0]]
