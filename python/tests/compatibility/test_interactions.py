"""A stored run with every kind of interaction and outcome still opens.

`interactions/` holds the run, in store format 2, and the pages that it explored. Each of its findings ends
with another kind of interaction, so a replay shows a bug only if that record was read correctly.
"""

import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from support.reports import assert_satisfies_schema
from support.server import Server
from support.shell import Shell

STORED = Path(__file__).with_name("interactions")
LAST_VERBS = ["double_click", "drag", "keys", "select", "stroke", "type_edge", "upload"]


@pytest.fixture(autouse=True)
def stored_run(shell: Shell) -> None:
    (shell.folder / "run").mkdir()
    with tarfile.open(STORED / "run.tar.xz") as archive:
        for member in archive:
            (shell.folder / "run" / member.name).write_bytes(archive.extractfile(member).read())


@pytest.fixture
def url() -> Iterator[str]:
    files = {"/": "index.html", "/board": "board.html", "/drawing": "drawing.html"}
    with Server({path: (STORED / name).read_text() for path, name in files.items()}) as server:
        yield server.url


def steps_by_finding(report: Any) -> dict[str, Any]:
    return {finding["id"]: finding["steps"] for finding in report["findings"]}


def test_it_is_rendered_with_every_step_and_an_exported_test_for_each_finding(shell: Shell) -> None:
    findings = shell.report()["findings"]
    assert sorted(finding["steps"][-1]["verb"] for finding in findings) == LAST_VERBS
    assert shell.run("report", "run").returncode == 0
    assert_satisfies_schema(shell.folder / "run")
    summary = (shell.folder / "run" / "summary.md").read_text()
    for finding in findings:
        assert all(step["description"] in summary for step in finding["steps"])
        assert (shell.folder / "run" / "tests" / f"exception-{finding['id']}.spec.js").exists()


def test_each_finding_is_replayed(shell: Shell, url: str) -> None:
    run = shell.run("replay", "run", "--url", url)
    assert (run.returncode, run.stdout.count("still there")) == (1, len(LAST_VERBS)), run.stdout


def test_it_is_resumed_and_its_steps_are_written_again_unchanged(shell: Shell, url: str) -> None:
    before, steps = shell.report(), shell.steps()
    assert {step["record"]["verb"] for step in steps} >= {*LAST_VERBS, "visit", "type", "back", "wait"}
    assert {step["record"]["outcome"] for step in steps} >= {"pending", "blocked"}
    # So that every record must pass from the store through the program.
    (shell.folder / "run" / "steps.jsonl").unlink()
    run = shell.run("explore", url, "--resume", "--out=run", f"--steps={len(steps) + 10}")
    assert run.returncode == 1, run.stderr
    assert shell.steps()[:-10] == steps
    assert steps_by_finding(shell.report()) == steps_by_finding(before)
