"""`app.source` and `--changed` in hunts, on real servers."""

import json
import socket
import subprocess
from pathlib import Path

import pytest

from experiments.server.apps import expand
from support.reports import all_bytes, assert_satisfies_schema
from support.server import Response
from support.servers import FILES, configure, install, line_of
from support.shell import Shell, assert_refused

HUNT = ("explore", "--seed=1", "--out=run")
UNCONFIRMED = "--confirm-time=1ms"


def read_lcov(run: Path) -> dict[tuple[str, Path], dict[int, int]]:
    files = {}
    for record in (run / "coverage/lcov.info").read_text().split("end_of_record\n")[:-1]:
        side, path, *rest = record.splitlines()
        counts = (line[3:].split(",") for line in rest if line.startswith("DA:"))
        files[side[3:], Path(path[3:])] = {int(line): int(count) for line, count in counts}
    return files


def git(folder: Path, *words: str) -> None:
    author = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    subprocess.run(["git", *author, *words], cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("kind", "types"),
    [
        ("python monitoring", ["KeyError", "ZeroDivisionError", "ValueError"]),
        ("node", ["TypeError", "RangeError", "Error"]),
        ("php", ["TypeError", "DivisionByZeroError", "RuntimeException"]),
    ],
)
def test_lines_and_tracebacks_reach_the_report(shell: Shell, kind: str, types: list[str]) -> None:
    configure(shell.folder, install(kind, shell.folder), headers={"X-Key": "tulip-2031"})
    run = shell.run(*HUNT, "--steps=12")
    assert run.returncode == 1, run.stderr
    report, name = shell.report(), f"shop/{FILES[kind.split()[0]]}"
    path = shell.folder / name

    found = sorted(report["findings"], key=lambda it: it["exception"]["line"])
    logged = [it for it in report["suspicions"] if it["kind"] == "server-exception"]
    thrown = [
        (it["exception"]["type"], it["exception"]["file"], it["exception"]["line"]) for it in found + logged
    ]
    lines = [line_of(path, comment) for comment in ("card", "cash", "logged")]
    assert thrown == [(type_, name, line) for type_, line in zip(types, lines, strict=True)]
    assert [(it["place"], it["confirmed"], it["steps"][-1]["description"]) for it in found] == [
        ("POST /pay", True, f'click button "{button}"') for button in ("Card", "Cash")
    ]
    assert f"at {name}:{lines[0]}" in run.stdout
    assert logged[0]["message"].endswith("no stock for [secret]")
    assert b"tulip-2031" not in all_bytes(shell.folder / "run")

    about = line_of(path, "about")
    firsts = [it for it in shell.steps() if about in expand(it.get("new_lines", {}).get(name, ""))]
    assert [it["record"]["description"] for it in firsts] == ['click link "About"']
    lcov = read_lcov(shell.folder / "run")
    assert [lcov["server", path][line] for line in (about, line_of(path, "never"))] == [1, 0]
    assert lcov["server", path.with_stem("unused")] == {1: 0}
    assert (
        report["timeline"][-1]["lines"]
        == report["coverage"]["server"]["ran"]
        > report["timeline"][0]["lines"]
    )
    if kind == "node":
        page = path.with_name("page.mts")
        assert [lcov["browser", page][line_of(page, comment)] for comment in ("greets", "never")] == [1, 0]
    assert_satisfies_schema(shell.folder / "run")


def test_a_baseline_holds_with_and_without_tracebacks_and_through_edits(shell: Shell) -> None:
    app, path = install("python", shell.folder), shell.folder / "shop/shop.py"
    hunt = ["explore", "--seed=1", "--steps=12", UNCONFIRMED]
    configure(shell.folder, app | {"source": []})
    shell.run(*hunt, "--out=blind")
    assert len(shell.report("blind")["findings"]) == 1

    configure(shell.folder, app)
    assert shell.run(*hunt, "--out=run", "--baseline=blind/report.json").returncode == 0
    assert [it["known"] for it in shell.report()["findings"]] == [True, True]
    assert "without a traceback, so it covers 2 findings" in shell.report()["warnings"][-1]

    path.write_text("\n\n" + path.read_text().replace("1 / 0", "'paid'"))
    ids = {it["exception"]["type"]: it["id"] for it in shell.report()["findings"]}
    assert shell.run("replay", "run", ids["KeyError"]).stdout.startswith("still there")
    assert shell.run("replay", "run", ids["ZeroDivisionError"]).stdout.startswith("fixed")


@pytest.mark.parametrize("copies", ["{worker}", "0"])
def test_workers_with_copies_of_the_code_or_one_server_add_up(shell: Shell, copies: str) -> None:
    start = install("python", shell.folder / "0")["start"]
    install("python", shell.folder / "1")
    app = {"start": f"cd {copies} && exec {start}", "source": [f"{copies}/shop"]}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1] if copies == "0" else "{port}"
    configure(shell.folder, app, url=f"http://127.0.0.1:{port}/")
    shell.run(*HUNT, "--steps=20", "--workers=2", UNCONFIRMED)
    report = shell.report()
    assert [it["path"] for it in report["coverage"]["files"]] == ["0/shop/shop.py", "0/shop/unused.py"]
    assert sorted(it["exception"]["type"] for it in report["findings"]) == ["KeyError", "ZeroDivisionError"]
    assert {it["worker"] for it in shell.steps()} == {0, 1}
    for comment, action in (("late", 'click link "About"'), ("cash", 'click button "Cash"')):
        line = line_of(shell.folder / "0/shop/shop.py", comment)
        steps = [
            it for it in shell.steps() if line in expand(it.get("new_lines", {}).get("0/shop/shop.py", ""))
        ]
        assert [it["record"]["description"] for it in steps] == [action]


