"""Layout 2: what a page says and shows, how that relates to the goal, and the verbs that it adds."""

import contextlib

import gymnasium
import numpy as np
import pytest

import domgym
from support.actions import find
from support.tasks import Goal


class Visit:
    """An episode on one page, read by the texts of its rows."""

    def __init__(self, env):
        self.env = env
        self.observation, _ = env.reset(seed=1)

    def act(self, description):
        self.observation, *_, info = self.env.step(find(self.env, description))
        return info["outcome"]

    @property
    def page(self):
        return self.env.view()["page"]

    def texts(self):
        view = self.env.view()

        def text(kind, held):
            if kind in ("control", "node"):
                listed = view["page"]["controls" if kind == "control" else "content"][held]
                return listed.get("name", listed.get("text"))
            return held.get("text", "") if isinstance(held, dict) else ""

        return [text(*next(iter(slot["item"].items()))) for slot in view["slots"]]

    def column(self, name):
        rows = len(self.env.view()["slots"])
        return self.observation["elements"][:rows, self.env.layout.element_columns.index(name)]

    def having(self, name):
        return [text for text, value in zip(self.texts(), self.column(name), strict=True) if value > 0.99]


@pytest.fixture
def visit(tmp_path):
    with contextlib.ExitStack() as cleanup:

        def open_page(html, goal=None, **settings):
            (page := tmp_path / "page.html").write_text(f"<!doctype html><meta charset=utf-8>{html}")
            task = goal and Goal(goal)
            env = gymnasium.make("domgym:DomGym/Explore-v1", url=page.as_uri(), task=task, **settings)
            return Visit(cleanup.enter_context(env).unwrapped)

        yield open_page


def outline(page):
    lines, depths = [], []
    for node in page["content"]:
        depths.append(0 if node["parent"] is None else depths[node["parent"]] + 1)
        text = node["text"] if node["control"] is None else page["controls"][node["control"]]["name"]
        lines.append(f"{' ' * depths[-1]}{node['kind']} {text}".rstrip())
    return lines


ORDERS = """<h1>Orders</h1><table><tr><th>Name<th>Total<th>Due<th>
<tr><td>Ann<td>$1,200.50<td>Mar 3, 2030<td><button>Pay</button>
<tr><td>Bo<td>$80<td>2030-01-15<td><button>Pay</button>
<tr><td>Cy<td>$310<td>12/01/2030<td><button>Pay</button></table>"""


def test_content_is_a_tree_of_what_shows(visit):
    page = visit(
        """<h1>Shop</h1><p>Only <b>3</b> left<p hidden>Gone</p><div class=error>No such code</div>
        <ul><li>Tea<li>Rice <a href=#rice>more</a></ul>
        <iframe srcdoc="<p>Inside</p><button>Go</button>"></iframe>
        <svg width=99 height=99><circle cx=30 cy=30 r=20 fill=red /></svg><button>Last</button>"""
    ).page
    assert outline(page) == [
        "group",
        " heading Shop",
        " text Only 3 left",
        " message No such code",
        " list",
        "  item Tea",
        "  item",
        "   text Rice",
        "   control more",
        " drawing",
        "  shape",
        " control Last",
        "group",
        " text Inside",
        " control Go",
    ]


def test_cells_know_their_place_and_their_header(visit):
    seen = visit(ORDERS, "What is the total of Bo?")
    cells = {node["text"]: node["cell"] for node in seen.page["content"] if node["cell"]}
    assert cells["$80"] == {"row": 2, "column": 1, "header": False}
    assert cells["Total"] == {"row": 0, "column": 1, "header": True}
    answers = (seen.column("mention.header") > 0) & (seen.column("mention.record") == 1)
    assert np.array(seen.texts())[answers].tolist() == ["$80"]


def test_values_are_ranked_among_their_like_and_compared_with_the_goal(visit):
    seen = visit(ORDERS, "Pay what is due on 03/03/2030, if it is over $300.")
    assert seen.having("value.least") == ["$80", "2030-01-15"]
    assert seen.having("value.goal.equal") == ["Mar 3, 2030"]
    assert seen.having("value.goal.greater") == ["$1,200.50", "$310", "12/01/2030"]
    # The three buttons come first.
    assert seen.column("value.record.greatest.money")[:3].tolist() == [1, 0, 0]
    assert seen.column("value.record.greatest.date")[:3].tolist() == [0, 0, 1]


