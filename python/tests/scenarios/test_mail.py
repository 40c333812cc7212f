"""Mail as evidence, in hunts and in replays, and one-time codes."""

import base64
import hmac
import re
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import pytest

from support.apps.mailing import WELCOME, Mailing, free_port
from support.paths import ROOT
from support.reports import all_bytes, assert_satisfies_schema, playwright
from support.scenarios import check, verdicts
from support.server import Response
from support.shell import assert_refused, wait_until

SIGN_UP = """
fresh: {email: email}
timeout: 3s
within: 100ms
evidence:
  mail: {mail: "${email}"}
  terms: {mail: "${email}", attachment: "*.csv"}
checks:
  - equal: [mail.subject, Welcome aboard]
  - equal: [terms.price, 9.5]
steps:
  - type: {into: Email, text: "${email}"}
  - click: Sign up
"""
BY_LINK = SIGN_UP + "  - open: ${mail.link}\n  - see: You are in\n"
BY_CODE = (
    SIGN_UP
    + '  - type: {into: Verification code, text: "${mail.code}"}\n  - click: Verify\n  - see: You are in\n'
)
WITH_CODE = "<p>Your code is <b>{code}</b></p>"
BUG = "<h1>You are in</h1><button onclick=null.plan>Choose a plan</button>"


@pytest.fixture
def app(shell):
    with Mailing() as app:
        (shell.folder / "domgym.yaml").write_text(f"app: {{mail: {app.mail_port}}}")
        yield app


def assert_masked(app, folder, *outputs):
    written = all_bytes(folder) + "".join(outputs).encode()
    assert app.issued
    # Six digits may come by chance, as within a hash or a time.
    assert [it for it in app.issued if re.search(rb"(?<![\w.])%s\b" % it.encode(), written)] == []


@pytest.mark.parametrize(
    ("html", "scenario"), [(WELCOME, BY_LINK), (WITH_CODE, BY_CODE)], ids=["link", "code"]
)
def test_a_step_uses_a_late_mail_whose_secret_reaches_no_output(shell, app, html, scenario):
    app.html, app.delay = html, 0.3
    report = check(shell, app.url, scenario, scenario + "  - not_see: You are in")
    assert verdicts(report) == ["passed", "failed"]
    assert_masked(app, report["out"], report["stdout"])


def test_a_code_that_only_a_pattern_finds_is_masked(shell, app):
    app.html = "<p>The magic word: {code}</p>"
    scenario = BY_CODE.replace("evidence:", "evidence:\n  own: {mail: '*', pattern: 'word: (?P<code>.+)'}")
    report = check(shell, app.url, scenario.replace("mail.code", "own.code"))
    assert verdicts(report) == ["passed"]
    assert_masked(app, report["out"], report["stdout"])


def test_the_html_of_a_mail_stays_text(shell, app):
    app.html = "<img src=x onerror=alert(1)><p>&lt;script&gt;alert(2)&lt;/script&gt;</p>" + WELCOME
    report = check(shell, app.url, BY_LINK)
    page = (report["out"] / "report.html").read_text()
    assert verdicts(report) == ["passed"]
    assert ("&lt;script&gt;alert(2)" in page, "<script" in page, "<img src=x" in page) == (True, False, False)


def test_a_mail_that_does_not_come_is_no_pass(shell, app):
    report = check(
        shell, app.url, BY_LINK.replace('mail: "${email}"', "mail: other@example.com").replace("3s", "500ms")
    )
    assert report["exit"] == 1
    assert 'only "Welcome aboard" to ' in report["scenarios"][0]["message"]


def test_mail_evidence_needs_the_setting(shell, app):
    (shell.folder / "domgym.yaml").unlink()
    (shell.folder / "a.yaml").write_text(BY_LINK)
    assert_refused(shell.run("check", "a.yaml", f"--url={app.url}"), 2, "reads mail")


def test_a_teams_mailpit_is_read(shell, app):
    program = shutil.which("mailpit") or shutil.which(ROOT / ".cache/tools/bin/mailpit")
    if not program:
        pytest.skip("Mailpit installs with micromamba or Go, and neither is here")
    port = free_port()
    flags = [
        f"--smtp=127.0.0.1:{app.mail_port}",
        f"--listen=127.0.0.1:{port}",
        "--disable-version-check",
        "--smtp-disable-rdns",
    ]

    def listens():
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", port)),
            socket.create_connection(("127.0.0.1", app.mail_port)),
        ):
            return True

    with subprocess.Popen([program, *flags]) as mailpit:
        try:
            wait_until(listens)
            (shell.folder / "domgym.yaml").write_text(f"app: {{mail: 'http://127.0.0.1:{port}'}}")
            report = check(shell, app.url, BY_LINK, BY_LINK)
        finally:
            mailpit.terminate()
    assert verdicts(report) == ["passed", "passed"]
    assert_masked(app, report["out"])


