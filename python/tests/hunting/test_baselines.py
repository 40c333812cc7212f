"""What a baseline and `replay` make of a bug once the app has changed."""

import json

from support.apps.basic import App
from support.shell import Shell

PAGE = """<button onclick=send()>Send</button><button onclick=pay()>Pay</button><script>{}
function send() {{ {} }}
function pay() {{ {} }}
</script>"""
BUG = "var e = {}; e.flush()"


def test_a_known_bug_stays_known_and_excuses_no_other(shell: Shell, app: App) -> None:
    app.html = PAGE.format("", BUG, "")
    assert shell.explore(app.url, "--baseline=known.yaml", "--update-baseline", steps=6).returncode == 0
    [known] = shell.report()["findings"]

    moved = BUG.replace("e.", "t.").replace("e =", "t =")
    app.html = PAGE.format("\nlet more;", moved, BUG)
    call = ["explore", app.url, "--steps=6", "--seed=1", "--baseline=known.yaml"]
    assert shell.run(*call, "--out=both").returncode == 1
    new, old = shell.report("both")["findings"]
    assert (new["known"], old["known"], old["id"]) == (False, True, known["id"])

    app.html = PAGE.format("", moved, "null.total")
    run = shell.run("replay", "both", new["id"])
    assert (run.returncode, run.stdout.split()[:2]) == (1, ["still", "fails"])
    assert "now exception: TypeError: Cannot read properties of null" in run.stdout

    app.html = PAGE.format("", moved, "")
    run = shell.run("replay", "both")
    assert (run.returncode, "(known)" in run.stdout) == (0, True)

    app.html = PAGE.format("", "", "")
    assert shell.run(*call, "--out=fixed", "--from=run", "--update-baseline").returncode == 0
    assert known["id"] not in (shell.folder / "known.yaml").read_text()


def test_replay_tries_an_intermittent_bug_as_often_as_its_rate_calls_for(shell: Shell, app: App) -> None:
    app.html = PAGE.format("", BUG, "")
    shell.explore(app.url, steps=6)
    report = shell.folder / "run" / "report.json"
    edited = shell.report()
    edited["findings"][0]["rate"] = {"shown": 3, "tries": 4}
    report.write_text(json.dumps(edited))
    # The first replay gets a page whose Send works.
    app.once = "<script>send = () => {}</script>"
    run = shell.run("replay", "run")
    assert (run.returncode, "it showed in 1 of 2 tries, and in 3 of 4 tries" in run.stdout) == (1, True)


def test_a_finding_is_fixed_only_once_each_of_its_callers_is(shell: Shell, app: App) -> None:
    helper = "async function total(cart) { await 0; cart.sum }"
    calls = "(async () => {{ await total({}) }})()"
    app.html = PAGE.format(helper, calls.format(""), calls.format(""))
    shell.explore(app.url, steps=6)
    [finding] = shell.report()["findings"]
    carts = ["{}", ""] if "Send" in finding["steps"][-1]["description"] else ["", "{}"]
    app.html = PAGE.format(helper, *map(calls.format, carts))
    run = shell.run("replay", "run")
    assert (run.returncode, "its own steps pass" in run.stdout) == (1, True)
    app.html = PAGE.format(helper, calls.format("{}"), calls.format("{}"))
    assert shell.run("replay", "run").returncode == 0


def test_steps_that_fail_in_another_way_fail_a_later_run(shell: Shell, app: App) -> None:
    app.html = PAGE.format("", BUG, "")
    shell.explore(app.url, steps=6)
    app.html = PAGE.format("", "null.total", "")
    assert shell.run("explore", app.url, "--from=run", "--out=later", "--steps=1").returncode == 1
    later = shell.report("later")
    assert [it["result"] for it in later["rechecked"]] == ["changed"]
    assert [(it["confirmed"], "total" in it["message"]) for it in later["findings"]] == [(True, True)]
