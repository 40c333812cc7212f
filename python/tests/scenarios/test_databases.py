"""Evidence from real PostgreSQL, MariaDB and SQLite databases, which no query can change."""

import json
import urllib.parse
from collections.abc import Iterator

import pytest

from experiments.databases import PASSWORD, Database, certify, mariadb, postgres, sqlite
from support.apps.checkout import Checkout
from support.scenarios import check, verdicts
from support.shell import Shell, assert_refused

UUID = "123e4567-e89b-12d3-a456-426614174000"
# For each kind of database: a table, and what an API would say of each expression over it.
TYPES = {
    "postgres": (
        f"""create table kinds (real8 float8, real4 real, paid boolean, zoned timestamptz,
            plain timestamp, day date, clock time, meta jsonb, id uuid, raw bytea);
        insert into kinds values (0.1, 0.1, true, '2026-01-02 04:04:05.123456+01',
            '2026-01-02 03:04:05', '2026-01-02', '09:30', '{{"b": [1.0], "a": null}}', '{UUID}', '\\xff00');
        alter database postgres set timezone = 'Asia/Kolkata'""",
        {"real8 + 0.2": 0.3, "real4 + 0.6::real": 0.7, "zoned": "2026-01-02T03:04:05.123Z"},
    ),
    "mariadb": (
        f"""create table kinds (real8 double, real4 float, paid boolean, plain datetime, fine datetime(3),
            midnight datetime, day date, clock time, span time, meta json, id binary(16),
            raw varbinary(4), code binary(6), flag bit(1), year year);
        insert into kinds values (0.1, 0.1, true, '2026-01-02 03:04:05', '2026-01-02 03:04:05.007',
            '2026-01-02', '2026-01-02', '09:30', '-30:00:01', '{{"b": [1.0], "a": null}}',
            x'{UUID.replace("-", "")}', x'ff00', 'ab', 1, 2026)""",
        {
            "real8 + 0.2": 0.3,
            "real4": 0.1,
            "fine": "2026-01-02T03:04:05.007Z",
            "midnight": "2026-01-02T00:00:00Z",
            "span": "-30:00:01",
            "code": "ab",
            "flag": True,
            "year": 2026,
        },
    ),
    "sqlite": (
        f"""create table kinds (real8 real, paid boolean, plain datetime, epoch datetime, day date,
            clock time, meta json, id char(32), raw blob);
        insert into kinds values (0.1, true, '2026-01-02 03:04:05', 1767323045000, '2026-01-02', '09:30:00',
            '{{"b": [1.0], "a": null}}', '{UUID.replace("-", "")}', x'ff00')""",
        {"real8 + 0.2": 0.3, "epoch": "2026-01-02T03:04:05.000Z"},
    ),
}
SHARED = {
    "paid": True,
    "plain": "2026-01-02T03:04:05Z",
    "day": "2026-01-02T00:00:00.000Z",
    "clock": "09:30:00",
    "meta": {"a": None, "b": [1]},
    "id": UUID,
    "raw": "/wA=",
}
OTHERS = {"paid": False, "plain": "2026-01-02T03:04:06Z", "meta": {"a": None}, "raw": "/wE=", "real8": 0.11}


@pytest.fixture(scope="module", params=[postgres, mariadb, sqlite])
def database(request, tmp_path_factory) -> Iterator[Database]:
    with request.param(tmp_path_factory.mktemp("database")) as database:
        yield database


