"""A snapshot brings back the server's data, the browser's storage, the page and the env's own state."""

import contextlib
import json
import pickle
import sqlite3
import subprocess
import sys
from itertools import count

import gymnasium
import numpy as np
import pytest

import domgym
from support.actions import find
from support.apps import notebook
from support.server import Server

NEW, TYPE, SAVE = 'click link "New"', 'type into textbox "Text"', 'click button "Save"'
CART, BUY, BACK = 'click link "Cart"', 'click button "Buy"', "go back"
COUNT, ROLL = 'click button "Count', 'click button "Roll'

STORES = """<button id=store>Store</button><button id=show>Show</button><a href=/other>Other</a><p id=out></p>
<script>
const opening = indexedDB.open("app");
opening.onupgradeneeded = () => opening.result.createObjectStore("items");
const items = () => opening.result.transaction("items", "readwrite").objectStore("items");
store.onclick = () => {
  const token = crypto.randomUUID();
  localStorage.token = sessionStorage.token = token + "\\ud800";
  document.cookie = `visitor=${token.slice(0, 8)}`;
  items().put({z: token, a: new Date(5)}, "key");
};
show.onclick = () => {
  items().get("key").onsuccess = ({target}) =>
    out.textContent = JSON.stringify([localStorage, sessionStorage, document.cookie, target.result]);
};
</script>"""


def play(env, *steps):
    """All that the env gave for each step."""
    return [moment(env, *env.step(find(env, words))) for words in steps]


def moment(env, observation, *rest):
    view = json.dumps(env.view()).replace(env.config["url"], "/")
    arrays = [array.tobytes() for array in (*observation.values(), rest[-1]["action_mask"])]
    return view, arrays, rest[:-1], env.totals()


def restore(env, snapshot):
    return moment(env, *env.reset(options={"snapshot": snapshot}))


def text(env):
    return env.view()["page"]["text"]


def database(env, folder):
    return folder / f"{env.config['url'].split(':')[2].rstrip('/')}.sqlite"


def notes(env, folder):
    with contextlib.closing(sqlite3.connect(database(env, folder))) as connection:
        return connection.execute("SELECT * FROM notes").fetchall()


def requests(env, folder):
    return database(env, folder).with_suffix(".sqlite.log").read_text().splitlines()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebook")


@pytest.fixture(scope="module")
def env(folder):
    with domgym.ExploreEnv(**notebook.settings(folder)) as env:
        yield env


@pytest.mark.parametrize(
    ("before", "writes_again"),
    [([NEW, TYPE, SAVE, NEW, COUNT, ROLL, TYPE], False), ([NEW, TYPE, SAVE], True)],
    ids=["from its last load", "a one-time message"],
)
def test_the_data_and_the_page_come_back_and_the_same_steps_give_the_same(env, folder, before, writes_again):
    env.reset(seed=1)
    view, arrays, _, totals = play(env, *before)[-1]
    snapshot, rows = env.snapshot(), notes(env, folder)
    after = [NEW, ROLL, COUNT, TYPE, SAVE, CART, BUY]
    first = play(env, *after)
    assert (len(rows), len(notes(env, folder)), snapshot.steps) == (1, 2, len(before))

    saves = requests(env, folder).count("POST /notes")
    assert restore(env, snapshot) == (view, arrays, (), totals)
    assert notes(env, folder) == rows
    assert requests(env, folder).count("POST /notes") == saves + writes_again
    assert play(env, *after) == first


def test_going_back_past_a_restore_shows_the_earlier_pages_with_their_fields(env):
    env.reset(seed=2)
    play(env, NEW, TYPE, CART)
    snapshot = env.snapshot()
    first = play(env, BACK, SAVE)
    assert "Saved." in text(env)
    restore(env, snapshot)
    assert play(env, BACK, SAVE) == first


