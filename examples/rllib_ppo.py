"""Trains RLlib's PPO on a MiniWoB++ task, and scores it on episodes that it never saw.

Ray pins an older Gymnasium than `miniwob` asks for. Only its pages are needed, so:

pip install domgym 'ray[rllib]' torch && pip install --no-deps miniwob
python examples/rllib_ppo.py [--task click-button] [--iterations 8]
"""

import argparse
import contextlib
import os
import site
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# Ray reads these as it is imported. They keep it on this machine, and from reporting its use.
os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")

import gymnasium
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.tune.registry import register_env

from domgym import layout
from domgym.training.network import Network, masked_log_probabilities
from domgym.wrappers import FlatObservation, unflatten

# Training seeds start here, and the evaluation's at 0.
TRAINING_SEEDS = 1_000_000


class ElementModule(TorchRLModule, ValueFunctionAPI):
    """domgym's per-element network, under the action mask."""

    def setup(self) -> None:
        self.network = Network(width=64, layout=layout.get(2))

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, torch.Tensor]:
        observation = batch[Columns.OBS]
        logits, values = self.network.on_padded(**unflatten(observation["observations"]))
        masked = masked_log_probabilities(logits, observation["action_mask"] > 0)
        # RLlib hands `EMBEDDINGS` back to `compute_values`, which saves a second pass.
        return {Columns.ACTION_DIST_INPUTS: masked, Columns.EMBEDDINGS: values}

    def compute_values(self, batch: dict[str, Any], embeddings: torch.Tensor | None = None) -> torch.Tensor:
        return self._forward(batch)[Columns.EMBEDDINGS] if embeddings is None else embeddings


def make_env(settings: dict[str, Any]) -> FlatObservation:
    return FlatObservation(gymnasium.make("domgym:DomGym/MiniWoB-v1", **settings))


@contextlib.contextmanager
def local_ray() -> Iterator[None]:
    """Even with usage statistics off, Ray asks cloud metadata servers where it runs, unless it finds a
    cluster's file in the home folder. So it gets a home with an empty one."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ.update(PYTHONUSERBASE=site.getuserbase(), HOME=home)
        with ray.init(address="local", num_cpus=1, include_dashboard=False, object_store_memory=2**28):
            yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--task", default="click-button")
    parser.add_argument("--iterations", type=int, default=8, help="of 256 steps each")
    parser.add_argument("--episodes", type=int, default=100, help="for the evaluation")
    options = parser.parse_args()

    torch.set_num_threads(1)
    with local_ray():
        solved = evaluate(train(options.task, options.iterations), options.task, options.episodes)
    print(f"{options.task}: solved {solved} of {options.episodes} unseen episodes")


def train(task: str, iterations: int) -> ElementModule:
    register_env("domgym", make_env)
    algorithm = (
        PPOConfig()
        .environment("domgym", env_config={"task": task})
        .env_runners(num_env_runners=0, num_envs_per_env_runner=2)
        .rl_module(rl_module_spec=RLModuleSpec(ElementModule))
        .training(train_batch_size_per_learner=256, minibatch_size=64, num_epochs=4, lr=5e-4, gamma=0.9)
        .training(lambda_=0.95, entropy_coeff=0.01, vf_loss_coeff=0.5, use_kl_loss=False, grad_clip=0.5)
        .debugging(seed=TRAINING_SEEDS)
        .build_algo()
    )
    try:
        for _ in range(iterations):
            played = algorithm.train()["env_runners"]
            steps, mean = played["num_env_steps_sampled_lifetime"], played["episode_return_mean"]
            print(f"{steps:6.0f} steps: mean return {mean:+.2f}", flush=True)
        module: ElementModule = algorithm.get_module()
        return module
    finally:
        algorithm.stop()


def evaluate(module: ElementModule, task: str, episodes: int) -> int:
    """How many of the seeds 0, 1, 2 and so on the module's likeliest actions solve."""
    solved = 0
    with make_env({"task": task}) as env:
        for seed in range(episodes):
            observation, info = env.reset(seed=seed)
            while "is_success" not in info:
                batch = {name: torch.from_numpy(array)[None] for name, array in observation.items()}
                scores = module.forward_inference({Columns.OBS: batch})[Columns.ACTION_DIST_INPUTS]
                observation, _, _, _, info = env.step(int(scores.argmax()))
            solved += info["is_success"]
    return solved


if __name__ == "__main__":
    main()
