"""Recorded episodes load as they were played."""

import dataclasses
import json

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import domgym
from domgym.trajectories import Recorder, load, load_all
from support.actions import find
from support.processes import descendants, kill

WAIT = domgym.layout.action_index("wait")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, notes_url):
    """A folder with a whole episode and one that was given up, and what the env returned in the first."""
    folder = tmp_path_factory.mktemp("episodes") / "记录"
    with Recorder(domgym.ExploreEnv(notes_url, max_steps=3), folder, views=True) as env:
        env.reset(seed=9)
        results = [env.reset(seed=4)]
        for words in ("type into", 'click button "Break"', 'click link "About"'):
            results.append(env.step(np.int64(find(env.unwrapped, words))))
        env.reset()
        env.step(WAIT)[0]["page"][:] = 7
    return folder, results


def test_an_episode_loads_as_it_was_played(recorded, notes_url):
    folder, results = recorded
    assert sorted(path.name for path in folder.iterdir()) == ["episode-000001.npz", "episode-000002.npz"]
    whole, given_up = load_all(folder)
    for name, layer in whole.observations.items():
        np.testing.assert_array_equal(layer, [result[0][name] for result in results], strict=True)
    np.testing.assert_array_equal(whole.masks, [result[-1]["action_mask"] for result in results], strict=True)
    assert whole.rewards.tolist() == [result[1] for result in results[1:]]
    assert [record["outcome"] for record in whole.records] == ["changed", "error", "navigated"]
    assert whole.records[0]["value"] == whole.views[1]["page"]["controls"][0]["value"]
    assert whole.infos[2]["signals"][0]["kind"] == "exception"
    assert (whole.url, whole.seed, whole.resets_since_seed, whole.truncated) == (notes_url, 4, 0, True)
    assert (given_up.resets_since_seed, given_up.terminated, given_up.truncated) == (1, False, False)
    assert given_up.observations["page"].max() <= 1


def test_its_seed_and_actions_play_it_again(recorded):
    episode = next(load_all(recorded[0]))
    with domgym.ExploreEnv(episode.url, max_steps=3) as env:
        seen = [env.reset(seed=episode.seed)[0], *(env.step(action)[0] for action in episode.actions)]
    assert np.array_equal([observation["elements"] for observation in seen], episode.observations["elements"])


def test_recorders_share_a_folder(tmp_path):
    wrappers = [lambda env: Recorder(env, tmp_path)]
    envs = gymnasium.make_vec("DomGym/MiniWoB-v0", 2, "sync", wrappers=wrappers, task="click-test")
    envs.reset(seed=1)
    envs.step([domgym.layout.action_index("click", 0)] * 2)
    envs.close()
    assert [(one.seed, one.success, one.views) for one in load_all(tmp_path)] == [
        (1, True, None),
        (2, True, None),
    ]


def test_a_file_that_cannot_be_used_is_named(recorded, tmp_path):
    good, path = recorded[0] / "episode-000001.npz", tmp_path / "bad.npz"
    with pytest.raises(domgym.UsageError, match=r"cannot read .*bad\.npz"):
        load(path)
    whole = good.read_bytes()
    for content in (b"", b"text", whole[:-30], whole[:100] + bytes(100) + whole[200:]):
        path.write_bytes(content)
        with pytest.raises(domgym.UsageError, match=r"bad\.npz is damaged"):
            load(path)
    np.savez(path, header=np.frombuffer(json.dumps({"format": 2}).encode(), np.uint8))
    with pytest.raises(domgym.UsageError, match="has format 2"):
        load(path)
    with pytest.raises(domgym.UsageError, match="not a folder"):
        load_all(good)
    with pytest.raises(domgym.UsageError, match="cannot make the folder"):
        Recorder(domgym.MiniWoBEnv("click-test"), good)


def wander(envs):
    """All that a vector env returns during random valid actions. It is closed afterwards."""
    random, trace = np.random.default_rng(0), [envs.reset(seed=5)]
    for _ in range(14):
        trace.append(envs.step([random.choice(np.flatnonzero(mask)) for mask in envs.call("action_masks")]))
        ended = trace[-1][2] | trace[-1][3]
        if envs.metadata["autoreset_mode"] == AutoresetMode.DISABLED and ended.any():
            envs.reset(options={"reset_mask": ended})
    envs.close()
    return trace


def plain(value):
    """With arrays of objects as lists."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    is_list = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object)
    return [plain(item) for item in value] if is_list else value


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_vector_env_leaves_the_files_that_its_envs_would(mode, tmp_path):
    def make(**how):
        return gymnasium.make_vec("DomGym/MiniWoB-v1", 2, task="click-checkboxes", max_steps=3, **how)

    trace = wander(Recorder(make(autoreset_mode=mode), tmp_path / "native", views=True))
    assert data_equivalence(plain(trace), plain(wander(make(autoreset_mode=mode))), exact=True)
    one_by_one = make(vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode})
    wander(Recorder(one_by_one, tmp_path / "sync", views=True))

    ours, expected = (
        sorted(load_all(tmp_path / name), key=lambda one: (one.seed, one.resets_since_seed))
        for name in ("native", "sync")
    )
    np.testing.assert_equal(*([dataclasses.asdict(one) for one in all_] for all_ in (ours, expected)))
    assert {(one.seed, one.layout) for one in ours} == {(5, 2), (6, 2)}
    assert {(True, False), (False, True)} <= {(one.terminated, one.truncated) for one in ours}


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_an_invalid_step_is_left_out_and_ends_its_file(mode, notes_url, tmp_path):
    marked = domgym.ExploreEnv(notes_url, layout=2, browser_args=[f"--test-name={tmp_path}"])
    with Recorder(domgym.BrowserVectorEnv([marked], mode), tmp_path) as envs:
        envs.reset(seed=1)
        surprise = [find(marked, 'click button "Surprise"')]
        envs.step(surprise)
        kill(descendants(marked=str(tmp_path)))
        assert [envs.step(surprise)[4]["invalid"][0] for _ in range(3)] == [True, False, False]
    assert [(len(one.actions), len(one.masks), one.truncated) for one in load_all(tmp_path)] == [
        (1, 2, False),
        (2, 3, False) if mode == "SameStep" else (1, 2, False),
    ]


def test_steps_that_are_sent_and_received_are_recorded(tmp_path):
    with Recorder(gymnasium.make_vec("DomGym/MiniWoB-v1", 2, task="click-test"), tmp_path) as envs:
        envs.reset(seed=1)
        click = find(envs.envs[1], "click button")
        for action, index in [(WAIT, 1), (WAIT, 0), (click, 1)]:
            envs.send([action], [index])
            envs.recv()
        with pytest.raises(domgym.UsageError, match="around the Recorder"):
            Recorder(envs, tmp_path)
    assert [(one.seed, one.actions.tolist(), one.success) for one in load_all(tmp_path)] == [
        (2, [WAIT, click], True),
        (1, [WAIT], None),
    ]