def test_changed_goes_straight_to_the_change_and_says_what_it_ran(shell: Shell) -> None:
    configure(shell.folder, install("python", shell.folder))
    path = shell.folder / "shop/shop.py"
    assert_refused(shell.run(*HUNT, "--changed=main"), 2, "git repository")
    git(shell.folder, "init", "--initial-branch=main")
    git(shell.folder, "add", "shop")
    git(shell.folder, "commit", "--message=Open the shop")
    assert_refused(shell.run(*HUNT, "--changed=--mian"), 2, 'no revision "--mian"')
    assert_refused(shell.run(*HUNT, "--changed=main", PATH="/nowhere"), 3, "needs git")
    shell.run(*HUNT, "--steps=12", UNCONFIRMED)

    text = path.read_text().replace("import sys\n", "import sys\n" + "\n" * 20)
    text = text.replace('        return "<h1>', '        time.time()  # added\n        return "<h1>')
    path.write_text(text.replace('"refunded"', '"paid back"'))
    path.with_name("page.html").write_text("<h1>New</h1>")
    run = shell.run(
        "explore", "--out=later", "--seed=2", "--steps=6", "--from=run", "--changed=main", UNCONFIRMED
    )
    added, never = line_of(path, "added"), line_of(path, "never")
    assert shell.report("later")["changed"] == {
        "since": "main",
        "ran": 1,
        "total": 2,
        "files": [{"path": "shop/shop.py", "ran": str(added), "missed": str(never)}],
        "unmeasured": ["shop/page.html"],
    }
    assert f"shop/shop.py: ran {added}; not run {never}" in run.stdout
    [first] = [
        it for it in shell.steps("later") if added in expand(it.get("new_lines", {}).get("shop/shop.py", ""))
    ]
    assert "came close to the change" in first["decision"]["reason"]


def test_the_replays_of_an_earlier_runs_findings_cover_nothing(shell: Shell) -> None:
    configure(shell.folder, install("python", shell.folder))
    shell.run(*HUNT, "--steps=12")
    assert any(finding["confirmed"] for finding in shell.report()["findings"])
    shell.run("explore", "--out=later", "--seed=2", "--steps=1", "--from=run")
    later = shell.report("later")
    assert len(later["rechecked"]) > 1
    [step] = shell.steps("later")
    own = sum(len(expand(lines)) for lines in step.get("new_lines", {}).values())
    ran = sum(len(expand(file["ran"])) for file in later["coverage"]["files"] if file["side"] == "server")
    assert ran == shell.report()["timeline"][0]["lines"] + own


def test_wrong_settings_are_refused(shell: Shell) -> None:
    for app, flags, words in [
        ({"start": "true"}, ["--changed=main"], "--changed needs `app.source`"),
        ({"source": ["."]}, [], "app.source needs app.start"),
        ({"start": "true", "source": ["gone"]}, [], "gone: No such file"),
    ]:
        configure(shell.folder, app)
        assert_refused(shell.run(*HUNT, *flags), 2, words)


@pytest.mark.parametrize(
    ("kind", "old", "new", "why"),
    [
        ("python", "", "PYTHONPATH=. ", "no process of app.start has reported"),
        ("python", "shop/shop.py", "elsewhere.py", "started, but ran no file in app.source"),
        ("php", "php", "php -d pcov.enabled=0", "lacks the pcov extension"),
    ],
)
def test_a_run_says_why_nothing_reports(shell: Shell, kind: str, old: str, new: str, why: str) -> None:
    app = install(kind, shell.folder)
    (shell.folder / "elsewhere.py").write_text((shell.folder / "shop" / FILES[kind]).read_text())
    configure(shell.folder, app | {"start": app["start"].replace(old, new, 1)})
    run = shell.run(*HUNT, "--steps=1", UNCONFIRMED)
    assert (why in run.stderr, why in run.stdout, why in shell.report()["coverage"]["unmeasured"]) == (
        True,
    ) * 3


def test_another_stack_can_report_and_a_script_with_no_file_is_copied(shell: Shell, serve) -> None:
    script = "function shown() {\n  return 1;\n}\nfunction hidden() {\n  return 2;\n}\nshown();\n"
    url = serve({"/js/app.js": Response(200, script, content_type="text/javascript")})
    (shell.folder / "main.rb").write_text("a\nb\nc\n")
    reports = [{"version": 1, "files": {"main.rb": {"ran": [1], "lines": [1, 3]}}}, {"version": 2}]
    writes = [f"echo '{json.dumps(it)}' > \"$DOMGYM_REPORTS/{it['version']}.json\"" for it in reports]
    start = "; ".join([*writes, "exec python3 -E -m http.server --bind 127.0.0.1 {port}"])
    (shell.folder / "index.html").write_text(f"<button>Go</button><script src={url}js/app.js></script>")
    configure(shell.folder, {"start": start, "source": ["main.rb"]}, allow=[url])
    run = shell.run(*HUNT, "--steps=1")
    copy = shell.folder / "run/coverage/sources/js/app.js"
    assert read_lcov(shell.folder / "run") == {
        ("server", shell.folder / "main.rb"): {1: 1, 3: 0},
        ("browser", copy): {1: 1, 2: 1, 4: 0, 5: 0, 7: 1},
    }
    assert copy.read_text() == script
    assert "its version is 2, and this domgym reads 1" in run.stderr
