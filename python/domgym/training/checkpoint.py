"""All that a run has learned, and its file."""

import contextlib
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch

from .. import layout
from ..errors import UsageError
from .bonus import Bonus
from .network import Network
from .own_network import AnyNetwork, OwnNetwork
from .samples import RewardScale

FILE = "checkpoint.pt"

_FORMAT = 1


@dataclass
class Learner:
    """The network, its optimiser, and how far they have come."""

    network: AnyNetwork
    updates: int = 0
    steps: int = 0
    seconds: float = 0.0
    scales: dict[str, RewardScale] = field(default_factory=dict)
    bonus: Bonus | None = None
    saved_bonus: Any = None
    """The state that the bonus had in the checkpoint."""
    best: tuple[float, int] | None = None
    """The best evaluation's score, and its step."""

    def __post_init__(self) -> None:
        self.optimizer = torch.optim.Adam(self.network.parameters(), eps=1e-5, fused=True)

    @classmethod
    def new(cls, version: int, width: int, layers: int, seed: int) -> Self:
        """An untrained learner."""
        return cls(Network.seeded(seed, width, layers, layout.get(version)))

    @classmethod
    def load(cls, folder: Path, own: OwnNetwork | None = None) -> Self:
        """The learner that `save` left in `folder`. A network of the user's `own` gets its weights."""
        path = folder / FILE
        if not path.is_file():
            raise UsageError(f"there is no checkpoint in {folder}", "give the folder of a run in --out")
        again = "start a new run, with another --out"
        try:
            saved = torch.load(path, weights_only=True)
            known = saved["format"] == _FORMAT and saved["layout"] <= layout.LATEST.version
            if known:
                learner = (
                    cls(own) if own else cls.new(saved["layout"], saved["width"], saved["layers"], seed=0)
                )
                learner.network.load_state_dict(saved["network"])
                learner.best, learner.saved_bonus = saved.get("best"), saved.get("bonus")
                learner.optimizer.load_state_dict(saved["optimizer"])
                learner.updates, learner.steps, learner.seconds = saved["progress"]
                learner.scales = {name: RewardScale(*scale) for name, scale in saved["scales"].items()}
        except Exception as error:  # PyTorch raises errors of many kinds for a damaged file.
            other = "is of another network than the one given" if own else "not a checkpoint of domgym's"
            raise UsageError(f"{path} is damaged, or {other}", again) from error
        if not known:
            raise UsageError(f"{path} was made by a version of domgym with other formats", again)
        return learner

    @contextlib.contextmanager
    def on_best_device(self) -> Iterator[None]:
        """For gradient steps: on CUDA if there is one. Single decisions are quicker on the CPU."""
        if not torch.cuda.is_available():
            yield
            return
        try:
            self._move("cuda")
            yield
        finally:
            self._move("cpu")

    def set_learning_rate(self, rate: float) -> None:
        for group in self.optimizer.param_groups:
            group["lr"] = rate

    def gradient_step(self, loss: torch.Tensor, max_grad_norm: float) -> None:
        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), max_grad_norm)
        self.optimizer.step()

    def _move(self, device: str) -> None:
        self.optimizer.zero_grad()
        self.network.to(device)
        # Loading puts the optimiser's state where its weights are.
        self.optimizer.load_state_dict(self.optimizer.state_dict())

    def save(self, folder: Path, name: str = FILE) -> None:
        """Write the checkpoint. A kill at any moment leaves this one or the one before."""
        saved = {
            "format": _FORMAT,
            "layout": self.network.layout.version,
            **size_of(self.network),
            "best": self.best,
            "bonus": self.bonus and self.bonus.state_dict(),
            "network": self.network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "progress": (self.updates, self.steps, self.seconds),
            "scales": {name: dataclasses.astuple(scale) for name, scale in self.scales.items()},
        }
        draft = folder / f"{name}.part"
        with draft.open("wb") as file:
            torch.save(saved, file)
        draft.replace(folder / name)


def size_of(network: AnyNetwork) -> dict[str, Any]:
    """The settings that give domgym's own network its size."""
    return {"width": network.width, "layers": len(network.layers)} if isinstance(network, Network) else {}
