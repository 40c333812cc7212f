"""Workers, shards, retries, merged reports, and accepting a finding."""

import datetime
import itertools
import json
import shutil
import sys

from support.paths import ROOT
from support.scenarios import check, verdicts
from support.shell import assert_refused

JOIN = """
name: member {number}
timeout: 2s
within: 100ms
steps:
  - click: Join
  - type: {{into: Email, text: same@example.com}}
  - type: {{into: Password, text: secret-word}}
  - click: Sign up
  - open: ${{mail.link}}
evidence:
  mail: {{mail: same@example.com}}
  members: {{db: "sqlite:${{worker}}/club.db", sql: "select count(*) from {table}"}}
checks: [equal: [members, {count}]]
"""


def outcomes(shell, out):
    return sorted((it["name"], it["verdict"]) for it in shell.report(out)["scenarios"])


def test_workers_and_merged_shards_give_the_verdicts_of_one_run(shell):
    start = f"cd {{worker}} && exec {sys.executable} {ROOT}/examples/club.py {{port}} {{mail_port}}"
    app = {"start": start, "mail": True, "data": ["{worker}/club.db"]}
    (shell.folder / "domgym.yaml").write_text(json.dumps({"url": "http://127.0.0.1:{port}/", "app": app}))
    for worker in "01":
        (shell.folder / worker).mkdir()
    cases = [("members", 2), ("members", 3), ("nothing", 2), ("members", 2), ("members", 2)]
    files = [f"{number}.yaml" for number in range(len(cases))]
    for number, (table, count) in enumerate(cases):
        (shell.folder / files[number]).write_text(JOIN.format(number=number, table=table, count=count))
    for out, flag in [("two", "--workers=2"), *((f"s{n}", f"--shard={n}/3") for n in (1, 2, 3))]:
        shell.run("check", *files, flag, f"--out={out}")
    assert shell.run("report", "s1", "s2", "s3", "--out=all").returncode == 1
    assert [verdict for _, verdict in outcomes(shell, "two")] == [
        "passed",
        "failed",
        "unverified",
        "passed",
        "passed",
    ]
    assert outcomes(shell, "all") == outcomes(shell, "two")
    assert "**failed** `member 1`" in (shell.folder / "all/summary.md").read_text()

    assert shell.run("report", "s1").returncode == 3
    run = shell.run("report", "s1", "--out=part")
    assert (run.returncode, "shard 2/3 is missing" in run.stdout) == (3, True)
    shutil.rmtree(shell.folder / "s1")
    assert shell.run("report", "part", "all", "s3", "--out=again").returncode == 1
    assert outcomes(shell, "again") == outcomes(shell, "two")
    assert_refused(shell.run("report", "s2", "s1"), 2, "s1")


def test_a_pass_on_a_retry_is_flaky_and_a_failure_has_pictures(shell, serve):
    answers = itertools.chain(["Closed"], itertools.repeat("Open"))
    url = serve({"/": "<a href=/shop>Shop</a>", "/shop": lambda _: next(answers)})
    scenario = "steps: [click: Shop, {see: %s, timeout: 200ms}]"
    report = check(shell, url, scenario % "Open", scenario % "Open", flags=("--retries=1",))
    assert (verdicts(report), report["verdict"], report["exit"]) == (["flaky", "passed"], "flaky", 0)
    assert "flakyFailure" in (report["out"] / "junit.xml").read_text()
    assert "**flaky**" in (report["out"] / "summary.md").read_text()

    report = check(shell, url, scenario % "Sale", flags=("--retries=1",))
    [result] = report["scenarios"]
    assert (result["verdict"], len(result["attempts"]), report["exit"]) == ("failed", 1, 1)
    assert all((report["out"] / f"evidence/{step['picture']}.png").exists() for step in result["steps"])


def test_hunts_merge_and_a_finding_is_accepted_for_a_time(shell, app):
    app.html = "<button onclick=\"throw Error('<b>one</b>')\">One</button>"
    hunt = ["explore", app.url, "--steps=4", "--seed=1", "--no-experiments"]
    shell.run(*hunt, "--out=a")
    app.html += "<button onclick=null.two>Two</button>"
    shell.run(*hunt, "--out=b")
    assert shell.run("report", "a", "b", "--out=all").returncode == 1
    by_jobs = {len(it["jobs"]): it["id"] for it in shell.report("all")["findings"]}
    assert (len(shell.report("all")["findings"]), sorted(by_jobs)) == (2, [1, 2])
    assert "<b>one" not in (shell.folder / "all/report.html").read_text()

    known, today = shell.folder / "known.yaml", datetime.datetime.now(datetime.UTC).date()
    later = today + datetime.timedelta(7)
    accept = ["accept", "all", by_jobs[2][:6], "--baseline=known.yaml", '--reason=See "A-1": soon']
    assert_refused(shell.run(*accept, f"--until={today}"), 2, "later than today")
    assert shell.run(*accept, f"--until={later}").returncode == 0
    known.write_text(known.read_text().replace("    kind:", "    owner: ann  # asked\n    kind:"))
    assert shell.run(*accept, f"--until={later}").returncode == 0
    assert [known.read_text().count(it) for it in ("- id", "until:", "owner: ann  # asked")] == [1, 1, 1]
    shell.run(*hunt, "--baseline=known.yaml", "--out=c")
    assert [it["id"] for it in shell.report("c")["findings"] if it["known"]] == [by_jobs[2]]

    known.write_text(known.read_text().replace(f'"{later}"', str(today)))
    assert "no longer counts" in shell.run(*hunt, "--baseline=known.yaml", "--out=d").stderr
    assert not any(it["known"] for it in shell.report("d")["findings"])
    assert any(f"accepted until {today}" in it and "A-1" in it for it in shell.report("d")["warnings"])
    assert shell.run(*hunt, "--baseline=known.yaml", "--update-baseline", "--out=e").returncode == 0
    assert [known.read_text().count(it) for it in ("- id", "until: null", "owner: ann")] == [2, 1, 1]
