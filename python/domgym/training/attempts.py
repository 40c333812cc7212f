"""The attempts of a hunt: each untried action that it took, and what that reached."""

import json
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import _native, layout
from ..envs import as_json
from ..errors import AppError, UsageError
from .states import State

_FORMAT = 1
# No finding is looked at.
_FIXED = {"policy": "hybrid", "search": True, "confirm_time": "1ms", "workers": 1}


@dataclass(frozen=True, slots=True)
class Attempt:
    """An action, the reward that the search expected of it with no model, and the reward that came.

    `counts` has the bin of each of the search's counts.
    """

    state: State
    action: int
    counts: bytes
    expected: float
    reward: float


def hunt(settings: Mapping[str, Any]) -> list[Attempt]:
    """Explore as `domgym.explore(**settings)` does, with the hybrid in the latest layout."""
    with tempfile.TemporaryDirectory() as out:
        keywords = {**settings, **_FIXED, "layout": layout.LATEST.version, "out": out}
        report, samples = _native.sample_hunt(as_json(keywords))
    if cause := json.loads(report)["unexplored"]:
        raise AppError(f"a hunt saw too little to learn from ({cause})", "`domgym explore` says more")
    return [Attempt(State.of(*sample[:2]), *sample[2:]) for sample in samples]


def save(attempts: Sequence[Attempt], path: Path) -> None:
    """Write the whole file, or none."""
    arrays: dict[str, Any] = {"format": _FORMAT, "layout": layout.LATEST.version}
    arrays["outcomes"] = np.array([(one.action, one.expected, one.reward) for one in attempts])
    arrays["counts"] = np.array([list(one.counts) for one in attempts], np.uint8)
    for index, one in enumerate(attempts):
        arrays |= {f"{name}-{index}": getattr(one.state, name) for name in State.__match_args__}
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(draft := path.with_suffix(".part.npz"), **arrays)
    draft.replace(path)


def load(path: Path) -> list[Attempt]:
    """What `save` wrote."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            if (arrays["format"], arrays["layout"]) != (_FORMAT, layout.LATEST.version):
                raise UsageError(
                    f"{path} has another format or layout", "start a new run, with another --out"
                )
            outcomes = zip(arrays["outcomes"].tolist(), map(bytes, arrays["counts"]), strict=True)
            return [
                Attempt(
                    State(*(arrays[f"{name}-{index}"] for name in State.__match_args__)),
                    int(action),
                    counts,
                    *rest,
                )
                for index, ((action, *rest), counts) in enumerate(outcomes)
            ]
    except (KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise UsageError(f"{path} is damaged", "delete it, and that hunt is made again") from error
