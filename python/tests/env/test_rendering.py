"""Frames show the page, its controls and the last action."""

import pickle

import gymnasium
import numpy as np
import pytest

import domgym
from domgym import views
from domgym.rendering import CAPTION_HEIGHT
from support.actions import find
from support.processes import descendants, kill

PAGE = """
<body style="margin: 0; height: 2000px; background: #ff0">
<style>button { position: absolute; left: 50px; width: 100px; height: 40px }</style>
<button style="top: 50px">Near</button>
<button style="top: 120px" disabled>Off</button>
<button style="top: 1500px" onclick="this.remove()">Far</button>
"""
YELLOW, BLUE, GREY, RED = [255, 255, 0], [26, 115, 232], [154, 160, 166], [232, 39, 26]
GREEN = [24, 128, 56]


def test_a_frame_shows_the_controls_and_the_last_action(serve):
    before = descendants()
    with domgym.ExploreEnv(serve({"/": PAGE}), render_mode="rgb_array", viewport=[300, 200]) as env:
        env.reset(seed=1)
        first = env.render()
        assert (first.shape, first.dtype) == ((200 + CAPTION_HEIGHT, 300, 3), np.uint8)
        assert [first[y, x].tolist() for y, x in [(70, 48), (70, 50), (140, 50)]] == [YELLOW, BLUE, GREY]

        env.step(find(env, 'click button "Near"'))
        frame = env.render()
        assert frame[70, 48].tolist() == RED
        assert not np.array_equal(frame[200:], first[200:])

        # It is scrolled to, and then it is gone.
        env.step(find(env, 'click button "Far"'))
        middle = round(1520 - env.view()["page"]["scroll"]["top"])
        assert env.render()[middle, 48].tolist() == RED

        kill(descendants() - before)
        assert env.render()[5, 5].tolist() == GREY
        assert pickle.loads(pickle.dumps(env)).render_mode == "rgb_array"


def test_with_no_display_a_person_is_told_each_action(monkeypatch, capsys):
    monkeypatch.delenv("DISPLAY", raising=False)
    with gymnasium.make_vec("DomGym/MiniWoB-v0", 1, task="click-test", render_mode="human") as envs:
        envs.reset(seed=1)
        envs.step([domgym.layout.action_index("click", 0)])
        assert capsys.readouterr().err == 'start\nchanged: click button "Click Me!"\n'


def test_a_wrong_mode_is_named():
    with pytest.raises(domgym.UsageError, match="must be 'rgb_array'"):
        domgym.MiniWoBEnv("click-test", render_mode="ansi")


def test_a_frame_shows_content_surfaces_and_arguments(serve):
    page = """<body style="margin: 0; background: #ff0">
    <style>body > * { position: absolute; margin: 0 }</style>
    <p style="left: 20px; top: 20px">Code XK42</p><input style="left: 150px; top: 20px; width: 90px">
    <canvas style="left: 20px; top: 80px" width=210 height=210></canvas>"""
    with domgym.ExploreEnv(serve({"/": page}), render_mode="rgb_array", viewport=[300, 300], layout=2) as env:

        def frame_after(*first_pick):
            env.reset(seed=1)
            for words in first_pick:
                env.step(find(env, words))
            return env.render()

        frame = frame_after()
        assert [frame[y, 20].tolist() for y in (28, 200)] == [GREEN, BLUE]
        assert frame_after("copy text into")[28, 20].tolist() == BLUE
        # The middle of the grid's first square, and a point of the stroke along the diagonal.
        assert frame[97, 33].tolist() == frame[260, 200].tolist() == YELLOW
        assert frame_after("click a point of")[97, 33].tolist() != YELLOW
        assert frame_after("draw on")[260, 200].tolist() == BLUE
        assert frame_after("use a shortcut")[200, 20].tolist() == YELLOW


def test_the_view_has_the_keys_that_its_types_declare(serve):
    with domgym.ExploreEnv(serve({"/": "<table><tr><th>Sum<td>3</table>"}), layout=2) as env:
        env.reset(seed=1)
        page = env.view()["page"]
    cell = next(node for node in page["content"] if node["cell"])
    for value, kind in [
        (page, views.Page),
        (cell, views.Node),
        (cell["cell"], views.Cell),
        (cell["looks"], views.Looks),
    ]:
        assert kind.__required_keys__ <= value.keys()
    assert cell["looks"].keys() == views.Looks.__required_keys__
