"""`python -m experiments.throughput.players FD`: serve the benchmark's requests until it hangs up."""

import contextlib
import importlib
import os
import sys
from multiprocessing.connection import Connection

from ..messages import BenchmarkError, Job


def main() -> None:
    """The first request is a job, and each further one goes to its player."""
    with Connection(int(sys.argv[1])) as line, contextlib.ExitStack() as cleanup:
        # A browser that held this end open would hide the worker's death.
        os.set_inheritable(line.fileno(), False)
        job: Job = line.recv()
        module, name = job.player.split(".")
        player = getattr(importlib.import_module(f".{module}", __package__), name)(job, cleanup)
        line.send(None)
        while True:
            try:
                request = line.recv()
            except EOFError:
                return
            line.send(player.play(request))


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(str(error))
