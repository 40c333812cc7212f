"""Widgets that take more than a click or an inserted text, on small pages and from real libraries."""

import contextlib
import functools
import re
import subprocess

import gymnasium
import pytest

from support.actions import find
from support.paths import ROOT
from support.tasks import Goal
from support.widgets import BOXES, DRAWN_SLIDER, MASKED, SEGMENTS, SHOWN_MASK, SORTED, THUMB

BOTH_INPUTS = pytest.mark.parametrize("mode", ["trusted", "page"])


@contextlib.contextmanager
def opened(url, goal=None, **settings):
    with gymnasium.make("domgym:DomGym/Explore-v1", url=url, task=goal and Goal(goal), **settings) as env:
        env.reset(seed=1)
        yield env.unwrapped


def act(env, *descriptions):
    """Take the actions, and give the page's title, in which each widget shows its value."""
    for description in descriptions:
        info = env.step(find(env, description))[-1]
        assert not info["signals"]
    return env.view()["page"]["title"]


def enter(env, field, text):
    return act(env, f"type into {field}", f'type "{text}"')


@pytest.fixture(scope="module")
def library():
    with contextlib.ExitStack() as servers:

        @functools.cache
        def serve(app):
            command = ["node", ROOT / "python/tests/frameworks/serve.js", app, "healthy"]
            server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            return servers.enter_context(server).stdout.readline()

        yield serve


@BOTH_INPUTS
@pytest.mark.parametrize(
    ("app", "month"), [("mui", 'textbox "Month'), ("react-aria", 'textbox "month')], ids=["mui", "react-aria"]
)
def test_a_librarys_date_field_takes_a_whole_date(library, app, month, mode):
    with opened(library(app), "Move it from March 4, 2031 to 2032-11-25", input=mode) as env:
        assert enter(env, month, "03/04/2031") == "2031-03-04"
        assert enter(env, month, "11/25/2032") == "2032-11-25"


@pytest.mark.parametrize("app", ["mui", "react-aria", "radix"])
def test_a_librarys_slider_goes_to_a_number(library, app):
    with opened(library(app), "Book 337 seats, then 12, then 500") as env:
        for seats in ["337", "12", "500"]:
            assert enter(env, 'slider "Seats', seats) == seats


@BOTH_INPUTS
def test_a_librarys_boxes_take_a_whole_code(library, mode):
    with opened(library("radix"), 'Enter "481152", then "907733"', input=mode) as env:
        for code in ["481152", "907733"]:
            assert enter(env, 'textbox "Character 1', code) == code


@BOTH_INPUTS
def test_a_librarys_masks_are_filled_and_filled_again(library, mode):
    goal = 'Enter "2025550143", "(415) 555-0199" and "25/11/2032"'
    with opened(library("inputmask"), goal, input=mode) as env:
        assert enter(env, 'textbox "Phone"', "2025550143") == "(202) 555-0143"
        assert enter(env, 'textbox "Due"', "25/11/2032") == "25/11/2032"
        assert enter(env, 'textbox "Phone"', "(415) 555-0199") == "(415) 555-0199"


def test_a_librarys_lists_are_sorted_by_dragging(library):
    with opened(library("dnd-kit")) as env:
        assert drag(env, "Plan", "Ship") == "Build,Ship,Plan"
        assert drag(env, "Fold", "Dry") == "Wash,Fold,Dry"


def drag(env, item, onto):
    return act(env, f'drag button "{item}"', f'drag button "{item}" onto button "{onto}"')


@pytest.mark.parametrize("clock", ["virtual", "real"])
def test_a_drag_gives_the_page_frames_between_its_moves(serve, clock):
    with opened(serve({"/": SORTED}), clock=clock) as env:
        assert drag(env, "Plan", "Ship") == "Build,Ship,Plan"


@BOTH_INPUTS
@pytest.mark.parametrize(
    ("html", "field", "text", "shown"),
    [
        (SEGMENTS, 'textbox "Day"', "2031-03-04", "04.03.2031"),
        (SEGMENTS, 'textbox "Month"', "11", "DD.11.YYYY"),
        (BOXES, 'textbox "Box 1"', "4811", "4811"),
        (MASKED, 'textbox "Phone"', "5550143", "555-0143"),
        (SHOWN_MASK, 'textbox "Phone"', "5550143", "555-0143"),
        (THUMB, "slider", "13", "13"),
        (THUMB, "slider", "99", "20"),
        (DRAWN_SLIDER, "slider", "-35", "-35"),
        (DRAWN_SLIDER, "slider", "12", "10"),
        ("<input type=range max=1 step=.01 oninput='document.title = value'>", "slider", "0.07", "0.07"),
        ("<input type=range max=1e6 oninput='document.title = value'>", "slider", "123456", "123456"),
    ],
    ids=lambda value: value[:12],
)
def test_a_widget_ends_up_with_what_is_typed(serve, html, field, text, shown, mode):
    with opened(serve({"/": html}), f'Enter "{text}"', input=mode) as env:
        assert enter(env, field, text) == shown


