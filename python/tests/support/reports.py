"""Reads a run's files, checks its report against the schema, and runs real Playwright."""

import json
import os
import shutil
import subprocess

import jsonschema

from support.paths import COMMAND, ROOT, browser_path
from support.shell import LIMIT_S

# After a failure that it did not expect, Playwright starts a new worker and browser. The errors are kept.
KEEP_THE_WORKER = "\ntest.afterEach(() => { test.info().expectedStatus = test.info().status; });\n"


def read_report(run):
    return json.loads((run / "report.json").read_text())


def all_bytes(folder):
    """Every file below `folder`, joined, to search for a secret in."""
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def assert_satisfies_schema(run):
    """The published schema allows more keys. Here it does not, so that none goes undescribed."""
    schema = json.loads(
        (run / "report.schema.json").read_text(),
        object_hook=lambda part: part | {"additionalProperties": False} if "required" in part else part,
    )
    jsonschema.validate(read_report(run), schema)


def playwright(folder, scratch, *args, **variables):
    """Run a copy of the tests in `folder`. Returns `(file, title, error)` for each; a pass has no error."""
    shutil.copytree(folder, scratch)
    for spec in scratch.glob("*.spec.js"):
        spec.write_text(spec.read_text() + KEEP_THE_WORKER)
    (scratch / "node_modules").symlink_to(ROOT / "node_modules")
    done = subprocess.run(
        [ROOT / "node_modules/.bin/playwright", "test", "--reporter=json", "--timeout=0", *args],
        cwd=scratch,
        env=os.environ
        | {"DOMGYM_BROWSER": browser_path(), "PLAYWRIGHT_JSON_OUTPUT_NAME": "out.json"}
        | {"PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"}
        # The tests are plain JavaScript, and Playwright would spend a second or two on transpiling them.
        | {"PW_DISABLE_TS_ESM": "1"}
        | variables,
        capture_output=True,
        text=True,
        timeout=LIMIT_S,
    )
    results = json.loads((scratch / "out.json").read_text())
    assert not results["errors"], done.stderr
    return [
        (spec["file"], spec["title"], "\n".join(error["message"] for error in result["errors"]))
        for suite in results["suites"]
        for spec in suite["specs"]
        for result in spec["tests"][0]["results"]
    ]
