"""Any web app as a Gymnasium environment, and policies that explore it.

Importing the package registers `DomGym/Explore-v0`, `DomGym/MiniWoB-v0`, `DomGym/Procedural-v0` and
`DomGym/Scenario-v0`. It starts nothing.
"""

import gymnasium

from . import _native, graphs, layout, trajectories, views, wrappers
from ._gymnasium import let_text_through_array_conversion
from ._packages import announce_onnx_runtime
from .agent import Agent
from .envs import BrowserEnv, ExploreEnv, MiniWoBEnv, miniwob_tasks
from .errors import AppError, BrowserError, DomGymError, ModelError, NotDoneError, RulesError, UsageError
from .evaluation import evaluate
from .policies import Decision, Hybrid, Policy
from .procedural import ProceduralEnv
from .scenarios import CheckReport, ScenarioEnv, check
from .tasks import Progress, Task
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
    "Task",
    "UsageError",
    "check",
    "evaluate",
    "graphs",
    "layout",
    "miniwob_tasks",
    "trajectories",
    "views",
    "wrappers",
]
__version__ = _native.VERSION

announce_onnx_runtime()
let_text_through_array_conversion()

# The envs enforce the order of calls themselves, with a typed error.
gymnasium.register(
    "DomGym/Explore-v0",
    entry_point="domgym.envs:ExploreEnv",
    vector_entry_point="domgym.vector:make_explore",
    order_enforce=False,
)
gymnasium.register(
    "DomGym/MiniWoB-v0",
    entry_point="domgym.envs:MiniWoBEnv",
    vector_entry_point="domgym.vector:make_miniwob",
    order_enforce=False,
)
gymnasium.register(
    "DomGym/Procedural-v0",
    entry_point="domgym.procedural:ProceduralEnv",
    vector_entry_point="domgym.vector:make_procedural",
    order_enforce=False,
)
gymnasium.register("DomGym/Scenario-v0", entry_point="domgym.scenarios:ScenarioEnv", order_enforce=False)
