"""The policy and its critic: one small network that scores each element, whatever their order."""

import math

import torch
from torch import Tensor, nn

from .. import layout

HEADS = 4

# Most progress on most pages comes from these verbs, so an untrained policy favours them. The rest
# start this much lower, as a bias that training is free to change.
_EVERYDAY_VERBS = frozenset({"click", "type", "enter", "select", "pick"})
_RARE_VERB_LOGIT = -1.5

# Finite, so that a forbidden action adds 0 and not NaN to the entropy.
_NEVER = -1e9


class Network(nn.Module):
    """One token for the page and its history, one for each element, and one layer of attention.

    The page's token gives the page-wide logits; each element's token gives those of its verbs. Rows
    of padding are hidden from attention, so trimming them changes no other output.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.read_element = _perceptron(len(layout.ELEMENT_COLUMNS), width, width)
        context = len(layout.PAGE_COLUMNS) + layout.HISTORY_ROWS * len(layout.HISTORY_COLUMNS)
        self.read_context = _perceptron(context, width, width)
        self.attention = _Attention(width)
        self.mix = nn.Sequential(nn.LayerNorm(width), _perceptron(width, 2 * width, width))
        self.norm = nn.LayerNorm(width)
        self.page_verbs = _verb_head(width, layout.PAGE_VERBS)
        self.verbs = _verb_head(width, layout.VERBS)
        self.critic = _perceptron(2 * width, width, 1)

    def forward(self, elements: Tensor, page: Tensor, history: Tensor) -> tuple[Tensor, Tensor]:
        """Unmasked logits `[B, actions]` and values `[B]`, from `[B, N, E]`, `[B, P]` and `[B, H, C]`."""
        context = self.read_context(torch.cat([page, history.flatten(1)], dim=1)).unsqueeze(1)
        tokens = torch.cat([context, self.read_element(elements) + context], dim=1)
        present = torch.cat([torch.ones_like(page[:, :1]), elements[:, :, 0]], dim=1)

        tokens = tokens + self.attention(tokens, present)
        tokens = self.norm(tokens + self.mix(tokens))

        logits = torch.cat([self.page_verbs(tokens[:, 0]), self.verbs(tokens[:, 1:]).flatten(1)], dim=1)
        mean = (tokens * present.unsqueeze(2)).sum(1) / present.sum(1, keepdim=True)
        return logits, self.critic(torch.cat([tokens[:, 0], mean], dim=1)).squeeze(1)

    def on_padded(self, elements: Tensor, page: Tensor, history: Tensor) -> tuple[Tensor, Tensor]:
        """As `forward`, with no work spent on rows that the whole batch leaves empty.

        The logits keep the width of the action space, and those of empty slots are as good as masked.
        """
        present = elements[:, :, 0] != 0
        rows = max(1, int(present.sum(1).max()))
        logits, value = self(elements[:, :rows], page, history)
        logits = nn.functional.pad(logits, (0, (elements.shape[1] - rows) * len(layout.VERBS)))
        empty = nn.functional.pad(
            ~present.repeat_interleave(len(layout.VERBS), 1), (len(layout.PAGE_VERBS), 0)
        )
        return logits.masked_fill(empty, _NEVER), value


def masked_log_probabilities(logits: Tensor, mask: Tensor) -> Tensor:
    """The policy's distribution: all probability lies on the actions that the boolean `mask` allows."""
    return logits.masked_fill(~mask, _NEVER).log_softmax(dim=-1)


class _Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.join = nn.Linear(width, width)
        self.scale = 1 / math.sqrt(width // HEADS)

    def forward(self, tokens: Tensor, present: Tensor) -> Tensor:
        projected = self.project(self.norm(tokens)).unflatten(2, (3, HEADS, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4).unbind(0)
        scores = (query * self.scale) @ key.transpose(2, 3) + ((1 - present) * _NEVER)[:, None, None, :]
        joined: Tensor = self.join((scores.softmax(dim=3) @ value).transpose(1, 2).flatten(2))
        return joined


def _perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def _verb_head(width: int, verbs: tuple[str, ...]) -> nn.Linear:
    head = nn.Linear(width, len(verbs))
    # Tiny weights, so that no element is preferred before any reward has been seen.
    nn.init.normal_(head.weight, std=0.01 / math.sqrt(width))
    with torch.no_grad():
        head.bias.copy_(torch.tensor([0 if verb in _EVERYDAY_VERBS else _RARE_VERB_LOGIT for verb in verbs]))
    return head
