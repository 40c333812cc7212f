"""The names of the observation's columns and of the verbs, and how actions are numbered."""

from typing import Any, Final, TypeAlias

from numpy.typing import NDArray

from . import _native
from .errors import UsageError

Observation: TypeAlias = dict[str, NDArray[Any]]
"""The `float32` arrays `elements`, `page` and `history`, and on request the `uint8` array `screenshot`."""

VERSION: Final = _native.LAYOUT_VERSION
"""Names this layout. A model carries the version that it was trained on."""

ELEMENT_COLUMNS: Final = tuple(_native.ELEMENT_COLUMNS)
"""The columns of `elements`. The first is `present`, and rows that have it come first."""

PAGE_COLUMNS: Final = tuple(_native.PAGE_COLUMNS)
"""The entries of `page`."""

HISTORY_COLUMNS: Final = tuple(_native.HISTORY_COLUMNS)
"""The columns of `history`."""

HISTORY_ROWS: Final = _native.HISTORY_ROWS
"""How many actions `history` holds, latest first."""

PAGE_VERBS: Final = tuple(_native.PAGE_VERBS)
"""The page-wide actions, with which the action space starts."""

VERBS: Final = tuple(_native.VERBS)
"""The actions of each slot, which follow slot by slot."""


def columns(layer: str, prefix: str) -> list[int]:
    """The indices of the columns of `layer` that are called `prefix`, or `prefix.` and something.

    >>> columns("elements", "present")
    [0]
    >>> [PAGE_COLUMNS[index] for index in columns("page", "scroll")]
    ['scroll.top', 'scroll.shown']
    """
    layers = {"elements": ELEMENT_COLUMNS, "page": PAGE_COLUMNS, "history": HISTORY_COLUMNS}
    if layer not in layers:
        raise UsageError(f"there is no layer {layer!r}", f"the layers are {', '.join(layers)}")
    found = [index for index, name in enumerate(layers[layer]) if f"{name}.".startswith(f"{prefix}.")]
    if not found:
        groups = dict.fromkeys(name.partition(".")[0] for name in layers[layer])
        raise UsageError(f"{layer} has no column {prefix!r}", f"its names start with {', '.join(groups)}")
    return found


def action_count(slots: int) -> int:
    """The size of the action space with this many slots."""
    return len(PAGE_VERBS) + slots * len(VERBS)


def action_index(verb: str, slot: int | None = None) -> int:
    """The number of an action: a page-wide verb alone, or a verb and the slot that it acts on.

    >>> action_index("wait")
    0
    >>> action_index("click", slot=0) == len(PAGE_VERBS)
    True
    """
    if slot is None and verb in PAGE_VERBS:
        return PAGE_VERBS.index(verb)
    if slot is not None and slot >= 0 and verb in VERBS:
        return action_count(slot) + VERBS.index(verb)
    raise UsageError(
        f"there is no action {verb!r} " + ("without a slot" if slot is None else f"on slot {slot}"),
        f"without a slot: {', '.join(PAGE_VERBS)}; with one: {', '.join(VERBS)}",
    )
