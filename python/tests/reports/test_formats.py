"""Every format of a real run's report, read by a real parser or browser."""

import html
import json
import shutil
from xml.etree import ElementTree

import jsonschema
import pytest
from markdown_it import MarkdownIt

from support.paths import ROOT
from support.reports import assert_satisfies_schema, playwright, read_report
from support.server import Server
from support.shell import run_domgym

NAME = "</script><u>a</u> ]]> \"q\" 'r' `s` \\ ${t} */ <!--"
PRINTABLE = NAME + " <img src=x onerror=alert(1)> [l](/l) **b** ``` &amp; 订单 " + "w" * 90
MESSAGE = PRINTABLE + "\n# h \x00\x1b[2J\u2028\u202e\uffff\ud800 end"
SECRET = "hunter2-Zq81"


def literal(text):
    return json.dumps(text).replace("<", "\\u003c")


@pytest.fixture(scope="module")
def hostile_app():
    script = f"""shout.onclick = () => {{ throw new Error({literal(MESSAGE)}) }};
        leak.onclick = () => {{ throw new Error("refused " + {literal(SECRET)}) }};"""
    routes = {
        "/login": "<form action=/><label>Password <input type=password name=word></label><button>Enter",
        "/": f"""<title>{html.escape(NAME)}</title><button id=shout>{html.escape(NAME)}</button>
                <button id=leak>Leak</button><button disabled>{html.escape(NAME * 2)}</button>
                <script>{script}</script>""",
    }
    with Server(routes) as server:
        yield server


@pytest.fixture(scope="module")
def hostile_run(hostile_app, tmp_path_factory):
    folder, url = tmp_path_factory.mktemp("hostile"), hostile_app.url
    login = {
        "url": "/login",
        "steps": [{"type": {"into": "Password", "text": "${WORD}"}}, {"click": "Enter"}],
    }
    config = folder / "domgym.yaml"
    config.write_text(json.dumps({"login": login, "headers": {"X-Key": SECRET + "-key"}}))
    run = folder / "run"
    done = run_domgym(
        "explore", url, f"--config={config}", f"--out={run}", "--seed=1", "--steps=20", WORD=SECRET
    )
    assert done.returncode == 1, done.stderr
    assert [finding["confirmed"] for finding in read_report(run)["findings"]] == [True, True]
    return run


def rewritten(run, folder, lines=(), **changes):
    """A copy of a run with other data, rendered by `domgym report`."""
    shutil.copytree(run, folder)
    (folder / "report.json").write_text(json.dumps(read_report(run) | changes))
    (folder / "steps.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    done = run_domgym("report", folder)
    assert (done.returncode, done.stdout) == (0, f"{folder / 'report.html'}\n"), done.stderr
    return folder


def lengthened(run, folder):
    """50,000 different steps through 5,000 states."""
    step = json.loads((run / "steps.jsonl").read_text().partition("\n")[0])
    state = read_report(run)["graph"]["states"][0]
    steps = (
        step
        | {
            "step": n,
            "state": n % 5000,
            "record": step["record"] | {"description": f'click button "Row {n}"'},
            "decision": {"source": ["rule", "model"][n % 2], "confidence": 0.5, "reason": f"reason {n}"},
        }
        for n in range(1, 50_001)
    )
    graph = {
        "states": [state | {"id": n, "url": f"/rows/{n}", "start": n == 0} for n in range(5000)],
        "edges": [
            {"from": source, "to": n, "description": f'click link "Row {n}"', "count": 1}
            for n in range(1, 5000)
            for source in (n // 5, n // 3, n - 1)
        ],
    }
    decisions = {"rule": 25_000, "model": 25_000}
    return rewritten(run, folder, steps, steps=50_000, graph=graph, decisions=decisions)


def test_a_real_report_satisfies_the_schema(hostile_run):
    assert_satisfies_schema(hostile_run)
    schema = json.loads((hostile_run / "report.schema.json").read_text())
    report = read_report(hostile_run)
    del report["findings"][0]["steps"][0]["verb"]
    with pytest.raises(jsonschema.ValidationError, match="'verb' is a required"):
        jsonschema.validate(report, schema)


def test_junit_holds_the_apps_text_as_text(hostile_run):
    root = ElementTree.parse(hostile_run / "junit.xml").getroot()
    assert {element.tag for element in root.iter()} == {"testsuites", "testsuite", "testcase", "failure"}
    failures = root.findall(".//failure")
    assert len(failures) == int(root.get("failures")) == 2
    assert any(PRINTABLE in failure.get("message") and PRINTABLE in failure.text for failure in failures)


def test_markdown_holds_the_apps_text_as_code(hostile_run):
    blocks = MarkdownIt().parse((hostile_run / "summary.md").read_text())
    spans = [span for block in blocks for span in block.children or []]
    kinds = {token.type for token in blocks + spans}
    assert not kinds & {"html_inline", "html_block", "link_open", "image", "fence"}
    assert [block.type for block in blocks].count("heading_open") == 1
    assert {span.type for span in spans if "<u>" in span.content} == {"code_inline"}


def test_no_file_holds_a_secret(hostile_run):
    assert "refused [secret]" in (hostile_run / "summary.md").read_text()
    files = [path for path in hostile_run.rglob("*") if path.is_file()]
    assert [path for path in files if SECRET.encode() in path.read_bytes()] == []


def test_exported_tests_log_in_and_hold_the_apps_text_as_text(hostile_run, tmp_path):
    secrets = {"WORD": SECRET, "DOMGYM_SECRET_HEADER_X_KEY": "key"}
    # With Playwright's transpiler, as users have it.
    results = playwright(hostile_run / "tests", tmp_path / "tests", PW_DISABLE_TS_ESM="", **secrets)
    assert ["the bug is still there" in error for _, _, error in results] == [True, True], results
    assert any(NAME in title for _, title, _ in results)


def test_the_html_report_in_a_browser(hostile_run, tmp_path):
    nothing = {key: [] for key in ("findings", "suspicions", "evidence", "timeline", "unreached")}
    nothing |= {
        "steps": 0,
        "ended": "error",
        "error": "the app went down",
        "graph": {"states": [], "edges": []},
    }
    runs = {
        "HOSTILE_RUN": str(hostile_run),
        "LONG_RUN": str(lengthened(hostile_run, tmp_path / "long")),
        "EMPTY_RUN": str(rewritten(hostile_run, tmp_path / "empty", **nothing)),
    }
    results = playwright(ROOT / "hunt/tests/report", tmp_path / "tests", **runs)
    assert results
    assert [result for result in results if result[2]] == []


@pytest.mark.parametrize(
    ("text", "cause"), [(None, "No such file"), ("{", "EOF"), ('{"format": 9}', "format 1")]
)
def test_a_folder_without_a_readable_report_is_refused(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "report.json").write_text(text)
    done = run_domgym("report", tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "report.html").exists()
