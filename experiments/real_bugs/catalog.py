"""The bugs, read from `bugs/APP.yaml`, and the rule by which a report counts as one of them."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ..corpus import APPS, App
from ..corpus.recipes import django, sqladmin

FOLDER = Path(__file__).with_name("bugs")
_RECIPES = APPS | {app.name: app for app in (django.APP, sqladmin.APP)}


@dataclass(frozen=True)
class Sighting:
    """A finding that domgym confirmed, or an error that the referee saw a peer trigger."""

    kind: str
    message: str
    place: str = ""
    path: str = ""
    """Of the page, with its query and fragment."""

    def __str__(self) -> str:
        return " ".join(filter(None, [f"{self.kind}:", self.message, self.place, self.path]))


@dataclass(frozen=True)
class Bug:
    """One bug, with the last release that has it and the first that does not."""

    name: str
    app: str
    old: App
    new: App
    what: str
    source: str
    silent: bool
    kinds: list[str]
    pattern: str
    scenario: dict[str, Any]
    seen: dict[str, str] = field(default_factory=dict)
    """For a silent bug, the value of the scenario's evidence `seen` in `old` and in `new`."""

    def matches(self, sighting: Sighting) -> bool:
        """Whether `sighting` is this bug."""
        parts = (sighting.message, sighting.place, sighting.path)
        return sighting.kind in self.kinds and any(re.search(self.pattern, part) for part in parts)

    @property
    def versions(self) -> str:
        """Both of them, for a table."""
        return " → ".join(release.name.removeprefix(f"{self.app}-") for release in (self.old, self.new))


def load() -> list[Bug]:
    """All of them, app by app."""
    bugs = []
    for file in sorted(FOLDER.glob("*.yaml")):
        for pair in yaml.safe_load(file.read_bytes()):
            old, new = (_RECIPES[file.stem].at(**pair[side]) for side in ("old", "new"))
            bugs += [Bug(app=file.stem, old=old, new=new, **bug) for bug in pair["bugs"]]
    return bugs
