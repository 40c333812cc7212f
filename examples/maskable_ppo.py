"""Trains sb3-contrib's MaskablePPO on a MiniWoB++ task, and scores it on episodes that it never saw.

pip install 'domgym[sb3,miniwob]'
python examples/maskable_ppo.py [--task click-button] [--steps 2048]
"""

import argparse

import torch
from sb3_contrib import MaskablePPO

import domgym
from domgym.sb3 import ElementPolicy, make_vec_env

# Training seeds start here, and the evaluation's at 0.
TRAINING_SEEDS = 1_000_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--task", default="click-button")
    parser.add_argument("--steps", type=int, default=2048)
    parser.add_argument("--episodes", type=int, default=100, help="for the evaluation")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--export", metavar="FILE.onnx", help="needs domgym[train]")
    options = parser.parse_args()

    # The network is small, and PyTorch's spinning workers would take the browsers' cores.
    torch.set_num_threads(1)
    envs = make_vec_env("domgym:DomGym/MiniWoB-v1", n_envs=2, task=options.task)
    model = MaskablePPO(
        ElementPolicy,
        envs,
        n_steps=128,
        n_epochs=4,
        learning_rate=5e-4,
        gamma=0.9,
        ent_coef=0.01,
        seed=TRAINING_SEEDS + options.seed,
        device="cpu",
        verbose=1,
    )
    try:
        model.learn(options.steps)
    finally:
        envs.close()

    solved = evaluate(model, options.task, options.episodes)
    print(f"{options.task}: solved {solved} of {options.episodes} unseen episodes")
    if options.export:
        assert isinstance(model.policy, ElementPolicy)
        model.policy.export(options.export)


def evaluate(model: MaskablePPO, task: str, episodes: int) -> int:
    """How many of the seeds 0, 1, 2 and so on the model's likeliest actions solve."""
    solved = 0
    with domgym.MiniWoBEnv(task, layout=2) as env:
        for seed in range(episodes):
            observation, info = env.reset(seed=seed)
            while "is_success" not in info:
                action, _ = model.predict(observation, action_masks=env.action_masks(), deterministic=True)
                observation, _, _, _, info = env.step(int(action))
            solved += info["is_success"]
    return solved


if __name__ == "__main__":
    main()
