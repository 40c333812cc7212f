"""No loop keeps earning, and no step is free."""

import domgym
from domgym import layout
from experiments.loops import Move, Search
from support.actions import find

TOPICS = ["orders", "returns", "shipping", "payment"]
TAGS = """<form onsubmit="event.preventDefault(); chosen.textContent = this.tag.value; this.reset()">
<label>Tag <input name=tag></label></form><button id=chosen>None yet</button>"""


def test_each_fold_pays_once_and_their_mixes_never(serve):
    url = serve(
        {"/": "".join(f"<details><summary>{name}</summary>About {name}.</details>" for name in TOPICS)}
    )
    with domgym.ExploreEnv(url) as env:
        env.reset(seed=1)
        # A Gray code, which goes through every mix of open folds.
        clicks = [layout.action_index("click", (n & -n).bit_length() - 1) for n in range(1, 16)]
        earned = [env.step(click)[-1]["reward_parts"]["new_state"] for click in clicks]
        assert [number for number, reward in enumerate(earned, 1) if reward] == [1, 2, 4, 8]
        assert env.totals()["states"] == 5


def test_typed_text_that_becomes_a_name_earns_nothing(serve):
    with domgym.ExploreEnv(serve({"/": TAGS}), data={"tag": TOPICS}) as env:
        env.reset(seed=1)
        names = set()
        for words in ["type into", "press Enter"] * 4:
            env.step(find(env, words))
            names.add(env.view()["page"]["controls"][-1]["name"])
        assert len(names) > 2
        assert env.totals()["states"] == 1


def test_the_pages_of_one_template_pay_once(serve):
    links = "".join(f'<a href="/help/{name}">{name}</a> ' for name in TOPICS)
    script = "function show() {} show(); [1].map(() => 1); [1].map(() => 2)"
    pages = {
        f"/help/{name}": f"{links}<button>Ask about {name}</button><script>t = '{name}'; {script}</script>"
        for name in TOPICS
    }
    with domgym.ExploreEnv(serve({"/": links, **pages})) as env:
        env.reset(seed=1)
        earned = [env.step(find(env, f'click link "{name}"'))[1] for name in TOPICS]
        assert earned[0] > 0.5
        assert earned[1:] == [0, 0, 0]
        assert env.totals() == {"functions": 3, "states": 2}


def test_a_masked_action_costs_what_any_step_does_and_earns_no_old_notice(serve):
    class Costly(domgym.Task):
        def judge(self, page):
            return domgym.Progress(reward=len(page["notices"]) - 0.25)

    url = serve(
        {"/": """<button onclick="said.textContent = 'Saved'">Save</button><p id=said role=status>"""}
    )
    with domgym.ExploreEnv(url, Costly()) as env:
        env.reset(seed=1)
        assert env.step(find(env, "click"))[1] == 0.75
        assert env.step(layout.action_index("click", 9))[1] == -0.25


def test_the_search_for_loops_finds_one_that_a_task_pays_for(serve):
    class Generous(domgym.Task):
        def judge(self, page):
            return domgym.Progress(reward=1)

    url, lap = serve({"/": TAGS}), (Move("wait", "", 0),)
    for task, farms in ((Generous(), {"wait": 1}), (None, {})):
        with domgym.ExploreEnv(url, task) as env:
            search = Search(env, seed=1)
            search.try_lap(lap)
        assert search.tallies["farms"] == farms
