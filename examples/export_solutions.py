"""Records the solutions of mined tasks, exports them to Minari and as chat transcripts, and loads the first.

pip install 'domgym[minari]'
python examples/export_solutions.py tasks/ --config domgym.yaml
"""

import argparse
from pathlib import Path

import gymnasium
import minari

from domgym import datasets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tasks")
    parser.add_argument("--config", default="domgym.yaml")
    parser.add_argument("--out", type=Path, default=Path("solutions"))
    parser.add_argument("--dataset", default="domgym/solutions-v0", help="Minari's id for it")
    options = parser.parse_args()

    with gymnasium.make("domgym:DomGym/Tasks-v1", tasks=options.tasks, config=options.config) as env:
        datasets.record_solutions(env, options.out)
    print(f"wrote {datasets.to_chat(options.out, options.out / 'chat.jsonl')} transcripts")
    datasets.to_minari(options.out, options.dataset)

    dataset = minari.load_dataset(options.dataset)
    print(f"Minari has {dataset.total_episodes} episodes with {dataset.total_steps} steps")


if __name__ == "__main__":
    main()
