"""Fine-tunes the shipped explorer on one corpus app, and compares the two in `domgym explore`.

The comparison is that of `experiments.comparison` at equal steps, each run on a fresh copy of the app.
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
    model, config, tools = folder / "model.onnx", folder / "domgym.yaml", folder / "tools.yaml"
    if not model.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with running(options.app) as copy:
            write_config(copy, config)
            flags = [f"--config={config}", "--from=explorer", f"--time={options.time}", f"--out={folder}"]
            command = [sys.executable, "-m", "domgym", "train", *flags]
            if failure := subprocess.run(command, check=False).returncode:
                return failure
    tools.write_text(json.dumps({"tools": {"tuned": {"explore": f"--model {shlex.quote(str(model))}"}}}))
    chosen = ["--apps", options.app, "--tools", "hybrid", "tuned", "--suites", "steps"]
    return compare([f"--config={tools}", *chosen, *others])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
