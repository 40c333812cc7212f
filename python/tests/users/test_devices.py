"""Phones and tablets: their screens, their touch input, and what shows only there."""

import contextlib
import io

import gymnasium
import numpy as np
import pytest
from PIL import Image

import domgym
from support.actions import find
from support.reports import playwright
from support.server import Server
from support.shell import assert_refused

PHONE = "Pixel 7"
MOBILE = '<meta name="viewport" content="width=device-width, initial-scale=1">'
EVENTS = f"""{MOBILE}<div id="pad" style="height: 300px; margin: 200px 0; touch-action: none">Pad</div>
<script>
let seen = [], from;
const note = (text) => (document.title = (seen = [...seen, text]).join());
const span = ({{ touches: [a, b] }}) => Math.abs(a.clientX - b.clientX);
pad.addEventListener("touchstart", ({{ touches: [at] }}) => ([seen, from] = [[], {{ at, t: Date.now() }}]));
pad.addEventListener("touchmove", (event) => {{
  if (event.touches.length === 2) [from.first, from.last] = [from.first ?? span(event), span(event)];
}});
pad.addEventListener("touchend", ({{ touches, changedTouches: [to], isTrusted }}) => {{
  if (touches.length || !isTrusted) return;
  const [x, y] = [to.clientX - from.at.clientX, to.clientY - from.at.clientY];
  if (from.first) note(from.last > from.first ? "out" : "in");
  else if (Math.abs(x) > 100) note(x > 0 ? "right" : "left");
  else if (Math.abs(y) > 100) note(y > 0 ? "down" : "up");
  else note(Date.now() - from.t > 800 ? "held" : "tap");
}});
pad.addEventListener("click", (event) => note("click by " + event.pointerType));
</script>"""
# Each of its three parts reports to the server, and the swipe has a bug.
INBOX = f"""{MOBILE}<div id="burger" style="padding: 20px">Menu</div>
<nav id="menu" hidden><a href="/archive">Archive</a></nav>
<ul><li style="padding: 20px">Rent is due</li><li style="padding: 20px">Lunch on Friday</li></ul>
<p id="photo" style="padding: 40px">Photo</p><button id="pin" hidden onclick="fetch('/pinned')">Pin</button>
<script>
burger.addEventListener("touchend", () => (menu.hidden = false));
let from, timer;
for (const row of document.querySelectorAll("li")) {{
  row.addEventListener("touchstart", (event) => (from = event.touches[0].clientX));
  row.addEventListener("touchend", (event) => {{
    if (from - event.changedTouches[0].clientX < 80) return;
    fetch("/deleted");
    row.remove();
    BUG;
  }});
}}
photo.addEventListener("touchstart", () => (timer = setTimeout(() => (pin.hidden = false), 600)));
for (const type of ["touchend", "touchmove"]) photo.addEventListener(type, () => clearTimeout(timer));
</script>"""


@contextlib.contextmanager
def opened(url, device=PHONE, **settings):
    with gymnasium.make("domgym:DomGym/Explore-v1", url=url, device=device, **settings) as env:
        env.unwrapped.first_info = env.reset(seed=1)[1]
        yield env.unwrapped


def act(env, *descriptions):
    for description in descriptions:
        env.step(find(env, description))
    return env.view()["page"]["title"]


def offered(env):
    return [env.describe(int(action)) for action in np.flatnonzero(env.action_masks())]


def test_pages_and_the_server_see_the_device():
    facts = "[innerWidth, devicePixelRatio, 'ontouchstart' in window, matchMedia('(hover: none)').matches]"
    with Server({"/": f"{MOBILE}<p>Hello</p><script>document.title = {facts}</script>"}) as server:
        with opened(server.url, screenshot=True) as env:
            assert env.view()["page"]["title"] == "412,2.625,true,true"
            assert env.reset()[0]["screenshot"].shape == (839, 412, 3)
            assert Image.open(io.BytesIO(env.screenshot())).size == (412, 839)
        assert "Pixel 7) " in server.requests[0].headers["User-Agent"]


@pytest.mark.parametrize("clock", ["virtual", "real"])
def test_each_gesture_is_a_real_touch(serve, clock):
    with opened(serve({"/": EVENTS}), clock=clock) as env:
        assert act(env, 'click clickable "Pad"') == "tap,click by touch"
        gestures = {"long_press": "held", "pinch_in": "in", "pinch_out": "out"}
        for gesture, seen in (
            gestures | {f"swipe_{it}": it for it in ("left", "right", "up", "down")}
        ).items():
            assert act(env, 'press keys in clickable "Pad"', f"press {gesture}") == seen


