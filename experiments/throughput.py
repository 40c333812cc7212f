"""Steps per second of one domgym env against the `miniwob` package, on the same MiniWoB++ episodes.

    python -m experiments.throughput [--task NAME] [--episodes N] [--rounds N]

Both sides get the same seeds, and so the same problems, and the same moves, which solve them. The moves
are worked out beforehand, so only `reset` and `step` are timed. Rounds alternate between the sides.

domgym runs with its defaults: trusted input, and settling after each action. `miniwob` gets its fastest
set-up: no screenshots, no wrappers, no waiting, clicks dispatched inside the page, and whichever of the
installed browsers is quicker. Typing is one step there and two here; it is counted as one for both.
"""

import argparse
import contextlib
import importlib.metadata
import os
import re
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from miniwob.action import ActionTypes
from miniwob.environment import MiniWoBEnvironment

import domgym
from domgym.layout import action_index

PEER_BROWSERS = ("chromium-headless-shell", "chromium", "google-chrome")


@dataclass(frozen=True)
class Move:
    """Click the `nth` control of a role, or type `text` into it."""

    role: Literal["checkbox", "textbox", "button"]
    nth: int
    text: str | None = None


def tick_named_boxes(goal: str, boxes: list[str]) -> list[Move]:
    """Solve click-checkboxes, whose goal reads "Select a, b and click Submit."."""
    wanted = goal.removeprefix("Select ").removesuffix(" and click Submit.").split(", ")
    return [*(Move("checkbox", nth) for nth, name in enumerate(boxes) if name in wanted), Move("button", 0)]


def type_quoted_texts(goal: str, boxes: list[str]) -> list[Move]:
    """Solve a task whose goal quotes one text for each field, in order."""
    texts = re.findall(r'"([^"]*)"', goal)
    return [*(Move("textbox", nth, text) for nth, text in enumerate(texts)), Move("button", 0)]


SOLVERS: dict[str, Callable[[str, list[str]], list[Move]]] = {
    "click-checkboxes": tick_named_boxes,
    "enter-text": type_quoted_texts,
    "login-user": type_quoted_texts,
}


@dataclass(frozen=True)
class Problem:
    """One seed's episode, and its solution."""

    seed: int
    goal: str
    moves: list[Move]


class Side(Protocol):
    """An environment under test."""

    def rehearse(self, problem: Problem) -> list[Any]:
        """Play `problem`, check that its goal is the expected one, and return the actions for its moves."""

    def play(self, seed: int, actions: list[Any]) -> bool:
        """Reset, take `actions`, and say whether the task's raw reward was 1."""


class Ours:
    """`DomGym/MiniWoB-v0`."""

    def __init__(self, env: domgym.MiniWoBEnv) -> None:
        self.env = env

    def pose(self, task: str, seed: int) -> Problem:
        """Read the episode of `seed`, and solve it on paper."""
        self.env.reset(seed=seed)
        view = self.env.view()
        boxes = [control["name"] for control in view["page"]["controls"] if control["role"] == "checkbox"]
        return Problem(seed, view["goal"], SOLVERS[task](view["goal"], boxes))

    def rehearse(self, problem: Problem) -> list[Any]:
        self.env.reset(seed=problem.seed)
        _require_same_goal(problem, self.env.view()["goal"])
        actions = []
        for move in problem.moves:
            view = self.env.view()
            roles = [view["page"]["controls"][slot["item"]["control"]]["role"] for slot in view["slots"]]
            slot = [slot for slot, role in enumerate(roles) if role == move.role][move.nth]
            actions.append(action_index("click" if move.text is None else "type", slot))
            self.env.step(actions[-1])
            if move.text is not None:
                spans = [slot["item"].get("span", {}).get("text") for slot in self.env.view()["slots"]]
                actions.append(action_index("pick", spans.index(move.text)))
                self.env.step(actions[-1])
        return actions

    def play(self, seed: int, actions: list[Any]) -> bool:
        _, info = self.env.reset(seed=seed)
        for action in actions:
            info = self.env.step(action)[4]
        return info.get("is_success") is True


