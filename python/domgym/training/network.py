"""The policy and its critic: one small network that scores each element, whatever their order."""

import contextlib
import math
from collections.abc import Iterator
from typing import Self

import torch
from torch import Tensor, nn

from ..layout import HISTORY_ROWS, Layout, get

HEADS = 4

_FIRST_LAYOUT = get(1)

# Most progress on most pages comes from these verbs, so an untrained policy favours them. The rest
# start this much lower, as a bias that training is free to change.
_EVERYDAY_VERBS = frozenset({"click", "type", "enter", "select", "pick"})
_RARE_VERB_LOGIT = -1.5
# These have dozens of arguments each, and few pages need them.
_RAREST_VERBS = frozenset({"copy", "press", "point", "draw", "shortcut"})
_RAREST_VERB_LOGIT = -3.5

# Finite, so that a forbidden action adds 0 and not NaN to the entropy.
_NEVER = -1e9

# A word is read together with those this near.
_WORD_REACH = 2


class Network(nn.Module):
    """One token for the page and its history, and one for each element. In each layer they attend to one
    another and to the goal's words.

    The page's token gives the page-wide logits; each element's token gives those of its verbs. Rows
    of padding are hidden from attention, so trimming them changes no other output.
    """

    state_size = 0

    def __init__(self, width: int, layers: int = 1, layout: Layout = _FIRST_LAYOUT) -> None:
        super().__init__()
        self.layout, self.width = layout, width
        # The page layer ends with a group of columns for each word of the goal.
        group = layout.page_columns[-1].partition(".")[0]
        self.first_word = layout.columns("page", group)[0]
        self.word_width = len(layout.columns("page", f"{group}.0"))
        self.word_count = len(layout.columns("page", group)) // self.word_width
        self.read_element = _perceptron(len(layout.element_columns), width, width)
        context = self.first_word + HISTORY_ROWS * len(layout.history_columns)
        self.read_context = _perceptron(context, width, width)
        self.read_word = nn.Linear(self.word_width, width)
        self.word_places = nn.Parameter(0.1 * torch.randn(self.word_count, width))
        self.layers = nn.ModuleList(_Layer(width) for _ in range(layers))
        self.norm = nn.LayerNorm(width)
        self.page_verbs = _verb_head(width, self.layout.page_verbs)
        self.verbs = _verb_head(width, self.layout.verbs)
        self.critic = _perceptron(2 * width, width, 1)
        self.anchor_columns = [
            at for at, name in enumerate(layout.element_columns) if name.endswith("anchor")
        ]
        if self.anchor_columns:
            self.pending_column = layout.element_columns.index("awaits_argument")
            self.phrases = nn.Linear((2 * _WORD_REACH + 1) * self.word_width, width)
            self.anchors = nn.Linear(len(self.anchor_columns) * width, width, bias=False)
            self.subject = nn.Linear(width, width, bias=False)

    @classmethod
    def seeded(cls, seed: int, width: int, layers: int, layout: Layout) -> Self:
        """An untrained network. PyTorch's own random stream is left as it was."""
        with seeded(seed):
            return cls(width, layers, layout)

    def forward(self, elements: Tensor, page: Tensor, history: Tensor) -> tuple[Tensor, Tensor]:
        """Unmasked logits `[B, actions]` and values `[B]`, from `[B, N, E]`, `[B, P]` and `[B, H, C]`."""
        context = self.read_context(torch.cat([page[:, : self.first_word], history.flatten(1)], dim=1))[
            :, None
        ]
        present = torch.cat([torch.ones_like(page[:, :1]), elements[:, :, 0]], dim=1)

        goal = page[:, self.first_word :].reshape(-1, self.word_count, self.word_width)
        if not torch.compiler.is_exporting():
            goal = goal[:, : max(1, int(goal[:, :, 0].any(0).sum()))]
        words = self.read_word(goal) + self.word_places[: goal.shape[1]]
        if self.anchor_columns:
            rows, words = self._read_anchored(elements, context, goal, words)
        else:
            rows = self.read_element(elements) + context
        tokens = torch.cat([context, rows], dim=1)
        hidden = ((1 - torch.cat([present, goal[:, :, 0]], dim=1)) * _NEVER)[:, None, None, :]
        for layer in self.layers:
            tokens = layer(tokens, words, hidden)
        tokens = self.norm(tokens)

        logits = torch.cat([self.page_verbs(tokens[:, 0]), self.verbs(tokens[:, 1:]).flatten(1)], dim=1)
        mean = (tokens * present.unsqueeze(2)).sum(1) / present.sum(1, keepdim=True)
        return logits, self.critic(torch.cat([tokens[:, 0], mean], dim=1)).squeeze(1)

    def _read_anchored(
        self, elements: Tensor, context: Tensor, goal: Tensor, words: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Rows that know the phrase of the goal which speaks of them, and arguments that know their field."""
        count = goal.shape[1]
        padded = nn.functional.pad(goal, (0, 0, _WORD_REACH, _WORD_REACH))
        windows = torch.cat([padded[:, shift : shift + count] for shift in range(2 * _WORD_REACH + 1)], dim=2)
        words = words + self.phrases(windows).relu()
        places = elements[:, :, self.anchor_columns].flatten(1)[:, :, None] * self.word_count
        pointers = (1 - (places - torch.arange(1, count + 1, device=goal.device)).abs()).relu()
        anchored = (pointers @ words).reshape(elements.shape[0], elements.shape[1], -1)
        first, _, second = self.read_element.children()
        hidden = first(elements) + self.anchors(anchored)
        subject = self.subject(hidden[:, :1].relu()) * elements[:, :1, self.pending_column, None]
        return second((hidden + subject).relu()) + context, words

    def on_padded(self, elements: Tensor, page: Tensor, history: Tensor) -> tuple[Tensor, Tensor]:
        """As `forward`, with no work spent on rows that the whole batch leaves empty.

        The logits keep the width of the action space, and those of empty slots are as good as masked.
        """
        present = elements[:, :, 0] != 0
        rows = max(1, int(present.sum(1).max()))
        logits, value = self(elements[:, :rows], page, history)
        logits = nn.functional.pad(logits, (0, (elements.shape[1] - rows) * len(self.layout.verbs)))
        empty = nn.functional.pad(
            ~present.repeat_interleave(len(self.layout.verbs), 1), (len(self.layout.page_verbs), 0)
        )
        return logits.masked_fill(empty, _NEVER), value


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Within it, PyTorch draws from `seed`."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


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
        head.bias.copy_(torch.tensor([_first_logit(verb) for verb in verbs]))
    return head


def _first_logit(verb: str) -> float:
    if verb in _EVERYDAY_VERBS:
        return 0.0
    return _RAREST_VERB_LOGIT if verb in _RAREST_VERBS else _RARE_VERB_LOGIT
