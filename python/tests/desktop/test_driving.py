"""GTK and Qt apps as environments."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import domgym
from support.actions import act

both = pytest.mark.parametrize("toolkit", ["gtk", "qt"])


def make(command, **settings):
    return gymnasium.make("domgym:DomGym/Explore-v1", desktop=command, **settings).unwrapped


def usable(env):
    controls = env.view()["page"]["controls"]
    return [control["name"] for control in controls if "covered" not in control["flags"]]


@both
def test_menus_a_dialog_and_a_restart(contacts, toolkit):
    name = "Zoë <b>&</b> 日本 🧪 " + "".join(map(chr, range(0x4E00, 0x4E96)))
    with make(contacts(toolkit), data={"name": [name], "city": ["x" * 300]}) as env:
        env.reset(seed=1)
        assert usable(env) == ["File", "Tools", "Name", "City", "Ada", "Bo"]
        act(env, 'click menu_item "File"')
        assert usable(env) == ["New contact", "Quit"]
        act(env, 'click menu_item "New contact"')
        page = env.view()["page"]
        assert (page["title"], page["overlays"][0]["modal"]) == ("New contact", True)
        assert sorted(usable(env)) == ["Cancel", "City", "Name", "Save"]
        assert [control["name"] for control in page["controls"] if "submit" in control["flags"]] == ["Save"]
        for field in ["Name", "Name", "City"]:
            act(env, f'type into textbox "{field}"')
        values = {it["name"]: it["value"] for it in env.view()["page"]["controls"] if it["role"] == "textbox"}
        assert values == {"Name": name, "City": "x" * 300}
        act(env, 'click button "Save"')
        assert act(env, "reload")[4]["outcome"] == "navigated"
        assert name[:20] in env.view()["page"]["text"]
        env.reset()
        assert name[:20] not in env.view()["page"]["text"]


@both
def test_a_second_window_a_submenu_and_quitting(contacts, toolkit):
    with make(contacts(toolkit), screenshot=True) as env:
        observation, _ = env.reset(seed=1)
        assert len(np.unique(observation["screenshot"])) > 50
        for step in ['menu_item "Tools"', 'menu_item "Notes"', 'checkbox "Pinned"']:
            act(env, f"click {step}")
        [pinned] = [it for it in env.view()["page"]["controls"] if it["name"] == "Pinned"]
        assert "checked" in pinned["flags"]
        act(env, "go back")
        for step in ["Tools", "More", "Check", "File"]:
            act(env, f'click menu_item "{step}"')
        _, _, terminated, _, info = act(env, 'click menu_item "Quit"')
        assert (terminated, info["signals"]) == (True, ())


@pytest.mark.parametrize(
    ("toolkit", "fault", "kind", "message"),
    [
        ("gtk", "traceback", "exception", "KeyError: 'postcode'"),
        ("qt", "traceback", "crash", "the app crashed with SIGABRT after KeyError: 'postcode'"),
        ("gtk", "hang", "hang", "the app gave no answer for 10 s"),
    ],
)
def test_a_fault_is_a_signal(contacts, toolkit, fault, kind, message):
    with make(contacts(toolkit, fault)) as env:
        env.reset(seed=1)
        *_, last = [act(env, f'click menu_item "{step}"') for step in ["Tools", "More", "Check"]]
        assert [(signal["kind"], signal["message"]) for signal in last[4]["signals"]] == [(kind, message)]
        assert last[2] == (kind != "exception")


def test_gymnasiums_checker_passes(contacts):
    with make(contacts("qt")) as env:
        check_env(env, skip_render_check=True)


@pytest.mark.parametrize(
    ("command", "error", "words"),
    [
        ("no-such-program", domgym.UsageError, "no program"),
        ("sh -c 'echo no licence; exit 4'", domgym.AppError, "status 4; it said: no licence"),
    ],
)
def test_a_program_that_does_not_start_says_why(command, error, words):
    with make(command) as env, pytest.raises(error, match=words):
        env.reset()