def test_rows_are_read_by_bound_values_and_never_written(
    database: Database, shell: Shell, checkout: Checkout
) -> None:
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

    url = database.url
    exact = "123456789012345678.91" if database.kind != "sqlite" else "123456789012345680"
    report = check(
        shell,
        checkout.url,
        scenario(
            "select total, buyer, note from orders where id = :order and buyer = :name;",
            ["shown", "row"],
            ["row.buyer", "name"],
            ["row.note", {"value": "null"}],
        ),
        scenario("select total from orders where id = :order", ["row", {"value": exact}], ["row", "shown"]),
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
    assert database.kind == "sqlite" or "read only" in wiping["message"].lower().replace("-", " ")
    assert "of-the-db" not in (report["out"] / "report.json").read_text()

    (shell.folder / "write.yaml").write_text(scenario("delete from orders", ["row", 1]))
    assert_refused(shell.run("check", "write.yaml", f"--url={checkout.url}"), 2, "DELETE is refused")
    assert database.query("select count(*) from orders") == "2"
    assert not (database.folder / "no.db").exists()


def test_a_value_is_the_same_in_the_spelling_of_each_source(
    database: Database, shell: Shell, checkout: Checkout
) -> None:
    table, own = TYPES[database.kind]
    database.query(table)
    pairs = [*(SHARED | own).items(), *OTHERS.items()]
    checkout.total = json.dumps([value for _, value in pairs])
    columns = ", ".join(f"{expression} as c{n}" for n, (expression, _) in enumerate(pairs))
    evidence = {f"said{n}": {"api": "POST /pay", "path": f"$.total[{n}]"} for n in range(len(pairs))}
    evidence["row"] = {"db": database.url, "sql": f"select {columns} from kinds where paid = :said0"}
    checks = [{"equal": [f"said{n}", f"row.c{n}"]} for n in range(len(pairs))]
    scenario = {"within": "1ms", "steps": {"click": "Pay"}, "evidence": evidence, "checks": checks}
    report = check(shell, checkout.url, json.dumps(scenario))
    judged = [judged["verdict"] for judged in report["scenarios"][0]["checks"]]
    assert judged == ["passed"] * len(SHARED | own) + ["failed"] * len(OTHERS), report["stdout"]


def test_an_address_is_taken_as_the_app_holds_it(
    database: Database, shell: Shell, checkout: Checkout
) -> None:
    url, folder, port = database.url, database.folder, urllib.parse.urlsplit(database.url).port
    certify(shell.folder)
    own, foreign = folder / "ca.pem", shell.folder / "ca.pem"
    by_name = url.replace("127.0.0.1", "localhost")
    # Each address with a query, and what that gives or the words of its refusal.
    if database.kind == "postgres":
        database.query('create schema "My shop"; create table "My shop".orders as select 7 as id')
        secure = "select ssl from pg_stat_ssl where pid = pg_backend_pid()"
        cases = [
            (f"{url}?schema=My%20shop&pgbouncer=true&connection_limit=1", "select id from orders", "7"),
            (url, secure, "true"),
            (f"{url}?sslmode=disable", secure, "false"),
            (f"{url}?sslmode=require", secure, "true"),
            (f"{url}?sslmode=verify-ca&sslrootcert={own}", secure, "true"),
            (f"{by_name}?sslmode=verify-full&sslrootcert={own}", secure, "true"),
            (f"{url}?sslmode=verify-full&sslrootcert={own}", secure, "not valid for name"),
            (f"{url}?sslmode=require&sslrootcert={foreign}", secure, "invalid peer certificate"),
            (f"postgresql+asyncpg://ann@127.0.0.1:{port}/postgres", "select current_user", "ann"),
            ("postgres:///postgres", "select inet_client_addr()", "null"),
        ]
    elif database.kind == "mariadb":
        secure = "select variable_value <> '' from information_schema.session_status"
        secure += " where variable_name = 'ssl_cipher'"
        cases = [
            (
                url.replace("mysql", "mysql+pymysql") + "?charset=latin1",
                "select min(buyer) from orders where id = 1",
                "O'Hara 李",
            ),
            (url, secure, "1"),
            (f"{url}?ssl-mode=DISABLED", secure, "0"),
            (f"{url}?ssl-mode=REQUIRED&connection_limit=1", secure, "1"),
            (f"{url}?ssl-mode=VERIFY_CA&ssl-ca={own}", secure, "1"),
            (f"{by_name}?sslaccept=strict&sslcert={own}", secure, "1"),
            (f"{url}?ssl-mode=VERIFY_IDENTITY&ssl-ca={own}", secure, "not valid for name"),
            (f"{url}?ssl-mode=VERIFY_CA&ssl-ca={foreign}", secure, "invalid peer certificate"),
            (f"mysql2://root@localhost/shop?socket={folder}/s", "select count(*) from orders", "2"),
        ]
    else:
        (shell.folder / "prisma").symlink_to(folder)
        addresses = [
            "file:./shop.db?connection_limit=1",
            "sqlite+aiosqlite:///prisma/shop.db",
            f"file://{folder}/shop.db",
        ]
        cases = [(address, "select count(*) from orders", "2") for address in addresses]
    evidence = {f"n{n}": {"db": address, "sql": sql} for n, (address, sql, _) in enumerate(cases)}
    scenario = json.dumps({"within": "1ms", "evidence": evidence, "checks": {"equal": ["n0", 1]}})
    variables = {"PGHOST": str(folder), "PGPORT": str(port or ""), "PGUSER": "ann", "PGPASSWORD": PASSWORD}
    pieces = {piece["name"]: piece for piece in check(shell, checkout.url, scenario, **variables)["evidence"]}
    for n, (address, _, expected) in enumerate(cases):
        piece = pieces[f"n{n}"]
        assert list(piece["fields"].values()) == [[expected]] or (
            " " in expected and expected in (piece["problem"] or "")
        ), (address, piece)
