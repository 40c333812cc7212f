"""A hunt gets past widgets, and its replays and exported tests do the same."""

import itertools
import json

from support import widgets
from support.reports import playwright, read_report
from support.shell import run_domgym

VIRTUAL_LIST = """<div id=pane style="height: 300px; overflow: auto">
<div id=rows style="height: 9000px; position: relative"></div></div><script>
(pane.onscroll = () => {
  const first = Math.floor(pane.scrollTop / 30)
  rows.innerHTML = Array.from({length: 11}, (_, n) => first + n).map((job) =>
    `<div style="position: absolute; top: ${job * 30}px">Job ${job} <button>Log</button>` +
    (job == 120 ? "<button onclick='null.retry()'>Retry</button></div>" : "</div>")).join("")
})()</script>"""


def explore(url, run, steps):
    run_domgym("explore", url, f"--out={run}", f"--steps={steps}", "--seed=1", "--policy=rules")
    return read_report(run)


def typing(role, name, text, recipe=""):
    return step("type", role, name) | {"value": text, "recipe": recipe}


def step(verb, role, name, path="input"):
    target = {"id": 1, "role": role, "name": name, "context": "", "path": path, "unique": True}
    target |= {"rect": [0, 0, 1, 1], "neighbours": ["", ""]}
    return {"verb": verb, "description": verb, "target": target, "outcome": "changed"}


def test_a_virtual_list_is_scrolled_until_a_new_kind_of_control_shows(serve, tmp_path):
    [finding] = explore(serve({"/": VIRTUAL_LIST}), tmp_path / "run", 30)["findings"]
    assert "retry" in finding["message"]


def test_a_replay_reads_a_code_again_that_has_changed(serve, tmp_path):
    codes = itertools.count(481152)
    page = """<p>Your code is {0}.</p><form onsubmit="code.value == {0} && null.verify(); return false">
      <label>Verification code <input id=code></label><button>Send</button></form>""".format
    url = serve({"/": lambda _: page(next(codes))})
    [finding] = explore(url, tmp_path / "run", 4)["findings"]
    assert finding["confirmed"]

    # The same, had the `copy` verb taken it from a text that asks for nothing.
    report = read_report(tmp_path / "run")
    [typed] = (step for step in report["findings"][0]["steps"] if step["verb"] == "type")
    assert typed["recipe"] == "asked"
    typed["recipe"] = "page"
    (made := tmp_path / "made").mkdir()
    (made / "report.json").write_text(json.dumps(report))
    plain = serve({"/": lambda _: page(next(codes)).replace("Your code is", "Ticket")})
    replayed = run_domgym("replay", made, finding["id"], f"--url={plain}")
    assert replayed.returncode == 1, replayed


def test_an_exported_test_works_every_widget(serve, tmp_path):
    values = ["04.03.2031", "4811", "555-0143", "13", "-35", "Build,Ship,Plan"]
    judge = f"""<title>Widgets</title><script>const left = new Set({json.dumps(values)})
      new MutationObserver(() => left.delete(document.title) && !left.size && null.finish())
        .observe(document.querySelector("title"), {{childList: true}})</script>"""
    names = ["SEGMENTS", "BOXES", "MASKED", "THUMB", "DRAWN_SLIDER", "SORTED"]
    url = serve({"/": judge + "".join(getattr(widgets, name) for name in names)})
    report = explore(serve({"/": "<button>Go</button><script>null.finish()</script>"}), tmp_path / "run", 1)
    report["findings"][0]["steps"] = [
        typing("textbox", "Day", "2031-03-04"),
        typing("textbox", "Box 1", "4811"),
        typing("textbox", "Phone", "5550143"),
        typing("slider", "Seats", "13"),
        typing("slider", "Balance", "-35"),
        step("drag", "button", "Plan") | {"onto": step("click", "button", "Ship")["target"]},
    ]
    (made := tmp_path / "made").mkdir()
    (made / "report.json").write_text(json.dumps(report))
    assert run_domgym("report", made).returncode == 0
    [(_, _, error)] = playwright(made / "tests", tmp_path / "scratch", DOMGYM_URL=url)
    assert "the bug is still there" in error