def test_a_pickle_restores_in_another_process_on_another_port(env, folder):
    env.reset(seed=3)
    play(env, NEW, TYPE, SAVE, CART, BUY)
    (folder / "state").write_bytes(pickle.dumps((env, env.snapshot(), find(env, 'click link "Notes"'))))
    program = """import pickle, sys
env, snapshot, action = pickle.load(open(sys.argv[1], "rb"))
with env:
    env.reset(options={"snapshot": snapshot})
    text = lambda: env.view()["page"]["text"]
    print(env.config["url"], text(), env.step(action)[1], text(), sep="|")"""
    other = subprocess.run([sys.executable, "-c", program, folder / "state"], capture_output=True, text=True)
    url, *shown = other.stdout.strip().split("|")
    assert shown == [text(env), str(env.step(find(env, 'click link "Notes"'))[1]), text(env)], other.stderr
    assert (url != env.config["url"], "Items: 1" in shown[0]) == (True, True)


def test_a_group_rolls_out_from_one_state(env, folder):
    env.reset(seed=4)
    play(env, NEW, TYPE, SAVE, NEW, TYPE)
    snapshot, rows = env.snapshot(), notes(env, folder)
    with gymnasium.make_vec("domgym:DomGym/Explore-v0", 2, **notebook.settings(folder)) as group:
        observations, _ = group.reset(options={"snapshot": snapshot})
        assert all(np.array_equal(*array) for array in observations.values())
        group.step([find(env, SAVE), find(env, COUNT)])
        saved, counted = (notes(one, folder) for one in group.envs)
        assert (saved[:1], len(saved), counted) == (rows, 2, rows)

        group.reset(options={"snapshot": [None, snapshot]})
        assert [notes(one, folder) for one in group.envs] == [[], rows]
        with pytest.raises(domgym.UsageError, match="one snapshot, or one each, not 1"):
            group.reset(options={"snapshot": [snapshot]})

    shared = notebook.settings(folder) | {"url": env.config["url"]}
    with pytest.raises(domgym.UsageError, match=r"the envs \[0, 1\] share the app"):
        gymnasium.make_vec("domgym:DomGym/Explore-v0", 2, **shared).reset(options={"snapshot": snapshot})


@pytest.mark.parametrize(("sessions", "logins"), [("database", 1), ("memory", 4)])
def test_a_login_is_made_once_unless_its_session_may_keep_a_cart(tmp_path, sessions, logins):
    with domgym.ExploreEnv(**notebook.settings(tmp_path, sessions)) as env:
        episodes = []
        for steps in ([NEW, ROLL], [NEW, ROLL], [CART, BUY], [CART]):
            episodes.append([moment(env, *env.reset(seed=1)), *play(env, *steps)])
        assert episodes[0] == episodes[1]
        assert "Items: 0" in text(env)
        assert requests(env, tmp_path).count("POST /login") == logins


@pytest.mark.parametrize("page", [[], ['click link "Other"']], ids=["by replay", "by a load"])
def test_cookies_and_every_storage_come_back(serve, page):
    with domgym.ExploreEnv(serve(default=STORES)) as env:
        env.reset(seed=1)
        play(env, 'click button "Store"', *page)
        snapshot = pickle.loads(pickle.dumps(env.snapshot()))
        play(env, 'click button "Show"')
        shown = text(env)
        play(env, 'click button "Store"')
        restore(env, snapshot)
        play(env, 'click button "Show"')
        assert (text(env), shown.count("\\ud800"), "visitor=" in shown) == (shown, 2, True)


