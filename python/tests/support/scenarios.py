"""Runs scenarios with `domgym check`."""

import json
from typing import Any

from support.shell import Shell


def check(shell: Shell, url: str, *scenarios: str, flags: tuple[str, ...] = (), **variables: str) -> Any:
    """Run the scenarios, and return the report, with `exit`, `stdout` and `pieces` by id added."""
    names = [f"{number}.yaml" for number in range(len(scenarios))]
    for name, text in zip(names, scenarios, strict=True):
        (shell.folder / name).write_text(text, encoding="utf-8")
    out = f"run{len(shell.started)}"
    run = shell.run("check", *names, f"--url={url}", f"--out={out}", *flags, **variables)
    assert (shell.folder / out / "report.json").exists(), run.stderr
    report = json.loads((shell.folder / out / "report.json").read_text())
    pieces = {piece["id"]: piece for piece in report["evidence"]}
    return report | {
        "exit": run.returncode,
        "stdout": run.stdout,
        "pieces": pieces,
        "out": shell.folder / out,
    }


def verdicts(report: Any) -> list[str]:
    return [scenario["verdict"] for scenario in report["scenarios"]]
