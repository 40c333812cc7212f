"""The comparison's rules, as functions of plain data."""

import json
import math
from dataclasses import replace

import pytest

from domgym._intervals import half_width
from experiments.comparison import config
from experiments.comparison.__main__ import main
from experiments.comparison.apps import Login, corpus_apps
from experiments.comparison.errors import WrongCallError
from experiments.comparison.figures import StartPage, measure
from experiments.comparison.plan import SUITES, Budget, Plan
from experiments.comparison.routes import Routes
from experiments.comparison.standings import Standings
from experiments.comparison.stats import overlap, time_to_reach
from experiments.comparison.store import Result, Store
from experiments.comparison.tables import report
from experiments.comparison.targets import targets
from experiments.comparison.tools import Call, built_in_tools

APPS, TOOLS = corpus_apps(), built_in_tools()
SETUP = {"date": "2030-01-31", "hardware": "2 cores", "jobs": 1, "versions": {"domgym": "1"}}
OWN = """\
apps:
  shop:
    start: ./serve --port {port}
    test: false
    login: {path: /login, user: no, password: 0123, submit: 登录, see: Hello}
tools:
  monkey:
    run: monkey {url} --seed {seed} ${HOME}
  eager:
    explore: --threshold 0.9
"""


def request(line, status=200, type="application/json", fields=(), **more):
    method, url = line.split()
    event = {"at": 1, "kind": "request", "method": method, "url": url, "status": status, "type": type}
    return event | {"fields": fields, "isRefusal": False} | more


def result(functions=0, writes=0, triggered="", uncaught="", reported=None):
    """One new function in each second."""
    figures = replace(
        measure([], StartPage()),
        functions=list(range(functions)),
        times=list(range(1, functions + 1)),
        writes=[f"POST /{letter}" for letter in "abcdefgh"[:writes]],
        triggered=list(triggered),
        uncaught=list(uncaught),
        actions=1,
    )
    return Result(figures, 60, 0, 0, SETUP, reported=reported and list(reported))


def plan(apps, tools, seeds=None, suites=SUITES):
    return Plan(suites, [APPS[name] for name in apps], [TOOLS[name] for name in tools], Budget(), seeds)


@pytest.mark.parametrize(
    ("line", "fields", "route"),
    [
        ("GET /orders/17/edit?sort=date", [], "GET /orders/*/edit"),
        ("GET /wiki/FrontPage/Sub%20Page", [], "GET /wiki/*"),
        ("GET /api/v2/files/6f1c0a9b-e2d4", [], "GET /api/v2/files/*"),
        ("PUT /notes/shopping", [], "PUT /notes/*"),
        ("PUT /api/settings", [], "PUT /api/settings"),
        ("GET /index.php?id=start&do=history&page=2", [], "GET /index.php?do=history"),
        ("POST /index.php?do=edit", [["do[save]", "1"]], "POST /index.php?do=save"),
    ],
)
def test_ids_are_folded_and_commands_are_kept(line, fields, route):
    assert Routes().of_request(request(line, fields=fields)) == route


def test_names_that_a_tool_gives_make_no_new_routes():
    log = [request("POST /demo/add")]
    for name, slug in (("Our Trip", "our-trip"), ("flat", "flat"), ("add", "flat")):
        log += [request("POST /create", fields=[["name", name]]), request(f"POST /{slug}/add")]
    assert measure(log, StartPage()).writes == ["POST /create", "POST /{name}/add"]


@pytest.mark.parametrize(
    ("event", "counts"),
    [
        (request("POST /a", 302, "text/html", location="/list"), True),
        (request("POST /a", 201), True),
        (request("DELETE /a", 204, ""), True),
        (request("POST /a", 200, "text/html"), False),
        (request("POST /a", 200, isRefusal=True), False),
        (request("POST /a", 302, location="/login?next=/a"), False),
        (request("POST /a", 307, location="/a/"), False),
        (request("POST /a", 422), False),
        (request("POST /sign-in", 302, location="/"), False),
        (request("POST /a", 302, fields=[["do", "login"]], location="/"), False),
        (request("GET /a"), False),
    ],
)
def test_what_counts_as_a_successful_write(event, counts):
    assert len(measure([event], StartPage()).writes) == counts


