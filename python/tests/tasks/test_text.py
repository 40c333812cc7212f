"""`TextEnv`, `domgym serve` and the exports, with the libraries that they are for."""

import inspect
import json
import os
import re
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import domgym
from domgym.text_env import TOOLS
from support.apps.library import Library
from support.paths import ROOT
from support.server import Response
from support.shell import Shell

BOOKS = """Page: Library (/books)
[1: Home] [2: Books] [3: Settings]
# Books
[4: New book]
[5 field: Search] [6 button: Search]
[7: Title] | Shelf
[8: Rivers of Europe] | Study | [9 button: Delete]
[10: Baking Bread] | Attic | [11 button: Delete]
[12: Winter Gardens] | Hall | [13 button: Delete]"""
TOKEN = "sixteen-letters-or-more"


def example(name: str, *arguments: object, folder: Path, **variables: str) -> str:
    command = [sys.executable, ROOT / "examples" / f"{name}.py", *map(str, arguments)]
    run = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, timeout=600
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_a_page_is_compact_text_whose_ids_stay(folder: Path, library: Library) -> None:
    with domgym.TextEnv(folder, screenshots=True) as env:
        assert env.reset(task="ask", seed=1, prompt="any other column").startswith("Goal: What is the shelf")
        assert env.click(2) == BOOKS
        assert '[15 select: Shelf = "Study" (Attic|Hall|Study|Kitchen)]' in env.click("[8]")
        assert env.back() == BOOKS
        assert env.screenshot()[0]["image"].size == tuple(env.env.config["viewport"])
        assert "Baking" not in env.type(5, "Winter", enter=True)
        library.routes["/settings"] = "<p>[2 button: Pay]"
        assert env.click(3).endswith("\n\\[2 button: Pay]")


def test_only_the_tools_are_public_methods() -> None:
    public = {name for name, _ in inspect.getmembers(domgym.TextEnv, inspect.isfunction) if name[0] != "_"}
    assert public == {*TOOLS, "reset", "get_reward"}


def test_a_malformed_action_gets_a_message_and_counts(folder: Path) -> None:
    with domgym.TextEnv(folder, max_steps=10) as env:
        env.reset(task="add")
        env.click(2)
        env.click(4)
        assert [
            env.click(99),
            env.click(None),
            env.type(1, "a"),
            env.type(14, ["a"]),
            env.press("Hyper")[:30],
        ] == [
            "Not done: the page has no control with the id '99'.",
            "Not done: the page has no control with the id 'None'.",
            "Not done: control 1 is a link, and this needs a textbox.",
            "Not done: ['a'] is no text.",
            'Not done: "Hyper" is no key; t',
        ]
        assert 'has no option "Roof"; it has "Attic"' in env.select(15, "Roof")
        assert env.type(14, "\ud800").startswith("Not done")
        assert [env.click(1), env.click(1), env.get_reward()] == ["The episode is over."] * 2 + [0]


def test_a_group_starts_alike_and_its_rollouts_do_not_see_each_other(folder: Path) -> None:
    [row, _] = domgym.task_rows(folder)
    with domgym.TextEnv(folder) as first, domgym.TextEnv(folder) as second:
        start = first.reset(**row)
        assert second.reset(**row) == start
        title = start.split('"')[1]
        for step in (("click", 2), ("click", 4), ("type", 14), ("click", 17)):
            pages = [
                getattr(env, step[0])(step[1], *[text][: step[0] == "type"])
                for env, text in ((first, title), (second, "Wrong"))
            ]
        assert [(title in page, "Wrong" in page) for page in pages] == [(True, False), (False, True)]
        assert [first.get_reward(), second.get_reward()] == [1, 0]


def test_a_lost_browser_is_no_reward_of_zero(folder: Path) -> None:
    earlier = set(psutil.Process().children(recursive=True))
    with domgym.TextEnv(folder, browser_args=["--lang=en-GB"]) as env:
        env.reset()
        for process in set(psutil.Process().children(recursive=True)) - earlier:
            process.kill()
        with pytest.raises(domgym.BrowserError):
            env.click(2)
        assert env.get_reward() is None
        env.reset()
        assert env.get_reward() == 0


def test_the_exports_load_and_a_transcript_plays_again(folder: Path, tmp_path: Path) -> None:
    flags = [folder, "--config", folder / "domgym.yaml"]
    printed = example(
        "export_solutions", *flags, folder=tmp_path, MINARI_DATASETS_PATH=str(tmp_path / "minari")
    )
    assert printed.endswith("wrote 2 transcripts\nMinari has 2 episodes with 8 steps\n")
    chats = map(json.loads, (tmp_path / "solutions/chat.jsonl").read_text().splitlines())
    with domgym.TextEnv(folder) as env:
        for row, chat in zip(domgym.task_rows(folder), chats, strict=True):
            _, start, *turns = chat["messages"]
            assert env.reset(**row) == start["content"]
            for asked, told in zip(turns[::2], turns[1::2], strict=True):
                call = asked["tool_calls"][0]["function"]
                assert getattr(env, call["name"])(**call["arguments"]) == told["content"]
            assert env.get_reward() == 1


