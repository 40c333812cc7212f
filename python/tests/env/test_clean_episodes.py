"""An episode may get the last one's tab, but nothing that was left in it."""

import threading
import time

import pytest
from gymnasium.utils.env_checker import data_equivalence

import domgym
from support.actions import find
from support.server import Response, Server, page

COUNTS_VISITS = "<script>document.write('visits ' + (localStorage.n = +(localStorage.n ?? 0) + 1))</script>"
LEAVES_TRACES = """
<style>#menu a { display: none } #menu:hover a { display: block }</style>
<p id=found></p> <div id=menu><button onclick=leave()>Leave traces</button><a href=/>Hovered</a></div>
<script>
async function look() {
  const root = await navigator.storage.getDirectory();
  found.textContent = JSON.stringify([
    document.cookie, localStorage.length, sessionStorage.length, window.name, history.length,
    (await indexedDB.databases()).length, (await caches.keys()).length,
    (await Array.fromAsync(root.keys())).length, (await navigator.serviceWorker.getRegistrations()).length,
  ]);
  await fetch("/looked");
}
async function leave() {
  document.cookie = "a=1";
  localStorage.a = sessionStorage.a = window.name = "1";
  history.pushState(null, "", "/later");
  indexedDB.open("a");
  await caches.open("a");
  await (await navigator.storage.getDirectory()).getFileHandle("a", { create: true });
  for (const type of ["beforeunload", "pagehide", "unload", "visibilitychange"]) {
    addEventListener(type, () => { localStorage.b = 1; navigator.sendBeacon("/farewell") });
  }
  MORE
}
</script><button onclick=look()>Look</button>
"""


def text_of(env):
    return env.view()["page"]["text"]


def look(env):
    env.step(find(env, 'click button "Look"'))
    for _ in range(50):
        if "[" in text_of(env):
            break
        env.step(find(env, "wait"))
    return text_of(env)


@pytest.mark.parametrize("more", ["", "navigator.serviceWorker.register('/worker.js')"])
def test_nothing_of_an_episode_reaches_the_next(more):
    routes = {
        "/": LEAVES_TRACES.replace("MORE", more),
        "/looked": "",
        "/worker.js": Response(200, content_type="text/javascript"),
    }
    with Server(routes) as server, domgym.ExploreEnv(server.url) as env:
        first = env.reset(seed=1)
        clean = look(env)
        assert '["",0,0,"",2,0,0,0,0]' in clean
        for _ in range(2):
            env.step(find(env, 'click button "Leave'))
            env.step(find(env, "wait"))
            assert data_equivalence(first, env.reset(seed=1), exact=True)
            assert look(env) == clean
        assert "/farewell" not in server.paths


def test_another_allowed_origin_is_clean_too():
    with Server({"/": COUNTS_VISITS}) as other, Server({"/": f"<a href={other.url}>Go</a>"}) as server:
        env = domgym.ExploreEnv(server.url, allow=[other.origin()])
        with env:
            for _ in range(2):
                env.reset()
                env.step(find(env, "click link"))
                assert text_of(env) == "visits 1"


def test_each_episode_has_its_own_seed_and_coverage():
    code = "app = {}; app.draw = function () { p.append(Math.random()) }; go.onclick = () => app.draw()"
    routes = {
        "/": "<p id=p></p><button id=go>Go</button><script src=/a.js></script>",
        "/a.js": Response(200, code),
    }
    with Server(routes) as server, domgym.ExploreEnv(server.url) as env:
        texts = []
        for seed in (1, 2, 1):
            env.reset(seed=seed)
            env.step(find(env, "click"))
            texts.append(text_of(env))
            assert env.totals()["functions"] == 2
    assert texts[0] == texts[2] != texts[1]


