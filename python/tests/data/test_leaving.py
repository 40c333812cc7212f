"""`app.data` ends as it was found, however the run ends, and what is dangerous to list is refused."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

import domgym
from support.actions import find
from support.shell import Shell, assert_refused, wait_until

# It makes its database if there is none, keeps it open, and adds a row and an upload for each note.
APP = """
import http.server, pathlib, sqlite3, sys
database = sqlite3.connect(sys.argv[2], isolation_level=None)
database.executescript("pragma journal_mode = wal; create table if not exists notes (text)")

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        count = database.execute("select count(*) from notes").fetchone()[0]
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(f"<form method=post><button>Add to {count}</button></form>".encode())

    def do_POST(self):
        row = database.execute("insert into notes values ('by the run')").lastrowid
        pathlib.Path(f"media/{row}").write_text("upload")
        self.do_GET()

http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
RUN = """
import domgym, json, os, sys
env = domgym.ExploreEnv(**json.load(open("domgym.yaml")))
env.reset()
env.step(next(action for action in env.action_masks().nonzero()[0] if "Add to" in env.describe(action)))
if "--fork" in sys.argv and not os.fork():
    os.chdir("/")
    print("written", flush=True)
    sys.stdin.read()
    os._exit(0)
if "--fork" not in sys.argv:
    print("written", flush=True)
sys.stdin.read()
"""


class Project:
    def __init__(self, shell: Shell, database: str = "notes.db") -> None:
        self.shell, self.folder = shell, shell.folder
        (self.folder / "app.py").write_text(APP)
        (self.folder / "media").mkdir(exist_ok=True)
        start = f"exec {sys.executable} app.py {{port}} {database}"
        app = {"start": start, "data": [database, "media/"], "folder": str(self.folder)}
        self.settings = {"url": "http://127.0.0.1:{port}/", "app": app}
        (self.folder / "domgym.yaml").write_text(json.dumps(self.settings))

    def sql(self, sql: str) -> list[str]:
        with closing(sqlite3.connect(self.folder / "notes.db", isolation_level=None)) as database:
            return [text for (text,) in database.execute(sql)]

    def uploads(self) -> list[str]:
        return sorted(path.name for path in (self.folder / "media").iterdir())

    def state(self) -> list[str]:
        return self.sql("select text from notes") + self.uploads()

    def end_run(self, number: signal.Signals | None) -> int:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, "-c", RUN], cwd=self.folder, text=True, **pipes) as run:
            assert run.stdout.readline() == "written\n"
            assert self.uploads() == ["2"]
            if number:
                run.send_signal(number)
                run.wait()
        if number == signal.SIGKILL:
            self.cut_power()
        wait_until(lambda: not self.shell.processes())
        return run.returncode

    def cut_power(self) -> None:
        """End what a killed run leaves, which by itself would take 3 s."""
        while processes := self.shell.processes():
            for process in processes:
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)


