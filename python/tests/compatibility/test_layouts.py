"""Each observation layout stays as it is: its columns, its verbs, and the value of every column.

Models are trained on these numbers, so a difference is a bug, or calls for a new layout. To add a case or a
layout, list it in `CASES`, and run this, which writes the files that `layout1/` and its like lack:

    PYTHONPATH=python:python/tests python python/tests/compatibility/test_layouts.py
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
from support.tasks import Goal

HERE = Path(__file__).parent
SETTINGS = {"slots": 24, "max_steps": 50, "start_time": "2030-01-02T03:04:05Z", "timezone": "UTC"}
LAYERS = ["elements", "page", "history", "mask"]
# The boxes of texts follow the machine's fonts, so from layout 2 on only the graphs pin these.
FROM_FONTS = [
    "x",
    "y",
    "width",
    "height",
    "tree.x",
    "tree.y",
    "looks.size",
    "looks.relative_size",
    "looks.aspect",
]
# Math libraries may differ in the last bit of a logarithm.
TOLERANCE = 1e-6
GRAPH_STEPS = 40

# For each page, its actions: the start of a description, or a verb and perhaps a slot, which may be masked.
ON_CONTROLS = {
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
        ("click", 23),
        ("tab",),
        'click link "Members"',
        "go back",
        "reload",
    ],
    "overlay": [
        'click button "Accept all"',
        'click button "Edit story"',
        ("escape",),
        "click menu_item",
        *((f"arrow_{way}",) for way in ["down", "up", "left", "right"]),
        'click button "More"',
        'click button "Refresh"',
        'click link "Archive"',
    ],
    "list": [
        ("scroll_down",),
        'click button "Remove',
        'click button "Remove',
        ("scroll_up",),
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
ON_CONTENT = {
    "content": [
        'click button "Pay"',
        "reload",
        "copy text into",
        'type "XK42"',
        "press keys in",
        "press Home",
        "click a point of",
        ("pick", 2),
        "draw on",
        ("pick", 1),
        "use a shortcut",
        "press ?",
    ],
    "content-goal": [
        'type into textbox "Code"',
        'type "XK42"',
        'click button "Remove"',
        'click button "Pay"',
    ],
}
CASES = {1: ON_CONTROLS, 2: ON_CONTROLS | ON_CONTENT}
GOALS = {
    "goal": 'Enter the city "Oslo" and "Ann Lee" as name, select Business, tick the window seat checkbox, '
    'choose the 2nd flight in the evening for 3 people, and then click the "Book" button.',
    "content-goal": 'Delete the 3rd order, pay Ann $1200.50 by 03/03/2030, enter "XK42", '
    "and find the large red circle.",
}
BROWSER_CASES = [(version, case) for version, cases in CASES.items() for case in cases]
# A graph is played without a task.
GRAPH_CASES = [(version, case) for version, case in BROWSER_CASES if case not in GOALS]


def golden(version, name):
    return HERE / f"layout{version}" / name


def names_of(version):
    own = layout.get(version)
    names = (own.element_columns, own.page_columns, own.history_columns, own.page_verbs, own.verbs)
    return dict(zip(["elements", "page", "history", "page_verbs", "verbs"], map(list, names), strict=True))


def serve_pages():
    routes = {f"/{file.stem}": Response(200, file.read_bytes()) for file in HERE.glob("layout*/pages/*.html")}
    style = Response(200, golden(1, "pages/boxes.css").read_bytes(), content_type="text/css")
    return Server(routes | {"/boxes.css": style, "/favicon.ico": Response(204)})


def browser_env(server, version, case):
    task = Goal(GOALS[case]) if case in GOALS else None
    more = {"slots": 80, "canvas_grid": True} if case in ON_CONTENT else {}
    return domgym.ExploreEnv(server.url + case.removesuffix("-goal"), task, layout=version, **SETTINGS | more)


def play(env, actions):
    """The arrays of one episode. `actions` is read lazily, so each may depend on the step before."""
    results, taken = [env.reset(seed=1)], ["reset"]
    for action in actions:
        number = env.layout.action_index(*action) if isinstance(action, tuple) else action
        number = find(env, number) if isinstance(number, str) else number
        taken.append(env.describe(number))
        results.append(env.step(number))
    arrays = {layer: np.stack([result[0][layer] for result in results]) for layer in results[0][0]}
    return arrays | {"mask": np.stack([result[-1]["action_mask"] for result in results]), "after": taken}


def play_graph(version, case):
    """A seeded random walk."""
    draws = random.Random(1)
    with graphs.GraphEnv(golden(version, case + graphs.SUFFIX), layout=version, **SETTINGS) as env:

        def draw():
            valid = np.flatnonzero(env.action_masks())
            return valid[int(draws.random() * len(valid))]

        return play(env, (draw() for _ in range(GRAPH_STEPS)))


def name_of(version, layer, index):
    names = names_of(version)
    if layer == "mask":
        slot, verb = divmod(index[0] - len(names["page_verbs"]), len(names["verbs"]))
        return names["page_verbs"][index[0]] if slot < 0 else f"slot {slot}, {names['verbs'][verb]}"
    return "".join(f"row {row}, " for row in index[:-1]) + names[layer][index[-1]]


def assert_same(version, actual, expected):
    """Fail at the first observation that differs, and name each column that does."""
    for layer in LAYERS:
        now, then = actual[layer], expected[layer]
        assert (now.shape, now.dtype) == (then.shape, then.dtype), layer
    for step, action in enumerate(actual["after"]):
        lines = []
        for layer in LAYERS:
            now, then = actual[layer][step], expected[layer][step]
            for index in map(tuple, np.argwhere(~np.isclose(now, then, rtol=0, atol=TOLERANCE))):
                name = name_of(version, layer, index)
                lines.append(f"{layer}[{name}] is {now[index]:g}, not {then[index]:g}")
        if lines:
            pytest.fail("\n".join([f"observation {step}, after {action}:", *lines[:30]]), pytrace=False)


def load(version, name):
    with np.load(golden(version, name)) as file:
        return dict(file)


@pytest.mark.parametrize("version", range(1, layout.LATEST.version + 1))
def test_the_columns_and_verbs_keep_their_names_and_order(version):
    assert names_of(version) == json.loads(golden(version, "names.json").read_text())


def test_the_constants_of_the_module_are_those_of_layout_1():
    names = (
        layout.ELEMENT_COLUMNS,
        layout.PAGE_COLUMNS,
        layout.HISTORY_COLUMNS,
        layout.PAGE_VERBS,
        layout.VERBS,
    )
    assert (layout.VERSION, list(map(list, names))) == (1, list(names_of(1).values()))


@pytest.mark.parametrize(("version", "case"), GRAPH_CASES)
def test_a_recorded_graph_gives_the_golden_arrays(version, case):
    assert_same(version, play_graph(version, case), load(version, f"{case}.graph.npz"))


@pytest.mark.parametrize(("version", "case"), BROWSER_CASES)
def test_a_page_in_the_browser_gives_the_golden_arrays(version, case):
    expected = load(version, f"{case}.browser.npz")
    with serve_pages() as server, browser_env(server, version, case) as env:
        actual = play(env, CASES[version][case])
    for column in map(env.layout.element_columns.index, FROM_FONTS if version > 1 else []):
        actual["elements"][..., column] = expected["elements"][..., column] = 0
    assert_same(version, actual, expected)


def test_the_episode_that_release_1_recorded_gives_its_arrays_again():
    [episode] = trajectories.load_all(HERE / "release1" / "training")
    settings = {"slots": episode.observations["elements"].shape[1], "max_steps": len(episode.actions)}
    with serve_pages() as server, domgym.ExploreEnv(f"{server.url}help", **settings) as env:
        assert_same(1, play(env, episode.actions), episode.observations | {"mask": episode.masks})


def test_a_changed_value_is_named():
    changed = play_graph(1, "picks")
    changed["elements"][0, 1, layout.ELEMENT_COLUMNS.index("is.drags")] -= 0.001
    with pytest.raises(pytest.fail.Exception, match=r"elements\[row 1, is.drags\] is 0.999, not 1"):
        assert_same(1, changed, load(1, "picks.graph.npz"))


def write_missing_files():
    def save(path, arrays):
        if not path.exists():
            np.savez_compressed(path, **{layer: arrays[layer] for layer in LAYERS})

    for version in CASES:
        if not (names := golden(version, "names.json")).exists():
            names.parent.mkdir(exist_ok=True)
            names.write_text(json.dumps(names_of(version), indent=2) + "\n")
    for version, case in BROWSER_CASES:
        arrays, graph = (golden(version, case + end) for end in (".browser.npz", graphs.SUFFIX))
        needs_graph = (version, case) in GRAPH_CASES and not graph.exists()
        if needs_graph or not arrays.exists():
            with (
                serve_pages() as server,
                browser_env(server, version, case) as env,
                tempfile.TemporaryDirectory() as folder,
            ):
                graphs.start_recording(env)
                save(arrays, play(env, CASES[version][case]))
                if needs_graph:
                    graph.write_bytes(graphs.write_graph(env, folder).read_bytes())
        if (version, case) in GRAPH_CASES:
            save(golden(version, f"{case}.graph.npz"), play_graph(version, case))


if __name__ == "__main__":
    write_missing_files()
