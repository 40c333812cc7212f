"""Evidence from real PostgreSQL, MariaDB and SQLite databases, which no query can change."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from checking import Till, check, verdicts
from commanding import Shell, assert_refused, wait_until

PASSWORD = "p@ss-of-the-db"
TABLE = """
    create table orders (id integer, buyer varchar(40), total decimal(20, 2), note varchar(9));
    insert into orders values (1, 'O''Hara 李', 1299.00, null), (2, 'Ann', 123456789012345678.91, 'x');
"""
Database = tuple[str, Callable[[], str]]


def program(name: str) -> str:
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    found = shutil.which(name, path=os.pathsep.join(folders))
    assert found, f"{name} is not installed; `make test` installs it"
    return found


@contextmanager
def home() -> Iterator[tuple[Path, int, dict]]:
    """A folder, a free port, and how to start a server that refuses to run as root."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)
        yield Path(folder), port, {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}


@contextmanager
def server(command: list, how: dict, client: list) -> Iterator[Callable[[str], str]]:
    def query(sql: str) -> str:
        return subprocess.run(client, input=sql, capture_output=True, text=True, check=True).stdout.strip()

    def is_up() -> bool:
        assert process.poll() is None, "the server has ended"
        return subprocess.run(client, input=b"select 1", capture_output=True).returncode == 0

    with subprocess.Popen(command, **how) as process:
        try:
            wait_until(is_up)
            yield query
        finally:
            process.send_signal(signal.SIGQUIT)


@contextmanager
def postgres(_: Path) -> Iterator[Database]:
    with home() as (folder, port, how):
        options = [
            "--auth-local=trust",
            "--auth-host=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C",
            "--no-sync",
        ]
        subprocess.run([program("initdb"), "data", "--username=ann", *options], check=True, **how)
        start = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", folder]
        client = [
            program("psql"),
            "-Atq",
            "-vON_ERROR_STOP=1",
            "-h",
            folder,
            "-p",
            str(port),
            "postgres",
            "ann",
        ]
        with server(start, how, client) as query:
            query(f"alter user ann password '{PASSWORD}'; {TABLE}")
            query("create function wipe() returns int language sql as 'delete from orders; select 1'")
            yield (
                f"postgres://ann:{PASSWORD.replace('@', '%40')}@127.0.0.1:{port}/postgres",
                lambda: query("select count(*) from orders"),
            )


@contextmanager
def mariadb(_: Path) -> Iterator[Database]:
    with home() as (folder, port, how):
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=4M"]
        root = "--auth-root-authentication-method=normal"
        subprocess.run([program("mariadb-install-db"), *common, root, "--skip-test-db"], check=True, **how)
        start = [
            program("mariadbd"),
            *common,
            "--bind-address=127.0.0.1",
            f"--port={port}",
            f"--socket={folder}/s",
        ]
        client = [
            program("mariadb"),
            "--no-defaults",
            "-N",
            "-uroot",
            f"-S{folder}/s",
            "--default-character-set=utf8mb4",
        ]
        with server(start, how, client) as query:
            query(f"create database shop character set utf8mb4; use shop; {TABLE}")
            query(f"grant all on shop.* to ann@'127.0.0.1' identified by '{PASSWORD}'")
            body = "begin delete from orders; return 1; end"
            query(f"delimiter //\ncreate function shop.wipe() returns int {body}//")
            yield (
                f"mysql://ann:{PASSWORD.replace('@', '%40')}@127.0.0.1:{port}/shop",
                lambda: query("select count(*) from shop.orders"),
            )


@contextmanager
def sqlite(folder: Path) -> Iterator[Database]:
    with closing(sqlite3.connect(folder / "shop.db")) as database:
        database.executescript("pragma journal_mode = wal;" + TABLE)
        yield "sqlite:shop.db", lambda: str(database.execute("select count(*) from orders").fetchone()[0])


@pytest.mark.parametrize("database", [postgres, mariadb, sqlite])
def test_rows_are_read_by_bound_values_and_never_written(database, shell: Shell, till: Till) -> None:
    def scenario(sql: str, *checks: list, address: str | None = None) -> str:
        return json.dumps(
            {
                "within": "1ms",
                "variables": {"name": "O'Hara 李", "attack": "' or '1' = '1"},
                "steps": [{"capture": {"shown": "#total"}}, {"click": "Pay"}],
                "evidence": {
                    "order": {"api": "POST /pay", "path": "$.id"},
                    "row": {"db": address or url, "sql": sql},
                },
                "checks": [{"equal": operands} for operands in checks],
            },
            ensure_ascii=False,
        )

    with database(shell.folder) as (url, count):
        exact = "123456789012345678.91" if database is not sqlite else "123456789012345680"
        report = check(
            shell,
            till.url,
            scenario(
                "select total, buyer, note from orders where id = :order and buyer = :name;",
                ["shown", "row"],
                ["row.buyer", "name"],
                ["row.note", {"value": "null"}],
            ),
            scenario(
                "select total from orders where id = :order", ["row", {"value": exact}], ["row", "shown"]
            ),
            scenario("select total from orders where buyer = :attack", ["shown", "row"]),
            scenario("select wipe()", ["row", 1]),
            scenario(
                "select 1", ["row", 1], address=url.replace("of-the-db", "wrong").replace("shop.db", "no.db")
            ),
        )
        assert verdicts(report) == ["passed", "failed", "unverified", "unverified", "unverified"], report[
            "stdout"
        ]
        _, large, attack, wiping, _ = report["scenarios"]
        assert [judged["verdict"] for judged in large["checks"]] == ["passed", "failed"]
        assert "found no row" in attack["message"]
        assert database is sqlite or "read only" in wiping["message"].lower().replace("-", " ")
        assert "of-the-db" not in (report["out"] / "report.json").read_text()

        (shell.folder / "write.yaml").write_text(scenario("delete from orders", ["row", 1]))
        assert_refused(shell.run("check", "write.yaml", f"--url={till.url}"), 2, "DELETE is refused")
        assert count() == "2"
    assert not (shell.folder / "no.db").exists()
