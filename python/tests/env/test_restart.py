"""A MiniWoB++ task that restarts inside its page must equal one that was just loaded."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import domgym


def play(env, seed):
    random = np.random.default_rng(seed)
    trace = [env.reset(seed=seed), env.view()]
    for _ in range(6):
        result = env.step(random.choice(np.flatnonzero(env.action_masks())))
        trace += [result, env.view()]
        if result[2] or result[3]:
            break
    return trace


@pytest.mark.parametrize(
    "task",
    [
        "enter-text",
        "login-user-popup",
        "click-scroll-list",
        "click-tab",
        "email-inbox",
        pytest.param("social-media", id="pictures that load on hover"),
        pytest.param("scroll-text", id="a text area's default text"),
        pytest.param("guess-number", id="a field that was left invalid"),
        pytest.param("form-sequence-3", id="a jQuery plugin"),
        pytest.param("use-colorwheel", id="a library's object on an element"),
    ],
)
def test_an_episode_does_not_depend_on_those_before_it(task):
    with domgym.MiniWoBEnv(task) as env:
        fresh = play(env, seed=2)
        for other in (1, 3):
            play(env, seed=other)
            assert data_equivalence(fresh, play(env, seed=2), exact=True)
