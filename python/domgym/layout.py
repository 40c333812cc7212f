"""The names of the observation's columns and of the verbs, and how actions are numbered.

Each env has a `Layout`, as `env.unwrapped.layout`. This module's own constants and functions are those of
layout 1, which the envs that end in `-v0` have.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Final, TypeAlias

from numpy.typing import NDArray

from . import _native
from .errors import UsageError

Observation: TypeAlias = dict[str, NDArray[Any]]
"""The `float32` arrays `elements`, `page` and `history`, and on request the `uint8` array `screenshot`."""

HISTORY_ROWS: Final = _native.HISTORY_ROWS
"""How many actions `history` holds, latest first."""


@dataclass(frozen=True)
class Layout:
    """Lists of column names and verbs. Get one from an env, or from `get`.

    Attributes:
        version: Names it. A model carries the version that it was trained on.
        element_columns: The columns of `elements`. The first is `present`, and rows that have it come first.
        page_columns: The entries of `page`.
        history_columns: The columns of `history`.
        page_verbs: The page-wide actions, with which the action space starts.
        verbs: The actions of each slot, which follow slot by slot.
        groups: What the setting `without` can leave out: by name and then by layer, the columns' indices.
    """

    version: int
    element_columns: tuple[str, ...] = field(repr=False, compare=False)
    page_columns: tuple[str, ...] = field(repr=False, compare=False)
    history_columns: tuple[str, ...] = field(repr=False, compare=False)
    page_verbs: tuple[str, ...] = field(repr=False, compare=False)
    verbs: tuple[str, ...] = field(repr=False, compare=False)
    groups: Mapping[str, Mapping[str, list[int]]] = field(repr=False, compare=False)

    def columns(self, layer: str, prefix: str) -> list[int]:
        """The indices of the columns of `layer` that are called `prefix`, or `prefix.` and something.

        >>> get(2).columns("elements", "present")
        [0]
        >>> [PAGE_COLUMNS[index] for index in columns("page", "scroll")]
        ['scroll.top', 'scroll.shown']
        """
        layers = {
            "elements": self.element_columns,
            "page": self.page_columns,
            "history": self.history_columns,
        }
        if layer not in layers:
            raise UsageError(f"there is no layer {layer!r}", f"the layers are {', '.join(layers)}")
        found = [index for index, name in enumerate(layers[layer]) if f"{name}.".startswith(f"{prefix}.")]
        if not found:
            groups = dict.fromkeys(name.partition(".")[0] for name in layers[layer])
            raise UsageError(f"{layer} has no column {prefix!r}", f"its names start with {', '.join(groups)}")
        return found

    def shapes(self, slots: int) -> dict[str, tuple[int, ...]]:
        """The shape of each array of an observation with this many slots."""
        return {
            "elements": (slots, len(self.element_columns)),
            "page": (len(self.page_columns),),
            "history": (HISTORY_ROWS, len(self.history_columns)),
        }

    def action_count(self, slots: int) -> int:
        """The size of the action space with this many slots."""
        return len(self.page_verbs) + slots * len(self.verbs)

    def action_index(self, verb: str, slot: int | None = None) -> int:
        """The number of an action: a page-wide verb alone, or a verb and the slot that it acts on.

        >>> action_index("wait")
        0
        >>> get(2).action_index("click", slot=0) == len(get(2).page_verbs)
        True
        """
        if slot is None and verb in self.page_verbs:
            return self.page_verbs.index(verb)
        if slot is not None and slot >= 0 and verb in self.verbs:
            return self.action_count(slot) + self.verbs.index(verb)
        raise UsageError(
            f"there is no action {verb!r} " + ("without a slot" if slot is None else f"on slot {slot}"),
            f"without a slot: {', '.join(self.page_verbs)}; with one: {', '.join(self.verbs)}",
        )


def _read_layouts() -> Iterator[Layout]:
    for version, elements, page, history, page_verbs, verbs, groups in _native.LAYOUTS:
        named = {
            name: dict(zip(("elements", "page", "history"), it, strict=True)) for name, it in groups.items()
        }
        yield Layout(
            version, tuple(elements), tuple(page), tuple(history), tuple(page_verbs), tuple(verbs), named
        )


_LAYOUTS: Final = {layout.version: layout for layout in _read_layouts()}


def get(version: int) -> Layout:
    """The layout with this version."""
    if isinstance(version, int) and version in _LAYOUTS:
        return _LAYOUTS[version]
    raise UsageError(f"layout is {version!r}, but must be 1 to {LATEST.version}")


def with_element_columns(count: int) -> Layout:
    """The layout of an `elements` array with this many columns."""
    for layout in _LAYOUTS.values():
        if len(layout.element_columns) == count:
            return layout
    raise UsageError(f"no layout has {count} columns in `elements`")


LATEST: Final = _LAYOUTS[max(_LAYOUTS)]
"""The layout that the commands use unless told otherwise."""

_FIRST: Final = _LAYOUTS[1]
VERSION: Final = _FIRST.version
ELEMENT_COLUMNS: Final = _FIRST.element_columns
PAGE_COLUMNS: Final = _FIRST.page_columns
HISTORY_COLUMNS: Final = _FIRST.history_columns
PAGE_VERBS: Final = _FIRST.page_verbs
VERBS: Final = _FIRST.verbs
columns: Final = _FIRST.columns
action_count: Final = _FIRST.action_count
action_index: Final = _FIRST.action_index
