"""Evaluates the model during training, and keeps the best."""

import logging
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from ..evaluation import evaluate
from .checkpoint import Learner
from .export import export
from .settings import Settings
from .states import State

MODEL_FILE = "best.onnx"
CHECKPOINT_FILE = "best.pt"

# Between those of `domgym eval`, which must stay unseen, and those of training.
_FIRST_SEED = 2**31

_log = logging.getLogger(__name__)


def validate(learner: Learner, settings: Settings, states: Sequence[State]) -> float:
    """The mean success on the tasks, or with no task the mean return. The bonus is no part of it."""
    env = settings.env
    with tempfile.TemporaryDirectory(dir=settings.out) as folder:
        model = Path(folder, MODEL_FILE)
        export(learner.network, model, states, settings=env)
        # Its copies of the app must not be those that training has open.
        worker = {"worker": env.get("worker", 0) + len(settings.env_sources())}
        scores = evaluate(
            model,
            tasks=settings.tasks,
            split="train",
            urls=settings.urls,
            graphs=settings.graphs,
            procedural=settings.procedural,
            policy="model" if settings.alone else None,
            threshold=settings.threshold,
            episodes=settings.validation_episodes,
            seed=_FIRST_SEED,
            env={**env, **worker},
        )
        name = "success" if scores.success else "return"
        score = fmean(source.figures[name].mean for source in scores.sources if name in source.figures)
        # Of two that are equal, the later has had more training.
        is_best = learner.best is None or score >= learner.best[0]
        if is_best:
            learner.best = (score, learner.steps)
            shutil.move(model, settings.out / MODEL_FILE)
            learner.save(settings.out, CHECKPOINT_FILE)
    _log.info("evaluation at %d steps: %s %.2f%s", learner.steps, name, score, ", the best so far" * is_best)
    return score
