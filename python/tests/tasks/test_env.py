"""`DomGym/Tasks-v1`, and the commands that take a folder of tasks."""

import json
import pickle
from pathlib import Path

import gymnasium
import pytest

import domgym
from support.apps.library import Library
from support.shell import Shell


def solve(env: domgym.TasksEnv) -> list[tuple[float, bool]]:
    steps = []
    for action in domgym.Solver(env):
        steps.append(env.step(action)[1:3])
        if steps[-1][1]:
            break
    return steps


def test_an_episode_has_fresh_values_and_pays_when_its_outcome_holds(folder: Path, library: Library) -> None:
    with gymnasium.make("domgym:DomGym/Tasks-v1", tasks=folder, split="train", **library.settings) as made:
        env, goals = made.unwrapped, []
        assert [task["name"] for task in env.tasks] == ["add", "ask"]
        for seed in (1, 2, 1):
            env.reset(seed=seed, options={"task": "add"})
            goals.append(env.view()["goal"])
        assert goals[0] == goals[2] != goals[1]
        assert solve(env) == [(0, False)] * 4 + [(1, True)]
        assert library.query("SELECT title FROM book WHERE id = 4") == [(goals[0].split('"')[1],)]
        with pytest.raises(domgym.UsageError, match="this split has no task `delete`"):
            env.reset(options={"task": "delete"})
    assert library.query("SELECT count(*) FROM book") == [(3,)]


def test_a_question_ends_with_the_first_answer(folder: Path) -> None:
    with domgym.TasksEnv(folder) as env:
        env.reset(seed=1, options={"task": "ask"})
        assert solve(env)[-1] == (1, True)
        env.reset(seed=1, options={"task": "ask"})
        env.step(env.layout.action_index("type", len(env.view()["page"]["controls"]) - 1))
        *_, terminated, _, info = env.step(env.layout.action_index("pick", 1))
        assert (terminated, info["is_success"], env.task["problem"]) == (
            True,
            False,
            "the answer is missing or wrong",
        )


def test_envs_on_one_copy_of_the_app_each_keep_their_own_data(folder: Path) -> None:
    envs = gymnasium.make_vec(
        "domgym:DomGym/Tasks-v1", num_envs=3, tasks=folder / "add.yaml", config=folder / "domgym.yaml"
    )
    with envs:
        envs.reset(seed=1)
        solvers = [domgym.Solver(env) for env in envs.envs]
        rewards = [envs.step([next(solver) for solver in solvers])[1].tolist() for _ in range(5)]
    assert rewards == [[0] * 3] * 4 + [[1] * 3]


def test_a_snapshot_remembers_what_the_episode_has_changed(folder: Path) -> None:
    with domgym.TextEnv(folder, "test") as first, domgym.TextEnv(folder, "test") as second:
        first.reset()
        listed = first.click(2)
        assert "[13 button: Delete]" in listed
        clean = first.env.snapshot()
        first.click(13)
        harmed = pickle.loads(pickle.dumps(first.env.snapshot()))
        for snapshot, reward in ((harmed, 0), (clean, 1)):
            assert second.reset(snapshot=snapshot).startswith('Goal: Delete the book "Baking Bread".')
            second.click(11)
            assert second.get_reward() == reward


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("steps: [click: Books]", "lacks a `goal` or an `outcome`"),
        ("goal: A\noutcome: {ignore: a}", "`outcome` asks for nothing"),
        ("goal: A\noutcome: {changes: {add: a, remove: b}}", "exactly one of add, change and remove"),
        ("goal: ${titel}\nfresh: {title: word}\noutcome: {answer: a}", "did you mean `title`"),
        ("goal: A\nsetup: ls\noutcome: {answer: a}", "a task runs none"),
        ("goal: A\nname: add\noutcome: {answer: a}", "two tasks named `add`"),
    ],
)
def test_a_file_that_is_no_task_is_named(folder: Path, text: str, cause: str) -> None:
    (folder / "other.yaml").write_text(text)
    with pytest.raises(domgym.UsageError, match=cause):
        domgym.TasksEnv(folder)


def test_tasks_about_data_need_it_listed(folder: Path, library: Library) -> None:
    with pytest.raises(domgym.UsageError, match=r"`app\.data` must list"):
        domgym.TasksEnv(folder, "test", library.url).reset()


@pytest.mark.long
def test_training_imitates_the_solutions_and_eval_takes_the_held_out_tasks(
    shell: Shell, folder: Path
) -> None:
    flags = ["--from=miniwob-v1", "--steps=32", "--imitation-epochs=30", "--eval-episodes=1", "--out=run"]
    trained = shell.run("train", "--tasks", str(folder), *flags)
    assert "played 6 solutions, of which 6 succeeded" in trained.stderr
    assert list(json.loads(trained.stdout)["success"]) == [str(folder)]

    def episodes(*flags: str) -> list[dict]:
        return json.loads(shell.run("eval", "--task", str(folder), "--json", *flags).stdout)["sources"][0][
            "episodes"
        ]

    learned = episodes("--model=run/model.onnx", "--split=train")
    assert [it["success"] for it in learned if it["task"] == "add"] == [True] * 3
    assert [it["task"] for it in episodes("--policy=random")] == ["delete"] * 3


def test_the_last_step_may_be_a_first_pick_on_another_page_than_the_outcomes(tmp_path: Path, serve) -> None:
    (task := tmp_path / "a.yaml").write_text("goal: Add tea.\noutcome: {page: /list, changes: {add: page}}")
    with domgym.TasksEnv(task, url=serve({"/": "<input><input>", "/list": "Empty"}), max_steps=1) as env:
        env.reset()
        assert env.step(env.layout.action_index("type", 1))[1:4] == (0, False, True)


def test_a_long_list_of_names_is_no_path(shell: Shell) -> None:
    assert "no drill" in shell.run("eval", "--task", ",".join(f"drill-{n}" for n in range(60))).stderr


def test_the_text_of_a_link_can_be_the_answer(tmp_path: Path, serve) -> None:
    (task := tmp_path / "a.yaml").write_text("goal: Who owns it?\noutcome: {answer: Ann Lee}")
    with domgym.TasksEnv(task, url=serve({"/": "<p>Owner <a href=/ann>Ann Lee</a>"})) as env:
        env.reset()
        assert solve(env) == [(0, False), (1, True)]
