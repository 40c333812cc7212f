"""Fits a network whose logits say how much more an action reaches than the search expects of it."""

import copy
import itertools
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from .. import layout
from .attempts import Attempt
from .checkpoint import Learner
from .network import Network
from .states import stack

WIDTH = 32

_MINIBATCH = 64
_LEARNING_RATE = 1e-3
_MOST_EPOCHS = 30
_PATIENCE = 3
# Pulls every logit towards 0, where the search's own score stands. Most actions are never tried.
_SHRINKAGE = 0.1


@dataclass(frozen=True)
class Fit:
    """A network, and the share of the search's own error on unseen attempts that it removes."""

    network: Network
    explained: float


def balanced(hunt: Sequence[Attempt]) -> list[Attempt]:
    """With rewards whose mean is 1, since a large app pays many times what a small one does."""
    if not any(one.reward for one in hunt):
        return []
    reward, expected = (
        statistics.fmean(getattr(one, name) for one in hunt) for name in ("reward", "expected")
    )
    return [replace(one, reward=one.reward / reward, expected=one.expected / expected) for one in hunt]


def fit(training: Sequence[Attempt], validation: Sequence[Attempt], seed: int) -> Fit:
    """Poisson regression, which ends once `validation` gains no more. If it never does, the logits stay 0."""
    learner, random = Learner.new(layout.LATEST.version, WIDTH, 1, seed), np.random.default_rng(seed)
    network = learner.network
    for parameter in (*network.verbs.parameters(), *network.page_verbs.parameters()):
        torch.nn.init.zeros_(parameter)
    learner.set_learning_rate(_LEARNING_RATE)
    first = deviance(network, validation)
    best, worse = Fit(copy.deepcopy(network), 0.0), 0
    for _ in range(_MOST_EPOCHS if training and first else 0):
        batches = list(_batches([training[at] for at in random.permutation(len(training))]))
        for at in random.permutation(len(batches)):
            deviances, spread = _errors(network, batches[at])
            learner.gradient_step(deviances.mean() + _SHRINKAGE * spread, max_grad_norm=1)
        explained = 1 - deviance(network, validation) / first
        best, worse = (
            (Fit(copy.deepcopy(network), explained), 0) if explained > best.explained else (best, worse + 1)
        )
        if worse == _PATIENCE:
            break
    return best


def deviance(network: Network, attempts: Sequence[Attempt]) -> float:
    """Poisson's, in all."""
    with torch.inference_mode():
        return sum(float(_errors(network, batch)[0].sum()) for batch in _batches(attempts))


def _batches(attempts: Sequence[Attempt]) -> Iterator[list[Attempt]]:
    """Pages of like size go together, so that one large page does not pad all the others."""
    by_size = iter(sorted(attempts, key=lambda one: (one.state.rows // 12).bit_length()))
    while batch := list(itertools.islice(by_size, _MINIBATCH)):
        yield batch


def _errors(network: Network, attempts: Sequence[Attempt]) -> tuple[Tensor, Tensor]:
    """The deviance of each, and the mean square of the allowed actions' logits."""
    elements, page, history, mask = stack([one.state for one in attempts])
    logits = network(elements, page, history)[0]
    taken = logits.gather(1, torch.tensor([[one.action] for one in attempts]))[:, 0]
    expected, reward = torch.tensor([(one.expected, one.reward) for one in attempts]).T
    mean = expected * taken.exp()
    deviances = 2 * (torch.xlogy(reward, reward) - reward * mean.log() - reward + mean)
    return deviances, logits[mask].square().mean()
