"""Envs of one process share a browser, and nothing else."""

import contextlib
import os
import threading
import time

import gymnasium
import pytest

import domgym
from support.actions import find
from support.processes import assert_ended, descendants, kill, no_process_left
from support.server import Response, Server

WAIT = domgym.layout.action_index("wait")
SENDERS = ("page", "beacon", "frame", "blank", "popup", "worker", "nested", "shared", "service")
BUSY_PAGE = """<iframe src=/frame></iframe><button onclick="window.open('/popup')">Open</button><script>
    fetch('/from/page', {method: 'POST'}).catch(() => {});
    navigator.sendBeacon('/from/beacon');
    document.body.appendChild(document.createElement('iframe'))
        .contentWindow.fetch('/from/blank', {method: 'POST'}).catch(() => {});
    window.workers = [new Worker('/worker.js'), new SharedWorker('/shared.js')];
    navigator.serviceWorker.register('/service.js');
</script>"""


def busy_routes():
    """Each sender tries to write, and says so once it has its answer or has been refused."""

    def script(sender):
        write = f"fetch('/from/{sender}', {{method: 'POST'}})"
        return f"{write}.catch(() => {{}}).then(() => fetch('/after/{sender}'));"

    scripts = {sender: script(sender) for sender in ("worker", "nested", "shared", "service")}
    scripts["worker"] += "self.child = new Worker('/nested.js')"
    routes = {
        f"/{name}.js": Response(200, text, content_type="text/javascript") for name, text in scripts.items()
    }
    return (
        routes
        | {f"/{name}": f"Hi<script>{script(name)}</script>" for name in ("frame", "popup")}
        | {"/": BUSY_PAGE}
    )


def browsers():
    """Each is a process group."""
    groups = set()
    for pid in descendants(marked="--remote-debugging-pipe"):
        with contextlib.suppress(ProcessLookupError):
            groups.add(os.getpgid(pid))
    return groups


def renderers():
    return descendants(marked="--type=renderer")


@contextlib.contextmanager
def one_browser():
    """Fail unless the block has started exactly one browser."""
    before = browsers()
    yield
    assert len(browsers() - before) == 1


def test_closing_an_env_ends_its_renderer_and_closing_the_last_ends_the_browser(notes_url):
    with no_process_left(), domgym.ExploreEnv(notes_url) as last:
        with domgym.ExploreEnv(notes_url) as first, one_browser():
            before = renderers()
            first.reset()
            its_own = renderers() - before
            last.reset()
        assert its_own
        assert_ended(its_own)
        assert last.step(find(last, 'click button "Surprise"'))[4]["outcome"] == "changed"


def test_envs_share_only_if_their_browsers_would_be_alike(notes_url, monkeypatch):
    monkeypatch.setenv("DOMGYM_ENVS_PER_BROWSER", "2")
    before, counts = browsers(), []
    with contextlib.ExitStack() as envs:
        for settings in ({}, {"locale": "fr-FR"}, {"viewport": (500, 400)}, {}):
            envs.enter_context(domgym.ExploreEnv(notes_url, **settings)).reset()
            counts.append(len(browsers() - before))
    assert counts == [1, 2, 2, 3]
    monkeypatch.setenv("DOMGYM_ENVS_PER_BROWSER", "0")
    with pytest.raises(domgym.UsageError, match="DOMGYM_ENVS_PER_BROWSER must be a number above 0"):
        domgym.ExploreEnv(notes_url).reset()


def test_every_request_gets_the_headers_cookies_and_rules_of_its_own_env():
    names = ("writer", "reader")
    with Server(busy_routes(), "") as server:
        made = [
            domgym.ExploreEnv(
                server.url, headers={"X-Env": name}, cookies={"env": name}, read_only=name == "reader"
            )
            for name in names
        ]
        with domgym.BrowserVectorEnv(made) as envs:
            with one_browser():
                envs.reset()
            envs.step([find(env, 'click button "Open"') for env in made])
            paths = [f"/after/{sender}" for sender in ("frame", *SENDERS[4:])]
            wanted = {(name, path) for name in names for path in paths}
            wanted |= {("writer", f"/from/{sender}") for sender in SENDERS}
            deadline = time.monotonic() + 30
            while missing := wanted - {
                (request.headers["X-Env"], request.path) for request in server.requests
            }:
                assert time.monotonic() < deadline, missing
                envs.step([WAIT, WAIT])
    for request in server.requests:
        assert request.headers["Cookie"] == f"env={request.headers['X-Env']}", request.path
        assert request.command == "GET" or request.headers["X-Env"] == "writer", request.path


