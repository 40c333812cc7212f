"""The native vector env: Gymnasium's rules, send and recv, failures, Ctrl-C and forks."""

import gc
import multiprocessing
import pickle
import signal
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import domgym
from support.actions import find
from support.processes import assert_ended, descendants, kill, no_process_left
from support.server import Server

EXPLORE, MINIWOB = "domgym:DomGym/Explore-v0", "domgym:DomGym/MiniWoB-v0"
WAIT = domgym.layout.action_index("wait")


class SlowApp(Server):
    """An app whose link `Slow` is answered only once `released` is set, and that can be taken down."""

    def __init__(self):
        super().__init__(default=self.respond)
        self.released = threading.Event()
        self.on_slow = lambda: None
        self.down = False

    def respond(self, request):
        if self.down:
            return None
        if request.path == "/slow":
            self.on_slow()
            self.released.wait(60)
        return "<a href='/slow'>Slow</a>"


@pytest.fixture
def app():
    with SlowApp() as app:
        yield app
        app.released.set()


def wander(envs, steps=25):
    """All that `envs` returns during random valid actions."""
    random = np.random.default_rng(0)
    trace = [envs.reset(seed=5)]
    masks = trace[0][1]["action_mask"].copy()
    for _ in range(steps):
        trace.append(envs.step(np.array([random.choice(np.flatnonzero(mask)) for mask in masks])))
        *_, terminated, truncated, info = trace[-1]
        masks = info["action_mask"].copy()
        ended = terminated | truncated
        if envs.metadata["autoreset_mode"] == AutoresetMode.DISABLED and ended.any():
            observations, info = envs.reset(options={"reset_mask": ended})
            masks[ended] = info["action_mask"][ended]
            trace.append((observations, masks.copy()))
    return trace


def comparable(value):
    """Without the key that only we have, and with arrays of objects as lists."""
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items() if key.lstrip("_") != "invalid"}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        return [comparable(item) for item in value]
    return value


@pytest.mark.parametrize(
    ("name", "mode"),
    [*((MINIWOB, mode) for mode in AutoresetMode), ("DomGym/MiniWoB-v1", AutoresetMode.SAME_STEP)],
)
def test_it_returns_what_gymnasiums_own_vector_env_does(name, mode):
    settings = {"num_envs": 2, "task": "click-checkboxes", "max_steps": 4}
    theirs = gymnasium.make_vec(
        name, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **settings
    )
    with no_process_left(), gymnasium.make_vec(name, autoreset_mode=mode, **settings) as ours:
        assert isinstance(ours, domgym.BrowserVectorEnv)
        assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
        trace, expected = wander(ours), wander(theirs)
        theirs.close()
    steps = [result for result in trace if len(result) == 5]
    assert any(step[2].any() for step in steps)
    assert any(step[3].any() for step in steps)
    assert not any(step[4]["invalid"].any() for step in steps)
    assert data_equivalence(comparable(trace), comparable(expected), exact=True)


@pytest.mark.parametrize("name", [EXPLORE, "DomGym/Explore-v1"])
def test_each_env_has_its_own_page_and_answers_for_itself(name, notes_url):
    urls = [notes_url, notes_url + "about"]
    with gymnasium.make_vec(name, 3, url=urls, screenshot=True, viewport=[300, 200]) as envs:
        observations, info = envs.reset(seed=1)
        assert observations in envs.observation_space
        assert [view["page"]["url"] for view in envs.call("view")] == [*urls, notes_url]
        assert np.array_equal(envs.action_masks(), info["action_mask"])

        decided = domgym.Hybrid(seed=1).decide(envs.envs[1]).action
        *_, info = envs.step([find(envs.envs[0], 'click button "Break"'), decided, WAIT])
        assert [[signal["kind"] for signal in row] for row in info["signals"]] == [["exception"], [], []]
        assert envs.envs[2].screenshot().startswith(b"\x89PNG")

        copy = pickle.loads(pickle.dumps(envs))
        assert (copy.get_attr("config"), copy.spec) == (envs.get_attr("config"), envs.spec)


def test_worker_in_an_address_is_each_envs_number():
    envs = gymnasium.make_vec(EXPLORE, 2, url="127.0.0.1:8000/shop-{worker}")
    assert [config["url"][-6:] for config in envs.get_attr("config")] == ["shop-0", "shop-1"]