class Peer:
    """The `miniwob` package's own environment."""

    def __init__(self, env: Any) -> None:
        self.env = env
        env.set_record_screenshots(False)

    def rehearse(self, problem: Problem) -> list[Any]:
        observation, _ = self.env.reset(seed=problem.seed)
        _require_same_goal(problem, observation["utterance"])
        tags = {
            "checkbox": ["input_checkbox"],
            "textbox": ["input_text", "input_password"],
            "button": ["button"],
        }
        actions = []
        for move in problem.moves:
            elements = [
                element for element in observation["dom_elements"] if element["tag"] in tags[move.role]
            ]
            ref = elements[move.nth]["ref"]
            if move.text is None:
                action = self.env.create_action(ActionTypes.CLICK_ELEMENT, ref=ref)
            else:
                action = self.env.create_action(
                    ActionTypes.FOCUS_ELEMENT_AND_TYPE_TEXT, ref=ref, text=move.text
                )
            actions.append(action)
            observation = self.env.step(action)[0]
        return actions

    def play(self, seed: int, actions: list[Any]) -> bool:
        _, info = self.env.reset(seed=seed)
        for action in actions:
            info = self.env.step(action)[4]
        return bool(info["done"] and info["raw_reward"] == 1)


@dataclass
class Contender:
    """A side, its actions for each seed, and the seconds that each round took."""

    name: str
    side: Side
    scripts: dict[int, list[Any]]
    seconds: list[float] = field(default_factory=list)

    def run_round(self) -> None:
        """Play every episode once, against the clock."""
        start = time.perf_counter()
        unsolved = [seed for seed, actions in self.scripts.items() if not self.side.play(seed, actions)]
        self.seconds.append(time.perf_counter() - start)
        if unsolved:
            sys.exit(f"error: {self.name} did not solve the seeds {unsolved}, so its time means nothing")


def main() -> None:
    """Run the benchmark and print its table."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--task", choices=SOLVERS, default="click-checkboxes")
    parser.add_argument(
        "--episodes", type=_positive, default=50, metavar="N", help="in a round (default: 50)"
    )
    parser.add_argument("--rounds", type=_positive, default=5, metavar="N", help="of each side (default: 5)")
    options = parser.parse_args()

    with domgym.MiniWoBEnv(options.task) as env, _peers(options.task) as peers:
        ours = Ours(env)
        problems = [ours.pose(options.task, seed) for seed in range(options.episodes)]
        sides: dict[str, Side] = {f"domgym {domgym.__version__}": ours, **peers}
        # The rehearsal is also the warm-up.
        contenders = [
            Contender(name, side, {problem.seed: side.rehearse(problem) for problem in problems})
            for name, side in sides.items()
        ]
        for number in range(options.rounds):
            print(f"round {number + 1} of {options.rounds}", file=sys.stderr)
            for contender in reversed(contenders) if number % 2 else contenders:
                contender.run_round()

    steps = sum(len(problem.moves) for problem in problems)
    print(
        f"{options.task}: {options.rounds} rounds of {len(problems)} episodes and {steps} steps, all solved"
    )
    print(f"{'steps/s, resets included':<45}{'median':>8}{'least':>8}{'most':>8}")
    medians = []
    for contender in contenders:
        rates = [steps / seconds for seconds in contender.seconds]
        medians.append(statistics.median(rates))
        print(f"{contender.name:<45}{medians[-1]:>8.1f}{min(rates):>8.1f}{max(rates):>8.1f}")
    print(f"domgym is {medians[0] / max(medians[1:]):.2f}x the fastest miniwob")


@contextlib.contextmanager
def _peers(task: str) -> Iterator[dict[str, Peer]]:
    driver = shutil.which("chromedriver")
    browsers = {name: path for name in PEER_BROWSERS if (path := shutil.which(name))}
    if not driver or not browsers:
        sys.exit("error: miniwob needs Chromium and chromedriver (Debian: apt install chromium-driver)")
    version = importlib.metadata.version("miniwob")
    with contextlib.ExitStack() as envs:
        peers = {}
        for name, path in browsers.items():
            os.environ.update(MINIWOB_CHROME_BINARY=path, MINIWOB_CHROMEDRIVER=driver)
            peers[f"miniwob {version} on {name}"] = Peer(envs.enter_context(MiniWoBEnvironment(task)))
        yield peers


def _require_same_goal(problem: Problem, goal: str) -> None:
    if goal != problem.goal:
        sys.exit(f"error: seed {problem.seed} gave two problems: {problem.goal!r} and {goal!r}")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 up")
    return int(text)


if __name__ == "__main__":
    main()
