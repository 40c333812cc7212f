"""`domgym simulate`: what its users do, what it measures, and what it finds."""

import json
import math
import os
import random
import signal
from collections import Counter

import pytest

from support.apps.board import LOGIN, PASSWORD, Board
from support.reports import all_bytes
from support.server import Server, page
from support.shell import assert_refused, wait_until

# Each visit makes each kind of write once, so that no test depends on what users happen to choose.
GOALS = {
    "create": [{"click": "New note"}, {"type": {"into": "Title", "text": "${word}"}}, {"click": "Create"}],
    "like": [{"click": "Welcome"}, {"click": "Like"}],
}


def simulate(shell, url, *flags, seconds=6, users=2, **settings):
    (shell.folder / "domgym.yaml").write_text(json.dumps({"url": url, "pace": 0} | settings))
    arguments = ["--out=run", "--seed=1", f"--users={users}", f"--time={seconds}s", *flags]
    return shell.run("simulate", *arguments, BOARD_PASSWORD=PASSWORD)


def pursuing(shell, goal):
    (shell.folder / "goal.yaml").write_text(json.dumps({"fresh": {"word": "word"}, "steps": GOALS[goal]}))
    return {"writer": {"goals": ["goal.yaml"], "browses": 0}}


def test_percentiles_are_those_of_the_servers_delays(shell):
    draws = random.Random(1)
    delays = {"/": lambda: draws.choice([0.3, 0.3, 0.3, 0.6]), "/about": 0.45}
    limits = ["GET /about p50 < 400ms", "GET / p50 < 5s", "errors < 1%"]
    with Board(delays=delays) as board:
        run = simulate(
            shell, board.url, seconds=10, users=3, thresholds=limits, personas={"reader": {"writes": 0}}
        )
    report = shell.report()
    for route in ("GET /", "GET /about"):
        [row] = [it for it in report["routes"] if it["name"] == route]
        # The first request tried the login, and the last ones were cut off or belong to the export.
        served = sorted(
            [1000 * seconds for name, seconds in board.served if name == route][: row["count"] + 1]
        )
        assert row["p50"] == pytest.approx(served[math.ceil(len(served) / 2) - 1], rel=0.1)
        assert row["max"] == pytest.approx(served[-1], rel=0.1)
    assert not [it for it in board.requests if it.command == "POST"]
    assert any(it["name"] == "open /about" and it["p50"] > 400 for it in report["actions"])
    assert report["vitals"][0]["lcp"] > 0
    assert report["vitals"][0]["cls"] is not None
    assert max(it["users"] for it in report["timeline"]) == 3
    # A machine that was too busy gives no verdict on a limit that was broken.
    verdict, code = (None, 3) if report["machine"]["is_bottleneck"] else (False, 1)
    assert ([it["passed"] for it in report["thresholds"]], run.returncode) == ([verdict, True, True], code)
    before = (shell.folder / "run/report.html").read_text()
    assert shell.run("report", "run").returncode == 0
    assert (shell.folder / "run/report.html").read_text() == before


def test_the_machine_is_blamed_when_its_browsers_fill_it(shell, serve):
    spin = (
        "<p>Busy</p><script>setInterval(() => { for (const t = Date.now(); Date.now() < t + 99;); })</script>"
    )
    run = simulate(
        shell, serve({"/": spin}), "--threshold=p50 < 0.001ms", users=4 * len(os.sched_getaffinity(0)), pace=1
    )
    # Other tests may take most of the cores, and domgym cannot tell them from the app.
    machine = shell.report()["machine"]
    if machine["own_share"] > 0.6 or machine["is_bottleneck"]:
        assert (run.returncode, "this machine, and not the app" in run.stdout) == (3, True), run.stdout
    else:
        assert (run.returncode, "mostly with other programs" in run.stdout) == (1, True), run.stdout


