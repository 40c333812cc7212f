"""Counts the changed lines that a hunt runs with `--changed`, and without.

    python -m experiments.server.changes --changes 10 --time 60s --jobs 2

Each app's code is copied into a git repository, and hunted once for `--earlier-time`. A change is made up: it
adds a line that does nothing before each statement of three functions, drawn from one file that steps of that
hunt reached. Whether the hunt ran those functions is not looked at. The changed app is then hunted
plainly, and with `--from` and `--changed`. `--ablate` adds a hunt with `--from` alone. "Any hunt" counts
the lines that one of these ran, or whose statement the earlier hunt did.
"""

import argparse
import ast
import json
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..comparison.running import pinned_pool
from ..comparison.stats import ratio
from ..corpus import APPS, self_started
from ..corpus.sources import source_of
from ..corpus.tools import run
from ..walking import positive, print_table
from .apps import LANGUAGES, hunt, on_python, parser, server_lines, with_path

FUNCTIONS_IN_A_CHANGE = 3
LEAST_STATEMENTS = 4
ADDED = "pass  # changed"


def edited(text: str, draws: random.Random) -> str:
    """`text` with a change in some of its functions, if it has any that are long enough."""
    lines = text.split("\n")
    functions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
    bodies = [
        body for node in functions if len(body := set(_statement_lines(node, lines))) >= LEAST_STATEMENTS
    ]
    chosen = draws.sample(bodies, min(FUNCTIONS_IN_A_CHANGE, len(bodies)))
    for number in sorted({number for body in chosen for number in body}, reverse=True):
        line = lines[number - 1]
        lines.insert(number - 1, line.removesuffix(line.lstrip()) + ADDED)
    return "\n".join(lines)


def _statement_lines(function: ast.FunctionDef, lines: list[str]) -> Iterator[int]:
    """Those before which another statement may stand."""
    docstring = function.body[0] if ast.get_docstring(function) else None
    for node in ast.walk(function):
        if isinstance(node, ast.stmt) and node not in (function, docstring):
            before, rest = (
                lines[node.lineno - 1][: node.col_offset],
                lines[node.lineno - 1][node.col_offset :],
            )
            if not (before.strip() or rest.startswith("elif") or getattr(node, "decorator_list", None)):
                yield node.lineno


def compare(name: str, options: argparse.Namespace) -> Iterator[list[int]]:
    """For each change: its lines, how many of them each hunt ran, and how many any did."""
    with tempfile.TemporaryDirectory() as scratch:
        repository, earlier = Path(scratch, "repository").resolve(), Path(scratch, "earlier")
        shutil.copytree(
            source_of(APPS[name]), repository / name, ignore=shutil.ignore_patterns("__pycache__")
        )
        (repository / ".gitignore").write_text("__pycache__\n")
        author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
        for words in (["init"], ["add", "."], [*author, "commit", "--message", "Release"]):
            run("git", *words, cwd=repository)
        # The copy comes first on the path.
        app = with_path(on_python(APPS[name], options.python), repository)
        with self_started(app, source=[str(repository / name)]) as settings:
            report = hunt(settings, earlier, f"--time={options.earlier_time}", "--seed=1000")
            ran_earlier = server_lines(report, "ran")
            steps = map(json.loads, (earlier / "steps.jsonl").read_text().splitlines())
            reached = sorted({Path(path) for step in steps for path in step.get("new_lines", {})})
            reached = [path for path in reached if ADDED in edited(path.read_text(), random.Random(0))]
            arms = [[], [f"--from={earlier}", "--changed=HEAD"]]
            arms += [[f"--from={earlier}"]] if options.ablate else []
            for number in range(1, options.changes + 1):
                draws = random.Random(f"{name} {number}")
                path = draws.choice(reached)
                path.write_text(text := edited(path.read_text(), draws))
                added = {at for at, line in enumerate(text.split("\n"), 1) if line.endswith(ADDED)}
                counts = [len(added)]
                # Without the added lines above it, a line has the number that its statement had.
                by_any = {at for above, at in enumerate(sorted(added)) if at - above in ran_earlier[path]}
                for arm, flags in enumerate(arms):
                    out = Path(scratch, f"{number}-{arm}")
                    report = hunt(settings, out, f"--time={options.time}", f"--seed={number}", *flags)
                    counts.append(len(ran := added & server_lines(report, "ran")[path]))
                    by_any |= ran
                counts.append(len(by_any))
                print(
                    f"change {number}, {path.relative_to(repository)}: {counts}", file=sys.stderr, flush=True
                )
                run("git", "checkout", ".", cwd=repository)
                yield counts


def main(words: Sequence[str]) -> int:
    """Hunt each change, and print the sums."""
    apps = [name for name, language in LANGUAGES.items() if language == "Python"]
    flags = parser("changes", __doc__, apps)
    flags.add_argument("--changes", type=positive, default=10, help="for each app")
    flags.add_argument("--time", default="60s", help="of each hunt of a change")
    flags.add_argument("--earlier-time", default="5m")
    flags.add_argument("--ablate", action="store_true", help="also hunt with --from alone")
    flags.add_argument("--jobs", type=positive, default=1, help="apps at a time, on cores of their own")
    options = flags.parse_args(words)
    if others := set(options.apps) - set(apps):
        flags.error(f"changes are made to Python only, and so not to {min(others)}")
    with pinned_pool(options.jobs) as pool:
        each = pool.map(lambda name: list(compare(name, options)), options.apps)
        counts = dict(zip(options.apps, each, strict=True))
    counts["All"] = [change for app in counts.values() for change in app]
    arms = ["Plain", "--changed", *(["--from alone"] if options.ablate else []), "Any hunt"]
    rows: list[list[object]] = [["App", "Changes", "Lines", *arms, "--changed / plain", "Won, lost"]]
    for name, changes in counts.items():
        sums = [sum(column) for column in zip(*changes, strict=True)]
        record = f"{sum(it[2] > it[1] for it in changes)}, {sum(it[2] < it[1] for it in changes)}"
        rows.append([name, len(changes), *sums, f"{ratio(sums[2], sums[1]):.2f}x", record])
    print_table(rows)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
