"""Arranging episodes and turns so that neither favours a contender, whatever its speed or width."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from .messages import Problem

Item = TypeVar("Item")


def balanced(items: Sequence[Item], length: Callable[[Item], int]) -> list[Item]:
    """Order `items` so that the mean length of every prefix is near that of them all.

    Short episodes have more resets for each step, and a slow contender only gets through the first few.
    """
    mean = sum(map(length, items)) / len(items)
    left, ordered, excess = list(items), [], 0.0
    while left:
        misses = [abs(excess + length(item) - mean) for item in left]
        ordered.append(left.pop(misses.index(min(misses))))
        excess += length(ordered[-1]) - mean
    return ordered


def batches(problems: Iterable[Problem], size: int) -> Iterator[list[Problem]]:
    """Groups of `size` problems of one length, which a vector env begins and ends together."""
    waiting: defaultdict[int, list[Problem]] = defaultdict(list)
    for problem in problems:
        length = len(problem.moves)
        waiting[length].append(problem)
        if len(waiting[length]) == size:
            yield waiting.pop(length)


def alternate(items: Iterable[Item], number: int) -> list[Item]:
    """`items` forwards and backwards in turn, so that a drift in the machine's speed favours no one."""
    return list(items)[:: -1 if number % 2 else 1]
