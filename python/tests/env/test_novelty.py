"""What a researcher builds their own idea of novelty from: `info`, `state` and `without`."""

import gymnasium
import numpy as np
import pytest

import domgym
from support.actions import act, find

PAGE = """<title>Counter</title><p id=count>0</p><button id=add>Add</button><button id=save>Save</button>
<button id=crash>Break</button>
<script>
crash.onclick = () => missing();
add.onclick = () => { count.textContent = +count.textContent + 1 };
save.onclick = () => { fetch("/counts", {method: "POST"}) };
</script>"""
ALL = ["state", "code", "writes"]


@pytest.fixture
def url(serve):
    return serve({"/": PAGE, "/counts": ""})


def test_info_says_what_each_step_did_and_changes_no_reward(url):
    def play(**settings):
        with domgym.ExploreEnv(url, layout=2, **settings) as env:
            _, first = env.reset(seed=1)
            steps = [act(env, f'click button "{name}"') for name in ["Add", "Add", "Save", "Break"]]
            return first, [step[4] for step in steps], [step[1] for step in steps], env.coverage()

    first, (add, again, save, broken), rewards, coverage = play(info=ALL)
    assert len(add["code"]) == 1
    assert add["code"] == again["code"] != save["code"]
    assert (add["writes"], save["writes"]) == ((), ({"method": "POST", "route": "/counts", "status": 200},))
    assert (first["state"], broken["signals"][0]["kind"]) == (add["state"], "exception")
    assert coverage == first["code"] | add["code"] | save["code"] | broken["code"]

    plain, _, plain_rewards, plain_coverage = play()
    assert (plain.keys() & set(ALL), plain_rewards, plain_coverage) == (set(), rewards, coverage)


@pytest.mark.parametrize("vectorization", ["vector_entry_point", "sync"])
@pytest.mark.parametrize("mode", list(gymnasium.vector.AutoresetMode))
def test_an_episodes_last_step_has_its_own_info_in_a_vector_env(url, mode, vectorization):
    how = {"autoreset_mode": mode} if vectorization != "sync" else {"vector_kwargs": {"autoreset_mode": mode}}
    envs = gymnasium.make_vec(
        "domgym:DomGym/Explore-v1", 2, vectorization, url=url, info=ALL, max_steps=1, **how
    )
    try:
        _, first = envs.reset(seed=1)
        singles = [env.unwrapped for env in envs.envs]
        *_, truncated, info = envs.step(
            [find(singles[0], 'click button "Add"'), find(singles[1], 'click button "Save"')]
        )
        last = info["final_info"] if mode == gymnasium.vector.AutoresetMode.SAME_STEP else info
        assert truncated.all()
        assert [len(writes) for writes in last["writes"]] == [0, 1]
        assert [len(code) for code in last["code"]] == [1, 1]
        assert last["state"].tolist() == first["state"].tolist()
        if vectorization != "sync":
            assert envs.coverage() == first["code"][0] | last["code"][0] | last["code"][1]
            assert all(env.coverage() < envs.coverage() for env in singles)
    finally:
        envs.close()


def test_the_users_function_says_what_a_state_is(url):
    with domgym.ExploreEnv(url, info=["state"], state=lambda page: min(int(page["text"][0]), 2)) as env:
        _, first = env.reset(seed=1)
        infos = [act(env, 'click button "Add"')[4] for _ in range(3)]
        assert [info["reward_parts"]["new_state"] for info in infos] == [0.5, 0.5, 0]
        assert len({info["state"] for info in [first, *infos]}) == env.totals()["states"] == 3
    with (
        domgym.ExploreEnv(url, state=lambda page: object()) as env,
        pytest.raises(domgym.UsageError, match="JSON"),
    ):
        env.reset()


@pytest.mark.parametrize("layout", [1, 2])
def test_without_the_counters_an_idle_page_is_one_observation(url, layout):
    def distinct(*without):
        with domgym.ExploreEnv(url, layout=layout, without=without) as env:
            seen = [env.reset(seed=1)[0], *(env.step(0)[0] for _ in range(100))]
        return len({b"".join(layer.tobytes() for layer in one.values()) for one in seen}), seen[-1]

    (every, whole), (left, blanked) = distinct(), distinct("visits", "time", "history")
    assert (every, left) == (101, 1)
    groups = [domgym.layout.get(layout).groups[name] for name in ("visits", "time", "history")]
    for layer, values in whole.items():
        values[..., [column for group in groups for column in group[layer]]] = 0
        np.testing.assert_array_equal(blanked[layer], values)
    with pytest.raises(domgym.UsageError, match="there are geometry, history"):
        domgym.ExploreEnv(url, without=["counts"])
