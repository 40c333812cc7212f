"""A run passes only if it saw the app and tried what it found, and it says what held it back."""

import signal
import subprocess
import threading
import time
from collections.abc import Callable
from itertools import count

import pytest

from support.apps.basic import BROKEN, COUNTER, App
from support.paths import COMMAND
from support.processes import descendants, kill
from support.reports import assert_satisfies_schema
from support.server import Response
from support.shell import Shell

Answer = str | Response
Serve = Callable[[Callable[[str], Answer]], str]

GATEWAY = Response(502, "<h1>502 Bad Gateway</h1>")
NEEDS_ITS_API = """<button onclick="fetch('/api').then((answer) => answer.ok && null.save())">Save</button>"""


@pytest.fixture
def answering(serve: Callable[..., str]) -> Serve:
    """Serve what a function makes of each request's path."""
    return lambda answer: serve({"/favicon.ico": Response(404)}, default=lambda request: answer(request.path))


def await_line(process: subprocess.Popen[str], words: str) -> None:
    assert process.stderr
    assert any(words in line for line in process.stderr), f"no line has {words!r}"


def is_confirming(shell: Shell) -> bool:
    """A first report is written before the first replay."""
    return (shell.folder / "run" / "report.json").exists()


def test_blocked_writes_are_named_and_fail_only_a_run_that_they_left_nothing(shell: Shell, app: App) -> None:
    api = f"http://localhost:{app.server_port}"
    send = f"fetch('{api}/graph', {{method: 'POST'}})"
    app.html = f"{COUNTER}<script>(onclick = () => {send}.catch(() => {{}}))()</script>"
    run = shell.explore(app.url, steps=6)
    assert (run.returncode, f"--allow {api}" in run.stdout) == (0, True), run.stderr
    assert f"`--allow {api}`" in (shell.folder / "run" / "summary.md").read_text()

    app.html = f"""<p id=list></p><button onclick=load()>Try again</button>
        <script>(load = () => {send}.catch(() => list.textContent = 'No orders to show'))()</script>"""
    run = shell.run("explore", app.url, "--out=cut", "--steps=6")
    assert (run.returncode, shell.report("cut")["unexplored"]) == (3, "foreign-write")
    assert f"hint: if that is a test copy too, pass --allow {api}" in run.stderr
    assert "/graph" not in app.paths
    assert_satisfies_schema(shell.folder / "cut")


@pytest.mark.parametrize(
    "page",
    [Response(500, "<h1>No database</h1>"), "<div id=root></div><script>0</script>"],
    ids=["500", "blank"],
)
def test_a_run_that_never_saw_the_app_has_no_verdict(shell: Shell, answering: Serve, page: Answer) -> None:
    run = shell.explore(answering(lambda _: page), "--ignore=^(server-error|blank-page)", steps=4)
    assert (run.returncode, "could not explore the app" in run.stderr) == (3, True)
    assert (shell.folder / "run" / "summary.md").read_text().startswith("## domgym: No verdict")
    assert 'errors="1"' in (shell.folder / "run" / "junit.xml").read_text()


def test_a_bug_that_shows_one_time_in_four_is_confirmed_with_its_rate(shell: Shell, answering: Serve) -> None:
    saves = count()
    page = """<button onclick="fetch('/save').then(() => n.textContent++)">Save</button><p id=n>0"""
    url = answering(lambda path: Response(500) if path == "/save" and next(saves) % 4 == 0 else page)
    (shell.folder / "domgym.yaml").write_text("verbs: [click]")
    run = shell.explore(url, steps=9)
    [finding] = shell.report()["findings"]
    rate = finding["rate"]
    assert (run.returncode, len(finding["steps"])) == (1, 1)
    assert rate["tries"] >= 12
    assert 0.15 < rate["shown"] / rate["tries"] < 0.5
    assert f"showed in {rate['shown']} of {rate['tries']} tries" in run.stdout
    assert shell.run("replay", "run").returncode == 1


@pytest.mark.parametrize("down", ["/", "/api"])
def test_an_outage_while_confirming_is_waited_out(shell: Shell, answering: Serve, down: str) -> None:
    refusals = count()

    def answer(path: str) -> Answer:
        is_down = path == down and is_confirming(shell) and next(refusals) < 3
        return GATEWAY if is_down else NEEDS_ITS_API

    assert shell.explore(answering(answer), steps=3).returncode == 1
    [finding] = shell.report()["findings"]
    assert finding["rate"]["shown"] == finding["rate"]["tries"]
    assert next(refusals) > 3


def test_what_an_outage_left_untried_is_tried_on_resuming(shell: Shell, answering: Serve) -> None:
    is_mended = False
    url = answering(lambda _: GATEWAY if is_confirming(shell) and not is_mended else BROKEN)
    run = shell.explore(url, "--confirm-time=3s", steps=4)
    assert (run.returncode, "--resume" in run.stderr) == (3, True)
    assert [finding["replay"] for finding in shell.report()["findings"]] == ["unfinished"]
    is_mended = True
    assert shell.run("explore", "--resume", "--out=run", "--confirm-time=5m").returncode == 1


