"""`explore --scenario`: a hunt that branches off each step of the user's scenarios."""

from collections.abc import Iterator
from typing import Any

import pytest

import domgym
from support.server import Response, Server
from support.shell import Shell, assert_refused

CODE = "K7-tulip-93"
# The bug is two clicks off the scenario's path, in a state that has no address and that its last step leaves.
VAULT = """<title>Vault</title><main id=view></main><script>
const show = (html) => { view.innerHTML = html };
const lobby = () => show(`<label>Access code <input id=code></label>
  <button onclick="unlock()">Unlock</button>`);
async function unlock() {
  if ((await fetch("/try", {headers: {Code: encodeURIComponent(code.value)}})).status == 200)
    show(`<h1>Welcome</h1><button onclick="ledger()">Ledger</button>
      <button onclick="leave()">Finish</button>`);
}
const ledger = () => show(`<h1>Ledger</h1><button onclick="null.total">Recount</button>`);
const leave = () => show(`<h1>Goodbye</h1><a href="/out">Sign out</a>`);
lobby();
</script>"""
LATE = """<main id=view><input id=key type=password aria-label=Key>
<button onclick="if (key.value == 'zq9') setTimeout(enter, 5000)">Go</button></main><script>
enter = () => view.innerHTML = `<h1>Inside</h1><button onclick="view.innerHTML = 'The end'">Done</button>
  <button onclick="null.total">Recount</button>`</script>"""
UNLOCK = """url: http://localhost:1/vault
steps:
  - type: {into: Access code, text: "${VAULT_CODE}"}
  - click: Unlock
  - see: Welcome
  - click: Finish
"""


@pytest.fixture
def vault() -> Iterator[Server]:
    routes: Any = {
        "/": '<a href="/vault">Vault</a>',
        "/vault": VAULT,
        "/try": lambda request: Response(200 if request.headers["Code"] == CODE else 204),
    }
    with Server(routes) as server:
        yield server


def scenario_steps(shell: Shell) -> list[str]:
    return [
        step["record"]["description"] for step in shell.steps() if step["decision"]["source"] == "scenario"
    ]


def test_a_bug_behind_a_secret_code_is_found_only_from_the_scenario(shell: Shell, vault: Server) -> None:
    (shell.folder / "unlock.yaml").write_text(UNLOCK)
    explore = ["explore", vault.url, "--seed=1", "--steps=30", "--policy=rules"]
    assert shell.run(*explore, "--out=alone").returncode == 0
    assert shell.report("alone")["findings"] == []

    run = shell.run(*explore, "--out=run", "--scenario=unlock.yaml", VAULT_CODE=CODE)
    assert run.returncode == 1, run.stderr
    [finding] = shell.report()["findings"]
    assert (finding["kind"], finding["confirmed"]) == ("exception", True)
    assert [step["description"] for step in finding["steps"]][-4:] == [
        'type "[secret]" into textbox "Access code"',
        'click button "Unlock"',
        'click button "Ledger"',
        'click button "Recount"',
    ]
    written = [file.read_bytes() for file in (shell.folder / "run").rglob("*") if file.is_file()]
    assert not any(CODE.encode() in content for content in [*written, (run.stdout + run.stderr).encode()])
    [exported] = (shell.folder / "run/tests").glob("*.spec.js")
    assert 'variable("DOMGYM_SECRET_ACCESS_CODE")' in exported.read_text()

    assert "still there" in shell.run("replay", "run", VAULT_CODE=CODE).stdout
    # Without the secret, the bug must not pass as fixed.
    blind = shell.run("replay", "run")
    assert (blind.returncode, "VAULT_CODE" in blind.stderr) == (3, True)


def test_a_scenario_that_stops_is_a_warning_and_is_taken_once(shell: Shell, vault: Server) -> None:
    flows = shell.folder / "flows"
    flows.mkdir()
    (flows / "a.yaml").write_text(
        "setup: touch ran\nsteps: [{click: Vault}, {act: open it}, {click: Unlock}]"
    )
    (flows / "b.yaml").write_text("timeout: 0.3s\nsteps: [{click: Cellar}]")
    rows = f"data: [{{door: {CODE}}}, {{door: other}}]\n"
    (flows / "c.yaml").write_text(rows + UNLOCK.replace("VAULT_CODE", "door") + "  - click: Sign out\n")
    (shell.folder / "domgym.yaml").write_text("scenarios: flows\npolicy: rules\nconfirm_time: 0.01s")
    # The budget ends in the middle of the last scenario.
    first = shell.explore(vault.url, "--workers=2", steps=3)
    assert "without its `setup`" in first.stderr
    assert "step 2, act: open it: `act` needs a language model" in first.stderr
    assert 'step 1, click "Cellar": nothing is named "Cellar"' in first.stderr
    assert not (flows / "ran").exists()

    resumed = shell.run("explore", "--resume", "--out=run", "--steps=9")
    begun = ["open /vault", f'type "{CODE}" into textbox "Access code"']
    whole = [*begun, 'click button "Unlock"', 'click button "Finish"']
    assert scenario_steps(shell) == ['click link "Vault"', *begun, *whole]
    # The hunt's guards hold for a scenario's steps too.
    assert "`avoid` list" in resumed.stderr
    assert "/out" not in vault.paths
    assert len(shell.steps()) == 9


def test_the_search_returns_to_a_state_that_came_some_seconds_after_its_step(shell: Shell, serve) -> None:
    url = serve({"/": LATE})
    steps = "[{type: {into: Key, text: zq9}}, {click: Go}, {click: Done}]"
    (shell.folder / "late.yaml").write_text(f"steps: {steps}")
    shell.explore(url, "--scenario=late.yaml", "--policy=rules", "--confirm-time=0.01s", steps=80)
    assert [finding["kind"] for finding in shell.report()["findings"]] == ["exception"]
    # A password is a secret however short it is.
    assert b"zq9" not in (shell.folder / "run/run.sqlite").read_bytes()


def test_python_takes_scenarios_and_a_wrong_file_is_refused(shell: Shell, vault: Server) -> None:
    file = shell.folder / "in.yaml"
    file.write_text("steps: [{click: Vault}, {go: back}]")
    report = domgym.explore(vault.url, scenarios=[file], steps=2, policy="rules", out=shell.folder / "run")
    assert (report["decisions"]["scenario"], report["warnings"]) == (2, [])
    assert scenario_steps(shell) == ['click link "Vault"', "go back"]

    file.write_text(UNLOCK)
    assert_refused(shell.run("explore", vault.url, "--scenario=in.yaml"), 2, "in.yaml", "VAULT_CODE")
