"""95% confidence intervals."""

import math
import statistics
from collections.abc import Sequence

_Z = 1.96
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262)
"""Student's two-sided points, from one degree of freedom on."""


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
