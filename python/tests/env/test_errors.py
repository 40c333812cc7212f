"""Bad input gets a typed error that names the cause, and leaves no process behind."""

import pickle
import sys

import gymnasium
import pytest

import domgym
from support.processes import no_process_left


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": "http://"}, "is not a web address"),
        ({"url": None}, "url: expected one text"),
        ({"max_step": 5}, "unknown key `max_step`; did you mean `max_steps`"),
        ({"reward": {"newcode": 1}}, "reward: unknown key `newcode`; did you mean `new_code`"),
        ({"clock": "virtal"}, "clock: unknown value `virtal`; did you mean `virtual`"),
        ({"slots": "many"}, "slots: expected a whole number"),
        ({"slots": 0}, "slots is 0"),
        ({"reward": {"task": float("nan")}}, "reward: .* is not a valid value"),
        ({"allow": object()}, "allow: .* is not a valid value"),
    ],
)
def test_a_wrong_setting_is_named_at_once(settings, message, notes_url):
    with pytest.raises(domgym.UsageError, match=message) as caught:
        gymnasium.make("DomGym/Explore-v0", **{"url": notes_url, **settings})
    assert isinstance(caught.value, ValueError)


def test_an_unknown_task_is_named():
    assert "click-button" in domgym.miniwob_tasks()
    with pytest.raises(domgym.UsageError, match="click-buton"):
        gymnasium.make("DomGym/MiniWoB-v0", task="click-buton")


def test_a_missing_miniwob_package_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "miniwob", None)
    with pytest.raises(domgym.UsageError, match=r"hint: pip install 'domgym\[miniwob\]'"):
        domgym.MiniWoBEnv("click-button")


def test_an_address_that_nothing_answers(silent_url):
    env = domgym.ExploreEnv(silent_url)
    with no_process_left(), pytest.raises(domgym.AppError, match="nothing answers at") as caught:
        env.reset()
    assert "start the app" in caught.value.hint


def test_no_browser(notes_url, tmp_path, monkeypatch):
    with no_process_left(), pytest.raises(domgym.BrowserError, match="no-such-browser"):
        domgym.ExploreEnv(notes_url, browser=tmp_path / "no-such-browser").reset()

    monkeypatch.setenv("DOMGYM_BROWSER", str(tmp_path / "nor-this"))
    with no_process_left(), pytest.raises(domgym.BrowserError, match="nor-this") as caught:
        domgym.ExploreEnv(notes_url).reset()
    assert caught.value.hint


def test_calls_out_of_order_and_actions_out_of_range(notes_url):
    with gymnasium.make("DomGym/Explore-v0", url=notes_url, max_steps=1) as env:
        for call in (lambda: env.unwrapped.step(0), env.unwrapped.action_masks, env.unwrapped.view):
            with pytest.raises(domgym.UsageError, match=r"call reset\(\) first"):
                call()
        env.reset(seed=0)
        for action in (-1, env.action_space.n, 2**70, 1.5, None):
            with pytest.raises(domgym.UsageError, match=f"0 to {env.action_space.n - 1}"):
                env.unwrapped.step(action)
        env.step(0)
        with pytest.raises(domgym.UsageError, match="no episode is running"):
            env.step(0)


def test_an_error_keeps_its_hint_across_processes():
    error = pickle.loads(pickle.dumps(domgym.AppError("it is down", "start it")))
    assert str(type(error)(error)) == "it is down\nhint: start it"
