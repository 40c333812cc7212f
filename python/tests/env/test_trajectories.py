"""Recorded episodes load as they were played."""

import json

import gymnasium
import numpy as np
import pytest

import domgym
from domgym.trajectories import Recorder, load, load_all
from support.actions import find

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
