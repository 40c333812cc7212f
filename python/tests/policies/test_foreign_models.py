"""ONNX files that domgym did not export run as they do in ONNX Runtime, or are refused."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import domgym
from domgym import layout
from domgym.evaluation.command import main

SHAPES = {
    "elements": ["slots", len(layout.ELEMENT_COLUMNS)],
    "page": [len(layout.PAGE_COLUMNS)],
    "history": [layout.HISTORY_ROWS, len(layout.HISTORY_COLUMNS)],
}


def write_model(path, weight, squash="Identity", **saving):
    """A slot's logits are the sum of its row times `weight`, and the page's are the mean over all rows."""
    constants = {
        "weights": np.full((len(layout.ELEMENT_COLUMNS), len(layout.VERBS)), weight, np.float32),
        "spread": np.ones((1, len(layout.PAGE_VERBS)), np.float32),
    }
    nodes = [
        helper.make_node(squash, ["elements"], ["rows"]),
        helper.make_node("MatMul", ["rows", "weights"], ["each"]),
        helper.make_node("Flatten", ["each"], ["flat"]),
        helper.make_node("ReduceMean", ["flat"], ["mean"], axes=[1]),
        helper.make_node("MatMul", ["mean", "spread"], ["whole"]),
        helper.make_node("Concat", ["whole", "flat"], ["logits"], axis=1),
    ]
    inputs = [helper.make_tensor_value_info(name, 1, ["batch", *shape]) for name, shape in SHAPES.items()]
    outputs = [helper.make_tensor_value_info("logits", 1, ["batch", "actions"])]
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "policy", inputs, outputs, weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    helper.set_model_props(model, {"domgym.layout": str(layout.VERSION)})
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, path, **saving)
    return path


def one_control(slots):
    layers = {name: np.zeros(SHAPES[name], np.float32) for name in ("page", "history")}
    layers["elements"] = np.zeros((slots, len(layout.ELEMENT_COLUMNS)), np.float32)
    layers["elements"][0, 0] = 1
    return layers


def test_external_weights_are_read_from_beside_the_model(tmp_path, monkeypatch):
    for weight, run in enumerate("ab", 1):
        write_model(tmp_path / run / "model.onnx", weight, save_as_external_data=True, location="weights")
    monkeypatch.chdir(tmp_path / "a")
    assert domgym.Policy("../b/model.onnx").logits(one_control(1))[-1] == 2
    (tmp_path / "b" / "weights").unlink()
    with pytest.raises(domgym.ModelError, match="weights"):
        domgym.Policy("../b/model.onnx")


def test_a_network_that_pools_over_padding_gets_its_padding(tmp_path):
    logits = domgym.Policy(write_model(tmp_path / "model.onnx", 8)).logits(one_control(4))
    assert (logits[0], logits[-1]) == (2, -np.inf)


def test_a_model_that_gives_nan_is_never_scored(tmp_path, notes_url, capsys):
    with pytest.raises(domgym.ModelError, match="NaN"):
        domgym.Hybrid(model=write_model(tmp_path / "diverged.onnx", np.nan))
    # It passes the checks at loading, and fails on any page with a column at 0.
    fragile = write_model(tmp_path / "fragile.onnx", 1, squash="Log")
    domgym.Policy(fragile)
    assert main([notes_url, f"--model={fragile}", "--threshold=1", "--episodes=1"]) == 2
    assert "NaN" in capsys.readouterr().err
