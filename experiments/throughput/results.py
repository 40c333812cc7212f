"""What a run has measured, its file, and the arithmetic on it."""

import json
import math
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from .messages import BenchmarkError, Sample

FORMAT = 1
ALL_APPS = "the apps in turn"
"""The subject of a batch that is dealt out over all the chosen apps."""


@dataclass
class Turn:
    """One stretch of play by one contender, on one task or app."""

    suite: str
    subject: str
    contender: str
    envs: int
    sample: Sample
    own_cpu: float
    """Seconds of CPU in the process that runs the loop."""
    browser_cpu: float
    """Seconds of CPU in the processes below it: the browser, and any driver."""
    other_load: float
    """The cores that the rest of the machine kept busy meanwhile."""
    memory: int | None = None
    """Bytes at the turn's end. It is taken only if no other contender is running to share pages with."""
    server_cpu: float = 0.0
    """Seconds of CPU in the app's server."""


@dataclass(frozen=True)
class Pool:
    """Some turns, taken together. A figure is `None` if none of them gives it."""

    turns: list[Turn]

    @property
    def steps(self) -> int:
        """All their steps."""
        return sum(turn.sample.steps for turn in self.turns)

    @property
    def rate(self) -> float | None:
        """Steps per second."""
        return ratio(self.steps, sum(turn.sample.seconds for turn in self.turns))

    @property
    def own_cpu(self) -> float | None:
        """Seconds of CPU for each step, in the process that runs the loop."""
        return ratio(sum(turn.own_cpu for turn in self.turns), self.steps)

    @property
    def browser_cpu(self) -> float | None:
        """Seconds of CPU for each step, in the processes below that one."""
        return ratio(sum(turn.browser_cpu for turn in self.turns), self.steps)

    @property
    def own_share(self) -> float | None:
        """The part of all their CPU that the process which runs the loop took."""
        own = sum(turn.own_cpu for turn in self.turns)
        return ratio(own, own + sum(turn.browser_cpu for turn in self.turns))

    @property
    def server_cpu(self) -> float | None:
        """Seconds of CPU for each step, in the app's server."""
        return ratio(sum(turn.server_cpu for turn in self.turns), self.steps)

    @property
    def server_share(self) -> float | None:
        """The server's CPU time, as a part of the time that the steps took."""
        served = sum(turn.server_cpu for turn in self.turns)
        return ratio(served, sum(turn.sample.seconds for turn in self.turns))

    @property
    def mean_reset(self) -> float | None:
        """The seconds of a reset. Unlike the median, it shows a cost that only some resets have."""
        times = [time for turn in self.turns for time in turn.sample.reset_times]
        return ratio(sum(times), len(times))

    @property
    def added_memory(self) -> float | None:
        """The bytes of each env beyond the first, from a turn with one env and a turn with many."""
        sizes = {turn.envs: turn.memory for turn in self.turns if turn.memory is not None}
        return ratio(sizes[max(sizes)] - sizes[1], max(sizes) - 1) if 1 in sizes else None

    @property
    def memory(self) -> float | None:
        """The most bytes that any of them ended with."""
        return max((turn.memory for turn in self.turns if turn.memory is not None), default=None)

    def phase(self, name: str) -> float | None:
        """The seconds that a step spent in a phase, on average."""
        return ratio(sum(turn.sample.phases.get(name, 0.0) for turn in self.turns), self.steps)

    def time(self, kind: str, percent: float) -> float | None:
        """A percentile of their `step`, `reset` or `decision` times."""
        times = [time for turn in self.turns for time in getattr(turn.sample, f"{kind}_times")]
        return percentile(times, percent)


@dataclass
class Results:
    """One run."""

    setup: dict[str, Any]
    """Its date, hardware, versions and settings."""
    turns: list[Turn] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    path: Path | None = field(default=None, compare=False)

    def pool(self, suite: str, contender: str, subject: str | None = None) -> Pool:
        """A contender's turns in a suite, on one task or app or on all."""
        its = (turn for turn in self.turns if (turn.suite, turn.contender) == (suite, contender))
        return Pool([turn for turn in its if subject in (None, turn.subject)])

    def subjects(self, suite: str) -> list[str]:
        """The tasks or apps of a suite, in the order in which they were played."""
        return list(dict.fromkeys(turn.subject for turn in self.turns if turn.suite == suite))

    def keep_in(self, path: Path) -> None:
        """Start a new file of JSON lines, to which each result is added as it comes."""
        with path.open("x", encoding="utf-8") as file:
            file.write(json.dumps({"format": FORMAT, "setup": self.setup}) + "\n")
        self.path = path

    def add_turn(self, turn: Turn) -> None:
        """Keep a measurement."""
        self.turns.append(turn)
        self._append({"turn": asdict(turn)})

    def add_failure(self, failure: str) -> None:
        """Keep the reason why something was not measured."""
        self.failures.append(failure)
        self._append({"failure": failure})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a run's file, as far as the run got."""
        try:
            # What follows the last line's end is a line that was cut off.
            head, *lines = map(json.loads, path.read_bytes().split(b"\n")[:-1])
            if head["format"] != FORMAT:
                raise BenchmarkError(f"{path} has format {head['format']}, and this version reads {FORMAT}")
            kept = [line["turn"] for line in lines if "turn" in line]
            turns = [Turn(**turn | {"sample": Sample(**turn["sample"])}) for turn in kept]
            return cls(head["setup"], turns, [line["failure"] for line in lines if "failure" in line])
        except (ValueError, KeyError, TypeError) as error:
            raise BenchmarkError(f"{path} is not a result of this benchmark ({error!r})") from None

    def _append(self, line: dict[str, Any]) -> None:
        if self.path:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(line) + "\n")


def ratio(above: float | None, below: float | None) -> float | None:
    """`above / below`, if both were measured."""
    return above / below if above is not None and below else None


def percentile(values: Sequence[float], percent: float) -> float | None:
    """The least of `values` that `percent` of them do not exceed."""
    return sorted(values)[max(0, math.ceil(len(values) * percent / 100) - 1)] if values else None


def geometric_mean(values: Sequence[float | None]) -> float | None:
    """Of all `values` or none: leaving out the app on which a contender failed would flatter it."""
    known = [value for value in values if value is not None]
    if not known or len(known) < len(values):
        return None
    return statistics.geometric_mean(known) if all(known) else 0.0
