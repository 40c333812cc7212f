"""Observation layout 1 stays as it is: its columns, its verbs, and the value of every column.

Models are trained on these numbers, so a difference is a bug, or calls for a new layout. To add a case,
list it in `CASES`, and run `PYTHONPATH=python/tests python python/tests/compatibility/test_layout1.py`,
which writes the files that `layout1/` lacks.
"""

import json
import random
import tempfile
from pathlib import Path

import numpy as np
import pytest

import domgym
from domgym import graphs, layout, trajectories
from support.actions import find
from support.server import Response, Server

GOLDEN = Path(__file__).with_name("layout1")
SETTINGS = {"slots": 24, "max_steps": 50, "start_time": "2030-01-02T03:04:05Z", "timezone": "UTC"}
COLUMNS = {"elements": layout.ELEMENT_COLUMNS, "page": layout.PAGE_COLUMNS, "history": layout.HISTORY_COLUMNS}
NAMES = COLUMNS | {"page_verbs": layout.PAGE_VERBS, "verbs": layout.VERBS}
# Math libraries may differ in the last bit of a logarithm.
TOLERANCE = 1e-6
GRAPH_STEPS = 40

# For each page, its actions: the start of a description, or a number, which may be masked.
CASES = {
    "form": [
        'click button "Save"',
        'type an edge value into textbox "Age',
        'clear textbox "Age',
        'type into textbox "Email"',
        'press Enter in textbox "Email"',
        "upload to",
        "click checkbox",
        'click button "Print"',
        'click button "Search"',
        layout.action_index("click", 23),
        layout.action_index("tab"),
        'click link "Members"',
        "go back",
        "reload",
    ],
    "overlay": [
        'click button "Accept all"',
        'click button "Edit story"',
        layout.action_index("escape"),
        "click menu_item",
        *(layout.action_index(f"arrow_{way}") for way in ["down", "up", "left", "right"]),
        'click button "More"',
        'click button "Refresh"',
        'click link "Archive"',
    ],
    "list": [
        layout.action_index("scroll_down"),
        'click button "Remove',
        'click button "Remove',
        layout.action_index("scroll_up"),
        'click link "Next page"',
        'click button "新建订单"',
        "wait",
    ],
    "picks": [
        "select in",
        'select "Large"',
        'drag clickable "Card"',
        'drag clickable "Card" onto clickable "Done column"',
        "double-click",
        "right-click",
        'hover over clickable "Hint"',
        "scroll down pane",
        "scroll up pane",
    ],
    "goal": [
        'type into textbox "City"',
        'type "Oslo"',
        'type into textbox "Name"',
        'type "Ann Lee"',
        "select in",
        'select "Business"',
        "click checkbox",
        'click button "Book"',
    ],
}
# A graph is played without a task.
GRAPH_CASES = [case for case in CASES if case != "goal"]


class Booking(domgym.Task):
    def start(self, page, random):
        return (
            'Enter the city "Oslo" and "Ann Lee" as name, select Business, tick the window seat checkbox, '
            'choose the 2nd flight in the evening for 3 people, and then click the "Book" button.'
        )

    def judge(self, page):
        return domgym.Progress()


def serve_pages():
    routes = {f"/{file.stem}": Response(200, file.read_bytes()) for file in GOLDEN.glob("pages/*.html")}
    style = Response(200, (GOLDEN / "pages/boxes.css").read_bytes(), content_type="text/css")
    return Server(routes | {"/boxes.css": style, "/favicon.ico": Response(204)})


def browser_env(server, case):
    return domgym.ExploreEnv(server.url + case, Booking() if case == "goal" else None, **SETTINGS)


def play(env, actions):
    """The arrays of one episode. `actions` is read lazily, so each may depend on the step before."""
    results, taken = [env.reset(seed=1)], ["reset"]
    for action in actions:
        number = find(env, action) if isinstance(action, str) else action
        taken.append(env.describe(number))
        results.append(env.step(number))
    arrays = {layer: np.stack([result[0][layer] for result in results]) for layer in COLUMNS}
    return arrays | {"mask": np.stack([result[-1]["action_mask"] for result in results]), "after": taken}


