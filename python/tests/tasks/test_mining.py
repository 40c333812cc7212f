"""`domgym mine`, and whether its checkers can be cheated."""

import json
import re
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
import yaml

import domgym
from support.apps.library import Library
from support.paths import COMMAND
from support.server import Response, Server
from support.shell import Shell, wait_until

GOALS = [
    'Create a book with title "${title}".',
    'Create a book with title "${title}" and shelf "${shelf}".',
    'Delete the book "${record}".',
    'In "Books", search the book list for "${search}".',
    'In "Books", sort the book list by "Title", ascending.',
    'In "Books", what is the shelf of the book "${record}"?',
    'In "Settings", set the motto to "${motto}".',
    'Set the note of the book "${record}" to "${note}".',
    'Set the shelf of the book "${record}" to "${shelf}".',
]
TODOS = """<input aria-label="New todo"
  onkeydown="if (event.key == 'Enter') save([...todos, this.value])"><ul></ul>
<script>
let todos = JSON.parse(localStorage.todos ?? '["Buy milk", "Call Ann"]');
function save(next, isKept = true) {
  todos = next;
  if (isKept) localStorage.todos = JSON.stringify(todos);
  document.querySelector("input").value = "";
  document.querySelector("ul").innerHTML = todos.map((it, at) => `<li><span>${it}</span>
    <button onclick="save(todos.toSpliced(${at}, 1))">Delete</button>
    <button onclick="save(todos.toSpliced(${at}, 1), false)">Hide</button>`).join("");
}
save(todos);
</script>"""


def read(folder: Path) -> dict[str, tuple[str, dict]]:
    """Each task's name and keys, by its goal."""
    tasks = [(file.stem, yaml.safe_load(file.read_text())) for file in folder.glob("*.yaml")]
    return {task["goal"]: (name, task) for name, task in tasks}


def id_of(text: str, name: str, after: str = "") -> int:
    return int(re.search(rf"\[(\d+)[ \w]*: {re.escape(name)}", text[text.index(after) :])[1])


@pytest.fixture(scope="module")
def mined(tmp_path_factory: pytest.TempPathFactory) -> Iterator[tuple[Path, Library]]:
    home = tmp_path_factory.mktemp("mined")
    with Library(home / "library.db") as library:
        (home / "domgym.yaml").write_text(json.dumps(library.settings))
        before = library.query("SELECT * FROM book")
        run = subprocess.run(
            [COMMAND, "mine", "--time=9m"], cwd=home, capture_output=True, text=True, check=True
        )
        assert re.match(r"Proved \d+ tasks in tasks, of which \d+ held out", run.stdout)
        assert library.query("SELECT * FROM book") == before
        yield home / "tasks", library


@pytest.mark.long
def test_every_kind_is_mined_with_a_goal_from_the_apps_labels(mined) -> None:
    tasks = read(mined[0])
    assert set(GOALS) <= set(tasks)
    kinds = {"create", "edit", "delete", "setting", "find", "filter", "sort", "chain"}
    assert {task["kind"] for _, task in tasks.values()} == kinds
    assert {task["split"] for _, task in tasks.values()} == {"train", "test"}
    assert {task["difficulty"] for _, task in tasks.values()} >= {"easy", "medium"}
    assert tasks[GOALS[2]][1]["steps"] == [
        {"click": "Books"},
        {"click": {"name": "Delete", "near": "${record}"}},
    ]


def test_the_files_are_scenarios_that_pass_and_fail_once_edited(mined, tmp_path: Path) -> None:
    folder, config = mined[0], mined[0].parent / "domgym.yaml"
    files = [folder / f"{read(folder)[goal][0]}.yaml" for goal in GOALS[2:6]]
    assert domgym.check(*files, config=config, out=tmp_path / "all")
    (wrong := tmp_path / "wrong.yaml").write_text(files[0].read_text().replace('near: "${record}"', "nth: 3"))
    assert "to remove a row" in domgym.check(wrong, config=config, out=tmp_path / "wrong").summary


def test_each_solution_ends_its_episode_with_success(mined, tmp_path: Path) -> None:
    with domgym.TasksEnv(mined[0], "all", **mined[1].settings) as env:
        assert domgym.datasets.record_solutions(env, tmp_path) == len(env.tasks)


