"""`domgym.explore`: the command as a function, with policies in Python."""

import json
import os
import signal
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest

import domgym
from domgym import layout
from support.paths import ROOT
from support.processes import assert_ended

BUTTONS = "<button onclick='out.textContent++'>More</button><a href='/b'>Other</a><p id=out>0</p>"
BROKEN = "<button onclick='null.x'>Break</button>"


class Random:
    """A researcher's policy, in ten lines."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.seen = []

    def act(self, observation, mask):
        self.seen.append((observation, mask))
        return self.random.choice(np.flatnonzero(mask))


class Scripted:
    """Acts at random twice, and then as `third` says."""

    def __init__(self, third):
        self.third, self.others = third, Random()

    def act(self, observation, mask):
        return self.third(mask) if len(self.others.seen) == 2 else self.others.act(observation, mask)


@pytest.fixture
def url(serve):
    return serve({"/": BUTTONS, "/b": BUTTONS})


@pytest.fixture
def here(shell, monkeypatch):
    """Works in the shell's folder, and checks that no browser is left."""
    with monkeypatch.context() as patch:
        patch.chdir(shell.folder)
        patch.setenv("TMPDIR", str(shell.folder))
        patch.setattr(tempfile, "tempdir", None)
        yield shell
    assert_ended(shell.processes())


def actions(steps):
    return [(step["decision"]["source"], step["record"]["description"]) for step in steps]


@pytest.mark.parametrize(("flags", "keywords"), [((), {}), (("--no-search",), {"search": False})])
def test_it_takes_the_steps_of_the_command(here, notes_url, flags, keywords):
    here.complete(
        here.start("explore", notes_url, "--out=run", "--seed=1", "--steps=20", "--confirm-time=1s", *flags)
    )
    report = domgym.explore(notes_url, steps=20, seed=1, out="mine", confirm_time=1, **keywords)
    assert report == here.report("mine")
    assert len(here.steps("mine")) == 20
    assert actions(here.steps("mine")) == actions(here.steps("run"))


@pytest.mark.parametrize(
    ("attributes", "keywords", "name"),
    [({}, {}, "v0"), ({}, {"layout": 2}, "v1"), ({"layout": layout.get(2)}, {}, "v1")],
)
def test_a_python_policy_acts_alone_on_what_the_env_gives(here, url, capfd, attributes, keywords, name):
    policy = Random()
    vars(policy).update(attributes)
    report = domgym.explore(url, policy=policy, search=False, steps=12, seed=1, out="run", **keywords)
    assert (report["policy"], report["decisions"]["model"], len(policy.seen)) == ("custom", 12, 12)
    printed = capfd.readouterr()
    assert (printed.out, printed.err.splitlines()[-1]) == ("", "Report: run/report.html")
    with gymnasium.make(f"domgym:DomGym/Explore-{name}", url=url) as env:
        observation, info = env.reset(seed=1)
        assert all(seen in env.observation_space for seen, _ in policy.seen)
    np.testing.assert_equal(policy.seen[0], (observation, info["action_mask"]))


def test_a_python_policy_finds_a_bug_with_the_search(here, serve):
    policy = Random()
    report = domgym.explore(serve({"/": BUTTONS + BROKEN, "/b": BUTTONS}), policy=policy, steps=25, seed=1)
    assert 0 < len(policy.seen) == report["decisions"]["model"] < 25
    assert [(found["kind"], found["confirmed"]) for found in report["findings"]] == [("exception", True)]


def test_models_and_policy_objects_stand_for_their_settings(here, url):
    for policy, name, version in [
        ("random", "random", 2),
        ("explorer", "model", 1),
        (ROOT / "models" / "explorer.onnx", "model", 1),
        (domgym.Policy.load("explorer"), "model", 1),
        (domgym.Hybrid(model="explorer"), "hybrid", 1),
        (domgym.Hybrid(threshold=0.9), "hybrid", 2),
    ]:
        report = domgym.explore(url, policy=policy, steps=np.int64(2))
        assert (report["policy"], report["steps"], report["settings"]["layout"]) == (name, 2, version)


