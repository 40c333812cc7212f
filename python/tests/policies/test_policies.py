"""Exported models, and the policies that run them in Rust."""

import pickle

import numpy as np
import onnx
import pytest
import torch

import domgym
from domgym import layout
from domgym.training.export import export
from domgym.training.network import Network

EXPLORERS = {1: "explorer", 2: "explorer-v1"}


@pytest.fixture(scope="module", params=[1, 2])
def network(request):
    """Random weights throughout, so that logits are far apart and depend on every input."""
    torch.manual_seed(0)
    network = Network(32, layout=layout.get(request.param))
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return network


@pytest.fixture(scope="module")
def model(network, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.onnx"
    export(network, path)
    return path


@pytest.fixture(scope="module")
def env(notes_url, network):
    with domgym.ExploreEnv(notes_url, layout=network.layout.version) as env:
        yield env


def test_rust_and_pytorch_give_the_same_logits(network, model, env):
    policy = domgym.Policy.load(model, seed=1)
    observation, info = env.reset(seed=1)
    for _ in range(15):
        layers = (torch.from_numpy(observation[name])[None] for name in ("elements", "page", "history"))
        expected = network(*layers)[0][0].detach().numpy()
        actual = policy.logits(observation)
        used = env.layout.action_count(int(observation["elements"][:, 0].sum()))
        assert np.ptp(expected[:used]) > 1
        np.testing.assert_allclose(actual[:used], expected[:used], atol=1e-4, rtol=0)
        assert np.isneginf(actual[used:]).all()

        best = np.where(info["action_mask"], expected, -np.inf).argmax()
        assert policy.act(observation, info["action_mask"], deterministic=True) == best
        observation, *_, info = env.step(policy.act(observation, info["action_mask"]))


def test_an_exported_model_has_free_axes_and_no_trace_of_its_machine(model):
    graph = onnx.load(model).graph
    axes = {part.name: [axis.dim_param for axis in part.type.tensor_type.shape.dim] for part in graph.input}
    assert axes == {"elements": ["batch", "slots", ""], "page": ["batch", ""], "history": ["batch", "", ""]}
    assert b"network.py" not in model.read_bytes()


def test_sampling_follows_the_seed_and_the_mask(env):
    observation, info = env.reset(seed=1)

    def draws(policy):
        return [policy.act(observation, env.action_masks()) for _ in range(200)]

    policy = domgym.Policy.load(EXPLORERS[env.layout.version], seed=1)
    first = draws(policy)
    assert info["action_mask"][first].all()
    assert first == draws(pickle.loads(pickle.dumps(policy)))
    assert first != draws(domgym.Policy.load(EXPLORERS[env.layout.version], seed=2))


def test_the_hybrid_uses_rules_and_model_and_repeats_with_its_seed(env):
    def play(hybrid):
        _, info = env.reset(seed=1)
        decisions = []
        for _ in range(25):
            decisions.append(hybrid.decide(env))
            assert info["action_mask"][decisions[-1].action]
            *_, info = env.step(decisions[-1].action)
        return decisions

    hybrid = domgym.Hybrid(rules=None, model=EXPLORERS[env.layout.version], threshold=0.6, seed=1)
    decisions = play(hybrid)
    assert {"rule", "model"} <= {decision.source for decision in decisions}
    assert all(0 <= decision.confidence <= 1 and decision.reason for decision in decisions)
    assert decisions == play(pickle.loads(pickle.dumps(hybrid)))
    assert decisions == play(domgym.Hybrid(seed=1))


def test_a_model_is_refused_by_an_env_of_another_layout(network, model, notes_url):
    assert domgym.Policy(model).layout == network.layout
    with domgym.ExploreEnv(notes_url, layout=3 - network.layout.version) as other:
        observation, info = other.reset(seed=1)
        with pytest.raises(domgym.ModelError, match="use an env that ends in"):
            domgym.Policy(model).act(observation, info["action_mask"])
        with pytest.raises(domgym.ModelError, match="use an env that ends in"):
            domgym.Hybrid(model=model, threshold=1).decide(other)


@pytest.mark.parametrize(
    ("name", "version"),
    [("explorer", 1), ("miniwob", 1), ("explorer-v1", 2), ("search-v1", 2), ("miniwob-v1", 2)],
)
def test_a_shipped_model_has_the_layout_of_its_name(name, version):
    assert domgym.Policy(name).layout.version == version


def test_a_model_for_another_layout_is_refused(model, tmp_path):
    other = onnx.load(model)
    onnx.helper.set_model_props(other, {"domgym.layout": "999"})
    onnx.save(other, tmp_path / "other.onnx")
    with pytest.raises(domgym.ModelError, match="999"):
        domgym.Policy.load(tmp_path / "other.onnx")
    with pytest.raises(domgym.ModelError, match="999"):
        domgym.Hybrid(model=tmp_path / "other.onnx")


def test_missing_and_broken_files_are_named(tmp_path):
    (tmp_path / "broken").write_text("rules: [{")
    for name in ("broken", "missing"):
        with pytest.raises(domgym.ModelError, match=name):
            domgym.Policy.load(tmp_path / name)
        with pytest.raises(domgym.RulesError, match=name):
            domgym.Hybrid(rules=tmp_path / name)


def test_wrong_arguments_are_usage_errors(model, env):
    observation, info = env.reset(seed=1)
    policy, mask = domgym.Policy.load(model), info["action_mask"]
    wrong_calls = [
        lambda: policy.act(observation, np.zeros_like(mask)),
        lambda: policy.act(observation, mask[:5]),
        lambda: policy.act(observation, mask[None]),
        lambda: policy.act((observation, info), mask),
        lambda: policy.act({name: layer[None] for name, layer in observation.items()}, mask),
        lambda: policy.act(observation | {"page": observation["page"][:3]}, mask),
        lambda: domgym.Hybrid(model=model, threshold=2),
        lambda: domgym.Hybrid(model=model).decide(observation),
    ]
    for call in wrong_calls:
        with pytest.raises(domgym.UsageError):
            call()
