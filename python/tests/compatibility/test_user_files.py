"""Configuration, rules, scenarios and a checklist in the formats of release 1 still work."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from support.apps.members import PASSWORD, Members
from support.shell import Shell, demo_shop

STORED = Path(__file__).with_name("release1")
EVIDENCE_COLUMNS = "id, name, source, credibility, time, hash, query, raw, fields, problem, picture"


def test_a_configuration_and_its_rules_take_effect(shell: Shell) -> None:
    for name in ["domgym.yaml", "rules.yaml", "known.yaml"]:
        shutil.copy(STORED / name, shell.folder)
    with Members() as app:
        run = shell.run("explore", app.url, APP_PASSWORD=PASSWORD, APP_TOKEN="token-of-the-tester")
    assert run.returncode == 0, run.stderr
    report = shell.report()
    assert [report[key] for key in ["steps", "seed", "policy"]] == [6, 3, "rules"]
    assert set(app.served) == {"GET /", "GET /archive", "GET /notes"}
    headers = app.requests[-1].headers
    assert (headers["X-Token"], headers["Accept-Language"][:5]) == ("token-of-the-tester", "de-DE")
    assert (shell.folder / "was-reset").exists()


def test_scenarios_pass_and_their_checklist_keeps_its_verdicts_and_cache(
    shell: Shell, tmp_path: Path
) -> None:
    shutil.copytree(STORED / "scenarios", shell.folder / "scenarios")
    shutil.copy(STORED / "checklist.sqlite", shell.folder)
    (shell.folder / "scenarios" / "shop").symlink_to(tmp_path)
    call = ["check", "scenarios", "--state=checklist.sqlite"]
    with demo_shop(f"--data={tmp_path}", "--healthy") as url:
        assert "4 runs passed earlier" in shell.run(*call, f"--url={url}", "--pending").stdout
        run = shell.run(*call, f"--url={url}", "--out=run")
    assert run.returncode == 0, run.stdout
    report = shell.report()
    # Without the cache it would be "first". With other fonts, a control has moved and is found again.
    assert {scenario["steps"][0]["lookup"] for scenario in report["scenarios"]} <= {"cached", "found_again"}
    # Only the user's own queries read this file.
    with closing(sqlite3.connect(shell.folder / "run" / "evidence.sqlite")) as store:
        rows = store.execute(f"select {EVIDENCE_COLUMNS} from evidence").fetchall()
    assert [row[0] for row in rows] == [piece["id"] for piece in report["evidence"]] != []
