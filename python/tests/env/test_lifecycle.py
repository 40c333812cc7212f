"""When browsers start and end: at close, collection and exit, and after a kill, a fork or Ctrl-C."""

import gc
import multiprocessing
import signal
import subprocess
import sys
import threading

import gymnasium
import numpy as np
import pytest

import domgym
from support.actions import find
from support.processes import assert_ended, descendants, kill
from support.server import Server

# Forking with a server's threads running is the very thing under test.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def start(env):
    """Reset `env`, and return the processes that this started."""
    before = descendants()
    env.reset(seed=1)
    started = descendants() - before
    assert started
    return started


def test_importing_and_making_start_nothing(notes_url):
    script = f"""
import gymnasium, os, sys
threads = len(os.listdir("/proc/self/task"))
envs = [
    gymnasium.make("domgym:DomGym/Explore-v0", url={notes_url!r}),
    gymnasium.make("domgym:DomGym/MiniWoB-v0", task="click-button"),
]
assert len(os.listdir("/proc/self/task")) == threads
assert not {{"torch", "onnxruntime", "miniwob", "selenium"}} & sys.modules.keys()
assert "libonnxruntime" not in open("/proc/self/maps").read()
print("made", flush=True)
input()
"""
    with python(script) as child:
        assert child.stdout.readline() == "made\n"
        assert not descendants(child.pid)
        child.communicate("\n", timeout=60)


def test_close_ends_the_browser_and_reset_starts_another(notes_url):
    env = domgym.ExploreEnv(notes_url)
    for _ in range(2):
        browser = start(env)
        env.close()
        assert_ended(browser)
    env.close()


def test_garbage_collection_ends_the_browser(notes_url):
    env = domgym.ExploreEnv(notes_url)
    browser = start(env)
    del env
    gc.collect()
    assert_ended(browser)


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_the_end_of_python_ends_the_browser(notes_url, ending):
    script = f"import domgym; env = domgym.ExploreEnv({notes_url!r}); env.reset(); print(flush=True); input()"
    with python(script) as child:
        child.stdout.readline()
        browser = descendants(child.pid)
        assert browser
        if ending == "kill":
            child.kill()
        else:
            child.communicate("\n", timeout=60)
            assert child.returncode == 0
    assert_ended(browser)


def test_a_killed_browser_is_a_typed_error_and_the_next_reset_works(notes_url):
    with domgym.ExploreEnv(notes_url) as env:
        kill(start(env))
        with pytest.raises(domgym.BrowserError, match="next reset"):
            env.step(find(env, 'click button "Surprise"'))
        env.reset()
        assert env.step(find(env, 'click button "Surprise"'))[4]["outcome"] == "changed"


def test_a_forked_child_leaves_the_parents_browser_alone(notes_url):
    def in_child():
        with pytest.raises(domgym.UsageError, match="no episode is running"):
            used.step(0)
        start(used)
        used.step(find(used, 'click link "About"'))
        used.close()
        closed.close()
        dropped.clear()
        gc.collect()

    used, closed, dropped = (
        *(domgym.ExploreEnv(notes_url) for _ in range(2)),
        [domgym.ExploreEnv(notes_url)],
    )
    for index in range(3):
        (used, closed, *dropped)[index].reset(seed=1)
    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    for env in (used, closed, *dropped):
        with env:
            assert env.step(find(env, 'click button "Surprise"'))[4]["outcome"] == "changed"


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_async_vector_env(context):
    options = {"task": "click-test", "vectorization_mode": "async", "vector_kwargs": {"context": context}}
    envs = gymnasium.make_vec("domgym:DomGym/MiniWoB-v0", num_envs=2, **options)
    try:
        observations, infos = envs.reset(seed=1)
        workers = {child.pid for child in multiprocessing.active_children()}
        started = workers.union(*map(descendants, workers))
        assert observations in envs.observation_space
        assert infos["action_mask"].shape == (2, envs.single_action_space.n)
        _, rewards, terminated, _, infos = envs.step(np.full(2, domgym.layout.action_index("click", 0)))
        assert (list(rewards), terminated.all(), infos["is_success"].all()) == ([1, 1], True, True)
    finally:
        envs.close()
    assert_ended(started)


@pytest.mark.usefixtures("signals_work")
def test_ctrl_c_interrupts_a_step_and_the_next_reset_works():
    """The server runs in Python, so this also shows that a step releases the GIL."""
    refusals = []

    def slow(request):
        try:
            env.view()
        except domgym.UsageError as error:
            refusals.append(error.message)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        request.server.stopped.wait(60)

    routes = {"/": "<button onclick='fetch(`/slow`)'>Load</button>", "/slow": slow}
    with Server(routes) as server, domgym.ExploreEnv(server.url) as env:
        env.reset(seed=1)
        load = find(env, 'click button "Load"')
        with pytest.raises(KeyboardInterrupt):
            env.step(load)
        # Had the step run to its end first, the episode would still be running.
        with pytest.raises(domgym.UsageError, match="no episode is running"):
            env.step(0)
        assert refusals == ["the env is busy with another call; give each thread its own env"]
        env.reset()
        assert env.describe(load) == 'click button "Load"'


def python(script):
    return subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
