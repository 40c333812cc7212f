"""What release 1 wrote while it trained on a page with a fold and a button still opens."""

import shutil
from pathlib import Path

from domgym import graphs, trajectories
from domgym.training import Settings, train
from domgym.training.checkpoint import Learner
from domgym.training.export import read_network
from support.actions import find

STORED = Path(__file__).parent / "release1" / "training"
GRAPH = STORED / "help.graph.json.gz"


def test_a_graph_leads_where_it_did():
    with graphs.GraphEnv(GRAPH) as env:
        env.reset(seed=1)
        assert env.step(find(env, 'click button "More"'))[-1]["reward_parts"]["new_code"] > 0
        assert env.step(find(env, 'click button "Orders"'))[-1]["reward_parts"]["new_state"] > 0


def test_an_episode_and_a_model_open():
    [episode] = trajectories.load_all(STORED)
    assert [record["description"] for record in episode.records] == [
        'click button "Orders"',
        'click button "More"',
    ]
    assert read_network(STORED / "model.onnx").width == 4


def test_a_checkpoint_goes_on_under_the_settings_of_the_call(tmp_path):
    shutil.copy(STORED / "checkpoint.pt", tmp_path)
    summary = train(Settings(graphs=[GRAPH], out=tmp_path, resume=True, steps=48, alone=True))
    assert (summary.steps, summary.settings["width"], Learner.load(tmp_path).updates) == (48, 4, 3)
