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

# The page layer ends with a group of columns for each word of the goal.
_FIRST_WORD = layout.columns("page", "word")[0]
_WORD_WIDTH = len(layout.columns("page", "word.0"))
_WORDS = len(layout.columns("page", "word")) // _WORD_WIDTH


class Network(nn.Module):
    """One token for the page and its history, and one for each element. In each layer they attend to one
    another and to the goal's words.

    The page's token gives the page-wide logits; each element's token gives those of its verbs. Rows
    of padding are hidden from attention, so trimming them changes no other output.
    """

    def __init__(self, width: int, layers: int = 1) -> None:
        super().__init__()
        self.width = width
        self.read_element = _perceptron(len(layout.ELEMENT_COLUMNS), width, width)
        context = _FIRST_WORD + layout.HISTORY_ROWS * len(layout.HISTORY_COLUMNS)
        self.read_context = _perceptron(context, width, width)
        self.read_word = nn.Linear(_WORD_WIDTH, width)
        self.word_places = nn.Parameter(0.1 * torch.randn(_WORDS, width))
        self.layers = nn.ModuleList(_Layer(width) for _ in range(layers))
        self.norm = nn.LayerNorm(width)
        self.page_verbs = _verb_head(width, layout.PAGE_VERBS)
        self.verbs = _verb_head(width, layout.VERBS)
        self.critic = _perceptron(2 * width, width, 1)

    def forward(self, elements: Tensor, page: Tensor, history: Tensor) -> tuple[Tensor, Tensor]:
        """Unmasked logits `[B, actions]` and values `[B]`, from `[B, N, E]`, `[B, P]` and `[B, H, C]`."""
        context = self.read_context(torch.cat([page[:, :_FIRST_WORD], history.flatten(1)], dim=1))[:, None]
        tokens = torch.cat([context, self.read_element(elements) + context], dim=1)
        present = torch.cat([torch.ones_like(page[:, :1]), elements[:, :, 0]], dim=1)

        goal = page[:, _FIRST_WORD:].reshape(-1, _WORDS, _WORD_WIDTH)
        if not torch.compiler.is_exporting():
            goal = goal[:, : int(goal[:, :, 0].any(0).sum())]
        words = self.read_word(goal) + self.word_places[: goal.shape[1]]
        hidden = ((1 - torch.cat([present, goal[:, :, 0]], dim=1)) * _NEVER)[:, None, None, :]
        for layer in self.layers:
            tokens = layer(tokens, words, hidden)
        tokens = self.norm(tokens)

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


class _Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key_and_value = nn.Linear(width, 2 * width)
        self.join = nn.Linear(width, width)
        self.mix = nn.Sequential(nn.LayerNorm(width), _perceptron(width, 2 * width, width))
        self.scale = 1 / math.sqrt(width // HEADS)

    def forward(self, tokens: Tensor, words: Tensor, hidden: Tensor) -> Tensor:
        normed = self.norm(tokens)
        query = self.query(normed).unflatten(2, (HEADS, -1)).transpose(1, 2)
        both = self.key_and_value(torch.cat([normed, words], dim=1)).unflatten(2, (2, HEADS, -1))
        key, value = both.permute(2, 0, 3, 1, 4).unbind(0)
        scores = (query * self.scale) @ key.transpose(2, 3) + hidden
        tokens = tokens + self.join((scores.softmax(dim=3) @ value).transpose(1, 2).flatten(2))
        mixed: Tensor = tokens + self.mix(tokens)
        return mixed


def _perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def _verb_head(width: int, verbs: tuple[str, ...]) -> nn.Linear:
    head = nn.Linear(width, len(verbs))
    # Tiny weights, so that no element is preferred before any reward has been seen.
    nn.init.normal_(head.weight, std=0.01 / math.sqrt(width))
    with torch.no_grad():
        head.bias.copy_(torch.tensor([0 if verb in _EVERYDAY_VERBS else _RARE_VERB_LOGIT for verb in verbs]))
    return head
