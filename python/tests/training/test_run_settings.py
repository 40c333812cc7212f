"""What is stored with a training run and an evaluation, and what `--resume` makes of it."""

import json
import os
import signal
import threading

import pytest

import domgym
from domgym.evaluation import Estimate
from domgym.evaluation.command import main as evaluate
from domgym.training import Settings, resuming
from domgym.training.command import main as train
from support.shell import wait_until

APP = "http://127.0.0.1:9/"


def resume(folder, **given):
    return resuming.resumed({"out": folder, "resume": True, **given})


def test_a_resumed_run_keeps_what_the_call_leaves_out(tmp_path):
    env = {"max_steps": 4, "reward": {"new_code": 1}}
    first = Settings(urls=[APP], out=tmp_path, alone=True, gamma=0.99, seed=5, time=60, env=env)
    resuming.write(first)
    assert resuming.describe(resume(tmp_path)) == resuming.describe(first)
    assert resuming.resumed(Settings(out=tmp_path, resume=True, steps=7).given()).gamma == 0.99

    second = resume(tmp_path, steps=64, gamma=0.9, env={"reward": {"repeat": 0}})
    assert (second.steps, second.time, second.gamma, second.alone, second.seed) == (64, None, 0.9, True, 5)
    assert second.env == {"max_steps": 4, "reward": {"new_code": 1, "repeat": 0}}
    resuming.write(second)
    stored = json.loads((tmp_path / "settings.json").read_text())
    assert [one["settings"]["gamma"] for one in (*stored["earlier"], stored)] == [0.99, 0.9]
    assert stored["versions"]["domgym"] == domgym.__version__


@pytest.mark.parametrize(
    "other", [{"tasks": ["click-link"]}, {"urls": [APP]}, {"procedural": True}, {"width": 128}]
)
def test_a_resumed_run_refuses_another_task_or_network(tmp_path, other):
    resuming.write(Settings(tasks=["click-button"], out=tmp_path))
    with pytest.raises(domgym.UsageError, match=f"the run has {next(iter(other))} "):
        resume(tmp_path, **other)


def test_relative_paths_hold_from_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.yaml").touch()
    resuming.write(Settings(urls=[APP], rules="rules.yaml", out=tmp_path))
    monkeypatch.chdir(tmp_path.parent)
    assert resume(tmp_path).rules == str(tmp_path / "rules.yaml")


def test_secrets_are_not_stored_and_must_be_given_again(tmp_path):
    env = {"headers": {"Authorization": "Bearer hunter-two"}}
    url = "http://ann:hunter-two@127.0.0.1:9/"
    resuming.write(Settings(urls=[url], out=tmp_path, env=env))
    assert "hunter-two" not in (tmp_path / "settings.json").read_text()
    with pytest.raises(domgym.UsageError, match="headers"):
        resume(tmp_path, urls=[url])
    with pytest.raises(domgym.UsageError, match="the address"):
        resume(tmp_path, env=env)
    again = resume(tmp_path, urls=[url], env=env)
    assert (again.urls, again.env) == ([url], env)


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 1, "settings": {"gama": 1}}'])
def test_damaged_settings_are_named(tmp_path, text):
    (tmp_path / "settings.json").write_text(text)
    with pytest.raises(domgym.UsageError, match=r"settings\.json is damaged"):
        resume(tmp_path)


def test_sigterm_exports_the_model_and_the_summary(tmp_path, notes_url):
    def terminate():
        log = tmp_path / "log.jsonl"
        wait_until(lambda: log.exists() and log.stat().st_size > 0)
        os.kill(os.getpid(), signal.SIGTERM)

    flags = ["--time=10m", "--rollout-steps=4", "--envs=1", "--width=8", "--seed=3", f"--out={tmp_path}"]
    threading.Thread(target=terminate, daemon=True).start()
    assert train([notes_url, *flags]) == 128 + signal.SIGTERM
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["signal"], summary["settings"]["seed"]) == ("SIGTERM", 3)
    assert (domgym.Policy(tmp_path / "model.onnx").layout.version, summary["versions"]["layout"]) == (2, "2")


def test_an_evaluation_says_what_it_measured(notes_url, capsys):
    url = notes_url.replace("//", "//ann:hunter-two@")
    words = [url, "--episodes=1", "--seed=4", "--set=max_steps=2"]
    assert evaluate([*words, "--json"]) == 0
    printed = capsys.readouterr()
    assert "hunter-two" not in printed.out + printed.err
    scores = json.loads(printed.out)
    assert (scores["settings"]["seed"], scores["settings"]["env"]) == (4, {"max_steps": 2, "layout": 2})
    assert scores["settings"]["players"][0].items() >= {"policy": "hybrid", "model": "explorer-v1"}.items()
    assert scores["versions"]["domgym"] == domgym.__version__


def test_the_interval_of_a_count_ends_at_zero():
    assert Estimate.of([0, 0, 3]).low == 0
    assert Estimate.of([0.0, 0.0, 3.0]).low < 0
