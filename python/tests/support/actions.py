"""Finds an env's actions by their descriptions."""

import numpy as np

import domgym


def find(env: domgym.BrowserEnv, words: str) -> int:
    """The first valid action whose description starts with `words`."""
    valid = {int(action): env.describe(action) for action in np.flatnonzero(env.action_masks())}
    matches = [action for action, description in valid.items() if description.startswith(words)]
    assert matches, f"no {words!r} among {list(valid.values())}"
    return matches[0]


def act(env: domgym.BrowserEnv, words: str):
    """Take that action."""
    return env.step(find(env, words))
