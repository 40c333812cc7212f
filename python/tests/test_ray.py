"""Training and the comparison on a real Ray cluster: two nodes on loopback, one of which is killed."""

import contextlib
import json
import os
import site
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support import assert_ended, descendants, kill

ROOT = Path(__file__).parents[2]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}


@contextlib.contextmanager
def node(variables, *flags):
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--num-cpus=1", *flags]
    command += [
        "--node-ip-address=127.0.0.1",
        f"--object-store-memory={2**27}",
        "--dashboard-agent-listen-port=0",
    ]
    with subprocess.Popen(command, env=variables, **PIPES) as process:
        try:
            said = []
            assert any(said.append(line) or "block forever" in line for line in process.stdout), said
            yield process
        finally:
            kill({process.pid} | descendants(process.pid))


@pytest.fixture(scope="module")
def cluster():
    """The head's address, and the variables that keep Ray on this machine."""
    # Not `tmp_path`: a socket's path must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, socket.socket() as free:
        # Unless it finds this file, Ray asks cloud metadata servers where it runs.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        variables = os.environ | {"HOME": home, "PYTHONUSERBASE": site.getuserbase(), "PYTHONUNBUFFERED": "1"}
        variables |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
        # So that a dead node is known within seconds.
        variables |= {"RAY_health_check_period_ms": "500", "RAY_health_check_initial_delay_ms": "0"}
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        flags = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={home}"]
        with node(variables, *flags):
            yield f"127.0.0.1:{port}", variables


def test_training_goes_on_when_a_node_is_killed(cluster, tmp_path):
    address, variables = cluster
    command = [sys.executable, "-m", "domgym", "train", "--task=click-test,click-button", f"--ray={address}"]
    command += ["--steps=400", "--rollout-steps=20", "--eval-episodes=0", f"--out={tmp_path}"]
    with (
        node(variables, f"--address={address}") as second,
        subprocess.Popen(command, env=variables, **PIPES) as run,
    ):
        try:
            said = []
            assert any(said.append(line) or line.startswith("steps") for line in run.stdout), said
            assert "rollouts run in 2 workers on 2 nodes\n" in said
            browsers = descendants(second.pid, "--remote-debugging-pipe")
            assert browsers
            kill(descendants(second.pid, "raylet") | descendants(second.pid, "ray::"))
            rest = run.communicate(timeout=300)[0]
        finally:
            run.kill()
    assert run.returncode == 0, rest
    assert "a Ray worker was lost" in rest
    assert_ended(browsers)
    log = [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]
    assert log[-1]["steps"] == 400
    assert sum(line["failed_steps"] for line in log) >= 1
    assert log[-2]["model_steps"] == 40


def test_the_comparison_makes_its_runs_there(cluster, tmp_path):
    address, variables = cluster
    (tmp_path / "index.html").write_text("<button>Go</button><script>onclick = function go() {}</script>")
    start = f"{sys.executable} -m http.server --bind 127.0.0.1 {{port}}"
    (tmp_path / "own.yaml").write_text(json.dumps({"apps": {"page": {"start": start}}}))
    command = [
        sys.executable,
        "-m",
        "experiments.comparison",
        f"--config={tmp_path}/own.yaml",
        f"--ray={address}",
    ]
    command += ["--suites=steps", "--steps=5", "--seeds=1", "--tools=rules", f"--out={tmp_path}/out"]
    done = subprocess.run(command, cwd=ROOT, env=variables, timeout=300, **PIPES)
    assert done.returncode == 0, done.stdout
    folder = tmp_path / "out" / "steps-5" / "page" / "rules-1"
    assert len(json.loads((folder / "result.json").read_text())["figures"]["functions"]) == 1
    assert json.loads((folder / "out" / "report.json").read_text())["steps"] == 5
