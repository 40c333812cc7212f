"""The hardware and versions with which a run's figures were taken."""

import datetime
import os
import platform
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import psutil

import domgym

from .peers import Peer


def describe(browser: Path, peers: Iterable[Peer]) -> dict[str, Any]:
    """The date, `hardware` and `versions`."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    memory = psutil.virtual_memory().total / 1e9
    commit = _output("git", "-C", Path(__file__).parent, "describe", "--always", "--dirty")
    browser_version = re.search(r"\d+(\.\d+)+", _output(browser, "--version"))
    return {
        "date": datetime.datetime.now(datetime.UTC).date().isoformat(),
        "hardware": f"{len(os.sched_getaffinity(0))} cores ({processor}) and {memory:.0f} GB",
        "versions": {
            "domgym": f"{domgym.__version__} ({commit})" if commit else domgym.__version__,
            browser.name: browser_version[0] if browser_version else "of unknown version",
            "Python": platform.python_version(),
            platform.system(): platform.release(),
            **{peer.package: peer.version for peer in peers},
        },
    }


def _output(*command: str | Path) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return ""
