"""Pages that need a server which holds its connections open, and settings that change what a step gives."""

import pytest

import domgym
from domgym.layout import action_index

FIRST_CONTROL = action_index("click", slot=0)
LIVE_PAGE = """<button onclick="socket.send('ping')">Send</button><p id=out></p><script>
const socket = new WebSocket(`ws://${location.host}/socket`)
socket.onmessage = new EventSource('/events').onmessage = event => out.append(event.data, ' ')</script>"""


@pytest.fixture
def live_url(serve):
    """A page with an event stream that stays open, and a WebSocket that answers each short message."""

    def socket(request):
        request.accept_websocket()
        while request.rfile.read1():
            request.wfile.write(b"\x81\x04pong")

    def events(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: hello\n\n")
        request.server.stopped.wait()

    def streamed(request):
        request.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>Top")
        request.server.stopped.wait(3.5)
        request.wfile.write(b"<p>Rest")

    return serve({"/": LIVE_PAGE, "/socket": socket, "/events": events, "/streamed": streamed})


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