def test_a_slider_that_is_too_long_gets_a_bounded_number_of_keys(serve):
    html = DRAWN_SLIDER.replace("aria-valuemax=50", "aria-valuemax=1e9")
    with opened(serve({"/": html}), "Set it to 900000") as env:
        assert 1000 < int(enter(env, "slider", "900000")) <= 300 * 5


def test_a_slider_refuses_a_word(serve):
    with opened(serve({"/": THUMB}), "Louder") as env:
        act(env, "type into slider")
        assert env.step(find(env, 'type "Louder"'))[-1]["outcome"] == "blocked"


def test_an_ordinary_field_still_gets_one_key(serve):
    html = "<input aria-label=Name value=my__name onkeydown='document.title += event.key'>"
    with opened(serve({"/": html}), 'Enter "pier 39"') as env:
        assert enter(env, "textbox", "pier 39") == "9"


@pytest.mark.parametrize(
    ("html", "field", "form"),
    [
        (SEGMENTS, 'textbox "Day"', r"\d\d\.\d\d\.20\d\d"),
        (BOXES, 'textbox "Box 1"', r"\d{4}"),
        (THUMB, "slider", r"[1-9]|1\d|20"),
        (DRAWN_SLIDER.replace("step = 5", "step = 1"), "slider", r"-?([1-9]|[1-4]\d|50)"),
    ],
    ids=["segments", "boxes", "thumb", "drawn"],
)
def test_without_a_goal_a_widget_gets_a_whole_value_of_its_kind(serve, html, field, form):
    with opened(serve({"/": html})) as env:
        assert re.fullmatch(form, act(env, f"type into {field}"))


FIELD = "<input oninput='document.title = value'>"
ASKED = [
    (f"<label>Type <b>harbour-site</b> to confirm {FIELD}</label>", "harbour-site"),
    (f'<p>To confirm, type "drop this table" in the box below.</p>{FIELD}', "drop this table"),
    (f"<p>Please type the word DELETE to continue.</p>{FIELD}", "DELETE"),
    (f"<h1>Old Mill</h1><label>Enter the project's name to confirm {FIELD}</label>", "Old Mill"),
    (f"<h1>Team</h1><dialog open>This removes <b>mill</b>. Type its name to confirm: {FIELD}", "mill"),
    (f"<label>请输入 港口项目 以确认 {FIELD}</label>", "港口项目"),
    (f"<p>Your code is 481152.</p><label>Verification code {FIELD}</label>", "481152"),
    (f"<p>Save with code SPRING-24 today</p><label>Coupon {FIELD}</label>", "SPRING-24"),
]
NOT_ASKED = [
    f"<label>Enter your email to continue {FIELD}</label>",
    f"<label>Enter remark to continue {FIELD}</label>",
    f"<p>Type harbour to confirm</p><label>Note {FIELD}</label><input>",
    f"<p>Code: AB-12</p><label>Product code {FIELD}</label>",
]


def test_without_a_goal_only_what_the_page_asks_for_is_copied(serve):
    pages = [html for html, _ in ASKED] + NOT_ASKED
    menu = "".join(f"<a href=/{index}>Page {index}.</a>" for index in range(len(pages)))
    routes = {f"/{index}": f"<meta charset=utf-8>{html}" for index, html in enumerate(pages)}
    typed = []
    with opened(serve({"/": menu} | routes)) as env:
        for index in range(len(pages)):
            typed.append(act(env, f'click link "Page {index}."', "type into"))
            act(env, "go back")
    assert typed[: len(ASKED)] == [text for _, text in ASKED]
    assert all("test" in text.lower() for text in typed[len(ASKED) :]), typed


def test_a_search_is_for_a_word_of_the_rows(serve):
    html = f"""<p>Welcome back, everything here looks fine today</p><label>Search {FIELD}</label>
      <table><tr><th>Harbour<th>Country<tr><td>Bergen<td>Norway</table>"""
    with opened(serve({"/": html})) as env:
        assert {act(env, "type into") for _ in range(16)} - {"test"} == {"Bergen", "Norway"}
