"""What the hybrid is meant to achieve, each figure beside its target."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .apps import App
from .standings import Measure, Standings, coverage, reported, triggered, writes
from .stats import ratio, time_to_reach
from .tools import LEADER


@dataclass(frozen=True)
class Target:
    """One figure, and the bound that it is held to."""

    title: str
    value: float | None
    unit: str
    bound: float
    apps: int
    at_least: bool = True

    @property
    def verdict(self) -> str:
        """Whether it is met."""
        if self.value is None:
            return "not measured"
        return (
            "met" if (self.value >= self.bound if self.at_least else self.value <= self.bound) else "missed"
        )


def targets(standings: Standings) -> list[Target]:
    """All of them, measured or not."""
    return [*_coverage(standings), _writing(standings), *_finding(standings)]


def lead(standings: Standings, app: App, measure: Measure) -> float:
    """The hybrid's mean over the best peer's, at equal time."""
    return ratio(standings.mean("time", app, LEADER, measure), standings.best_peer("time", app, measure))


def catching_up(standings: Standings, app: App) -> float:
    """The seconds in which the hybrid reaches as much coverage as the best peer does in all its time."""
    curves = [run.figures.coverage_times for run in standings.runs("time", app, LEADER)]
    return time_to_reach(curves, standings.best_peer("time", app, coverage))


def _coverage(standings: Standings) -> Iterator[Target]:
    apps = standings.contested("time")
    least = min((lead(standings, app, coverage) for app in apps), default=None)
    yield Target("Coverage against the best peer, on the worst app", least, "x", 1.3, len(apps))
    # A peer that ran nothing counts as having run one, so that no single app decides the mean.
    leads = [
        standings.mean("time", app, LEADER, coverage) / max(1, standings.best_peer("time", app, coverage))
        for app in apps
        if app.is_test
    ]
    mean = math.prod(leads) ** (1 / len(leads)) if leads else None
    yield Target("Coverage against the best peer, geometric mean of the test apps", mean, "x", 2, len(leads))
    median = statistics.median(catching_up(standings, app) for app in apps) if apps else None
    bound = standings.plan.budget.seconds / 4
    yield Target("Time to the best peer's coverage, median of the apps", median, "s", bound, len(apps), False)


def _writing(standings: Standings) -> Target:
    apps = [app for app in standings.contested("time") if app.has_server]
    value = _pooled(standings, "time", apps, writes, writes)
    return Target("Routes written to against the best peer, apps with a server", value, "x", 2, len(apps))


def _finding(standings: Standings) -> Iterator[Target]:
    apps = standings.contested("faults")
    value = _pooled(standings, "faults", apps, reported, triggered)
    yield Target(
        "Injected faults confirmed, against those the best peer triggers", value, "x", 1.5, len(apps)
    )
    played = [runs for app in standings.plan.apps if (runs := standings.runs("faults", app, LEADER))]
    caught = [
        name in (run.reported or ()) for runs in played for run in runs for name in run.figures.uncaught
    ]
    share = statistics.fmean(caught) if caught else None
    yield Target("Injected faults confirmed, of its own uncaught ones", share, "%", 0.9, len(played))
    # A fault that the app catches is no finding, and so can get no verdict.
    for kind in ("uncaught", "triggered"):
        judged = [
            name in run.judged
            for runs in played
            for run in runs
            if run.judged is not None
            for name in getattr(run.figures, kind)
        ]
        share = statistics.fmean(judged) if judged else None
        yield Target(f"Injected faults with a verdict, of its own {kind} ones", share, "%", 0.95, len(played))


def _pooled(
    standings: Standings, suite: str, apps: Sequence[App], ours: Measure, theirs: Measure
) -> float | None:
    """A ratio of sums over the apps, since on one app the best peer may have none."""
    our_sum = sum(standings.mean(suite, app, LEADER, ours) for app in apps)
    their_sum = sum(standings.best_peer(suite, app, theirs) for app in apps)
    return ratio(our_sum, their_sum) if our_sum or their_sum else None
