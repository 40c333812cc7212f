"""How many of the faults planted in generated apps does `domgym explore` find and confirm?

The apps are numbers 1 and up, which training never draws. Exits with 1 if the hybrid finds under 90%.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from domgym import procedural
from domgym._intervals import wilson

from .walking import positive, print_table, share

LEAST_FOUND = 0.9
POLICIES = ("hybrid", "rules", "model", "random")


def main(words: Sequence[str]) -> int:
    """Run the benchmark, and print its table."""
    parser = argparse.ArgumentParser(prog="python -m experiments.planted", description=__doc__)
    parser.add_argument("--apps", type=positive, default=20)
    parser.add_argument("--first", type=positive, default=1, help="the number of the first app")
    parser.add_argument("--steps", type=positive, default=500, help="on each app")
    parser.add_argument("--policies", nargs="+", choices=POLICIES, default=["hybrid"])
    parser.add_argument("--model", help="(default: that of `domgym explore`)")
    parser.add_argument("--jobs", type=positive, default=1)
    options = parser.parse_args(words)
    numbers = range(options.first, options.first + options.apps)
    planted = {number: procedural.planted_faults(number) for number in numbers}
    total = sum(map(len, planted.values()))

    rows: list[Sequence[object]] = [
        ("Policy", "Planted", "Seen", "Confirmed", "95% interval", "Other findings")
    ]
    missed, is_met = [], True
    for policy in options.policies:
        flags = [f"--policy={policy}", f"--steps={options.steps}"]
        flags += [f"--model={options.model}"] if options.model else []
        with ThreadPoolExecutor(options.jobs) as pool:
            reports = list(pool.map(hunt, numbers, [flags] * len(numbers)))
        seen = confirmed = others = 0
        for number, findings in zip(numbers, reports, strict=True):
            names = [fault["name"] for fault in planted[number]]
            others += sum(not any(name in message for name in names) for message in findings)
            for fault in planted[number]:
                verdicts = [verdict for message, verdict in findings.items() if fault["name"] in message]
                seen, confirmed = seen + bool(verdicts), confirmed + any(verdicts)
                if not any(verdicts):
                    cause = "not confirmed" if verdicts else "not seen"
                    missed.append(f"{policy}, app {number}, {cause}: {fault['where']}")
        interval = "{:.1%} to {:.1%}".format(*wilson(confirmed, total))
        rows.append((policy, total, share(seen, total), share(confirmed, total), interval, others))
        is_met &= policy != "hybrid" or confirmed >= LEAST_FOUND * total
    print_table(rows)
    print("", *missed, sep="\n")
    return 0 if is_met else 1


def hunt(number: int, flags: Sequence[str]) -> dict[str, bool]:
    """The message of each finding in one app, and whether it was confirmed."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "domgym", "explore", procedural.address(number), *flags]
        command += [f"--seed={number}", "--out=run", "--fail-on=never"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"app {number}: {done.stderr}")
        findings = json.loads(Path(folder, "run", "report.json").read_bytes())["findings"]
    return {finding["message"]: finding["confirmed"] for finding in findings}


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
