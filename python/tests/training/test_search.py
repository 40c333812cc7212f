"""Training inside the search, and what its model and an earlier run do for a hunt."""

import json

import numpy as np
import pytest

import domgym
from domgym.training import attempts
from domgym.training.command import main
from support.server import Response

WORDS = ["oak", "elm", "ash", "fir", "yew", "pine", "lime", "palm", "teak", "larch", "birch", "cedar"]


def site(prefix):
    """Each button that says it is expanded runs code of its own, and the others do nothing."""
    buttons, functions = [], []
    for index, word in enumerate(WORDS):
        buttons += [f"<button aria-expanded=true onclick='f{index}()'>{prefix}{word}</button>"]
        buttons += [f"<button>{word}{prefix}{end}</button>" for end in "xy"]
        inner = "".join(f"(function g{index}_{part}() {{}})();" for part in range(30))
        functions.append(f"function f{index}() {{ {inner} }}")
    script = Response(200, "\n".join(functions), content_type="text/javascript")
    return {"/": "".join(buttons) + "<script src=app.js></script>", "/app.js": script}


def functions(url, out, **settings):
    return domgym.explore(url, out=out, experiments=False, **settings)["functions"]


@pytest.mark.long
def test_a_model_from_hunts_in_one_app_reaches_more_in_another(serve, tmp_path, capsys):
    urls = [serve(site(prefix)) for prefix in ("a", "b", "c", "d", "e")]
    call = ["--search", *urls[:4], "--steps=200", "--set=experiments=false", f"--out={tmp_path}/model"]
    assert main(call) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["explained"] > 0.3
    [plain, trained] = (
        sum(functions(urls[4], tmp_path / f"{name}-{seed}", steps=12, seed=seed, **model) for seed in (1, 2))
        for name, model in [("plain", {"model": "explorer-v1"}), ("trained", {"model": summary["model"]})]
    )
    assert trained > 1.3 * plain

    assert main(call) == 2
    assert "--resume" in capsys.readouterr().err
    assert main([*call, "--resume", "--seed=7"]) == 2
    assert "other URLs or options" in capsys.readouterr().err
    kept = attempts.load(tmp_path / "model/attempts/app-0-round-0.npz")
    assert np.count_nonzero([one.reward for one in kept]) >= len(WORDS)
    assert all(one.state.mask[one.action] for one in kept)


def test_a_second_run_needs_half_the_steps(serve, tmp_path):
    url = serve(site("a"))
    first = functions(url, tmp_path / "first", steps=40, seed=1)
    assert functions(url, tmp_path / "second", steps=20, seed=2, from_=tmp_path / "first") >= first > 300


def test_options_of_ppo_are_refused(capsys, tmp_path):
    assert main(["--search", "localhost:1", "--gamma=0.5", f"--out={tmp_path}"]) == 2
    assert "`gamma` does not apply to --search" in capsys.readouterr().err
