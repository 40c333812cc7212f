"""Random network distillation (Burda et al., 2018): PPO that is paid for observations it cannot yet predict.

python examples/rnd.py localhost:3000 runs/rnd 5000
"""

import logging
import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from domgym.layout import Layout, Observation
from domgym.training import Settings, train

WIDTH = 64
PARTS = ("new_code", "new_state", "new_finding", "no_effect", "repeat")


class Embedding(nn.Module):
    """A page as one vector, whatever the order and the number of its rows."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.row = nn.Sequential(nn.Linear(len(layout.element_columns), WIDTH), nn.ReLU())
        self.whole = nn.Sequential(nn.LayerNorm(2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH))

    def forward(self, elements: Tensor) -> Tensor:
        rows = self.row(elements[: max(1, int(elements[:, 0].sum()))])
        embedded: Tensor = self.whole(torch.cat([rows.mean(0), rows.amax(0)]))
        return embedded


class Rnd(nn.Module):
    """One network learns to imitate another that is random and fixed. Its error is the bonus.

    As a module it has `state_dict`, so a checkpoint keeps it.
    """

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.target, self.predictor = Embedding(layout).requires_grad_(False), Embedding(layout)
        self.optimizer = torch.optim.Adam(self.predictor.parameters(), lr=1e-3)
        self.usual_error = nn.Parameter(torch.zeros(()), requires_grad=False)

    def forward(self, observation: Observation, info: dict[str, Any]) -> float:
        elements = torch.from_numpy(observation["elements"])
        error = (self.predictor(elements) - self.target(elements)).square().mean()
        self.optimizer.zero_grad()
        error.backward()
        self.optimizer.step()
        # Errors shrink as it learns, so each is measured against the recent ones.
        self.usual_error.lerp_(error.detach(), 0.02 if self.usual_error else 1.0)
        return min(float(error.detach() / self.usual_error), 5.0) / 5


def run(url: str, out: Path, steps: int, seed: int = 0, **env: Any) -> None:
    """Explore `url`. `out/log.jsonl` has the coverage after each update."""
    # With counters in it, every observation would look new.
    env = {"layout": 2, "without": ["visits", "time", "history"], "reward": dict.fromkeys(PARTS, 0), **env}
    how: dict[str, Any] = {"bonus": Rnd, "alone": True, "envs": 1, "rollout_steps": 50, "eval_every": 0}
    train(Settings(urls=[url], env=env, steps=steps, seed=seed, out=out, **how))


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("domgym").setLevel(logging.INFO)
    run(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
