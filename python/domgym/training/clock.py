"""When a run has to stop."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator


class Clock:
    """Counts on from the seconds of earlier sittings, until `limit` or Ctrl-C."""

    def __init__(self, earlier: float, limit: float) -> None:
        self.interrupted = False
        self._origin = time.monotonic() - earlier
        self._limit = limit

    def seconds(self) -> float:
        """Those spent in all."""
        return time.monotonic() - self._origin

    def is_over(self) -> bool:
        """Whether to stop now."""
        return self.interrupted or self.seconds() >= self._limit

    @contextlib.contextmanager
    def heeding_ctrl_c(self) -> Iterator[None]:
        """A `KeyboardInterrupt` could strike anywhere: half-way through an update, or as a thread starts."""
        ours = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if ours:
            signal.signal(signal.SIGINT, lambda *_: setattr(self, "interrupted", True))
        try:
            yield
        finally:
            if ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)
