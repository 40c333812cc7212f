"""Run folders that release 1 wrote still open. `release1/runs` holds two, less what can be made anew."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.apps.basic import App
from support.paths import COMMAND
from support.reports import assert_satisfies_schema
from support.shell import LIMIT_S, Shell

STORED = Path(__file__).parent / "release1" / "runs"
# Without these capabilities, root too must keep to a folder's permissions.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


@pytest.fixture(autouse=True)
def stored_runs(shell: Shell, app: App) -> None:
    app.pages["/"] = (STORED / "index.html").read_text().removeprefix("<!doctype html>")
    shutil.copytree(STORED, shell.folder, dirs_exist_ok=True)


def test_its_report_is_rendered_and_replayed(shell: Shell, app: App) -> None:
    assert shell.run("report", "done").returncode == 0
    assert "2 confirmed findings" in (shell.folder / "done" / "summary.md").read_text()
    assert_satisfies_schema(shell.folder / "done")
    run = shell.run("replay", "done", "--url", app.url)
    assert (run.returncode, run.stdout.count("still there")) == (1, 2), run.stdout
    assert run.stdout.startswith("still there")


def test_it_is_resumed_with_each_bug_once_and_its_tests_kept(shell: Shell, app: App) -> None:
    [test] = (shell.folder / "unfinished" / "tests").iterdir()
    test.write_text(edited := test.read_text() + "// Ours now.\n")
    before, steps = shell.report("unfinished"), shell.steps("unfinished")
    run = shell.run("explore", app.url, "--resume", "--out=unfinished", "--steps=60", "--confirm-time=5m")
    after = shell.report("unfinished")
    assert run.returncode == 1, run.stderr
    assert [(it["message"], True) for it in before["findings"]] == [
        (it["message"], it["confirmed"]) for it in after["findings"]
    ]
    assert all(finding["count"] > 1 for finding in after["findings"])
    assert [it["message"] for it in after["suspicions"] if it["kind"] == "console-error"] == ["low on paper"]
    assert shell.steps("unfinished")[:8] == steps
    assert (test.read_text(), test.name in run.stderr) == (edited, True)


def test_a_later_run_starts_from_it_even_if_it_is_read_only(shell: Shell, app: App) -> None:
    earlier = shell.folder / "done"
    files = sorted(earlier.iterdir())
    for path in [*files, earlier]:
        path.chmod(0o555)
    call = [*UNPRIVILEGED, COMMAND, "explore", app.url, "--from=done", "--out=later", "--steps=8"]
    run = subprocess.run(call, cwd=shell.folder, capture_output=True, text=True, timeout=LIMIT_S)
    assert run.returncode == 1, run.stderr
    assert [recheck["result"] for recheck in shell.report("later")["rechecked"]] == ["still-there"] * 2
    assert len(shell.report("later")["findings"]) == 2
    assert sorted(earlier.iterdir()) == files


@pytest.mark.parametrize("baseline", ["done/report.json", "known.yaml"])
def test_its_report_and_its_baseline_file_excuse_its_findings(shell: Shell, app: App, baseline: str) -> None:
    shutil.copy(STORED.parent / "known.yaml", shell.folder)
    assert shell.explore(app.url, f"--baseline={baseline}", steps=8).returncode == 0
    assert [it["known"] for it in shell.report()["findings"]] == [True, True]