def test_a_browser_that_is_lost_while_confirming_is_replaced(shell: Shell, answering: Serve) -> None:
    loads = count()

    def answer(_: str) -> Answer:
        if is_confirming(shell) and next(loads) == 0:
            kill(descendants(shell.started[0].pid))
        return BROKEN

    run = shell.explore(answering(answer), steps=4)
    assert (run.returncode, "the browser was lost" in run.stderr) == (1, True), run.stderr


def test_earlier_findings_that_were_not_rechecked_wait_for_a_resume(shell: Shell, app: App) -> None:
    app.html = BROKEN
    shell.explore(app.url, steps=4)
    app.html = BROKEN.replace("null.save()", "more()")
    run = shell.run("explore", app.url, "--from=run", "--out=later", "--steps=1", "--confirm-time=1ms")
    assert (run.returncode, "earlier run was not replayed" in run.stderr) == (3, True)
    assert shell.run("explore", "--resume", "--out=later", "--confirm-time=5m").returncode == 0
    assert [recheck["result"] for recheck in shell.report("later")["rechecked"]] == ["fixed"]


def test_the_time_limit_holds_when_the_app_stops_answering(shell: Shell, answering: Serve) -> None:
    loads, released = count(), threading.Event()

    def answer(_: str) -> Answer:
        if next(loads) > 0:
            released.wait()
        return "<a href=/next>Next</a>"

    began = time.monotonic()
    run = shell.run("explore", answering(answer), "--out=run", "--time=1s")
    released.set()
    assert (run.returncode, "did not load within" in run.stderr) == (3, True), run.stderr
    # One step and one load alone would take 40 s to time out.
    assert time.monotonic() - began < 40


def test_a_popups_address_is_never_opened_in_the_main_tab(shell: Shell, app: App) -> None:
    days = "".join(f"<button onclick='field.value = 1; window.close()'>{day}</button>" for day in "ABCD")
    app.pages["/picker"] = f"<script>var field = opener.document.getElementById('day')</script>{days}"
    app.html = (
        """<input id=day aria-label=Day readonly><button onclick="window.open('/picker')">Pick</button>"""
    )
    assert shell.explore(app.url, steps=40).returncode == 0
    assert app.paths.count("/picker") > 1
    assert [step for step in shell.steps() if step["record"].get("value") == "/picker"] == []


@pytest.mark.usefixtures("signals_work")
def test_sighup_leaves_a_report_unless_it_is_ignored(shell: Shell, app: App) -> None:
    process = shell.start_exploring(app.url)
    process.send_signal(signal.SIGHUP)
    assert (shell.finish(process).returncode, shell.report()["ended"]) == (3, "interrupted")

    call = ["nohup", COMMAND, "explore", "--resume", "--out=run", f"--steps={len(shell.steps()) + 20}"]
    with subprocess.Popen(
        call, cwd=shell.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as detached:
        await_line(detached, "Resuming")
        detached.send_signal(signal.SIGHUP)
        detached.communicate()
    assert (detached.returncode, shell.report()["ended"]) == (0, "steps")


def test_the_report_outlives_a_baseline_that_cannot_be_written(shell: Shell, answering: Serve) -> None:
    baseline = shell.folder / "known.yaml"

    def answer(_: str) -> Answer:
        if is_confirming(shell):
            (baseline / "in the way").mkdir(parents=True, exist_ok=True)
        return BROKEN

    run = shell.explore(answering(answer), "--baseline=known.yaml", "--update-baseline", steps=4)
    assert (run.returncode, "known.yaml" in run.stderr.partition("error:")[2]) == (2, True), run.stderr
    assert [(it["confirmed"], it["known"]) for it in shell.report()["findings"]] == [(True, False)]
    assert "baseline was not updated" in (shell.folder / "run" / "summary.md").read_text()


@pytest.mark.long
def test_known_findings_leave_room_and_a_dropped_one_is_never_clean(shell: Shell, app: App) -> None:
    """Ten buttons throw 60 different errors each."""
    app.html = "".join(f"<button onclick='burst(`{name}`)'>{name}</button>" for name in "abcdefghij")
    app.html += """<script>const letters = (n) => [...String(n)].map((digit) => "ghijklmnop"[digit]).join("")
        function burst(name) { for (let n = 0; n < 60; n++) reportError(Error(`lost ${name}x${letters(n)}`)) }
        </script>"""
    call = ["--policy=rules", "--confirm-time=1ms", "--fail-on=unconfirmed", "--baseline=known.yaml"]
    run = shell.explore(app.url, *call, "--update-baseline", steps=15)
    assert (run.returncode, 500 <= len(shell.report()["findings"]) < 600) == (3, True), run.stderr
    assert "signs of new bugs were dropped" in run.stdout
    assert shell.run("explore", app.url, *call, "--out=again", "--seed=1", "--steps=15").returncode == 1
    again = shell.report("again")
    assert (len(again["findings"]), again["hindrances"]) == (600, [])
