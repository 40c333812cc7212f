"""What the benchmark and its workers say to each other. Peers import it, so it needs no package."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal


class BenchmarkError(Exception):
    """A contender could not be installed or measured."""


@dataclass(frozen=True)
class Move:
    """One step: click the `nth` control of a role, or type `text` into it."""

    role: Literal["checkbox", "textbox", "button"]
    nth: int
    text: str | None = None
    actions: tuple[int, ...] = ()
    """The same in domgym's action space, where typing takes two actions."""


@dataclass(frozen=True)
class Problem:
    """One MiniWoB++ episode, and its solution."""

    number: int
    """The seed to give BrowserGym, which draws `seed` from it."""
    seed: int
    goal: str
    moves: tuple[Move, ...]


@dataclass(frozen=True)
class Task:
    """A MiniWoB++ task, and the episodes that every contender plays."""

    name: str
    url: str
    problems: list[Problem]
    streams: list[list[Problem]]
    """For each env of a batch, a seeded episode and those that autoreset starts after it."""
    viewport: tuple[int, int]
    flags: list[str]
    """The flags with which domgym starts its browser."""


@dataclass(frozen=True)
class Site:
    """A running app of the corpus."""

    name: str
    url: str
    cookies: dict[str, str] = field(default_factory=dict)
    """Those of a fresh login."""
    logged_in_text: str | None = None
    login_path: str | None = None


@dataclass(frozen=True)
class Job:
    """What a worker is to play, and with what."""

    player: str
    """A class in `players`, as `module.Class`."""
    subject: Any
    """A `Task`, a `Site`, a list of sites or an env's settings: whatever that class takes."""
    options: dict[str, Any]
    envs: int
    browser: Path
    scratch: Path
    """A folder that is removed after the run."""


@dataclass
class Sample:
    """What one turn of one contender did. Times are in seconds."""

    steps: int = 0
    seconds: float = 0.0
    step_times: list[float] = field(default_factory=list)
    reset_times: list[float] = field(default_factory=list)
    decision_times: list[float] = field(default_factory=list)
    phases: dict[str, float] = field(default_factory=dict)
    """The time within steps, by what they waited for."""
