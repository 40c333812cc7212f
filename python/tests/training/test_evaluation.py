"""`domgym eval`, the shipped models, and the generated apps."""

import json

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

import domgym
from domgym import procedural
from domgym._intervals import wilson
from domgym.evaluation.command import main
from experiments import planted
from support.processes import no_process_left


def test_intervals_match_worked_examples():
    assert wilson(90, 100) == pytest.approx((0.8256, 0.9448), abs=1e-4)
    assert wilson(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)


@pytest.mark.parametrize(("flags", "model"), [([], "miniwob-v1"), (["--model=miniwob"], "miniwob")])
def test_the_shipped_model_solves_tasks_that_chance_does_not(flags, model, capsys):
    words = ["--task", "login-user,click-checkboxes-large", "--task", "social-media", "--episodes=8", *flags]
    assert main([*words, "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["settings"]["players"][0]["model"] == model
    assert scores["success"]["low"] > 0.7
    assert [len(score["episodes"]) for score in scores["sources"]] == [8, 8, 8]
    assert main([*words, "--policy=random"]) == 0
    last = capsys.readouterr().out.splitlines()[-1].split("|")
    assert (last[1].strip(), last[2].strip()) == ("all", "24")
    assert float(last[3].split("%")[0]) < 20


@pytest.mark.parametrize("policy", ["hybrid", "rules", "model", "random"])
def test_an_episode_on_an_app_follows_from_its_seed(notes_url, policy):
    def episodes(seed, count):
        settings = {"policy": policy, "seed": seed, "episodes": count, "env": {"max_steps": 8}}
        return domgym.evaluate(urls=[notes_url], **settings).sources[0].episodes

    both = episodes(3, 2)
    assert both[1:] == episodes(4, 1)
    assert max(episode["states"] for episode in both) > 1


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("", 2, "nothing to evaluate on"),
        ("--task click-test,click-buton", 2, 'did you mean "click-button"'),
        ("--task click-test --model none.onnx", 2, "none.onnx"),
        ("--task click-test --episodes 0", 2, "episodes is 0"),
        ("--procedural --threshold 2", 2, "threshold is 2"),
        ("SILENT", 3, "nothing answers"),
    ],
)
def test_a_wrong_call_gets_a_message(words, code, message, silent_url, capsys):
    with no_process_left():
        assert main(words.replace("SILENT", silent_url).split()) == code
    assert message in capsys.readouterr().err


def test_the_function_has_layout_1_and_the_command_layout_2(capsys):
    scores = domgym.evaluate(tasks=["click-test"], episodes=1)
    assert (scores.versions["layout"], scores.settings["players"][0]["model"]) == ("1", "miniwob")
    for flags, version in [([], "2"), (["--set=layout=1"], "1"), (["--model=miniwob"], "1")]:
        assert main(["--task=click-test", "--episodes=1", "--policy=random", "--json", *flags]) == 0
        assert json.loads(capsys.readouterr().out)["versions"]["layout"] == version


@pytest.mark.parametrize("version", ["v0", "v1"])
def test_each_episode_draws_an_app_that_a_reload_keeps(version):
    with gymnasium.make(f"domgym:DomGym/Procedural-{version}") as wrapped:
        env = wrapped.unwrapped
        check_env(env, skip_render_check=True)
        pages = []
        for seed in (1, 2, 1):
            env.reset(seed=seed)
            pages.append(env.view()["page"])
        assert pages[0]["text"] == pages[2]["text"] != pages[1]["text"]
        assert int(pages[0]["url"].partition("app=")[2]) >= procedural.FIRST_DRAWN
        env.step(env.layout.action_index("reload"))
        assert env.view()["page"]["text"] == pages[0]["text"]


def test_a_generated_app_has_no_bug_but_those_planted():
    rules, seen = domgym.Hybrid(threshold=0, seed=1), set()
    with gymnasium.make("domgym:DomGym/Procedural-v0", number=1, max_steps=150) as env:
        env.reset(seed=1)
        for _ in range(150):
            seen |= {signal["message"] for signal in env.step(rules.decide(env).action)[-1]["signals"]}
    names = [fault["name"] for fault in procedural.planted_faults(1)]
    assert seen
    assert all(any(name in message for name in names) for message in seen), seen


def test_the_benchmark_of_planted_faults_can_fail(capsys):
    assert planted.main(["--apps=1", "--steps=1"]) == 1
    assert "hybrid, app 1, not seen" in capsys.readouterr().out
