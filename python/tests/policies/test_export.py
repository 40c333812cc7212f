"""`domgym.export`, and the settings and the state that a model carries."""

import numpy as np
import pytest
import torch
from torch import nn

import domgym
from support.actions import find

LAYOUT = domgym.layout.get(2)
ROW, VERBS, PAGE_VERBS = len(LAYOUT.element_columns), len(LAYOUT.verbs), len(LAYOUT.page_verbs)


class Flat(nn.Module):
    """It takes exactly six slots, and gives a value too."""

    def __init__(self):
        super().__init__()
        self.all = nn.Sequential(nn.Flatten(), nn.Dropout(), nn.Linear(6 * ROW, LAYOUT.action_count(6) + 1))

    def forward(self, elements, page, history):
        outputs = self.all(elements)
        return outputs[:, 1:], outputs[:, 0]


class Counter(nn.Module):
    """It clicks three slots in turn. The LSTM only adds noise."""

    state_size = 9

    def __init__(self):
        super().__init__()
        self.cell = nn.LSTMCell(ROW, 4)

    def forward(self, elements, page, history, state):
        hidden, cell = self.cell(elements.mean(1), (state[:, 1:5], state[:, 5:]))
        is_due = (elements[:, :, 0].cumsum(1) - 1 == state[:, :1] % 3).float()
        logits = 50 * is_due[:, :, None] * torch.eye(VERBS)[LAYOUT.verbs.index("click")]
        logits = torch.cat([hidden.repeat(1, PAGE_VERBS // 4), logits.flatten(1)], dim=1)
        return logits, torch.cat([state[:, :1] + 1, hidden, cell], dim=1)


BUTTONS = "".join(f'<button onclick="this.title += 1">{name}</button>' for name in "ABC")


def test_a_models_settings_are_applied_or_a_mismatch_is_refused(serve, tmp_path):
    url, path, module = serve({"/": BUTTONS}), tmp_path / "flat.onnx", Flat()
    with domgym.ExploreEnv(url, layout=2, slots=6, verbs=["click"], without=["visits"]) as env:
        assert domgym.export(module, path, env) < 1e-4
        observation, _ = env.reset(seed=1)
        click = find(env, "click")
    assert module.training
    policy = domgym.Policy.load(path)
    assert (
        policy.settings.items()
        >= {"layout": 2, "slots": 6, "verbs": ["click"], "without": ["visits"]}.items()
    )
    expected = module.eval()(
        *(torch.from_numpy(observation[name])[None] for name in ("elements", "page", "history"))
    )
    assert policy.logits(observation)[click] == pytest.approx(expected[0][0, click].item(), abs=1e-5)

    settings = domgym.explore(url, policy=path, steps=3, out=tmp_path / "run")["settings"]
    assert (settings["slots"], settings["verbs"], settings["without"]) == (6, ["click"], ["visits"])
    assert domgym.evaluate(path, urls=[url], episodes=1, env={"max_steps": 2}).settings["env"]["slots"] == 6
    with pytest.raises(domgym.DomGymError, match="trained with `slots` 6, but the env has 32"):
        domgym.explore(url, policy=path, slots=32, out=tmp_path / "other")
    with pytest.raises(domgym.ModelError, match=r'trained with `verbs` ."click"., but the env has ."type".'):
        domgym.evaluate(path, urls=[url], env={"verbs": ["type"]})
    with domgym.ExploreEnv(url, layout=2) as env:
        observation, info = env.reset()
        with pytest.raises(domgym.ModelError, match="`slots` 6"):
            policy.act(observation, info["action_mask"])
        with pytest.raises(domgym.ModelError, match="`slots` 6"):
            domgym.Hybrid(model=path).decide(env)


def test_a_recurrent_state_lasts_for_one_episode(serve, shell):
    url, path = serve({"/": BUTTONS}), shell.folder / "counter.onnx"
    domgym.export(Counter(), path)
    policy = domgym.Policy.load(path)
    assert policy.settings == {"layout": 2}
    with domgym.ExploreEnv(url, layout=2, slots=5) as env:
        for _ in range(2):
            (observation, info), clicked = env.reset(), ""
            for _ in range(4):
                action = policy.act(observation, info["action_mask"])
                clicked += env.describe(action)[-2]
                observation, *_, info = env.step(action)
            assert clicked == "ABCA"

    (shell.folder / "domgym.yaml").write_text("max_steps: 4")
    assert shell.explore(url, f"--model={path}", "--policy=model", "--no-search", steps=8).returncode == 0
    assert "".join(step["record"]["target"]["name"] for step in shell.steps()) == "ABCAABCA"


class Noisy(nn.Module):
    def forward(self, elements, page, history):
        logits = torch.cat([page[:, :PAGE_VERBS], elements[:, :, :VERBS].flatten(1)], dim=1)
        return logits + float(np.random.default_rng().random() + (not torch.compiler.is_exporting()))


@pytest.mark.parametrize(
    ("module", "error", "words"),
    [
        (nn.Linear(3, 3), domgym.UsageError, "Linear fails on layout 2 with 128 slots"),
        (
            type("Short", (nn.Module,), {"forward": lambda _, *inputs: inputs[1]})(),
            domgym.UsageError,
            "gives logits of shape",
        ),
        (Noisy(), domgym.ModelError, "differ from PyTorch's"),
        ("model", domgym.UsageError, "must be a torch.nn.Module"),
    ],
)
def test_a_module_that_breaks_the_contract_leaves_no_file(tmp_path, module, error, words):
    with pytest.raises(error, match=words):
        domgym.export(module, tmp_path / "model.onnx")
    assert list(tmp_path.iterdir()) == []
