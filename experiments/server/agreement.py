"""Compares the server lines that domgym reports with those of each language's own tool.

    python -m experiments.server.agreement --steps 100

Two tools cannot measure one process, so each app takes one seeded random walk twice: with `app.source`, and
under the other tool. If the two come apart, as when a page shows the time, both are taken again up to there.
"""

import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..corpus import APPS, self_started
from ..corpus.sources import source_of
from ..walking import positive, print_table
from .apps import LANGUAGES, LinesByFile, hunt, on_python, parser, server_lines
from .tools import OF_LANGUAGE

HEAD = ["App", "Tool", "Steps", "domgym", "The tool", "Only domgym", "Only the tool", "Differ"]
MOST_NAMED = 10


def compare(name: str, python: str | None, steps: int, seed: int) -> list[object]:
    """One row of the table."""
    source = source_of(APPS[name])
    walk = [f"--steps={steps}", f"--seed={seed}", "--policy=random", "--no-search"]
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs, data = (Path(scratch, part) for part in ("ours", "theirs", "data"))
        data.mkdir()
        with self_started(on_python(APPS[name], python), source=[str(source)]) as settings:
            report = hunt(settings, ours, *walk)
        tool = OF_LANGUAGE[LANGUAGES[name]](APPS[name], source, data)
        with self_started(on_python(tool.app, python)) as settings:
            hunt(settings, theirs, *walk)
        pairs = enumerate(zip(_actions(ours), _actions(theirs), strict=True))
        if (same := next((number for number, (a, b) in pairs if a != b), steps)) < steps:
            cause = " against ".join(_actions(run)[same] for run in (ours, theirs))
            print(f"{name}: the walks came apart after {same} steps: {cause}", file=sys.stderr)
            if same == 0:
                sys.exit("error: there are no steps to compare; try another --seed")
            return compare(name, python, same, seed)
        by_us, by_tool = _pairs(server_lines(report, "ran")), _pairs(tool.read())
    if tool.counts_every_line:
        by_tool &= by_us | _pairs(server_lines(report, "missed"))
    for side, lines in (("domgym", by_us - by_tool), (tool.name, by_tool - by_us)):
        for path, line in sorted(lines)[:MOST_NAMED]:
            print(f"{name}: only {side}: {path.relative_to(source)}:{line}", file=sys.stderr)
    counts = map(len, (by_us, by_tool, by_us - by_tool, by_tool - by_us))
    return [
        name,
        tool.name,
        steps,
        *counts,
        f"{len(by_us ^ by_tool) / len(by_us | by_tool):.2%}",
    ]


def _actions(run: Path) -> list[str]:
    return [
        json.loads(line)["record"]["description"] for line in (run / "steps.jsonl").read_text().splitlines()
    ]


def _pairs(files: LinesByFile) -> set[tuple[Path, int]]:
    return {(path, line) for path, lines in files.items() for line in lines}


def main(words: Sequence[str]) -> int:
    """Compare on each app, and print the table."""
    flags = parser("agreement", __doc__, ["trac", "tiddlywiki", "dokuwiki"])
    flags.add_argument("--steps", type=positive, default=100)
    flags.add_argument("--seed", type=positive, default=1)
    options = flags.parse_args(words)
    print_table(
        [HEAD, *(compare(name, options.python, options.steps, options.seed) for name in options.apps)]
    )
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
