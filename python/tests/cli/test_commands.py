"""The installed `domgym` command, end to end, with real Chromium and ONNX Runtime."""

import json
import os
import signal
import urllib.request
from collections import Counter

import onnx
import pytest

from support.apps.basic import BROKEN, COUNTER, App
from support.paths import ROOT
from support.processes import assert_ended, descendants, kill
from support.shell import LIMIT_S, Shell, assert_refused, wait_until

SHIPPED_MODEL = ROOT / "models" / "explorer.onnx"


def test_help_lists_every_command(shell: Shell) -> None:
    run = shell.run("--help")
    assert run.returncode == 0
    assert all(
        f"\n  {name} " in run.stdout for name in ["explore", "replay", "inspect", "demo", "doctor", "train"]
    )


@pytest.mark.parametrize(("command", "in_python"), [("explore", False), ("eval", True)])
def test_only_a_command_in_python_waits_for_gymnasium(shell: Shell, command: str, in_python: bool) -> None:
    run = shell.run("help", command, PYTHONPROFILEIMPORTTIME="1")
    assert (run.returncode, f"domgym {command}" in run.stdout) == (0, True)
    assert ("gymnasium" in run.stderr, "numpy" in run.stderr) == (in_python, in_python)


@pytest.mark.parametrize("flag", ["--steps=0", "--time=soon", "--policy=best", "--threshold=2", "--bogus"])
def test_a_wrong_flag_is_named(shell: Shell, app: App, flag: str) -> None:
    run = shell.run("explore", app.url, flag)
    assert run.returncode == 2
    assert flag.strip("-").split("=")[0] in run.stderr.splitlines()[0]


@pytest.mark.parametrize("command", ["explore", "inspect"])
def test_a_missing_or_malformed_url_is_a_wrong_call(shell: Shell, command: str) -> None:
    assert_refused(shell.run(command), 2, "no URL")
    assert_refused(shell.run(command, "http://[broken"), 2, "http://[broken", "not a web address")


@pytest.mark.parametrize("command", ["explore", "inspect"])
def test_nothing_answers(shell: Shell, silent_url: str, command: str) -> None:
    assert_refused(shell.run(command, silent_url), 3, "nothing answers", silent_url)
    assert not (shell.folder / "domgym-runs").exists()


def test_no_browser(shell: Shell, app: App) -> None:
    run = shell.run("explore", app.url, "--browser", "/no/such/chromium")
    assert_refused(run, 3, "/no/such/chromium")
    assert "hint: " in run.stderr


@pytest.mark.parametrize(
    ("flag", "text", "words"),
    [
        ("--rules", "format: 1\nrules: [\n", ["line"]),
        ("--config", "seed: 1\nmax_step: 5\n", ["line 2", "did you mean `max_steps`?"]),
        ("--config", "slots: 9\n\npolcy: rules\n", ["line 3", "did you mean `policy`?"]),
        ("--model", "not a model", []),
    ],
)
def test_a_broken_file_is_named(shell: Shell, app: App, flag: str, text: str, words: list[str]) -> None:
    assert_refused(shell.explore(app.url, flag, "mine.file"), 2, "mine.file")
    (shell.folder / "mine.file").write_text(text)
    assert_refused(shell.explore(app.url, flag, "mine.file"), 2, "mine.file", *words)
    assert not (shell.folder / "run").exists()


def test_a_model_for_another_layout_is_refused(shell: Shell, app: App) -> None:
    model = onnx.load(SHIPPED_MODEL)
    onnx.helper.set_model_props(model, {"domgym.layout": "9999"})
    onnx.save(model, shell.folder / "other.onnx")
    assert_refused(shell.explore(app.url, "--model=other.onnx"), 2, "other.onnx", "layout", "9999")


def test_a_run_without_findings(shell: Shell, app: App) -> None:
    run = shell.explore(f"localhost:{app.server_port}", steps=130)
    report, steps = shell.report(), shell.steps()
    assert run.returncode == 0, run.stderr
    assert "Findings  none" in run.stdout
    assert "\x1b" not in run.stdout + run.stderr
    expected = {"format": 1, "url": f"http://localhost:{app.server_port}/", "seed": 1, "policy": "hybrid"}
    expected |= {"steps": 130, "ended": "steps", "error": None, "findings": []}
    assert {key: report[key] for key in expected} == expected
    assert report["functions"] > 0
    assert [step["step"] for step in steps] == list(range(1, 131))
    assert Counter(step["decision"]["source"] for step in steps) == Counter(report["decisions"])
    assert Counter(step["record"]["outcome"] for step in steps) == Counter(report["outcomes"])


