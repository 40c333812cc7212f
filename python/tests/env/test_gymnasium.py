"""What Gymnasium's own arguments, vector envs and wrappers promise."""

import pickle

import gymnasium
import pytest

import domgym
from domgym import layout
from domgym._commands import read_options
from domgym.evaluation import command as evaluating
from domgym.training import command as training

EXPLORE = "DomGym/Explore-v0"
MODES = ["vector_entry_point", "sync", "async"]


def test_max_episode_steps_is_the_length_of_an_episode(notes_url):
    with gymnasium.make(EXPLORE, url=notes_url, max_episode_steps=150) as env:
        env.reset(seed=1)
        masked = layout.action_index("click", 100)
        assert [env.step(masked)[3] for _ in range(150)] == [False] * 149 + [True]
        for copy in (gymnasium.make(env.spec), pickle.loads(pickle.dumps(env))):
            assert copy.unwrapped.config["max_steps"] == 150
    for given, steps in (({"max_episode_steps": -1}, 100), ({"max_episode_steps": 150, "max_steps": 7}, 7)):
        assert gymnasium.make(EXPLORE, url=notes_url, **given).unwrapped.config["max_steps"] == steps


@pytest.mark.parametrize("mode", MODES)
def test_each_env_of_a_vector_gets_its_worker_and_the_length(mode):
    settings = {"url": "127.0.0.1:929{worker}", "max_episode_steps": 150, "worker": 3}
    envs = gymnasium.make_vec(EXPLORE, 2, vectorization_mode=mode, **settings)
    configs = envs.get_attr("config")
    envs.close()
    assert [(one["url"][-5:-1], one["max_steps"]) for one in configs] == [("9293", 150), ("9294", 150)]


def test_a_vector_made_by_hand_numbers_only_the_envs_that_have_no_worker():
    def make(**worker):
        return lambda: domgym.ExploreEnv("127.0.0.1:929{worker}", **worker)

    envs = gymnasium.vector.SyncVectorEnv([make(), make(), make(worker=7)])
    assert [config["worker"] for config in envs.get_attr("config")] == [0, 1, 7]


def test_an_unknown_option_of_reset_is_refused(notes_url):
    for env in (gymnasium.make(EXPLORE, url=notes_url), gymnasium.make_vec(EXPLORE, 1, url=notes_url)):
        with env, pytest.raises(domgym.UsageError, match="no option 'url'"):
            env.reset(options={"url": "/about"})


@pytest.mark.parametrize("mode", MODES[:2])
def test_numpy_to_torch_converts_the_numbers_and_keeps_the_text(mode, serve):
    import torch

    url = serve({"/": '<button onclick="null.save()">Break</button>'})
    envs = gymnasium.wrappers.vector.NumpyToTorch(gymnasium.make_vec(EXPLORE, 1, mode, url=url))
    try:
        envs.reset(seed=1)
        observations, *_, info = envs.step(torch.tensor([layout.action_index("click", 0)]))
    finally:
        envs.close()
    assert isinstance(observations["elements"], torch.Tensor)
    assert isinstance(info["action_mask"], torch.Tensor)
    assert (info["outcome"][0], info["signals"][0][0]["kind"]) == ("error", "exception")


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_an_address_that_is_not_local_must_be_a_test_copy(make):
    # No env is reset, so nothing is requested.
    with pytest.raises(domgym.UsageError, match=r"test.copy"):
        make(EXPLORE, url="https://shop.invalid")
    for consent in ("test_copy", "read_only"):
        make(EXPLORE, url="https://shop.invalid", **{consent: True}).close()


@pytest.mark.parametrize("command", [evaluating, training])
def test_the_commands_ask_for_a_test_copy_too(command, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # With no browser, nothing can be requested.
    words = ["https://shop.invalid", f"--browser={tmp_path / 'none'}"]
    assert command.main(words) == 2
    assert "--test-copy" in capsys.readouterr().err
    assert read_options(command._parser().parse_args([*words, "--test-copy"]))["env"]["test_copy"]
