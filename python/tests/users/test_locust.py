"""The exported locustfile, in real Locust."""

import ast
import json
import os
import random
import re
import socket
import subprocess
import sys
from collections import Counter

import pytest

from domgym.journeys.code import Code, comment, joined, source
from domgym.journeys.locustfile import personas_of, render
from domgym.journeys.pages import Answer
from support.apps.board import LOGIN, PASSWORD, Board
from support.server import Server
from support.shell import LIMIT_S

STEPS = [
    {"click": "New note"},
    {"type": {"into": "Title", "text": "${word}"}},
    {"click": "Create"},
    {"click": "Like"},
    {"type": {"into": "Reply", "text": "About ${other}"}},
    {"click": "Send"},
]


def locust(folder, *flags, **variables):
    command = [sys.executable, "-m", "locust", "-f", "run/locustfile.py", *flags]
    return subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.long
def test_the_journeys_run_in_locust_alone_and_on_workers(shell):
    (shell.folder / "users.csv").write_text("name\nann\nbob\n")
    (shell.folder / "goal.yaml").write_text(
        json.dumps({"fresh": {"word": "word", "other": "word"}, "steps": STEPS})
    )
    persona = {"login": LOGIN, "logins": "users.csv", "goals": ["goal.yaml"], "browses": 0}
    with Board(needs_login=True) as board, socket.create_server(("127.0.0.1", 0)) as reserved:
        (shell.folder / "domgym.yaml").write_text(
            json.dumps({"url": board.url, "personas": {"writer": persona}})
        )
        flags = ["--out=run", "--users=1", "--time=15s", "--pace=0", "--confirm-time=1ms"]
        shell.run("simulate", *flags, BOARD_PASSWORD=PASSWORD)
        assert shell.report()["locust"]["variables"] == ["BOARD_PASSWORD"]
        assert (
            "needs the environment variable BOARD_PASSWORD"
            in locust(shell.folder, "--headless").communicate()[0]
        )

        port = reserved.getsockname()[1]
        reserved.close()
        master = [
            "--master",
            "--master-bind-host=127.0.0.1",
            f"--master-bind-port={port}",
            "--expect-workers=2",
        ]
        for own, workers in (([], 0), (master, 2)):
            before, variables = set(board.notes), {"BOARD_PASSWORD": PASSWORD, "DOMGYM_PACE": "0.01"}
            load = ["--headless", "--users=6", "--spawn-rate=6", "--run-time=4s", "--stop-timeout=30"]
            commands = [load + own] + [["--worker", f"--master-port={port}"]] * workers
            processes = [locust(shell.folder, *it, **variables) for it in commands]
            try:
                printed = processes[0].communicate(timeout=LIMIT_S)[0]
            finally:
                for process in processes:
                    process.kill()
                    process.communicate()
            assert (processes[0].returncode, board.refused) == (0, []), printed
            notes = [note for number, note in board.notes.items() if number not in before]
            # Each has liked and answered the very note that it made.
            assert {it["author"] for it in notes} == {"ann", "bob"}
            assert any(it["replies"] for it in notes)
            assert all(len(it["replies"]) <= it["likes"] <= 1 for it in notes)


def call(method, path, response, body="", **headers):
    text = response if isinstance(response, str) else json.dumps(response)
    return {
        "method": method,
        "url": f"http://app{path}",
        "is_document": isinstance(response, str),
        "headers": [
            [name.replace("_", "-"), it]
            for name, it in (headers | {"Content_Type": "application/json"}).items()
        ],
        "body": body and json.dumps(body),
        "status": 200,
        "response_headers": [],
        "response": text,
    }


def run_of(*steps, secrets=()):
    """What `domgym simulate` hands over for one visit, whose steps have these calls."""
    usual = {"description": "x", "pause": 0, "is_refused": False, "deletes": False}
    visit = {
        "account": 0,
        "fresh": [],
        "secrets": list(secrets),
        "steps": [usual | {"calls": it} for it in steps],
    }
    persona = dict.fromkeys(["http_auth", "storage_state", "user_agent"]) | {"cookies": {}, "headers": {}}
    persona |= {"name": "a", "weight": 1, "accounts": [{}], "visits": [visit]}
    run = {"url": "http://app/", "verifies": True, "avoid": [], "include": []}
    return run | {"variables": {}, "personas": [persona]}


def journey(*calls, secrets=()):
    """The source of the journey that has these requests, and why it was cut short."""
    run, causes = run_of(*([it] for it in calls), secrets=secrets), Counter()
    text = render(run, personas_of(run, causes))
    [function] = [it for it in ast.parse(text).body if getattr(it, "name", "") == "a_1"]
    return ast.unparse(function), list(causes)


