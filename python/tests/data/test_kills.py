"""A few of the kills that `python -m experiments.data.kills` makes by the hundred."""

import subprocess
import sys
from pathlib import Path

from support.paths import ROOT


def test_kills_while_saving_and_restoring_lose_no_data(tmp_path: Path):
    command = [sys.executable, "-m", "experiments.data.kills", "--kills=3", "--kinds", "sqlite", "folder"]
    run = subprocess.run([*command, f"--out={tmp_path}"], cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert [line.split("|")[2].strip() for line in run.stdout.splitlines()[2:]] == ["3", "3"]
