"""Real web apps to train and test explorers on, each installed at a pinned version, seeded and resettable.

Typical use::

    with running("trac") as trac:
        env = gymnasium.make("domgym:DomGym/Explore-v1", **env_settings(trac))
        trac.reset()

Or, so that domgym starts the app and restores its data::

    with self_started("trac") as settings:
        env = gymnasium.make("domgym:DomGym/Explore-v1", **settings)
"""

from .app import App, CorpusError, Login
from .catalog import APPS, BASIC_APPS, DEEP_APPS
from .serving import RunningApp, running
from .settings import data_of, env_settings, restoring, self_started, write_config

__all__ = [
    "APPS",
    "BASIC_APPS",
    "DEEP_APPS",
    "App",
    "CorpusError",
    "Login",
    "RunningApp",
    "data_of",
    "env_settings",
    "restoring",
    "running",
    "self_started",
    "write_config",
]
