"""Generated record-keeping apps, with a server of their own and planted faults that throw nothing.

    app = generator.plan(7)
    with generator.serving(app) as url:
        report = domgym.explore(url, **generator.settings(app))

The scripts beside this file are the apps of `domgym.procedural`, which need no server.
"""

from .faults import KINDS, VARIANTS, Fault
from .planning import STYLES, App, plan
from .roles import settings
from .server import serving

__all__ = ["KINDS", "STYLES", "VARIANTS", "App", "Fault", "plan", "serving", "settings"]