def test_a_day_in_a_calendar_is_a_date(visit):
    days = [*range(29, 32), *range(1, 31), 1, 2]
    weeks = "".join("<tr>" + "".join(f"<td>{day}" for day in days[at : at + 7]) for at in range(0, 35, 7))
    seen = visit(f"<div><p>April 2030<table>{weeks}</table></div><p>Other", "Choose 2030-04-30")
    assert np.flatnonzero(seen.column("value.goal.equal")).tolist() == [0, 1 + days.index(1) + 29]


@pytest.mark.parametrize("goal", ["Count the small red circles", "数一数 小 红色 圆形"])
def test_looks_are_matched_with_a_description(visit, goal):
    figures = """<circle cx=20 cy=20 r=5 fill=red /><circle cx=60 cy=20 r=15 fill=red />
    <circle cx=20 cy=60 r=5 fill=blue /><polygon points="50,50 60,50 55,60" fill=red />"""
    seen = visit(f"<svg width=100 height=70>{figures}</svg><button>1</button><button>2</button>", goal)
    assert seen.column("described.fits")[2:].tolist() == [1, 0, 0, 0]
    assert seen.column("looks.shape.triangle")[2:].tolist() == [0, 0, 0, 1]
    assert seen.having("value.counts_fits") == ["1"]


def test_a_name_that_describes_a_figure_is_marked(visit):
    figure = '<svg width=50 height=50><polygon points="5,5 40,5 20,40" fill=red /></svg>'
    seen = visit(
        f"{figure}<button>Circle</button><button>Red triangle</button><button>Triangle, blue</button>"
    )
    assert seen.having("described.names_figure") == ["Red triangle"]


def test_a_point_of_a_chart_is_read_from_its_axes(visit):
    ticks = "".join(
        f"<text x={50 + 40 * n} y=190>{10 * n}</text><text x=10 y={160 - 50 * n}>{n + 1}</text>"
        for n in range(3)
    )
    points = "".join(f"<circle cx={x} cy={y} r=3 />" for x, y in [(57, 105), (97, 105), (97, 55)])
    seen = visit(f"<svg width=200 height=200>{points}{ticks}</svg>", "Find (10, 2)")
    is_there = np.minimum(seen.column("axis.x.goal"), seen.column("axis.y.goal")) > 0.5
    # Row 0 is the surface.
    assert np.flatnonzero(is_there).tolist() == [2]


def test_what_is_left_to_choose_and_what_was_typed_are_marked(visit):
    html = (
        "<select multiple aria-label=Tea><option>Mint<option>Sage</select><input aria-label=Cups type=number>"
    )
    seen = visit(html, "Choose Sage, and from 1 to 3 cups.")
    assert seen.having("mention.unchosen") == ["Tea"]
    for action in ("select in", 'select "Sage"', "type into", 'type "2"'):
        seen.act(action)
    assert seen.having("mention.unchosen") == []
    seen.act("type into")
    assert (seen.texts()[1:], seen.having("change.typed")) == (["1", "2", "3"], ["2"])


def test_emphasis_and_modern_colours_are_read(visit):
    seen = visit("<p><b>Bold</b><p><s>Done</s><p style='color:oklch(0.628 0.2577 29.23)'>Red")
    assert (seen.having("looks.bold"), seen.having("looks.struck")) == (["Bold"], ["Done"])
    assert seen.page["content"][-1]["looks"]["color"] == [255, 0, 0]


@pytest.mark.parametrize("word", ["Delete", "删除", "Löschen"])
def test_a_word_is_found_by_its_meaning(visit, word):
    seen = visit(f"<button>Print</button><button>{word}</button><button>Share</button>", "Remove it.")
    assert seen.column("mention.similarity").argmax() == 1


def test_a_change_of_looks_alone_is_an_effect(visit):
    assert visit("<button onclick=\"style.color = 'red'\">Like</button>").act("click") == "changed"


def test_what_the_last_step_changed_is_marked(visit):
    seen = visit(
        """<p id=count>0 items</p><p>Same</p>
        <button onclick="count.textContent = '1 item'; document.body.append('Added')">Add</button>"""
    )
    seen.act('click button "Add"')
    assert (seen.having("change.changed"), seen.having("change.new")) == (["1 item"], ["Added"])
    seen.act("wait")
    assert (seen.having("change.changed"), seen.having("change.altered")) == ([], ["1 item"])


