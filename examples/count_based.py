"""Count-based exploration: PPO whose only reward is 1 / sqrt(visits) of the state that a step ends in.

    python examples/count_based.py localhost:3000 runs/counts 5000

The bonus alone works in any run: `domgym train URL --bonus examples/count_based.py:CountBonus`.
"""

import logging
import sys
from pathlib import Path
from typing import Any

from domgym.layout import Observation
from domgym.training import Settings, train

NO_REWARD = dict.fromkeys(["new_code", "new_state", "new_finding", "no_effect", "repeat"], 0)


class CountBonus:
    """Pays less for a state the more often any env has been in it."""

    def __init__(self) -> None:
        self.visits: dict[int, int] = {}

    def __call__(self, observation: Observation, info: dict[str, Any]) -> float:
        state = info["state"]
        self.visits[state] = self.visits.get(state, 0) + 1
        return float(self.visits[state] ** -0.5)

    def state_dict(self) -> dict[int, int]:
        """With this and the next, a resumed run keeps its counts."""
        return self.visits

    def load_state_dict(self, visits: dict[int, int]) -> None:
        self.visits = visits


def run(url: str, out: Path, steps: int, seed: int = 0, **env: Any) -> None:
    """Explore `url`. `out/log.jsonl` has the coverage after each update."""
    # The policy must not read domgym's own visit counts.
    env = {"layout": 2, "info": ["state"], "without": ["visits", "time"], "reward": NO_REWARD, **env}
    how: dict[str, Any] = {
        "bonus": CountBonus,
        "alone": True,
        "envs": 1,
        "rollout_steps": 50,
        "eval_every": 0,
    }
    train(Settings(urls=[url], env=env, steps=steps, seed=seed, out=out, **how))


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("domgym").setLevel(logging.INFO)
    run(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
