"""Go-Explore (Ecoffet et al., 2019): return to a rarely seen state by its snapshot, then act at random.

    python examples/go_explore.py localhost:3000 runs/go 5000

An app that keeps data on a server needs `app.data`, so that a snapshot can bring that back too.
"""

import json
import random
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import domgym

STEPS_FROM_A_CELL = 15


@dataclass
class Cell:
    """A state, and the shortest known episode that leads to it."""

    snapshot: domgym.Snapshot
    steps: int
    visits: int = 0


class GoExplore:
    """The archive of cells, and all the code that has run."""

    def __init__(self, env: domgym.BrowserEnv, seed: int) -> None:
        self.env, self.random, self.steps = env, random.Random(seed), 0
        _, info = env.reset(seed=seed)
        self.cells = {info["state"]: Cell(env.snapshot(), 0)}
        # A restore takes the env's own coverage back to the snapshot's, so it is gathered here.
        self.code = set(info["code"])

    def go_and_explore(self, most_steps: int) -> None:
        weights = [(1 + cell.visits) ** -0.5 for cell in self.cells.values()]
        [(state, cell)] = self.random.choices(list(self.cells.items()), weights)
        cell.visits += 1
        try:
            _, info = self.env.reset(options={"snapshot": cell.snapshot})
        except domgym.AppError:
            # The page has come out otherwise, as one that shows the time may.
            del self.cells[state]
            _, info = self.env.reset()
            cell = self.cells.setdefault(info["state"], Cell(self.env.snapshot(), 0))
        for length in range(cell.steps + 1, cell.steps + 1 + min(STEPS_FROM_A_CELL, most_steps)):
            action = self.random.choice(np.flatnonzero(info["action_mask"]))
            _, _, terminated, truncated, info = self.env.step(action)
            self.steps += 1
            self.code |= info["code"]
            if terminated or truncated:
                return
            self.note(info["state"], length)

    def note(self, state: int, steps: int) -> None:
        known = self.cells.get(state)
        if known is None or steps < known.steps:
            self.cells[state] = Cell(self.env.snapshot(), steps, known.visits if known else 0)
        self.cells[state].visits += 1


def run(url: str, out: Path, steps: int, seed: int = 0, **settings: Any) -> None:
    """Explore `url`. `out/log.jsonl` has the coverage after each return."""
    settings = {"info": ["state", "code"], "max_steps": 200, **settings}
    out.mkdir(parents=True)
    with gymnasium.make("domgym:DomGym/Explore-v1", url=url, **settings) as env:
        assert isinstance(env.unwrapped, domgym.BrowserEnv)
        agent = GoExplore(env.unwrapped, seed)
        with (out / "log.jsonl").open("w", encoding="utf-8") as log:
            while agent.steps < steps:
                agent.go_and_explore(steps - agent.steps)
                figures = {"steps": agent.steps, "coverage": len(agent.code), "cells": len(agent.cells)}
                print(json.dumps(figures), file=log)
    print(f"{len(agent.code)} functions and lines in {len(agent.cells)} cells", file=sys.stderr)


if __name__ == "__main__":
    run(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
