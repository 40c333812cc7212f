"""Logging in, secrets, scope and the app's own commands, through the command and through Python."""

import json
import socket
import ssl
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium
import pytest

import domgym
from support.actions import find
from support.apps.members import KEY, PASSWORD, Members
from support.paths import COMMAND
from support.processes import assert_ended, descendants, no_process_left
from support.reports import all_bytes
from support.shell import LIMIT_S, run_domgym, wait_until

STEPS = {
    "url": "/login",
    "steps": [
        {"type": {"into": "Email", "text": "ann@example.com"}},
        {"type": {"into": "Password", "text": "${MEMBERS_PASSWORD}"}},
        {"click": "Log in"},
    ],
}
WAYS_IN = {
    "login": STEPS,
    "headers": {"Authorization": "Bearer ${MEMBERS_KEY}"},
    "cookies": {"session": "${MEMBERS_KEY}"},
    "http_auth": {"username": "ann", "password": "${MEMBERS_PASSWORD}"},
}
SERVE = f"exec '{sys.executable}' -m http.server --bind 127.0.0.1 {{port}}"


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEMBERS_PASSWORD", PASSWORD)
    monkeypatch.setenv("MEMBERS_KEY", KEY)
    return tmp_path


@pytest.fixture
def app() -> Iterator[Members]:
    with Members() as app:
        yield app


def explore(steps: int = 30, **settings: Any) -> subprocess.CompletedProcess[str]:
    Path("domgym.yaml").write_text(json.dumps(settings))
    return run_domgym("explore", f"--steps={steps}", "--seed=1", "--policy=rules", "--out=run")


def assert_no_secret(app: Members, output: bytes) -> None:
    for secret in ["tulip", "YW5uOnR1bGlw", KEY, *app.issued]:
        assert secret.encode() not in output


@pytest.mark.parametrize("way", WAYS_IN)
def test_a_run_gets_in_and_writes_no_secret_anywhere(app: Members, way: str) -> None:
    app.asks_for_http_auth = way == "http_auth"
    done = explore(steps=15, url=app.url, **{way: WAYS_IN[way]})
    assert done.returncode == 1, done.stderr
    findings = json.loads(Path("run/report.json").read_text())["findings"]
    assert {finding["message"] for finding in findings} == {"Error: bad [secret]", "POST /save answered 500"}
    assert "GET /logout" not in app.served
    files = all_bytes(Path("run"))
    assert_no_secret(
        app, files + (done.stdout + done.stderr + run_domgym("inspect", "--json").stdout).encode()
    )


def test_python_logs_in_again_and_shows_no_secret(app: Members) -> None:
    with closing(domgym.ExploreEnv(app.url, login=STEPS)) as env:
        env.reset(seed=1)
        app.sessions.clear()
        env.step(find(env, 'click link "Notes"'))
        assert (len(app.issued), env.view()["page"]["title"]) == (2, "Members")
        info = env.step(find(env, 'click button "Sync"'))[4]
        assert info["signals"][0]["message"] == "Error: bad [secret]"
        assert info["suspicions"] == ()
        assert_no_secret(app, repr([info, env.view(), env.config]).encode())


def test_a_failed_login_ends_the_run_and_leaves_no_browser(app: Members, monkeypatch) -> None:
    monkeypatch.setenv("MEMBERS_PASSWORD", "a wrong guess")
    done = explore(url=app.url, login=STEPS)
    assert done.returncode == 3
    assert 'it said "Wrong password"' in done.stderr
    env = domgym.ExploreEnv(app.url, login=STEPS)
    with no_process_left(), pytest.raises(domgym.AppError, match="the login failed"):
        env.reset()

    monkeypatch.delenv("MEMBERS_PASSWORD")
    done = explore(url=app.url, login=STEPS)
    assert (done.returncode, "MEMBERS_PASSWORD is not set" in done.stderr) == (2, True)


def test_a_run_with_no_way_in_does_not_pass(app: Members) -> None:
    done = explore(steps=10, url=app.url)
    assert (done.returncode, "never got past the login page" in done.stderr) == (3, True)


def test_a_run_keeps_to_its_scope(app: Members) -> None:
    scope = {"start_pages": ["/archive"], "include": ["/notes", "/logout"], "avoid": ["sync", "sign out"]}
    done = explore(url=app.url, cookies=WAYS_IN["cookies"], read_only=True, max_steps=10, **scope)
    assert done.returncode == 0, done.stdout
    assert set(app.served) == {"GET /", "GET /archive", "GET /notes"}