def test_openenvs_client_plays_and_others_are_kept_out(shell: Shell, folder: Path, signals_work) -> None:
    refused = shell.run("serve", f"--tasks={folder}", "--host=0.0.0.0")
    assert (refused.returncode, "needs a token" in refused.stderr) == (2, True)
    server = shell.start(
        "serve", f"--tasks={folder}", "--port=0", "--sessions=2", variables={"DOMGYM_TOKEN": TOKEN}
    )
    url = re.fullmatch(r"serving 2 tasks at (http://127\.0\.0\.1:\d+)\n", server.stderr.readline())[1]
    printed = example("openenv_client", url, folder=shell.folder, DOMGYM_TOKEN=TOKEN)
    assert f"{BOOKS}\ndone: True, reward: 0.0, because the " in printed

    address, allowed = f"ws{url[4:]}/ws", {"Authorization": f"Bearer {TOKEN}"}
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(f"{url}/schema")
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, additional_headers=allowed, origin="http://127.0.0.1:1")

    def ask(client, kind: str, **data: object) -> dict:
        client.send(json.dumps({"type": kind, "data": data}))
        return json.loads(client.recv())["data"]

    with (
        connect(address, additional_headers=allowed) as one,
        connect(address, additional_headers=allowed) as other,
    ):
        assert ask(one, "step", tool_name="back")["code"] == "SESSION_ERROR"
        assert ask(other, "reset", task="nothing")["code"] == "VALIDATION_ERROR"
        with connect(address, additional_headers=allowed) as third:
            assert json.loads(third.recv())["data"]["code"] == "CAPACITY_REACHED"
        goal = ask(one, "reset", task="ask")["observation"]["text"]
        ask(other, "reset", task="add")
        assert "must be one of" in ask(one, "step", tool_name="close")["observation"]["text"]
        assert "fits click" in ask(one, "step", tool_name="click", arguments={"x": 1})["observation"]["text"]
        assert ask(one, "step", tool_name="screenshot")["observation"]["screenshot"].startswith("iVBOR")
        answer = "Study" if "Rivers" in goal else "Hall"
        assert ask(one, "step", tool_name="finish", arguments={"answer": answer})["reward"] == 1
        assert ask(other, "state")["step_count"] == 0
        server.send_signal(signal.SIGINT)
        assert shell.finish(server).returncode == 130


@pytest.mark.long
def test_grpo_takes_optimiser_steps_and_calls_the_tools(
    folder: Path, library: Library, tmp_path: Path
) -> None:
    """The model is tiny and has random weights, so its sampling is biased to one tool call."""
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = LlamaForCausalLM(
        LlamaConfig(vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id, **sizes)
    )
    prompt = tokenizer.encode("assistant\n")
    call = tokenizer.encode('<tool_call>\n{"name": "click", "arguments": {"id": 2}}\n</tool_call><|im_end|>')
    model.generation_config.sequence_bias = [[prompt + call[: at + 1], 100.0] for at in range(len(call))]
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "tiny")
    flags = [folder, "--config", folder / "domgym.yaml", "--model=tiny", "--length=220"]
    assert example("trl_grpo", *flags, folder=tmp_path, OMP_NUM_THREADS="1").endswith(
        "took 2 optimiser steps\n"
    )
    assert library.paths.count("/books") >= 4


def test_cells_stay_under_their_headers_and_a_typed_password_is_no_secret(
    folder: Path, library: Library
) -> None:
    library.routes["/settings"] = (
        "<table><tr><th><th>Author<th>Shelf<tr><td>Tea<td><td>Hall</table><input type=password>"
    )
    with domgym.TextEnv(folder, "test") as env:
        env.reset()
        assert env.click(3).splitlines()[1:3] == ["| Author | Shelf", "Tea | | Hall"]
        assert not env.type(4, "Baking Bread").startswith("Not done")
        assert env.reset().startswith('Goal: Delete the book "Baking Bread".')


def test_a_slow_write_counts(folder: Path, library: Library) -> None:
    def delete(request) -> Response:
        library.stopped.wait(4)
        library.query("DELETE FROM book WHERE id = 2")
        return Response(204)

    library.routes |= {
        "/": "<button onclick=\"fetch('/slow', {method: 'POST'})\">Delete</button>",
        "/slow": delete,
    }
    with domgym.TextEnv(folder, "test") as env:
        env.reset()
        env.click(1)
        assert env.get_reward() == 1


def test_a_second_env_on_a_server_without_listed_data_is_refused_before_it_resets(
    tmp_path: Path, serve
) -> None:
    (task := tmp_path / "see.yaml").write_text("goal: Look.\noutcome: {shows: Hello}")
    settings = {"url": serve({"/": "Hello"}), "app": {"reset": "echo >> resets", "folder": tmp_path}}
    with domgym.TextEnv(task, **settings) as first, domgym.TextEnv(task, **settings) as second:
        first.reset()
        with pytest.raises(domgym.UsageError, match="another environment plays tasks"):
            second.reset()
        assert ((tmp_path / "resets").read_text(), first.get_reward()) == ("\n", 1)
        assert second.reset()


def test_each_instance_takes_a_worker_of_its_own(folder: Path) -> None:
    envs = [domgym.TextEnv(folder, split, "localhost:1/{worker}") for split in ("train", "test", "train")]
    assert [env.env.config["worker"] for env in envs] == [0, 1, 2]
