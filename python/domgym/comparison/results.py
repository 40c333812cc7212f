"""The results of a comparison, as objects, as JSON, as tables and as a picture."""

import dataclasses
import json
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._intervals import Estimate
from .._tables import markdown_table
from .runs import SIDES, Run

_FORMAT = 1
_MOST_POINTS = 200
_TITLES = {
    "coverage": "Coverage",
    "functions": "Browser functions",
    "server_lines": "Server lines",
    "states": "States",
    "findings": "Findings",
    "steps": "Steps",
    "seconds": "Seconds",
}


@dataclass(frozen=True)
class Comparison:
    """How several policies did on one app.

    Attributes:
        runs: By policy, a run for each seed. The first policy is the baseline.
        policies: The `name` and `layout` of each, and the `sha256` of its files.
        settings: `steps` or `time`, `search`, `seeds`, and under `env` those of a run, without secrets.
        versions: Of domgym and the packages that results depend on.
        warnings: What makes the comparison as a whole less telling.
    """

    runs: dict[str, list[Run]]
    policies: list[dict[str, Any]]
    settings: dict[str, Any]
    versions: dict[str, str]
    warnings: list[str]

    @property
    def baseline(self) -> str:
        """The policy that the others are measured against."""
        return next(iter(self.runs))

    def mean(self, policy: str, figure: str = "coverage") -> Estimate:
        """Of `coverage`, `functions`, `server_lines`, `states`, `findings`, `steps` or `seconds`."""
        estimate = Estimate.of(self._values(policy, figure))
        # Seconds are no count, and yet never negative.
        return dataclasses.replace(estimate, low=estimate.low and max(estimate.low, 0.0))

    def ratio(self, policy: str, figure: str = "coverage") -> Estimate:
        """The geometric mean over the seeds of the policy's figure divided by the baseline's."""
        pairs = zip(self._values(policy, figure), self._values(self.baseline, figure), strict=True)
        return Estimate.of_ratios([[pair] for pair in pairs])

    def union(self) -> dict[str, dict[str, Any]]:
        """By side, how many lines any run `ran`, the `total` that can run, and each policy's `share`."""
        sides = {}
        for side in SIDES:
            if ran := len(set().union(*(run.ran[side] for run in self._every_run))):
                total = len(set().union(*(run.known[side] for run in self._every_run)))
                shares = {
                    policy: sum(len(run.ran[side]) for run in runs) / len(runs) / ran
                    for policy, runs in self.runs.items()
                }
                sides[side] = {"ran": ran, "total": total, "share": shares}
        return sides

    def findings(self) -> list[dict[str, Any]]:
        """Each confirmed finding, with the `seeds` at which each policy found it."""
        found: dict[str, dict[str, Any]] = {}
        for policy, runs in self.runs.items():
            for run in runs:
                for finding in run.findings:
                    blank = {**finding, "seeds": {name: [] for name in self.runs}}
                    found.setdefault(finding["id"], blank)["seeds"][policy].append(run.seed)
        return list(found.values())

    def remarks(self) -> list[str]:
        """What to know before trusting the figures."""
        counts = Counter(remark for run in self._every_run for remark in run.remarks)
        counts.update(
            "A coverage of 0 counts as 1 in the ratios"
            for run in self._every_run
            if not run.figures["coverage"]
        )
        of_runs = [f"{remark} ({count} of {len(self._every_run)} runs)." for remark, count in counts.items()]
        return [*self.warnings, *of_runs]

    def to_json(self) -> str:
        """All of it, with a format version."""
        result = {
            "format": _FORMAT,
            "baseline": self.baseline,
            "policies": [policy | self._results_of(policy["name"]) for policy in self.policies],
            "union": self.union(),
            "findings": self.findings(),
            "remarks": self.remarks(),
            "settings": self.settings,
            "versions": self.versions,
        }
        return json.dumps(result)

    def to_table(self) -> str:
        """What was compared, Markdown tables, and the remarks."""
        return "\n\n".join([self._caption(), *self._tables(), *self.remarks()])

    def plot(self, folder: Path) -> list[Path]:
        """Write the coverage curves as `coverage.svg` and `coverage.png`. It needs matplotlib."""
        from .._plots import draw_curves, save

        unit, label = ("step", "steps") if "steps" in self.settings else ("seconds", "seconds")
        end = max(run.timeline[-1][unit] for run in self._every_run)
        count = min(int(end), _MOST_POINTS) if unit == "step" else _MOST_POINTS
        at = np.linspace(0, end, count + 1).tolist()
        titles = {"coverage": "Browser and server together"} if self._has_server else {}
        titles |= {figure: _TITLES[figure] for figure in self._parts or ["functions"]}
        panels = {
            title: {name: [run.curve(figure, unit, at) for run in runs] for name, runs in self.runs.items()}
            for figure, title in titles.items()
        }
        return save(draw_curves("Coverage beyond the start page's", label, at, panels), folder, "coverage")

    @property
    def _every_run(self) -> list[Run]:
        return [run for runs in self.runs.values() for run in runs]

    @property
    def _has_server(self) -> bool:
        return any(run.ran["server"] for run in self._every_run)

    @property
    def _parts(self) -> list[str]:
        """The figures that coverage is the sum of, if there are several."""
        return ["functions", "server_lines"] if self._has_server else []

    def _values(self, policy: str, figure: str) -> list[float]:
        return [run.figures[figure] for run in self.runs[policy]]

    def _results_of(self, policy: str) -> dict[str, Any]:
        ratio = self.ratio(policy)
        against = dataclasses.asdict(ratio) | {"excludes_1": ratio.excludes(1)}
        return {
            "means": {figure: dataclasses.asdict(self.mean(policy, figure)) for figure in _TITLES},
            "ratio": None if policy == self.baseline else against,
            "runs": [
                {"seed": run.seed, "folder": str(run.folder), **run.figures, "timeline": run.timeline}
                for run in self.runs[policy]
            ],
        }

    def _caption(self) -> str:
        settings, seeds = self.settings, self.settings["seeds"]
        budget = f"steps ({settings['steps']})" if "steps" in settings else f"time ({settings['time']})"
        search = "with" if settings["search"] else "without"
        which = f"seeds {seeds[0]} to {seeds[-1]}" if seeds[1:] else f"seed {seeds[0]}"
        counted = "browser functions plus server lines" if self._has_server else "browser functions"
        return (
            f"Hunts at equal {budget}, {search} the search, {which}. Brackets hold 95% intervals.\n"
            f"Coverage is {counted}, beyond the start page's."
        )

    def _tables(self) -> Iterator[str]:
        verdicts = [[name, self.mean(name).show(".1f"), *self._against_baseline(name)] for name in self.runs]
        yield markdown_table([["Policy", "Coverage", f"Ratio to {self.baseline}", "Verdict"], *verdicts])

        figures = [*self._parts, "states", "findings", "seconds" if "steps" in self.settings else "steps"]
        means = [[name, *(self.mean(name, figure).show(".1f") for figure in figures)] for name in self.runs]
        yield markdown_table([["Policy", *(_TITLES[figure] for figure in figures)], *means])

        if ceilings := [
            [side, one["total"], one["ran"], *(f"{share:.0%}" for share in one["share"].values())]
            for side, one in self.union().items()
        ]:
            head = ["Lines", "Can run", "All runs together", *(f"One run of {name}" for name in self.runs)]
            yield markdown_table([head, *ceilings])

        if found := [
            [one["id"], _quoted(f"{one['kind']}: {one['message']}"), *map(len, one["seeds"].values())]
            for one in self.findings()
        ]:
            yield markdown_table([["Finding", "Message", *(f"Runs of {name}" for name in self.runs)], *found])

    def _against_baseline(self, policy: str) -> tuple[str, str]:
        if policy == self.baseline:
            return "", "baseline"
        ratio = self.ratio(policy)
        if ratio.low is None:
            verdict = "none: an interval needs two seeds"
        elif ratio.excludes(1):
            verdict = f"{'more' if ratio.mean > 1 else 'less'}: the interval excludes 1"
        else:
            verdict = "no difference shown: the interval includes 1"
        return ratio.show(".2f"), verdict


def _quoted(message: str) -> str:
    """The app's text, which must not become markup where the table is pasted."""
    return "`" + textwrap.shorten(message.replace("`", "'"), 70, placeholder="…") + "`"
