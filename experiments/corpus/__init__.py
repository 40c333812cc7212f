"""Real web apps to train and test explorers on, each installed at a pinned version, seeded and resettable.

Typical use::

    with running("trac") as trac:
        env = gymnasium.make("domgym:DomGym/Explore-v0", **env_settings(trac))
        trac.reset()
"""

from .app import App, CorpusError, Login
from .catalog import APPS
from .serving import RunningApp, running
from .settings import env_settings, write_config

__all__ = ["APPS", "App", "CorpusError", "Login", "RunningApp", "env_settings", "running", "write_config"]
