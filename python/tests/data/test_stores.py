"""`app.data` on real databases and folders: restored between episodes, and left as it was found."""

import os
import sqlite3
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

import domgym
from experiments.data import stores
from experiments.data.stores import Store
from support.shell import run_domgym, wait_until


@pytest.fixture(scope="module", params=["postgres", "mysql"])
def store(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Store]:
    # Large enough for a table to be restored row by row.
    with stores.KINDS[request.param](tmp_path_factory.mktemp("store"), 300) as store:
        yield store


@pytest.fixture(autouse=True)
def own_backups(monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory) -> None:
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


def backups() -> list[Path]:
    return list(Path(os.environ["XDG_STATE_HOME"]).glob("domgym/originals/*/original"))


def assert_restores(store: Store, entry: str, url: str) -> None:
    original = store.dump()
    with pytest.MonkeyPatch.context() as variables, domgym.ExploreEnv(url=url, app={"data": [entry]}) as env:
        # The address was read when the env was made, so this leads to no other database.
        variables.setenv("PGDATABASE", "postgres")
        env.reset()
        store.scribble(1)
        assert store.dump() != original
        env.reset()
        assert store.dump() == original
        store.scribble(2)
        assert all(path.stat().st_mode & 0o077 == 0 for path in backups())
        assert len(backups()) == 1
    assert store.dump() == original
    assert not backups()


@pytest.mark.parametrize("kind", ["sqlite", "folder"])
def test_files_are_restored_for_each_episode_and_end_as_they_were_found(
    kind: str, tmp_path: Path, notes_url: str
):
    with stores.KINDS[kind](tmp_path, 300) as store:
        assert_restores(store, store.entry, notes_url)


def test_a_server_is_restored_for_each_episode_and_ends_as_it_was_found(
    store: Store, notes_url: str, monkeypatch: pytest.MonkeyPatch
):
    assert_restores(store, store.entry, notes_url)
    if store.superuser:
        monkeypatch.setenv("PGDATABASE", "shop")
        assert_restores(store, store.superuser.removesuffix("shop"), notes_url)


def test_the_app_does_not_start_on_a_server_that_refuses_the_login(store: Store, tmp_path, silent_url: str):
    app = {"start": f"touch {tmp_path}/started; false", "data": [store.entry.replace("@", "wrong@")]}
    with (
        domgym.ExploreEnv(url=silent_url, app=app) as env,
        pytest.raises(domgym.AppError, match="cannot save"),
    ):
        env.reset()
    assert not (tmp_path / "started").exists()


def test_the_app_starts_if_it_may_bring_its_database(store: Store, silent_url: str):
    scheme = store.entry.split(":")[0]
    absent = [silent_url.replace("http://", f"{scheme}://ann@") + "shop"]
    for entry in absent + [store.entry + "2"] * (scheme == "postgres"):
        env = domgym.ExploreEnv(url=silent_url, app={"start": "false", "data": [entry]})
        with env, pytest.raises(domgym.AppError, match=r"app\.start ended"):
            env.reset()


def test_a_user_who_could_not_restore_is_refused(store: Store, silent_url: str):
    if store.superuser:
        store.query("revoke delete on marks from bo")
        entry, undo = store.entry, "grant delete on marks to bo"
    else:
        store.query(
            "create user cy@'127.0.0.1'; grant select, insert, delete, trigger on shop.* to cy@'127.0.0.1'"
        )
        entry, undo = "mysql://cy@" + store.entry.split("@")[1], "drop user cy@'127.0.0.1'"
    env = domgym.ExploreEnv(url=silent_url, app={"start": "false", "data": [entry]})
    with env, pytest.raises(domgym.AppError, match="this user could not restore"):
        env.reset()
    store.query(undo)


def test_a_run_that_writes_nothing_leaves_a_sqlite_file_untouched(tmp_path: Path, silent_url: str):
    path = tmp_path / "a.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("pragma journal_mode = wal; create table notes as select 'first' as text")
    found = path.read_bytes(), path.stat().st_mtime_ns
    env = domgym.ExploreEnv(url=silent_url, app={"start": "false", "data": [str(path)]})
    with env, pytest.raises(domgym.AppError, match="ended"):
        env.reset()
    assert (path.read_bytes(), path.stat().st_mtime_ns) == found
    assert list(tmp_path.iterdir()) == [path]


