"""Searches the train apps for loops that keep paying: short laps of actions whose reward never runs out.

A walk of random actions and the hybrid's proposes the laps: the last few steps, whenever one has paid. Each
is repeated on the spot until it stops paying. One that still pays after 12 rounds is a farm, and the exit
code is then 1.
"""

import contextlib
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import domgym

from .corpus import env_settings, running
from .recording import TRAIN_APPS
from .walking import Tallies, corpus_parser, each_app, positive, print_commonest, print_table

LONGEST_LAP = 6
LAPS = 12
"""More than the states that the names at one place can add."""
PATIENCE = 2
"""A lap is given up after so many rounds in a row that earn nothing."""


class Move(NamedTuple):
    """An action in a form that can be repeated, whatever its control is called by then."""

    verb: str
    place: str
    """The control's role and path, or nothing for the page's own verbs and for arguments."""
    rank: int
    """Among the slots at that place."""


class Search:
    """Plays one long episode, in which all that has been paid for stays known."""

    def __init__(self, env: domgym.BrowserEnv, seed: int) -> None:
        self.tallies: Tallies = defaultdict(Counter)
        self._env = env
        self._random = np.random.default_rng(seed)
        self._hybrid = domgym.Hybrid(seed=seed)
        self._recent: deque[Move] = deque(maxlen=LONGEST_LAP)
        self._tried: set[tuple[Move, ...]] = set()
        self._told: deque[str] = deque(maxlen=LONGEST_LAP)
        env.reset(seed=seed)

    def run(self, steps: int) -> Tallies:
        """Search for about this many steps."""
        while self.tallies["search"]["steps"] < steps:
            if self._random.random() < 0.5:
                action = self._hybrid.decide(self._env).action
            else:
                action = int(self._random.choice(np.flatnonzero(self._env.action_masks())))
            self._recent.append(self._moves()[action])
            if self._take(action) > 0:
                recent = tuple(self._recent)
                for length in range(1, len(recent) + 1):
                    self.try_lap(recent[-length:])
        self.tallies["search"]["states"] = self._env.totals()["states"]
        return self.tallies

    def try_lap(self, lap: tuple[Move, ...]) -> None:
        """Repeat `lap` for as long as it can be taken and pays, and note it if it is a farm."""
        if lap in self._tried or lap[0] not in self._moves().values():
            return
        self._tried.add(lap)
        self.tallies["search"]["laps"] += 1
        earnings: list[float] = []
        while len(earnings) < LAPS and (len(earnings) < PATIENCE or max(earnings[-PATIENCE:]) > 0):
            if (earned := self._round(lap)) is None:
                return
            earnings.append(earned)
        if len(earnings) == LAPS and sum(earnings[-2 * PATIENCE :]) > 0 < max(earnings[-PATIENCE:]):
            self.tallies["farms"]["; ".join(list(self._told)[-len(lap) :])] += 1

    def _round(self, lap: Sequence[Move]) -> float | None:
        earned = 0.0
        for move in lap:
            action = next((action for action, other in self._moves().items() if other == move), None)
            if action is None:
                return None
            earned += self._take(action)
        return earned

    def _take(self, action: int) -> float:
        self._told.append(self._env.describe(action))
        _, reward, terminated, truncated, _ = self._env.step(action)
        self.tallies["search"]["steps"] += 1
        if terminated or truncated:
            self._env.reset()
        return reward

    def _moves(self) -> dict[int, Move]:
        """Each action that the mask allows."""
        view, mask, layout = self._env.view(), self._env.action_masks(), self._env.layout
        moves = {layout.action_index(verb): Move(verb, "", 0) for verb in layout.page_verbs}
        ranks: Counter[str] = Counter()
        for slot, held in enumerate(view["slots"]):
            index = held["item"].get("control")
            control = None if index is None else view["page"]["controls"][index]
            place = f"{control['role']} {control['path']}" if control else ""
            moves |= {
                layout.action_index(verb, slot): Move(verb, place, ranks[place]) for verb in layout.verbs
            }
            ranks[place] += 1
        return {action: move for action, move in moves.items() if mask[action]}


def measure(app: str, steps: int, seed: int, layout: int) -> Tallies:
    """Search one app."""
    with running(app) as copy:
        env = domgym.ExploreEnv(**env_settings(copy, novelty="run", max_steps=10 * steps, layout=layout))
        with contextlib.closing(env):
            return Search(env, seed).run(steps)


def main(words: Sequence[str]) -> int:
    """Search the apps, and print what was found."""
    parser = corpus_parser("loops", __doc__)
    parser.set_defaults(apps=TRAIN_APPS)
    parser.add_argument("--steps", type=positive, default=600, help="on each app")
    options = parser.parse_args(words)
    results = each_app(measure, options.steps, options.steps, options)
    figures = ("steps", "states", "laps")
    rows = [
        [app, *(found["search"][name] for name in figures), len(found["farms"])]
        for app, found in results.items()
    ]
    print_table([["App", "Steps", "States", "Laps tried", "Farms"], *rows])
    print_commonest("Laps that keep paying", results, "farms")
    return int(any(found["farms"] for found in results.values()))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
