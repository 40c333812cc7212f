"""Other people's trainers: Stable-Baselines3 for real, and the form that RLlib asks for."""

import functools

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import domgym
from domgym.sb3 import BrowserVecEnv, ElementPolicy, make_vec_env
from domgym.wrappers import FlatObservation, unflatten
from support.processes import descendants, kill, no_process_left

MINIWOB = "domgym:DomGym/MiniWoB-v0"
WAIT = domgym.layout.action_index("wait")
make = functools.partial(gymnasium.make, MINIWOB, task="click-button", slots=16, max_steps=3)


def train(policy, env):
    """Three updates, which must change the weights, see episodes end, and take no masked action."""
    outcomes = []

    def note(variables, _):
        outcomes.extend(info["outcome"] for info in variables["infos"])
        return True

    model = MaskablePPO(policy, env, n_steps=8, batch_size=8, n_epochs=2, seed=1, device="cpu")
    before = model.policy.parameters_to_vector()
    try:
        model.learn(3 * 8 * model.n_envs, callback=note)
    finally:
        model.env.close()
    after = model.policy.parameters_to_vector()
    assert np.isfinite(after).all()
    assert not np.array_equal(before, after)
    assert len(model.ep_success_buffer) >= 8
    assert "blocked" not in outcomes
    return model


@pytest.mark.parametrize("policy", ["MultiInputPolicy", ElementPolicy])
def test_maskable_ppo_trains_on_the_plain_env(policy):
    with no_process_left():
        train(policy, make())


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_maskable_ppo_trains_on_subprocesses():
    with no_process_left():
        train(ElementPolicy, SubprocVecEnv([make, make], start_method="fork"))


@pytest.mark.parametrize("name", [MINIWOB, "DomGym/MiniWoB-v1"])
def test_maskable_ppo_trains_on_our_vec_env_and_the_policy_is_saved_and_exported(name, tmp_path):
    with no_process_left():
        model = train(ElementPolicy, make_vec_env(name, 2, task="click-button", max_steps=3))
    assert len(model.ep_info_buffer) == len(model.ep_success_buffer)
    model.save(tmp_path / "model.zip")
    model.policy.export(tmp_path / "model.onnx")

    with gymnasium.make(name, task="click-button").unwrapped as env:
        observation, _ = env.reset(seed=5)
        mask = env.action_masks()
    policy = MaskablePPO.load(tmp_path / "model.zip", device="cpu").policy
    theirs = policy.get_distribution(policy.obs_to_tensor(observation)[0], mask).distribution.probs[0]
    ours = torch.tensor(domgym.Policy.load(tmp_path / "model.onnx").logits(observation)[mask]).softmax(0)
    torch.testing.assert_close(theirs[mask].detach(), ours, atol=1e-5, rtol=0)


def test_our_vec_env_returns_what_theirs_does():
    def wander(envs):
        random = np.random.default_rng(0)
        envs.seed(3)
        trace = [envs.reset()]
        for _ in range(20):
            masks = envs.env_method("action_masks")
            *arrays, infos = envs.step(np.array([random.choice(np.flatnonzero(mask)) for mask in masks]))
            infos = [{key: value for key, value in info.items() if key != "invalid"} for info in infos]
            resets = [info["action_mask"] for info in envs.reset_infos]
            trace.append((dict(arrays[0]), *arrays[1:], infos, resets))
        envs.close()
        return [dict(trace[0]), *trace[1:]]

    native = gymnasium.make_vec(MINIWOB, 2, autoreset_mode="SameStep", **make.keywords)
    ours = wander(BrowserVecEnv(native))
    ends = [info["TimeLimit.truncated"] for step in ours[1:] for info in step[3] if "is_success" in info]
    assert set(ends) == {True, False}
    assert data_equivalence(ours, wander(DummyVecEnv([make, make])), exact=True)


def test_a_lost_browser_is_a_time_out_in_the_same_state():
    before = descendants()
    envs = make_vec_env(MINIWOB, 1, seed=1, task="click-button")
    first = envs.reset()
    kill(descendants() - before)
    _, _, [done], [info] = envs.step(np.array([WAIT]))
    assert (done, info["invalid"], info["TimeLimit.truncated"]) == (True, True, True)
    assert np.array_equal(info["terminal_observation"]["elements"], first["elements"][0])
    assert envs.step(np.array([WAIT]))[3][0]["outcome"] == "no_effect"
    envs.close()


# Layout 1 with 120 slots has as many values as layout 2 with 56.
@pytest.mark.parametrize(("layout", "slots"), [(1, 120), (2, 16), (2, 56)])
def test_flat_observations_hold_the_layers_and_the_mask(layout, slots):
    with FlatObservation(make(layout=layout, slots=slots)) as flat:
        observation, info = flat.reset(seed=1)
        layers, _ = flat.env.reset(seed=1)
        assert observation in flat.observation_space
        assert np.array_equal(observation["action_mask"], info["action_mask"])
        assert data_equivalence(unflatten(observation["observations"]), layers, exact=True)

        later = flat.step(WAIT)[0]["observations"]
        flat.reset(seed=1)
        batch = unflatten(torch.from_numpy(np.stack([observation["observations"], later])))
        assert np.array_equal(batch["history"][1], flat.env.step(WAIT)[0]["history"])


@pytest.mark.parametrize("layout", [1, 2])
def test_the_length_of_a_flat_observation_tells_its_layout_and_slots(layout):
    for slots in range(4, 160):
        env = make(layout=layout, slots=slots)
        layers = unflatten(FlatObservation(env).observation_space["observations"].low)
        assert {name: layer.shape for name, layer in layers.items()} == env.unwrapped.layout.shapes(slots)


def test_an_env_of_the_wrong_form_is_named():
    with pytest.raises(domgym.UsageError, match="no flat observation has 5 values"):
        unflatten(np.zeros(5))
    with pytest.raises(domgym.UsageError, match="screenshot"):
        FlatObservation(make(screenshot=True))
    with pytest.raises(domgym.UsageError, match="SameStep"):
        BrowserVecEnv(gymnasium.make_vec(MINIWOB, 2, task="click-button"))
    with pytest.raises(domgym.UsageError, match="not flattened"):
        MaskablePPO(ElementPolicy, FlatObservation(make()))