@pytest.mark.long
@pytest.mark.parametrize(("faults", "lost"), [(["counter"], ["only one was counted"]), ([], [])])
def test_a_counter_that_loses_an_update_is_found(shell, faults, lost):
    with Board(*faults) as board:
        run = simulate(shell, board.url, seconds=8, users=1, personas=pursuing(shell, "like"))
    assert [it["message"].split(", and ")[-1] for it in shell.report()["findings"]] == lost
    assert run.returncode == len(lost)


@pytest.mark.long
@pytest.mark.parametrize("fault", ["list", "form"])
@pytest.mark.parametrize("is_faulty", [True, False], ids=["faulty", "healthy"])
def test_a_text_that_another_users_write_wipes_out_is_found(shell, fault, is_faulty):
    with Board(*[fault] * is_faulty) as board:
        start = board.url + {"list": "notes/1", "form": "notes/1/edit"}[fault]
        # Nothing else is left to do there.
        avoid = ["Board", "About", "News", "Like"] + {"list": ["Edit"], "form": ["Reply", "Send"]}[fault]
        run = simulate(shell, start, seconds=12, users=1, avoid=avoid, personas={"writer": {"writes": 1}})
    report = shell.report()
    assert report["personas"][0]["writes"]
    assert [(it["kind"], it["confirmed"], it["concurrent"]) for it in report["findings"]] == [
        ("lost-write", True, True)
    ] * is_faulty
    assert run.returncode == is_faulty


@pytest.mark.long
def test_an_error_that_needs_other_users_is_a_finding_with_what_they_did(shell):
    with Board("busy") as board:
        run = simulate(shell, board.url, seconds=12, users=4, personas=pursuing(shell, "create"))
    [finding] = shell.report()["findings"]
    assert (run.returncode, finding["kind"], finding["concurrent"]) == (1, "server-error", True)
    assert finding["steps"][-1].endswith('"Create"')
    assert finding["others"]
    assert "meanwhile, " in run.stdout


def test_an_error_that_shows_alone_says_so_and_text_stays_text(shell):
    bug = """<button onclick="throw new Error('<img src=x>')">Go</button>"""
    with Server({"/": bug}) as server:
        assert simulate(shell, server.url, users=1).returncode == 1
        [finding] = shell.report()["findings"]
        assert (finding["confirmed"], finding["concurrent"]) == (True, False)
        assert "<img" not in (shell.folder / "run/report.html").read_text()
        assert "a simulation's report" in shell.run("replay", "run").stderr


@pytest.mark.long
def test_the_mix_of_routes_is_fitted_to_a_log(shell):
    # No page links to the archive, and users would by themselves seldom read the news.
    shares = {"/news": 45, "/notes/1": 10, "/notes/2": 10, "/": 15, "/archive": 15, "/about": 5}
    lines = [
        f'::1 - - [02/Jan/2027:10:00:00 +0000] "GET {it} HTTP/1.1" 200 9' for it in Counter(shares).elements()
    ]
    lines += ['::1 - - [02/Jan/2027:10:00:00 +0000] "GET /logo.png HTTP/1.1" 200 9'] * 50
    (shell.folder / "access.log").write_text("\r\n".join(lines))
    with Board() as board:
        process = shell.start(
            "simulate", board.url, "--out=run", "--users=3", "--pace=0", "--access-log=access.log"
        )
        wait_until(lambda: len(board.served) >= 150)
        process.send_signal(signal.SIGTERM)
        assert "interrupted" in shell.finish(process).stdout
    counts = Counter(name.rstrip("0123456789") for name, _ in board.served if "favicon" not in name)
    wanted = Counter(f"GET {it.rstrip('12')}" for it in Counter(shares).elements())
    distance = (
        sum(abs(counts[it] / counts.total() - wanted[it] / wanted.total()) for it in counts | wanted) / 2
    )
    assert distance < 0.1
    assert shell.report()["mix"]["distance"] == pytest.approx(distance, abs=0.04)