@pytest.mark.parametrize(("policy", "source"), [("rules", "rule"), ("model", "model"), ("random", "random")])
def test_the_policy_is_chosen(shell: Shell, app: App, policy: str, source: str) -> None:
    assert shell.explore(app.url, f"--policy={policy}", steps=5).returncode == 0
    assert shell.steps()[0]["decision"]["source"] == source


def test_a_drawn_seed_repeats_the_run_in_a_fresh_folder(shell: Shell, app: App) -> None:
    app.html += "<input aria-label=Name><button>One</button><button>Two</button>"
    call = ["explore", app.url, "--steps=20", "--policy=random"]
    shell.run(*call)
    [first] = map(str, (shell.folder / "domgym-runs").iterdir())
    shell.run(*call, f"--seed={shell.report(first)['seed']}")
    [second] = set(map(str, (shell.folder / "domgym-runs").iterdir())) - {first}
    assert len(shell.steps(first)) == 20
    untimed = [[step | {"seconds": 0} for step in shell.steps(out)] for out in (first, second)]
    assert untimed[0] == untimed[1]


def test_an_earlier_run_is_not_overwritten(shell: Shell, app: App) -> None:
    shell.explore(app.url, steps=2)
    assert_refused(shell.explore(app.url, steps=3), 2, "run is not empty")
    assert shell.report()["steps"] == 2


def test_settings_come_from_a_file_and_flags_override_them(shell: Shell, app: App) -> None:
    text = f"format: 1\nurl: {app.url}\nmax_steps: 2\nsteps: 6\nseed: 5\npolicy: random\nout: run\n"
    (shell.folder / "ci").mkdir()
    (shell.folder / "ci" / "mine.yaml").write_text(text)
    (shell.folder / "domgym.yaml").write_text(text.replace("steps: 6", "time: 1s"))
    assert shell.run("explore", "--config=ci/mine.yaml", "--seed=8").returncode == 0
    assert [shell.report("ci/run")[key] for key in ["steps", "episodes", "seed"]] == [6, 3, 8]
    assert shell.run("explore").returncode == 0
    assert [shell.report()[key] for key in ["ended", "policy", "seed"]] == ["time", "random", 5]


@pytest.mark.parametrize(
    ("kind", "words", "buggy", "healthy"),
    [
        ("exception", "no row", "throw Error(`no row ${++count}`)", "try { throw Error() } catch {}"),
        ("rejection", "no reply", "Promise.reject(Error(`no reply`))", "Promise.reject().catch(() => {})"),
        ("server-error", "503", "fetch(`/status/503`)", "fetch(`/status/422`)"),
    ],
)
def test_a_bug_is_found_once_confirmed_and_shortened(
    shell: Shell, app: App, kind: str, words: str, buggy: str, healthy: str
) -> None:
    page = COUNTER + "<script>count = 0</script><button onclick='save.hidden = false'>Edit</button>"
    app.html = f"{page}<button id=save hidden onclick='{buggy}'>Save</button>"
    run = shell.explore(app.url, steps=25)
    [finding] = shell.report()["findings"]
    assert (run.returncode, finding["kind"], finding["confirmed"]) == (1, kind, True)
    assert words in finding["message"]
    assert words in run.stdout
    assert [step["target"]["name"] for step in finding["steps"]] == ["Edit", "Save"]
    assert finding["count"] == sum(step["findings"].count(finding["id"]) for step in shell.steps())

    app.html = f"{page}<button id=save hidden onclick='{healthy}'>Save</button>"
    assert shell.run("explore", app.url, "--out=twin", "--seed=1", "--steps=25").returncode == 0
    assert 'click button "Save"' in [step["record"]["description"] for step in shell.steps("twin")]
    assert shell.report("twin")["findings"] == []


def test_a_bug_of_the_start_page_has_no_steps(shell: Shell, app: App) -> None:
    app.html += "<script>throw Error('\\x1b[2Jat once')</script>"
    run = shell.explore(app.url, steps=3)
    [finding] = shell.report()["findings"]
    assert (run.returncode, finding["confirmed"], finding["steps"]) == (1, True, [])
    assert "\x1b" not in run.stdout + run.stderr


def test_what_does_not_show_again_is_kept_but_does_not_fail_the_run(shell: Shell, app: App) -> None:
    app.once = "<script>throw Error('only once')</script>"
    run = shell.explore(app.url, steps=3)
    [finding] = shell.report()["findings"]
    assert (run.returncode, finding["confirmed"], finding["replay"]) == (0, False, "not-reproduced")


