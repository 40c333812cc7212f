"""A training run from start to end: open the envs, learn, export, evaluate."""

import contextlib
import dataclasses
import functools
import json
import logging
import signal
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from .. import layout
from .._provenance import versions
from .._sources import is_own
from ..errors import AppError, BrowserError, UsageError
from ..evaluation import evaluate
from ..policies import Policy
from ..task_sets import task_list
from . import checkpoint, resuming, validation
from .bonus import Bonus
from .checkpoint import Learner
from .clock import Clock
from .export import export, read_network
from .imitation import imitate, read_recordings, recorded_layout
from .own_network import OwnNetwork
from .ppo import learn
from .rollout import Collector, LocalCollector, slots_of
from .samples import Sample
from .settings import Settings
from .states import State
from .transfer import transfer

MODEL_FILE = "model.onnx"
SUMMARY_FILE = "summary.json"
GRAPHS_FOLDER = "graphs"

_FORMAT = 1
_SOLUTIONS_SHARE = 0.5

_log = logging.getLogger(__name__)


@dataclass
class Summary:
    """What a run made.

    Attributes:
        model: The exported file.
        steps: The steps that were played to learn from, earlier calls included.
        seconds: The time that those took.
        logit_gap: The largest difference between the file's logits in Rust and the network's in PyTorch.
        interrupted: Whether a signal cut the run short.
        success: For each task, the share of unseen episodes that the file's likeliest actions solved.
        best: The `model`, `steps` and `score` of the best evaluation during training, if there was one.
        signal: The name of that signal, such as `SIGINT` for Ctrl-C.
        settings: Every setting, the seed included, without secrets.
        versions: Of domgym and the packages that results depend on.
    """

    model: Path
    steps: int
    seconds: float
    logit_gap: float
    interrupted: bool
    success: dict[str, float] = field(default_factory=dict)
    signal: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    best: dict[str, Any] | None = None

    def to_json(self) -> str:
        """The text of `summary.json`."""
        return json.dumps({"format": _FORMAT, **dataclasses.asdict(self)}, indent=2, default=str)


def run(settings: Settings, default_layout: int) -> Summary:
    """Do all that `settings` asks for. `default_layout` holds if no setting, model or episode brings one."""
    out = settings.out
    learner = _learner(settings, default_layout)
    # A checkpoint or a model brings its own size and layout, which is the one to store.
    network = learner.network
    env = {**settings.env, "layout": network.layout.version}
    if settings.start_from is not None and not settings.resume:
        env = Policy(settings.start_from).settings | env
    if isinstance(network, OwnNetwork):
        env["slots"] = network.slots
    if settings.bonus is not None:
        env.setdefault("info", ["state"])
    if network.state_size and settings.imitate:
        raise UsageError("a recurrent network cannot imitate single steps", "leave out --imitate")
    # Its state must follow every step, so no rule may take one.
    alone = settings.alone or bool(network.state_size)
    settings = dataclasses.replace(settings, env=env, alone=alone, **checkpoint.size_of(network))
    if settings.bonus is not None:
        learner.bonus = Bonus(settings.bonus, network.layout, slots_of(settings), settings.seed)
        learner.bonus.load_state_dict(learner.saved_bonus)
    should_imitate = bool(settings.imitate) and not settings.resume
    recorded = read_recordings(settings) if should_imitate else []

    # A wrong address or a missing browser fails here, before anything is written.
    with _one_torch_thread(), _open_collector(settings, learner) as collector:
        first_states = list(collector.states)
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot make the folder {out}: {error.strerror}") from None
        clock, updates = Clock(learner.seconds, settings.time_limit), learner.updates
        with clock.catching_signals():
            resuming.write(settings)
            envs = len(settings.env_sources())
            _log.info("training with %d envs into %s; Ctrl-C stops and exports", envs, out)
            try:
                solutions = [] if network.state_size else _solutions(collector, settings, clock)
                if should_imitate or (solutions and not settings.resume):
                    imitate(learner, recorded + solutions, collector, settings, clock)
                validate = functools.partial(validation.validate, learner, settings, first_states)
                learn(learner, collector, settings, clock, solutions, validate)
            except (AppError, BrowserError):
                # A signal to the whole process group ends the app and the browsers too.
                if clock.signal is None:
                    if learner.updates > updates:
                        _export_model(learner, settings, clock, first_states)
                    raise
            finally:
                _keep_graphs(collector, out / GRAPHS_FOLDER)
            summary = _export_model(learner, settings, clock, first_states)

    tasks = [
        task
        for task in settings.tasks
        if task not in settings.folders or any(it["split"] == "test" for it in task_list(task, "all"))
    ]
    urls = settings.urls if any(is_own(task) or task in settings.folders for task in tasks) else []
    if tasks and settings.eval_episodes and not summary.interrupted:
        try:
            scores = evaluate(
                summary.model, tasks=tasks, urls=urls, episodes=settings.eval_episodes, env=settings.env
            )
            summary.success = {score.source: score.figures["success"].mean for score in scores.sources}
        except KeyboardInterrupt:
            summary.interrupted, summary.signal = True, signal.SIGINT.name
        _write(summary, out)
    return summary


