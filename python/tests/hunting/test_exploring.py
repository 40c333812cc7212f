"""What `domgym explore` reaches, how it judges what it meets, and `domgym replay`."""

import json
from typing import Any

import pytest

from support.apps.basic import BROKEN, COUNTER, App
from support.reports import all_bytes
from support.shell import Shell, assert_refused

TWO_STEPS = """<button onclick='save.hidden = false'>Edit</button>
<button id=save hidden onclick='{}'>Save</button>"""
# Note keeps its place, or the second click of a double click on it would land on Create.
STATEFUL = """<button onclick="fetch('/data')">Open</button>
<button onclick="fetch('/note', {method: 'POST'}); create.hidden = false; this.disabled = true">Note</button>
<button id=create hidden onclick="fetch('/create', {method: 'POST'})">Create</button>
<button onclick="fetch('/like', {method: 'POST'})">Like</button>"""
EDITOR = """<button onclick="tool = 'pen'">Pen</button><button onclick="tool = 'eraser'">Eraser</button>
<canvas id=pad></canvas><div id=note contenteditable aria-label=Note>Dear all</div><script>
let tool;
pad.addEventListener("mousemove", (move) => { if (move.buttons && tool == "eraser") throw Error("erased") });
note.addEventListener("keydown", (event) => { if (event.ctrlKey && event.key == "b") throw Error("bold") });
</script>"""
FIVE_BUGS = (
    'for (const part of ["tax", "name", "date", "sum", "mail"]) setTimeout(() => { throw Error(part) })'
)
FEWEST_STEPS = [
    ("blank-page", 4),
    ("broken-link", 1),
    ("exception", 1),
    ("exception", 3),
    ("hang", 3),
    ("invariant", 4),
    ("rejection", 4),
    ("server-error", 1),
    ("server-error", 8),
]


def names(steps: list[Any]) -> list[str]:
    return [step["target"]["name"] for step in steps]


def test_the_demo_confirms_every_planted_bug_with_the_fewest_steps(demo: Shell) -> None:
    report = demo.report()
    found = [(it["kind"], len(it["steps"])) for it in report["findings"] if it["confirmed"]]
    assert sorted(found) == FEWEST_STEPS
    evidence = {piece["id"]: piece for piece in report["evidence"]}
    for finding in report["findings"]:
        pieces = [evidence[cited] for cited in finding["evidence"]]
        pictures = {piece["source"]: piece["picture"] for piece in pieces if piece["picture"]}
        assert any(piece["content"] for piece in pieces)
        assert len(pictures) == (1 if finding["kind"] == "hang" else 2)
        assert all((demo.folder / "run" / name).read_bytes()[1:4] == b"PNG" for name in pictures.values())


@pytest.mark.long
def test_the_healthy_shop_has_no_findings(shell: Shell) -> None:
    run = shell.run("demo", "--healthy", "--out=run", "--time=1h")
    assert (run.returncode, shell.report()["findings"]) == (0, [])


def test_bugs_behind_a_shortcut_and_behind_a_drawing_tool_are_confirmed(shell: Shell, app: App) -> None:
    app.html = EDITOR
    shell.explore(app.url, steps=30)
    found = {it["message"]: [step["verb"] for step in it["steps"]] for it in shell.report()["findings"]}
    assert found == {"Error: bold": ["keys"], "Error: erased": ["click", "stroke"]}
    assert all(finding["confirmed"] for finding in shell.report()["findings"])


def test_no_keys_are_tried_where_they_could_get_round_the_users_avoid_list(shell: Shell, app: App) -> None:
    app.html = EDITOR
    (shell.folder / "domgym.yaml").write_text("avoid: [Bold]")
    shell.explore(app.url, steps=30)
    verbs = {step["record"]["verb"] for step in shell.steps()}
    assert "stroke" in verbs
    assert "keys" not in verbs


def test_even_the_random_policy_is_led_back_to_every_page_that_it_left_behind(shell: Shell, app: App) -> None:
    leaves = [f"/{branch}/{leaf}" for branch in "abc" for leaf in "xyz"]
    app.html = "<p>There is no way on from here."
    app.pages = {"/": "".join(f"<a href=/{branch}>{branch}</a> " for branch in "abc")}
    for branch in "abc":
        app.pages[f"/{branch}"] = "".join(f"<a href=/{branch}/{leaf}>{leaf}</a> " for leaf in "xyz")
    shell.explore(app.url, "--policy=random", steps=45)
    report = shell.report()
    assert set(leaves) <= set(app.paths)
    assert (report["routes"], report["unreached"]) == (13, [])
    assert report["decisions"]["return"] > 0
    assert report["timeline"][-1]["states"] == report["states"] == len(report["graph"]["states"])


