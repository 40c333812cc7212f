"""Writes a network as an ONNX model, and proves that the Rust core gets the same logits from it."""

import base64
import contextlib
import copy
import io
import json
import logging
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from .. import _native
from ..errors import ModelError
from ..policies import Policy
from .network import Network
from .states import State, stack

TOLERANCE = 1e-4

_OPSET = 18
# The exporter folds and renames the weights, and drops the critic. So the file also holds them as they are.
_WEIGHTS_KEY = "domgym.weights.1"
_VALUES_KEY = "domgym.values.1"


def export(
    network: Network,
    path: Path,
    states: Iterable[State] = (),
    count_weights: Mapping[str, Sequence[float]] | None = None,
) -> float:
    """Write the policy, without its critic, and return the largest gap between the runtimes' logits.

    The gap is measured on `states` and on random pages of several sizes. With `count_weights`, the search
    takes the logits for corrections of its scores.

    Raises:
        ModelError: The gap is above `TOLERANCE`. Nothing is left at `path` that was not there before.
    """
    random = np.random.default_rng(0)
    checks = [*states, *(_random_state(network, rows, random) for rows in (1, 2, 9, 128))]
    draft = path.with_suffix(".part.onnx")
    try:
        draft.write_bytes(_convert(network, count_weights).SerializeToString())
        policy = Policy.load(draft)
        gap = float(np.max([_gap(network, policy, state) for state in checks]))
        if not gap <= TOLERANCE:
            raise ModelError(f"the exported model's logits differ from PyTorch's by {gap:.2g}")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return gap


def read_network(model: str | Path) -> Network:
    """The network, critic included, of a shipped model or of a file that `export` wrote."""
    made_for = Policy.load(model).layout
    stored = onnx.load_from_string(_native.model_bytes(os.fspath(model)))
    notes = {note.key: note.value for note in stored.metadata_props}
    if _WEIGHTS_KEY not in notes:
        raise ModelError(f"the model {model} was not exported by domgym, so it cannot be trained further")
    try:
        with np.load(io.BytesIO(base64.b64decode(notes[_WEIGHTS_KEY])), allow_pickle=False) as archive:
            weights = {name: torch.from_numpy(array) for name, array in archive.items()}
        layers = len({name.split(".")[1] for name in weights if name.startswith("layers.")})
        with torch.random.fork_rng(devices=[]):
            network = Network(len(weights["norm.weight"]), layers, made_for)
        network.load_state_dict(weights)
    except Exception as error:  # NumPy and PyTorch raise errors of many kinds for damaged data.
        raise ModelError(f"the weights for training in the model {model} are damaged") from error
    return network


class _PolicyOnly(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).cpu()

    def forward(self, elements: Tensor, page: Tensor, history: Tensor) -> Tensor:
        logits: Tensor = self.network(elements, page, history)[0]
        return logits


def _convert(network: Network, count_weights: Mapping[str, Sequence[float]] | None) -> onnx.ModelProto:
    # Sizes above 1, which the exporter would take for constants.
    example = stack([_random_state(network, 5, np.random.default_rng(0))] * 3)
    with _quiet_exporter():
        program = torch.onnx.export(
            _PolicyOnly(network).eval(),
            (example.elements, example.page, example.history),
            input_names=["elements", "page", "history"],
            output_names=["logits"],
            dynamic_shapes=({0: "batch", 1: "slots"}, {0: "batch"}, {0: "batch"}),
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter notes stack traces, with the paths of the machine that trained the model.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
    arrays: dict[str, Any] = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    np.savez_compressed(weights := io.BytesIO(), **arrays)
    notes = {
        "domgym.layout": str(network.layout.version),
        _WEIGHTS_KEY: base64.b64encode(weights.getvalue()).decode(),
    }
    if count_weights is not None:
        notes[_VALUES_KEY] = json.dumps(count_weights)
    onnx.helper.set_model_props(model, notes)
    return model


@contextlib.contextmanager
def _quiet_exporter() -> Iterator[None]:
    """The exporter warns of its own internals and of packages that it could use. The check is what counts."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def _gap(network: Network, policy: Policy, state: State) -> float:
    batch = stack([state])
    with torch.inference_mode():
        expected = network(batch.elements, batch.page, batch.history)[0][0].numpy()
    actual = policy.logits({"elements": state.elements, "page": state.page, "history": state.history})
    used = network.layout.action_count(int(np.count_nonzero(state.elements[:, 0])))
    return float(np.abs(actual[:used] - expected[:used]).max())


def _random_state(network: Network, rows: int, random: np.random.Generator) -> State:
    def sparse(*shape: int) -> np.ndarray:
        return (random.uniform(-1, 1, shape) * (random.random(shape) < 0.25)).astype(np.float32)

    elements, page, history = (sparse(*shape) for shape in network.layout.shapes(rows).values())
    elements[:, 0] = 1
    page[network.first_word :: network.word_width] = is_word = np.arange(network.word_count) < rows - 1
    # As in a real observation, what is absent has only zeros, and nothing points at it.
    page[network.first_word :] *= is_word.repeat(network.word_width)
    anchors = random.integers(is_word.sum() + 1, size=(rows, len(network.anchor_columns)))
    elements[:, network.anchor_columns] = anchors / network.word_count
    return State(elements, page, history, np.ones(network.layout.action_count(rows), bool))