def test_ctrl_c_ends_exploring_and_the_findings_are_still_confirmed(shell: Shell, app: App) -> None:
    app.html = BROKEN
    process = shell.start_exploring(app.url)
    wait_until(lambda: any(step["findings"] for step in shell.steps()))
    os.killpg(process.pid, signal.SIGINT)  # A terminal signals the whole group.
    assert shell.finish(process).returncode == 1
    assert (shell.report()["ended"], shell.report()["findings"][0]["confirmed"]) == ("interrupted", True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_is_reported_and_does_not_pass(shell: Shell, app: App, number: int) -> None:
    process = shell.start_exploring(app.url)
    process.send_signal(number)
    assert shell.finish(process).returncode == 3
    assert (shell.report()["ended"], shell.report()["steps"]) == ("interrupted", len(shell.steps()))


def test_sigkill_leaves_no_browser(shell: Shell, app: App) -> None:
    process = shell.start_exploring(app.url)
    browser = descendants(process.pid)
    assert browser & shell.processes()
    process.kill()
    assert_ended(browser)
    shell.finish(process)


def test_a_lost_browser_is_replaced(shell: Shell, app: App) -> None:
    process = shell.start_exploring(app.url, "--steps=150")
    kill(descendants(process.pid))
    run = shell.finish(process)
    assert (run.returncode, shell.report()["steps"]) == (0, 150), run.stderr
    assert run.stderr.count("warning: an episode was cut short") == 1


def test_an_app_that_goes_down_ends_the_run(shell: Shell, app: App) -> None:
    process = shell.start_exploring(app.url)
    app.stop()
    run = shell.finish(process)
    assert run.returncode == 3
    assert "error: the app went down" in run.stderr
    assert (shell.report()["ended"], shell.report()["steps"]) == ("error", len(shell.steps()))
    assert app.url in shell.report()["error"]


def test_inspect_shows_what_may_be_done_and_why_not(shell: Shell, app: App) -> None:
    app.html = "<input aria-label=Name required><button disabled>Pay</button>"
    app.html += f"<a href=http://localhost:{app.server_port}/>Elsewhere</a>"
    controls = {
        row["name"]: row for row in json.loads(shell.run("inspect", app.url, "--json").stdout)["controls"]
    }
    assert "type" in controls["Name"]["verbs"]
    assert "required" in controls["Name"]["flags"]
    assert (controls["Pay"]["verbs"], controls["Pay"]["masked"]) == ([], "disabled")
    assert "out of scope" in controls["Elsewhere"]["masked"]
    text = shell.run("inspect", app.url, "--allow", f"http://localhost:{app.server_port}").stdout
    usable, masked = text.split("1 control masked")
    assert 'link "Elsewhere"' in usable
    assert 'button "Pay"' in masked


def test_inspect_shows_the_content_as_a_tree(shell: Shell, app: App) -> None:
    app.html = "<h1>Orders</h1><table><tr><td>Tea<td><button>Pay</button></table>"
    outline = shell.run("inspect", app.url).stdout.partition("Content\n")[2].splitlines()
    assert '    heading "Orders"' in outline
    assert '        cell "Tea" (row 0, column 0)' in outline
    content = json.loads(shell.run("inspect", app.url, "--json").stdout)["content"]
    assert [node["text"] for node in content if node["text"]] == ["Orders", "Tea"]


def test_a_closed_stdout_is_no_failure(shell: Shell, app: App) -> None:
    reader, writer = os.pipe()
    os.close(reader)
    run = shell.finish(shell.start("inspect", app.url, stdout=writer))
    os.close(writer)
    assert (run.returncode, run.stderr) == (0, "")


def test_doctor_passes_here(shell: Shell) -> None:
    run = shell.run("doctor")
    assert run.returncode == 0, run.stdout
    checks = [line.split()[:2] for line in run.stdout.splitlines()[1:]]
    assert checks == [["ok", name] for name in ["browser", "sandbox", "ONNX", "model", "desktop"]]


@pytest.mark.parametrize(("variable", "check"), [("DOMGYM_BROWSER", "browser"), ("ORT_DYLIB_PATH", "ONNX")])
def test_doctor_says_what_is_missing_and_what_to_do(shell: Shell, variable: str, check: str) -> None:
    run = shell.run("doctor", **{variable: "/no/such/file"})
    assert run.returncode == 3
    assert [line.split()[1] for line in run.stdout.splitlines() if line.startswith("failed")] == [check]
    assert "/no/such/file" in run.stdout
    assert "hint: " in run.stdout


def test_the_shop_can_be_served_alone(shell: Shell) -> None:
    process = shell.start("demo", "--serve")
    assert process.stdout
    url = process.stdout.readline().strip()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, timeout=LIMIT_S) as reply:
        assert b"Add to cart" in reply.read()
    process.terminate()
    assert shell.finish(process).returncode == 0
