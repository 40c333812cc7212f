"""With no options, domgym harms no data that is not a test's, and calls nobody but the app."""

import json
import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest

import domgym
from support.actions import find
from support.paths import BROWSERS
from support.server import Server, page
from support.shell import run_domgym

TO_LOOPBACK = "--host-resolver-rules=MAP * 127.0.0.1"
DELETE = "<button onclick=\"fetch('/delete', {method: 'POST'})\">Delete</button>"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def configure(**settings):
    Path("domgym.yaml").write_text(json.dumps(settings))


def test_an_address_that_is_not_local_is_explored_only_as_a_test_copy():
    with Server({"/": DELETE, "/delete": "ok"}) as app:
        url = app.origin("shop.example.com")
        configure(browser_args=TO_LOOPBACK)
        refused = run_domgym("explore", url, "--steps=2")
        assert (refused.returncode, app.requests) == (2, [])
        assert "--test-copy" in refused.stderr
        with pytest.raises(domgym.UsageError, match="not a local address"):
            domgym.ExploreEnv(url, browser_args=TO_LOOPBACK)
        assert run_domgym("explore", url, "--steps=2", "--test-copy").returncode == 0
        assert "/delete" in app.paths


def test_a_server_that_app_start_did_not_start_is_neither_explored_nor_reset():
    with Server({"/": DELETE, "/delete": "ok"}) as theirs:
        app = {"start": "sleep 60", "reset": "touch reset"}
        configure(url=theirs.url, app=app)
        refused = run_domgym("explore", "--steps=2")
        assert refused.returncode == 3
        assert "app.reuse" in refused.stderr
        assert {request.command for request in theirs.requests} == {"GET"}
        assert not Path("reset").exists()
        configure(url=theirs.url, app=app | {"reuse": True})
        assert run_domgym("explore", "--steps=2").returncode == 0


def test_a_local_app_is_reached_past_the_environments_proxy(monkeypatch):
    with Server({"/": "<button>Go</button>"}) as app, Server({}) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.delenv("no_proxy", raising=False)
        monkeypatch.delenv("NO_PROXY", raising=False)
        with closing(domgym.ExploreEnv(app.origin("shop.test"), browser_args=TO_LOOPBACK)) as env:
            env.reset()
        assert app.requests
        assert not proxy.requests


def test_the_row_of_the_account_that_is_logged_in_is_left_alone():
    def row(name):
        return f"""<tr><td><input type=checkbox aria-label="Pick {len(name)}"><td>{name}
            <td><div><button>Edit</button><button>Delete {len(name)}</button></div>"""

    def card(name):
        buttons = f"<button>Edit</button><button>Ban {len(name)}</button>"
        return f"<div class=card><b>{name}</b><div>{buttons}</div></div>"

    pages = {
        "/": f"<h1>Users</h1><table><tr><th><input type=checkbox aria-label=Head>{row('ann')}{row('joanna')}",
        "/team": f"<h1>Team</h1>{card('ann')}{card('joanna')}",
    }
    with (
        Server(pages) as app,
        closing(domgym.ExploreEnv(app.url, start_pages="/team", cookies={"username": "ann"})) as env,
    ):
        for expected in (["Pick 6", "Edit", "Delete 6"], ["Edit", "Ban 6"]):
            env.reset()
            controls = env.view()["page"]["controls"]
            assert [it["name"] for it in controls if "forbidden" not in it["flags"]] == expected


def test_the_full_browser_calls_no_service_of_its_maker():
    browser = next(name for name in BROWSERS if "headless" not in name and shutil.which(name))
    flags = ["--log-net-log=net.json", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with (
        Server({"/": "<textarea aria-label=Note></textarea>"}) as app,
        closing(domgym.ExploreEnv(app.url, browser=browser, browser_args=flags)) as env,
    ):
        env.reset()
        env.step(find(env, 'type into textbox "Note"'))
        env.linger(3)
        # The log is written in batches.
        for _ in range(3):
            env.reset()
        assert set(re.findall(r'"url":"https?://([^/:"]+)', Path("net.json").read_text())) == {"127.0.0.1"}


def test_a_run_from_another_checkout_is_replayed_with_the_file_at_hand(tmp_path, monkeypatch):
    def home(request):
        return page("<a href=/gone>Gone</a>", 200 if request.headers["X-Key"] else 401)

    with Server({"/": home}) as app:
        (tmp_path / "ci").mkdir()
        monkeypatch.chdir("ci")
        configure(url=app.url, headers={"X-Key": "made-up-key"})
        assert run_domgym("explore", "--steps=3", "--out=run").returncode == 1
        monkeypatch.chdir((tmp_path / "ci").rename(tmp_path / "laptop"))
        assert "still there" in run_domgym("replay", "run").stdout
        app.requests.clear()
        assert "--config" in run_domgym("replay", "run", f"--url={app.origin('localhost')}").stderr
        assert {request.headers["X-Key"] for request in app.requests} == {None}
