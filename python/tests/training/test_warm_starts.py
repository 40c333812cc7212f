"""Imitation, fine-tuning, and recorded state graphs."""

import gzip
import json

import numpy as np
import pytest
import torch

import domgym
from domgym import graphs, layout
from domgym.training import Settings, train
from domgym.training.actor import predict
from domgym.training.checkpoint import Learner
from domgym.training.command import main
from domgym.training.states import State
from domgym.trajectories import Recorder
from support.actions import find
from support.processes import descendants

WALK = ['click button "Surprise"', 'click button "Break"', 'click link "About"', 'click link "Back to']


@pytest.fixture(scope="module", params=[1, 2])
def recording(request, notes_url, tmp_path_factory):
    """A graph, what each step of the walk gave in the browser, and the layout."""
    with domgym.ExploreEnv(notes_url, layout=request.param) as env:
        graphs.start_recording(env)
        env.reset(seed=1)
        steps = [env.step(find(env, words)) for words in WALK]
        return graphs.write_graph(env, tmp_path_factory.mktemp("graphs")), steps, request.param


def likeliest(folder, env):
    observation, info = env.reset(seed=5)
    chances, *_ = predict(Learner.load(folder).network, State.of(observation, info["action_mask"]))
    return env.describe(chances.argmax())


def test_a_graph_gives_what_the_browser_gave_and_allows_only_that(recording):
    before = descendants()
    with graphs.GraphEnv(recording[0], layout=recording[2]) as env:
        env.reset(seed=1)
        offered = [env.describe(action) for action in np.flatnonzero(env.action_masks())]
        assert offered == ["wait", WALK[0], WALK[2]]
        for words, (observation, reward, *_, info) in zip(WALK, recording[1], strict=True):
            again = env.step(find(env, words))
            assert (again[1], again[4]["outcome"], again[4]["signals"]) == (
                reward,
                info["outcome"],
                info["signals"],
            )
            np.testing.assert_array_equal(again[0]["elements"], observation["elements"])
        env.step(find(env, "go back"))
        assert env.view()["page"]["title"] == "About"
        assert descendants() <= before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda packed: packed[:-20], "is damaged"),
        (lambda packed: b"{}", "is damaged"),
        (lambda packed: gzip.compress(b"[]"), "is damaged"),
        (lambda packed: gzip.compress(b'{"format": 9, "layout": 1}'), "format 9"),
        (
            lambda packed: gzip.compress(
                json.dumps(json.loads(gzip.decompress(packed)) | {"pages": []}).encode()
            ),
            "lacks a page",
        ),
    ],
)
def test_a_damaged_graph_is_refused(recording, tmp_path, spoil, message):
    (tmp_path / "graph").write_bytes(spoil(recording[0].read_bytes()))
    with pytest.raises(domgym.UsageError, match=message):
        graphs.GraphEnv(tmp_path / "graph")


def test_the_rules_are_imitated_and_the_graph_of_that_run_fine_tunes_its_model(notes_url, tmp_path, capsys):
    first, second = tmp_path / "first", tmp_path / "second"
    (tmp_path / "domgym.yaml").write_text(f"url: {notes_url}\nmax_steps: 6\n")
    words = f"--imitate rules --imitation-steps 60 --imitation-epochs 40 --steps 4 --record --out {first}"
    assert main([*words.split(), "--config", str(tmp_path / "domgym.yaml")]) == 0
    with domgym.ExploreEnv(notes_url, layout=2) as env:
        assert likeliest(first, env) == 'type into textbox "Note"'

    settings = {"graphs": [first / "graphs"], "start_from": first / "model.onnx", "learning_rate": 0}
    assert train(Settings(**settings, steps=200, out=second)).steps == 200
    torch.testing.assert_close(*(Learner.load(out).network.state_dict() for out in (first, second)))


def test_recorded_episodes_are_imitated_unless_they_failed(tmp_path, capsys):
    with Recorder(domgym.MiniWoBEnv("click-test-2"), tmp_path / "episodes") as env:
        for seed, name in enumerate(["ONE", "TWO", "TWO", "TWO"] * 4):
            env.reset(seed=seed)
            env.step(find(env.unwrapped, f'click button "{name}"'))
    settings = {"tasks": ["click-test-2"], "imitate": [tmp_path / "episodes"], "imitation_epochs": 30}
    summary = train(Settings(**settings, steps=2, learning_rate=0, eval_episodes=10, out=tmp_path / "run"))
    assert summary.success["click-test-2"] >= 0.9
    other = ["--task=click-test-2", f"--imitate={tmp_path / 'episodes'}", f"--out={tmp_path / 'other'}"]
    assert main([*other, "--set=layout=2"]) == 2
    assert "pass --set layout=1" in capsys.readouterr().err


def test_the_function_trains_a_model_for_the_envs_that_end_in_v0(tmp_path):
    summary = train(Settings(tasks=["click-test"], steps=2, envs=1, width=4, eval_episodes=0, out=tmp_path))
    assert (domgym.Policy(summary.model).layout.version, summary.versions["layout"]) == (1, "1")


def test_a_model_carried_over_to_layout_2_chooses_as_it_did(notes_url, tmp_path):
    words = "--from=explorer --set=layout=2 --learning-rate=0 --steps=2 --envs=1 --alone"
    assert main([notes_url, *words.split(), f"--out={tmp_path}"]) == 0
    old, new = domgym.Policy("explorer"), domgym.Policy(tmp_path / "model.onnx")
    assert new.layout.version == 2
    with domgym.ExploreEnv(notes_url) as env:
        env.reset(seed=1)
        observation = [env.step(find(env, words))[0] for words in WALK[:2]][-1]

    widened = {name: np.zeros(shape, np.float32) for name, shape in new.layout.shapes(128).items()}
    for layer, names in [
        ("elements", "element_columns"),
        ("page", "page_columns"),
        ("history", "history_columns"),
    ]:
        for at, name in enumerate(getattr(old.layout, names)):
            if name in getattr(new.layout, names):
                widened[layer][..., getattr(new.layout, names).index(name)] = observation[layer][..., at]
    slots = range(int(observation["elements"][:, 0].sum()))
    shared = [(verb,) for verb in layout.PAGE_VERBS] + [
        (verb, slot) for verb in layout.VERBS for slot in slots
    ]
    before, after = (
        policy.logits(seen)[[policy.layout.action_index(*action) for action in shared]]
        for policy, seen in [(old, observation), (new, widened)]
    )
    assert np.ptp(before) > 1
    np.testing.assert_allclose(after, before, atol=1e-4, rtol=0)
