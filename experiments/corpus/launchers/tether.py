"""`tether.py OWNER COMMAND...`: run a command, and kill its process group when it or its owner ends.

Linux's parent-death signal would reach one child only, and fires when the thread that started it ends.
"""

import os
import signal
import subprocess
import sys
import time
import traceback


def main() -> None:
    """Watch the command and the owner, which is this process's parent for as long as it lives."""
    owner, *command = sys.argv[1:]
    if os.getpgrp() != os.getpid():
        sys.exit("the tether must lead a process group of its own")
    try:
        child = subprocess.Popen(command)
        while child.poll() is None and os.getppid() == int(owner):
            time.sleep(0.2)
    except OSError:
        traceback.print_exc()
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