def test_a_changed_or_missing_file_is_not_hidden_by_a_cache():
    def build(word):
        lasting = {"cache_control": "max-age=9999, immutable"}
        code = f"p.append('script {word} '); fetch('/api').then((it) => it.text()).then((it) => p.append(it))"
        return {
            "/": page(f"<p id=p>page {word} </p><script src=/a.js></script>", **lasting),
            "/a.js": Response(200, code, content_type="text/javascript", **lasting),
            "/api": Response(200, f"data {word}", **lasting),
        }

    with Server() as server, domgym.ExploreEnv(server.url) as env:
        for word in ("one", "two"):
            server.routes = build(word)
            env.reset()
            assert text_of(env) == f"page {word} script {word} data {word}"
        del server.routes["/a.js"]
        env.reset()
        assert text_of(env) == "page two"


def test_a_hover_menu_is_found_on_every_page_that_has_its_style_sheet():
    menu = (
        "<link rel=stylesheet href=/a.css><div id=menu>Menu<a href=/>Hidden</a></div><a href=/next>Next</a>"
    )
    sheet = Response(
        200, "#menu a { display: none } #menu:hover a { display: block }", content_type="text/css"
    )
    with Server({"/a.css": sheet}, default=menu) as server, domgym.ExploreEnv(server.url) as env:
        env.reset()
        env.step(find(env, 'click link "Next"'))
        env.step(find(env, "hover"))
        assert "Hidden" in text_of(env)


def test_a_local_file_is_clean_too(tmp_path):
    (tmp_path / "app.html").write_text(COUNTS_VISITS)
    with domgym.ExploreEnv((tmp_path / "app.html").as_uri()) as env:
        for _ in range(2):
            env.reset()
            assert text_of(env) == "visits 1"


@pytest.mark.parametrize("send", ["navigator.sendBeacon('/slow')", "fetch('/slow', { keepalive: true })"])
def test_a_late_answer_sets_no_cookie_in_the_next_episode(send):
    may_answer = threading.Event()

    def slow(request):
        may_answer.wait(20)
        return Response(200, set_cookie="late=1")

    app = f"""<button onclick="{send}">Send</button>
    <button onclick="p.append('[' + document.cookie + ']')">Look</button><p id=p>"""
    with Server({"/": app, "/slow": slow}) as server, domgym.ExploreEnv(server.url) as env:
        env.reset()
        env.step(find(env, 'click button "Send"'))
        env.reset()
        may_answer.set()
        time.sleep(0.3)
        assert "[]" in look(env)


@pytest.mark.parametrize("late", ["fetch('/late', { method: 'POST' })", "open('/late')"])
def test_what_a_page_begins_after_its_last_step_ends_with_it(late):
    may_begin = threading.Event()

    def hold(request):
        may_begin.wait(20)
        return Response(200, content_type="text/javascript")

    # A worker's `importScripts` is not waited for.
    worker = Response(200, "importScripts('/hold.js'); postMessage(0)", content_type="text/javascript")
    app = f"<button onclick=\"new Worker('/worker.js').onmessage = () => {late}\">Go</button>"
    routes = {"/": app, "/worker.js": worker, "/hold.js": hold, "/late": ""}
    with Server(routes) as server, domgym.ExploreEnv(server.url) as env:
        first = env.reset(seed=1)
        env.step(find(env, "click"))
        may_begin.set()
        time.sleep(0.5)
        assert data_equivalence(first, env.reset(seed=1), exact=True)
        assert "/late" not in server.paths


def test_view_transitions_neither_cover_the_page_nor_cost_the_next_episode_its_frames():
    html = """<style>@view-transition { navigation: auto }</style><p id=p></p><a href=/next>Next</a>
    <button onclick="document.startViewTransition(() => p.append('updated '))">Update</button>
    <script>new ResizeObserver(() => (document.title = 'drawn')).observe(p)</script>"""
    with Server(default=html) as server, domgym.ExploreEnv(server.url) as env:
        for _ in range(2):
            env.reset()
            assert env.view()["page"]["title"] == "drawn"
            for _ in range(2):
                env.step(find(env, 'click button "Update"'))
            assert text_of(env).startswith("updated updated")
            env.step(find(env, 'click link "Next"'))
