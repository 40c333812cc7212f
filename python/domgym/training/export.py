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
from typing import Any, TypeVar

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from .. import _native
from .._json import plain
from ..errors import ModelError, UsageError
from ..exporting import carried
from ..policies import Policy
from .network import Network
from .own_network import AnyNetwork, OwnNetwork
from .states import State, stack

TOLERANCE = 1e-4

_OPSET = 18
# The exporter folds and renames the weights, and drops the critic. So the file also holds them as they are.
_WEIGHTS_KEY = "domgym.weights.1"
_VALUES_KEY = "domgym.values.1"
_SETTINGS_KEY = "domgym.settings.1"

_Copied = TypeVar("_Copied", bound=nn.Module)


def export(
    network: AnyNetwork,
    path: Path,
    states: Iterable[State] = (),
    count_weights: Mapping[str, Sequence[float]] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> float:
    """Write the policy, without its critic, and return the largest gap between the runtimes' logits.

    The gap is measured on `states` and on random pages of several sizes. With `count_weights`, the search
    takes the logits for corrections of its scores. `settings` are the env's.

    Raises:
        ModelError: The gap is above `TOLERANCE`. Nothing is left at `path` that was not there before.
    """
    random, network, settings = np.random.default_rng(0), copy_of(network), carried(settings or {})
    sizes = [min(rows, settings.get("slots", rows)) for rows in (1, 2, 9, 128)]
    checks = [*states, *(_random_state(network, rows, random) for rows in sizes)]
    model = _convert(network, settings.get("slots") if isinstance(network, OwnNetwork) else None)
    onnx.helper.set_model_props(model, _notes(network, count_weights, settings))
    draft = path.with_suffix(".part.onnx")
    try:
        draft.write_bytes(model.SerializeToString())
        gap = float(np.max(list(_gaps(network, Policy.load(draft), checks, settings))))
        if not gap <= TOLERANCE:
            raise ModelError(f"the exported model's logits differ from PyTorch's by {gap:.2g}")
        draft.replace(path)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    return gap


def copy_of(network: _Copied) -> _Copied:
    """One that is on the CPU, and not in training."""
    return copy.deepcopy(network).cpu().eval()


def read_network(model: str | Path) -> Network:
    """The network, critic included, of a shipped model or of a file that `export` wrote."""
    made_for = Policy.load(model).layout
    stored = onnx.load_from_string(_native.model_bytes(os.fspath(model)))
    notes = {note.key: note.value for note in stored.metadata_props}
    if _WEIGHTS_KEY not in notes:
        raise ModelError(f"the model {model} is not of domgym's own network, so it cannot be trained further")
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
    def __init__(self, network: AnyNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        logits, *_, last = self.network(*inputs)
        return (logits, last) if self.network.state_size else (logits,)


def _convert(network: AnyNetwork, fixed_slots: int | None) -> onnx.ModelProto:
    # Sizes above 1, which the exporter would take for constants.
    example = list(stack([_random_state(network, fixed_slots or 5, np.random.default_rng(0))] * 3)[:3])
    example += [torch.zeros(3, network.state_size)] * bool(network.state_size)
    axes = [{0: "batch"} if fixed_slots else {0: "batch", 1: "slots"}, *[{0: "batch"}] * (len(example) - 1)]
    try:
        with _quiet_exporter():
            program = torch.onnx.export(
                _PolicyOnly(network).eval(),
                tuple(example),
                input_names=["elements", "page", "history", "state"][: len(example)],
                output_names=["logits", "next_state"][: len(example) - 2],
                dynamic_shapes=(tuple(axes),),
                opset_version=_OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelError(f"PyTorch cannot convert the network to ONNX: {cause}") from error
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter notes stack traces, with the paths of the machine that trained the model.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
    return model


def _notes(
    network: AnyNetwork, count_weights: Mapping[str, Sequence[float]] | None, settings: Mapping[str, Any]
) -> dict[str, str]:
    notes = {"domgym.layout": str(network.layout.version)}
    if isinstance(network, Network):
        arrays: dict[str, Any] = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
        np.savez_compressed(weights := io.BytesIO(), **arrays)
        notes[_WEIGHTS_KEY] = base64.b64encode(weights.getvalue()).decode()
    if count_weights is not None:
        notes[_VALUES_KEY] = json.dumps(count_weights)
    return notes | ({_SETTINGS_KEY: json.dumps(settings, default=plain)} if settings else {})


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


def _gaps(
    network: AnyNetwork, policy: Policy, states: Iterable[State], settings: Mapping[str, Any]
) -> Iterator[float]:
    """The states are one episode, so that a recurrent state is checked too. Above 1, a gap is relative."""
    layout, memory = network.layout, torch.zeros(1, network.state_size)
    verbs = ["wait", *settings.get("verbs", layout.page_verbs + layout.verbs)]
    for state in states:
        rows = np.pad(state.elements, ((0, settings.get("slots", state.rows) - state.rows), (0, 0)))
        arrays = {"elements": rows, "page": state.page.copy(), "history": state.history.copy()}
        arrays["history"][0, 0] = 1
        for group in settings.get("without", ()):
            for layer, columns in layout.groups[group].items():
                arrays[layer][..., columns] = 0
        inputs = [torch.from_numpy(array)[None] for array in arrays.values()]
        with torch.inference_mode():
            logits, *_, memory = network(*inputs, *[memory] * bool(network.state_size))
        used = int(np.count_nonzero(rows[:, 0]))
        compared = np.flatnonzero(np.isin([*layout.page_verbs, *layout.verbs * used], verbs))
        expected, actual = logits[0].numpy()[compared], policy.logits(arrays)[compared]
        differing = actual != expected
        yield np.max(
            abs(actual[differing] - expected[differing]) / abs(expected[differing]).clip(1), initial=0
        )


def _random_state(network: AnyNetwork, rows: int, random: np.random.Generator) -> State:
    def sparse(*shape: int) -> np.ndarray:
        return (random.uniform(-1, 1, shape) * (random.random(shape) < 0.25)).astype(np.float32)

    elements, page, history = (sparse(*shape) for shape in network.layout.shapes(rows).values())
    elements[:, 0] = 1
    if isinstance(network, Network):
        page[network.first_word :: network.word_width] = is_word = np.arange(network.word_count) < rows - 1
        # As in a real observation, what is absent has only zeros, and nothing points at it.
        page[network.first_word :] *= is_word.repeat(network.word_width)
        anchors = random.integers(is_word.sum() + 1, size=(rows, len(network.anchor_columns)))
        elements[:, network.anchor_columns] = anchors / network.word_count
    return State(elements, page, history, np.ones(network.layout.action_count(rows), bool))
