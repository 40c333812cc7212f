"""The referee in front of a real browser, and the command from end to end."""

import contextlib
import json
import shlex
import subprocess
import sys
import time
import urllib.request

import numpy as np
import pytest

import domgym
from experiments.comparison.__main__ import main
from experiments.comparison.apps import App, Login
from experiments.comparison.figures import StartPage, confirmed_faults, measure
from experiments.comparison.processes import Program
from experiments.comparison.refereeing import Faults
from experiments.comparison.tools import Call, built_in_tools
from experiments.comparison.visiting import staged
from experiments.throughput.peers import confined_browser
from support.apps.coverage import HOPS, CoverageApp
from support.paths import ROOT

LOGIN = Login("/login", "ann", "0123", "Enter", "Your notes")


@contextlib.contextmanager
def served():
    with CoverageApp() as server:
        yield server.server_port


def stage(path, catalog, login=None, **faults):
    return staged(App("small", True, True, path, served, login), catalog, Faults(**faults))


def names(catalog):
    scripts = [json.loads(file.read_text()) for file in catalog.glob("*.json")]
    return {number: name for script in scripts for number, name, *_ in script["functions"]}


def seen(referee):
    return measure(referee.events(), StartPage())


def ran(referee, catalog):
    functions = seen(referee).functions
    return sorted(map(names(catalog).get, functions))


def eventually(read, expected):
    deadline = time.monotonic() + 60
    while read() != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert read() == expected


def click(env, name):
    allowed = np.flatnonzero(env.action_masks())
    (action,) = (
        one for one in allowed if env.describe(one).startswith("click") and name in env.describe(one)
    )
    return env.step(action)[4]


def test_scripts_of_every_kind_are_counted_and_work_as_before(tmp_path):
    with (
        stage("/syntax", tmp_path) as (referee, _),
        contextlib.closing(domgym.ExploreEnv(referee.url)) as env,
    ):
        env.reset(seed=1)

        def title():
            env.step(domgym.layout.action_index("wait"))
            return env.view()["page"]["title"]

        eventually(title, "true|3|2|7|$scope, $http|é中|module|<b>|worker|4|")
        counted = ["", "constructor", "constructor", "counted", "curried", "double", "fromModule", "größe"]
        eventually(lambda: ran(referee, tmp_path), [*counted, "packed", "shown", "strict"])
        assert (seen(referee).errors, seen(referee).unparsed) == ({}, [])
    assert {"unused", "injected"} < set(names(tmp_path).values())


def test_actions_are_seen_and_pages_that_are_left_at_once_lose_nothing(tmp_path):
    with (
        stage("/buttons", tmp_path) as (referee, _),
        contextlib.closing(domgym.ExploreEnv(referee.url)) as env,
    ):
        env.reset(seed=1)
        outcomes = [click(env, name)["outcome"] for name in ("Loud", "Dead", "Dead")]
        assert (outcomes[0], outcomes[2]) == ("changed", "no_effect")
        click(env, "Hop")
        hops = [f"hop{hop}" for hop in range(HOPS)]
        eventually(lambda: ran(referee, tmp_path), sorted(["atLoad", "loudly", *hops]))
        figures = seen(referee)
    assert (figures.actions, figures.action_entropy, figures.trigrams) == (4, 1.5, 2)
    assert figures.no_effect_share == 2 / 3
    assert (figures.routes, figures.writes) == (["GET /buttons", "GET /hop/*"], [])


def test_injected_faults_are_matched_with_confirmed_findings(tmp_path):
    catalog = tmp_path / "catalog"
    with stage("/buttons", catalog) as (referee, _):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(referee.url).close()
        assert referee.clock() == (None, 0), "only a browser starts the clock"
    spared = [number for number, name in names(catalog).items() if name in ("atLoad", "guarded")]
    with stage("/buttons", catalog, seed=1, share=1, spared=spared) as (referee, scratch):
        (scratch / "domgym.yaml").write_text("include: [/buttons]")
        call = Call(
            referee.url, 1, confined_browser(scratch), tmp_path / "run", steps=12, confirm_seconds=120
        )
        subprocess.run(built_in_tools()["rules"].command(call), cwd=scratch, check=True, timeout=170)
        figures, events = seen(referee), referee.events()
    faults = {names(catalog)[event["id"]]: event["name"] for event in events if event["kind"] == "fault"}
    assert sorted(faults) == ["loudly", "quietly"]
    assert (figures.triggered, figures.uncaught) == (sorted(faults.values()), [faults["loudly"]])
    assert figures.errors == {}
    report = json.loads((tmp_path / "run" / "report.json").read_text())
    assert confirmed_faults(report, figures.triggered) == [faults["loudly"]]
    assert (report["writes"], report["warnings"]) == ({}, [])


