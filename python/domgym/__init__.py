"""Any web app as a Gymnasium environment, and policies that explore it.

Importing the package registers `DomGym/Explore-v1`, `DomGym/MiniWoB-v1`, `DomGym/Procedural-v1` and
`DomGym/Scenario-v1`, and the same with `-v0`, which have layout 1. It also registers `DomGym/Tasks-v1`, and
starts nothing.
"""

import gymnasium

from . import _native, datasets, graphs, layout, trajectories, views, wrappers
from ._gymnasium import patch_array_conversion
from ._packages import locate_onnx_runtime
from .agent import Agent
from .comparison import compare
from .envs import BrowserEnv, ExploreEnv, MiniWoBEnv, miniwob_tasks
from .errors import AppError, BrowserError, DomGymError, ModelError, NotDoneError, RulesError, UsageError
from .evaluation import evaluate
from .exploration import explore
from .exporting import export
from .policies import Decision, Hybrid, Policy
from .procedural import ProceduralEnv
from .scenarios import CheckReport, ScenarioEnv, check
from .snapshots import Snapshot
from .task_sets import Solver, TasksEnv
from .tasks import Progress, Task, TaskApp, TaskPage
from .text_env import TextEnv, task_rows
from .vector import BrowserVectorEnv

__all__ = [
    "Agent",
    "AppError",
    "BrowserEnv",
    "BrowserError",
    "BrowserVectorEnv",
    "CheckReport",
    "Decision",
    "DomGymError",
    "ExploreEnv",
    "Hybrid",
    "MiniWoBEnv",
    "ModelError",
    "NotDoneError",
    "Policy",
    "ProceduralEnv",
    "Progress",
    "RulesError",
    "ScenarioEnv",
    "Snapshot",
    "Solver",
    "Task",
    "TaskApp",
    "TaskPage",
    "TasksEnv",
    "TextEnv",
    "UsageError",
    "check",
    "compare",
    "datasets",
    "evaluate",
    "explore",
    "export",
    "graphs",
    "layout",
    "miniwob_tasks",
    "task_rows",
    "trajectories",
    "views",
    "wrappers",
]
__version__ = _native.VERSION

locate_onnx_runtime()
patch_array_conversion()

for _name, _env, _vector in (
    ("Explore", "domgym.envs:ExploreEnv", "domgym.vector:make_explore"),
    ("MiniWoB", "domgym.envs:MiniWoBEnv", "domgym.vector:make_miniwob"),
    ("Procedural", "domgym.procedural:ProceduralEnv", "domgym.vector:make_procedural"),
    ("Scenario", "domgym.scenarios:ScenarioEnv", None),
):
    # The envs enforce the order of calls themselves, with a typed error.
    for _id, _settings in ((f"DomGym/{_name}-v0", {}), (f"DomGym/{_name}-v1", {"layout": 2})):
        gymnasium.register(_id, _env, vector_entry_point=_vector, order_enforce=False, kwargs=_settings)
gymnasium.register(
    "DomGym/Tasks-v1",
    "domgym.task_sets:TasksEnv",
    vector_entry_point="domgym.vector:make_tasks",
    order_enforce=False,
)