def test_users_log_in_from_a_data_set_type_by_keys_and_show_no_secret(shell):
    (shell.folder / "users.csv").write_text("Name;Team\nann;red\nbob;blue\n")
    persona = {"login": LOGIN, "logins": "users.csv", "writes": 0, "device": "Pixel 7"}
    with Board(needs_login=True) as board:
        run = simulate(shell, board.url, seconds=10, pace=0.05, personas={"reader": persona})
    assert run.returncode == 0, run.stdout + run.stderr
    assert {it.get("name") for it in board.sessions.values()} >= {"ann", "bob"}
    assert all("Pixel 7" in it.headers["User-Agent"] for it in board.requests)
    written = all_bytes(shell.folder / "run").decode() + run.stdout + run.stderr
    secrets = [PASSWORD, *board.sessions, *(it["csrf"] for it in board.sessions.values())]
    assert [it for it in secrets if it in written] == []


LIST = """<a href="/a">Read</a> <a href="/billing">Billing</a> <a href="/logout">Log out</a>
<form><input aria-label="Project"><button>Add</button></form><ul id="list"></ul>
<button onclick="send('/wipe')">Delete all projects</button>
<button onclick="send('/wipe')">Remove the team</button>
<script>
const send = (path) => fetch(path, { method: "POST" });
function add(name, path) {
  const row = list.appendChild(document.createElement("li"));
  row.innerHTML = `${name} <button>Delete</button>`;
  row.lastChild.onclick = () => send(path).then(() => row.remove());
}
add("Rent", "/delete/other");
document.forms[0].onsubmit = ({ target }) => !send("/add").then(() => add(target[0].value, "/delete/own"));
</script>"""


def test_users_keep_to_the_scope_and_delete_only_what_they_made(shell):
    persona = {"writes": 1, "likes": ["delete", "remove"], "steps": 30}
    with Server(default=page(LIST)) as server:
        (shell.folder / "domgym.yaml").write_text(
            json.dumps({"avoid": ["Billing"], "personas": {"a": persona}})
        )
        process = shell.start("simulate", server.url, "--users=2", "--pace=0", "--seed=1", "--ramp=1s")
        wait_until(lambda: server.paths.count("/delete/own") >= 3)
        process.send_signal(signal.SIGTERM)
        shell.finish(process)
    assert not {"/billing", "/logout", "/wipe", "/delete/other"} & set(server.paths)


def test_a_request_that_is_never_answered_counts_and_a_poll_holds_nobody_up(shell):
    html = (
        """<button onclick="fetch('/hang')">Load</button><script>fetch('/poll', {method: 'POST'})</script>"""
    )
    with Server({"/": html}, default=lambda request: request.server.stopped.wait(60) and None) as server:
        flags = ["--ignore=POST /poll", "--threshold=max < 900ms", "--confirm-time=1ms"]
        run = simulate(shell, server.url, *flags, seconds=16, users=1, personas={"a": {"steps": 1}})
    routes = {it["name"]: it for it in shell.report()["routes"]}
    assert set(routes) == {"GET /", "GET /hang"}
    assert routes["GET /hang"]["abandoned"]
    assert run.returncode != 0


def test_an_app_that_dies_under_the_load_is_a_finding(shell):
    with Board() as board:
        process = shell.start("simulate", board.url, "--out=run", "--users=2", "--pace=0", "--time=10s")
        wait_until(lambda: len(board.served) >= 5)
    assert shell.finish(process).returncode == 1
    assert shell.report()["findings"][0]["message"] == "the app stopped answering under the load"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"thresholds": ["p95 < 500"]}, "needs the unit"),
        ({"personas": {"a": {"weight": 0}}}, "personas.a: weight"),
        ({"personas": {"a": {"wieght": 1}}}, "did you mean `weight`"),
        ({"personas": {"a": {"role": "boss"}}}, '`roles` has no "boss"'),
        ({"access_log": "domgym.yaml"}, "no successful request"),
        ({"ramp": "1h"}, "at most half"),
        ({"url": "http://shop.example"}, "not a local address"),
        ({"url": "http://shop.example", "read_only": True}, "a load can harm it"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_load(shell, notes_url, settings, words):
    settings = {"url": notes_url} | settings
    assert_refused(simulate(shell, settings.pop("url"), **settings), 2, words)
    assert not (shell.folder / "run").exists()
