"""Does a restored snapshot give the same observations again? `python -m experiments.snapshots`

On each corpus app that has `app.data`, a random walk takes a snapshot, goes on for some steps, restores it
and repeats those steps. The arrays, the mask, the reward and the ending must be the same, bit for bit. An
error counts as a miss.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import domgym

from .corpus import APPS, BASIC_APPS, CorpusError, self_started
from .determinism import difference
from .walking import add_layout_option

TARGET = 0.99
EPISODE_STEPS = 40


@dataclass
class Tries:
    """How the tries on one app went."""

    count: int = 0
    misses: list[str] = field(default_factory=list)
    step_seconds: list[float] = field(default_factory=list)
    restore_seconds: list[float] = field(default_factory=list)


def judge(env: domgym.BrowserEnv, tries: int, steps: int, seed: int) -> Tries:
    """Each try begins where the last one ended, so snapshots are taken all through an episode."""
    random, result = np.random.default_rng(seed), Tries()

    def take(action: int) -> dict[str, Any]:
        began = time.perf_counter()
        observation, reward, terminated, truncated, info = env.step(action)
        result.step_seconds.append(time.perf_counter() - began)
        return {
            **observation,
            "mask": info["action_mask"],
            "reward": reward,
            "ended": terminated or truncated,
        }

    def walk(length: int) -> list[tuple[int, str, dict[str, Any]]]:
        taken: list[tuple[int, str, dict[str, Any]]] = []
        while len(taken) < length and not (taken and taken[-1][2]["ended"]):
            action = int(random.choice(np.flatnonzero(env.action_masks())))
            taken.append((action, env.describe(action), take(action)))
        return taken

    def repeat(
        snapshot: domgym.Snapshot, last: dict[str, Any], first: Sequence[tuple[int, str, Any]]
    ) -> str | None:
        began = time.perf_counter()
        observation, info = env.reset(options={"snapshot": snapshot})
        result.restore_seconds.append(time.perf_counter() - began)
        if found := difference(last, last | observation | {"mask": info["action_mask"]}):
            return f"after the restore, {found}"
        for action, description, expected in first:
            if found := difference(expected, take(action)):
                return f"after {description}, {found}"
        return None

    env.reset(seed=seed)
    while result.count < tries:
        if (last := walk(1)[0][2])["ended"]:
            env.reset()
            continue
        snapshot, place = env.snapshot(), env.view()["page"]["url"]
        result.count += 1
        try:
            first = walk(steps)
            miss = repeat(snapshot, last, first)
        except domgym.AppError as error:
            miss = error.message
        if miss:
            result.misses.append(f"at step {snapshot.steps}, on {place}: {miss}")
        if miss or first[-1][2]["ended"]:
            env.reset()
    return result


def main(words: Sequence[str]) -> int:
    """The exit code is 0 if the target is met, 1 if not, and 2 for a wrong call."""
    with_data = [app.name for app in BASIC_APPS.values() if app.data]
    parser = argparse.ArgumentParser("python -m experiments.snapshots", description=__doc__)
    parser.add_argument("--apps", nargs="+", choices=list(APPS), default=with_data)
    parser.add_argument("--tries", type=int, default=50, help="on each app")
    parser.add_argument("--steps", type=int, default=4, help="that are repeated in each try")
    parser.add_argument("--seed", type=int, default=1)
    add_layout_option(parser)
    options = parser.parse_args(words)
    if min(options.tries, options.steps) < 1 or options.seed < 0:
        parser.error("--tries and --steps must be at least 1, and --seed at least 0")

    same = 0
    for name in options.apps:
        try:
            with (
                self_started(name, max_steps=EPISODE_STEPS, layout=options.layout) as settings,
                domgym.ExploreEnv(**settings) as env,
            ):
                tries = judge(env, options.tries, options.steps, options.seed)
        except (CorpusError, domgym.DomGymError) as error:
            print(f"{name}: error: {error}", flush=True)
            continue
        same += tries.count - len(tries.misses)
        step, restore = (
            1000 * statistics.median(times or [0]) for times in (tries.step_seconds, tries.restore_seconds)
        )
        line = f"{name}: {tries.count - len(tries.misses)} of {tries.count} the same"
        print(
            f"{line}; median step {step:.0f} ms, restore {restore:.0f} ms",
            *tries.misses,
            sep="\n  ",
            flush=True,
        )
    total = options.tries * len(options.apps)
    print(f"{same} of {total} tries ({same / total:.1%}) were the same; the target is {TARGET:.0%}")
    return 0 if same >= TARGET * total else 1


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
