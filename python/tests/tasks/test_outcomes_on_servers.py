"""An outcome reads the rows of each kind of database, and of files, in the same way."""

import json
from pathlib import Path

import pytest

import domgym
from experiments import databases
from support.server import Server

TASK = """
goal: Rename the first item.
steps: {click: %s}
outcome: {changes: {change: item, where: {id: 1}, with: {name: "it's (new), now"}}}
"""


@pytest.mark.parametrize("kind", ["postgres", "mariadb"])
def test_a_changed_row_is_told_from_another(kind: str, tmp_path: Path) -> None:
    with getattr(databases, kind)(tmp_path) as database:
        database.query("CREATE TABLE item (id int PRIMARY KEY, price decimal(6, 2), name text)")
        database.query("INSERT INTO item VALUES (1, 2.5, 'tea'), (2, NULL, 'rice')")

        def rename(request) -> str:
            if request.route in ("/1", "/2"):
                database.query(f"UPDATE item SET name = 'it''s (new), now' WHERE id = {request.route[1]}")
            return (
                "<form method=post><button formaction=/1>First</button><button formaction=/2>Second</button>"
            )

        with Server(default=rename) as app:
            (config := tmp_path / "domgym.yaml").write_text(
                json.dumps({"url": app.url, "app": {"data": [database.url]}})
            )
            for button in ("First", "Second"):
                (tmp_path / f"{button}.yaml").write_text(TASK % button)
            report = domgym.check(
                tmp_path / "First.yaml", tmp_path / "Second.yaml", config=config, out=tmp_path / "out"
            )
    assert [run["verdict"] for run in report.scenarios] == ["passed", "failed"]
