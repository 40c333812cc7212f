"""Several people, shared flows, and the steps for the rest of the actions."""

import pytest

from support.scenarios import check, verdicts
from support.server import Response
from support.shell import assert_refused

CONTROLS = """<label><input type=checkbox checked onchange="did('news ' + checked)">News</label>
<label><input type=checkbox onchange="did('terms ' + checked)">Terms</label>
<label>Note <input value=old oninput="did('note [' + value + ']')"></label>
<button ondblclick="did('twice')" oncontextmenu="did('menu'); return false">Row</button>
<div draggable=true>Card</div><button ondragover="return false" ondrop="did('dropped')">Done</button>
<button class=icon onclick="did('first')"></button>
<button class=icon data-id=2 onclick="did('second')"></button>
<p id=log></p><div style="height: 3000px"></div><script>
const did = what => log.append(what + '. ');
onkeydown = event => { if (event.ctrlKey && event.key == 'k') did('chord') };
addEventListener('scroll', () => did('scrolled'), {once: true});
</script>"""
BOARD = """<label>Draft <input></label><button onclick="fetch('/post', {method: 'POST'})">Post</button>
<p id=posts></p>
<script>setInterval(async () => posts.textContent = await (await fetch('/posts')).text(), 200)</script>"""


def test_each_action_has_a_step(shell, serve):
    steps = """steps:
      - check: News
      - check: Terms
      - uncheck: News
      - see: {value: old, in: Note}
      - clear: Note
      - double_click: Row
      - right_click: Row
      - drag: {from: Card, to: Done}
      - click: {css: ".icon[data-id='2']"}
      - press: Control+k
      - scroll: down
      - see: terms true. news false. note []. twice. menu. dropped. second. chord. scrolled
    """
    brief = "timeout: 300ms\nsteps: "
    failing = ["[click: {css: .icon}]", "[see: {value: new, in: Note}]"]
    report = check(shell, serve({"/": CONTROLS}), steps, *(brief + it for it in failing))
    assert verdicts(report) == ["passed", "failed", "failed"], report["stdout"]


def test_a_check_of_the_page_alone_passes_only_as_such(shell, serve):
    scenario = "steps: [capture: {note: {field: Note}}]\nchecks: [{matches: [note, '^o'], page_only: %s}]"
    report = check(shell, serve({"/": CONTROLS}), scenario % "true", scenario % "false")
    assert [(it["verdict"], it["page_only"]) for it in report["scenarios"]] == [
        ("passed", True),
        ("unverified", False),
    ]


def test_people_stay_open_side_by_side(shell, serve):
    posts = []
    url = serve(
        {
            "/": lambda request: f"<h1>{request.headers['Cookie'] or 'Nobody'}</h1>{BOARD}",
            "/post": lambda request: posts.append(request.headers["Cookie"]) or "",
            "/posts": lambda _: Response(200, f"Posted by {posts}"),
        }
    )
    (shell.folder / "domgym.yaml").write_text(
        "cookies: {who: owner}\nroles: {clerk: {cookies: {who: clerk}}}"
    )
    steps = """steps:
      - type: {into: Draft, text: unsent}
      - as: guest
      - see: Nobody
      - as: clerk
      - click: Post
      - as: main
      - see: Posted by
      - see: {value: unsent, in: Draft}
      - click: Post
    """
    report = check(shell, url, steps)
    assert (verdicts(report), posts) == (["passed"], ["who=clerk", "who=owner"]), report["stdout"]
    (shell.folder / "0.yaml").write_text("steps: [as: clerc]")
    assert_refused(shell.run("check", "0.yaml", f"--url={url}"), 2, "clerc")


def test_a_flow_takes_values_and_is_no_scenario(shell, serve):
    (shell.folder / "all/parts").mkdir(parents=True)
    (shell.folder / "all/parts/note.yaml").write_text(
        'flow: [type: {into: Note, text: "${text}"}, see: "[${text}]"]'
    )
    (shell.folder / "all/a.yaml").write_text(
        'variables: {x: tea}\nsteps: [use: {flow: parts/note.yaml, with: {text: "hot ${x}"}}, see: hot tea]'
    )
    run = shell.run("check", "all", f"--url={serve({'/': CONTROLS})}")
    assert (run.returncode, "\n1 passed (page only)\n" in run.stdout) == (0, True), run.stderr


@pytest.mark.parametrize(
    ("flow", "words"), [("flow: [use: b.yaml]", "uses itself"), ("flow: [clik: A]", "clik")]
)
def test_a_wrong_flow_is_named(shell, silent_url, flow, words):
    (shell.folder / "a.yaml").write_text("steps: [use: b.yaml]")
    (shell.folder / "b.yaml").write_text(flow)
    assert_refused(shell.run("check", "a.yaml", f"--url={silent_url}"), 2, "b.yaml", words)
