"""Kills domgym in the middle of saving and restoring `app.data`, and checks that no data is lost.

After each kill the user changes the data in half of the trials. `domgym restore` must then bring back the
original, must not overwrite that change unless forced, and must keep a copy of it if forced.
Exits with 1 if any trial loses data.
"""

import argparse
import collections
import contextlib
import difflib
import json
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import domgym
from domgym import _native

from ..walking import FORMAT, RESULTS, positive, print_table
from .stores import KINDS, MARK, Store

PHASES = {
    "keeping the original": ("keeping the original of", "the original of"),
    "restoring": ("restoring", "restored"),
    "putting back": ("putting back", "is as it was found"),
}
"""For each, the words in the log lines with which it begins and ends."""


class Trial(NamedTuple):
    """One kill. `loss` is empty if all was well."""

    phase: str
    is_within: bool
    is_marked: bool
    is_forced: bool
    loss: str


class Killer:
    """Kills one run after another on a store, and learns how long each phase takes."""

    def __init__(self, store: Store, folder: Path, seed: int) -> None:
        self._store, self._folder, self._random = store, folder, random.Random(seed)
        self._original = store.dump()
        self._seconds = dict.fromkeys(PHASES, 0.02)
        (folder / "page.html").write_text("<button>Go</button>")

    def trial(self, phase: str, is_marked: bool) -> Trial:
        """Kill a run in `phase`, and recover from that."""
        with tempfile.TemporaryDirectory(dir=self._folder) as state:
            is_within = self._kill(phase, state)
            # Otherwise the killed run's last statement could pass for a change that the recovery has made.
            self._store.await_clients()
            if is_marked:
                self._store.mark()
            left = self._store.dump()
            is_forced, loss = self._restore(state) != 0, ""
            if (is_forced or is_marked) and (now := self._store.dump()) != left:
                loss = "the data was changed without --force"
                lines = difflib.unified_diff(left.splitlines(), now.splitlines(), n=0, lineterm="")
                print(*(line[:200] for line in lines), sep="\n", file=sys.stderr)
            if is_forced:
                self._restore(state, "--force")
                kept = [path.read_bytes() for path in Path(state).glob("domgym/kept/**/*") if _is_plain(path)]
                if is_marked and not any(MARK.encode() in content for content in kept):
                    loss = "the user's change was not kept"
            elif is_marked:
                # The run had no backup yet, or none any more, so there was nothing to put back.
                self._store.unmark()
            if self._store.dump() != self._original:
                loss = "the original did not come back"
        return Trial(phase, is_within, is_marked, is_forced, loss)

    def _kill(self, phase: str, state: str) -> bool:
        begins, ends = PHASES[phase]
        reader, writer = os.pipe()
        victim = self._fork(lambda: self._run(writer), state)
        os.close(writer)
        with os.fdopen(reader, errors="replace") as log:
            assert any(f": {begins} " in line for line in log), f"the run ended before {phase}"
            time.sleep(self._random.uniform(0, self._seconds[phase]))
            victim.kill()
            victim.join()
            is_within = not any(ends in line for line in log)
        # So most kills land within the phase, and some at its very end.
        self._seconds[phase] *= 1.3 if is_within else 0.5
        return is_within

    def _run(self, log: int) -> None:
        os.dup2(log, 2)
        os.close(log)
        _native.init_logging(2)
        url = (self._folder / "page.html").as_uri()
        env = domgym.ExploreEnv(url=url, app={"data": [self._store.entry]})
        for number in range(2):
            env.reset(seed=1)
            self._store.scribble(number)
        env.close()

    def _restore(self, state: str, *flags: str) -> int | None:
        def restore() -> None:
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            os._exit(_native.main(["restore", *flags, self._store.entry]))

        process = self._fork(restore, state)
        process.join()
        return process.exitcode

    def _fork(self, work: Callable[[], None], state: str) -> multiprocessing.process.BaseProcess:
        def run() -> None:
            os.environ.update(XDG_STATE_HOME=state, TMPDIR=str(self._folder))
            work()

        process = multiprocessing.get_context("fork").Process(target=run, daemon=True)
        process.start()
        return process


def kill(kind: str, kills: int, kilobytes: int, seed: int) -> list[Trial]:
    """Go on until `kills` have landed within a phase, or data is lost."""
    trials: list[Trial] = []
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))).resolve()
        killer = Killer(stack.enter_context(KINDS[kind](folder, kilobytes)), folder, seed)
        while (landed := sum(it.is_within for it in trials)) < kills and not any(it.loss for it in trials):
            trials.append(killer.trial(list(PHASES)[landed % len(PHASES)], is_marked=landed % 2 == 1))
    return trials


def main() -> int:
    """Run the experiment, and print its table."""
    parser = argparse.ArgumentParser(prog="python -m experiments.data.kills", description=__doc__)
    parser.add_argument("--kills", type=positive, default=50, help="for each kind of store")
    parser.add_argument("--kilobytes", type=positive, default=1000, help="in each store")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, default=RESULTS / "data", help="where results are kept")
    options = parser.parse_args()
    results = {kind: kill(kind, options.kills, options.kilobytes, options.seed) for kind in options.kinds}
    options.out.mkdir(parents=True, exist_ok=True)
    stored = {kind: [trial._asdict() for trial in trials] for kind, trials in results.items()}
    (options.out / "kills.json").write_text(json.dumps({"format": FORMAT, "trials": stored}))
    rows = []
    for kind, trials in results.items():
        within = [trial for trial in trials if trial.is_within]
        outcomes = collections.Counter((trial.is_marked, trial.is_forced) for trial in within)
        changed = outcomes[True, True] + outcomes[True, False]
        losses = [f"{trial.phase}: {trial.loss}" for trial in trials if trial.loss]
        rows.append(
            [
                kind,
                len(within),
                changed,
                outcomes[False, False],
                outcomes[False, True],
                ", ".join(losses) or 0,
            ]
        )
    head = [
        "Store",
        "Kills",
        "Changed by the user afterwards",
        "Others: no question",
        "Others: asked",
        "Lost",
    ]
    print_table([head, *rows])
    return int(any(trial.loss for trials in results.values() for trial in trials))


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


if __name__ == "__main__":
    sys.exit(main())
