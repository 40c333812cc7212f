"""When a run has to stop."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator


class Clock:
    """Counts on from the seconds of earlier calls, until `limit` or a signal to stop."""

    def __init__(self, earlier: float, limit: float) -> None:
        self.signal: signal.Signals | None = None
        self._origin = time.monotonic() - earlier
        self._limit = limit

    def seconds(self) -> float:
        """Those spent in all."""
        return time.monotonic() - self._origin

    def is_over(self) -> bool:
        return self.signal is not None or self.seconds() >= self._limit

    @contextlib.contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Ctrl-C, SIGTERM and SIGHUP could strike half-way through an update, so they are only noted."""
        with contextlib.ExitStack() as handlers:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if _is_free(number):
                    handlers.callback(signal.signal, number, signal.signal(number, self._on_signal))
            yield

    def _on_signal(self, number: int, _frame: object) -> None:
        self.signal = signal.Signals(number)


def _is_free(number: signal.Signals) -> bool:
    """A signal that the program ignores or handles is left to it. Ray's handler and ours only exit."""
    handler = signal.getsignal(number)
    only_exits = str(getattr(handler, "__module__", "")).startswith(("ray.", "domgym._exiting"))
    is_default = handler in (signal.SIG_DFL, signal.default_int_handler)
    return threading.current_thread() is threading.main_thread() and (is_default or only_exits)
