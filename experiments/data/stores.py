"""One store of each kind, with what makes restoring hard, and a way to read it without domgym."""

import hashlib
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from .. import databases

MARK = "work of the user"
"""What `Store.mark` adds."""


class Store(NamedTuple):
    """`scribble` changes it as an app would, differently for each number, and `mark` as its user would."""

    entry: str
    dump: Callable[[], str]
    scribble: Callable[[int], object]
    mark: Callable[[], object]
    unmark: Callable[[], object]
    query: Callable[[str], str]
    superuser: str | None = None
    """Another entry for the same store, which is restored in another way."""
    other_clients: str | None = None
    """For a server, a query that counts the connections besides its own."""

    def await_clients(self) -> None:
        """Wait until the server has finished with the clients that have gone."""
        deadline = time.monotonic() + 30
        while self.other_clients and self.query(self.other_clients).split()[-1] != "0":
            if time.monotonic() > deadline:
                raise TimeoutError("the database still serves a client that has gone")


POSTGRES = r"""
create table people (id serial primary key, name text unique, boss int references people on delete cascade,
    team int, shout text generated always as (upper(name)) stored);
create table teams (id int generated always as identity primary key,
    lead int references people on delete restrict);
alter table people add constraint in_team foreign key (team) references teams on delete set null;
comment on constraint in_team on people is 'it''s circular';
create schema "Odd Schema";
create table "Odd Schema"."a ""b" (raw bytea, at timestamptz, real float8, doc jsonb, tags text[], note text);
create table events (id bigserial, day int, person int references people on delete cascade)
    partition by range (day);
create table early partition of events for values from (0) to (10);
create table late partition of events default;
create table audit (what text);
create function log() returns trigger language plpgsql
    as 'begin insert into audit values (tg_op); return null; end';
create trigger logged after insert or delete on people for each row execute function log();
create trigger logged after insert or delete on events for each row execute function log();
alter table people enable always trigger logged;
create table marks (note text);
create table bulk (id int primary key, filler text);
insert into people (name) values ('Ann'), ('李'), ('Bo');
insert into teams (lead) values (1);
update people set team = 1, boss = 1;
insert into events (day, person) values (1, 2), (20, 3);
insert into "Odd Schema"."a ""b" values
    ('\x00ff', '2020-01-01 10:00:00.123456+02', 0.1::float8 + 0.2, '{"a": "\\n"}', '{"x,y",NULL}',
        E'a\tb\n\\.\n'),
    (null, null, 'NaN', null, null, ''), (null, null, 'NaN', null, null, '');
create materialized view names as select name from people;
"""
MYSQL = r"""
set foreign_key_checks = 0, sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
create table people (id int auto_increment primary key, name varchar(40) unique, boss int,
    shout varchar(40) as (upper(name)) stored, foreign key (boss) references people (id) on delete cascade);
create table events (id bigint auto_increment primary key, day int, person int,
    foreign key (person) references people (id) on delete cascade);
create table `a ``b` (raw blob, bits bit(9), at timestamp(6) null, day date, single float, `real` double,
    doc json, old varchar(9) character set latin1, spot point, note text);
create table audit (what text);
create table marks (note text);
create table bulk (id int primary key, filler text);
create definer = ann@'127.0.0.1' trigger second after insert on people for each row
    insert into audit values ('b');
create definer = ann@'127.0.0.1' trigger first after insert on people for each row precedes second
    insert into audit values ('李');
insert into people (id, name, boss) values (0, 'Zero', null), (1, 'Ann', 1), (2, '李', 1), (3, 'Bo', 1);
insert into events values (9007199254740993, 1, 2), (9007199254740994, 20, 3);
insert into `a ``b` values (x'00ff0a', b'100000001', '2020-01-01 10:00:00.123456', '0000-00-00', 1.2345678,
    0.1e0 + 0.2e0, '{"a": "\\n"}', 'é', point(1, 2), 'a\tb\n\\\'');
"""
MYSQL_DETAILS = """
select hex(raw), bits + 0, at, day, single * 1e0, `real`, doc, hex(old), hex(spot), hex(note) from `a ``b`;
select trigger_name, action_order, action_statement, sql_mode, definer from information_schema.triggers
    where trigger_schema = 'shop' order by 1
"""
SQLITE = """
pragma journal_mode = wal;
create table people (id integer primary key autoincrement, name text unique, boss int references people);
create table events (id integer primary key, day int, person int references people);
create table marks (note text);
create table bulk (id integer primary key, filler text);
insert into people (name) values ('Ann'), ('李'), ('Bo');
"""
# It keeps a connection open, as an app does, until its input closes.
HOLDER = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
print(database.execute("select count(*) from people").fetchone(), flush=True)
sys.stdin.read()
"""


@contextmanager
def postgres(folder: Path, kilobytes: int) -> Iterator[Store]:
    """A database whose owner is no superuser."""
    with databases.postgres(folder) as server:
        server.query("create user bo password 'bo-and-his-password'; create database shop owner bo")

        def query(sql: str) -> str:
            return server.query(f"\\c shop bo\n{sql}")

        filler = "select n, repeat(md5(n::text), 31)"
        query(f"{POSTGRES} insert into bulk {filler} from generate_series(1, {kilobytes}) n")
        place = server.url.split("@")[1].replace("/postgres", "/shop")
        url = f"postgres://bo:bo-and-his-password@{place}"

        def dump() -> str:
            lines = _output(databases.program("pg_dump"), url).splitlines()
            # A large table's rows may come back in another order, and each dump has a random key.
            rest = sorted(line for line in lines if not line.startswith(("\\restrict", "\\unrestrict")))
            return "\n".join(rest) + query("select name from names order by 1")

        more = 'refresh materialized view names; update "Odd Schema"."a ""b" set raw = \'\\x01\';'
        yield _of_database(url, dump, query, more)._replace(
            superuser=server.url.removesuffix("postgres") + "shop",
            other_clients="select count(*) - 1 from pg_stat_activity where usename = 'bo'",
        )


@contextmanager
def mysql(folder: Path, kilobytes: int) -> Iterator[Store]:
    """A MariaDB database."""
    with databases.mariadb(folder) as server:
        server.query(f"{MYSQL} insert into bulk select seq, repeat(md5(seq), 31) from seq_1_to_{kilobytes}")
        tables = ["people", "events", "audit", "marks", "bulk", "`a ``b`"]
        reads = [f"show create table {table}" for table in tables]
        reads += [f"select * from {table}" for table in tables[:-1]]

        def dump() -> str:
            return server.query(";".join([*reads, MYSQL_DETAILS]))

        yield _of_database(server.url, dump, server.query, "update `a ``b` set raw = x'01';")._replace(
            other_clients="select count(*) - 1 from information_schema.processlist where db = 'shop'"
        )


@contextmanager
def sqlite(folder: Path, kilobytes: int) -> Iterator[Store]:
    """A database in WAL mode, which another process holds open."""
    path = folder / "shop.sqlite3"

    def query(sql: str) -> str:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(sql)
        return ""

    def dump() -> str:
        with closing(sqlite3.connect(path)) as database:
            checks = [
                database.execute(f"pragma {it}").fetchone() for it in ("integrity_check", "journal_mode")
            ]
            return "\n".join([str(checks), *database.iterdump()])

    numbers = f"with recursive n (n) as (select 1 union all select n + 1 from n where n < {kilobytes})"
    query(f"{SQLITE} {numbers} insert into bulk select n, hex(randomblob(496)) from n")
    command = [sys.executable, "-IS", "-c", HOLDER, str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout is not None
        holder.stdout.readline()
        try:
            yield _of_database(str(path), dump, query, "")
        finally:
            holder.kill()


@contextmanager
def folder(parent: Path, kilobytes: int) -> Iterator[Store]:
    """Files of 20 kB in nested folders, with an empty folder and a link that leads outside."""
    root, outside = parent / "media", parent / "outside"
    (root / "empty").mkdir(parents=True)
    outside.mkdir()
    (outside / "file").write_text("not listed")
    (root / "link").symlink_to(outside)
    for number in range(max(kilobytes // 20, 10)):
        path = root / str(number % 5) / f"{number}.bin"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(random.Random(number).randbytes(20_000))

    def describe(path: Path) -> str:
        status = path.lstat()
        if path.is_symlink() or path.is_dir():
            return f"{path} {status.st_mode} {path.is_symlink() and path.readlink()}"
        return f"{path} {status.st_mode} {status.st_mtime_ns} {hashlib.sha256(path.read_bytes()).hexdigest()}"

    def scribble(number: int) -> None:
        (root / "0" / "0.bin").write_text(f"changed {number}")
        (root / "1" / "1.bin").chmod(0o600 + number % 8)
        shutil.rmtree(root / str(2 + number % 3), ignore_errors=True)
        (root / f"new-{number}").mkdir(exist_ok=True)
        (root / f"new-{number}" / "file").write_text("added")

    def refuse(_sql: str) -> str:
        raise NotImplementedError("a folder is no database")

    mark = root / "mark"
    yield Store(
        entry=str(root),
        dump=lambda: "\n".join(map(describe, sorted([*root.rglob("*"), *outside.rglob("*")]))),
        scribble=scribble,
        mark=lambda: mark.write_text(MARK),
        unmark=mark.unlink,
        query=refuse,
    )


KINDS: dict[str, Callable[[Path, int], AbstractContextManager[Store]]] = {
    "sqlite": sqlite,
    "postgres": postgres,
    "mysql": mysql,
    "folder": folder,
}
"""Each takes a folder to work in, and about how many kilobytes to hold."""


def _of_database(entry: str, dump: Callable[[], str], query: Callable[[str], str], more: str) -> Store:
    def scribble(number: int) -> None:
        query(f"""
            insert into people (name, boss) values ('new {number}', 1);
            insert into events (day, person) values ({number}, 1);
            delete from people where id = 3;
            update bulk set filler = 'changed {number}' where id = 2;
            delete from bulk where id = 3;
            {more}""")

    mark, unmark = f"insert into marks values ('{MARK}')", "delete from marks"
    return Store(entry, dump, scribble, lambda: query(mark), lambda: query(unmark), query)


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="backslashreplace")
