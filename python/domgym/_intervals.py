"""95% confidence intervals."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

_Z = 1.96
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262)
"""Student's two-sided points, from one degree of freedom on."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """A mean and its 95% interval: Wilson's for a success rate, else Student's, which needs two episodes."""

    mean: float
    low: float | None
    high: float | None

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        """Truth values give a rate. Integers are counts, whose interval ends at 0."""
        mean = statistics.fmean(values)
        if isinstance(values[0], bool):
            return cls(mean, *wilson(int(sum(values)), len(values)))
        if (half := half_width(values)) is None:
            return cls(mean, None, None)
        is_count = all(isinstance(value, int) and value >= 0 for value in values)
        return cls(mean, max(mean - half, 0.0) if is_count else mean - half, mean + half)

    @classmethod
    def of_ratios(cls, seeds: Sequence[Sequence[tuple[float, float]]]) -> Self:
        """The geometric mean of ratios of counts, with Student's interval of its logarithm.

        Each seed has one pair of counts or more, and is one observation. A count of 0 is taken for 1.
        """
        logs = [statistics.fmean(math.log(max(1, a) / max(1, b)) for a, b in pairs) for pairs in seeds]
        mean, half = statistics.fmean(logs), half_width(logs)
        if half is None:
            return cls(math.exp(mean), None, None)
        return cls(math.exp(mean), math.exp(mean - half), math.exp(mean + half))

    def excludes(self, value: float) -> bool:
        """Whether there is an interval, and `value` lies outside it."""
        return self.low is not None and self.high is not None and not self.low <= value <= self.high

    def show(self, style: str) -> str:
        """With each number in the format `style`."""
        interval = "" if self.low is None else f" ({self.low:{style}} to {self.high:{style}})"
        return f"{self.mean:{style}}{interval}"


def half_width(values: Sequence[float]) -> float | None:
    """Of Student's interval of their mean. One value has none."""
    if (freedom := len(values) - 1) < 1:
        return None
    # Past the table, this is right to a hundredth.
    point = _T[freedom - 1] if freedom <= len(_T) else _Z + 2.4 / (freedom - 1)
    return point * statistics.stdev(values) / math.sqrt(len(values))


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's interval of a share, which holds near 0 and 1 too."""
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return max(0.0, centre - half), min(1.0, centre + half)
