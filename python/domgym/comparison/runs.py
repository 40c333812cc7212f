"""What a comparison takes from a hunt's `report.json`."""

import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

SIDES = ("server", "browser")

Lines = frozenset[tuple[str, int]]


@dataclass(frozen=True)
class Run:
    """One finished hunt.

    Attributes:
        timeline: `coverage`, `functions` and `server_lines` beyond the start, at a `step` and at `seconds`.
        ran: By side, the files and numbers of the lines that ran, those of the start included.
        known: The same for all lines that can run.
        findings: The `id`, `kind` and `message` of each confirmed one.
        remarks: What makes its figures less telling.
    """

    seed: int
    folder: Path
    steps: int
    seconds: float
    states: int
    timeline: list[dict[str, float]]
    ran: dict[str, Lines]
    known: dict[str, Lines]
    findings: list[dict[str, str]]
    remarks: list[str]
    env: dict[str, Any]

    @classmethod
    def of(cls, report: Mapping[str, Any], folder: Path) -> Self:
        """From the report in `folder`."""
        coverage = report.get("coverage") or {}
        ran = {side: _lines(coverage.get("files", []), side, "ran") for side in SIDES}
        known = {side: ran[side] | _lines(coverage.get("files", []), side, "missed") for side in SIDES}
        confirmed = [finding for finding in report["findings"] if finding["confirmed"]]
        remarks = [f"The server was not measured: {why}"] if (why := coverage.get("unmeasured")) else []
        if report["stuck_at_login"]:
            remarks.append("The app asked for a login that the run never got past")
        if any(finding["replay"] == "unfinished" for finding in report["findings"]):
            remarks.append("Findings that there was no time to confirm are not counted; raise `confirm_time`")
        return cls(
            seed=report["seed"],
            folder=folder,
            steps=report["steps"],
            seconds=report["duration"]["exploring"],
            states=report["states"],
            timeline=[_beyond(report["timeline"][0], point) for point in report["timeline"]],
            ran=ran,
            known=known,
            findings=[{"id": one["id"], "kind": one["kind"], "message": _message(one)} for one in confirmed],
            remarks=remarks,
            env=report["settings"],
        )

    @property
    def figures(self) -> dict[str, float]:
        """What it had reached in the end."""
        reached = {name: self.timeline[-1][name] for name in ("coverage", "functions", "server_lines")}
        spent = {"steps": self.steps, "seconds": self.seconds}
        return {**reached, "states": self.states, "findings": len(self.findings), **spent}

    def curve(self, figure: str, unit: str, at: Sequence[float]) -> list[float]:
        """The figure at each of `at`, whose `unit` is `step` or `seconds`."""
        moments = [point[unit] for point in self.timeline]
        return [self.timeline[max(0, bisect.bisect_right(moments, moment) - 1)][figure] for moment in at]


def _message(finding: Mapping[str, Any]) -> str:
    """Two bugs behind one route differ only in the server's exception."""
    cause = f" ({exception['type']})" if (exception := finding.get("exception")) else ""
    return f"{finding['message']}{cause}"


def _beyond(start: Mapping[str, Any], point: Mapping[str, Any]) -> dict[str, float]:
    """What starting the app and loading its first page runs is no policy's merit."""
    functions, lines = (point.get(key, 0) - start.get(key, 0) for key in ("functions", "lines"))
    moment = {"step": point["step"], "seconds": point["seconds"]}
    return {**moment, "coverage": functions + lines, "functions": functions, "server_lines": lines}


def _lines(files: Sequence[Mapping[str, Any]], side: str, key: str) -> Lines:
    """A report writes them as in `1-4,9`."""
    lines: set[tuple[str, int]] = set()
    for file in (file for file in files if file["side"] == side):
        for span in filter(None, file[key].split(",")):
            first, _, last = span.partition("-")
            lines.update((file["path"], line) for line in range(int(first), int(last or first) + 1))
    return frozenset(lines)
