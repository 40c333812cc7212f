"""With `app.source`, the server's lines are paid to the step that ran them."""

import math
from pathlib import Path

import pytest

import domgym
from support.actions import find
from support.servers import URL, install

# It serves from a child, which a reset makes it replace.
RELOADER = """\
import os, subprocess, sys, time
while True:
    child = subprocess.Popen(sys.argv[1:])
    while not os.path.exists("stale"):
        time.sleep(0.01)
    child.kill()
    child.wait()
    os.remove("stale")
"""
RELOAD = "touch stale; while [ -e stale ]; do sleep 0.01; done"


def new_lines(env: domgym.ExploreEnv, *clicks: str) -> list[int]:
    parts = [env.step(find(env, f'click link "{name}"'))[-1]["reward_parts"] for name in clicks]
    return [round(math.expm1(part["new_code"])) for part in parts]


@pytest.mark.parametrize(
    ("kind", "lines"),
    [("python", 3), ("python forks", 3), ("python monitoring forks", 3), ("node", 1), ("php router", 6)],
)
def test_a_line_pays_once_in_each_episode_even_if_it_runs_after_the_answer(
    tmp_path: Path, kind, lines
) -> None:
    with domgym.ExploreEnv(URL, app=install(kind, tmp_path), reward={"new_code": 1.0}) as env:
        for seed in (1, 2):
            env.reset(seed=seed)
            assert new_lines(env, "About", "Home", "About") == [lines, 0, 0]


def test_a_reloaded_server_goes_on_reporting(tmp_path: Path) -> None:
    app = install("python monitoring", tmp_path)
    (tmp_path / "shop/reloader.py").write_text(RELOADER)
    app |= {"start": f"python3 shop/reloader.py {app['start']}", "reset": RELOAD}
    with domgym.ExploreEnv(URL, app=app, reward={"new_code": 1.0}) as env:
        for seed in (1, 2):
            env.reset(seed=seed)
            assert new_lines(env, "About", "Home") == [3, 0]


@pytest.mark.parametrize(
    ("kind", "variable", "value", "file", "code"),
    [
        ("python", "PYTHONPATH", "{}", "sitecustomize.py", "open('{}/ran', 'w').close()"),
        (
            "node",
            "NODE_OPTIONS",
            "--require {}/own.cjs",
            "own.cjs",
            "require('fs').writeFileSync('{}/ran', '')",
        ),
        ("php", "PHP_INI_SCAN_DIR", ":{}", "own.php", "<?php touch('{}/ran');"),
    ],
)
def test_the_apps_own_hook_still_runs(tmp_path: Path, monkeypatch, kind, variable, value, file, code) -> None:
    app = install(kind, tmp_path)
    (tmp_path / file).write_text(code.format(tmp_path))
    (tmp_path / "own.ini").write_text(f'auto_prepend_file = "{tmp_path / file}"')
    monkeypatch.setenv(variable, value.format(tmp_path))
    with domgym.ExploreEnv(URL, app=app, reward={"new_code": 1.0}) as env:
        env.reset(seed=1)
        assert new_lines(env, "About") != [0]
    assert (tmp_path / "ran").exists()
