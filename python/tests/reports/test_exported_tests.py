"""The exported tests, run by real Playwright: each fails while its bug exists, and passes without it."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.reports import assert_satisfies_schema, playwright, read_report
from support.server import Response
from support.shell import demo_shop, run_domgym

STILL_THERE = "the bug is still there"
KINDS_IN_THE_SHOP = {
    "exception",
    "rejection",
    "server-error",
    "broken-link",
    "hang",
    "blank-page",
    "invariant",
}
GESTURES = """<title>Gestures</title>
<ul><li>Milk <button>Edit</button><li>Tea <button onclick="did('row')">Edit</button></ul>
<p>Code <input onkeyup="value == 'A1' && did('type')" onkeydown="event.key == 'Enter' && did('enter')">
<label>Note <input value=old oninput="value || did('clear')"></label>
<label>Size <select onchange="value == 'Large' && did('select')"><option>Small<option>Large</select></label>
<label>Volume <input type=range onchange="value == 100 && did('slide')"></label>
<label>Photo
  <input type=file accept=image/png onchange="files[0].type == 'image/png' && did('upload')"></label>
<h2>Card</h2>
<div><span draggable=true
  ondblclick="did('double')" oncontextmenu="did('right'); return false">Card</span></div>
<div><span onmouseover="did('hover')" ondragover="return false" ondrop="did('drag')">Bin</span></div>
<button onclick="confirm('Sure?') && did('icon')"><i class="icon-trash">&nbsp;</i></button>
<iframe srcdoc="<button onclick=parent.did('frame')>Inside</button>"></iframe>
<div id=host></div>
<textarea aria-label=Essay onkeydown="event.ctrlKey && value == 'a b' && did('keys')"></textarea>
<canvas style="position: fixed; left: 600px; top: 0" onmousemove="event.buttons && did('stroke')"></canvas>
<button onclick="if (BUGGY) for (;;) alert('Again')">Nag</button>
<button onclick="if (BUGGY) for (const all = []; ; ) all.push(new Array(1e6).fill(0.5))">Hoard</button>
<button onclick="null.other()">Other</button>
<script>
  host.attachShadow({mode: "open"}).innerHTML = `<button onclick="did('shadow')">Shaded</button>`;
  onkeyup = (event) => event.key == "Escape" && did("escape");
  const done = new Set();
  function did(gesture) {
    if (done.add(gesture).size == 17 && BUGGY) setTimeout(() => { throw new Error("lost order 77") }, 300);
  }
</script>"""


def run_on_both(run, scratch, buggy_url, healthy_url):
    """The errors of each test, by its file, on an app and on its twin."""

    def errors(name, url):
        results = playwright(run / "tests", scratch / name, DOMGYM_URL=url)
        return {file: error for file, _, error in results}

    with ThreadPoolExecutor() as pool:
        return pool.map(errors, ["buggy", "healthy"], [buggy_url, healthy_url])


def test_each_finding_of_the_demo_fails_on_the_shop_and_passes_on_its_twin(demo, tmp_path):
    run = shutil.copytree(demo.folder / "run", tmp_path / "run")
    assert_satisfies_schema(run)
    findings = read_report(run)["findings"]
    assert {finding["kind"] for finding in findings} == KINDS_IN_THE_SHOP
    with demo_shop() as planted, demo_shop("--healthy") as healthy:
        buggy, fixed = run_on_both(run, tmp_path, planted, healthy)
    files = [f"{finding['kind']}-{finding['id']}.spec.js" for finding in findings]
    assert {file: STILL_THERE in error for file, error in buggy.items()} == dict.fromkeys(files, True), buggy
    assert fixed == dict.fromkeys(files, "")


def step(verb, role, name, value=None, **features):
    target = {"id": 1, "role": role, "name": name, "context": "", "path": "div>span", "unique": True}
    target |= {"rect": [0, 0, 1, 1], "neighbours": ["", ""]} | features
    return {"verb": verb, "description": verb, "target": target, "value": value, "outcome": "changed"}


@pytest.mark.long
def test_every_gesture_is_taken_and_only_the_tests_own_bug_fails_it(serve, tmp_path):
    buggy_url, healthy_url = (serve({"/": f"<script>BUGGY = {flag}</script>{GESTURES}"}) for flag in (1, 0))
    gestures = [
        step("click", "button", "Other"),
        step("click", "button", "Edit", context="Tea Edit", unique=False),
        step("type", "textbox", "Code", "A1"),
        step("enter", "textbox", "Code"),
        step("clear", "textbox", "Note"),
        step("select", "select", "Size", "Large"),
        step("select", "slider", "Volume", "maximum"),
        step("upload", "file", "Photo", path="label>input"),
        step("double_click", "clickable", "Card"),
        step("right_click", "clickable", "Card"),
        step("hover", "clickable", "Bin"),
        step("drag", "clickable", "Card") | {"onto": step("click", "clickable", "Bin")["target"]},
        step("click", "button", "trash"),
        step("click", "button", "Shaded"),
        {"verb": "escape", "description": "press Escape", "outcome": "changed"},
        step("keys", "textbox", "Essay", "a Space b Control+b"),
        {"verb": "stroke", "description": "drag", "value": "650,50 700,90", "outcome": "changed"},
        step("click", "button", "Inside"),
    ]
    run = tmp_path / "run"
    throwing = serve({"/": "<button>Go</button><script>null.start()</script>"})
    run_domgym("explore", throwing, f"--out={run}", "--steps=1")
    report = read_report(run)
    cases = [
        ("exception", "Error: lost order 4012", gestures),
        ("hang", "dialogs", [step("click", "button", "Nag")]),
        ("crash", "the tab crashed", [step("click", "button", "Hoard")]),
        ("invariant", "it does not hold", []),
    ]
    report["findings"] = [
        report["findings"][0] | {"id": "0", "kind": kind, "message": message, "steps": steps}
        for kind, message, steps in cases
    ]
    report["findings"][-1]["place"] = "holds: !BUGGY; // always"
    made, confined = tmp_path / "made", tmp_path / "confined"
    for folder, flags in [(made, []), (confined, ["--js-flags=--max-old-space-size=64"])]:
        report["settings"]["browser_args"] = flags
        folder.mkdir()
        (folder / "report.json").write_text(json.dumps(report))
        assert run_domgym("report", folder).returncode == 0
    # Each test that has flags gets a browser of its own, and only this one needs any.
    shutil.copy(confined / "tests/crash-0.spec.js", made / "tests")

    buggy, fixed = run_on_both(made, tmp_path, buggy_url, healthy_url)
    assert [STILL_THERE in error for error in buggy.values()] == [True] * 4, buggy
    assert list(fixed.values()) == [""] * 4


def test_a_test_leaves_the_apps_data_as_it_found_it(serve, tmp_path):
    orders, sizes = tmp_path / "orders.txt", []

    def order(_):
        orders.write_text(orders.read_text() + "tea\n")
        sizes.append(len(orders.read_text().split()))
        return Response(500)

    orders.write_text("milk\n")
    url = serve({"/": "<form method=post action=/order><button>Order</button></form>", "/order": order})
    (tmp_path / "domgym.yaml").write_text("app: {data: orders.txt}")
    run_domgym(
        "explore", url, f"--config={tmp_path / 'domgym.yaml'}", f"--out={tmp_path / 'run'}", "--steps=1"
    )
    sizes.clear()
    results = playwright(tmp_path / "run/tests", tmp_path / "tests", "--repeat-each=2")
    assert {STILL_THERE in error for _, _, error in results} == {True}, results
    assert (sizes, orders.read_text()) == ([2, 2], "milk\n")
