"""Carries a network over to another layout, by the names of the columns and verbs that both have."""

from collections.abc import Sequence

from ..layout import HISTORY_ROWS, Layout
from .network import Network


def transfer(old: Network, layout: Layout) -> Network:
    """A network for `layout` that starts from what `old` knows. New columns weigh nothing at first."""
    if layout == old.layout:
        return old
    new = Network.seeded(0, old.width, len(old.layers), layout)
    known, weights = old.state_dict(), new.state_dict()
    for name, weight in weights.items():
        if name.startswith(("anchors.", "subject.")):
            weight.zero_()
        elif name in known and known[name].shape == weight.shape:
            weight.copy_(known[name])

    def carry(name: str, axis: int, old_names: Sequence[str], new_names: Sequence[str]) -> None:
        source, target = known[name].movedim(axis, 0), weights[name].movedim(axis, 0)
        for index, column in enumerate(new_names):
            if column in old_names:
                target[index] = source[old_names.index(column)]
            elif axis == 1:
                target[index] = 0

    carry("read_element.0.weight", 1, old.layout.element_columns, layout.element_columns)
    carry("read_context.0.weight", 1, _context_columns(old), _context_columns(new))
    for part in ("weight", "bias"):
        carry(f"verbs.{part}", 0, old.layout.verbs, layout.verbs)
        carry(f"page_verbs.{part}", 0, old.layout.page_verbs, layout.page_verbs)
    return new


def _context_columns(network: Network) -> list[str]:
    history = (f"{row} {name}" for row in range(HISTORY_ROWS) for name in network.layout.history_columns)
    return [*network.layout.page_columns[: network.first_word], *history]