def test_hover_and_right_click_are_masked_and_a_tap_does_for_hover(serve):
    url = serve(
        {
            "/": f"""{MOBILE}<style>#tip a {{ display: none }} #tip:hover a {{ display: inline }}</style>
            <div id="tip">More <a href="/">Details</a></div>
            <p oncontextmenu="document.title = 'menu'; return false">Row</p>"""
        }
    )
    with opened(url, device=None) as env:
        assert {words.split()[0] for words in offered(env)} >= {"hover", "right-click"}
    with opened(url) as env:
        assert not {words.split()[0] for words in offered(env)} & {"hover", "right-click"}
        assert act(env, 'press keys in clickable "Row"', "press long_press") == "menu"
        act(env, 'click clickable "More"')
        assert 'click link "Details"' in offered(env)


@pytest.mark.parametrize("head", ["", MOBILE], ids=["zoomed out", "wider than the screen"])
def test_a_tap_reaches_a_control_beside_the_screen(serve, head):
    button = """<button style="margin: 1500px 0 0 800px" onclick="document.title = 'hit'">Far</button>"""
    with opened(serve({"/": head + button})) as env:
        assert act(env, 'click button "Far"') == "hit"


def test_a_secret_is_painted_over_on_a_page_that_is_zoomed_out(serve, monkeypatch):
    monkeypatch.setenv("KEY", "sesame-4711")
    url = serve({"/": '<p style="margin: 600px; color: red; font-size: 40px">sesame-4711</p>'})
    with opened(url, screenshot=True, cookies={"key": "${KEY}"}) as env:
        pixels = env.reset()[0]["screenshot"].astype(int)
    assert (pixels.sum(2) == 0).any()
    assert not (pixels[..., 0] - pixels[..., 2] > 40).any()


FITS = {
    "wide-page": (
        '<table style="width: 700px"><td>Orders</table>',
        '<table style="width: 100%"><td>Orders</table>',
    ),
    "unreachable-control": tuple(
        f'<div style="overflow: {overflow}; white-space: nowrap">'
        '<input style="width: 450px"><button>Send</button></div>'
        for overflow in ("hidden", "auto")
    ),
    "unreachable-control under a bar": tuple(
        f'<div style="height: 1500px">Terms</div><button>Pay</button><div style="height: {room}px"></div>'
        '<div style="position: fixed; inset: auto 0 0; height: 90px; background: white">Cart</div>'
        for room in (0, 120)
    ),
}


@pytest.mark.parametrize("kind", FITS)
def test_a_page_that_does_not_fit_is_a_suspicion_and_its_twin_is_not(serve, kind):
    for html, expected in zip(FITS[kind], ([kind.split()[0]], []), strict=True):
        with opened(serve({"/": MOBILE + html})) as env:
            assert [it["kind"] for it in env.first_info["suspicions"]] == expected


def test_pages_with_no_viewport_are_one_suspicion(shell, serve):
    url = serve({"/": '<a href="/a">A</a>', "/a": '<a href="/">Home</a>'})
    shell.explore(url, "--device", PHONE, "--no-experiments", steps=8)
    assert [it["kind"] for it in shell.report()["suspicions"]] == ["wide-page"]


def test_a_hunt_explores_by_touch_and_exports_a_bug_that_only_a_phone_shows(shell, tmp_path):
    with Server(
        {"/": INBOX.replace("BUG", "navigator.haptics.buzz()")}, default=f"{MOBILE}<p>Done</p>"
    ) as server:
        run = shell.explore(server.url, "--device", PHONE, "--no-experiments", steps=60)
        assert run.returncode == 1, run.stdout + run.stderr
        assert {"/archive", "/deleted", "/pinned"} <= set(server.paths)
        [finding] = shell.report()["findings"]
        assert (finding["replay"], [it["verb"] for it in finding["steps"]]) == ("reproduced", ["swipe_left"])
        assert shell.run("replay", "run").returncode == 1

        [(_, _, error)] = playwright(shell.folder / "run/tests", tmp_path / "broken")
        assert "buzz" in error
        server.routes["/"] = INBOX.replace("BUG", "")
        [(_, _, error)] = playwright(shell.folder / "run/tests", tmp_path / "fixed")
        assert not error


@pytest.fixture
def server():
    with Server({"/": INBOX.replace("BUG", "")}, default="") as server:
        yield server


def test_a_scenario_takes_gestures_on_a_device_and_nowhere_else(shell, server):
    (shell.folder / "inbox.yaml").write_text(
        f"""url: {server.url}
timeout: 1s
steps:
  - swipe: {{on: Rent is due, direction: left}}
  - not_see: Rent is due
  - long_press: Photo
  - click: Pin
"""
    )
    assert "needs a touch screen" in shell.run("check", "inbox.yaml").stdout
    assert "/pinned" not in server.paths
    shell.run("check", "inbox.yaml", "--device", PHONE)
    assert {"/deleted", "/pinned"} <= set(server.paths)


def test_an_unknown_device_is_refused_with_the_known_ones(shell, notes_url):
    assert_refused(shell.explore(notes_url, "--device", "Pixel"), 2, 'no device "Pixel"', "iPhone 15")
    with pytest.raises(domgym.UsageError, match="no device"):
        gymnasium.make("domgym:DomGym/Explore-v1", url=notes_url, device="Nokia")
