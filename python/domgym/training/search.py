"""Training inside the search: hunts give the attempts, and each round uses the last one's model."""

import hashlib
import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..envs import as_json
from ..errors import UsageError
from . import attempts, values
from .attempts import Attempt
from .export import export
from .run import MODEL_FILE

HUNT_STEPS = 1000
ATTEMPTS_FOLDER = "attempts"

# Of the apps, or with one app of its attempts, one in so many is kept for validation.
_VALIDATION = 4

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Summary:
    """What a run made. `explained` is the share of the deviance of unseen attempts that the model removes."""

    model: Path
    attempts: int
    explained: float
    logit_gap: float


def train(apps: Sequence[Mapping[str, Any]], out: Path, steps: int, seed: int) -> Summary:
    """Hunt for `steps` in all in the apps, each of which is the keywords of `domgym.explore`.

    A hunt whose attempts are in `out` is not made again.
    """
    if steps < len(apps):
        raise UsageError(f"steps is {steps}, but each of the {len(apps)} apps needs some")
    _require_same_call(out, as_json({"apps": list(apps), "steps": steps, "seed": seed}))
    rounds = math.ceil(steps / len(apps) / HUNT_STEPS)
    hunts: list[list[list[Attempt]]] = [[] for _ in apps]
    for number in range(rounds):
        model: dict[str, Path] = {}
        for index, app in enumerate(apps):
            if not (path := out / ATTEMPTS_FOLDER / f"app-{index}-round-{number}.npz").exists():
                _log.info("Round %d of %d, app %d of %d", number + 1, rounds, index + 1, len(apps))
                if number and not model:
                    model = {"model": fit([own[:number] for own in hunts], out, seed).model}
                budget = {"steps": steps // len(apps) // rounds, "seed": seed + number}
                attempts.save(attempts.hunt({**app, **budget, **model}), path)
            hunts[index].append(attempts.load(path))
    return fit(hunts, out, seed)


def _require_same_call(out: Path, call: str) -> None:
    """Only a digest is kept, since the settings may hold secrets."""
    path, digest = out / ATTEMPTS_FOLDER / "call.sha256", hashlib.sha256(call.encode()).hexdigest()
    if any(path.parent.glob("*.npz")) and path.exists() and path.read_text() != digest:
        raise UsageError(
            f"the hunts in {out} were made with other URLs or options",
            "repeat the first call with --resume, or give another --out",
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(digest)


def fit(hunts: Sequence[Sequence[Sequence[Attempt]]], out: Path, seed: int) -> Summary:
    """Fit a model to each app's hunts, and export it."""
    by_app = [[one for hunt in own for one in values.balanced(hunt)] for own in hunts]
    # Other apps are the fair test of a model that is meant for any.
    parts = by_app if len(by_app) >= _VALIDATION else [[one] for app in by_app for one in app]
    training, validation = (
        [one for at, part in enumerate(parts, 1) if (at % _VALIDATION == 0) == is_kept for one in part]
        for is_kept in (False, True)
    )
    fitted = values.fit(training, validation, seed)
    count = len(training) + len(validation)
    _log.info("From %d attempts, the model explains %.1f%% of the error", count, 100 * fitted.explained)
    states = [one.state for one in validation[:16]]
    gap = export(fitted.network, out / MODEL_FILE, states, fitted.count_weights)
    return Summary(out / MODEL_FILE, count, fitted.explained, gap)
