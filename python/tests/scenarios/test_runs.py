"""Scenarios as a checklist, with data and commands, from pytest, and as a Gym task."""

import signal
import subprocess
import sys

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

import domgym
from support.actions import find
from support.apps.checkout import PAY, Checkout
from support.scenarios import check, verdicts
from support.shell import Shell, assert_refused, wait_until

BILLED = """
within: 1ms
steps:
  - type: {into: Coupon, text: SAVE20}
  - capture: {shown: "#total"}
  - click: Pay
  - see: Paid
evidence: {billed: {api: POST /pay, path: $.total}}
checks: [{equal: [shown, billed]}]
"""
COUPON = "<label>Coupon <input></label>"


def test_a_folder_is_a_checklist_that_only_runs_tick_off(shell: Shell, checkout: Checkout) -> None:
    def names(*flags: str) -> list[str]:
        lines = (
            shell.run("check", "features", f"--url={checkout.url}", *flags)
            .stdout.split("\n\n")[0]
            .splitlines()
        )
        return [" ".join(line.partition("  features/")[0].split()) for line in lines if line[0] != " "]

    folder = shell.folder / "features"
    folder.mkdir()
    (folder / "a.yaml").write_text("timeout: 1ms\ndata: rows.yaml\nsteps:\n- see: ${word}")
    (folder / "rows.yaml").write_text("- word: Pay\n- word: Refund")
    (folder / "b.yaml").write_text("tags: smoke\nsteps: [{see: Pay}]")
    assert names("--list") == ["not run b", "not run a [row 1]", "not run a [row 2]"]
    assert names() == ["passed b (page only)", "passed a [row 1] (page only)", "failed a [row 2]"]
    checkout.html += "Refund"
    assert names("--list")[2] == "failed a [row 2]"
    assert names("--pending") == ["passed a [row 2] (page only)"]
    assert names("--pending") == ["Nothing is pending: 3 runs passed earlier."]
    (folder / "b.yaml").write_text("tags: smoke\nsteps: [{see: Refund}]")
    assert names("--list", "--tag=smoke") == ["not run b"]


def test_each_row_has_fresh_values_and_its_commands_get_them_as_text(
    shell: Shell, checkout: Checkout
) -> None:
    (shell.folder / "rows.csv").write_bytes(
        "\ufeffBuyer name;Sum\r\n$(touch run);1.299,00\r\nZoë;5,00\r\n".encode()
    )
    scenario = """
        data: rows.csv
        fresh: {mail: email}
        within: 1ms
        setup: echo "${buyer_name} ${mail}" >> seen
        cleanup: echo "order ${order}" >> seen
        steps: [{click: Pay}]
        evidence: {order: {api: POST /pay, path: $.id}, billed: {api: POST /pay, path: $.total}}
        checks: [{equal: [sum, billed]}]
    """
    report = check(shell, checkout.url, scenario)
    first, second = (run["variables"]["mail"] for run in report["scenarios"])
    assert (verdicts(report), first != second) == (["passed", "failed"], True)
    seen = (shell.folder / "seen").read_text().splitlines()
    assert seen == [f"$(touch run) {first}", "order 1", f"Zoë {second}", "order 2"]


def test_what_could_not_run_is_neither_passed_nor_failed(
    shell: Shell, checkout: Checkout, silent_url: str
) -> None:
    report = check(
        shell, checkout.url, "setup: echo no seed; false\ncleanup: touch cleaned\nsteps: [{see: Pay}]"
    )
    assert (report["exit"], verdicts(report), (shell.folder / "cleaned").exists()) == (
        3,
        ["unverified"],
        True,
    )
    assert "setup ended with an error; it last said: no seed" in report["stdout"]
    assert check(shell, silent_url, "steps: [{see: Pay}]")["exit"] == 3
    assert_refused(shell.run("check", "0.yaml"), 2, "does not say where the app is")
    assert_refused(shell.run("check", "none.yaml"), 2, "none.yaml")
    assert_refused(shell.run("check", "0.yaml", f"--url={checkout.url}", "--out=run0"), 2, "is not empty")


@pytest.mark.usefixtures("signals_work")
def test_ctrl_c_cleans_up_and_writes_the_report(shell: Shell, checkout: Checkout) -> None:
    (shell.folder / "a.yaml").write_text("cleanup: touch cleaned\nsteps: [{click: Pay}, {wait: 1h}]")
    process = shell.start("check", "a.yaml", f"--url={checkout.url}", "--out=run")
    wait_until(lambda: checkout.posts() == 1)
    process.send_signal(signal.SIGINT)
    assert (shell.finish(process).returncode, shell.report()["verdict"]) == (3, "unverified")
    assert (shell.folder / "cleaned").exists()


def test_pytest_collects_scenarios_and_fails_the_unverified(shell: Shell, checkout: Checkout) -> None:
    checkout.html = PAY + COUPON
    (shell.folder / "good.scenario.yaml").write_text(BILLED)
    (shell.folder / "lost.scenario.yaml").write_text(BILLED.replace("POST /pay", "POST /other"))
    command = [sys.executable, "-m", "pytest", "-v", f"--domgym-url={checkout.url}"]
    output = subprocess.run(command, cwd=shell.folder, capture_output=True, text=True).stdout
    assert "good.scenario.yaml::good PASSED" in output
    assert "lost.scenario.yaml::lost FAILED" in output
    assert "the page made no such request" in output
    with pytest.raises(domgym.UsageError, match=r"none\.yaml"):
        domgym.check(shell.folder / "none.yaml", out=shell.folder / "run")


@pytest.mark.parametrize(
    ("version", "total", "verdict"),
    [("v0", "1299", "passed"), ("v0", "5", "failed"), ("v1", "1299", "passed")],
)
def test_a_scenario_is_a_task_that_pays_for_each_step(
    shell: Shell, checkout: Checkout, version: str, total: str, verdict: str
) -> None:
    checkout.html, checkout.total = PAY + COUPON, total
    (shell.folder / "a.yaml").write_text(BILLED)
    with gymnasium.make(
        f"domgym:DomGym/Scenario-{version}", scenario=shell.folder / "a.yaml", url=checkout.url
    ) as made:
        env = made.unwrapped
        if verdict == "passed":
            check_env(env, skip_render_check=True)
        env.reset(seed=1)
        assert env.view()["goal"] == 'type "SAVE20" into "Coupon"'
        moves = ["assert", "type into", 'type "Coupon"', "type into", 'type "SAVE20"', "assert", "wait"]
        steps = [env.step(find(env, words)) for words in [*moves, 'click button "Pay"', "assert", "assert"]]
    last = 0.2 if verdict == "passed" else 0
    assert [step[1] for step in steps] == pytest.approx([-0.05, 0, 0, 0, 0.2, 0.2, 0, 0.2, 0.2, last])
    assert [step[2] for step in steps] == [False] * 9 + [True]
    info = steps[-1][4]
    assert (info["steps_done"], info["verdict"], info["is_success"]) == (4, verdict, verdict == "passed")
