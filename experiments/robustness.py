"""Whether the env holds on real apps: no errors, few blocked actions, and every control offered.

It walks through each app of the corpus, logged in where there is a login. Along the way a referee, which
is a second client of the browser, compares what is offered with Chromium's accessibility tree.
Exits with 1 if an app misses a target.
"""

import contextlib
import sys
from collections import Counter

import numpy as np
from numpy.typing import NDArray

import domgym
from domgym.layout import Layout
from domgym.views import Control, View

from . import referee
from .corpus import running
from .walking import (
    Step,
    Tallies,
    Walk,
    corpus_parser,
    each_app,
    own_browser,
    positive,
    print_commonest,
    print_table,
    share,
)

MOST_BLOCKED = 0.02
LEAST_OFFERED = 0.98
PART_STEPS = 200
SAMPLE_EVERY = 20
BOX_TOLERANCE = 1.5
"""In pixels. The env rounds its boxes."""
AVOIDED = [
    r"(^|[^a-z])(log|sign)[ _-]?(out|off)($|[^a-z])",
    r"(change|update)[ _-]?((my|your) )?password|password[ _/-]?change",
    r"(delete|close|deactivate|remove)[ _-]?((my|your|this) )?(account|profile)",
]
"""What domgym leaves alone by default, so that the referee does not expect it."""
TALLIES = ("counts", "errors", "logins", "obstacles", "missed", "signals", "warnings", "unjudged")


def main() -> int:
    """Run the benchmark, and print its table."""
    parser = corpus_parser("robustness", __doc__)
    parser.add_argument("--steps", type=positive, default=2000, help="on each app")
    options = parser.parse_args()
    results = each_app(measure, options.steps, PART_STEPS, options)
    counts = {app: result["counts"] for app, result in results.items()}
    head = (
        "App",
        "Steps",
        "Errors",
        "Logged out",
        "Blocked, random",
        "Blocked, hybrid",
        "Controls",
        "Offered",
        "In a slot",
    )
    print_table(
        [head, *(_row(*item) for item in [*counts.items(), ("all", sum(counts.values(), Counter()))])]
    )
    print_commonest("Errors of ours", results, "errors")
    print_commonest("Pages that asked for a login", results, "logins")
    print_commonest("Why actions were blocked", results, "obstacles")
    print_commonest("Controls that were not offered", results, "missed")
    print_commonest("Samples that the referee could not judge", results, "unjudged")
    print_commonest("Warnings on sampled pages", results, "warnings", 2)
    print_commonest("Signs of bugs in the apps", results, "signals", 2)
    failing = [app for app, count in counts.items() if not _meets_targets(count)]
    print(f"\nTargets missed on: {', '.join(failing)}" if failing else "\nEvery app meets the targets.")
    return 1 if failing else 0


def measure(app: str, steps: int, seed: int, layout: int) -> Tallies:
    """Walk through one app."""
    tallies: Tallies = {name: Counter() for name in TALLIES}
    counts = tallies["counts"]
    with running(app) as copy:
        walk = Walk(copy, seed, layout=layout, browser_args=[referee.BROWSER_FLAG])
        with contextlib.closing(walk.env) as env:
            for number in range(steps):
                counts["steps"] += 1
                try:
                    step = walk.step()
                except domgym.DomGymError as error:
                    counts["errors"] += 1
                    tallies["errors"][f"{type(error).__name__}: {error.message}"] += 1
                    continue
                if step.shows_login and copy.app.login is not None:
                    counts["logged out"] += 1
                    tallies["logins"][env.view()["page"]["url"].removeprefix(copy.origin)] += 1
                _note_step(step, env, tallies)
                is_due = counts["samples"] <= number // SAMPLE_EVERY
                if is_due and step.outcome != "pending" and not step.is_last:
                    counts["samples"] += 1
                    _note_sample(env, tallies)
    return tallies


def _note_step(step: Step, env: domgym.ExploreEnv, tallies: Tallies) -> None:
    # The first of two picks never touches the browser, and so cannot be blocked.
    tallies["counts"][f"{step.policy} actions"] += step.outcome != "pending"
    tallies["signals"].update(f"{signal['kind']}: {signal['message']}" for signal in step.signals)
    # An action may be blocked and raise a signal too, and its outcome then names only the signal.
    if step.outcome in ("blocked", "error") and (obstacle := env.view()["history"][0].get("obstacle")):
        tallies["counts"][f"{step.policy} blocked"] += 1
        tallies["obstacles"][f"{step.description}: {obstacle}"] += 1


def _note_sample(env: domgym.ExploreEnv, tallies: Tallies) -> None:
    view, browser = env.view(), own_browser()
    page = view["page"]
    tallies["warnings"].update(page["warnings"])
    try:
        if browser is None:
            raise referee.RefereeError("there is no browser")
        expected = referee.expected_controls(browser, page["url"], AVOIDED)
    except referee.RefereeError as error:
        tallies["unjudged"][str(error)] += 1
        return
    standings = np.array(_standings(view, env.action_masks(), env.layout), dtype=np.str_)
    rects = np.array([control["rect"] for control in page["controls"]]).reshape(-1, 1, 4)
    for control in expected:
        found = set(standings[(abs(rects - np.array(control.boxes)) <= BOX_TOLERANCE).all(2).any(1)])
        tallies["counts"].update(controls=1, slotted="slotted" in found)
        if found & {"slotted", "waiting"}:
            tallies["counts"]["offered"] += 1
        else:
            why = ", ".join(sorted(found)) or "not seen"
            tallies["missed"][f"{control.role} {control.name[:40]!r} ({why}) {control.markup}"] += 1


def _standings(view: View, mask: NDArray[np.bool_], layout: Layout) -> list[str]:
    """For each control: `slotted` with an action, `waiting` for its turn in a slot, or why it is neither."""
    has_action = [row.any() for row in mask[len(layout.page_verbs) :].reshape(-1, len(layout.verbs))]
    slot_of = {slot["item"].get("control"): number for number, slot in enumerate(view["slots"])}

    def standing(index: int, control: Control) -> str:
        for flag in ("disabled", "covered", "forbidden"):
            if flag in control["flags"]:
                return flag
        if index not in slot_of:
            return "waiting"
        is_chosen_radio = control["role"] == "radio" and "checked" in control["flags"]
        return "slotted" if has_action[slot_of[index]] or is_chosen_radio else "no action"

    return [standing(*item) for item in enumerate(view["page"]["controls"])]


def _row(app: str, count: Counter[str]) -> tuple[object, ...]:
    blocked = (
        share(count[f"{policy} blocked"], count[f"{policy} actions"]) for policy in ("random", "hybrid")
    )
    offered = (share(count[key], count["controls"]) for key in ("offered", "slotted"))
    return (app, count["steps"], count["errors"], count["logged out"], *blocked, count["controls"], *offered)


def _meets_targets(count: Counter[str]) -> bool:
    return (
        count["errors"] == count["logged out"] == 0
        and count["random blocked"] < MOST_BLOCKED * count["random actions"]
        and count["hybrid blocked"] < MOST_BLOCKED * max(1, count["hybrid actions"])
        and count["offered"] >= LEAST_OFFERED * count["controls"] > 0
    )


if __name__ == "__main__":
    sys.exit(main())
