"""Python's values as JSON."""

import os
from collections.abc import Mapping

import numpy as np


def plain(value: object) -> object:
    """For the `default` of `json.dumps`."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(type(value))
