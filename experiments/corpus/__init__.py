"""Real web apps to train and test explorers on, each installed at a pinned version, seeded and resettable.

Typical use::

    with running("trac") as trac:
        explore(trac.url)
        trac.reset()
"""

from .app import App, CorpusError, Login
from .catalog import APPS
from .serving import RunningApp, running

__all__ = ["APPS", "App", "CorpusError", "Login", "RunningApp", "running"]