def test_no_wrong_outcome_passes_and_other_ways_do(mined) -> None:
    names = {goal: name for goal, (name, _) in read(mined[0]).items()}
    env = domgym.TextEnv(mined[0], "all", **mined[1].settings)

    def reward(goal: str, *deeds: tuple) -> float | None:
        """Each deed is a link of the list, or `None` for the goal's record, and the fields to set."""
        page = env.reset(names[goal], seed=1)
        quoted = re.findall(r'"([^"]+)"', page.partition("\n")[0])
        books = id_of(page, "Books")
        for link, fields in deeds:
            listed = env.click(books)
            if fields == "Delete":
                env.click(id_of(listed, "Delete", after=link or quoted[0]))
                continue
            other = next(it for it in ("Baking Bread", "Winter Gardens") if it != quoted[0])
            form = env.click(id_of(listed, {None: quoted[0], "other": other}.get(link, link)))
            for name, text in fields.items():
                (env.select if name == "Shelf" else env.type)(id_of(form, name), text.format(quoted[-1]))
            env.click(id_of(form, "Create" if link == "New book" else "Save"))
        return env.get_reward()

    create, delete, edit = GOALS[0], GOALS[2], GOALS[7]
    right, new = (None, {"Note": "{}"}), ("New book", {"Title": "{}"})
    with env:
        assert [reward(edit, right), reward(edit, (None, {"Note": "typo"}), right), reward(create, new)] == [
            1
        ] * 3
        assert reward(edit, ("other", {}), right) == reward(delete, (None, "Delete")) == 1
        cheats = [
            (edit,),
            (edit, (None, {"Note": "{}x"})),
            (edit, (None, {"Title": "{}"})),
            (edit, (None, {"Note": "{}", "Shelf": "Kitchen"})),
            (edit, ("other", {"Note": "{}"})),
            (edit, right, ("other", {"Note": "{}"})),
            (edit, right, (None, {"Note": ""})),
            (edit, right, ("Winter Gardens", "Delete")),
            (create, new, new),
            (create, ("New book", {"Title": "{}", "Note": "more"})),
            (create, ("New book", {"Title": "other", "Note": "{}"})),
            (create, ("Baking Bread", {"Title": "{}"})),
            (delete, ("Winter Gardens", "Delete")),
            (delete, (None, "Delete"), ("Winter Gardens", "Delete")),
            (delete, (None, {"Title": "gone"})),
            (GOALS[3],),
            (GOALS[4],),
            (GOALS[5],),
        ]
        assert [cheat for cheat in cheats if reward(*cheat) != 0] == []


def test_without_data_only_what_outlasts_a_reload_counts(shell: Shell, serve) -> None:
    url = serve({"/": TODOS})
    assert "see only pages" in shell.run("mine", url).stdout
    tasks = read(folder := shell.folder / "tasks")
    assert sorted(tasks) == ['Create the todo "${new_todo}".', 'Delete "${record}".']
    with domgym.TextEnv(folder, "all", url) as env:
        for button, reward in (("Delete", 1), ("Hide", 0)):
            goal, _, page = env.reset(tasks['Delete "${record}".'][0]).partition("\n")
            env.click(id_of(page, button, after=goal.split('"')[1]))
            assert env.get_reward() == reward
    with domgym.TasksEnv(folder, "all", url) as env:
        assert domgym.datasets.record_solutions(env, shell.folder / "episodes") == 2


def test_a_model_may_reword_a_goal_but_not_its_values(shell: Shell, serve) -> None:
    def reword(request) -> Response:
        goal = 'Get rid of "${record}".' if b"Delete" in request.body else 'Add "milk".'
        call = {"type": "function", "function": {"name": "reword", "arguments": json.dumps({"goal": goal})}}
        return Response(
            200,
            json.dumps({"choices": [{"message": {"tool_calls": [call]}}]}),
            content_type="application/json",
        )

    with Server(default=reword) as model:
        (shell.folder / "domgym.yaml").write_text(
            json.dumps({"models": {"endpoint": model.url, "reword": {"model": "any"}}})
        )
        assert shell.run("mine", serve({"/": TODOS})).returncode == 0
    assert sorted(read(shell.folder / "tasks")) == [
        'Create the todo "${new_todo}".',
        'Get rid of "${record}".',
    ]


def test_it_reads_an_earlier_run_and_keeps_what_it_has_at_ctrl_c(
    shell: Shell, library: Library, signals_work
) -> None:
    (shell.folder / "domgym.yaml").write_text(json.dumps(library.settings | {"experiments": False}))
    shell.explore(library.url, steps=10)
    library.requests.clear()
    process = shell.start("mine", "--from=run")
    wait_until(lambda: sum(request.command == "POST" for request in library.requests) > 20)
    process.send_signal(signal.SIGINT)
    run = shell.finish(process)
    assert (run.returncode, run.stdout.startswith("Proved")) == (3, True)
    assert read(shell.folder / "tasks")
    assert library.query("SELECT count(*) FROM book") == [(3,)]


def test_what_cannot_be_mined_is_refused(shell: Shell, serve, silent_url: str) -> None:
    assert "nothing answers" in shell.run("mine", silent_url).stderr
    assert not (shell.folder / "tasks").exists()
    empty = shell.run("mine", url := serve({"/": "<p>Nothing to do"}))
    assert (empty.returncode, "no task could be proven" in empty.stderr) == (3, True)
    (shell.folder / "tasks" / "mine.yaml").write_text("kept")
    assert "overwrites nothing" in shell.run("mine", url).stderr