def test_valid_input_comes_first_and_then_every_edge_value(shell: Shell, app: App) -> None:
    app.html = """<form onsubmit="event.preventDefault(); if (n.value < 0) throw Error('negative')">
        <input id=n type=number aria-label=Amount><button>Save</button></form>"""
    (shell.folder / "domgym.yaml").write_text("max_steps: 7")
    shell.explore(app.url, steps=60)
    typed = [step["record"] for step in shell.steps() if "recipe" in step["record"]]
    edges = [record["recipe"] for record in typed if record["verb"] == "type_edge"]
    [finding] = shell.report()["findings"]
    assert typed[0]["verb"] == "type"
    assert len(set(edges[:5])) == 5
    assert (finding["steps"][0]["value"], len(finding["steps"])) == ("-1", 2)


def test_a_form_that_grows_and_refuses_everything_is_sent_and_left(shell: Shell, app: App) -> None:
    app.pages["/"] = """<form onsubmit="return false" oninput="event.target.ariaInvalid = true;
        if (rows.lastChild.value) rows.insertAdjacentHTML('beforeend', '<input title=Part>')"
        ><div id=rows><input title=Part></div><button>Save</button></form><a href=/other>Other</a>"""
    shell.explore(app.url, "--policy=rules", steps=20)
    verbs = [step["record"]["verb"] for step in shell.steps()]
    assert verbs[:10] == ["type"] * 9 + ["click"]
    assert "/other" in app.paths


def test_an_option_is_chosen_again_in_another_state(shell: Shell, app: App) -> None:
    options = "".join(f"<option>{name}" for name in "abcdefgh")
    # The page keeps its progress, since the random policy reloads.
    app.html = f"""<select aria-label=Order onchange="if (value == 'h' && kept.shown) throw Error('late');
        kept[value] = 1; show()">{options}</select>
        <button id=less onclick="kept.shown = 1; show()">Show</button><button id=more>Print</button>
        <script>const kept = sessionStorage; kept.a = 1
        function show() {{ less.hidden = kept.length != 8; more.hidden = !kept.shown }} show()</script>"""
    shell.explore(app.url, "--policy=random", "--confirm-time=1ms", steps=50)
    assert [finding["message"] for finding in shell.report()["findings"]] == ["Error: late"]


def test_what_hangs_is_done_once(shell: Shell, app: App) -> None:
    app.html += "<button onclick='for (;;) alert(1)'>Nag</button>"
    shell.explore(app.url, "--policy=random", steps=60)
    [finding] = shell.report()["findings"]
    assert (finding["kind"], finding["count"], names(finding["steps"])) == ("hang", 1, ["Nag"])


def test_a_dead_button_and_a_double_submit_are_suspicions(shell: Shell, app: App) -> None:
    app.html += "<button>Print</button><button onclick=\"fetch('/pay', {method: 'POST'})\">Pay</button>"
    assert shell.explore(app.url, steps=60).returncode == 0
    report = shell.report()
    assert sorted(it["kind"] for it in report["suspicions"]) == ["dead-control", "double-submit"]
    assert 'button "Print" does nothing' in [it["message"] for it in report["suspicions"]]
    assert list(report["writes"]) == ["POST /pay"]
    assert shell.run("explore", "--resume", "--out=run", "--fail-on=suspicions").returncode == 1


def test_with_a_reset_only_the_writes_that_matter_stay(shell: Shell, app: App) -> None:
    app.html, app.data = STATEFUL, shell.folder / "data"
    (shell.folder / "domgym.yaml").write_text("app: {reset: rm -f data}")
    # Each worker's reset undoes the other's writes, so the bug has few chances to show.
    shell.explore(app.url, "--workers=2", steps=240)
    [finding] = shell.report()["findings"]
    assert (names(finding["steps"]), finding["shortcut"]) == (["Note", "Create", "Open"], None)
    assert (finding["shrinking"]["server"], finding["shrinking"]["minimal"]) == ("reset", True)


