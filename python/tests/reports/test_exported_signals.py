"""Exported tests see the failures that a page hides, repeat its random numbers, and leak nothing."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.paths import COMMAND
from support.reports import playwright, read_report
from support.server import Response, Server
from support.shell import run_domgym

STILL_THERE = "the bug is still there"
HIDDEN = """<title>Hidden</title>
<button onclick="try { BUGGY && null.logged } catch (error) { console.error('caught', error) }">Log</button>
<button onclick="onerror = () => true; BUGGY && null.claimed">Claim</button>
<button onclick="new SharedWorker('/worker.js')">Work</button>
<button onclick="fetch(API + '/closed').catch(() => {})">Call</button>
<button onclick="fetch('/cut').then((it) => it.text()).catch(() => {})">Cut</button>
<button onclick="fetch('/graphql', {method: 'POST', body: JSON.stringify({query: 'query Cart { a }'})})">
  Ask</button>
<button onclick="new WebSocket('/socket')">Connect</button>
<a href=/soft onclick="history.pushState(0, '', href); view.textContent = BUGGY ? 'Page not found' : 'Soft';
  return false">Soft</a><h1 id=view>Home</h1>"""


def hiding(buggy, api):
    def socket(request):
        request.accept_websocket()
        request.wfile.write(b"\x88\x02" + (1011 if buggy else 1000).to_bytes(2))
        request.rfile.read(2)

    errors = [{"message": "Unexpected error."}] * buggy
    return {
        "/": f"<script>BUGGY = {buggy}; API = '{api}'</script>{HIDDEN}",
        "/worker.js": Response(200, "null.shared" if buggy else "0", content_type="text/javascript"),
        "/cut": Response(200, "half", content_length=9 if buggy else 4),
        "/graphql": Response(200, json.dumps({"errors": errors}), content_type="application/json"),
        "/socket": socket,
    }


def explore(folder, steps, **settings):
    (folder / "domgym.yaml").write_text(json.dumps(settings))
    args = [f"--config={folder / 'domgym.yaml'}", f"--out={folder / 'run'}", f"--steps={steps}", "--seed=1"]
    run_domgym("explore", *args, KEY="made-up-key")
    return read_report(folder / "run")["findings"]


def verdicts(folder, name, **variables):
    results = playwright(folder / "run/tests", folder / name, **variables)
    return {title: STILL_THERE in error or error for _, title, error in results}


@pytest.mark.long
def test_each_hidden_failure_fails_its_test_until_it_is_fixed(tmp_path):
    with (
        Server({"/closed": Response(500)}) as bad_api,
        Server({"/closed": "fine"}) as good_api,
        Server(hiding(1, bad_api.origin())) as buggy,
        Server(hiding(0, good_api.origin())) as healthy,
    ):
        findings = explore(tmp_path, 30, url=buggy.url)
        assert len(findings) == 8, [finding["message"] for finding in findings]
        with ThreadPoolExecutor() as pool:
            fixed = pool.submit(verdicts, tmp_path, "healthy", DOMGYM_URL=healthy.url)
            failing = verdicts(tmp_path, "buggy")
        assert failing == dict.fromkeys(failing, True)
        assert fixed.result() == dict.fromkeys(failing, "")


def test_a_test_draws_the_runs_numbers_and_keeps_headers_and_writes_to_the_app(tmp_path):
    with Server({"/away": "ok"}) as other:
        elsewhere = other.origin("localhost")
        page = f"""<script>
            letters = () => Math.random().toString(36).replace(/\\d/g, "");
            first = letters();
            fetch("/leave", {{mode: "no-cors"}});
            fetch("{elsewhere}/write", {{method: "POST", mode: "no-cors"}}).catch(() => {{}});
            </script><button onclick="throw new RangeError(first + letters())">Draw</button>"""
        routes = {
            "/": page,
            "/in": "Draw",
            "/login": "<form action=/in><label>Name <input></label><button>Enter</button></form>",
            "/leave": Response(302, location=f"{elsewhere}/away"),
        }
        with Server(routes) as app:
            steps = [{"type": {"into": "Name", "text": "${KEY}"}}, {"click": "Enter"}, {"see": "Draw"}]
            access = {"headers": {"X-Key": "${KEY}"}, "login": {"url": "/login", "steps": steps}}
            assert len(explore(tmp_path, 2, url=app.url, **access)) == 1
            app.requests.clear()
            other.requests.clear()
            assert list(verdicts(tmp_path, "tests", KEY="made-up-key").values()) == [True]
            assert {request.headers["X-Key"] for request in app.requests} == {"made-up-key"}
            assert {(request.path, request.headers["X-Key"]) for request in other.requests} == {
                ("/away", None)
            }


def test_a_broken_check_has_a_test(tmp_path):
    page = "<p id=total>5</p><button onclick=\"fetch('/pay', {method: 'POST'})\">Pay</button>"
    check = {
        "name": "what is shown is paid",
        "when": "POST /pay",
        "capture": {"shown": "#total"},
        "evidence": {"paid": {"api": "POST /pay", "path": "$.total"}},
        "checks": {"equal": ["shown", "paid"]},
    }
    path = f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"
    with Server({"/": page, "/pay": Response(200, '{"total": 6}')}) as app:
        assert len(explore(tmp_path, 2, url=app.url, checks=check)) == 1
        assert list(verdicts(tmp_path, "buggy", PATH=path).values()) == [True]
        app.routes["/pay"] = Response(200, '{"total": 5}')
        assert list(verdicts(tmp_path, "fixed", PATH=path).values()) == [""]