def test_a_slow_page_does_not_hold_up_the_others(app):
    with gymnasium.make_vec(EXPLORE, 2, url=app.url) as envs:
        envs.reset(seed=1)
        envs.send([find(envs.envs[0], 'click link "Slow"'), WAIT])
        for _ in range(3):
            observations, rewards, *_, info = envs.recv()
            assert (info["env_id"].tolist(), len(rewards), len(observations["page"])) == ([1], 1, 1)
            envs.send([WAIT], info["env_id"])
        with pytest.raises(domgym.UsageError, match="env 0 has not been received"):
            envs.send([WAIT], [0])
        with pytest.raises(domgym.UsageError, match="mid-step"):
            envs.envs[0].view()
        app.released.set()
        *_, info = envs.recv(2)
        assert dict(zip(info["env_id"], info["outcome"], strict=True)) == {0: "navigated", 1: "no_effect"}
        with pytest.raises(domgym.UsageError, match="wait for ever"):
            envs.recv()


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_lost_browser_is_an_invalid_step_of_its_env_alone(mode, notes_url, tmp_path):
    marked = domgym.ExploreEnv(notes_url, browser_args=[f"--test-name={tmp_path}"])
    with domgym.BrowserVectorEnv([marked, domgym.ExploreEnv(notes_url)], mode) as envs:
        first, _ = envs.reset(seed=1)
        surprise = [find(marked, 'click button "Surprise"')] * 2
        kill(descendants(marked=str(tmp_path)))
        observations, rewards, terminated, truncated, info = envs.step(surprise)
        assert (info["invalid"].tolist(), truncated.tolist()) == ([True, False], [True, False])
        assert (terminated.any(), rewards[0], rewards[1] > 0) == (False, 0, True)
        assert "browser was lost" in info["error"][0]
        last = info["final_obs"][0]["elements"] if mode == "SameStep" else observations["elements"][0]
        assert np.array_equal(last, first["elements"][0])

        for _ in range(2):
            *_, info = envs.step(surprise)
            assert not info["invalid"].any()
        assert info["outcome"].tolist() == ["changed", "changed"]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_an_app_may_be_down_for_a_while_but_not_for_good(mode, app, notes_url):
    settings = {"url": [app.url, notes_url], "autoreset_mode": mode, "max_steps": 1, "max_failures": 3}
    with gymnasium.make_vec(EXPLORE, 2, **settings) as envs:

        def invalid():
            flags = envs.step([WAIT, WAIT])[4]["invalid"]
            assert not flags[1]
            return flags[0]

        envs.reset(seed=1)
        app.down = True
        assert [invalid(), invalid()] == [False, True]
        app.down = False
        assert [invalid(), invalid()] == [mode == "SameStep", False]
        app.down = True
        with pytest.raises(domgym.AppError):
            [invalid() for _ in range(4)]
        assert envs.recv()[4]["env_id"].tolist() == [1]


@pytest.mark.usefixtures("signals_work")
def test_ctrl_c_interrupts_a_step_and_reset_gives_it_up(app):
    app.on_slow = lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    with no_process_left(), gymnasium.make_vec(EXPLORE, 2, url=app.url) as envs:
        envs.reset(seed=1)
        slow = find(envs.envs[0], 'click link "Slow"')
        with pytest.raises(KeyboardInterrupt):
            envs.step([slow, WAIT])
        envs.reset()
        assert envs.step([WAIT, WAIT])[4]["outcome"].tolist() == ["no_effect", "no_effect"]
        # Closing does not wait for a step either.
        app.on_slow = lambda: None
        envs.send([slow, slow])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_starts_its_own_browsers_and_collection_ends_ours():
    def in_child():
        with pytest.raises(domgym.UsageError, match="no episode is running"):
            held[0].step(click)
        held[0].reset(seed=1)
        assert held[0].step(click)[1].tolist() == [1, 1]
        held[0].close()

    before = descendants()
    click = [domgym.layout.action_index("click", 0)] * 2
    held = [gymnasium.make_vec(MINIWOB, 2, task="click-test")]
    assert descendants() <= before
    held[0].reset(seed=1)
    held[0].send(click)
    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    assert held[0].recv(2)[1].tolist() == [1, 1]

    browsers = descendants() - before
    held.clear()
    gc.collect()
    assert_ended(browsers)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"num_envs": 0}, "num_envs is 0"),
        ({"task": ["click-test"] * 3}, "task has 3 entries"),
        ({"task": ["click-test", "clik-test"]}, "did you mean"),
        ({"autoreset_mode": "never"}, "must be one of 'NextStep'"),
        ({"max_step": 1}, "did you mean `max_steps`"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(domgym.UsageError, match=message):
        gymnasium.make_vec(MINIWOB, **{"num_envs": 2, "task": "click-test", **settings})


def test_envs_must_be_distinct_unwrapped_and_alike():
    env = domgym.MiniWoBEnv("click-test")
    for other, message in [
        (env, "listed twice"),
        (gymnasium.make(MINIWOB, task="click-test"), "unwrapped"),
        (domgym.MiniWoBEnv("click-test", slots=8), "same `layout`, `slots`"),
    ]:
        with pytest.raises(domgym.UsageError, match=message):
            domgym.BrowserVectorEnv([env, other])


def test_a_wrong_call_is_named_and_steps_no_env():
    with gymnasium.make_vec(MINIWOB, 2, task="click-test", autoreset_mode="Disabled", max_steps=1) as envs:
        with pytest.raises(domgym.UsageError, match=r"call reset\(\) first"):
            envs.step([WAIT, WAIT])
        envs.reset(seed=1)
        for call, message in [
            (lambda: envs.step([WAIT]), "need an action each"),
            (lambda: envs.step(WAIT), "need an action each"),
            (lambda: envs.step([WAIT, 10**6]), "outside the action space"),
            (lambda: envs.step(np.zeros(2)), "an action is an integer"),
            (lambda: envs.send([WAIT, WAIT], [1, 1]), "at most once"),
            (lambda: envs.send([WAIT], [2]), "from 0 to 1"),
            (lambda: envs.send([WAIT], [-1]), "from 0 to 1"),
            (lambda: envs.recv(0), "count is 0"),
            (lambda: envs.reset(seed=[1]), "2 of them"),
            (lambda: envs.reset(options={"reset_mask": [0, 1]}), "2 booleans"),
        ]:
            with pytest.raises(domgym.UsageError, match=message):
                call()
        assert envs.step([WAIT, WAIT])[3].all()
        with pytest.raises(domgym.UsageError, match="env 0 has no episode running"):
            envs.step([WAIT, WAIT])


def test_a_reset_that_fails_raises(notes_url, silent_url):
    envs = gymnasium.make_vec(EXPLORE, 2, url=[notes_url, silent_url])
    with no_process_left(), envs, pytest.raises(domgym.AppError, match="nothing answers at"):
        envs.reset()
