"""What a task in Python can see, prepare and add."""

import copy
import json
import urllib.request

import pytest

import domgym
from support.actions import act, find
from support.processes import descendants, kill

PAGE = """<title>Basket</title><p id=shown></p><button id=buy>Buy</button>
<script>
shown.textContent = `${localStorage.fruit} ${document.cookie}`;
buy.onclick = () => {
  sessionStorage.bought = "yes";
  fetch("/orders", {method: "POST", body: localStorage.fruit});
};
</script>"""


class Buy(domgym.Task):
    watched_requests = "POST /orders"

    def before_load(self, app, random):
        self.fruit = app.local_storage["fruit"] = str(random.choice(["fig", "plum", "pear"]))
        with urllib.request.urlopen(f"{app.url}colour") as answer:
            app.cookies["colour"] = answer.read().decode().rpartition(">")[2]

    def start(self, page, random):
        self.first = copy.deepcopy(page)
        return f"Buy the {page['text'].split()[0]}."

    def judge(self, page):
        seen = {
            "verb": page.action["verb"],
            "bodies": [request["body"] for request in page.requests],
            "routes": [write["route"] for write in page.writes],
            "storage": page.storage(),
            "sum": page.evaluate("Promise.resolve(1 + 2)"),
        }
        return domgym.Progress(truncated=bool(page.writes), info=seen)


@pytest.fixture
def url(serve):
    return serve({"/": PAGE, "/orders": "", "/colour": "red"})


def test_it_prepares_the_page_sees_the_step_and_truncates(url):
    with domgym.ExploreEnv(url, Buy(), app={"reset": "true"}) as env:
        env.reset(seed=1)
        fruit, snapshot = env.task.fruit, env.snapshot()
        assert (env.view()["goal"], env.task.first["text"]) == (
            f"Buy the {fruit}.",
            f"{fruit} colour=red Buy",
        )
        assert act(env, "wait")[3] is False
        env.reset(seed=3)
        assert env.task.fruit != fruit

        env.reset(options={"snapshot": snapshot})
        _, _, terminated, truncated, info = act(env, 'click button "Buy"')
        assert (terminated, truncated, info["is_success"]) == (False, True, False)
        assert (info["verb"], info["bodies"], info["routes"], info["sum"]) == (
            "click",
            [fruit],
            ["/orders"],
            3,
        )
        assert info["storage"] == {"local": {"fruit": fruit}, "session": {"bought": "yes"}}


def test_its_info_is_batched_as_gymnasium_does(url):
    with domgym.BrowserVectorEnv([domgym.ExploreEnv(url, Buy()) for _ in range(2)], "SameStep") as envs:
        envs.reset(seed=1)
        *_, info = envs.step([0, find(envs.envs[1], 'click button "Buy"')])
        assert (info["sum"].tolist(), info["_sum"].tolist()) == ([3, 0], [True, False])
        assert info["final_info"]["routes"].tolist() == [None, ["/orders"]]


@pytest.mark.parametrize(
    ("judge", "words"),
    [
        (lambda page: page.evaluate("missing.text"), "missing is not defined"),
        (lambda page: page.requests, "watches no requests"),
        (lambda page: domgym.Progress(info={"outcome": 1}), "adds 'outcome'"),
        (lambda page: domgym.Progress(info={"size": float("nan")}), "JSON cannot hold"),
    ],
)
def test_a_mistake_is_named(url, judge, words):
    with domgym.ExploreEnv(url, type("Mine", (domgym.Task,), {"judge": staticmethod(judge)})()) as env:
        env.reset()
        with pytest.raises(domgym.UsageError, match=words):
            env.step(0)


class LosesItsBrowser(domgym.Task):
    """It succeeds, but its second episode has the browser killed."""

    def __init__(self):
        self.episodes, self.others = 0, descendants()

    def start(self, page, random):
        self.episodes += 1

    def judge(self, page):
        if self.episodes == 2:
            kill(descendants() - self.others)
            page.evaluate("1")
        return domgym.Progress(1, success=True)


def test_an_episode_that_loses_its_browser_is_marked_and_counts_for_nothing(url, monkeypatch):
    monkeypatch.setenv("DOMGYM_ENVS_PER_BROWSER", "1")
    scores = domgym.evaluate(tasks=[LosesItsBrowser], urls=[url], policy="random", episodes=4)
    [score] = json.loads(scores.to_json())["sources"]
    assert [episode.get("invalid", False) for episode in score["episodes"]] == [False, True, False, False]
    assert (scores.success.mean, "3 (1 invalid)" in scores.to_table()) == (1, True)
