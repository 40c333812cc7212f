"""Fine-tunes the shipped explorer on one corpus app, and compares the two models there.

`domgym eval` plays them with no graph of states, and `experiments.comparison` in `domgym explore` at equal
steps. Each gets a fresh copy of the app.
"""

import argparse
import json
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from .comparison.__main__ import main as compare
from .corpus import APPS, running, write_config
from .walking import RESULTS

_EPISODES = 20


def main(words: Sequence[str]) -> int:
    """Train unless the folder has a model already, and print the comparison."""
    parser = argparse.ArgumentParser(
        prog="python -m experiments.finetuning",
        description=__doc__,
        epilog="Other options go to the comparison.",
    )
    parser.add_argument("app", choices=APPS)
    parser.add_argument("--time", default="5m", help="of training")
    parser.add_argument("--run", type=Path, metavar="DIR", help="the training run's folder")
    options, others = parser.parse_known_args(words)
    folder = (options.run or RESULTS / "finetuning" / options.app).resolve()
    model, tools = folder / "model.onnx", folder / "tools.yaml"
    folder.mkdir(parents=True, exist_ok=True)
    training = ["train", "--from=explorer-v1", f"--time={options.time}", f"--out={folder}"]
    evaluations = [["eval", f"--model={name}", f"--episodes={_EPISODES}"] for name in ("explorer-v1", model)]
    for command in evaluations if model.exists() else [training, *evaluations]:
        if failure := _on_fresh_copy(options.app, command, folder / "domgym.yaml"):
            return failure
    flags = {"shipped": "--model explorer-v1", "tuned": f"--model {shlex.quote(str(model))}"}
    tools.write_text(json.dumps({"tools": {name: {"explore": words} for name, words in flags.items()}}))
    chosen = ["--apps", options.app, "--tools", *flags, "--suites", "steps"]
    return compare([f"--config={tools}", *chosen, *others])


def _on_fresh_copy(app: str, words: Sequence[str], config: Path) -> int:
    print(f"domgym {shlex.join(words)}", flush=True)
    with running(app) as copy:
        command = [sys.executable, "-m", "domgym", *words, f"--config={write_config(copy, config)}"]
        return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
