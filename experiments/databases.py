"""Real PostgreSQL, MariaDB and SQLite databases, each for the length of a block."""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

PASSWORD = "p@ss-of-the-db"
TABLE = """
    create table orders (id integer, buyer varchar(40), total decimal(20, 2), note varchar(9));
    insert into orders values (1, 'O''Hara 李', 1299.00, null), (2, 'Ann', 123456789012345678.91, 'x');
"""


class Database(NamedTuple):
    """A running database. `query` runs SQL as its administrator."""

    kind: str
    url: str
    # It holds the server's socket, and `ca.pem`.
    folder: Path
    query: Callable[[str], str]


def certify(folder: Path, **how: Any) -> None:
    """Make an authority, `ca.pem`, and its certificate for localhost, `server.pem`."""
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    server = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    how = {**how, "cwd": folder}
    for name, more in [("ca", []), ("server", [*server, "-addext", "subjectAltName=DNS:localhost"])]:
        files = ["-subj", f"/CN={name}", "-out", f"{name}.pem", "-keyout", f"{name}.key"]
        subprocess.run([*request, *files, *more], check=True, stderr=subprocess.DEVNULL, **how)


def program(name: str) -> str:
    """The path of one of the databases' programs."""
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    found = shutil.which(name, path=os.pathsep.join(folders))
    assert found, f"{name} is not installed; `make test` installs it"
    return found


@contextmanager
def home() -> Iterator[tuple[Path, int, dict[str, Any]]]:
    """A folder, a free port, and how to start a server that refuses to run as root."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)
        how: dict[str, Any] = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        certify(Path(folder), **how)
        yield Path(folder), port, how


@contextmanager
def server(command: list[Any], how: dict[str, Any], client: list[Any]) -> Iterator[Callable[[str], str]]:
    """Run `command`, and give a function that runs SQL through `client`."""

    def query(sql: str) -> str:
        done = subprocess.run(client, input=sql, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def is_up() -> bool:
        assert process.poll() is None, "the server has ended"
        return subprocess.run(client, input=b"select 1", capture_output=True).returncode == 0

    with subprocess.Popen(command, **how) as process:
        try:
            deadline = time.monotonic() + 600
            while not is_up():
                assert time.monotonic() < deadline, "the server did not start"
                time.sleep(0.02)
            yield query
        finally:
            process.send_signal(signal.SIGQUIT)


@contextmanager
def postgres(_: Path) -> Iterator[Database]:
    """PostgreSQL with TLS, whose superuser is ann."""
    with home() as (folder, port, how):
        options = [
            "--auth-local=trust",
            "--auth-host=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C",
            "--no-sync",
        ]
        subprocess.run([program("initdb"), "data", "--username=ann", *options], check=True, **how)
        start: list[Any] = [
            program("postgres"),
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(port),
            "-k",
            folder,
        ]
        start += ["-l", f"--ssl_cert_file={folder}/server.pem", f"--ssl_key_file={folder}/server.key"]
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
            yield Database(
                "postgres",
                f"postgres://ann:{PASSWORD.replace('@', '%40')}@127.0.0.1:{port}/postgres",
                folder,
                query,
            )


@contextmanager
def mariadb(_: Path) -> Iterator[Database]:
    """MariaDB with TLS, where ann owns the database `shop`."""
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
            f"--ssl-cert={folder}/server.pem",
            f"--ssl-key={folder}/server.key",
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
            yield Database(
                "mariadb",
                f"mysql://ann:{PASSWORD.replace('@', '%40')}@127.0.0.1:{port}/shop",
                folder,
                lambda sql: query(f"use shop; {sql}"),
            )


@contextmanager
def sqlite(folder: Path) -> Iterator[Database]:
    """A SQLite database in WAL mode, held open."""
    with closing(sqlite3.connect(folder / "shop.db")) as database:
        database.executescript("pragma journal_mode = wal;" + TABLE)

        def query(sql: str) -> str:
            if sql.startswith("select"):
                return str(database.execute(sql).fetchone()[0])
            database.executescript(sql)
            return ""

        yield Database("sqlite", f"sqlite:{folder}/shop.db", folder, query)