def test_a_lost_browser_is_an_invalid_step_of_each_of_its_envs_and_they_share_the_next(notes_url):
    with gymnasium.make_vec("domgym:DomGym/Explore-v0", 2, url=notes_url) as envs:
        before = descendants()
        envs.reset(seed=1)
        surprise = [find(envs.envs[0], 'click button "Surprise"')] * 2
        kill(descendants() - before)
        assert envs.step(surprise)[4]["invalid"].all()
        with one_browser():
            envs.step(surprise)
        assert envs.step(surprise)[4]["outcome"].tolist() == ["changed", "changed"]


def test_a_new_env_does_not_join_a_browser_that_died_unnoticed(notes_url):
    with domgym.ExploreEnv(notes_url) as idle, domgym.ExploreEnv(notes_url) as new:
        before = descendants()
        idle.reset()
        kill(descendants() - before)
        with one_browser():
            new.reset()
            idle.reset()


def test_a_frozen_or_crashed_tab_ends_only_its_own_episode():
    # It freezes in the middle of a frame, since one process draws the frames of all tabs.
    html = """<p></p><script>
        let drawn = 0;
        const inNextFrame = (button, act) => {
            new ResizeObserver((_, observer) => { observer.disconnect(); act(); }).observe(button);
            button.style.width = 99 + drawn + 'px';
        };
        const count = () => document.querySelector('p').textContent = 'Drawn ' + ++drawn;
        </script><button onclick="inNextFrame(this, () => { for (;;); })">Freeze</button>
        <button onclick="inNextFrame(this, count)">Draw</button>"""
    with Server({"/": html}) as server, domgym.ExploreEnv(server.url, max_steps=10**6) as healthy:
        with domgym.BrowserVectorEnv([domgym.ExploreEnv(server.url)]) as victim:
            with one_browser():
                healthy.reset()
                others = renderers()
                victim.reset()
            draw, freeze = find(healthy, 'click button "Draw"'), find(healthy, 'click button "Freeze"')
            victim.send([freeze])
            for number in range(1, 11):
                assert not healthy.step(draw)[4]["signals"]
                assert f"Drawn {number}" in healthy.view()["page"]["text"]
            kill(renderers() - others)
            *_, terminated, _, info = victim.recv()
            assert (terminated[0], info["invalid"][0]) == (True, False)
        assert not healthy.step(draw)[4]["signals"]
        assert "Drawn 11" in healthy.view()["page"]["text"]


def test_an_idle_env_whose_page_never_stops_talking_loses_its_episode(notes_url):
    flood = "for (;;) console.log('x'.repeat(1e6))"
    html = f"<script>new EventSource('/go').onmessage = () => {{ {flood} }}</script>Hi"
    is_idle = threading.Event()

    def go(request):
        request.send_response(200)
        request.send_header("Content-Type", "text/event-stream")
        request.end_headers()
        is_idle.wait(60)
        request.wfile.write(b"data: go\n\n")

    with (
        Server({"/": html, "/go": go}) as server,
        domgym.ExploreEnv(notes_url, max_steps=10**6) as active,
        domgym.ExploreEnv(server.url) as idle,
    ):
        with one_browser():
            active.reset()
            others = renderers()
            idle.reset()
        is_idle.set()
        deadline = time.monotonic() + 60
        while renderers() - others:
            assert time.monotonic() < deadline
            assert not active.step(WAIT)[4]["signals"]
        with pytest.raises(domgym.BrowserError, match="while its env was idle"):
            idle.step(WAIT)
        server.routes["/"] = "Quiet"
        idle.reset()
