"""A researcher's own problem: goal, reward, ending, weights, verbs and named columns."""

import pickle
import threading

import gymnasium
import numpy as np
import pytest

import domgym
from domgym import layout
from support.actions import find

EXPLORE = "domgym:DomGym/Explore-v0"
WAIT = layout.action_index("wait")


class AddNote(domgym.Task):
    def start(self, page, random):
        self.word = random.choice(["milk", "bread", "salt", "tea", "rice", "茶叶"])
        return f'Add the note "{self.word}".'

    def judge(self, page):
        if "Remove" not in page["text"]:
            return domgym.Progress(reward=-0.25)
        right = f"Remove {self.word}" in page["text"]
        return domgym.Progress(reward=float(right), success=right)


class Answers(domgym.Task):
    def __init__(self, *answers):
        self.answers = list(answers)

    def judge(self, page):
        if isinstance(answer := self.answers.pop(0), Exception):
            raise answer
        return answer


def test_a_task_sets_the_goal_the_reward_and_the_ending(notes_url):
    with gymnasium.make(EXPLORE, url=notes_url, task=AddNote(), reward={"task": 2}) as wrapped:
        env = wrapped.unwrapped
        wrapped.reset(seed=3)
        word = env.task.word
        assert env.view()["goal"] == f'Add the note "{word}".'
        assert wrapped.step(find(env, "type into"))[1] == -0.5
        assert wrapped.step(find(env, f'type "{word}" into'))[1:4] == (-0.5, False, False)
        *_, reward, terminated, _, info = wrapped.step(find(env, 'click button "Add"'))
        assert (reward, terminated, info["is_success"]) == (2, True, True)

        wrapped.reset()
        *_, reward, terminated, _, info = wrapped.step(find(env, 'click button "Surprise"'))
        assert (reward, terminated, info["is_success"]) == (0, True, False)


def test_goals_follow_from_the_seed_in_a_vector_env_and_a_copy(notes_url):
    with gymnasium.make_vec(EXPLORE, 2, url=notes_url, task=AddNote()) as envs:
        envs.reset(seed=[1, 2])
        goals = [view["goal"] for view in envs.call("view")]
        assert goals[0] != goals[1]
        assert goals == [f'Add the note "{task.word}".' for task in envs.get_attr("task")]
        assert envs.step([WAIT, WAIT])[1].tolist() == [-0.25, -0.25]
        with pickle.loads(pickle.dumps(envs.envs[0])) as copy:
            copy.reset(seed=2)
            assert copy.view()["goal"] == goals[1]


def test_a_task_may_change_its_goal_and_its_faults_reach_the_caller(notes_url):
    faults = [KeyError("mine"), 1.0, domgym.Progress(reward=float("nan")), domgym.Progress(success="yes")]
    with domgym.ExploreEnv(notes_url, Answers(domgym.Progress(goal="Go on"), *faults)) as env:
        env.reset(seed=1)
        env.step(WAIT)
        assert env.view()["goal"] == "Go on"
        with pytest.raises(KeyError, match="mine"):
            env.step(WAIT)
        for _ in faults[1:]:
            env.reset()
            with pytest.raises(domgym.UsageError, match=r"Answers\.judge returned"):
                env.step(WAIT)


def test_a_tasks_exception_is_no_invalid_row_of_a_vector_env(notes_url):
    tasks = [Answers(domgym.Progress(reward=3)), Answers(KeyError("mine"))]
    with gymnasium.make_vec(EXPLORE, 2, url=notes_url, task=tasks) as envs:
        envs.reset(seed=1)
        with pytest.raises(KeyError, match="mine"):
            envs.step([WAIT, WAIT])
        assert envs.recv()[1].tolist() == [3]


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (AddNote, "an instance"),
        ("click-button", "MiniWoB-v1"),
        (Answers(threading.Lock()), "cannot be copied"),
    ],
)
def test_a_wrong_task_is_named(task, message):
    with pytest.raises(domgym.UsageError, match=message):
        domgym.ExploreEnv("127.0.0.1:8000", task)


def test_verbs_and_named_columns(notes_url):
    with domgym.ExploreEnv(notes_url, verbs=["click"]) as env:
        observation, info = env.reset(seed=1)
        verbs = {env.describe(action).split()[0] for action in np.flatnonzero(info["action_mask"])}
        assert verbs == {"wait", "click"}
        view = env.view()
    roles = [view["page"]["controls"][slot["item"]["control"]]["role"] for slot in view["slots"]]
    columns = layout.columns("elements", "role")
    marked = observation["elements"][: len(roles), columns].argmax(axis=1)
    assert [layout.ELEMENT_COLUMNS[columns[index]] for index in marked] == [f"role.{role}" for role in roles]
    with pytest.raises(domgym.UsageError, match=r"no column 'rol'\n.*role"):
        layout.columns("elements", "rol")


def test_the_readable_twin_has_the_keys_that_its_types_declare(notes_url):
    with domgym.ExploreEnv(notes_url) as env:
        env.reset(seed=1)
        env.step(find(env, "type into"))
        view = env.view()
        assert env.last_action() == view["history"][0]
    for value, declared in [
        (view, domgym.views.View),
        (view["page"], domgym.views.Page),
        (view["page"]["controls"][0], domgym.views.Control),
        (view["slots"][0], domgym.views.Slot),
        (view["history"][0], domgym.views.Record),
    ]:
        assert declared.__required_keys__ <= value.keys() <= declared.__annotations__.keys()
