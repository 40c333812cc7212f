"""Scenarios from Python: running them, and learning from them."""

import hashlib
import json
import operator
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from . import _native, layout
from .envs import BrowserEnv, as_json, for_a_task
from .errors import AppError, UsageError
from .layout import Observation
from .snapshots import Snapshot

StrPath: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class CheckReport:
    """What `check` came to. It is true only if every scenario passed, if need be on a retry.

    Attributes:
        verdict: `"passed"`, `"flaky"`, `"failed"` or `"unverified"`: the worst of its scenarios'.
        scenarios: One entry for each run, as in `report.json`.
        evidence: Each piece by its id.
        summary: What `domgym check` would have printed.
        folder: Where the reports are.
    """

    verdict: str
    scenarios: list[dict[str, Any]]
    evidence: dict[str, dict[str, Any]]
    summary: str
    folder: Path

    def __bool__(self) -> bool:
        return self.verdict in ("passed", "flaky")

    def __repr__(self) -> str:
        return self.summary


def check(
    *files: StrPath,
    url: str | None = None,
    config: StrPath | None = None,
    out: StrPath | None = None,
    workers: int = 1,
    shard: str | None = None,
    retries: int = 0,
) -> CheckReport:
    """Run scenarios, or folders of them, as `domgym check` does.

    Raises:
        UsageError: A file or an argument is wrong.
        AppError: Nothing could be run.
    """
    if out is None:
        Path("domgym-runs").mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="check-", dir="domgym-runs") if out is None else out)
    options = {
        "url": url,
        "config": config,
        "out": folder,
        "workers": str(workers),
        "shard": shard,
        "retries": str(retries),
    }
    flags = [f"--{name}={os.fspath(value)}" for name, value in options.items() if value is not None]
    # A process of its own, since the command takes over Ctrl-C.
    run = subprocess.run(
        [sys.executable, "-P", "-m", "domgym", "check", *flags, "--", *files],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if run.returncode == 2 or not (folder / "report.json").exists():
        if out is None and not any(folder.iterdir()):
            folder.rmdir()
        message, _, hint = run.stderr.strip().removeprefix("error: ").partition("\nhint: ")
        raise (UsageError if run.returncode == 2 else AppError)(message, hint or None)
    report = json.loads((folder / "report.json").read_text(encoding="utf-8"))
    evidence = {piece["id"]: piece for piece in report["evidence"]}
    return CheckReport(report["verdict"], report["scenarios"], evidence, run.stdout.strip(), folder)


class ScenarioEnv(BrowserEnv):
    """`DomGym/Scenario-v0` and `-v1`: carry out a scenario, whose next step is the goal.

    There is one action more than in the other envs, `assert_action`. It completes a `see`, `not_see` or
    `capture` step if that holds, and after the last step it judges the checks and ends the episode. Each
    step earns `1 / (steps + 1)`, and so do checks that pass; a wrong assertion costs a quarter of that.
    `info` also has `steps_done`, and `verdict` once the checks have been judged.

    Args:
        scenario: The scenario's file.
        url: Where the app is, as for `domgym check --url`.
        settings: Any key of `config`. `max_steps` is ten for each step of the scenario by default.
    """

    def __init__(
        self, scenario: StrPath, url: str | None = None, *, render_mode: str | None = None, **settings: Any
    ) -> None:
        self._task = _native.ScenarioTask(Path(scenario))
        self._digest = hashlib.sha256(Path(scenario).read_bytes()).hexdigest()[:8]
        changes = for_a_task({"url": url or "", "max_steps": 10 * (self._task.steps() + 1), **settings})
        arguments = {"scenario": scenario, "url": url, **settings}
        super().__init__(arguments, json.loads(self._task.settings(as_json(changes))), render_mode)
        self.assert_action = self.layout.action_count(self.config["slots"])
        self.action_space = spaces.Discrete(self.assert_action + 1)

    def action_masks(self) -> NDArray[np.bool_]:
        """As in the other envs, and then whether asserting is valid: it is whenever waiting is."""
        return _with_assertion(super().action_masks())

    def describe(self, action: SupportsIndex) -> str:
        """What `action` would do now, in plain words."""
        return "assert" if self._asserts(action) else super().describe(action)

    def close(self) -> None:
        """Run the last episode's clean-up, and end the browser."""
        self._task.finish(self._core)
        super().close()

    def _begin(self, seed: int | None) -> tuple[Observation, dict[str, Any]]:
        observation, info = self._task.reset(self._core, seed)
        return observation, info | {"action_mask": _with_assertion(info["action_mask"])}

    def _task_kind(self) -> str:
        return f"the scenario with the hash {self._digest}"

    def _save_task(self) -> str:
        return self._task.save()

    def _restore(self, snapshot: Snapshot, seed: int | None) -> tuple[Observation, dict[str, Any]]:
        observation, info = self._task.restore(self._core, snapshot._core, snapshot._task, seed)
        return observation, info | {"action_mask": _with_assertion(info["action_mask"])}

    def _advance(self, action: SupportsIndex) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        step = self._task.step(self._core, None if self._asserts(action) else action)
        step[4]["action_mask"] = _with_assertion(step[4]["action_mask"])
        return step

    def _asserts(self, action: SupportsIndex) -> bool:
        return isinstance(action, SupportsIndex) and operator.index(action) == self.assert_action


def _with_assertion(mask: NDArray[Any]) -> NDArray[Any]:
    return np.append(mask, mask[layout.PAGE_VERBS.index("wait")])
