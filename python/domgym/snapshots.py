"""An env at one moment, to go back to."""

from typing import Any

from . import _native
from .errors import UsageError


class Snapshot:
    """What `env.unwrapped.snapshot()` returns, and `env.reset(options={"snapshot": snapshot})` takes.

    It never changes, and can be restored any number of times, in any env of the same app and settings. It
    pickles. It holds the browser's cookies, typed passwords and the app's data, so keep a pickled snapshot
    as you would a password. Its `repr` shows none of them.
    """

    __slots__ = ("_core", "_kind", "_task")

    def __init__(self, core: _native.Snapshot, kind: str, task: Any) -> None:
        self._core = core
        self._kind = kind
        self._task = task

    @property
    def steps(self) -> int:
        """How many steps its episode had taken."""
        return self._core.steps()

    def __repr__(self) -> str:
        return f"<domgym.Snapshot at step {self.steps}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._core.to_bytes(), self._kind, self._task)

    def __deepcopy__(self, memo: object) -> "Snapshot":
        return self


def require_snapshot(given: object, kind: str) -> Snapshot:
    """`given`, if it is a snapshot of an env with this kind of task."""
    if not isinstance(given, Snapshot):
        raise UsageError(
            f"the option 'snapshot' must be a domgym.Snapshot, not {type(given).__name__}",
            "take one with env.unwrapped.snapshot()",
        )
    if given._kind != kind:
        raise UsageError(f"the snapshot cannot be restored: it is of {given._kind}, and this env has {kind}")
    return given


def _unpickle(core: bytes, kind: str, task: Any) -> Snapshot:
    return Snapshot(_native.Snapshot(core), kind, task)