def _solutions(collector: Collector, settings: Settings, clock: Clock) -> list[Sample]:
    """Playing them takes at most a share of the time that is left."""
    if not (settings.folders and settings.demonstrations and isinstance(collector, LocalCollector)):
        return []
    until = clock.seconds() + _SOLUTIONS_SHARE * (settings.time_limit - clock.seconds())
    return collector.play_solutions(
        settings.demonstrations, lambda: clock.is_over() or clock.seconds() > until
    )


def _export_model(learner: Learner, settings: Settings, clock: Clock, states: list[State]) -> Summary:
    """Bring the model and the summary up to date, so that neither is an earlier call's."""
    model = settings.out / MODEL_FILE
    _log.info("exporting %s", model)
    gap = export(learner.network, model, states, settings=settings.env)
    summary = Summary(model, learner.steps, round(learner.seconds, 2), gap, clock.signal is not None)
    if learner.best is not None:
        score, steps = learner.best
        summary.best = {"model": str(settings.out / validation.MODEL_FILE), "steps": steps, "score": score}
    summary.signal = None if clock.signal is None else clock.signal.name
    summary.settings, summary.versions = (
        resuming.describe(settings),
        versions(settings.env["layout"], "torch"),
    )
    _write(summary, settings.out)
    return summary


def _write(summary: Summary, folder: Path) -> None:
    (folder / SUMMARY_FILE).write_text(summary.to_json() + "\n", encoding="utf-8")


def _learner(settings: Settings, default_layout: int) -> Learner:
    out, version, own_network = settings.out, settings.env.get("layout"), None
    if settings.network is not None:
        slots = slots_of(dataclasses.replace(settings, env={"layout": layout.LATEST.version, **settings.env}))
        own_network = OwnNetwork.make(settings.network, version, slots, settings.seed)
    if settings.resume:
        learner = Learner.load(out, own_network)
        if version not in (None, own := learner.network.layout.version):
            raise UsageError(
                f"the run has layout {own}, so it cannot go on with {version}",
                "start another run from this one's model, with --from and another --out",
            )
        return learner
    if any((out / name).exists() for name in (checkpoint.FILE, MODEL_FILE)):
        raise UsageError(f"{out} already holds a run", "pass --resume to go on with it, or another --out")
    if own_network:
        return Learner(own_network)
    if settings.start_from is not None:
        network = read_network(settings.start_from)
        return Learner(network if version is None else transfer(network, layout.get(version)))
    if version is None:
        reads_content = settings.folders or any(map(is_own, settings.tasks))
        version = recorded_layout(settings) or (layout.LATEST.version if reads_content else default_layout)
    return Learner.new(version, settings.width, settings.layers, settings.seed)


def _open_collector(settings: Settings, learner: Learner) -> contextlib.AbstractContextManager[Collector]:
    # With the count of updates in the seeds, a resumed run does not replay its first episodes.
    if settings.ray is None:
        indices = range(len(settings.env_sources()))
        return contextlib.closing(LocalCollector.open(settings, indices, learner.updates, learner.scales))
    from .cluster import open_cluster

    return open_cluster(settings, learner.updates, learner.scales)


def _keep_graphs(collector: Collector, folder: Path) -> None:
    # After an error, an env may still be in mid-step.
    with contextlib.suppress(UsageError):
        for path in collector.write_graphs(folder) if isinstance(collector, LocalCollector) else []:
            _log.info("recorded %s", path)


@contextlib.contextmanager
def _one_torch_thread() -> Iterator[None]:
    """The network is small, and PyTorch's spinning workers would take the browsers' cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
