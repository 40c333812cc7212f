"""Whether a step ends only when the page has finished reacting.

After each step that changed something, the page runs for two more seconds on the real clock. Its
controls and text must then be what the step returned. Exits with 1 if under 99% are.
"""

import contextlib
import difflib
import math
import sys
from collections import Counter

import domgym
from domgym.views import Control, Page

from .corpus import running
from .walking import Tallies, Walk, corpus_parser, each_app, positive, print_commonest, print_table, share

LINGER_SECONDS = 2.0
PART_SAMPLES = 50
LEAST_SETTLED = 0.99
MOST_STEPS_A_SAMPLE = 20
"""Ends the walk through an app in which hardly anything changes."""


def main() -> int:
    """Run the benchmark, and print its table."""
    parser = corpus_parser("settling", __doc__)
    parser.add_argument("--samples", type=positive, default=100, help="steps to compare on each app")
    options = parser.parse_args()
    results = each_app(measure, options.samples, PART_SAMPLES, options)
    counts = {app: result["counts"] for app, result in results.items()}
    total: Counter[str] = sum(counts.values(), Counter())
    head = ("App", "Steps", "Same", "Toast expired", "Changes by itself", "Too early", "Settled")
    print_table([head, *(_row(*item) for item in [*counts.items(), ("all", total)])])
    print_commonest("Steps that ended too early", results, "early", 10)
    print_commonest("Changes that were left out", results, "excused", 3)
    print_commonest("Errors of ours", results, "errors")
    samples, early = total["samples"], total["early"]
    print(f"\nWith 95% confidence, at least {least_rate(samples - early, samples):.2%} of steps settle.")
    return 0 if samples - early >= LEAST_SETTLED * samples > 0 else 1


def measure(app: str, samples: int, seed: int, layout: int) -> Tallies:
    """Walk through one app until `samples` steps have been compared."""
    tallies: Tallies = {name: Counter() for name in ("counts", "early", "excused", "errors")}
    with running(app) as copy:
        # Short episodes give both policies, and many fresh starts, their share of a small sample.
        walk = Walk(copy, seed, max_steps=40, layout=layout)
        with contextlib.closing(walk.env) as env:
            for _ in range(MOST_STEPS_A_SAMPLE * samples):
                if tallies["counts"]["samples"] == samples:
                    break
                try:
                    step = walk.step()
                    if step.is_last or step.outcome not in ("changed", "navigated", "error"):
                        continue
                    verdict, difference = _compare(env)
                except domgym.DomGymError as error:
                    walk.abandon_episode()
                    tallies["errors"][f"{type(error).__name__}: {error.message}"] += 1
                    continue
                tallies["counts"].update(["samples", verdict])
                if verdict != "same":
                    tally = tallies["early" if verdict == "early" else "excused"]
                    tally[f"{step.description}: {difference}"] += 1
    return tallies


def _compare(env: domgym.ExploreEnv) -> tuple[str, str]:
    returned, later = env.view()["page"], env.linger(LINGER_SECONDS)
    if not _differences(returned, later):
        return "same", ""
    verdict, difference = verdict_on(returned, later, env.linger(LINGER_SECONDS))
    return verdict, "".join(f"({warning}) " for warning in returned["warnings"]) + difference


def verdict_on(returned: Page, later: Page, latest: Page) -> tuple[str, str]:
    """Why a page differs `later` from what a step `returned`, and how. `latest` is later again."""
    differences = _differences(returned, later)
    shown = "; ".join(f"{old[:70]!r} became {new[:70]!r}" for old, new in differences[:3])
    messages = [page["notices"] + page["errors"] for page in (returned, later)]
    toasts = " ".join(message for message in messages[0] if message not in messages[1])
    in_toasts = {_summary(control) for control in returned["controls"] if _stands_in(control, toasts)}
    lasting = [(old, new) for old, new in differences if new or not (old in toasts or old in in_toasts)]
    if not lasting:
        return "toast", shown
    # A clock replaces again what it has just put there. A late answer to the action stays.
    replaced_again = {old for old, new in _differences(later, latest) if old and new}
    return "itself" if all(new in replaced_again for _, new in lasting) else "early", shown


def least_rate(successes: int, trials: int) -> float:
    """The lower end of the exact one-sided 95% confidence interval (Clopper and Pearson)."""

    def chance_of_so_many(rate: float) -> float:
        return sum(
            math.exp(math.log(math.comb(trials, k)) + k * math.log(rate) + (trials - k) * math.log1p(-rate))
            for k in range(successes, trials + 1)
        )

    low, high = 0.0, 1.0
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (middle, high) if chance_of_so_many(middle) < 0.05 else (low, middle)
    return low


def _differences(before: Page, after: Page) -> list[tuple[str, str]]:
    """Pairs of what was there and what is: runs of words, and single controls."""
    differences = [(" ".join(old), " ".join(new)) for old, new in _edits(*map(_words, (before, after)))]
    for old, new in _edits(
        *([_summary(control) for control in page["controls"]] for page in (before, after))
    ):
        width = max(len(old), len(new))
        differences += zip(old + [""] * (width - len(old)), new + [""] * (width - len(new)), strict=True)
    return differences


def _edits(old: list[str], new: list[str]) -> list[tuple[list[str], list[str]]]:
    steps = [] if old == new else difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [(old[a:b], new[c:d]) for kind, a, b, c, d in steps if kind != "equal"]


def _words(page: Page) -> list[str]:
    return [page["url"], *page["text"].split()]


def _summary(control: Control) -> str:
    """What a control is and holds, and whether it can be used. Where it lies on the screen is left out."""
    states = [flag for flag in control["flags"] if flag in ("disabled", "covered", "checked", "expanded")]
    return " ".join([control["role"], control["name"], control["value"], *states]).strip()


def _stands_in(control: Control, text: str) -> bool:
    return any(own and own in text for own in (control["name"], control["context"]))


def _row(app: str, count: Counter[str]) -> tuple[object, ...]:
    verdicts = (count[key] for key in ("same", "toast", "itself", "early"))
    return (app, count["samples"], *verdicts, share(count["samples"] - count["early"], count["samples"]))


if __name__ == "__main__":
    sys.exit(main())
