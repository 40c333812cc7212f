"""`-v` and `RUST_LOG`."""

import json
import os
import subprocess
import sys

import pytest

from support.apps.members import PASSWORD, Members
from support.paths import COMMAND

PAGE = "<button onclick='this.textContent += 1'>More</button>"
SECRET = "tulip-4f9a2c71"


def levels(stderr):
    return {line.split()[0] for line in stderr.splitlines() if " domgym_" in line}


@pytest.mark.parametrize(
    ("flags", "rust_log", "expected"),
    [
        ((), "", set()),
        (("-v",), "", {"INFO"}),
        (("-vv",), "", {"INFO", "DEBUG"}),
        ((), "domgym_env::session::app=info", {"INFO"}),
    ],
)
def test_the_flag_and_the_variable_set_the_level(shell, serve, flags, rust_log, expected):
    url = f"{serve({'/': PAGE})}?token={SECRET}"
    (shell.folder / "domgym.yaml").write_text(json.dumps({"url": url, "app": {"reset": "true"}}))
    run = shell.run("explore", "--steps=2", "--policy=random", *flags, RUST_LOG=rust_log)
    assert (levels(run.stderr), levels(run.stdout)) == (expected, set())
    assert SECRET not in run.stderr


def test_the_log_of_a_login_holds_no_secret(shell):
    steps = [{"type": {"into": "Password", "text": "${APP_PASSWORD}"}}, {"click": "Log in"}]
    with Members() as app:
        (shell.folder / "domgym.yaml").write_text(json.dumps({"url": app.url, "login": {"steps": steps}}))
        run = shell.run("explore", "-vv", "--steps=4", "--seed=1", "--confirm-time=1s", APP_PASSWORD=PASSWORD)
    for line in ("reading the settings in domgym.yaml", "logging in", 'click button "Sync"'):
        assert line in run.stderr
    assert [secret for secret in ("tulip", *app.issued) if secret in run.stderr] == []


def test_the_variable_works_for_an_env_in_python(serve):
    program = f"import domgym; env = domgym.ExploreEnv({serve({'/': PAGE})!r}); env.reset(); env.close()"
    variables = os.environ | {"RUST_LOG": "debug"}
    run = subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "")
    assert "DEBUG" in levels(run.stderr)


def test_mcp_keeps_its_output_clean_and_its_library_silent(shell, serve):
    client = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": SECRET, "version": "1"},
    }
    messages = [
        {"id": 1, "method": "initialize", "params": client},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "open"}},
    ]
    with subprocess.Popen(
        [COMMAND, "mcp", "-vv", serve({"/": PAGE})],
        cwd=shell.folder,
        env=os.environ | {"RUST_LOG": "trace"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        print(
            *(json.dumps({"jsonrpc": "2.0", **one}) for one in messages),
            sep="\n",
            file=server.stdin,
            flush=True,
        )
        replies = [json.loads(server.stdout.readline()) for _ in range(2)]
        rest, log = server.communicate(timeout=60)
    assert ([reply["id"] for reply in replies], rest) == ([1, 2], "")
    assert "DEBUG" in levels(log)
    assert SECRET not in log
