"""A hunt skips steps by snapshots and shares replays, and still reports steps from the start page."""

from support.reports import assert_satisfies_schema
from support.shell import Shell

DEPTH = 4
# Each room opens only from the one before it, and what has been opened is kept in the browser.
ROOMS = f"""<body><script>
const room = Number(new URLSearchParams(location.search).get("room"));
const names = ["hall", "den", "loft", "shed"];
const add = (name, onclick) =>
  document.body.append(Object.assign(document.createElement("button"), {{textContent: name, onclick}}));
if (room !== Number(localStorage.room ?? 0)) document.body.append("Locked");
else if (room < {DEPTH})
  add(`Leave the ${{names[room]}}`, () => location = `/?room=${{localStorage.room = room + 1}}`);
else for (const name of ["red", "green"])
  add(name, () => {{
    localStorage.room = -1;
    document.body.textContent = "The end";
    throw Error(`no ${{name}} door`);
  }});
</script>"""


def test_a_deep_state_is_returned_to_by_snapshot_and_its_bugs_replay_from_the_start(
    shell: Shell, serve
) -> None:
    (shell.folder / "domgym.yaml").write_text("verbs: [click]")
    run = shell.explore(serve(default=ROOMS), "-v", "--policy=random", "--ignore=red", steps=15)
    assert "restores the snapshot" in run.stderr
    findings = shell.report("run")["findings"]
    assert [(finding["confirmed"], len(finding["steps"])) for finding in findings] == [(True, DEPTH + 1)]
    assert "a snapshot stands for the first" in run.stderr
    assert_satisfies_schema(shell.folder / "run")

    resumed = shell.run("explore", "--resume", "--out=run", "--steps=16")
    assert (resumed.returncode, shell.report("run")["steps"]) == (1, 16), resumed.stderr


def test_one_replay_confirms_the_findings_of_an_episode_when_time_is_short(shell: Shell, serve) -> None:
    names = ["red", "green", "blue"]
    buttons = "".join(f"<button onclick=\"throw Error('no {name}')\">{name}</button>" for name in names)
    run = shell.explore(serve({"/": buttons}), "-v", "--policy=rules", "--confirm-time=59s", steps=4)
    assert [finding["confirmed"] for finding in shell.report("run")["findings"]] == [True] * len(names)
    assert f"on the real clock: {len(names)} findings showed" in run.stderr