@pytest.fixture
def project(shell: Shell, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Project:
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    project = Project(shell)
    project.sql("create table notes as select 'original' as text")
    return project


@pytest.mark.usefixtures("signals_work")
@pytest.mark.parametrize("number", [None, signal.SIGINT, signal.SIGTERM])
def test_a_program_that_never_closes_its_env_leaves_the_data_as_it_was(project: Project, number):
    assert project.end_run(number) == -(number or 0)
    assert project.state() == ["original"]
    assert project.sql("pragma journal_mode") == ["delete"]


def test_the_run_after_a_kill_says_so_and_puts_the_data_back(project: Project):
    project.end_run(signal.SIGKILL)
    assert project.state() == ["original", "by the run", "2"]
    run = project.shell.run("inspect")
    assert "an earlier run ended before it could put its data back" in run.stderr
    assert "Add to 1" in run.stdout
    assert project.state() == ["original"]


def test_a_forked_child_does_not_keep_a_killed_run_alive(project: Project):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", RUN, "--fork"], cwd=project.folder, **pipes) as run:
        assert run.stdout.readline() == b"written\n"
        run.kill()
        run.wait()
        project.cut_power()
        project.sql("insert into notes values ('by the user')")
        assert_refused(project.shell.run("inspect"), 3, "earlier run", "notes.db")
    assert "by the user" in project.state()


@pytest.mark.parametrize("flag", ["--force", "--keep"])
def test_what_the_user_changed_after_a_kill_is_never_lost(project: Project, flag: str):
    project.end_run(signal.SIGKILL)
    project.sql("insert into notes values ('by the user')")
    changed = project.state()
    assert_refused(project.shell.run("inspect"), 3, "earlier run", "notes.db")
    assert project.state() == changed
    done = project.shell.run("restore", flag)
    assert done.returncode == 0
    assert project.state() == (["original"] if flag == "--force" else changed)
    kept = Path(done.stdout.splitlines()[-1].split(" is in ")[1], "notes.db")
    with closing(sqlite3.connect(kept)) as other:
        assert other.execute("select count(*) from notes").fetchone() == (3 if flag == "--force" else 1,)
    assert project.shell.run("restore").stdout == "There is nothing to put back here.\n"


def test_a_link_that_has_taken_the_datas_place_is_not_followed(project: Project):
    (project.folder / "other").mkdir()
    (project.folder / "media" / "old").touch()
    project.settings["app"]["start"] = "rm -r media; ln -s other media; touch started; sleep 60"
    (project.folder / "domgym.yaml").write_text(json.dumps(project.settings))
    run = project.shell.start("inspect")
    wait_until((project.folder / "started").exists)
    run.kill()
    run.wait()
    project.cut_power()
    assert project.shell.run("restore", "--force").returncode == 0
    assert project.uploads() == ["old"]
    assert not list((project.folder / "other").iterdir())


def test_a_hunt_that_is_terminated_leaves_the_data_as_it_was(project: Project):
    hunt = project.shell.start("explore", "--out=run", "--time=10m", "--workers=2", "--policy=random")
    wait_until(lambda: hunt.poll() is not None or bool(project.uploads()))
    hunt.terminate()
    assert "Report" in project.shell.finish(hunt).stdout
    assert project.state() == ["original"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_last_env_to_leave_puts_back_the_one_original(project: Project):
    with domgym.ExploreEnv(**project.settings) as last:
        with domgym.ExploreEnv(**project.settings) as first:
            first.reset()
            first.step(find(first, 'click button "Add to 1"'))
            last.reset()
            last.step(find(last, 'click button "Add to 1"'))
            if (child := os.fork()) == 0:
                last.close()
                os._exit(0)
            os.waitpid(child, 0)
        assert project.state() == ["original", "by the run", "2"]
    assert project.state() == ["original"]


def test_each_scenario_of_a_check_begins_with_the_same_data(project: Project):
    for name in "ab":
        steps = [{"click": "Add to 1"}, {"see": "Add to 2"}]
        (project.folder / f"{name}.yaml").write_text(json.dumps({"name": name, "steps": steps}))
    run = project.shell.run("check", "a.yaml", "b.yaml")
    assert run.returncode == 0, run.stdout + run.stderr
    assert project.state() == ["original"]


def test_a_database_that_start_creates_is_restored_and_then_removed(shell: Shell):
    with domgym.ExploreEnv(**Project(shell, "notes-{worker}.db").settings) as env:
        for _ in range(2):
            env.reset()
            env.step(find(env, 'click button "Add to 0"'))
        assert (shell.folder / "notes-0.db").exists()
    assert not list(shell.folder.glob("notes-*"))


def test_nothing_starts_if_the_original_cannot_be_kept(project: Project):
    (project.folder / "file").touch()
    run = project.shell.run("inspect", XDG_STATE_HOME=str(project.folder / "file"))
    assert_refused(run, 3, "cannot write the backup")
    assert project.sql("pragma journal_mode") == ["delete"]


@pytest.mark.parametrize(
    ("entry", "command", "words"),
    [
        (".", "inspect", "the working folder"),
        ("wiki", "inspect", "holds .git"),
        ("wiki/.git/objects", "inspect", "Git repository"),
        ("large", "inspect", "over 1 GB"),
        ("media", "explore --out=media/run", "own output"),
        ("media", "train --config=domgym.yaml --out=media/run", "own output"),
        ("postgres://ann:tulip-bulb@db.example.invalid/shop", "inspect", "test_copy"),
        ("postgres://ann:tulip-bulb@localhost/shop?host=db.example.invalid", "inspect", "test_copy"),
        ("mysql://ann:tulip-bulb@localhost", "inspect", "name its database"),
        ("redis://:tulip-bulb@localhost", "inspect", "app.reset"),
        ("host=localhost password=tulip-bulb", "inspect", "must begin with"),
        ("sqlite://", "inspect", "must name a file"),
        ("${NO_SUCH_VARIABLE}", "inspect", "NO_SUCH_VARIABLE"),
    ],
)
def test_what_is_dangerous_to_list_is_refused(
    shell: Shell, silent_url: str, entry: str, command: str, words: str
):
    (shell.folder / "wiki" / ".git").mkdir(parents=True)
    with (shell.folder / "large").open("wb") as sparse:
        sparse.truncate(2**31)
    (shell.folder / "domgym.yaml").write_text(json.dumps({"url": silent_url, "app": {"data": [entry]}}))
    run = shell.run(*command.split())
    assert_refused(run, 3 if entry == "large" else 2, "app.data", words)
    assert "tulip" not in run.stderr


@pytest.mark.parametrize("mend", [{"data": ["media/"]}, {"reset": "rm -f media/*"}])
def test_an_episode_that_breaks_every_page_does_not_end_the_run(shell, mend):
    project = Project(shell)
    fails = "self.send_response(500 if any(pathlib.Path('media').iterdir()) else 200)"
    (project.folder / "app.py").write_text(APP.replace("self.send_response(200)", fails))
    app = {key: project.settings["app"][key] for key in ("start", "folder")} | mend | {"timeout": 20}
    with domgym.ExploreEnv(url=project.settings["url"], app=app) as env:
        for _ in range(2):
            _, info = env.reset()
            assert project.uploads() == []
            env.step(next(it for it in info["action_mask"].nonzero()[0] if "Add to" in env.describe(it)))
            assert len(project.uploads()) == 1
