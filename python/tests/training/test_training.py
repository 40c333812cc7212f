"""The trainer: its arithmetic, its handling of endings and failures, and real runs of the command."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import domgym
from domgym import layout
from domgym.layout import HISTORY_ROWS
from domgym.training import Settings, train
from domgym.training.actor import Actor
from domgym.training.checkpoint import Learner
from domgym.training.command import main
from domgym.training.curriculum import Curriculum
from domgym.training.network import masked_log_probabilities
from domgym.training.rollout import LocalCollector
from domgym.training.samples import (
    Episode,
    RewardScale,
    Rollout,
    Sample,
    estimate_advantages,
    evaluate_actions,
)
from domgym.training.states import State, stack
from experiments import curves
from support.processes import assert_ended, descendants, kill, no_process_left

COMMAND = [sys.executable, "-m", "domgym", "train"]


@pytest.fixture
def network():
    return Learner.new(version=1, width=16, layers=2, seed=0).network


def collect(envs, network, steps, in_hybrid=False):
    settings, count = Settings(tasks=["test"], gamma=0.5, env={"layout": 1}), envs.num_envs
    actors = [
        Actor("test", settings, np.random.default_rng(index), None, in_hybrid) for index in range(count)
    ]
    return LocalCollector(envs, actors).collect(
        network, [(steps + index) // count for index in range(count)], lambda: False
    )


def value_of(network, observation, mask):
    return network(*stack([State.of(observation, mask)])[:3])[1].item()


class Recorded(domgym.BrowserVectorEnv):
    """Keeps each result, and kills the browsers before the step with the number `fatal`."""

    def __init__(self, *envs, fatal=None):
        super().__init__(envs, "SameStep")
        self.results, self.fatal, self.others = [], fatal, descendants()

    def send(self, actions, env_ids):
        if len(self.results) == self.fatal:
            kill(descendants() - self.others)
            # The first of two picks would not notice.
            actions = [layout.action_index("wait")]
        super().send(actions, env_ids)

    def recv(self):
        self.results.append(super().recv())
        return self.results[-1]


@pytest.mark.parametrize("layout", [layout.get(1), layout.get(2)])
def test_the_network_ignores_order_and_padding(layout):
    network = Learner.new(layout.version, width=16, layers=2, seed=0).network
    random = torch.Generator().manual_seed(0)
    torch.nn.init.normal_(network.verbs.weight, generator=random)
    elements = torch.rand(1, 5, len(layout.element_columns), generator=random)
    elements[:, :, 0] = 1
    # While an action is pending, slot 0 is what it acts on, and so order matters.
    elements[:, :, layout.columns("elements", "awaits_argument")] = 0
    page = torch.rand(1, len(layout.page_columns), generator=random)
    page[:, [name.endswith(".present") for name in layout.page_columns]] = 1
    history = torch.rand(1, HISTORY_ROWS, len(layout.history_columns), generator=random)

    def outputs(rows):
        logits, value = network(rows, page, history)
        first = len(layout.page_verbs)
        return logits[0, :first], logits[0, first : layout.action_count(5)].view(5, -1), value

    page_logits, slot_logits, value = outputs(elements)
    order = [3, 0, 4, 1, 2]
    torch.testing.assert_close(outputs(elements[:, order]), (page_logits, slot_logits[order], value))
    padded = torch.cat([elements, torch.zeros_like(elements)], dim=1)
    torch.testing.assert_close(outputs(padded), (page_logits, slot_logits, value))


def test_an_untrained_network_gives_every_valid_action_a_fair_chance(network, notes_url):
    with domgym.ExploreEnv(notes_url) as env:
        observation, info = env.reset(seed=0)
    batch = stack([State.of(observation, info["action_mask"])])
    chances = masked_log_probabilities(network(*batch[:3])[0], batch.mask).exp()
    assert chances[~batch.mask].max() == 0
    assert chances[batch.mask].max() < 6 * chances[batch.mask].min()


def test_advantages_match_a_worked_example():
    stretch = [
        Sample(None, 0, 0.0, value, reward, discount=0.5) for value, reward in [(1.0, 0.0), (4.0, 2.0)]
    ]
    estimate_advantages(stretch, next_value=8.0, gae_lambda=0.5)
    # The surprises are 0 + 0.5 * 4 - 1 = 1 and 2 + 0.5 * 8 - 4 = 2.
    assert [sample.advantage for sample in stretch] == [1 + 0.25 * 2, 2]


def test_scaling_gives_large_and_small_rewards_the_same_size():
    def last_scaled(reward):
        scale = RewardScale()
        return [scale.scaled(reward, reward) for _ in range(1000)][-1]

    assert last_scaled(0.5) == pytest.approx(last_scaled(50), rel=0.01)


def test_truncation_bootstraps_and_termination_does_not(network):
    with Recorded(domgym.MiniWoBEnv("click-test", max_steps=1)) as envs:
        [rollout] = collect(envs, network, 40)
    assert {result[2].item() for result in envs.results} == {True, False}
    for sample, (_, [reward], [terminated], _, info) in zip(rollout.samples, envs.results, strict=True):
        last = value_of(network, info["final_obs"][0], info["final_info"]["action_mask"][0])
        assert sample.value_target == pytest.approx(reward + 0.5 * (0 if terminated else last), abs=1e-5)
    assert [episode.success for episode in rollout.episodes] == [result[2] for result in envs.results]


def test_a_failed_step_is_not_learned_from(network, notes_url):
    with Recorded(domgym.ExploreEnv(notes_url, verbs=["click"]), fatal=3) as envs:
        [rollout] = collect(envs, network, 8)
    assert (rollout.failures, rollout.episodes) == (1, [])
    assert envs.results.pop(3)[4]["invalid"]
    assert [sample.reward for sample in rollout.samples] == [result[1] for result in envs.results]
    observations, [reward], *_, info = envs.results[2]
    last = value_of(network, {name: layer[0] for name, layer in observations.items()}, info["action_mask"][0])
    assert rollout.samples[2].value_target == pytest.approx(reward + 0.5 * last, abs=1e-5)


def test_the_pace_of_the_envs_changes_no_sample(network):
    with Recorded(*(domgym.MiniWoBEnv(task) for task in ("click-test", "login-user", "choose-list"))) as envs:
        first, second = (
            [
                [(one.action, one.advantage) for one in rollout.samples]
                for rollout in collect(envs, network, 61)
            ]
            for _ in range(2)
        )
    assert [len(samples) for samples in first] == [20, 20, 21]
    assert first == second


@pytest.mark.parametrize("in_hybrid", [False, True])
def test_the_probability_ratio_is_one_before_the_first_update(network, notes_url, serve, in_hybrid):
    torch.nn.init.normal_(network.verbs.weight, std=0.3)
    samples = []
    for url in (notes_url, serve({"/": "".join(f"<button>{chr(0x4E00 + n)}</button>" for n in range(40))})):
        with Recorded(domgym.ExploreEnv(url)) as envs:
            samples += collect(envs, network, 10, in_hybrid)[0].samples
    with Recorded(domgym.MiniWoBEnv("login-user")) as envs:
        samples += collect(envs, network, 6)[0].samples
    before = torch.tensor([sample.log_probability for sample in samples])
    torch.testing.assert_close(evaluate_actions(network, samples).log_probability, before, atol=1e-4, rtol=0)


def test_in_the_hybrid_a_choice_earns_what_the_rules_do_after_it(network, serve):
    page = """<button onclick="document.body.innerHTML = `<form onsubmit='return false'>
        <input aria-label=Name required><button>Save</button></form>`">Thing</button>"""
    torch.nn.init.constant_(network.page_verbs.bias, -30)
    with Recorded(domgym.ExploreEnv(serve({"/": page}), max_steps=3)) as envs:
        [rollout] = collect(envs, network, 3, in_hybrid=True)
    [sample], rewards = rollout.samples, [result[1].item() for result in envs.results]
    assert (rollout.steps, sample.action, sample.discount) == (3, layout.action_index("click", 0), 0.125)
    assert rewards[2] != 0
    assert sample.reward == pytest.approx(rewards[0] + 0.5 * rewards[1] + 0.25 * rewards[2])


def test_a_wrong_answer_costs_no_more_than_none(network):
    with Recorded(domgym.MiniWoBEnv("click-test-2")) as envs:
        [rollout] = collect(envs, network, 30)
    assert {episode.reward for episode in rollout.episodes} == {1, -1}
    assert {sample.reward for sample in rollout.samples} == {1, 0}
    for episode in rollout.episodes:
        returns = [0.5**steps for steps in reversed(range(len(episode.solution)))]
        assert [sample.value for sample in episode.solution] == returns
        assert bool(returns) == episode.success


def test_steps_and_practice_go_to_the_tasks_that_still_fail():
    curriculum = Curriculum()
    curriculum.record([Episode("easy", 1, True, [Sample(None, 1)])] * 9)
    curriculum.record([Episode("hard", 1, True, [Sample(None, 2)]), *[Episode("hard", 0, False)] * 99])
    assert curriculum.quotas(["easy", "hard", "app"], 231) == [10, 111, 110]
    recalled = [sample.action for sample in curriculum.replay(600, np.random.default_rng(0))]
    assert 0 < recalled.count(1) < 100


def test_a_slow_task_gets_fewer_steps_but_a_slow_app_does_not():
    curriculum, sources = Curriculum(), ["quick", "usual", "slow", "app"]
    curriculum.record([Episode(task, 0, False) for task in sources[:3]])
    assert curriculum.quotas(sources, 520) == [130] * 4
    rollouts = [Rollout(steps=10, seconds=seconds) for seconds in (0.5, 1, 8)]
    curriculum.record_speed(sources, [*rollouts, Rollout(steps=10, seconds=80, scale=RewardScale())])
    # Twice the median is allowed, and the slow task takes four times that.
    assert curriculum.quotas(sources, 520) == [160, 160, 40, 160]
    curriculum.record_speed(sources, [Rollout()] * 4)
    assert curriculum.quotas(sources, 520) == [160, 160, 40, 160]
    for _ in range(6):
        curriculum.record_speed(sources, [Rollout(steps=10, seconds=1)] * 4)
    assert curriculum.quotas(sources, 520) == [130] * 4


@pytest.mark.long
def test_the_command_learns_click_button_and_exports_it(tmp_path, capsys):
    options = ["--task", "click-button", "--steps", "1536", "--seed", "1", "--eval-episodes", "60"]
    assert main([*options, f"--out={tmp_path}"]) == 0
    summary = json.loads(capsys.readouterr().out)
    log = [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]
    # Chance is about two in three, since many pages have only one button.
    assert log[0]["success"] < 0.85
    assert summary["success"]["click-button"] >= 0.95
    assert summary["logit_gap"] <= 1e-4
    assert summary["steps"] == log[-1]["steps"] == 1536
    assert {"kl", "clip_fraction", "explained_variance", "steps_per_second"} <= log[-1].keys()
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("success/click-button")
    assert [point.value for point in board] == pytest.approx([line["success"] for line in log])
    assert curves.main([str(tmp_path), str(tmp_path / "curves.svg")]) == 0
    assert "click-button" in (tmp_path / "curves.svg").read_text()


@pytest.mark.usefixtures("signals_work")
def test_ctrl_c_exports_and_resume_goes_on(tmp_path, notes_url):
    command = [
        *COMMAND,
        notes_url,
        "--task",
        "click-test",
        "--time",
        "10m",
        "--rollout-steps",
        "8",
        "--out",
        tmp_path,
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as child:
        try:
            assert any(line.startswith("steps") for line in child.stderr)
            browsers = descendants(child.pid)
            # As a terminal does, to the whole group.
            os.killpg(child.pid, signal.SIGINT)
            output, messages = child.communicate(timeout=300)
        finally:
            child.kill()
    assert_ended(browsers)
    assert child.returncode == 130, messages
    first = json.loads(output)
    assert first["interrupted"]
    exported = (tmp_path / "model.onnx").read_bytes()

    more = {"urls": [notes_url], "out": tmp_path, "steps": first["steps"] + 9}
    with pytest.raises(domgym.UsageError, match="already holds a run"):
        train(Settings(**more))
    updates = Learner.load(tmp_path).updates
    with no_process_left():
        second = train(Settings(**more, resume=True))
    assert (second.steps, Learner.load(tmp_path).updates) == (first["steps"] + 9, updates + 1)
    assert second.model.read_bytes() != exported


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("", 2, "nothing to train on"),
        ("--task click-buton", 2, "click-buton"),
        ("--task click-button --steps 0", 2, "steps is 0"),
        ("--task click-button --gamma 2", 2, "gamma is 2.0, but must be 0 to 1"),
        ("--task click-button --set max_step=3", 2, "did you mean `max_steps`"),
        ("--task click-button --set layout=0", 2, "layout is 0"),
        ("--task click-button --resume", 2, "no checkpoint"),
        ("--task click-button --from nothing.onnx", 2, "neither a file nor"),
        ("--task click-button --imitate nowhere", 2, "nowhere is not a folder"),
        ("--task click-button --record", 2, "--record needs an app's URL"),
        ("--task click-button --ray here", 2, "no address of a Ray cluster"),
        ("--task click-button --ray SILENT", 3, "no Ray cluster answers"),
        ("--graph nothing.gz", 2, "cannot read nothing.gz"),
        ("--config nothing.yaml", 2, "nothing.yaml"),
        ("SILENT", 3, "nothing answers"),
    ],
)
def test_a_wrong_call_gets_a_message_and_writes_nothing(
    arguments, code, message, silent_url, tmp_path, capsys
):
    with no_process_left():
        assert (
            main([*arguments.replace("SILENT", silent_url).split(), "--out", str(tmp_path / "run")]) == code
        )
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_damaged_checkpoint_is_named(tmp_path):
    (tmp_path / "checkpoint.pt").write_bytes(b"half a file")
    with pytest.raises(domgym.UsageError, match=r"checkpoint\.pt is damaged"):
        train(Settings(tasks=["click-button"], out=tmp_path, resume=True))


def test_training_without_pytorch_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(["--task", "click-button"]) == 3
    assert "pip install 'domgym[train]'" in capsys.readouterr().err
