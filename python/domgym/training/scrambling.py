"""Hides which words a page and its goal have, so that the policy leans on their meanings and relations.

A word's hash identifies it on the pages that were trained on, and misleads on all others.
"""

import dataclasses
import re
from collections.abc import Iterable

import numpy as np

from ..layout import Layout
from .samples import Sample
from .states import State

_HASH_COLUMN = re.compile(r"(name|goal|goal\.lead|goal\.trail|term\.\d+\.hash|word\.\d+\.text)\.(\d+)")


class Scrambler:
    """As if each episode had another hash function. Within one, equal words still have equal hashes."""

    def __init__(self, layout: Layout) -> None:
        self._widths = len(layout.element_columns), len(layout.page_columns)
        self._groups = _hash_groups(layout.element_columns), _hash_groups(layout.page_columns)
        self._orders: list[np.ndarray] = []

    def begin(self, chance: float, random: np.random.Generator) -> None:
        """Start an episode, which is scrambled with this `chance`."""
        self._orders = []
        if not chance or random.random() >= chance:
            return
        self._orders = [np.arange(width) for width in self._widths]
        shuffles: dict[int, np.ndarray] = {}
        for order, groups in zip(self._orders, self._groups, strict=True):
            for columns in groups:
                order[columns] = columns[shuffles.setdefault(len(columns), random.permutation(len(columns)))]

    def __call__(self, state: State) -> State:
        if not self._orders:
            return state
        elements, page = self._orders
        return dataclasses.replace(state, elements=state.elements[:, elements], page=state.page[page])

    def apply_to(self, samples: Iterable[Sample], chance: float, random: np.random.Generator) -> list[Sample]:
        """Steps to imitate, each as if from an episode of its own."""
        scrambled = []
        for sample in samples:
            self.begin(chance, random)
            scrambled.append(Sample(self(sample.state), sample.action))
        return scrambled


def _hash_groups(names: tuple[str, ...]) -> list[np.ndarray]:
    groups: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        if match := _HASH_COLUMN.fullmatch(name):
            groups.setdefault(match[1], []).append(index)
    return [np.array(columns) for columns in groups.values()]
