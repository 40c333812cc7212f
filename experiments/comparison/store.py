"""The folder of results. Each run is a file of its own, so a comparison can stop and go on at any point."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .errors import ComparisonError
from .figures import Figures, StartPage
from .plan import Trial


@dataclass(frozen=True)
class Result:
    """One finished run."""

    figures: Figures
    seconds: float
    """How long it played, by the referee's clock."""
    paused: float
    """The seconds for which that clock stood still."""
    restarts: int
    setup: dict[str, Any]
    """The date, the hardware and the versions."""
    steps: int | None = None
    confirmed: int | None = None
    """The findings that `domgym explore` confirmed, if it had time to."""
    first_confirmed: float | None = None
    """When the first of them showed, by its own clock."""
    reported: list[str] | None = None
    """The injected faults among them."""
    judged: list[str] | None = None
    """The injected faults that got a verdict, confirmed or not."""


class Store:
    """Reads and writes a folder of results."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def folder(self, trial: Trial) -> Path:
        """Holds the result, the referee's log and what the tool wrote."""
        return (
            self.root / trial.budget.title(trial.suite) / trial.app.name / f"{trial.tool.name}-{trial.seed}"
        )

    def catalog(self, app: str) -> Path:
        """Holds a file for each script of the app that any tool has loaded."""
        return self.root / "apps" / app / "scripts"

    def has(self, trial: Trial) -> bool:
        """Whether the run is finished."""
        return (self.folder(trial) / "result.json").exists()

    def result(self, trial: Trial) -> Result:
        """That of a finished run."""
        file = self.folder(trial) / "result.json"
        try:
            fields = json.loads(file.read_bytes())
            figures = {name: fields["figures"][name] for name in Figures.__dataclass_fields__}
            return Result(**fields | {"figures": Figures(**figures)})
        except (ValueError, TypeError, KeyError) as error:
            raise _unreadable(file, error) from None

    def keep(self, trial: Trial, result: Result) -> None:
        """Mark the run as finished."""
        _write(self.folder(trial) / "result.json", asdict(result))

    def drop(self, trial: Trial) -> None:
        """Mark the run as still to do."""
        (self.folder(trial) / "result.json").unlink(missing_ok=True)

    def start_page(self, app: str) -> StartPage | None:
        """What the app's start page does, if that has been measured."""
        file = self.catalog(app).with_name("start.json")
        try:
            if not file.exists():
                return None
            fields = json.loads(file.read_bytes())
            return StartPage(**{name: fields[name] for name in StartPage.__dataclass_fields__})
        except (ValueError, TypeError, KeyError) as error:
            raise _unreadable(file, error) from None

    def keep_start_page(self, app: str, page: StartPage) -> None:
        """Note it for every run in this folder."""
        _write(self.catalog(app).with_name("start.json"), asdict(page))


def _write(file: Path, value: Any) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps(value))
    draft.replace(file)


def _unreadable(file: Path, error: Exception) -> ComparisonError:
    return ComparisonError(
        f"{file} is damaged or of another version ({error})", "delete it to measure it again"
    )
