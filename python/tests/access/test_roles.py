"""`roles`: what a role may not see or change, and the `access` findings when it can."""

import html
import json
from urllib.parse import parse_qsl

import pytest

from domgym import generator
from support.reports import all_bytes, playwright
from support.server import Response, Server, page
from support.shell import assert_refused

SESSIONS = {"boss": "boss-session-7f3a91c2", "clerk": "clerk-session-40be66d1"}
CSRF = {"boss": "Boss+csrf/51d0c8e7==", "clerk": "Clerk+csrf/9a2f77b3=="}
BEARERS = {"boss": "boss-bearer-c41e09aa", "clerk": "clerk-bearer-6d83f5e0"}
API_KEY = "payroll-key-90c4e1f7"
SALARIES = ["Ann Lee earns 5200", "Bob Ray earns 4100", "Cy Doe earns 3900"]
LOGIN = "<form><input aria-label=Name><input type=password aria-label=Password><button>Log in</button>"


def user_of(request):
    return next((user for user, key in SESSIONS.items() if key in request.headers.get("Cookie", "")), None)


def listed(texts):
    return "<ul>" + "".join(f"<li>{html.escape(text)}</li>" for text in texts) + "</ul>"


def configure(shell, url, **clerk):
    roles = {"clerk": {"cookies": {"session": SESSIONS["clerk"]}, **clerk}}
    settings = {"url": url, "cookies": {"session": SESSIONS["boss"]}, "roles": roles}
    (shell.folder / "domgym.yaml").write_text(json.dumps(settings))


def actions(finding):
    return [step["description"] for step in finding["steps"]]


class Notes:
    """A form with a CSRF token, which only the boss is offered. A guarded app also checks who sends it."""

    def __init__(self, is_guarded):
        self.is_guarded, self.notes = is_guarded, ["First note", "Second note"]

    def __call__(self, request):
        user = user_of(request)
        if request.command == "POST":
            sent = dict(parse_qsl(request.body.decode()))
            if sent.get("csrf_token") != CSRF[user]:
                return page("Bad token", 403)
            if user == "boss" or not self.is_guarded:
                self.notes.append(sent.get("note", ""))
            return Response(303, location="/")
        token = f"<input type=hidden name=csrf_token value='{CSRF[user]}'>"
        form = f"<form method=post>{token}<input name=note aria-label=Note><button>Save</button></form>"
        return f"<meta name=csrf-token content='{CSRF[user]}'>{form * (user == 'boss')}{listed(self.notes)}"


@pytest.mark.parametrize("is_guarded", [False, True])
def test_a_write_is_repeated_with_the_roles_own_tokens(shell, is_guarded):
    with Server({"/": Notes(is_guarded)}) as server:
        configure(shell, server.url, may_not_change=["POST /"])
        shell.explore(server.url, steps=150)
    writes = [it for it in server.requests if it.command == "POST" and user_of(it) == "clerk"]
    assert {dict(parse_qsl(it.body.decode()))["csrf_token"] for it in writes} == {CSRF["clerk"]}
    assert not any(SESSIONS["boss"] in str(it.headers) for it in writes)
    findings = [it for it in shell.report()["findings"] if it["kind"] == "access"]
    assert [(it["place"], it["confirmed"]) for it in findings] == [("POST /", True)] * (not is_guarded)
    stored = all_bytes(shell.folder / "run")
    assert not any(secret.encode() in stored for secret in SESSIONS.values())


def test_a_scripts_read_is_repeated_with_the_roles_own_bearer_and_a_fix_is_seen(shell):
    def start(request):
        user = user_of(request)
        return f"""<h1>Payroll</h1><p id=out></p><script>
            const headers = {{Authorization: "Bearer {BEARERS[user]}"}};
            fetch("{"/api/pay" if user == "boss" else "/api/me"}", {{headers}})
              .then(answer => answer.text()).then(text => out.textContent = text.length)</script>"""

    def pay(request):
        is_allowed = request.headers["Authorization"].removeprefix("Bearer ") in allowed
        rows = [{"api_key": API_KEY, "line": line} for line in SALARIES if is_allowed]
        return Response(200, json.dumps({"order": "by name, ascending", "rows": rows}))

    allowed = set(BEARERS.values())
    with Server({"/": start, "/api/pay": pay, "/api/me": Response(200, "{}")}) as server:
        configure(shell, server.url, may_not_see=["GET /api/pay"])
        assert shell.explore(server.url).returncode == 1
        [finding] = shell.report()["findings"]
        assert (finding["kind"], finding["place"]) == ("access", "GET /api/pay")
        assert actions(finding) == ["request /api/pay", "go on as clerk", "request /api/pay"]
        stored = all_bytes(shell.folder / "run")
        assert [secret for secret in [API_KEY, *BEARERS.values()] if secret.encode() in stored] == []
        [(_, _, error)] = playwright(shell.folder / "run/tests", shell.folder / "faulty")
        assert f"the bug is still there\nExpected: {finding['comparison']['expected']}" in error
        allowed.remove(BEARERS["clerk"])
        reset = shell.folder / "was-reset"
        [(_, _, error)] = playwright(
            shell.folder / "run/tests", shell.folder / "fixed", DOMGYM_RESET=f"touch '{reset}'"
        )
        assert (error, reset.exists()) == ("", True)


