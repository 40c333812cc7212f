"""Every setting of a training run. The command line's options are made from this class."""

import dataclasses
import functools
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from .. import _native
from .._sources import Source, as_list, find_sources, is_folder, is_own
from ..errors import UsageError

DEFAULT_STEPS = 10_000
EVAL_EVERY = 2000
RULES = "rules"

_Number = TypeVar("_Number", int, float)


def _tunable(default: _Number, least: float, most: float, meaning: str) -> _Number:
    return field(default=default, metadata={"range": (least, most), "help": meaning})


def _fresh_folder() -> Path:
    return Path("domgym-runs") / f"train-{datetime.now():%Y%m%d-%H%M%S}"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What to train on, for how long, and how."""

    tasks: Sequence[Any] = ()
    """MiniWoB++ tasks, folders of mined ones, and your own: a `Task`, its class or `"FILE.py:CLASS"`.

    Their app is the one in `urls`, or else that in a folder's `domgym.yaml` or a task's attribute `url`.
    """
    urls: Sequence[str] = ()
    """Apps to train on, with the reward for exploring."""
    graphs: Sequence[str | Path] = ()
    """Recorded state graphs to train on with no browser, or folders of them."""
    procedural: bool = False
    """Whether to train on generated apps."""
    env: Mapping[str, Any] = field(default_factory=dict)
    """Settings for every env, as `gymnasium.make` takes them."""
    steps: int | None = None
    """Stop after this many steps in all, earlier calls included. With no `time`, `DEFAULT_STEPS`."""
    time: float | None = None
    """Stop after this many seconds in all, earlier calls included. Export and evaluation come on top."""
    out: Path = field(default_factory=_fresh_folder)
    """The folder for the model, the checkpoint and the log."""
    resume: bool = False
    """Whether to go on with the run in `out`. Its settings hold for all that is left at the default."""
    start_from: str | Path | None = None
    """A shipped model's name or an exported file, whose network is trained on. It fixes width and layers.

    Its layout holds too, unless `env` names another, to which the weights are then carried over.
    """
    network: Any = None
    """Your own: a `torch.nn.Module`, its class or `"FILE.py:NAME"`. A class may take `layout` and `slots`."""
    bonus: Any = None
    """Adds to each reward: a function of `observation` and `info`, the class of one, or `"FILE.py:NAME"`."""
    eval_every: int | None = None
    """The steps between evaluations, which keep the best model. 0 is never, and so is the default unless the
    task, the network or the bonus is your own."""
    imitate: Sequence[str | Path] = ()
    """What to imitate before PPO begins: `"rules"`, and folders of recorded episodes."""
    alone: bool = False
    """Whether the model takes every step on apps. If not, it is trained inside the hybrid."""
    rules: str | None = None
    """The hybrid's rules file, in place of the built-in rules."""
    record: bool = False
    """Whether to keep the state graph of each app's env in `out`."""
    ray: str | None = None
    """The address of a Ray cluster on which the envs run."""

    seed: int = _tunable(0, 0, 2**63 - 1, "seeds the weights, the episodes and the sampling")
    envs: int = _tunable(2, 1, 256, "browsers side by side; at least one for each thing to play")
    eval_episodes: int = _tunable(100, 0, math.inf, "episodes on unseen seeds for each task, at the end")
    validation_episodes: int = _tunable(10, 1, math.inf, "episodes for each task or app in --eval-every")
    threshold: float = _tunable(_native.DEFAULT_THRESHOLD, 0, 1, "the confidence from which a rule acts")
    imitation_steps: int = _tunable(2000, 1, math.inf, "steps that the rules play to be imitated")
    demonstrations: int = _tunable(
        3, 0, math.inf, "how often each mined task's solution is played to be imitated"
    )
    imitation_epochs: int = _tunable(8, 1, math.inf, "passes over the steps to imitate")

    rollout_steps: int = _tunable(128, 2, math.inf, "steps of each env between updates, on average")
    epochs: int = _tunable(4, 1, math.inf, "passes over a rollout")
    minibatch: int = _tunable(64, 2, math.inf, "steps in one gradient step")
    learning_rate: float = _tunable(5e-4, 0, 1, "Adam's step size, which falls to a tenth by the end")
    gamma: float = _tunable(0.9, 0, 1, "the discount for each step")
    gae_lambda: float = _tunable(0.9, 0, 1, "how far advantages trust rewards over the critic")
    clip: float = _tunable(0.2, 0, 1, "how far one update may move an action's probability ratio from 1")
    target_kl: float = _tunable(0.05, 0, math.inf, "an update ends after an epoch whose KL is above this")
    entropy_weight: float = _tunable(0.01, 0, math.inf, "the bonus for keeping choices open")
    value_weight: float = _tunable(0.5, 0, math.inf, "the weight of the critic's loss")
    replay_weight: float = _tunable(0.5, 0, math.inf, "the weight of practising a task's earlier successes")
    scramble: float = _tunable(0.0, 0, 1, "the share of episodes in which the words' hashes are shuffled")
    max_grad_norm: float = _tunable(0.5, 0, math.inf, "gradients are scaled down to this norm")
    width: int = _tunable(64, 4, 1024, "the network's width, a multiple of 4")
    layers: int = _tunable(1, 1, 12, "the network's layers of attention")

    def __post_init__(self) -> None:
        for name in ("tasks", "urls", "graphs", "imitate"):
            object.__setattr__(self, name, as_list(getattr(self, name)))
        object.__setattr__(
            self, "tasks", [str(it.absolute()) if isinstance(it, Path) else it for it in self.tasks]
        )
        object.__setattr__(self, "out", Path(self.out))
        if self.ray and self.folders:
            raise UsageError("a folder of tasks cannot be played with --ray")
        if self.network is not None and self.start_from is not None:
            raise UsageError("--from trains domgym's own network", "load your network's weights in its class")
        if (self.eval_every or 0) < 0:
            raise UsageError(f"eval_every is {self.eval_every}, but must be at least 0")
        if self.record and (self.ray or not (self.urls or self.resume)):
            raise UsageError("--record needs an app's URL, and cannot be used with --ray")
        if not self.resume:
            self.env_sources()  # It refuses a run with none.
        for name, budget in (("steps", self.steps), ("time", self.time)):
            if budget is not None and not 0 < budget < math.inf:
                raise UsageError(f"{name} is {budget}, but must be more than 0")
        for setting in self.hyperparameters():
            value, (least, most) = getattr(self, setting.name), setting.metadata["range"]
            if not least <= value <= most:
                allowed = f"at least {least}" if most == math.inf else f"{least} to {most}"
                raise UsageError(f"{setting.name} is {value}, but must be {allowed}")
        if self.width % 4:
            raise UsageError(f"width is {self.width}, but must be a multiple of 4")

    @classmethod
    def hyperparameters(cls) -> list[dataclasses.Field[Any]]:
        """The fields that are plain numbers, each with a `range` and a `help` in its metadata."""
        return [setting for setting in dataclasses.fields(cls) if "range" in setting.metadata]

    def given(self) -> dict[str, Any]:
        """The settings that are not at their defaults."""
        plain = Settings(resume=True)
        values = {setting.name: getattr(self, setting.name) for setting in dataclasses.fields(self)}
        changed = {name: value for name, value in values.items() if value not in (getattr(plain, name), [])}
        return changed | {"out": self.out, "resume": self.resume}

    def env_sources(self) -> list[Source]:
        """The task or app of each env."""
        if not (sources := self._sources):
            raise UsageError("nothing to train on", "give an app's URL, or a task as in --task click-button")
        return [sources[index % len(sources)] for index in range(max(self.envs, len(sources)))]

    @property
    def folders(self) -> list[str]:
        """Those of `tasks` that are folders of mined ones."""
        return list(filter(is_folder, self.tasks))

    @property
    def evaluation_interval(self) -> float:
        """The steps between evaluations: infinite if there are none."""
        has_own = self.network is not None or self.bonus is not None or any(map(is_own, self.tasks))
        return (EVAL_EVERY * has_own if self.eval_every is None else self.eval_every) or math.inf

    def env_key(self, index: int) -> str:
        """Names an env in a checkpoint, without its address, which may hold a password."""
        return f"{index} {zlib.crc32(self.env_sources()[index].name.encode(errors='replace')):08x}"

    def spent(self, steps: int, seconds: float) -> float:
        """The share of the budget that these have used."""
        return min(1.0, max(steps / self.step_limit, seconds / self.time_limit))

    @functools.cached_property
    def _sources(self) -> list[Source]:
        return find_sources(self.tasks, self.urls, self.graphs, self.procedural, self.env)

    @property
    def step_limit(self) -> float:
        """The steps after which training stops: infinite if only time bounds it."""
        return self.steps or (math.inf if self.time else DEFAULT_STEPS)

    @property
    def time_limit(self) -> float:
        """The seconds after which training stops: infinite if only steps bound it."""
        return self.time or math.inf
