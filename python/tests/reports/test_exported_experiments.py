"""Each kind of bug that throws nothing, from the hunt to its exported test, run by real Playwright."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from domgym import generator
from support.reports import assert_satisfies_schema, playwright, read_report
from support.shell import run_domgym

SERVER, SCRIPT = generator.STYLES
# A fault, the style and number of a small app that has it, and the steps that its hunt gets.
CASES = [
    ("paging/skips", SERVER, 99, 170),
    ("silent-failure/save", SCRIPT, 99, 170),
    ("race/search", SCRIPT, 35, 160),
    ("double-submit/create", SCRIPT, 57, 170),
    ("lost-write/edit", SERVER, 35, 90),
    ("stale-view/count", SCRIPT, 35, 60),
    ("markup/list", SERVER, 35, 60),
    ("garbled/escaped", SCRIPT, 35, 60),
    ("bad-text/undefined", SERVER, 38, 5),
]
MOST_STEPS = 8


def hunt(folder, fault, style, number, steps):
    """The finding of the fault's kind. The run and the app's data stay in `folder`."""
    folder.mkdir()
    app, run = generator.plan(number, style=style, faults=[fault]), folder / "run"
    page = ("/#" if style == SCRIPT and app.hash_routes else "") + app.resources[0].path
    with generator.serving(app, data=folder / "app.db") as url:
        done = run_domgym("explore", url[:-1] + page, f"--out={run}", "--seed=1", f"--steps={steps}")
    found = [it for it in read_report(run)["findings"] if it["kind"] == folder.name]
    assert found, f"{fault}: {done.stdout}"
    assert (done.returncode, found[0]["confirmed"]) == (1, True), fault
    assert len(found[0]["steps"]) <= MOST_STEPS, found[0]["steps"]
    assert found[0]["comparison"]["expected"] in done.stdout
    assert_satisfies_schema(run)
    return found[0]


@pytest.mark.long
def test_each_kind_is_found_and_its_test_fails_on_the_faulty_app_and_passes_on_the_twin(tmp_path):
    folders = [tmp_path / fault.partition("/")[0] for fault, *_ in CASES]
    with ThreadPoolExecutor(3) as pool:
        findings = list(pool.map(lambda folder, case: hunt(folder, *case), folders, CASES))
    files = [f"{finding['kind']}-{finding['id']}.spec.js" for finding in findings]
    suite = tmp_path / "suite"
    for folder in folders:
        shutil.copytree(folder / "run/tests", suite, dirs_exist_ok=True)

    def errors(name, *, healthy):
        """No app is reset: each has the data that its run and the earlier tests have left."""
        with ExitStack() as servers:
            for folder, file, (fault, style, number, _) in zip(folders, files, CASES, strict=True):
                app = generator.plan(number, style=style, faults=[fault], healthy=healthy)
                url = servers.enter_context(generator.serving(app, data=folder / "app.db"))
                # One run of Playwright serves them all, so each test has an address of its own.
                source = (folder / "run/tests" / file).read_text()
                (suite / file).write_text(source.replace("process.env.DOMGYM_URL", json.dumps(url)))
            return {file: error for file, _, error in playwright(suite, tmp_path / name, *files)}

    buggy = errors("buggy", healthy=False)
    for file, finding in zip(files, findings, strict=True):
        assert buggy[file].startswith("Error: the bug is still there\n"), buggy[file]
        for label, side in [("Expected: ", "expected"), ("Actual:   ", "actual")]:
            # A tag in the sentence is new in each run.
            assert label + finding["comparison"][side].partition("Zq")[0] in buggy[file]
    assert errors("healthy", healthy=True) == dict.fromkeys(files, "")
