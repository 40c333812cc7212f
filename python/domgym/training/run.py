"""A training run from start to end: open the envs, learn, export, evaluate."""

import contextlib
import dataclasses
import json
import logging
import signal
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.vector import AutoresetMode

from ..envs import ExploreEnv, MiniWoBEnv
from ..errors import UsageError
from ..policies import Policy
from ..vector import BrowserVectorEnv, numbered
from . import checkpoint
from .checkpoint import Learner
from .export import export
from .ppo import learn
from .rollout import Actor, RewardScale, Team
from .settings import Settings

MODEL_FILE = "model.onnx"
SUMMARY_FILE = "summary.json"

_FORMAT = 1

_log = logging.getLogger(__name__)


@dataclass
class Summary:
    """What a run made.

    Attributes:
        model: The exported file.
        steps: The steps learned from, earlier sittings included.
        seconds: The time that those took.
        logit_gap: The largest difference between the file's logits in Rust and the network's in PyTorch.
        interrupted: Whether Ctrl-C cut the run short.
        success: For each task, the share of unseen episodes that the file's likeliest actions solved.
    """

    model: Path
    steps: int
    seconds: float
    logit_gap: float
    interrupted: bool
    success: dict[str, float] = field(default_factory=dict)

    def to_json(self) -> str:
        """The text of `summary.json`."""
        return json.dumps({"format": _FORMAT, **dataclasses.asdict(self)}, indent=2, default=str)


def run(settings: Settings) -> Summary:
    """Do all that `settings` asks for."""
    out = settings.out
    if settings.resume:
        learner = Learner.load(out)
    elif any((out / name).exists() for name in (checkpoint.FILE, MODEL_FILE)):
        raise UsageError(f"{out} already holds a run", "pass --resume to go on with it, or another --out")
    else:
        learner = Learner.new(settings.width, settings.seed)

    # A wrong address or a missing browser fails here, before anything is written.
    with _one_torch_thread(), _open_team(settings, learner) as team:
        first_states = list(team.states)
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot make the folder {out}: {error.strerror}") from None
        with _ctrl_c_as_event() as stop:
            _log.info("training with %d envs into %s; Ctrl-C stops and exports", len(team.actors), out)
            learn(learner, team, settings, stop)
            _log.info("exporting %s", out / MODEL_FILE)
            gap = export(learner.network, out / MODEL_FILE, first_states)
    summary = Summary(out / MODEL_FILE, learner.steps, round(learner.seconds, 2), gap, stop.is_set())

    if settings.eval_episodes and not summary.interrupted:
        try:
            for task in dict.fromkeys(settings.tasks):
                summary.success[task] = evaluate(Policy.load(summary.model), task, settings)
        except KeyboardInterrupt:
            summary.interrupted = True
    (out / SUMMARY_FILE).write_text(summary.to_json() + "\n", encoding="utf-8")
    return summary


def evaluate(policy: Policy, task: str, settings: Settings) -> float:
    """The share of the seeds 0, 1, 2 and so on, which training never uses, that `policy` solves."""
    solved = 0
    with MiniWoBEnv(task, **settings.env) as env:
        for seed in range(settings.eval_episodes):
            observation, info = env.reset(seed=seed)
            while "is_success" not in info:
                action = policy.act(observation, info["action_mask"], deterministic=True)
                observation, _, _, _, info = env.step(action)
            solved += info["is_success"]
    _log.info("%s: solved %d of %d unseen episodes", task, solved, settings.eval_episodes)
    return solved / settings.eval_episodes


@contextlib.contextmanager
def _open_team(settings: Settings, learner: Learner) -> Iterator[Team]:
    sources = [(task, True) for task in settings.tasks] + [(url, False) for url in settings.urls]
    # Tasks have fewer slots than apps by default, and a batch has one shape.
    shared = {"slots": ExploreEnv(settings.urls[0]).config["slots"]} if settings.urls else {}
    envs, actors = [], []
    for index in range(max(settings.envs, len(sources))):
        source, is_task = sources[index % len(sources)]
        env_settings: dict[str, Any] = {**shared, **numbered(source, settings.env, index)}
        envs.append(MiniWoBEnv(source, **env_settings) if is_task else ExploreEnv(source, **env_settings))
        # With the count of updates in the seed, a resumed run does not replay its first episodes.
        random = np.random.default_rng([settings.seed, learner.updates, index + 1])
        # One scale for each actor, not each app, so that the envs' pace cannot change a reward.
        scale = None if is_task else learner.scales.setdefault(f"{index} {source}", RewardScale())
        actors.append(Actor(source, settings, random, scale))
    with BrowserVectorEnv(envs, AutoresetMode.SAME_STEP) as vector:
        yield Team(vector, actors)


@contextlib.contextmanager
def _ctrl_c_as_event() -> Iterator[threading.Event]:
    """A `KeyboardInterrupt` could strike anywhere: half-way through an update, or as a thread starts."""
    pressed = threading.Event()
    ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if ours:
        signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        yield pressed
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


@contextlib.contextmanager
def _one_torch_thread() -> Iterator[None]:
    """The network is small, and PyTorch's spinning workers would take the browsers' cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
