"""Means over seeds, with their intervals."""

import itertools
import math
import statistics
from collections.abc import Collection, Sequence

_T_95 = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262)
"""Student's two-sided 95% points, from one degree of freedom on."""


def half_width(values: Sequence[float]) -> float | None:
    """Of the 95% interval of their mean. One value has none."""
    if (freedom := len(values) - 1) < 1:
        return None
    # Past the table, this is right to a hundredth.
    point = _T_95[freedom - 1] if freedom <= len(_T_95) else 1.96 + 2.4 / (freedom - 1)
    return point * statistics.stdev(values) / math.sqrt(len(values))


def overlap(sets: Sequence[Collection[object]]) -> float | None:
    """The mean, over pairs, of the share of what either has that both have."""
    pairs = [(one, other) for one, other in itertools.combinations(map(set, sets), 2) if one or other]
    return statistics.fmean(len(one & other) / len(one | other) for one, other in pairs) if pairs else None


def time_to_reach(curves: Sequence[Sequence[float]], mean: float) -> float:
    """When the runs had found `mean` things on average, if each curve holds the times of one run's finds."""
    needed = math.ceil(mean * len(curves) - 1e-9)
    times = sorted(itertools.chain.from_iterable(curves))
    if needed > len(times):
        return math.inf
    return times[needed - 1] if needed else 0.0


def ratio(ours: float, theirs: float) -> float:
    """Nothing against nothing is a tie."""
    return ours / theirs if theirs else (math.inf if ours else 1.0)
