"""Observations without their padding, which would be most of the memory and the arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .. import layout


@dataclass(frozen=True, slots=True)
class State:
    """An observation and its mask, cut to the slots in use. Actions keep their numbers."""

    elements: NDArray[np.float32]
    page: NDArray[np.float32]
    history: NDArray[np.float32]
    mask: NDArray[np.bool_]

    @classmethod
    def of(cls, observation: layout.Observation, mask: NDArray[np.int8]) -> Self:
        """Trim an observation, to no fewer than the one row that the network needs."""
        elements = observation["elements"]
        rows = max(1, int(np.count_nonzero(elements[:, 0])))
        valid = mask[: layout.with_element_columns(elements.shape[1]).action_count(rows)].astype(np.bool_)
        return cls(elements[:rows].copy(), observation["page"].copy(), observation["history"].copy(), valid)

    @property
    def rows(self) -> int:
        """How many slots it holds."""
        return len(self.elements)


class Batch(NamedTuple):
    """States side by side, padded to the largest of them."""

    elements: Tensor
    page: Tensor
    history: Tensor
    mask: Tensor


def stack(states: Sequence[State]) -> Batch:
    largest = max(states, key=lambda state: state.rows)
    elements = np.zeros((len(states), *largest.elements.shape), np.float32)
    mask = np.zeros((len(states), len(largest.mask)), np.bool_)
    for index, state in enumerate(states):
        elements[index, : state.rows] = state.elements
        mask[index, : len(state.mask)] = state.mask
    page = np.array([state.page for state in states])
    history = np.array([state.history for state in states])
    return Batch(*(torch.from_numpy(array) for array in (elements, page, history, mask)))