def test_a_login_by_hand_is_saved_and_used(app: Members, monkeypatch) -> None:
    monkeypatch.delenv("DOMGYM_BROWSER", raising=False)
    command = ["xvfb-run", "--auto-servernum", COMMAND, "login", f"{app.url}sso", "--out=qa/login.json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as person:
        wait_until(lambda: app.served or person.poll() is not None)
        person.communicate(b"\n", timeout=LIMIT_S)
    assert person.returncode == 0
    assert Path("qa/login.json").stat().st_mode & 0o077 == 0

    Path("qa/members.yaml").write_text(f"url: {app.url}\nstorage_state: login.json")
    assert (
        json.loads(run_domgym("inspect", "--json", "--config=qa/members.yaml").stdout)["title"] == "Members"
    )
    app.sessions.clear()
    done = run_domgym("explore", "--config=qa/members.yaml")
    assert (done.returncode, "stale" in done.stderr) == (3, True)


def test_login_replaces_no_other_file_and_says_when_there_is_no_display(app: Members, monkeypatch) -> None:
    Path("notes.txt").write_text("mine")
    assert run_domgym("login", app.url, "--out=notes.txt").returncode == 2
    assert Path("notes.txt").read_text() == "mine"
    for name in ["DISPLAY", "WAYLAND_DISPLAY"]:
        monkeypatch.delenv(name, raising=False)
    done = run_domgym("login", app.url)
    assert (done.returncode, "no display" in done.stderr) == (3, True)


def test_init_writes_a_file_that_works_and_replaces_none(notes_url: str) -> None:
    assert run_domgym("init", notes_url).returncode == 0
    assert json.loads(run_domgym("inspect", "--json").stdout)["title"] == "Notes"
    assert run_domgym("init", "localhost:1").returncode == 2
    assert notes_url in Path("domgym.yaml").read_text()


def test_each_env_of_a_vector_has_its_own_copy_of_the_app(folder: Path) -> None:
    app = {"start": SERVE, "reset": "echo copy {worker} > {worker}.html", "folder": folder}
    with no_process_left():
        envs = gymnasium.make_vec(
            "domgym:DomGym/Explore-v0", 2, url="127.0.0.1:{port}/{worker}.html", app=app
        )
        envs.reset(seed=1)
        pages = [env.view()["page"] for env in envs.unwrapped.envs]
        envs.close()
    assert [page["text"] for page in pages] == ["copy 0", "copy 1"]
    assert len({page["url"].split("/")[2] for page in pages}) == 2


def test_a_shared_app_is_started_once_and_reset_by_one_env_at_a_time() -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"127.0.0.1:{free.getsockname()[1]}"
    app = {"start": f"echo start >> log; {SERVE}", "reset": "echo in >> log; sleep 0.2; echo out >> log"}
    with closing(gymnasium.make_vec("domgym:DomGym/Explore-v0", 2, url=url, app=app)) as envs:
        envs.reset(seed=1)
    assert Path("log").read_text().split() == ["start", "in", "out", "in", "out"]


def test_commands_run_beside_the_file_and_end_with_a_killed_run() -> None:
    Path("web").mkdir()
    app = {"start": SERVE, "reset": "echo '<button>Go</button>' > index.html"}
    Path("web/qa.yaml").write_text(json.dumps({"url": "127.0.0.1:{port}", "app": app}))
    with subprocess.Popen([COMMAND, "explore", "--config=web/qa.yaml", "--time=3m"]) as process:
        wait_until(lambda: Path("web/index.html").exists() or process.poll() is not None)
        started = descendants(process.pid)
        process.kill()
    assert started
    assert_ended(started)


def test_a_self_signed_certificate_is_accepted_on_request_only() -> None:
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out certificate.pem"
    subprocess.run(make.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("certificate.pem", "key.pem")
    app = Members()
    app.socket = context.wrap_socket(app.socket, server_side=True)
    with app:
        with pytest.raises(domgym.AppError, match="ignore_certificate_errors"):
            domgym.ExploreEnv(app.url).reset()
        with closing(domgym.ExploreEnv(app.url, ignore_certificate_errors=True)) as env:
            env.reset()
            assert env.view()["page"]["title"] == "Log in"
