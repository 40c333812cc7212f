"""A run outlives a kill and a full disk."""

import json
import random
import resource
import sqlite3
import time
from contextlib import closing
from typing import Any

import pytest

from support.apps.basic import BROKEN, App
from support.reports import all_bytes
from support.shell import Shell, assert_refused, wait_until

KILLS = 20


def stored_steps(shell: Shell) -> list[Any]:
    with closing(sqlite3.connect(shell.folder / "run" / "run.sqlite")) as store:
        assert store.execute("pragma integrity_check").fetchall() == [("ok",)]
        events = [json.loads(text) for [text] in store.execute("select event from events order by number")]
    return [event["step"]["line"] for event in events if "step" in event]


@pytest.mark.long
def test_a_run_killed_at_random_moments_resumes_each_time(shell: Shell, app: App) -> None:
    app.html = BROKEN
    call = ["explore", app.url, "--out=run", "--seed=1", "--time=1h", "--resume"]
    moments, kept = random.Random(1), []
    for round in range(KILLS):
        process = shell.start(*call)
        # Every other kill comes while the run explores, and the rest as it starts and reads its store.
        if round % 2:
            shell.await_steps(len(kept) + 2)
        time.sleep(moments.uniform(0, 0.4))
        assert process.poll() is None, process.communicate()
        process.kill()
        shell.finish(process)
        assert shell.steps()[: len(kept)] == kept
        kept = shell.steps()
    total = len(kept) + 20

    # Once more while it confirms, which begins with a first report.
    process = shell.start("explore", "--resume", "--out=run", f"--steps={total}")
    wait_until((shell.folder / "run" / "report.json").exists)
    process.kill()
    shell.finish(process)

    assert shell.run("explore", "--resume", "--out=run").returncode == 1
    steps, [finding] = shell.steps(), shell.report()["findings"]
    assert steps[: len(kept)] == kept
    assert steps == stored_steps(shell)
    assert [step["step"] for step in steps] == list(range(1, total + 1))
    assert (finding["confirmed"], finding["count"]) == (True, sum(len(step["findings"]) for step in steps))


def test_a_full_disk_is_a_clear_error_and_what_was_stored_can_be_resumed(shell: Shell, app: App) -> None:
    process = shell.start_exploring(app.url)
    # A write past this limit fails as one to a full disk does. The browser, started before, has none.
    room = (shell.folder / "run" / "run.sqlite-wal").stat().st_size + 20_000
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
    run = shell.finish(process)
    assert run.returncode == 3
    assert "error: cannot write run/run.sqlite" in run.stderr
    assert "disk has room" in run.stderr
    stored = stored_steps(shell)
    assert stored == shell.steps() != []
    assert shell.run("explore", "--resume", "--out=run", f"--steps={len(stored) + 5}").returncode == 0
    assert shell.steps()[:-5] == stored


def test_a_run_in_progress_cannot_be_resumed_and_its_secrets_are_not_stored(shell: Shell, app: App) -> None:
    assert_refused(shell.run("explore", "--resume"), 2, "no run to resume")
    (shell.folder / "domgym.yaml").write_text("headers: {X-Key: open-sesame}")
    url = app.url.replace("//", "//ann:hunter22@")
    process = shell.start_exploring(url)
    assert_refused(
        shell.complete(shell.start("explore", "--resume", "--out=run")), 2, "secret in `http_auth`"
    )
    assert_refused(shell.complete(shell.start("explore", url, "--resume", "--out=run")), 2, "another run")
    process.terminate()
    shell.finish(process)
    written = all_bytes(shell.folder / "run")
    assert b"X-Key" in written
    assert b"open-sesame" not in written
    assert b"hunter22" not in written
