"""Do 40 scenarios on Roundup have the same verdicts alone, on two workers, and in three merged shards?

Some are wrong on purpose, so that all verdicts occur. Exits with 1 if any differs.
"""

import collections
import json
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..corpus import self_started
from ..walking import print_table

COUNT = 40
PRIORITIES = ("critical", "urgent", "bug", "feature", "wish")
SEEDED_ISSUES = 6


def scenario(number: int) -> dict[str, Any]:
    """File an issue for somebody, who is told by mail. Another scenario's data would spoil the count."""
    priority, database = PRIORITIES[number % len(PRIORITIES)], "sqlite:${worker}/db/db"
    query = "select _name from _issue join _priority on _priority.id = _issue._priority where _title = :title"
    return {
        "name": f"issue {number}",
        "url": "/issue?@template=item",
        "within": "1s",
        "variables": {"title": f"Shelf {number} is full"},
        "steps": [
            {"type": {"into": "Title", "text": "${title}"}},
            {"select": {"from": "priority", "option": priority}},
            {"select": {"from": "assignedto", "option": "tom"}},
            {"type": {"into": "Change Note", "text": "Please look at it."}},
            {"click": "Submit New Entry"},
        ],
        "evidence": {
            "stored": {"db": database, "sql": query},
            "issues": {"db": database, "sql": "select count(*) from _issue"},
            "notice": {"mail": "nobody@example.com" if number % 13 == 12 else "tom@example.com"},
        },
        "checks": [
            {"equal": ["stored", {"value": "none" if number % 7 == 6 else priority}]},
            {"equal": ["issues", SEEDED_ISSUES + 1]},
            {"matches": ["notice.subject", "${title}$"]},
        ],
    }


def main() -> int:
    """Run the suite in each way, and print the verdicts."""
    rows: list[Sequence[str]] = [
        ("Run", "Passed", "Failed", "Unverified", "Differ from alone", "Exit", "Seconds")
    ]
    with self_started("roundup", workers=2, mail=True) as settings:
        folder = Path(settings["app"]["folder"])
        (folder / "domgym.yaml").write_text(json.dumps(settings), encoding="utf-8")
        files = [f"{number:02}.json" for number in range(COUNT)]
        for number, file in enumerate(files):
            (folder / file).write_text(json.dumps(scenario(number)), encoding="utf-8")
        shards = [["check", *files, f"--shard={number}/3", f"--out=shard{number}"] for number in (1, 2, 3)]
        ways = {
            "alone": [["check", *files, "--out=alone"]],
            "workers": [["check", *files, "--workers=2", "--out=workers"]],
            "shards": [*shards, ["report", "shard1", "shard2", "shard3", "--out=shards"]],
        }
        verdicts = {}
        for name, calls in ways.items():
            began = time.monotonic()
            for call in calls:
                run = subprocess.run(
                    [sys.executable, "-m", "domgym", *call], cwd=folder, stdout=sys.stderr, check=False
                )
            results = json.loads((folder / name / "report.json").read_bytes())["scenarios"]
            verdicts[name] = {(result["name"], result["verdict"]) for result in results}
            counts = collections.Counter(verdict for _, verdict in verdicts[name])
            figures = [
                counts["passed"],
                counts["failed"],
                counts["unverified"],
                len(verdicts["alone"] - verdicts[name]),
            ]
            rows.append((name, *map(str, figures), str(run.returncode), f"{time.monotonic() - began:.0f}"))
    print_table(rows)
    return 0 if all(own == verdicts["alone"] and len(own) == COUNT for own in verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
