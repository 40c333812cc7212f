"""Starts domgym's reporter, and then runs the `sitecustomize` that this one hides.

Every Python that the app's command starts imports this file, so it keeps to syntax that all of them read.
"""

import os
import sys

_OLDEST = (3, 8)
_HERE = os.path.dirname(__file__)

try:
    if sys.version_info >= _OLDEST and os.environ.get("DOMGYM_REPORTS"):
        import domgym_reporter

        domgym_reporter.start()
finally:
    sys.path[:] = [entry for entry in sys.path if entry != _HERE]
    _own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, _own)