def test_keywords_override_the_file(here, url):
    file = {"url": url, "steps": 3, "seed": 4, "max_steps": 9, "locale": "de-DE", "allow": ["localhost:1"]}
    (here.folder / "domgym.yaml").write_text(json.dumps(file | {"search": False, "policy": "random"}))
    report = domgym.explore(seed=5, max_steps=2, allow=["localhost:2"], out="first")
    assert (report["steps"], report["seed"], report["decisions"]["random"]) == (3, 5, 3)
    settings = report["settings"]
    assert (settings["max_steps"], settings["locale"], len(settings["allow"])) == (2, "de-DE", 2)
    assert domgym.explore(from_="first")["steps"] == 3


@pytest.mark.parametrize(
    ("third", "words"),
    [
        (lambda mask: np.flatnonzero(mask == 0)[0], "which the mask forbids"),
        (lambda mask: -1, "an action is an integer from 0 to"),
        (lambda mask: 0.0, "Scripted.act returned 0.0"),
        (lambda mask: None, "Scripted.act returned None"),
    ],
)
def test_a_wrong_answer_ends_the_run(here, url, third, words):
    with pytest.raises(domgym.UsageError, match=words):
        domgym.explore(url, policy=Scripted(third), search=False, out="run")
    assert (here.report()["ended"], here.report()["steps"]) == ("error", 2)


def test_the_policys_exception_is_raised_and_the_run_can_be_resumed(here, url):
    with pytest.raises(KeyError, match="tulip"):
        domgym.explore(url, policy=Scripted(lambda _: {}["tulip"]), search=False, steps=5, out="run")
    assert here.report()["error"] == "the policy's act() failed with KeyError"
    with pytest.raises(domgym.UsageError, match="custom policy"):
        domgym.explore(resume=True, out="run")
    assert domgym.explore(policy=Random(), resume=True, out="run")["decisions"]["model"] == 5


@pytest.mark.usefixtures("signals_work")
@pytest.mark.parametrize("during", ["act", "browser"])
def test_ctrl_c_leaves_a_report(here, url, during):
    def interrupt():
        here.await_steps(2)
        os.kill(os.getpid(), signal.SIGINT)

    policy = Scripted(lambda _: signal.raise_signal(signal.SIGINT)) if during == "act" else "random"
    if during == "browser":
        # This thread gets to run only if the GIL is released.
        threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        domgym.explore(url, policy=policy, time="2m", out="run")
    assert (here.report()["ended"], here.report()["steps"]) == ("interrupted", len(here.steps()))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_policy_may_use_an_env_of_its_own(here, url):
    def look_ahead(_mask):
        with domgym.ExploreEnv(url) as env:
            return np.flatnonzero(env.reset(seed=1)[1]["action_mask"])[0]

    assert domgym.explore(url, policy=Scripted(look_ahead), search=False, steps=3)["ended"] == "steps"


def test_threads_explore_side_by_side(here, url):
    with ThreadPoolExecutor(2) as pool:
        mine = pool.submit(domgym.explore, url, policy=Random(), steps=4)
        built_in = pool.submit(domgym.explore, url, policy="random", steps=4, workers=2)
    assert [(run.result()["steps"], run.result()["workers"]) for run in (mine, built_in)] == [(4, 1), (4, 2)]


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"stepz": 1}, domgym.UsageError, "did you mean `steps`"),
        ({"steps": 0}, domgym.UsageError, "steps"),
        ({"resume": "soon"}, domgym.UsageError, "resume"),
        ({"config": "missing.yaml"}, domgym.UsageError, "missing.yaml"),
        ({"url": None}, domgym.UsageError, "no URL was given"),
        ({"policy": Random}, domgym.UsageError, "not its class"),
        ({"policy": layout}, domgym.UsageError, "object with act"),
        ({"policy": Random(), "workers": 2}, domgym.UsageError, "needs 1"),
        ({"policy": "explorer", "model": "miniwob"}, domgym.UsageError, "given twice"),
        ({"policy": "missing.onnx"}, domgym.ModelError, "missing.onnx"),
        ({"policy": "hybird"}, domgym.UsageError, "did you mean 'hybrid'"),
        ({"headers": {"X-Key": b"tulip"}}, domgym.UsageError, "^headers: one of its entries is not a valid"),
        ({"browser": "/bin/false"}, domgym.BrowserError, "false"),
        ({}, domgym.AppError, "nothing answers"),
    ],
)
def test_a_run_that_cannot_begin_leaves_nothing(here, silent_url, keywords, error, words):
    with pytest.raises(error, match=words):
        domgym.explore(**{"url": silent_url, "out": "run", **keywords})
    assert not (here.folder / "run").exists()
