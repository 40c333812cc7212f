"""What does a hunt with no login gain when `app.mail` is added?

A flow counts as completed if the line of the server that ends it has run.
"""

import argparse
import itertools
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from domgym._intervals import Estimate

from ..corpus import APPS, self_started
from ..corpus.sources import source_of
from ..server.apps import hunt, server_lines
from ..walking import positive, print_table

# For each app: a flow, and the file and the text of the line that ends it.
ENDS = {
    "spirit": [("sign-up", "user/auth/views.py", "user.is_active = True")],
    "roundup": [
        ("sign-up", "cgi/actions.py", "message = self._('You are now registered, welcome!')"),
        (
            "password reset",
            "cgi/actions.py",
            "subject = self._('Password reset for %s') % tracker_name",
        ),
    ],
}


def main(words: Sequence[str]) -> int:
    """Hunt with and without mail at each seed, and print the server lines that ran."""
    parser = argparse.ArgumentParser(prog="python -m experiments.flows.hunts", description=__doc__)
    parser.add_argument("--apps", nargs="+", choices=ENDS, default=list(ENDS))
    parser.add_argument("--steps", type=positive, default=600)
    parser.add_argument("--seeds", type=positive, default=5)
    parser.add_argument("--out", type=Path, help="keep the runs here")
    options = parser.parse_args(words)
    seeds = range(1, options.seeds + 1)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        plan = itertools.product(options.apps, (False, True), seeds)
        out = options.out or Path(scratch)
        runs = {
            (app, mail, seed): pool.submit(run, app, mail, seed, options.steps, out)
            for app, mail, seed in plan
        }
        pool.shutdown()
    rows: list[Sequence[str]] = [("App", "Mail", "Server lines", "Ratio", "Routes", "Hunts that completed")]
    for app, mail in itertools.product(options.apps, (False, True)):
        own, plain = ([runs[app, it, seed].result() for seed in seeds] for it in (mail, False))
        ratio = Estimate.of_ratios([[(a[0], b[0])] for a, b in zip(own, plain, strict=True)]).show(".2f")
        counts = [it[0] for it in own], [it[1] for it in own]
        lines, routes = (Estimate.of(part).show(".0f") for part in counts)
        done = "; ".join(f"{flow} {sum(flow in it[2] for it in own)} of {len(own)}" for flow, *_ in ENDS[app])
        rows.append((app, "yes" if mail else "no", lines, ratio if mail else "", routes, done))
    print_table(rows)
    return 0


def run(app: str, mail: bool, seed: int, steps: int, out: Path) -> tuple[int, int, set[str]]:
    """How many lines ran, how many routes were reached, and the flows that were completed."""
    source = source_of(APPS[app])
    with self_started(app, source=[str(source)], mail=mail, login=None) as settings:
        report = hunt(settings, out / f"{app}-{mail}-{seed}", f"--steps={steps}", f"--seed={seed}")
    ran = {path.resolve(): lines for path, lines in server_lines(report, "ran").items()}

    def has_run(file: str, text: str) -> bool:
        lines = [line.strip() for line in (source / file).read_text(encoding="utf-8").splitlines()]
        return lines.index(text) + 1 in ran.get(source / file, ())

    return sum(map(len, ran.values())), report["routes"], {flow for flow, *end in ENDS[app] if has_run(*end)}


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
