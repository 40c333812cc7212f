"""Fits a model that says how much more an action reaches than the search's plain score expects of it.

That is the network's logit plus a weight for the bin of each of the search's counts. The network reads only
the action's own row: the search keeps a logit for as long as it has not come back to its page, and compares
it with those of other pages and moments.
"""

import copy
import itertools
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from .. import _native, layout
from .attempts import Attempt
from .network import Network
from .states import stack

WIDTH = 32

_MINIBATCH = 64
_NETWORK_RATE, _COUNTS_RATE = 1e-3, 1e-2
_MOST_EPOCHS = 30
_PATIENCE = 3
# These pull towards 0, where the plain score stands. Most actions are never tried, and some bins are rare.
_LOGIT_SHRINKAGE, _COUNTS_SHRINKAGE = 0.1, 0.01


class _Values(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.counts = nn.Parameter(torch.zeros(len(_native.COUNT_NAMES), _native.COUNT_BINS))
        for parameter in (*network.verbs.parameters(), *network.page_verbs.parameters()):
            nn.init.zeros_(parameter)
        for parameter in network.read_context.parameters():
            nn.init.zeros_(parameter).requires_grad_(False)

    def forward(self, attempts: Sequence[Attempt]) -> tuple[Tensor, Tensor]:
        """Poisson's deviance of each, and the penalty for straying from 0."""
        elements, page, history, mask = stack([one.state for one in attempts])
        logits = self.network(elements, page, history)[0]
        taken = logits.gather(1, torch.tensor([[one.action] for one in attempts]))[:, 0]
        weights = self.counts.gather(1, torch.tensor([list(one.counts) for one in attempts]).T).sum(0)
        expected, reward = torch.tensor([(one.expected, one.reward) for one in attempts]).T
        mean = expected * (taken + weights).exp()
        deviances = 2 * (torch.xlogy(reward, reward) - reward * mean.log() - reward + mean)
        spread = _LOGIT_SHRINKAGE * logits[mask].square().mean()
        return deviances, spread + _COUNTS_SHRINKAGE * self.counts.square().sum()


@dataclass(frozen=True)
class Fit:
    """A model, and the share of the plain scores' deviance on unseen attempts that it removes."""

    network: Network
    count_weights: dict[str, list[float]]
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
    """Poisson regression, which ends once `validation` gains no more. If it never does, all stays 0."""
    model = _Values(Network.seeded(seed, WIDTH, 0, layout.LATEST))
    random, first = np.random.default_rng(seed), _deviance(model, validation)
    rates = [(model.network.parameters(), _NETWORK_RATE), ([model.counts], _COUNTS_RATE)]
    optimizer = torch.optim.Adam([{"params": part, "lr": rate} for part, rate in rates])
    best, worse = _copy(model, 0.0), 0
    for _ in range(_MOST_EPOCHS if training and first else 0):
        batches = list(_batches([training[at] for at in random.permutation(len(training))]))
        for at in random.permutation(len(batches)):
            deviances, penalty = model(batches[at])
            optimizer.zero_grad()
            (deviances.mean() + penalty).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
        explained = 1 - _deviance(model, validation) / first
        best, worse = (_copy(model, explained), 0) if explained > best.explained else (best, worse + 1)
        if worse == _PATIENCE:
            break
    return best


def _copy(model: _Values, explained: float) -> Fit:
    weights = model.counts.detach().double().round(decimals=3).tolist()
    return Fit(copy.deepcopy(model.network), dict(zip(_native.COUNT_NAMES, weights, strict=True)), explained)


def _deviance(model: _Values, attempts: Sequence[Attempt]) -> float:
    with torch.inference_mode():
        return sum(float(model(batch)[0].sum()) for batch in _batches(attempts))


def _batches(attempts: Sequence[Attempt]) -> Iterator[list[Attempt]]:
    """Pages of like size go together, so that one large page does not pad all the others."""
    by_size = iter(sorted(attempts, key=lambda one: (one.state.rows // 12).bit_length()))
    while batch := list(itertools.islice(by_size, _MINIBATCH)):
        yield batch
