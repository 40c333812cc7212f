"""Trains a language model on mined tasks with TRL's GRPOTrainer.

pip install trl
python examples/trl_grpo.py tasks/ --config domgym.yaml [--model Qwen/Qwen3-0.6B] [--steps 100]

The default model runs on a laptop's processor, and is too small to learn much.
"""

import argparse
import functools

import torch
from datasets import Dataset
from transformers import AutoTokenizer
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen2_5_chat_template, supports_tool_calling

import domgym


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tasks")
    parser.add_argument("--config", default="domgym.yaml")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--group", type=int, default=2, help="rollouts of each task")
    parser.add_argument("--length", type=int, default=2048, help="tokens of a rollout, pages included")
    parser.add_argument("--out", default="grpo")
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    # SmolLM2's own template has no tools. Qwen's marks turns in the same way.
    if not supports_tool_calling(tokenizer):
        tokenizer.chat_template = qwen2_5_chat_template
    trainer = GRPOTrainer(
        model=options.model,
        processing_class=tokenizer,
        train_dataset=Dataset.from_list(domgym.task_rows(options.tasks, repeats=options.steps)),
        environment_factory=functools.partial(domgym.TextEnv, options.tasks, config=options.config),
        args=GRPOConfig(
            output_dir=options.out,
            max_steps=options.steps,
            num_generations=options.group,
            per_device_train_batch_size=options.group,
            max_completion_length=options.length,
            logging_steps=1,
            use_cpu=not torch.cuda.is_available(),
            bf16=torch.cuda.is_available(),
        ),
    )
    trainer.train()
    print(f"took {trainer.state.global_step} optimiser steps")


if __name__ == "__main__":
    main()
