"""The benchmark of real bugs: its list, and how reports become its table."""

from pathlib import Path

import pytest

from domgym import CheckReport
from experiments.real_bugs.__main__ import main
from experiments.real_bugs.catalog import Sighting, load
from experiments.real_bugs.runs import Run, reported, triggered
from experiments.real_bugs.scoring import Outcome, needed, outcome, table
from experiments.real_bugs.verifying import judge

BUGS = {bug.name: bug for bug in load()}
LOUD, SILENT = BUGS["delete-nothing"], BUGS["invitation-markup"]
FAILURE = Sighting("server-error", "DELETE /admin/book/delete answered 500")
OTHER = Sighting("server-error", "GET /admin/book/list answered 500")


def test_the_list_is_as_its_page_says():
    bugs = load()
    page = (Path(__file__).parents[3] / "docs/benchmarks/fixed-bugs.md").read_text(encoding="utf-8")
    assert len(BUGS) == len(bugs) >= 20
    assert 2 * sum(bug.silent for bug in bugs) >= len(bugs)
    for bug in bugs:
        assert f"| {bug.app} | {bug.versions} | `{bug.name}` |" in page
        assert len(set(bug.seen.values())) == (2 if bug.silent else 0)
    # A release's name is its folder, so it may not stand for two sets of dependencies.
    releases = {release for bug in bugs for release in (bug.old, bug.new)}
    assert len({release.name for release in releases}) == len(releases)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (None, None, Outcome.OLD_TO_RUN),
        ([OTHER], None, Outcome.MISSED),
        ([Sighting("exception", FAILURE.message)], None, Outcome.MISSED),
        ([OTHER, FAILURE], None, Outcome.NEW_TO_RUN),
        ([FAILURE], [OTHER], Outcome.FOUND),
        ([FAILURE], [FAILURE], Outcome.IN_BOTH),
    ],
)
def test_a_bug_counts_only_if_it_shows_in_the_old_release_alone(old, new, expected):
    results = {Run("domgym", LOUD.old): old, Run("domgym", LOUD.new): new}
    assert outcome(LOUD, "domgym", results.get) is expected


def test_only_runs_that_can_change_the_table_are_made():
    bugs, tools = [LOUD, SILENT], ["domgym", "gremlins"]
    first = [Run("domgym", LOUD.old), Run("gremlins", LOUD.old), Run("domgym", SILENT.old)]
    assert needed(bugs, tools, {}.get) == first
    results = dict(zip(first, [[OTHER], [FAILURE], []], strict=True))
    assert needed(bugs, tools, results.get) == [Run("gremlins", LOUD.new)]


def test_the_table_keeps_the_misses():
    markup = Sighting("markup", "typed text became an element", path="/demo/invite")
    results = {
        Run("domgym", SILENT.old): [markup],
        Run("domgym", SILENT.new): [],
        Run("domgym", LOUD.old): [],
    }
    assert table([LOUD, SILENT], ["domgym", "gremlins"], results.get).splitlines()[2:] == [
        "| sqladmin | 0.14.1 → 0.15.0 | `delete-nothing` | no | missed | not run |",
        "| ihatemoney | 5.2.0 → 6.0.0 | `invitation-markup` | yes | **found** | missed |",
        "| **Silent** |  |  |  | 1 of 1 | 0 of 1 |",
        "| **Not silent** |  |  |  | 0 of 1 | 0 of 1 |",
        "| **All** |  |  |  | 1 of 2 | 0 of 2 |",
    ]


def test_domgym_is_credited_with_confirmed_findings_only():
    finding = {"kind": "markup", "message": "m", "place": "", "url": "http://127.0.0.1:1/a?b#c"}
    report = {"findings": [finding | {"confirmed": False, "message": "n"}, finding | {"confirmed": True}]}
    assert reported(report) == [Sighting("markup", "m", "", "/a?b#c")]


@pytest.mark.parametrize(("at", "status", "counts"), [(9, 500, True), (11, 500, False), (9, 404, False)])
def test_a_peer_is_credited_with_what_it_triggers_in_time(at, status, counts):
    event = {"kind": "request", "method": "DELETE", "url": "/admin/book/delete?pks=", "status": status}
    assert any(map(LOUD.matches, triggered([event | {"at": at}], 10))) is counts


def test_verifying_takes_only_the_bugs_own_failure_or_value():
    def report(verdict, name, raw):
        piece = {"name": name, "raw": raw, "fields": {"value": [raw]}}
        return CheckReport(verdict, [{"message": raw}], {"e1": piece}, "", Path())

    own, other = (report("failed", "the app's failure", str(one)) for one in (FAILURE, OTHER))
    assert judge(LOUD, "old", own) is None
    assert judge(LOUD, "old", other)
    assert judge(LOUD, "new", own)
    assert judge(LOUD, "old", report("failed", "the page at the end", ""))
    assert judge(SILENT, "old", report("passed", "seen", "ann")) is None
    assert judge(SILENT, "new", report("passed", "seen", "ann"))


def test_showing_makes_no_run_and_says_what_is_missing(tmp_path, capsys):
    assert main(["tiddlywiki", "--show", f"--out={tmp_path}"]) == 1
    assert "`field-value-vanishes` | yes | not run |" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())