def test_a_new_records_id_is_taken_from_the_answer_or_from_its_row():
    create = call("POST", "/api/items/", [{"id": 7}], {"name": "Zqbakote"})
    text, _ = journey(create, call("DELETE", "/api/items/7/", {}))
    assert "items_id_1 = answer_1.value(0, 'id')" in text
    assert "f'/api/items/{items_id_1}/'" in text

    rows = call("GET", "/api/items/", {"rows": [{"id": 3, "name": "Old"}, {"id": 7, "name": "Zqbakote"}]})
    text, _ = journey(create | {"response": "{}"}, rows, call("DELETE", "/api/items/7/", {}))
    assert "answer_2.row('rows', near=word_1)" in text
    assert journey(create, rows, call("DELETE", "/api/items/3/", {}))[1] == [
        "it would delete a record that it has not made"
    ]


@pytest.mark.parametrize(
    ("page", "more", "expected"),
    [
        ('<meta name="csrf" content="TOKEN">', {}, "page_1.field('csrf')"),
        ('<script>window.config = {nonce: "TOKEN"}</script>', {}, "page_1.after("),
        ("<p>", {"Cookie": "xsrf=TOKEN"}, "user.cookie('xsrf')"),
        ("<p>", {}, "a token came from no answer"),
    ],
)
def test_a_token_is_traced_or_ends_the_journey(page, more, expected):
    token = "k3J9x0PqL2mN8vB7cX4z"
    headers = {name: it.replace("TOKEN", token) for name, it in (more | {"X_CSRF": "TOKEN"}).items()}
    calls = call("GET", "/", page.replace("TOKEN", token)), call("POST", "/api", {}, {"a": 1}, **headers)
    text, causes = journey(*calls, secrets=[token])
    assert token not in text
    assert expected in text + "".join(causes)


def test_a_form_is_told_from_one_that_deletes_and_rows_that_are_avoided_are_never_drawn():
    form = '<form method=post action="/items/{}"><input type=hidden name=_method value={}></form>'
    rows = [
        f"<li>{name}{form.format(at, 'patch')}{form.format(at, 'delete')}"
        for at, name in enumerate(["Root", "Ann"])
    ]
    page = Answer("http://app/", "".join(rows), {}, random.Random(0), avoid=["root"])
    drawn = [page.form("/items/*", command="_method=patch") for _ in range(20)]
    assert {(it.address, it.command) for it in drawn} == {("http://app/items/1", "_method=patch")}

    def sending(method):
        sent = {
            "body": f"_method={method}",
            "headers": [["Content-Type", "application/x-www-form-urlencoded"]],
        }
        return journey(call("GET", "/", page.text), call("POST", "/items/1", "<p>") | sent)

    assert "command='_method=patch'" in sending("patch")[0]
    assert sending("delete")[1] == ["it would delete a record that it has not made"]


def test_a_write_that_is_not_redirected_as_it_was_is_cut_from_the_file(tmp_path):
    with Server({"/": "<p>Somebody else has changed it."}) as server:
        write = call("POST", "/", "", {"a": 1}) | {"status": 303, "response_headers": [["Location", "/"]]}
        run = run_of([call("GET", "/", "<p>")], [write, call("GET", "/", "<p>")])
        text = json.dumps(run).replace("http://app/", server.url)
        command = [sys.executable, "-m", "domgym.journeys", tmp_path / "locustfile.py"]
        result = json.loads(
            subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
        )
    assert (result["journeys"], result["writes"]) == (1, 0)
    assert result["shortened"] == {"POST /: it was not redirected": 1}


def test_a_secret_may_read_like_a_fields_name():
    assert journey(call("POST", "/in", {}, {"password": "x"}), secrets=["password"])[1] == []
    calls = call("GET", "/", {}), call("POST", "/in", {}, {"note": "my password"})
    assert journey(*calls, secrets=["password"])[1] == ["a request held a secret"]


def test_any_text_of_the_app_stays_text():
    draws, letters = random.Random(1), "\"'\\{}\n\r\0\x7f\x85\u2028#é语🙂\ud800 af"
    for _ in range(500):
        text = "".join(draws.choices(letters, k=draws.randrange(8)))
        assert ast.literal_eval(source({text: [text]})) == {text: [text]}
        assert eval(source(joined([text, Code("name"), text])), {"name": "-"}) == f"{text}-{text}"
        assert ast.parse(comment(text)).body == []
        assert not re.search(r"[\n\r]", comment(text))
