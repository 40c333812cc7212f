"""A scenario does not pass on a broken app, and is played as the user that it says."""

import json

from support.apps.checkout import Checkout
from support.scenarios import check, verdicts
from support.shell import Shell

BROKEN = """<button onclick="fetch('/pay?status=500&slow=0.5', {method: 'POST'})">
  Delete</button>
  <button onclick="null.save()">Save</button>
  <button onclick="document.body.append('NaN €')">Add</button>
  <button onclick="fetch('/pay', {method: 'POST'})">Pay</button><script>noise()</script>"""
DIALOGS = """<button onclick="failed.showModal()">Save</button>
  <button onclick="form.showModal()">Edit</button>
  <button onclick="saved.showModal()">Send</button><a href=/next>Next</a>
  <dialog id=failed role=alertdialog>The bank is away<button onclick="failed.close()">Close</button></dialog>
  <dialog id=form><label>Note <input></label><button onclick="form.close()">Close</button></dialog>
  <dialog id=saved>Sent<button onclick="saved.close()">Close</button></dialog>"""


def test_a_failure_of_the_app_fails_its_step_unless_it_is_expected(shell: Shell, checkout: Checkout) -> None:
    checkout.html = BROKEN
    (shell.folder / "domgym.yaml").write_text("invariants: {never: NaN}")
    report = check(
        shell,
        checkout.url,
        "steps: [{click: Delete}, {see: Save}, {click: Pay}]",
        "steps: [{click: Delete, expected_errors: 500}, {click: Save}]",
        "steps: {click: Add}",
        "expected_errors: [server-error, invariant]\nsteps: [{click: Delete}, {click: Add}]",
    )
    assert verdicts(report) == ["failed", "failed", "failed", "passed"], report["stdout"]
    refused, thrown, broken, expected = report["scenarios"]
    assert refused["message"].startswith('step 1, click "Delete": the app failed (server-error')
    assert [step["state"] for step in refused["steps"]][::2] == ["failed", "not_reached"]
    assert "500" in report["pieces"][refused["evidence"][0]]["raw"]
    assert thrown["message"].startswith('step 2, click "Save": the app failed (exception')
    assert "(invariant" in broken["message"]
    assert ["noise is not defined" in warning for warning in expected["warnings"]] == [True]


def test_only_a_step_closes_an_error_or_a_filled_form(shell: Shell, checkout: Checkout) -> None:
    checkout.html = DIALOGS
    report = check(
        shell,
        checkout.url,
        "steps: [{click: Save}, {click: Next, timeout: 1s}]",
        "steps: [{click: Edit}, {type: {into: Note, text: a}}, {click: Next, timeout: 1s}]",
        "steps: [{click: Save}, {click: Close}, {click: Send}, {click: Next}]",
    )
    assert verdicts(report) == ["failed", "failed", "passed"], report["stdout"]
    error, form, notice = report["scenarios"]
    assert 'covered by "The bank is away' in error["message"]
    assert error["steps"][-1]["cleared"] == form["steps"][-1]["cleared"] == []
    assert notice["warnings"][0].startswith('step 4 closed "Sent')


def test_a_guest_sends_no_login_and_no_call_takes_the_proxy(
    shell: Shell, checkout: Checkout, silent_url: str
) -> None:
    access = {"cookies": {"who": "admin-cookie"}, "headers": {"X-Key": "admin-key"}}
    (shell.folder / "domgym.yaml").write_text(
        json.dumps(access | {"http_auth": {"username": "a", "password": "b"}})
    )
    scenario = "login: false\nevidence: {status: {get: /own, of: status}}\nchecks: {equal: [status, 200]}"
    report = check(shell, checkout.url, scenario, HTTP_PROXY=silent_url, NO_PROXY="", no_proxy="")
    assert verdicts(report) == ["passed"], report["stdout"]
    assert not any("admin" in str(it.headers) or "Authorization" in it.headers for it in checkout.requests)


def test_a_scenario_that_signs_out_is_not_signed_in_again(shell: Shell, checkout: Checkout) -> None:
    checkout.html = """<main></main><script>
      const signIn = () => fetch('/session', {method: 'POST'}).then(() => go('/', 'ann'));
      const go = (path, who) => { localStorage.who = who; location = path };
      document.querySelector('main').innerHTML = localStorage.who
        ? `Dashboard <button onclick="go('/login', '')">Sign out</button>`
        : '<label>Password <input type=password></label><button onclick="signIn()">Log in</button>';
    </script>"""
    steps = [{"type": {"into": "Password", "text": "password-of-ann"}}, {"click": "Log in"}]
    (shell.folder / "domgym.yaml").write_text(json.dumps({"login": {"url": "/login", "steps": steps}}))
    report = check(shell, checkout.url, "steps: [{click: Sign out}, {open: /}, {not_see: Dashboard}]")
    assert (verdicts(report), checkout.posts()) == (["passed"], 1), report["stdout"]
