"""The speeds and sizes that domgym is meant to reach, each worked out from a run's results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from .contenders import CROWD
from .results import Results, geometric_mean, ratio

Unit = Literal["x", "%", "ms", "MB"]

MINIWOB = ("miniwob", "miniwob-full")
"""Without screenshots, on either browser. The faster one counts."""

SPEEDUPS: list[tuple[str, str, str, Sequence[str], float, Unit]] = [
    ("One env / miniwob without screenshots", "miniwob", "us", MINIWOB, 8, "x"),
    ("One env / BrowserGym", "miniwob", "us", ["browsergym"], 150, "x"),
    ("One env / bare loop", "miniwob", "us", ["bare"], 0.7, "%"),
    ("Vector env / bare loop with as many pages", "miniwob", "vector", ["bare-vector"], 0.7, "%"),
    ("The same, by `send` and `recv`", "miniwob", "vector-async", ["bare-vector"], 0.7, "%"),
    ("Vector env / miniwob (stretch goal)", "miniwob", "vector", MINIWOB, 10, "x"),
    ("In-page input: vector env / miniwob", "miniwob", "vector-page", MINIWOB, 10, "x"),
    ("Real apps / Playwright loop", "apps", "us", ["playwright"], 8, "x"),
    ("Real apps / Bombadil", "apps", "us", ["bombadil"], 6, "x"),
]
"""The title, suite, contender, rivals, least ratio and unit of each target for steps per second."""


@dataclass(frozen=True)
class Target:
    """A figure and its bound."""

    title: str
    value: float | None
    bound: float
    unit: Unit
    at_least: bool
    parts: Sequence[float | None] = ()
    """The same figure for each task or app."""

    @property
    def verdict(self) -> str:
        """Whether the figure is within its bound, and whether each of its parts is too."""
        if self.value is None:
            return "not measured"
        if not self._within(self.value):
            return "missed"
        outside = sum(not self._within(part) for part in self.parts if part is not None)
        return f"met overall, but not on {outside} of {len(self.parts)}" if outside else "met"

    def _within(self, value: float) -> bool:
        return value >= self.bound if self.at_least else value <= self.bound


def targets(results: Results) -> Iterator[Target]:
    """Every target, with no value where the run left out what it needs."""
    gains = [_speedup(results, "apps", app, "us", ["release-1"]) for app in results.subjects("apps")]
    yield Target("Real apps / release 1", geometric_mean(gains), 2, "x", True, gains)
    least = None if geometric_mean(gains) is None else min(gain or 0.0 for gain in gains)
    yield Target("The app that gains least / release 1", least, 1, "x", True)
    resets = [reset_ratio(results, app) for app in results.subjects("logins")]
    yield Target("Reset with a login / release 1", geometric_mean(resets), 0.4, "x", False, resets)
    for where, contender in (("MiniWoB++", "vector"), ("real apps", "vector-apps")):
        added = results.pool("memory", contender).added_memory
        yield Target(f"Each of {CROWD} envs beyond the first: {where}", added, 60e6, "MB", False)

    for title, suite, contender, rivals, bound, unit in SPEEDUPS:
        parts = [_speedup(results, suite, name, contender, rivals) for name in results.subjects(suite)]
        yield Target(title, geometric_mean(parts), bound, unit, True, parts)

    for where, suite, contender in (("MiniWoB++", "miniwob", "us"), ("real apps, hybrid", "apps", "hybrid")):
        shares = [results.pool(suite, contender, name).own_share for name in results.subjects(suite)]
        share = results.pool(suite, contender).own_share
        yield Target(f"Our process's share of CPU: {where}", share, 0.15, "%", False, shares)

    for name, percent in (("median", 50), ("p99", 99)):
        pools = [results.pool("apps", "hybrid", app) for app in (None, *results.subjects("apps"))]
        time, *times = (pool.time("decision", percent) for pool in pools)
        yield Target(f"Hybrid decision, {name}", time, 0.001, "ms", False, times)


def reset_ratio(results: Results, app: str) -> float | None:
    """How long a reset with a login takes, as a part of release 1's."""
    return ratio(*(results.pool("logins", name, app).mean_reset for name in ("us", "release-1")))


def _speedup(
    results: Results, suite: str, subject: str, contender: str, rivals: Sequence[str]
) -> float | None:
    fastest = max(results.pool(suite, rival, subject).rate or 0.0 for rival in rivals)
    return ratio(results.pool(suite, contender, subject).rate, fastest)
