"""The environments, as a Gymnasium user meets them."""

import pickle
import re
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import domgym
from domgym import layout
from support.actions import find
from support.processes import descendants


@pytest.fixture(params=["Explore-v0", "MiniWoB-v0", "Explore-v1", "MiniWoB-v1"])
def make(request, notes_url):
    """Makes an env by its id."""
    settings = (
        {"url": notes_url, "max_steps": 12} if "Explore" in request.param else {"task": "click-checkboxes"}
    )
    return lambda: gymnasium.make(f"domgym:DomGym/{request.param}", **settings)


def wander(env, seed, steps=30):
    """All that the env returns during random valid actions, resets included."""
    env.action_space.seed(0)
    trace = [env.reset(seed=seed)]
    for _ in range(steps):
        trace.append(env.step(env.action_space.sample(trace[-1][-1]["action_mask"])))
        if trace[-1][2] or trace[-1][3]:
            trace.append(env.reset())
    return trace


def test_check_env_passes_without_a_warning(make):
    with make() as env, warnings.catch_warnings(action="error"):
        check_env(env.unwrapped)


def test_the_same_seed_and_actions_give_the_same_observations(make):
    with make() as env, make() as twin:
        first = wander(env, seed=7)
        assert all(result[0] in env.observation_space for result in first)
        assert data_equivalence(first, wander(twin, seed=7), exact=True)
        assert data_equivalence(first, wander(env, seed=7), exact=True)
        assert not data_equivalence(first, wander(env, seed=8), exact=True)


def test_envs_that_are_never_seeded_differ():
    def goals():
        with domgym.MiniWoBEnv("login-user") as env:
            return [(env.reset(), env.view()["goal"])[1] for _ in range(3)]

    assert goals() != goals()


def test_a_step_reports_its_reward_outcome_and_signals(notes_url):
    with domgym.ExploreEnv(notes_url.removeprefix("http://"), max_steps=3) as env:
        _, info = env.reset(seed=1)
        assert info["action_mask"].dtype == np.int8
        assert np.array_equal(info["action_mask"], env.action_masks())

        _, reward, _, _, info = env.step(find(env, 'click button "Surprise"'))
        assert (info["outcome"], info["signals"]) == ("changed", ())
        assert info["reward_parts"]["new_code"] > 0
        assert reward == pytest.approx(sum(info["reward_parts"].values()))
        assert "Remove lucky" in env.view()["page"]["text"]

        *_, info = env.step(find(env, 'click button "Break"'))
        assert [signal["kind"] for signal in info["signals"]] == ["exception"]
        assert info["reward_parts"]["new_finding"] > 0

        _, _, terminated, truncated, info = env.step(env.action_space.n - 1)
        assert (info["outcome"], terminated, truncated) == ("blocked", False, True)
        assert "is_success" not in info
        assert env.totals()["functions"] > 0
        assert env.screenshot().startswith(b"\x89PNG")


def test_login_user_is_solved_through_the_flat_action_space():
    with domgym.MiniWoBEnv("login-user") as env:
        for seed in range(5):
            env.reset(seed=seed)
            texts = re.findall(r'"([^"]*)"', env.view()["goal"])
            for slot, text in enumerate(texts):
                assert env.step(layout.action_index("type", slot))[4]["outcome"] == "pending"
                assert "is_success" not in env.step(find(env, f'type "{text}" into'))[4]
            _, reward, terminated, _, info = env.step(find(env, 'click button "Login"'))
            assert (reward, terminated, info["is_success"]) == (1, True, True)


def test_choose_list_is_solved_through_the_flat_action_space():
    with domgym.MiniWoBEnv("choose-list") as env:
        for seed in range(5):
            env.reset(seed=seed)
            wanted = re.match(r"Select (.*) from the list", env.view()["goal"])[1]
            env.step(find(env, "select in"))
            env.step(find(env, f'select "{wanted}" in'))
            _, reward, terminated, _, info = env.step(find(env, 'click button "Submit"'))
            assert (reward, terminated, info["is_success"]) == (1, True, True)


def test_a_task_that_is_failed_or_runs_out_of_steps_is_no_success():
    with domgym.MiniWoBEnv("login-user", max_steps=2) as env:
        env.reset(seed=0)
        _, reward, terminated, _, info = env.step(find(env, 'click button "Login"'))
        assert (reward, terminated, info["is_success"]) == (-1, True, False)

        env.reset()
        env.step(layout.action_index("wait"))
        _, _, terminated, truncated, info = env.step(layout.action_index("wait"))
        assert (terminated, truncated, info["is_success"]) == (False, True, False)


def test_settings_are_laid_over_the_defaults(tmp_path):
    defaults = domgym.MiniWoBEnv("click-button").config
    env = domgym.MiniWoBEnv("click-button", slots=np.int64(8), reward={"repeat": -0.5}, browser=tmp_path)
    changes = {"slots": 8, "reward": defaults["reward"] | {"repeat": -0.5}, "browser": str(tmp_path)}
    assert env.config == defaults | changes
    assert env.observation_space["elements"].shape == (8, len(layout.ELEMENT_COLUMNS))
    assert env.action_space.n == layout.action_count(8)


def test_an_env_pickles_as_its_settings(make):
    with make() as env:
        first = env.reset(seed=3)
        running = descendants()
        with pickle.loads(pickle.dumps(env.unwrapped)) as copy:
            assert descendants() <= running
            assert (copy.config, copy.spec) == (env.unwrapped.config, env.unwrapped.spec)
            assert data_equivalence(copy.reset(seed=3), first, exact=True)