@pytest.mark.parametrize(
    ("field", "goal", "value"),
    [
        ("type=date", "It is due on March 4, 2030.", "2030-03-04"),
        ("placeholder=DD.MM.YYYY", "It is due on 03/04/2030.", "04.03.2030"),
        ("type=time", "Come at 3:05 PM.", "15:05"),
        ("type=number", "Pay $1,250.50 now.", "1250.5"),
    ],
)
def test_a_goals_value_is_typed_in_the_fields_format(visit, field, goal, value):
    seen = visit(f"<input aria-label=When {field}>", goal)
    seen.act("type into")
    seen.act(f'type "{value}"')
    assert seen.page["controls"][0]["value"] == value
    assert seen.having("value.goal.equal") == ["When"]


def test_text_is_copied_from_the_page_but_never_a_secret(visit):
    seen = visit(
        "<p>Your code is K7-Q2P.<p>Key: tulip-4711-secret</p><input aria-label=Code>",
        headers={"X-Api-Key": "tulip-4711-secret"},
    )
    assert seen.act("copy text into") == "pending"
    assert "tulip" not in str(seen.env.view())
    assert not any("secret" in text for text in seen.texts())
    seen.act('type "K7-Q2P"')
    assert seen.page["controls"][0]["value"] == "K7-Q2P"


def test_keys_points_and_strokes_are_actions(visit):
    seen = visit(
        """<input aria-label=Word value=abc><p id=log></p>
        <canvas id=pad width=210 height=140></canvas><script>
        onkeydown = event => { if (event.key == 'k') log.append('hotkey;') };
        pad.onpointerdown = pad.onpointerup = event => log.append(event.offsetX + ',' + event.offsetY + ';');
        log.style.height = '20px'</script>"""
    )
    left, top, *_ = map(int, seen.page["surfaces"][0]["rect"])
    for first, second in [
        ("use a shortcut", "press k"),
        ("click a point of", f"click at {left + 15},{top + 10}"),
        ("draw on", f"drag the pointer from {left + 105},{top + 70} to {left + 189},{top + 70}"),
        ("press keys in", "press Control+a in"),
        ("press keys in", "press Delete in"),
    ]:
        assert seen.act(first) == "pending"
        seen.act(second)
    assert seen.page["text"] == "hotkey;15,10;15,10;105,70;189,70;"
    assert seen.page["controls"][0]["value"] == ""


def test_a_canvas_has_a_grid_of_colours_on_request(visit):
    html = """<canvas id=pad width=140 height=140></canvas><script>const pen = pad.getContext('2d');
    pen.fillStyle = 'blue'; pen.fillRect(40, 40, 60, 60)</script>"""
    assert outline(visit(html).page) == ["canvas"]
    patches = [node for node in visit(html, canvas_grid=True).page["content"] if node["kind"] == "patch"]
    assert 9 <= len(patches) <= 25
    assert {tuple(node["looks"]["background"]) for node in patches} == {(0, 0, 255)}
    assert [68, 68, 20, 20] in [node["rect"] for node in patches]


def test_the_content_of_a_huge_page_is_that_near_the_viewport(visit):
    lines = "".join(f"<p>Line {number}" for number in range(20_000))
    seen = visit(f"{lines}<script>scrollTo(0, 1e9)</script>")
    assert len(seen.page["content"]) <= 1800
    assert "Line 19999" in seen.having("is.in_view")
    assert any("content is cut" in warning for warning in seen.page["warnings"])


def test_a_huge_pane_keeps_its_rows_in_view_and_a_dialog_after_it(visit):
    rows = "".join(f"<p>Row {number}" for number in range(4000))
    seen = visit(
        f"""<div id=pane style="height:300px;overflow:auto">{rows}</div>
        <div role=dialog style=position:fixed;top:400px>Saving failed</div>
        <script>pane.scrollTop = pane.children[2200].offsetTop - pane.offsetTop</script>"""
    )
    assert {"Row 2201", "Saving failed"} <= set(seen.having("is.in_view"))


def test_layout_1_reads_no_content_and_its_models_are_refused_in_layout_2(visit):
    assert "content" not in visit(ORDERS, layout=1).page
    seen = visit(ORDERS)
    with pytest.raises(domgym.ModelError, match="reads observation layout 1, but the env has layout 2"):
        domgym.Policy.load("explorer").act(seen.observation, seen.env.action_masks())