def test_the_start_page_and_what_comes_after_the_budget_are_left_out():
    log = [
        {"at": 0.5, "kind": "ran", "ids": [1, 2, 3]},
        {"at": 0.5, "kind": "error", "message": "at load"},
        request("GET /a/1", 500),
        {"at": 2, "kind": "error", "message": "no user 'ann' in row 12"},
        {"at": 3, "kind": "error", "message": "no user 'bob' in row 7"},
        {"at": 60, "kind": "ran", "ids": [4]},
        {"at": 60.1, "kind": "ran", "ids": [5]},
        {"at": 60.1, "kind": "fault", "id": 5, "name": "l"},
    ]
    lines = {"a.py:1": 0, "a.py:2": 2, "a.py:3": 62}
    figures = measure(log, StartPage([1, 2], ["at load"], ["a.py:1"]), 60, lines)
    assert figures.coverage_times == [0.5, 2, 60]
    assert (figures.functions, figures.times, figures.triggered) == ([3, 4], [0.5, 60], [])
    assert figures.errors == {"500 from GET /a/*": 1, "no user … in row 0": 2}


def test_intervals_overlaps_and_times():
    assert half_width([5]) is None
    assert half_width([1, 2, 3]) == pytest.approx(2.484, abs=0.001)
    assert half_width([0, 2] * 10) == pytest.approx(0.480, abs=0.003)
    assert overlap([{1, 2}, {2, 3}, {1, 2}]) == pytest.approx(5 / 9)
    assert [time_to_reach([[1, 4], [2, 3, 9]], mean) for mean in (0, 1, 2.5, 3)] == [0, 2, 9, math.inf]


def test_test_apps_get_five_seeds_and_each_suite_its_tools():
    trials = list(plan(["trac", "fava"], ["hybrid", "rules", "gremlins"]).trials())
    assert [trial.seed for trial in trials] == sorted([1, 2, 3] * 14 + [4, 5] * 7)
    cast = {suite: {one.tool.name for one in trials if one.suite == suite} for suite in SUITES}
    assert (cast["steps"], cast["faults"]) == ({"hybrid", "rules"}, {"hybrid", "gremlins"})


def test_targets_take_the_best_peer_of_each_app():
    runs = {
        "trac": [result(9, 4, "ghij", "ghi", "gh"), result(10, 1, "g"), result(5, 2, "hi")],
        "fava": [result(40, 2, "g", "g", "g"), result(10, 0), result(20, 1, "g")],
        "svgedit": [result(32, 8, reported=""), result(4), result(2)],
    }
    tools = ["hybrid", "bombadil", "gremlins"]
    whole = plan(runs, tools, seeds=1, suites=["time", "faults"])
    finished = [(trial, runs[trial.app.name][tools.index(trial.tool.name)]) for trial in whole.trials()]
    finished = [(trial, replace(run, judged=run.figures.uncaught[:1])) for trial, run in finished]
    *measured, of_uncaught, of_triggered = targets(Standings(whole, finished))
    assert (of_uncaught.value, of_triggered.value) == pytest.approx((2 / 4, 2 / 5))
    assert [target.value for target in measured] == pytest.approx([0.9, 4, 20, 2, 1, 0.75])
    assert [target.verdict for target in measured] == ["missed", "met", "missed", "met", "missed", "missed"]

    without_a_peer = [(trial, run) for trial, run in finished if trial.tool.name != "gremlins"]
    assert targets(Standings(whole, without_a_peer))[0].verdict == "not measured"


def test_each_policy_is_set_against_what_all_runs_reached():
    reached = {"hybrid": [range(6), range(2, 10)], "rules": [range(3), range(18, 20)]}
    whole = plan(["fava"], [*reached, "random"], seeds=2, suites=["steps"])
    finished = []
    for trial in (trial for trial in whole.trials() if trial.tool.name in reached):
        figures = replace(result().figures, functions=list(reached[trial.tool.name][trial.seed - 1]))
        finished.append((trial, replace(result(), figures=figures)))
    section = report(Standings(whole, finished)).split("any of these runs reached")[1]
    row = [cell.strip() for cell in section.strip().splitlines()[2].strip("|").split("|")]
    assert row == ["fava (test)", "12", "58.3%", "20.8%", "-"]


