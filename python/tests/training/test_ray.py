"""Training and the comparison on a real Ray cluster: two nodes on loopback, one of which is killed."""

import json
import os
import secrets
import site
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.paths import ROOT
from support.processes import assert_ended, descendants, kill
from support.shell import LIMIT_S

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
# `ray start` joins a second node only if the first listens beyond loopback.
TWO_NODES = """
import sys
from ray.cluster_utils import Cluster
cluster, size = Cluster(), {"num_cpus": 1, "object_store_memory": 2**27}
cluster.add_node(include_dashboard=False, **size)
second = cluster.add_node(**size)
print("ready", cluster.address, second.all_processes["raylet"][0].process.pid)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def cluster():
    """The head's address, the process of the second node, and the variables that keep Ray on this machine."""
    # Not `tmp_path`: a socket's path must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Unless it finds this file, Ray asks cloud metadata servers where it runs.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        variables = os.environ | {"HOME": home, "PYTHONUSERBASE": site.getuserbase(), "PYTHONUNBUFFERED": "1"}
        variables |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
        variables |= {"RAY_TMPDIR": home, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        # So that a dead node is known within seconds.
        variables |= {"RAY_health_check_period_ms": "500", "RAY_health_check_initial_delay_ms": "0"}
        command = [sys.executable, "-c", TWO_NODES]
        with subprocess.Popen(command, env=variables, stdin=subprocess.PIPE, **PIPES) as nodes:
            try:
                said = []
                assert any(said.append(line) or line.startswith("ready") for line in nodes.stdout), said
                _, address, second = said[-1].split()
                assert address.startswith("127.0.0.1:")
                yield address, int(second), variables
            finally:
                kill({nodes.pid} | descendants(nodes.pid))


def test_training_goes_on_when_a_node_is_killed(cluster, tmp_path):
    address, second, variables = cluster
    command = [sys.executable, "-m", "domgym", "train", "--task=click-test,click-button", f"--ray={address}"]
    command += ["--steps=400", "--rollout-steps=20", "--eval-episodes=0", f"--out={tmp_path}"]
    with subprocess.Popen(command, env=variables, **PIPES) as run:
        try:
            said = []
            assert any(said.append(line) or line.startswith("steps") for line in run.stdout), said
            assert "rollouts run in 2 workers on 2 nodes\n" in said
            browsers = descendants(second, "--remote-debugging-pipe")
            assert browsers
            kill({second} | descendants(second, "ray::"))
            rest = run.communicate(timeout=LIMIT_S)[0]
        finally:
            run.kill()
    assert run.returncode == 0, rest
    assert "a Ray worker was lost" in rest
    assert_ended(browsers)
    log = [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]
    assert log[-1]["steps"] == 400
    assert sum(line["failed_steps"] for line in log) >= 1
    assert (log[-2]["steps"] - log[-3]["steps"], log[-2]["failed_steps"]) == (40, 0)


def test_the_comparison_makes_its_runs_there(cluster, tmp_path):
    address, _, variables = cluster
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
    done = subprocess.run(command, cwd=ROOT, env=variables, timeout=LIMIT_S, **PIPES)
    assert done.returncode == 0, done.stdout
    folder = tmp_path / "out" / "steps-5" / "page" / "rules-1"
    assert len(json.loads((folder / "result.json").read_text())["figures"]["functions"]) == 1
    assert json.loads((folder / "out" / "report.json").read_text())["steps"] == 5


def test_its_workers_get_the_task_and_the_network_from_the_users_file(cluster, tmp_path):
    address, _, variables = cluster
    example = ROOT / "examples" / "recurrent_policy.py"
    command = [sys.executable, "-m", "domgym", "train", f"--task={example}:Doors", f"--ray={address}"]
    command += [f"--network={example}:Recurrent", "--steps=40", "--rollout-steps=20", "--eval-episodes=0"]
    command += ["--eval-every=0", f"--out={tmp_path}"]
    done = subprocess.run(command, env=variables, timeout=LIMIT_S, **PIPES)
    assert done.returncode == 0, done.stdout
    assert json.loads((tmp_path / "log.jsonl").read_text().splitlines()[-1])["steps"] == 40