def test_odd_files_are_neither_lost_nor_in_the_way(tmp_path: Path, silent_url: str):
    # The first has the size of a database, and the second the name of its log.
    files = {"travel": "x" * 4096, "travel-journal": "Day 1", "piped": "text"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    start = "echo >travel; rm piped; mkfifo piped; mkdir new; mkfifo new/pipe; false"
    app = {"start": f"cd {tmp_path} || exit; {start}", "data": [str(tmp_path)]}
    with domgym.ExploreEnv(url=silent_url, app=app) as env, pytest.raises(domgym.AppError, match="ended"):
        env.reset()
    assert {path.name: path.read_text() for path in tmp_path.iterdir() if path.is_file()} == files
    assert not backups()


def test_a_changed_schema_is_an_error_and_loses_nothing(store: Store, notes_url: str, capfd):
    original = store.dump()
    with domgym.ExploreEnv(url=notes_url, app={"data": [store.entry]}) as env:
        env.reset()
        store.scribble(1)
        store.query("alter table marks add extra int")
        changed = store.dump()
        with pytest.raises(domgym.AppError, match=r"schema has changed.*marks.*other columns"):
            env.reset()
    assert "run `domgym restore`" in capfd.readouterr().err
    assert store.dump() == changed
    password = store.entry.split(":")[2].split("@")[0].encode()
    assert not any(password in path.read_bytes() for path in backups()[0].parent.iterdir())
    store.query("alter table marks drop extra")
    assert run_domgym("restore", store.entry).returncode == 0
    assert store.dump() == original


def test_a_command_that_migrates_keeps_its_schema_and_the_earlier_rows(
    store: Store, tmp_path: Path, notes_url: str, capfd
):
    # The command asks this test to migrate, and waits until it has.
    asked, done = tmp_path / "asked", tmp_path / "done"
    migrate = f"touch {asked}; until [ -e {done} ]; do sleep 0.02; done"

    def answer() -> None:
        wait_until(asked.exists)
        store.query("create table added (a int)")
        done.touch()

    threading.Thread(target=answer, daemon=True).start()
    with domgym.ExploreEnv(url=notes_url, app={"reset": migrate, "data": [store.entry]}) as env:
        env.reset()
        migrated = store.dump()
        store.scribble(1)
    assert store.dump() == migrated
    kept = Path(capfd.readouterr().err.split("its earlier rows are in ")[1].splitlines()[0])
    assert "李" in next(kept.glob("shop/*people.txt")).read_text()
    store.query("drop table added")


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_an_open_sqlite_connection_sees_the_restore(mode: str, tmp_path: Path, notes_url: str, capfd):
    script = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
for line in sys.stdin:
    print(database.execute(line).fetchall(), flush=True)
"""
    command = [sys.executable, "-c", script, tmp_path / "a.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as app:

        def ask(sql: str) -> str:
            print(sql, file=app.stdin, flush=True)
            return app.stdout.readline().strip()

        ask(f"pragma journal_mode = {mode}")
        ask("create table notes as select 'first' as text")
        with domgym.ExploreEnv(url=notes_url, app={"data": [str(tmp_path)]}) as env:
            for _ in range(2):
                env.reset()
                assert ask("select * from notes") == "[('first',)]"
                ask("insert into notes values (randomblob(100000))")
            if mode == "delete":
                ask("begin immediate")
        if mode == "delete":
            assert "stayed locked for 5 s" in capfd.readouterr().err
            ask("rollback")
            assert run_domgym("restore", tmp_path).returncode == 0
        assert ask("select * from notes") == "[('first',)]"
        assert ask("pragma journal_mode") == f"[('{mode}',)]"


def test_a_connection_in_the_same_process_keeps_working(tmp_path: Path, notes_url: str):
    with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as database:
        database.executescript("pragma journal_mode = wal; create table notes as select 'first' as text")
        with domgym.ExploreEnv(url=notes_url, app={"data": [f"sqlite:///{tmp_path}/a.db"]}) as env:
            for _ in range(2):
                env.reset()
                assert database.execute("select * from notes").fetchall() == [("first",)]
                database.execute("insert into notes values ('second')")
        assert database.execute("select * from notes").fetchall() == [("first",)]
