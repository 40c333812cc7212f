"""An app's records, in a SQLite file with a table for each kind."""

import sqlite3
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import UsageError
from .planning import App, Resource
from .values import cleaned

Record = dict[str, Any]
"""The values of the fields, with `id` and `updated`."""


@dataclass(frozen=True)
class Written:
    """What the app believes a write did."""

    record: Record
    before: list[Record]
    after: list[Record]


class Store:
    """One request's connection. Nothing is cached, so the file can be restored between requests."""

    def __init__(self, file: Path) -> None:
        self._database = sqlite3.connect(file, timeout=30)
        self._database.row_factory = sqlite3.Row
        self._database.execute("PRAGMA synchronous = OFF")

    def close(self) -> None:
        """Drop whatever is not committed."""
        self._database.close()

    def prepare(self, app: App) -> None:
        """Create and seed the tables, unless this app or its twin has done so."""
        tables = {each.noun: [field.name for field in each.fields] for each in app.resources}
        version = zlib.crc32(repr(tables).encode()) >> 1
        run = self._database.execute
        if run("PRAGMA user_version").fetchone()[0] == version:
            return
        if run("SELECT 1 FROM sqlite_master").fetchone():
            raise UsageError("the data file belongs to another app", "name a file that does not exist yet")
        with self._database:
            run("BEGIN")
            run("CREATE TABLE visits AS SELECT 100 AS count")
            run("CREATE TABLE submissions (token TEXT PRIMARY KEY, record INTEGER)")
            for resource in app.resources:
                columns = "".join(f', "{name}" TEXT' for name in tables[resource.noun])
                run(f"CREATE TABLE {resource.noun} (id INTEGER PRIMARY KEY AUTOINCREMENT, updated{columns})")
                for days, seed in enumerate(resource.seeds, -len(resource.seeds)):
                    self._insert(resource, seed | {"updated": time.time() + days * 86_400})
            run(f"PRAGMA user_version = {version}")

    def visit(self) -> int:
        """Count a page view, and return how many there have been."""
        with self._database:
            self._database.execute("UPDATE visits SET count = count + 1")
            return int(self._database.execute("SELECT count FROM visits").fetchone()[0])

    def records(self, resource: Resource) -> list[Record]:
        """All of a kind, the newest first."""
        return [
            dict(row) for row in self._database.execute(f"SELECT * FROM {resource.noun} ORDER BY id DESC")
        ]

    def write(self, resource: Resource, action: str, id: int, sent: Mapping[str, str]) -> Written | None:
        """Do `create`, `update`, `toggle`, `copy` or `delete`. Returns `None` if the record is gone."""
        run, fault = self._database.execute, resource.fault
        with self._database:
            run("BEGIN IMMEDIATE")
            before = self.records(resource)
            old = find(before, id) or {}
            if not old and action != "create":
                return None
            if action == "delete":
                run(f"DELETE FROM {resource.noun} WHERE id = ?", [id])
            elif action in ("create", "copy"):
                id = self._add(resource, action, old, sent)
            else:
                self._edit(resource, action, old, sent)
            after = self.records(resource)
            if fault == f"lost-write/{'edit' if action == 'update' else action}":
                self._database.rollback()
            elif fault == "lost-write/field" and action in ("create", "update"):
                name = resource.field(resource.target).name
                self._update(resource, id, {name: old.get(name, "")})
        return Written(find(after, id) or old, before, after)

    def _add(self, resource: Resource, action: str, old: Record, sent: Mapping[str, str]) -> int:
        if action == "create":
            values = cleaned(resource, resource.fields, sent)
        else:
            values = {field.name: old[field.name] for field in resource.fields}
            values[resource.fields[0].name] += " (copy)"
        if "token" not in sent or resource.fault == f"double-submit/{action}":
            return self._insert(resource, values)
        # With the values in the key, a form that the Back button brings up can be changed and sent again.
        token = repr((sent["token"], values))
        run = self._database.execute
        if earlier := run("SELECT record FROM submissions WHERE token = ?", [token]).fetchone():
            return int(earlier[0])
        id = self._insert(resource, values)
        run("INSERT INTO submissions VALUES (?, ?)", [token, id])
        return id

    def _edit(self, resource: Resource, action: str, old: Record, sent: Mapping[str, str]) -> None:
        fields = [resource.field("checkbox")] if action == "toggle" else resource.inputs(is_edit=True)
        values = cleaned(resource, fields, sent)
        if action == "update" and resource.fault == "lost-write/other-field":
            values[resource.field(resource.locked).name] = ""
        if action == "update" and resource.fault == "lost-write/other-record":
            changed = {name: value for name, value in values.items() if value != old[name]}
            self._update(resource, old["id"] - 1, changed)
        self._update(resource, old["id"], values)

    def _insert(self, resource: Resource, values: Record) -> int:
        id = self._database.execute(f"INSERT INTO {resource.noun} DEFAULT VALUES").lastrowid or 0
        self._update(resource, id, values)
        return id

    def _update(self, resource: Resource, id: int, values: Record) -> None:
        values = {"updated": time.time()} | values
        columns = ", ".join(f'"{name}" = ?' for name in values)
        self._database.execute(f"UPDATE {resource.noun} SET {columns} WHERE id = ?", [*values.values(), id])


def find(records: list[Record], id: int) -> Record | None:
    """The record with this id."""
    return next((record for record in records if record["id"] == id), None)