def test_a_session_that_the_app_renews_is_lent_to_the_next_browser(tmp_path):
    with stage("/notes", tmp_path / "catalog", LOGIN) as (referee, _):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.open(referee.url.replace("/notes", "/login"), b"user=ann&password=0123").close()
        with opener.open(referee.url) as page:
            assert b"Your notes" in page.read()


def test_a_peer_is_logged_in_cannot_sign_out_and_writes(tmp_path):
    with stage("/notes", tmp_path / "catalog", LOGIN) as (referee, scratch):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        leaving = urllib.request.Request(referee.url.replace("/notes", "/logout"))
        leaving.add_header("Sec-Fetch-Dest", "document")
        with opener.open(leaving) as page:
            assert b"Your notes" in page.read()
        command = built_in_tools()["playwright"].command(
            Call(referee.url, 1, confined_browser(scratch), scratch)
        )
        clicker = Program(command, scratch, tmp_path / "log", {"TMPDIR": str(scratch)})
        try:
            eventually(lambda: seen(referee).writes, ["POST /notes/*"])
        finally:
            clicker.kill()
        assert seen(referee).routes == ["GET /notes", "POST /notes/*"]
    assert sorted(names(tmp_path / "catalog").values()) == ["atLoad", "never"]


@pytest.fixture
def compare(tmp_path, capsys):
    python = shlex.quote(sys.executable)
    asking = "import sys, urllib.request as u; u.build_opener(u.ProxyHandler({})).open(u.Request(sys.argv[1],"
    asking += ' headers={"Sec-Fetch-Dest": "document"}))'
    start = f"cd {shlex.quote(str(ROOT / 'python/tests'))} && {python} -m support.apps.coverage {{port}}"
    apps = {"small": {"start": start, "reset": "echo >> resets", "path": "/buttons"}}
    tools = {"brief": {"run": f"{python} -c '{asking}' {{url}}"}, "broken": {"run": "echo no {url} today"}}
    (tmp_path / "own.yaml").write_text(json.dumps({"apps": apps, "tools": tools}))

    def call(*words):
        code = main([f"--config={tmp_path / 'own.yaml'}", f"--out={tmp_path / 'out'}", "--seeds=1", *words])
        return code, *capsys.readouterr()

    return call


def test_the_command_measures_an_own_app_and_goes_on_where_it_stopped(compare, tmp_path):
    words = ["--suites=steps", "--steps=15", "--tools=rules"]
    code, tables, progress = compare(*words)
    assert code == 0, progress
    assert "small: its start page runs 1 functions" in progress
    assert f"| small (test) | {3 + HOPS} |" in tables.partition("### Routes")[0]
    result = json.loads((tmp_path / "out/steps-15/small/rules-1/result.json").read_text())
    assert (result["steps"], result["figures"]["routes"]) == (15, ["GET /buttons", "GET /hop/*"])
    assert (tmp_path / "out/plots/coverage-steps-15.png").read_bytes().startswith(b"\x89PNG")
    assert compare(*words)[:2] == (0, tables)
    assert (tmp_path / "resets").read_text() == "\n\n", "one for the start page, and one for the run"

    code, tables, progress = compare("--suites=time", "--seconds=0.5", "--tools", "brief", "broken")
    assert code == 1
    assert "broken seed 1: error: it loaded no page in a browser" in progress
    assert "1 of the planned runs have no result" in tables
    assert "brief took no action in 1 of its 1 runs" in tables