def test_without_a_reset_every_earlier_write_stays(shell: Shell, app: App) -> None:
    app.html, app.data = STATEFUL, shell.folder / "data"
    shell.explore(app.url, steps=60)
    [finding] = shell.report()["findings"]
    writes = [step["record"] for step in shell.steps()[: finding["first_seen"]["step"]] if step["writes"]]
    # A button that was used up comes back only with the page.
    clicks = {at: step for at, step in enumerate(finding["steps"]) if "target" in step}
    assert names(list(clicks.values())) == [*names(writes), "Open"]
    assert names(finding["shortcut"]) == ["Open"]
    assert finding["shrinking"]["server"] == "live"
    assert finding["shrinking"]["kept_writes"] == list(clicks)[:-1]
    app.data.unlink()
    assert shell.run("replay", "run").returncode == 1


def test_with_little_time_one_replay_confirms_all_that_it_shows(shell: Shell, app: App) -> None:
    app.html = f"<button onclick='{FIVE_BUGS}'>Save</button>"
    shell.explore(app.url, "--confirm-time=90s", steps=5)
    findings = shell.report()["findings"]
    assert [it["shrinking"]["replays"] for it in findings] == 5 * [1]
    pictures = [it for it in shell.report()["evidence"] if it["id"].endswith("-after")]
    assert (len(pictures), len({it["time"] for it in pictures})) == (5, 1), "not all from one replay"
    for finding in findings:
        assert (finding["confirmed"], names(finding["steps"])) == (True, ["Save"])
        assert {f"{finding['id']}-before", f"{finding['id']}-after"} <= set(finding["evidence"])
    assert shell.run("replay", "run", findings[-1]["id"]).returncode == 1


def test_what_was_confirmed_in_haste_is_shrunk_afterwards(shell: Shell, app: App) -> None:
    app.html = f"""<button onclick="more.hidden = false; this.disabled = true">More</button>
        <button id=more hidden onclick="this.disabled = true; save.hidden = false">Edit</button>
        <button id=save hidden onclick='{FIVE_BUGS}'>Save</button>
        <label><input type=checkbox>Bold</label><label><input type=checkbox>Wide</label>"""
    shell.explore(app.url, "--confirm-time=99s", steps=12)
    findings = shell.report()["findings"]
    assert [names(it["steps"]) for it in findings] == 5 * [["More", "Edit", "Save"]]
    assert all(it["confirmed"] and it["shrinking"]["minimal"] for it in findings)
    assert all(it["shrinking"]["explored_steps"] > 3 for it in findings)


def test_a_bug_of_the_virtual_clock_alone_is_not_confirmed(shell: Shell, app: App) -> None:
    app.html = """<button onclick="const now = () => new File([], '').lastModified, then = now();
        setTimeout(() => { if (now() - then < 1850) throw Error('rushed') }, 1900)">Wait</button>"""
    run = shell.explore(app.url, "--fail-on=unconfirmed", steps=10)
    [finding] = shell.report()["findings"]
    assert (run.returncode, finding["replay"]) == (1, "not-reproduced")


def test_replay_tells_a_bug_from_a_fix_and_from_steps_that_are_lost(shell: Shell, app: App) -> None:
    app.html = TWO_STEPS.format("null.save()")
    shell.explore(app.url, steps=10)
    [finding] = shell.report()["findings"]
    app.html = "\n<h1>Moved down</h1>\n<div> " + TWO_STEPS.format("let moved; null.save()")
    run = shell.run("replay", "run", finding["id"][:5])
    assert (run.returncode, run.stdout.split()[:3]) == (1, ["still", "there", finding["id"]])
    app.html = TWO_STEPS.format("")
    assert shell.run("replay", "run", "--url", f"localhost:{app.server_port}").returncode == 0
    app.html = COUNTER
    run = shell.run("replay", "run")
    assert run.returncode == 3
    assert 'step 1, click button "Edit"' in run.stdout
    assert_refused(shell.run("replay", "run", "xyz"), 2, "no finding", "xyz")
    assert_refused(shell.run("replay", "elsewhere"), 2, "elsewhere")


def test_a_baseline_lets_only_new_findings_fail_and_noise_is_ignored(shell: Shell, app: App) -> None:
    app.html = BROKEN
    assert shell.explore(app.url, "--baseline=known.yaml", "--update-baseline", steps=10).returncode == 0
    app.html += "<button onclick='throw Error(`fresh`)'>New</button>"
    call = ["explore", app.url, "--steps=10", "--baseline=known.yaml"]
    assert shell.run(*call, "--out=new").returncode == 1
    assert [(it["known"], "fresh" in it["message"]) for it in shell.report("new")["findings"]] == [
        (False, True),
        (True, False),
    ]
    assert shell.run(*call, "--out=quiet", "--ignore=FRESH$").returncode == 0
    assert (len(shell.report("quiet")["findings"]), list(shell.report("quiet")["ignored"])) == (1, ["FRESH$"])