def test_another_state_other_settings_and_lost_data_are_errors():
    visits = count(1)
    save = """<button onclick="fetch('/save', {method: 'POST'})">Save</button>"""
    with Server({"/": lambda _: f"Visit {next(visits)}{save}", "/save": ""}) as server:
        with domgym.ExploreEnv(server.url, cookies={"session": "a-secret-0123456789"}) as env:
            env.reset()
            snapshot = env.snapshot()
            assert repr(snapshot) == "<domgym.Snapshot at step 0>"
            with pytest.raises(domgym.AppError, match=r'text has "Visit 2.*", where it had "Visit 1'):
                restore(env, snapshot)
            with pytest.raises(domgym.UsageError, match="no episode is running"):
                env.snapshot()

            env.reset()
            play(env, SAVE)
            for call in (env.snapshot, lambda: restore(env, snapshot)):
                with pytest.raises(domgym.UsageError, match=r"has written to the server.*`app\.data`"):
                    call()
            with pytest.raises(domgym.UsageError, match=r"must be a domgym\.Snapshot, not str"):
                restore(env, "state")
        with pytest.raises(domgym.UsageError, match=r"differ in `cookies`, `url`$"):
            restore(domgym.ExploreEnv(f"{server.url}other"), snapshot)
    pickled = pickle.dumps(snapshot)
    for old, new, message in [
        (b"Visit", b"Wisit", "damaged"),
        (b"snapshot 2", b"snapshot 9", "another version"),
    ]:
        with pytest.raises(domgym.UsageError, match=message):
            pickle.loads(pickled.replace(old, new))


class CountsSteps(domgym.Task):
    def start(self, page, random):
        self.random, self.steps = random, 0
        return "Add any note."

    def judge(self, page):
        self.steps += 1
        return domgym.Progress(reward=self.steps + self.random.random(), goal=f"Add note {self.steps}.")


@pytest.mark.parametrize("kind", ["miniwob", "procedural", "task", "scenario"])
@pytest.mark.parametrize("layout", [1, 2])
def test_each_kind_of_env_repeats_itself_after_a_restore(kind, layout, notes_url, tmp_path):
    (tmp_path / "a.yaml").write_text("name: notes\nsteps: [{click: About}, {see: Back}, {see: Absent}]")
    make = {
        "miniwob": lambda: domgym.MiniWoBEnv("login-user", verbs=["type"], layout=layout),
        "procedural": lambda: domgym.ProceduralEnv(layout=layout),
        "task": lambda: domgym.ExploreEnv(notes_url, CountsSteps(), layout=layout),
        "scenario": lambda: domgym.ScenarioEnv(tmp_path / "a.yaml", notes_url, layout=layout),
    }[kind]

    def walk(env, steps):
        random = np.random.default_rng(steps)
        return [
            moment(env, *env.step(random.choice(np.flatnonzero(env.action_masks())))) for _ in range(steps)
        ]

    with make() as env:
        env.reset(seed=1)
        walk(env, 4)
        if kind == "miniwob" and not env.view()["pending"]:
            play(env, "type into")
        snapshot, view = pickle.loads(pickle.dumps(env.snapshot())), env.view()
        first = walk(env, 5)
        env.reset(seed=2)
        restore(env, snapshot)
        assert env.view() == view
        assert walk(env, 5) == first


BOARD = """<p id=out>Code XK42</p><input aria-label=Code><canvas id=board width=200 height=200></canvas>
<script>
board.onclick = (event) => { out.textContent = `At ${event.clientX}` };
onkeydown = (event) => { out.textContent = `Pressed ${event.key}` };
</script>"""


@pytest.mark.parametrize("first_pick", ["copy text into", "use a shortcut", "click a point of"])
def test_a_pending_pick_of_layout_2_goes_on_in_a_pickled_env(first_pick, serve):
    with gymnasium.make("DomGym/Explore-v1", url=serve({"/": BOARD})).unwrapped as env:
        env.reset(seed=1)
        observation, *_, info = env.step(find(env, first_pick))
        assert info["outcome"] == "pending"
        pickled, pick = pickle.dumps((env, env.snapshot())), env.layout.action_index("pick", 1)
        expected = moment(env, *env.step(pick))
        assert env.last_action()["outcome"] == "changed"
        copy, snapshot = pickle.loads(pickled)
        with copy:
            np.testing.assert_equal(copy.reset(options={"snapshot": snapshot})[0], observation)
            assert moment(copy, *copy.step(pick)) == expected
        with domgym.ExploreEnv(env.config["url"]) as other, pytest.raises(domgym.UsageError, match="layout"):
            other.reset(options={"snapshot": snapshot})
