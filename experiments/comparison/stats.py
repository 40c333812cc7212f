"""Means over seeds, with their intervals."""

import itertools
import math
import statistics
from collections.abc import Collection, Sequence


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
