"""Logins and scenarios share their steps, and `-v` says what each step did."""

from support.reports import all_bytes
from support.scenarios import check, verdicts
from support.server import Server
from support.shell import Shell, assert_refused

LOGIN = """<button onmouseover="this.nextElementSibling.hidden = false">Account</button>
<form action=/home hidden><label>Name <input name=name></label><label>PIN <input name=pin></label>
<button>Log in</button></form>"""
HOME = """<h1>Welcome</h1><script>setTimeout(() => document.body.insertAdjacentHTML("beforeend",
"<form action=/found><label>Search <input name=q></label></form>"), 3000)</script>"""
CONFIG = """login:
  url: /
  steps:
    - hover: Account
    - type: {into: Name, text: 'a${1}b'}
    - press: {key: Home, in: Name}
    - press: Delete
    - press: {key: Enter, in: PIN}
    - see: Welcome
"""
SEARCH = """steps:
  - type: {into: Search, text: '${WORD}'}
  - enter: Search
  - capture: {shown: h1}
checks: [{equal: [shown, {value: Found}]}]
"""


def test_a_login_and_a_scenario_take_each_others_steps(shell: Shell) -> None:
    (shell.folder / "domgym.yaml").write_text(CONFIG)
    (shell.folder / "search.yaml").write_text(SEARCH)
    with Server({"/": LOGIN, "/home": HOME, "/found": "<h1>Found</h1>"}) as app:
        run = shell.run("check", "search.yaml", f"--url={app.origin()}/home", "-vv", WORD="hunter22")
    sent = [request.path for request in app.requests if request.query]
    assert sent == ["/home?name=%24%7B1%7Db&pin=", "/found?q=hunter22"], run.stdout
    for line in [
        'login step 1: hover button "Account"',
        'waiting: nothing is named "Search"',
        'resolved to: type "[secret]" into textbox "Search"',
        "no source is better than the page",
    ]:
        assert line in run.stderr
    assert "hunter22" not in run.stderr


def test_a_login_step_that_no_exported_test_could_take_is_refused(shell: Shell) -> None:
    (shell.folder / "domgym.yaml").write_text("login:\n  steps:\n    - click: {name: Go, nth: 2}")
    assert_refused(shell.run("explore", "localhost:1"), 2, "line 3", "by its name alone")


def test_secrets_stay_masked_when_the_app_does_not_start(shell: Shell) -> None:
    (shell.folder / "domgym.yaml").write_text("app: {start: exit 1}")
    report = check(shell, "127.0.0.1:{port}", SEARCH, WORD="hunter22")
    assert verdicts(report) == ["unverified"]
    assert report["scenarios"][0]["steps"][0]["step"] == 'type "[secret]" into "Search"'
    assert b"hunter22" not in all_bytes(report["out"])
