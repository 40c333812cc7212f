"""`domgym diff`, on two builds of a small shop whose pages are noisy and whose data is never reset."""

import html
import itertools
import json
import random
import secrets
import signal
import subprocess
import time
import uuid
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import pytest

from support.server import Request, Response, Server
from support.shell import Shell, assert_refused, wait_until

MARKUP = "<img src=x onerror=alert(1)>"


class Shop(Server):
    def __init__(self, footer: str = "Acme Ltd", buttons: str = "", query: str = "") -> None:
        super().__init__({"/": self.home, "/notes": self.add, "/stock": "7 left"}, default=self.article)
        self.footer, self.buttons, self.query = footer, buttons, query
        self.notes: list[str] = []
        self.visits = itertools.count(random.randrange(1000))

    def frame(self, body: str) -> str:
        tip = random.choice(["Drink water", "Take a walk"])
        return f"""<title>Shop</title>
            <nav><a href=/>Home</a> <a href=/tea>Tea</a> <a href=/milk>Milk</a></nav>
            <p>Visit {next(self.visits)} at {time.time()}</p><p>{tip}</p>{body}
            <p>Served by {self.url} as {uuid.uuid4()}</p><footer>{html.escape(self.footer)}</footer>"""

    def home(self, _: Request) -> str:
        notes = "".join(f"<li>{note}</li>" for note in self.notes)
        return self.frame(f"""<h1>{len(self.notes)} notes</h1><ul>{notes}</ul>{self.buttons}
            <form method=post action=/notes><input type=hidden name=csrf value={secrets.token_hex()}>
            <button>Add a note</button></form>""")

    def add(self, _: Request) -> Response:
        self.notes.append(f"Note {random.randrange(10**6)} of {time.strftime('%H:%M:%S')}")
        return Response(303, location="/")

    def article(self, request: Request) -> str:
        stock = f"fetch('/stock?at={time.time_ns()}{self.query}')"
        return self.frame(f'<h1>{request.route}</h1><button onclick="{stock}">Check the stock</button>')


def run_diff(
    shell: Shell, old: str, new: str, *flags: str, steps: int = 20
) -> subprocess.CompletedProcess[str]:
    return shell.run("diff", old, new, "--out=run", "--seed=1", f"--steps={steps}", *flags)


def read_diff(shell: Shell) -> Any:
    return json.loads((shell.folder / "run/diff.json").read_text())


def test_noise_and_writes_that_pile_up_are_no_difference(shell: Shell) -> None:
    with Shop() as old, Shop() as new:
        run = run_diff(shell, old.url, new.url)
    diff = read_diff(shell)
    assert (run.returncode, diff["format"], diff["differences"], diff["warnings"]) == (0, 1, [], [])
    assert diff["steps"]["compared"] >= 10
    assert len(old.notes) == len(new.notes) > 0
    assert "Differences  none" in run.stdout


def test_each_cause_is_one_difference_and_none_fails_the_run(shell: Shell) -> None:
    with (
        Shop(buttons="<a href=/offers>Offers</a>") as old,
        Shop(footer=f"Acme {MARKUP}", query="&fresh=yes") as new,
    ):
        run = run_diff(shell, old.url, new.url)
    assert run.returncode == 0, run.stderr
    differences = read_diff(shell)["differences"]
    assert sorted(it["changes"][0]["kind"] for it in differences) == ["control", "request", "text"]
    control, request, text = sorted(differences, key=lambda it: it["changes"][0]["kind"])
    assert control["changes"] == [{"kind": "control", "old": 'link "Offers" to /offers', "new": None}]
    assert text["changes"] == [{"kind": "text", "old": "Acme Ltd", "new": f"Acme {MARKUP}"}]
    assert (text["pages"], text["steps"]) == (["/", "/milk", "/tea"], [])
    assert "&fresh=yes" in request["changes"][0]["new"]
    assert [step["description"] for step in request["steps"]][1:] == ['click button "Check the stock"']
    pictures = [shell.folder / "run" / picture["file"] for picture in text["pictures"].values()]
    assert len({picture.read_bytes() for picture in pictures}) == 2
    page = (shell.folder / "run/diff.html").read_text()
    assert MARKUP not in page
    assert html.escape(MARKUP) in page
    assert '- link "Offers" to /offers' in run.stdout