def test_kept_results_give_tables_and_gaps(tmp_path, capsys):
    store = Store(tmp_path)
    for trial in plan(["trac"], ["hybrid", "gremlins"], suites=["time"]).trials():
        store.keep(trial, result(trial.seed, 1) if trial.tool.is_ours else result(4, 2))
    store.keep_start_page("trac", StartPage([4]))
    store.catalog("trac").mkdir()
    functions = [[number, f"f{number}", 10 + number, 1, "function\x1b"] for number in range(6)]
    (store.catalog("trac") / "a.json").write_text(json.dumps({"file": "/app.js", "functions": functions}))
    words = [f"--out={tmp_path}", "--suites=time", "--tools", "hybrid", "gremlins"]

    assert main([*words, "--apps=trac", "--show"]) == 0
    assert "| trac | 2 ± 2.48 | 4 ± 0 |" in capsys.readouterr().out
    assert main([*words, "--gaps=trac"]) == 0
    sections = [section.strip().splitlines()[2:] for section in capsys.readouterr().out.split("## ")[1:]]
    assert sections[0] == ["/app.js: 1", "  13:1 f3  [gremlins]  function?"]
    assert sections[2] == ["POST /b  [gremlins]"]
    assert sections[4] == ["/app.js: 1", "  15:1 f5  function?"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_adds_apps_and_tools(tmp_path, encoding):
    (tmp_path / "own.yaml").write_text(OWN, encoding=encoding, newline="\r\n")
    apps, tools = config.load(tmp_path / "own.yaml")
    assert (apps["shop"].is_test, apps["shop"].has_server, apps["shop"].path) == (False, True, "/")
    assert apps["shop"].login == Login("/login", "no", "0123", "登录", "Hello")
    call = Call("http://127.0.0.1:1/?a&b", 3, tmp_path, tmp_path)
    assert tools["monkey"].command(call)[2] == "monkey 'http://127.0.0.1:1/?a&b' --seed 3 ${HOME}"
    assert (tools["eager"].is_ours, tools["eager"].command(call)[-2:]) == (True, ["--threshold", "0.9"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("start:", "strat:", "line 3: unknown key `strat`; did you mean `start`?"),
        (" --port {port}", "", "line 3: `start` must use {port}"),
        ("false", "maybe", "line 4: `test` must be true or false"),
        ("test: false", "folder: nowhere", "line 4: there is no folder"),
        ("test: false", "start: a {port}", "line 4: `start` is given twice"),
        (", see: Hello", "", "line 5: `login` needs `see`"),
        ("/login", "login", "line 5: `path` must be a percent-encoded path"),
        ("shop", "trac", "line 2: the name `trac` is taken"),
        ("shop", "../shop", "line 2: '../shop' is no name"),
        ("--threshold 0.9", "[a]", "line 10: `explore` must be a text"),
        ("explore:", "folder:", "line 9: `eager` needs either `run` or `explore`"),
        ("    test", "\ttest", "is no YAML"),
        (OWN, "", "is empty"),
        (OWN, "- a", "line 1: the file must hold keys and values"),
    ],
)
def test_a_wrong_file_is_refused_with_its_line(tmp_path, old, new, message):
    (tmp_path / "own.yaml").write_text(OWN.replace(old, new), encoding="utf-8")
    with pytest.raises(WrongCallError) as refusal:
        config.load(tmp_path / "own.yaml")
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    "words", [["--apps=track"], ["--tools=peers", "--suites=steps"], ["--config=/no/such/file.yaml"]]
)
def test_a_wrong_call_is_exit_2(words, tmp_path, capsys):
    assert main([f"--out={tmp_path}", *words]) == 2
    assert capsys.readouterr().err.startswith("error: ")
