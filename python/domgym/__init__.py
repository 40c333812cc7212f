"""Any web app as a Gymnasium environment, and policies that explore it.

Importing the package registers `DomGym/Explore-v0` and `DomGym/MiniWoB-v0`. It starts nothing.
"""

import gymnasium

from . import _native, layout
from ._packages import announce_onnx_runtime
from .envs import BrowserEnv, ExploreEnv, MiniWoBEnv, miniwob_tasks
from .errors import AppError, BrowserError, DomGymError, ModelError, RulesError, UsageError
from .policies import Decision, Hybrid, Policy

__all__ = [
    "AppError",
    "BrowserEnv",
    "BrowserError",
    "Decision",
    "DomGymError",
    "ExploreEnv",
    "Hybrid",
    "MiniWoBEnv",
    "ModelError",
    "Policy",
    "RulesError",
    "UsageError",
    "layout",
    "miniwob_tasks",
]
__version__ = _native.VERSION

announce_onnx_runtime()

# The envs enforce the order of calls themselves, with a typed error.
gymnasium.register("DomGym/Explore-v0", entry_point="domgym.envs:ExploreEnv", order_enforce=False)
gymnasium.register("DomGym/MiniWoB-v0", entry_point="domgym.envs:MiniWoBEnv", order_enforce=False)
