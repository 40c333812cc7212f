"""The finished runs of a plan, by suite, app and tool."""

import statistics
from collections import defaultdict
from collections.abc import Callable
from typing import TypeAlias

from .apps import App
from .plan import Plan, Trial
from .store import Result, Store
from .tools import LEADER

Measure: TypeAlias = Callable[[Result], float | None]


class Standings:
    """What tables, targets and plots are made from."""

    def __init__(self, plan: Plan, finished: list[tuple[Trial, Result]]) -> None:
        self.plan = plan
        self.finished = finished
        self._runs: dict[tuple[str, str, str], list[Result]] = defaultdict(list)
        for trial, result in finished:
            self._runs[trial.suite, trial.app.name, trial.tool.name].append(result)

    @classmethod
    def read(cls, plan: Plan, store: Store) -> "Standings":
        """Those of the plan's runs that `store` has."""
        return cls(plan, [(trial, store.result(trial)) for trial in plan.trials() if store.has(trial)])

    def runs(self, suite: str, app: App, tool: str) -> list[Result]:
        """One for each seed."""
        return self._runs.get((suite, app.name, tool), [])

    def values(self, suite: str, app: App, tool: str, measure: Measure) -> list[float]:
        """The measure of each run that has it."""
        return [value for value in map(measure, self.runs(suite, app, tool)) if value is not None]

    def mean(self, suite: str, app: App, tool: str, measure: Measure) -> float:
        """Over the seeds, or 0 if there is none."""
        return statistics.fmean(self.values(suite, app, tool, measure) or [0])

    def best_peer(self, suite: str, app: App, measure: Measure) -> float:
        """The highest mean of any peer on this app."""
        return max(self.mean(suite, app, peer, measure) for peer in self._peers)

    def apps(self, suite: str) -> list[App]:
        """Those with any result."""
        return [
            app for app in self.plan.apps if any(self.runs(suite, app, one.name) for one in self.plan.tools)
        ]

    def contested(self, suite: str) -> list[App]:
        """The apps on which the hybrid and every peer have run. Without one peer, the best may be missing."""
        tools = [LEADER, *self._peers]
        return [
            app for app in self.plan.apps if self._peers and all(self.runs(suite, app, one) for one in tools)
        ]

    @property
    def _peers(self) -> list[str]:
        return [tool.name for tool in self.plan.tools if not tool.is_ours]


def functions(result: Result) -> int:
    """The functions that ran, beyond those of the start page."""
    return len(result.figures.functions)


def server_lines(result: Result) -> int:
    """The same for the server's lines."""
    return len(result.figures.line_times)


def coverage(result: Result) -> int:
    """Both together."""
    return functions(result) + server_lines(result)


def writes(result: Result) -> int:
    """The routes with a successful write."""
    return len(result.figures.writes)


def triggered(result: Result) -> int:
    """The injected faults whose function ran."""
    return len(result.figures.triggered)


def reported(result: Result) -> int | None:
    """The injected faults that were reported and confirmed."""
    return None if result.reported is None else len(result.reported)
