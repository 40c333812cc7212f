"""The results of an evaluation, as objects, as a table and as JSON."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from .._intervals import Estimate
from .._tables import markdown_table

_FORMAT = 1


@dataclass(frozen=True, slots=True)
class Score:
    """How a policy did on one task or app.

    Attributes:
        source: Its name or address.
        figures: For a task `success` and `steps`. For an app `functions` beyond the start page's,
            `states`, distinct `faults` and `return`.
        episodes: The same for each episode, in the order of their seeds. One of a folder also has its `task`.
            One that a failure of the browser cut short has only `invalid` and `error`, and is in no figure.
    """

    source: str
    figures: dict[str, Estimate]
    episodes: list[dict[str, Any]]

    @classmethod
    def of(cls, source: str, episodes: Sequence[Mapping[str, Any]]) -> Self:
        """Sum up `episodes`."""
        valid = [episode for episode in episodes if "invalid" not in episode]
        names = [name for name in valid[0] if name != "task"] if valid else []
        figures = {name: Estimate.of([episode[name] for episode in valid]) for name in names}
        return cls(source, figures, [dict(episode) for episode in episodes])


@dataclass(frozen=True, slots=True)
class Scores:
    """A score for each task and app, and what it takes to repeat them.

    Attributes:
        settings: The first `seed`, the `env` settings that were given, without secrets, and under `players`
            for each source its policy, its model with that file's SHA-256, and `max_steps`.
        versions: Of domgym and the packages that results depend on.
    """

    sources: list[Score]
    settings: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)

    @property
    def success(self) -> Estimate | None:
        """Over the episodes of all the tasks, if there are any."""
        successes = [one["success"] for score in self.sources for one in score.episodes if "success" in one]
        return Estimate.of(successes) if successes else None

    def to_json(self) -> str:
        """All of it, with a format version."""
        success = self.success and dataclasses.asdict(self.success)
        return json.dumps({"format": _FORMAT, "success": success, **dataclasses.asdict(self)})

    def to_table(self) -> str:
        """What was measured, then a Markdown table for the tasks and one for the apps."""
        tasks = [score for score in self.sources if "success" in score.figures]
        apps = [score for score in self.sources if "success" not in score.figures]
        if len(tasks) > 1:
            tasks.append(Score.of("all", [episode for score in tasks for episode in score.episodes]))
        tables = [_table(title, rows) for title, rows in (("Task", tasks), ("App", apps)) if rows]
        return "\n\n".join(filter(None, [self._caption(), *tables]))

    def _caption(self) -> str:
        if not self.settings:
            return ""
        shared = {"seed": self.settings["seed"], **self.settings["env"]}
        lines = [f"Settings: {_joined(player | shared)}" for player in self.settings["players"]]
        return "\n".join([*dict.fromkeys(lines), f"Versions: {_joined(self.versions)}"])


def _joined(values: Mapping[str, Any]) -> str:
    shown = {name: value if isinstance(value, str) else json.dumps(value) for name, value in values.items()}
    return ", ".join(f"{name} {value}" for name, value in shown.items())


def _table(title: str, scores: Sequence[Score]) -> str:
    rows = [[title, "Episodes", *(name.capitalize() for name in scores[0].figures)]]
    for score in scores:
        shown = (figure.show(".1%" if name == "success" else ".1f") for name, figure in score.figures.items())
        invalid = sum("invalid" in episode for episode in score.episodes)
        count = f"{len(score.episodes) - invalid}" + (f" ({invalid} invalid)" if invalid else "")
        rows.append([score.source.replace("|", "%7C"), count, *shown])
    return markdown_table(rows)
