"""The user's bonus for exploring, which is added to a rollout's rewards where the network learns."""

import math
import numbers
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._definitions import Definition, call_with, find, name_of
from ..errors import UsageError
from ..layout import Layout
from .network import seeded
from .samples import Rollout


class Bonus:
    """One object sees the steps of all envs, env by env, however the envs were paced or placed."""

    def __init__(self, given: Any, layout: Layout, slots: int, seed: int) -> None:
        self._name, self._slots = name_of(given), slots
        with seeded(seed):
            self._pay = find(given)
            if isinstance(self._pay, type):
                definition = Definition.parse(given) if isinstance(given, str) else None
                self._pay = call_with(self._pay, definition, layout=layout, slots=slots)
        if not callable(self._pay):
            raise UsageError(
                f"the bonus {self._name} cannot be called", "give it __call__(observation, info)"
            )

    def add_to(self, rollouts: Sequence[Rollout], gae_lambda: float) -> float:
        """Correct the samples' advantages, and return the mean bonus of a step."""
        total, steps = 0.0, 0
        for rollout in rollouts:
            earned: defaultdict[int, float] = defaultdict(float)
            for step in rollout.transitions:
                elements = np.pad(step.state.elements, ((0, self._slots - step.state.rows), (0, 0)))
                observation = {"elements": elements, "page": step.state.page, "history": step.state.history}
                bonus = self._pay({name: layer.copy() for name, layer in observation.items()}, step.info)
                if not (isinstance(bonus, numbers.Real) and math.isfinite(bonus)):
                    raise UsageError(f"the bonus {self._name} returned {bonus!r}", "return a finite float")
                earned[id(step.sample)] += step.discount * float(bonus)
                total, steps = total + float(bonus), steps + 1
            # An advantage is linear in the rewards, so that of the bonus can be added afterwards.
            advantage = 0.0
            for sample in reversed(rollout.samples):
                later = 0.0 if sample.is_last else sample.discount * gae_lambda * advantage
                advantage = earned[id(sample)] + later
                sample.advantage += advantage
        return total / max(1, steps)

    def state_dict(self) -> Any:
        """What a checkpoint keeps of it, if it says."""
        return self._pay.state_dict() if hasattr(self._pay, "state_dict") else None

    def load_state_dict(self, saved: Any) -> None:
        if saved is not None and hasattr(self._pay, "load_state_dict"):
            self._pay.load_state_dict(saved)