def test_a_later_run_rechecks_the_findings_and_inherits_the_graph(shell: Shell, app: App) -> None:
    app.html = TWO_STEPS.format("throw Error(`old`)") + BROKEN.replace("Save", "Store")
    shell.explore(app.url, steps=20)
    app.html = TWO_STEPS.format("") + BROKEN.replace("Save", "Store")
    assert shell.run("explore", app.url, "--from=run", "--out=later", "--steps=1").returncode == 1
    earlier, later = shell.report(), shell.report("later")
    results = {"old" in it["message"]: it["result"] for it in later["rechecked"]}
    assert results == {True: "fixed", False: "still-there"}
    assert [(it["confirmed"], names(it["steps"])) for it in later["findings"]] == [(True, ["Store"])]
    assert len(later["graph"]["states"]) == len(earlier["graph"]["states"]) == 2


def test_workers_with_copies_of_their_own_share_the_budget_and_the_findings(shell: Shell) -> None:
    (shell.folder / "index.html").write_text(BROKEN)
    start = "echo {port} >> ports; exec python3 -m http.server -b 127.0.0.1 {port}"
    settings = {"url": "http://127.0.0.1:{port}/", "app": {"start": start}, "steps": 60, "out": "run"}
    (shell.folder / "domgym.yaml").write_text(json.dumps(settings))
    assert shell.run("explore", "--workers=2").returncode == 1
    assert [step["step"] for step in shell.steps()] == list(range(1, 61))
    assert len(set((shell.folder / "ports").read_text().split())) == shell.report()["workers"] == 2
    assert len(shell.report()["findings"]) == 1
    assert shell.run("replay", "run").returncode == 1


def test_a_write_that_breaks_the_start_page_stays_and_a_page_that_is_down_is_no_fix(
    shell: Shell, app: App
) -> None:
    app.data = shell.folder / "data"
    app.html = (
        "<button onclick=\"fetch('/create', {method: 'POST'}).then(() => location.reload())\">Create</button>"
    )
    app.html += "<script>fetch('/data')</script>"
    assert shell.explore(app.url, steps=6).returncode == 1
    [finding] = shell.report()["findings"]
    assert (names(finding["steps"]), finding["shortcut"]) == (["Create"], [])

    assert shell.run("explore", app.url, "--out=loaded", "--steps=1").returncode == 1
    app.data.unlink()
    run = shell.run("replay", "loaded", "--url", f"{app.url}status/401")
    assert (run.returncode, "the start page answers 401" in run.stdout) == (3, True)
    assert shell.run("replay", "loaded").returncode == 0


def test_a_login_without_a_password_must_be_passed_too(shell: Shell, app: App) -> None:
    app.pages = {"/": "<button>Sign in with SSO</button>"}
    run = shell.explore(app.url, steps=5)
    assert (run.returncode, "never got past the login page" in run.stderr) == (3, True)
    app.pages = {"/": "<button onclick=\"location = '/home'\">Sign in as a guest</button>"}
    assert shell.run("explore", app.url, "--out=guest", "--steps=5").returncode == 0


def test_a_token_in_the_address_reaches_no_output_and_is_asked_for_again(shell: Shell, app: App) -> None:
    app.html, url = BROKEN, f"{app.url}?token=tulip-and-rose"
    run = shell.explore(url, steps=6)
    files = all_bytes(shell.folder / "run")
    assert (run.returncode, b"tulip" in files + (run.stdout + run.stderr).encode()) == (1, False)
    assert_refused(shell.run("replay", "run"), 2, "`url`")
    assert shell.run("replay", "run", "--url", url).returncode == 1
    assert not any("secret" in path for path in app.paths)


def test_mixes_of_open_folds_are_no_states_of_a_report(shell: Shell, app: App) -> None:
    topics = ["orders", "returns", "shipping", "payment"]
    app.html = "".join(f"<details><summary>{name}</summary>About {name}.</details>" for name in topics)
    assert shell.explore(app.url, steps=40).returncode == 0
    report = shell.report()
    shown = {state["id"] for state in report["graph"]["states"]}
    assert report["states"] == len(shown) == 5
    assert {step["state"] for step in shell.steps()} <= shown
    assert {edge[end] for edge in report["graph"]["edges"] for end in ("from", "to")} == shown
