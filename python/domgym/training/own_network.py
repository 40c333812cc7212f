"""A network that the user wrote, behind the interface that the trainer and the exporter use."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from .. import layout
from .._definitions import Definition, call_with, find
from ..errors import UsageError
from ..layout import Layout
from .network import Network, seeded
from .states import Batch

_CONTRACT = "see the contract in docs/reference/onnx.md"


class OwnNetwork(nn.Module):
    """It gives `module` all `slots` rows, as an env would, and sorts out what that returns."""

    def __init__(self, module: object, made_for: Layout, slots: int) -> None:
        super().__init__()
        if not isinstance(module, nn.Module):
            raise UsageError(f"the network is {module!r}, but must be a torch.nn.Module")
        self.module, self.layout, self.slots = module, made_for, slots
        self.state_size = getattr(module, "state_size", 0)
        if not isinstance(self.state_size, int) or self.state_size < 0:
            raise UsageError(f"state_size is {self.state_size!r}, but must be a whole number")

    @classmethod
    def make(cls, given: Any, version: int | None, slots: int, seed: int) -> Self:
        """From a module, its class or `FILE.py:NAME`. PyTorch's own random stream is left as it was."""
        with seeded(seed):
            module = find(given)
            made_for = layout_of(module, version) or layout.LATEST
            if not isinstance(module, nn.Module):
                definition = Definition.parse(given) if isinstance(given, str) else None
                module = call_with(module, definition, layout=made_for, slots=slots)
        # Dropout would make an action's probability differ from the one that it was drawn with.
        network = cls(module, layout_of(module, version) or made_for, slots).eval()
        if not network.check():
            raise UsageError(f"{type(module).__name__} gives no value, which training needs", _CONTRACT)
        return network

    def forward(
        self, elements: Tensor, page: Tensor, history: Tensor, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """The logits, the value if it has a critic, and the next state if it is recurrent."""
        given = self.module(elements, page, history, *[state] * bool(self.state_size))
        outputs = list(given) if isinstance(given, tuple | list) else [given]
        next_state = outputs.pop() if self.state_size and len(outputs) > 1 else None
        return outputs[0], outputs[1].reshape(-1) if len(outputs) > 1 else None, next_state

    def check(self, slots: int | None = None) -> bool:
        """Refuse a module that breaks the contract with so many slots. Tell whether it gives a value."""
        slots, name = slots or self.slots, type(self.module).__name__
        inputs = [torch.ones(2, *shape) for shape in self.layout.shapes(slots).values()]
        try:
            with torch.no_grad():
                logits, value, state = self(*inputs, torch.zeros(2, self.state_size))
        except Exception as error:
            cause = f"{name} fails on layout {self.layout.version} with {slots} slots: {error}"
            raise UsageError(cause, _CONTRACT) from error
        outputs = [("logits", logits, [2, self.layout.action_count(slots)])]
        outputs += [("value", value, [2])] * (value is not None)
        outputs += [("next state", state, [2, self.state_size])] * bool(self.state_size)
        for part, output, needed in outputs:
            if (shape := list(output.shape) if isinstance(output, Tensor) else None) != needed:
                raise UsageError(
                    f"for a batch of 2, {name} gives {part} of shape {shape}, not {needed}", _CONTRACT
                )
        return value is not None


AnyNetwork = Network | OwnNetwork


def layout_of(module: object, version: int | None) -> Layout | None:
    """The layout that the module or the settings name, if either does."""
    own = getattr(module, "layout", None)
    own = layout.get(own) if isinstance(own, int) else own if isinstance(own, Layout) else None
    if own and version not in (None, own.version):
        raise UsageError(f"the network has layout {own.version}, but the env has {version}")
    return own or (None if version is None else layout.get(version))


def score(
    network: AnyNetwork, batch: Batch, state: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor | None]:
    """The logits of the batch's actions, its values, and a recurrent network's next state."""
    if isinstance(network, Network):
        logits, value = network(batch.elements, batch.page, batch.history)
        return logits, value, None
    elements = nn.functional.pad(batch.elements, (0, 0, 0, network.slots - batch.elements.shape[1]))
    logits, value, next_state = network(elements, batch.page, batch.history, state)
    return logits[:, : batch.mask.shape[1]], value, next_state
