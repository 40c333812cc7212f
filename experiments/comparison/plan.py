"""Which runs a comparison is made of, and how long they take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .apps import App
from .tools import LEADER, Tool

SUITES = ("time", "steps", "faults")
TEST_SEEDS, TRAIN_SEEDS = 5, 3

_SETUP_SECONDS = 5.0
_SECONDS_OF_A_STEP = 0.1


@dataclass(frozen=True)
class Budget:
    """What each run gets."""

    seconds: float = 60.0
    steps: int = 300
    confirm_seconds: float = 90.0
    fault_share: float = 0.02

    def title(self, suite: str) -> str:
        """Tells a suite's results from those of other budgets."""
        return {
            "time": f"time-{self.seconds:g}s",
            "steps": f"steps-{self.steps}",
            "faults": f"faults-{self.seconds:g}s-{self.fault_share:g}-confirm-{self.confirm_seconds:g}s",
        }[suite]


@dataclass(frozen=True)
class Trial:
    """One run of one tool on one app."""

    suite: str
    app: App
    tool: Tool
    seed: int
    budget: Budget

    def __str__(self) -> str:
        return f"{self.suite} {self.app.name} {self.tool.name} seed {self.seed}"

    @property
    def confirm_seconds(self) -> float:
        """How long `domgym explore` may confirm its findings afterwards."""
        if self.suite == "faults" and self.tool.is_ours:
            return self.budget.confirm_seconds
        # An app has few bugs of its own.
        return self.budget.confirm_seconds / 4 if (self.suite, self.tool.name) == ("time", LEADER) else 0.0

    @property
    def estimate(self) -> float:
        """Its wall time in seconds, if confirming takes half of what it may."""
        playing = self.budget.steps * _SECONDS_OF_A_STEP if self.suite == "steps" else self.budget.seconds
        return _SETUP_SECONDS + playing + self.confirm_seconds / 2


@dataclass(frozen=True)
class Plan:
    """A whole comparison."""

    suites: Sequence[str]
    apps: Sequence[App]
    tools: Sequence[Tool]
    budget: Budget
    seeds: int | None = None

    def cast(self, suite: str) -> list[Tool]:
        """The tools that play in a suite."""
        if suite == "steps":
            return [tool for tool in self.tools if tool.is_ours]
        if suite == "faults":
            return [tool for tool in self.tools if not tool.is_ours or tool.name == LEADER]
        return list(self.tools)

    def trials(self) -> Iterator[Trial]:
        """Seed by seed, so that a comparison which is cut short has whole tables."""
        for seed in range(1, (self.seeds or TEST_SEEDS) + 1):
            apps = [app for app in self.apps if self.seeds or app.is_test or seed <= TRAIN_SEEDS]
            for suite in self.suites:
                for app in apps:
                    yield from (Trial(suite, app, tool, seed, self.budget) for tool in self.cast(suite))
