"""A recurrent policy, and a task that needs one: `doors.html` names a door, and shows it 11 steps later.

    python examples/recurrent_policy.py runs/doors 6000

That trains the network with its memory and without. It explores an app too:

    domgym train localhost:3000 --network examples/recurrent_policy.py:Recurrent
"""

import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

import domgym
from domgym.layout import Layout
from domgym.training import Settings, train

WIDTH = 64


class Recurrent(nn.Module):
    """A GRU reads a summary of each page. Every row is scored in the light of what it remembers."""

    state_size = WIDTH

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.read_row = nn.Sequential(nn.Linear(len(layout.element_columns), WIDTH), nn.LayerNorm(WIDTH))
        self.memory = nn.GRUCell(WIDTH, WIDTH)
        self.query = nn.Linear(WIDTH, WIDTH)
        self.verbs = nn.Linear(WIDTH, len(layout.verbs))
        self.page_verbs = nn.Linear(WIDTH, len(layout.page_verbs))
        self.value = nn.Linear(WIDTH, 1)
        # The update gate starts nearly shut, so that what was seen early lasts until it can be rewarded.
        nn.init.constant_(self.memory.bias_hh[WIDTH : 2 * WIDTH], 2.0)

    def forward(self, elements: Tensor, page: Tensor, history: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        present = elements[:, :, :1]
        rows = self.read_row(elements) * present
        state = self.memory(rows.sum(1) / present.sum(1).clamp(min=1), state)
        scores = self.verbs(rows * self.query(state)[:, None]).flatten(1)
        return torch.cat([self.page_verbs(state), scores], dim=1), self.value(state), state


class Forgetful(Recurrent):
    """The same network, whose state is wiped before each step."""

    def forward(self, elements: Tensor, page: Tensor, history: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        return super().forward(elements, page, history, 0 * state)


class Doors(domgym.Task):
    """Until the doors show, `wait` is the only action. So a policy cannot keep a note in its own history."""

    url = Path(__file__).with_name("doors.html").resolve().as_uri()

    def judge(self, page: domgym.TaskPage) -> domgym.Progress:
        if page.action is None or page.action["verb"] != "click":
            return domgym.Progress()
        is_out = page["text"] == "You are out."
        return domgym.Progress(reward=1 if is_out else -1, success=is_out)


def learn_doors(network: type[nn.Module], out: Path, steps: int, seed: int = 0) -> float:
    """The share of unseen episodes that the exported model solves."""
    env = {"verbs": ["click"], "slots": 4, "max_steps": 14}
    # Only one step in twelve is a choice, so each rollout is learned from many times.
    how: dict[str, Any] = {"envs": 1, "rollout_steps": 512, "minibatch": 256, "epochs": 20}
    how |= {"learning_rate": 2e-3, "gamma": 0.99, "value_weight": 0.1}
    settings = Settings(tasks=[Doors], network=network, env=env, steps=steps, seed=seed, out=out, **how)
    return train(settings).success["<Doors>"]


def run(url: str, out: Path, steps: int, seed: int = 0, **env: Any) -> None:
    """Explore `url` for domgym's own reward. `out/log.jsonl` has the coverage after each update."""
    how: dict[str, Any] = {"network": Recurrent, "envs": 1, "rollout_steps": 50, "eval_every": 0}
    train(Settings(urls=[url], env={"novelty": "run", **env}, steps=steps, seed=seed, out=out, **how))


if __name__ == "__main__":
    for one in (Recurrent, Forgetful):
        success = learn_doors(one, Path(sys.argv[1], one.__name__.lower()), int(sys.argv[2]))
        print(f"{one.__name__} solves {success:.0%} of the episodes")
