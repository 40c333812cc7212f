"""Puts `app.data` back when the process ends with envs still open."""

import multiprocessing.util
import os
import signal
import threading
from collections.abc import Callable

_guarded: set[int] = set()


def guard(put_back: Callable[[], None]) -> None:
    """Have `put_back` called at exit, and before SIGTERM or SIGHUP ends the process."""

    def end(number: int, _frame: object) -> None:
        try:
            put_back()
        finally:
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)

    if os.getpid() not in _guarded:
        _guarded.add(os.getpid())
        # Unlike `atexit`, this also runs in the processes that `multiprocessing` starts.
        multiprocessing.util.Finalize(None, put_back, exitpriority=0)
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGHUP):
            # A signal that the program ignores or handles is left to it.
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, end)