def play_graph(case):
    """A seeded random walk."""
    draws = random.Random(1)
    with graphs.GraphEnv(GOLDEN / f"{case}{graphs.SUFFIX}", **SETTINGS) as env:

        def draw():
            valid = np.flatnonzero(env.action_masks())
            return valid[int(draws.random() * len(valid))]

        return play(env, (draw() for _ in range(GRAPH_STEPS)))


def name_of(layer, index):
    if layer == "mask":
        slot, verb = divmod(index[0] - len(layout.PAGE_VERBS), len(layout.VERBS))
        return layout.PAGE_VERBS[index[0]] if slot < 0 else f"slot {slot}, {layout.VERBS[verb]}"
    return "".join(f"row {row}, " for row in index[:-1]) + COLUMNS[layer][index[-1]]


def assert_same(actual, golden):
    """Fail at the first observation that differs, and name each column that does."""
    layers = [*COLUMNS, "mask"]
    for layer in layers:
        assert (actual[layer].shape, actual[layer].dtype) == (golden[layer].shape, golden[layer].dtype), layer
    for step, action in enumerate(actual["after"]):
        lines = []
        for layer in layers:
            now, then = actual[layer][step], golden[layer][step]
            for index in map(tuple, np.argwhere(~np.isclose(now, then, rtol=0, atol=TOLERANCE))):
                lines.append(f"{layer}[{name_of(layer, index)}] is {now[index]:g}, not {then[index]:g}")
        if lines:
            pytest.fail("\n".join([f"observation {step}, after {action}:", *lines[:30]]), pytrace=False)


def load(name):
    with np.load(GOLDEN / name) as file:
        return dict(file)


def test_the_columns_and_verbs_keep_their_names_and_order():
    assert layout.VERSION == 1
    assert {key: list(names) for key, names in NAMES.items()} == json.loads(
        (GOLDEN / "names.json").read_text()
    )


@pytest.mark.parametrize("case", GRAPH_CASES)
def test_a_recorded_graph_gives_the_golden_arrays(case):
    assert_same(play_graph(case), load(f"{case}.graph.npz"))


@pytest.mark.parametrize("case", CASES)
def test_a_page_in_the_browser_gives_the_golden_arrays(case):
    with serve_pages() as server, browser_env(server, case) as env:
        assert_same(play(env, CASES[case]), load(f"{case}.browser.npz"))


def test_the_episode_that_release_1_recorded_gives_its_arrays_again():
    [episode] = trajectories.load_all(Path(__file__).parent / "release1" / "training")
    settings = {"slots": episode.observations["elements"].shape[1], "max_steps": len(episode.actions)}
    with serve_pages() as server, domgym.ExploreEnv(f"{server.url}help", **settings) as env:
        assert_same(play(env, episode.actions), episode.observations | {"mask": episode.masks})


def test_a_changed_value_is_named():
    changed = play_graph("picks")
    changed["elements"][0, 1, layout.ELEMENT_COLUMNS.index("is.drags")] -= 0.001
    with pytest.raises(pytest.fail.Exception, match=r"elements\[row 1, is.drags\] is 0.999, not 1"):
        assert_same(changed, load("picks.graph.npz"))


def write_missing_files():
    def save(name, arrays):
        if not (GOLDEN / name).exists():
            np.savez_compressed(GOLDEN / name, **{layer: arrays[layer] for layer in [*COLUMNS, "mask"]})

    for case, actions in CASES.items():
        graph = GOLDEN / f"{case}{graphs.SUFFIX}"
        with (
            serve_pages() as server,
            browser_env(server, case) as env,
            tempfile.TemporaryDirectory() as folder,
        ):
            graphs.start_recording(env)
            save(f"{case}.browser.npz", play(env, actions))
            if case in GRAPH_CASES and not graph.exists():
                graph.write_bytes(graphs.write_graph(env, folder).read_bytes())
        if case in GRAPH_CASES:
            save(f"{case}.graph.npz", play_graph(case))


if __name__ == "__main__":
    write_missing_files()
