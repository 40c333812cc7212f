"""Shuffling the hashes of words."""

import numpy as np
import pytest

from domgym import layout
from domgym.training.scrambling import Scrambler
from domgym.training.states import State


@pytest.mark.parametrize(("version", "word"), [(1, "word.{}.text"), (2, "term.{}.hash")])
def test_only_hashes_move_and_alike_in_every_word(version, word):
    names = layout.get(version)
    rows, page = np.arange(len(names.element_columns))[None], np.arange(len(names.page_columns))
    state, scramble, random = State(rows, page, None, None), Scrambler(names), np.random.default_rng(0)
    scramble.begin(1, random)
    shuffled = scramble(state)
    moved = {names.element_columns[at].rstrip("0123456789") for at in rows[shuffled.elements != rows]}
    assert moved == {"name.", "goal.lead.", "goal.trail."}
    first, second = (shuffled.page[names.columns("page", word.format(at))] for at in (0, 1))
    assert list(first) != sorted(first) == names.columns("page", word.format(0))
    assert len(set(second - first)) == 1

    scramble.begin(0, random)
    assert scramble(state) is state
