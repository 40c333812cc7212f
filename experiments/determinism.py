"""Do replays of one seed and action list give identical observations? `python -m experiments.determinism`

For each MiniWoB++ task and static corpus app, a random walk fixes the actions. They are then played again
and again, and all that the env returns is compared with the first time, bit for bit.
"""

import argparse
import contextlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import domgym
from domgym import layout

from .corpus import APPS, CorpusError, env_settings, running
from .corpus.settings import LOOPBACK_ONLY

STATIC_APPS = [app.name for app in APPS.values() if not app.has_server]
START_TIME = "2030-01-31T09:00:00Z"
OTHER_EPISODE_EVERY = 10
"""Before so many-th replays another seed is played, which must leave nothing behind."""
NEW_BROWSER_EVERY = 50

# By the layer and its width, which differs from layout to layout.
_COLUMNS = {
    (layer, len(names)): names
    for own in map(layout.get, range(1, layout.LATEST.version + 1))
    for layer, names in zip(
        own.shapes(1), (own.element_columns, own.page_columns, own.history_columns), strict=True
    )
}

Moment = dict[str, Any]
"""All that one reset or step gave, and the readable twin after it."""


@dataclass
class Verdict:
    """How the replays of one walk went."""

    actions: list[int]
    replays: int
    differences: list[str] = field(default_factory=list)
    """The first difference of each replay that had one."""


def judge(env: domgym.BrowserEnv, seed: int, steps: int, replays: int) -> Verdict:
    """Walk at random for `steps`, through resets if episodes end, and replay that."""
    actions, first = _walk(env, seed, steps)
    verdict = Verdict(actions, replays)
    for replay in range(1, replays + 1):
        if replay % OTHER_EPISODE_EVERY == 2:
            _walk(env, seed + replay, steps)
        if replay % NEW_BROWSER_EVERY == 0:
            env.close()
        for (label, expected), (_, actual) in zip(first, _play(env, seed, iter(actions)), strict=True):
            if found := difference(expected, actual):
                # A time limit that passed is the usual cause on a busy machine.
                warnings = [*expected["view"]["page"]["warnings"], *actual["view"]["page"]["warnings"]]
                verdict.differences.append("; ".join([f"replay {replay}, after {label}: {found}", *warnings]))
                break
    return verdict


def main(words: Sequence[str]) -> int:
    """The exit code is 0 if every replay was identical, 1 if not, and 2 for a wrong call."""
    parser = argparse.ArgumentParser("python -m experiments.determinism", description=__doc__)
    parser.add_argument("names", nargs="*", help="tasks and apps, or `miniwob` or `apps`; by default all")
    parser.add_argument("--replays", type=int, default=100)
    parser.add_argument("--steps", type=int, default=6)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=TEXT", help="such as clock=real or layout=2"
    )
    options = parser.parse_args(words)
    groups = {"miniwob": domgym.miniwob_tasks(), "apps": STATIC_APPS}
    names = [name for word in options.names or groups for name in groups.get(word, [word])]
    if unknown := set(names).difference(*groups.values()):
        parser.error(f"{min(unknown)} is neither a MiniWoB++ task nor one of {', '.join(STATIC_APPS)}")
    if min(options.replays, options.steps) < 1 or options.seed < 0:
        parser.error("--replays and --steps must be at least 1, and --seed at least 0")
    settings = {key: value for key, _, value in (pair.partition("=") for pair in options.set)}

    repeatable = 0
    for name in names:
        try:
            with _opened(name, settings) as env:
                verdict = judge(env, options.seed, options.steps, options.replays)
        except (CorpusError, domgym.DomGymError) as error:
            print(f"{name:<32} error: {error}", flush=True)
            continue
        repeatable += not verdict.differences
        identical = f"{verdict.replays - len(verdict.differences)} of {verdict.replays} identical"
        print(f"{name:<32} {identical}", *verdict.differences[:1], sep="; ", flush=True)
    print(
        f"{repeatable} of {len(names)} repeated in all {options.replays} replays of {options.steps} actions"
    )
    return 0 if repeatable == len(names) else 1


@contextlib.contextmanager
def _opened(name: str, settings: dict[str, Any]) -> Iterator[domgym.BrowserEnv]:
    if name in STATIC_APPS:
        with (
            running(name) as app,
            domgym.ExploreEnv(**env_settings(app, start_time=START_TIME) | settings) as env,
        ):
            yield env
    else:
        with domgym.MiniWoBEnv(name, browser_args=[LOOPBACK_ONLY], **settings) as task:
            yield task


def _walk(env: domgym.BrowserEnv, seed: int, steps: int) -> tuple[list[int], list[tuple[str, Moment]]]:
    random = np.random.default_rng(seed)
    actions: list[int] = []

    def choose() -> Iterator[int]:
        for _ in range(steps):
            actions.append(int(random.choice(np.flatnonzero(env.action_masks()))))
            yield actions[-1]

    return actions, list(_play(env, seed, choose()))


def _play(env: domgym.BrowserEnv, seed: int, actions: Iterator[int]) -> Iterator[tuple[str, Moment]]:
    def moment(observation: layout.Observation, *rest: Any) -> Moment:
        return {"view": env.view(), **observation, "info": rest[-1], "reward and ending": rest[:-1]}

    yield "the reset", moment(*env.reset(seed=seed))
    for number, action in enumerate(actions, 1):
        label = f"step {number} ({env.describe(action)})"
        result = env.step(action)
        yield label, moment(*result)
        if result[2] or result[3]:
            yield f"the reset that followed {label}", moment(*env.reset())


def difference(first: Any, again: Any, place: str = "") -> str | None:
    """Where two values first differ, and how."""
    parts: Iterator[tuple[Any, Any, str]]
    if place == "view" and first == again:
        return None
    if isinstance(first, np.ndarray):
        if first.tobytes() == again.tobytes():
            return None
        index = tuple(np.argwhere((first != again) | (np.signbit(first) != np.signbit(again)))[0].tolist())
        names = _COLUMNS.get((place, first.shape[-1]))
        column = f" ({names[index[-1]]})" if names else ""
        return f"{place}{list(index)}{column} was {first[index]}, then {again[index]}"
    if isinstance(first, dict) and isinstance(again, dict) and first.keys() == again.keys():
        parts = ((first[key], again[key], f"{place}.{key}".lstrip(".")) for key in first)
    elif isinstance(first, list | tuple) and isinstance(again, list | tuple) and len(first) == len(again):
        parts = ((*pair, f"{place}[{index}]") for index, pair in enumerate(zip(first, again, strict=True)))
    else:
        return None if first == again else f"{place} {_contrast(repr(first), repr(again))}"
    return next(filter(None, (difference(*part) for part in parts)), None)


def _contrast(first: str, again: str) -> str:
    shared = next((at for at, pair in enumerate(zip(first, again, strict=False)) if len(set(pair)) > 1), 0)
    start = max(0, shared - 20)
    return f"was {first[start : start + 70]}, then {again[start : start + 70]}"


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