@pytest.mark.parametrize("has_new_bug", [False, True])
def test_only_a_finding_that_the_old_build_lacks_fails_the_run(shell: Shell, has_new_bug: bool) -> None:
    shared = "<h1>Tools</h1><button onclick='null.old'>Sort</button>"
    added = (
        "<details><summary>More</summary><p>Hidden</p><button onclick='null.fresh'>Print</button></details>"
    )
    with Server({"/": shared}) as old, Server({"/": shared + added * has_new_bug}) as new:
        run = run_diff(shell, old.url, new.url, steps=8)
    diff = read_diff(shell)
    assert run.returncode == has_new_bug, run.stderr
    found = [(it["builds"], it["fails_run"], len(it["steps"])) for it in diff["findings"]]
    assert found == [("new", True, 2)] * has_new_bug + [("both", False, 1)]
    assert [it["known"] for it in shell.report()["findings"]] == [False] * has_new_bug + [True]
    assert [len(it["changes"]) for it in diff["differences"]] == [1] * has_new_bug
    assert len(list((shell.folder / "run/tests").glob("*.spec.js"))) == 1 + has_new_bug


def notebook(file: Path, escapes: int) -> Server:
    """Keeps its notes and its sessions in `file`. Its author is missing in every build."""

    def home(request: Request) -> str | Response:
        stored, sent = json.loads(file.read_text()), dict(parse_qsl(request.body.decode()))
        if sent.get("password") == "tulip-tulip":
            key = secrets.token_hex()
            file.write_text(json.dumps(stored | {"session": key}))
            return Response(303, location="/", set_cookie=f"session={key}")
        if request.headers["Cookie"] != f"session={stored['session']}":
            field = "<input type=password name=password aria-label=Password>"
            return f"<form method=post>{field}<button>Log in</button></form>"
        if note := sent.get("note"):
            for _ in range(escapes):
                note = html.escape(note)
            file.write_text(json.dumps(stored | {"notes": [*stored["notes"], note]}))
            return Response(303, location="/")
        rows = "".join(f"<li>{note}</li>" for note in stored["notes"])
        return f"""<meta charset=utf-8><h1>Notes</h1><dl><dt>Author<dd>undefined</dl><ul>{rows}</ul>
            <form method=post><input name=note aria-label=Note><button>Save</button></form>"""

    file.write_text('{"session": "none", "notes": ["Buy tea"]}')
    return Server({"/": home})


def test_a_silent_bug_is_told_from_an_old_one_behind_a_login_and_the_data_is_put_back(shell: Shell) -> None:
    files = [shell.folder / "old.json", shell.folder / "new.json"]
    login = {"steps": [{"type": {"into": "Password", "text": "tulip-tulip"}}, {"click": "Log in"}]}
    settings = {"login": login, "app": {"data": [file.name for file in files]}}
    (shell.folder / "domgym.yaml").write_text(json.dumps(settings))
    with notebook(files[0], escapes=1) as old, notebook(files[1], escapes=2) as new:
        before = [file.read_text() for file in files]
        run = run_diff(shell, old.url, new.url, steps=36)
    assert (run.returncode, [file.read_text() for file in files]) == (1, before), run.stdout + run.stderr
    findings = read_diff(shell)["findings"]
    assert [(it["kind"], it["builds"]) for it in findings] == [("garbled", "new"), ("bad-text", "both")]
    assert findings[0]["actual"] in html.unescape((shell.folder / "run/diff.html").read_text())


def test_a_build_that_is_down_is_named(shell: Shell, notes_url: str, silent_url: str) -> None:
    assert_refused(run_diff(shell, silent_url, notes_url), 3, "the old build", silent_url.rstrip("/"))
    assert_refused(run_diff(shell, notes_url, silent_url), 3, "the new build")
    assert_refused(run_diff(shell, f"{notes_url}gone", notes_url), 3, "the old build", "404")
    assert not (shell.folder / "run").exists()


def test_the_files_secrets_go_only_to_its_own_host(shell: Shell) -> None:
    routes: dict[str, Any] = {"/": "<h1>Hello</h1><a href=/>Home</a>"}
    with Server(routes) as old, Server(routes) as new:
        (shell.folder / "domgym.yaml").write_text(f"{{url: '{new.url}', headers: {{X-Key: tulip-tulip}}}}")
        assert run_diff(shell, old.origin("localhost"), new.url, steps=2).returncode == 0
    assert {request.headers["X-Key"] for request in old.requests} == {None}
    assert {request.headers["X-Key"] for request in new.requests} == {"tulip-tulip"}
    assert all("tulip" not in file.read_text() for file in (shell.folder / "run").glob("diff.*"))


@pytest.mark.usefixtures("signals_work")
def test_ctrl_c_leaves_a_report_with_no_verdict(shell: Shell) -> None:
    with Shop() as old, Shop() as new:
        process = shell.start("diff", old.url, new.url, "--out=run", "--seed=1", "--steps=20")
        wait_until(lambda: len(old.notes) > 0)
        process.send_signal(signal.SIGINT)
        run = shell.finish(process)
    assert (run.returncode, read_diff(shell)["ended"]) == (3, "interrupted")
    assert "Differences  unknown" in run.stdout
    assert "No verdict" in (shell.folder / "run/diff.html").read_text()