def test_a_role_that_is_refused_in_any_way_gives_no_finding(shell):
    refusals = {
        "/pay/forbidden": page("<h1>No</h1><script>null.x</script>", 403),
        "/pay/missing": page("<h1>Not found</h1>", 404),
        "/pay/login": Response(303, location="/login"),
        "/pay/denied": page("<h1>Salaries</h1><p>You do not have permission to see Salaries.</p>"),
        "/pay/shell": page("<h1>Pay</h1><p>What each of us is paid in a month</p><ul></ul>"),
    }

    def pay(request):
        content = f"<h1>Salaries</h1><p>What each of us is paid in a month</p>{listed(SALARIES)}"
        return content if user_of(request) == "boss" else refusals[request.route]

    def start(request):
        links = "".join(f"<a href={path}>{path[5:]}</a> " for path in refusals)
        return f"<h1>Home</h1>{links * (user_of(request) == 'boss')}"

    with Server({"/": start, "/login": LOGIN} | dict.fromkeys(refusals, pay)) as server:
        configure(shell, server.url, may_not_see=["/pay/*", "salaries", "/typo"])
        run = shell.explore(server.url, steps=150)
    assert {it.route for it in server.requests if user_of(it) == "clerk"} >= set(refusals)
    assert (run.returncode, shell.report()["findings"]) == (0, [])
    [untested] = [it for it in shell.report()["warnings"] if "not tested" in it]
    assert '"/typo" in roles.clerk.may_not_see' in untested
    assert "matched nothing" in untested


def test_a_guest_has_nothing_of_the_main_user_and_may_be_shown_a_text(shell):
    team = "<meta charset=utf-8>" + listed(["Анна Иванова", "Zoë Ray"])
    with Server({"/": "<a href=/team>Team</a>", "/team": team}) as server:
        roles = {"guest": {"may_not_see": ["Иван", "zoe\u0308  RAY"]}}
        settings = {
            "url": server.url,
            "headers": {"X-Key": "boss-key"},
            "cookies": {"a": "b"},
            "roles": roles,
        }
        (shell.folder / "domgym.yaml").write_text(json.dumps(settings))
        assert shell.explore(server.url, steps=5).returncode == 1
    [finding] = shell.report()["findings"]
    assert actions(finding) == ["go on as guest", "open /team"]
    assert "RAY" in finding["comparison"]["expected"]
    assert {("X-Key" in it.headers, "Cookie" in it.headers) for it in server.requests if it.route == "/"} == {
        (True, True),
        (False, False),
    }


def test_a_role_whose_login_fails_ends_the_run(shell):
    with Server({"/": lambda request: "<button>Go</button>" if user_of(request) else LOGIN}) as server:
        configure(shell, server.url, cookies={"session": "stale"})
        run = shell.explore(server.url)
    assert run.returncode == 3
    assert "the login failed: as the role clerk" in run.stderr


@pytest.mark.parametrize(
    ("role", "cause"),
    [
        ({"may_not_change": ["api/orders"]}, "is not a request such as"),
        ({"may_not_change": ["GET /a"]}, 'roles.clerk.may_not_change: "GET /a" is no write'),
        ({"may_not_see": ["POST /a"]}, 'roles.clerk.may_not_see: "POST /a" is no GET'),
        ({"may_not_see": ["GET admin"]}, "is not a request such as"),
        ({"may_not_see": [" "]}, "it is empty"),
        ({"may_not_read": []}, "may_not_read"),
        ({"headers": {"A": "${DOMGYM_UNSET}"}}, "roles.clerk: the environment variable DOMGYM_UNSET"),
    ],
)
def test_bad_settings_are_named(shell, role, cause):
    with Server() as server:
        configure(shell, server.url, **role)
        assert_refused(shell.explore(server.url), 2, cause)


@pytest.mark.long
@pytest.mark.parametrize(
    ("style", "fault"), [("server-rendered", "access/list"), ("single-page", "access/request")]
)
def test_a_generated_apps_fault_is_confirmed(shell, style, fault):
    app = generator.plan(1, style=style, faults=[fault])
    with generator.serving(app, data=shell.folder / "app.db") as url:
        settings = {"url": url, "app": {"data": ["app.db"]}, **generator.settings(app)}
        (shell.folder / "domgym.yaml").write_text(json.dumps(settings))
        shell.explore(url, steps=150)
    assert {(it["kind"], it["confirmed"]) for it in shell.report()["findings"]} == {("access", True)}
