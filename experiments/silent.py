"""How many of the silent faults in generated record-keeping apps does `domgym explore` confirm?

Each app and its healthy twin are hunted with default settings, and with `roles` if the app has them. A
finding counts for a fault if it has the fault's kind, and its URL or place has the fault's noun.
A finished hunt is kept under `--out` and not repeated, so delete that folder after a change to domgym.
Exits with 1 if under 80% are confirmed, or if a twin has a confirmed finding.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

from domgym import generator
from domgym._intervals import wilson

from .walking import positive, print_table, share

LEAST_FOUND = 0.8
TUNING = range(1, 1000)
TEST = range(1000, 100_000)
"""Never looked at while an oracle is being changed."""

Finding = dict[str, Any]


def main(words: Sequence[str]) -> int:
    """Run the hunts that are still to do, and print the results of all."""
    parser = argparse.ArgumentParser(
        prog="python -m experiments.silent",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("--apps", type=positive, default=20)
    parser.add_argument("--tuning", action="store_true", help="apps from 1 up, instead of from 1,000 up")
    parser.add_argument(
        "--kinds", nargs="+", choices=generator.KINDS, metavar="KIND", help="count only these"
    )
    parser.add_argument("--steps", type=positive, default=1000, help="on each app, and on each twin")
    parser.add_argument("--jobs", type=positive, default=1)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / ".cache" / "silent")
    options = parser.parse_args(words)
    kinds = options.kinds or generator.KINDS
    planned = map(generator.plan, TUNING if options.tuning else TEST)
    apps = list(islice((app for app in planned if any(f.kind in kinds for f in app.faults)), options.apps))
    with ThreadPoolExecutor(options.jobs) as pool:
        runs = [
            [
                pool.submit(hunt, app, healthy, options.steps, options.out.resolve())
                for healthy in (False, True)
            ]
            for app in apps
        ]
        try:
            results = [(faulty.result(), twin.result()) for faulty, twin in runs]
        finally:
            pool.shutdown(cancel_futures=True)
    return 0 if summarize(apps, results, kinds) else 1


def hunt(app: generator.App, healthy: bool, steps: int, out: Path) -> list[Finding]:
    """The findings in an app or in its twin, from an earlier run if that one finished."""
    folder = out / f"{steps}-steps" / f"{app.number}{'-healthy' * healthy}"
    done = folder / "findings.json"
    if not done.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        serve = [sys.executable, "-m", "domgym.generator", str(app.number), "--data=app.db"]
        config = {
            "url": "http://127.0.0.1:{port}/",
            "app": {
                "start": shlex.join(serve + ["--healthy"] * healthy) + " --port={port}",
                "data": ["app.db"],
            },
            **generator.settings(app),
        }
        (folder / "domgym.yaml").write_text(json.dumps(config, indent=2), encoding="utf-8")
        command = [sys.executable, "-m", "domgym", "explore", f"--steps={steps}", f"--seed={app.number}"]
        command += ["--out=run", "--fail-on=never"]
        ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if ended.returncode:
            raise SystemExit(f"{folder}: {ended.stderr}")
        report = json.loads((folder / "run" / "report.json").read_bytes())
        if report["ended"] != "steps":
            raise SystemExit(f"{folder}: ended by {report['ended']} after {report['steps']} steps")
        done.write_text(json.dumps(report["findings"]), encoding="utf-8")
        print(f"{folder}: {len(report['findings'])} findings", file=sys.stderr)
    findings: list[Finding] = json.loads(done.read_bytes())
    return findings


def matches(finding: Finding, fault: generator.Fault) -> bool:
    """Whether the finding is of this fault."""
    return finding["kind"] == fault.kind and fault.noun in f"{finding['url']} {finding['place']}"


def summarize(
    apps: Sequence[generator.App],
    results: Sequence[tuple[list[Finding], list[Finding]]],
    kinds: Sequence[str],
) -> bool:
    """Print the tables and the lists, and return whether the target is met."""
    planted, confirmed = Counter[str](), Counter[str]()
    lists: dict[str, list[str]] = {"Missed": [], "Confirmed, but not planted": [], "Confirmed in a twin": []}
    missed, unplanted, false = lists.values()
    for app, (findings, twin) in zip(apps, results, strict=True):
        name = f"app {app.number}, {app.style}"
        for fault in (fault for fault in app.faults if fault.kind in kinds):
            verdicts = [finding["confirmed"] for finding in findings if matches(finding, fault)]
            groups = ["all", app.style, fault.kind, f"{fault.kind}/{fault.variant}"]
            planted.update(groups)
            confirmed.update(groups if any(verdicts) else [])
            if not any(verdicts):
                cause = "not confirmed" if verdicts else "not seen"
                missed.append(f"{name}, {cause}: {groups[-1]} in {fault.noun}. {fault.description}")
        others = [each for each in findings if not any(matches(each, fault) for fault in app.faults)]
        unplanted += [f"{name}: {_told(finding)}" for finding in others if finding["confirmed"]]
        false += [f"{name}: {_told(finding)}" for finding in twin if finding["confirmed"]]
    for head, groups in (("Variant", [*generator.VARIANTS]), ("Kind", [*kinds, *generator.STYLES, "all"])):
        rows = [(g, planted[g], confirmed[g], share(confirmed[g], planted[g])) for g in groups if planted[g]]
        print_table([(head, "Planted", "Confirmed", "Share"), *rows])
        print()
    print("95% interval: {:.1%} to {:.1%}".format(*wilson(confirmed["all"], planted["all"])))
    for title, lines in lists.items():
        print(f"\n{title}: {len(lines)}", *lines, sep="\n  ")
    return confirmed["all"] >= LEAST_FOUND * planted["all"] and not false


def _told(finding: Finding) -> str:
    # JSON keeps an app's text from commanding the terminal.
    return f"{finding['kind']} {json.dumps([finding['url'], finding['message'][:200]], ensure_ascii=False)}"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
