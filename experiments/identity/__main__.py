"""Rebuilds an app many times, and counts what the baseline of its first build makes of each bug.

    python -m experiments.identity [--rebuilds 20] [--bundler esbuild] [--command PROGRAM]

It needs npm. The exit code is 1 if a new bug was excused, or under 95% of the known ones stayed known.
"""

import argparse
import functools
import json
import random
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from ..corpus.tools import require, run, write_files
from .app import KNOWN, SORTS, broken_buttons, sources

CACHE = Path(__file__).parents[2] / ".cache" / "identity"
PACKAGES = ["react@19.3.1", "react-dom@19.3.1", "date-fns@4.1.0", "esbuild@0.28.2", "rolldown@1.6.0"]
STEPS = 40
"""Enough for the explorer to click every button."""


class Quiet(SimpleHTTPRequestHandler):
    """Serves a folder without a log."""

    def log_message(self, format: str, *args: object) -> None:
        """Say nothing."""


def main() -> int:
    """Print a table with a row for each bundler, with and without source maps."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rebuilds", type=int, default=20)
    parser.add_argument("--bundler", choices=["esbuild", "rolldown"], action="append")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--command", default=str(Path(sys.executable).with_name("domgym")))
    arguments = parser.parse_args()
    write_files(CACHE, {"package.json": '{"private": true}'})
    run(require("npm", "npm"), "install", "--ignore-scripts", "--no-audit", *PACKAGES, cwd=CACHE)
    print("| Bundler | Source maps | Known bugs that stayed known | New bugs excused | Bugs not reported |")
    print("|---|---|---|---|---|")
    is_right = True
    for bundler in arguments.bundler or ["esbuild", "rolldown"]:
        for has_maps in (True, False):
            counts = _measure(arguments, bundler, has_maps)
            known, new = counts["kept"] + counts["lost"], counts["excused"] + counts["caught"]
            cells = [f"{counts['kept']} of {known}", f"{counts['excused']} of {new}", counts["missed"]]
            print(
                f"| {bundler} | {'yes' if has_maps else 'no'} | {' | '.join(map(str, cells))} |", flush=True
            )
            is_right &= counts["excused"] == 0 and counts["kept"] >= 0.95 * known
    return int(not is_right)


def _measure(arguments: argparse.Namespace, bundler: str, has_maps: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    dice = random.Random(arguments.seed)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        folder = Path(scratch)
        handler = functools.partial(Quiet, directory=str(folder / "dist"))
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            hunt = functools.partial(_hunt, arguments.command, f"127.0.0.1:{server.server_port}", folder)
            _build(folder, sources(KNOWN, None), bundler, has_maps)
            hunt("--update-baseline")
            for number in range(1, arguments.rebuilds + 1):
                broken = broken_buttons(dice)
                _build(folder, sources(broken, dice), bundler, has_maps)
                excused = hunt()
                for button in sorted(broken):
                    outcome = _outcome(button, excused)
                    counts[outcome] += 1
                    if outcome in ("lost", "excused"):
                        sort = next(name for name, sort in SORTS.items() if button in sort.names)
                        print(f"rebuild {number}: {outcome}: {button} ({sort})", file=sys.stderr)
            server.shutdown()
    return counts


def _outcome(button: str, excused: dict[str, bool]) -> str:
    if button not in excused:
        return "missed"
    if button in KNOWN:
        return "kept" if excused[button] else "lost"
    return "excused" if excused[button] else "caught"


def _build(folder: Path, files: dict[str, str], bundler: str, has_maps: bool) -> None:
    for name in ("src", "dist"):
        shutil.rmtree(folder / name, ignore_errors=True)
    write_files(folder / "src", files)
    if bundler == "esbuild":
        flags = ["--bundle", "--jsx=automatic", "--outdir=dist", "--entry-names=index-[hash]"]
    else:
        flags = ["--dir=dist", "--entryFileNames=index-[hash].js", "--platform=browser"]
    flags += ["--minify", "--format=esm"] + ["--sourcemap"] * has_maps
    run(CACHE / "node_modules" / ".bin" / bundler, "src/main.jsx", *flags, cwd=folder)
    (bundle,) = (folder / "dist").glob("*.js")
    page = (
        f"<!doctype html><title>Shop</title><div id=app></div><script type=module src={bundle.name}></script>"
    )
    write_files(folder / "dist", {"index.html": page})


def _hunt(command: str, url: str, folder: Path, *flags: str) -> dict[str, bool]:
    """For each button whose click showed a finding, whether the baseline excuses all that it showed."""
    out = folder / "run"
    shutil.rmtree(out, ignore_errors=True)
    # Confirming takes most of a run's time, and has no part in what the baseline knows.
    options = [
        f"--steps={STEPS}",
        "--seed=1",
        "--confirm-time=1ms",
        "--fail-on=unconfirmed",
        "--policy=rules",
    ]
    call = [command, "explore", url, "--out=run", "--baseline=known.yaml", *options, *flags]
    ended = subprocess.run(call, cwd=folder, capture_output=True, text=True, check=False, timeout=600)
    if not (out / "report.json").exists():
        raise SystemExit(ended.stderr)
    known = {it["id"]: it["known"] for it in json.loads((out / "report.json").read_text())["findings"]}
    excused: dict[str, bool] = {}
    for step in map(json.loads, (out / "steps.jsonl").read_text().splitlines()):
        if step["findings"] and step["record"]["verb"] == "click":
            button = step["record"]["target"]["name"]
            excused[button] = excused.get(button, True) and all(known[it] for it in step["findings"])
    return excused


if __name__ == "__main__":
    sys.exit(main())
