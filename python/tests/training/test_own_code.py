"""The trainer with the user's task, network and bonus, and the examples that are built on it."""

import json
import runpy

import numpy as np
import pytest

import domgym
from domgym.training import Settings, train
from domgym.training.bonus import Bonus
from domgym.training.checkpoint import Learner
from domgym.training.samples import Rollout, Sample, Transition, estimate_advantages
from domgym.training.states import State
from support.paths import ROOT

EXAMPLES = ROOT / "examples"


def log_of(folder):
    return [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("name", ["count_based", "rnd", "go_explore", "recurrent_policy"])
def test_an_example_explores(name, notes_url, tmp_path):
    text = (EXAMPLES / f"{name}.py").read_text()
    assert len(text.splitlines()) <= 200
    runpy.run_path(str(EXAMPLES / f"{name}.py"))["run"](notes_url, tmp_path / "run", 60, max_steps=20)
    last = log_of(tmp_path / "run")[-1]
    assert (last["steps"], last["coverage"] > 1) == (60, True)
    assert last.get("bonus", 0) > 0 or name not in ("count_based", "rnd")


@pytest.mark.long
def test_a_recurrent_network_remembers_the_way_out_in_eval_and_in_explore(tmp_path):
    example = runpy.run_path(str(EXAMPLES / "recurrent_policy.py"))
    assert example["learn_doors"](example["Recurrent"], tmp_path / "run", 5000) > 0.9
    model = tmp_path / "run" / "best.onnx"
    wrong_door = {"invariants": [{"never": "It is locked."}], "confirm_time": "1s", "experiments": False}
    how = {"policy": model, "search": False, "max_steps": 12, "steps": 96, "seed": 1, **wrong_door}
    report = domgym.explore(example["Doors"].url, out=tmp_path / "hunt", **how)
    lines = (tmp_path / "hunt" / "steps.jsonl").read_text().splitlines()
    doors = [json.loads(line)["record"].get("target", {}).get("name") for line in lines]
    assert {"left", "right"} < set(doors)
    assert report["findings"] == []


def test_a_run_evaluates_keeps_the_best_and_resumes_with_its_bonus(notes_url, tmp_path):
    class Wait(domgym.Task):
        def judge(self, page):
            return domgym.Progress(1, success=page.action["verb"] == "wait")

    bonus = f"{EXAMPLES / 'count_based.py'}:CountBonus"
    how = {"rollout_steps": 8, "envs": 1, "eval_every": 8, "validation_episodes": 1, "eval_episodes": 0}
    summary = train(Settings(tasks=[Wait], urls=[notes_url], bonus=bonus, steps=8, out=tmp_path, **how))
    [line] = log_of(tmp_path)
    assert (line["length"], line["reward.task"], line["states"] > 0) == (1, 1, True)
    assert summary.best == {"model": str(tmp_path / "best.onnx"), "steps": 8, "score": line["evaluation"]}
    assert domgym.Policy.load(tmp_path / "best.onnx").layout.version == 2

    with pytest.raises(domgym.UsageError, match="the object <Wait>"):
        train(Settings(out=tmp_path, resume=True, steps=12))
    train(Settings(tasks=[Wait], out=tmp_path, resume=True, steps=12, eval_every=0))
    assert sum(Learner.load(tmp_path).saved_bonus.values()) == 12


def test_a_bonus_that_is_added_afterwards_gives_the_same_advantages():
    random, layout = np.random.default_rng(1), domgym.layout.get(1)
    state = State(*(np.zeros(shape, np.float32) for shape in layout.shapes(1).values()), np.ones(1, bool))
    values, rewards, bonuses = random.normal(size=(3, 9))

    def samples(paid):
        made = [Sample(state, 0, 0, value, reward, 0.9) for value, reward in zip(values, paid, strict=True)]
        for segment in (made[:4], made[4:]):
            estimate_advantages(segment, 0.3, 0.8)
        return made

    rollout = Rollout(samples(rewards))
    rollout.transitions = [
        Transition(state, {"pay": pay}, it, 1) for pay, it in zip(bonuses, rollout.samples, strict=True)
    ]
    Bonus(lambda _, info: info["pay"], layout, 4, 0).add_to([rollout], 0.8)
    assert [it.advantage for it in rollout.samples] == pytest.approx(
        [it.advantage for it in samples(rewards + bonuses)]
    )
