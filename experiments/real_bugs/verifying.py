"""Showing that a bug is in its old release and not in its new one."""

import json
import shutil
from pathlib import Path

import domgym

from ..corpus import App, running, write_config
from .catalog import Bug, Sighting


def verify(bug: Bug, out: Path) -> list[str]:
    """Run the bug's scenario on both releases, and say what was not as the list has it."""
    problems = []
    for side, release in (("old", bug.old), ("new", bug.new)):
        report = _check(bug, side, release, out / bug.name / side)
        if problem := judge(bug, side, report):
            problems.append(f"{release.name}: {problem}; see {report.folder / 'report.html'}")
    return problems


def judge(bug: Bug, side: str, report: domgym.CheckReport) -> str | None:
    """What is amiss in the scenario's report on the `old` or `new` release, if anything."""
    pieces = {piece["name"]: piece for piece in report.evidence.values()}
    message = json.dumps(report.scenarios[0]["message"], ensure_ascii=False)
    if side == "old" and not bug.silent:
        # Failing is not enough: it must be the failure that the bug's rule would credit.
        if "the app's failure" not in pieces:
            return f"the app did not fail ({report.verdict}: {message})"
        kind, _, text = pieces["the app's failure"]["raw"].partition("\n")[0].partition(": ")
        return None if bug.matches(Sighting(kind, text)) else f"the rule does not match {message}"
    if not report:
        return f"{report.verdict}: {message}"
    if bug.silent and (seen := pieces["seen"]["fields"]["value"]) != [bug.seen[side]]:
        return f"saw {seen}, not {bug.seen[side]!r}"
    return None


def _check(bug: Bug, side: str, release: App, folder: Path) -> domgym.CheckReport:
    scenario = {"name": bug.name} | bug.scenario
    if "evidence" in scenario:
        # Evidence from outside the page is collected only for a check.
        scenario["checks"] = [{"equal": ["seen", {"value": bug.seen[side]}]}]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "scenario.json").write_text(json.dumps(scenario))
    with running(release) as copy:
        config = write_config(copy, folder / "config.yaml")
        return domgym.check(folder / "scenario.json", config=config, out=folder / "report")