@pytest.mark.parametrize("html", [WELCOME, WITH_CODE], ids=["link", "code"])
def test_a_hunt_finds_the_bug_behind_a_mail_and_replays_it_with_a_fresh_one(shell, app, html, tmp_path):
    app.html, app.inside, app.delay = html, BUG, 0.1
    run = shell.explore(app.url, "--no-experiments", steps=25)
    [finding] = shell.report()["findings"]
    assert (finding["kind"], finding["confirmed"]) == ("exception", True)
    assert any("from the mail" in step["description"] for step in finding["steps"])
    assert_satisfies_schema(shell.folder / "run")
    assert_masked(app, shell.folder / "run", run.stdout, run.stderr)

    config = str(shell.folder / "domgym.yaml")
    [(_, _, error)] = playwright(shell.folder / "run/tests", tmp_path / "tests", DOMGYM_CONFIG=config)
    assert "the bug is still there" in error
    app.inside = BUG.replace("null.plan", "0")
    assert shell.run("replay", "run").stdout.startswith("fixed")


@pytest.mark.parametrize(
    ("html", "kinds"),
    [
        (WELCOME, []),
        ("<p>Hello {{ user.name }}</p>" + WELCOME, ["bad-text"]),
        (WELCOME + '<a href="{origin}/help">Help</a>', ["broken-link"]),
        ('<a href="/confirm/{token}">Confirm</a>', ["broken-link"]),
    ],
    ids=["healthy", "template", "not found", "relative"],
)
def test_a_hunt_reports_what_is_wrong_in_a_mail(shell, app, html, kinds):
    app.html = html
    shell.explore(app.url, "--no-experiments", steps=12)
    assert [(it["kind"], it["confirmed"]) for it in shell.report()["findings"]] == [
        (it, True) for it in kinds
    ]
    assert_masked(app, shell.folder / "run")


def test_a_hunt_gives_a_form_the_time_that_it_demands(shell, app):
    form, join, shown = app.routes["/"], app.routes["/join"], []

    def timed(request):
        if request.command == "POST" and time.monotonic() - shown[-1] > 4:
            return join(request)
        shown.append(time.monotonic())
        return form + ("<p role=alert>Error: that was too quick.</p>" if request.command == "POST" else "")

    app.routes |= {"/": timed, "/join": timed}
    shell.explore(app.url, "--no-experiments", steps=8)
    assert any(path.startswith("/confirm/") for path in app.paths), shell.steps()


def test_a_hunt_opens_no_link_out_of_scope(shell, app):
    app.html = WELCOME.replace("{origin}", app.origin("localhost"))
    run = shell.explore(app.url, "--no-experiments", steps=12)
    assert f"a link in a mail leads to {app.origin('localhost')}" in run.stderr
    assert not any(path.startswith("/confirm") for path in app.paths)


def test_a_login_types_a_time_based_code(shell, serve):
    secret = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"

    def code(period):
        digest = hmac.digest(base64.b32decode(secret), period.to_bytes(8), "sha1")
        return f"{int.from_bytes(digest[digest[-1] & 15 :][:4]) % 2**31 % 10**6:06}"

    def verify(request):
        now = int(time.time() / 30)
        is_right = request.query["code"] in (code(now), code(now - 1))
        return Response(200, "Hello", set_cookie="in=1") if is_right else "Wrong"

    form = "<form action=/verify><label>Code <input name=code></label></form>"
    url = serve({"/": lambda request: "Members" if request.headers["Cookie"] else form, "/verify": verify})
    login = 'login: {steps: [{type: {into: Code, totp: "${SEED}"}}, {enter: Code}, {see: Hello}]}'
    (shell.folder / "domgym.yaml").write_text(login)
    report = check(shell, url, "steps: [see: Members]", SEED=secret)
    assert verdicts(report) == ["passed"]
    assert secret.encode() not in all_bytes(report["out"])
