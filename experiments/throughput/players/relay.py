"""`python relay.py LOG BROWSER FLAG...`: be that browser, and log when each protocol message passes.

A line of the log is a time, `>` for a command or `<` for a reply or event, and the message's start.
"""

import os
import sys
import threading
import time

COMMANDS, ANSWERS = 3, 4
"""Where Chromium expects its two pipes."""
LOGGED_BYTES = 300


def main() -> None:
    """Relay until either side hangs up."""
    log = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    (its_input, to_browser), (from_browser, its_output) = os.pipe(), os.pipe()
    ends = [(os.POSIX_SPAWN_DUP2, its_input, COMMANDS), (os.POSIX_SPAWN_DUP2, its_output, ANSWERS)]
    os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ, file_actions=ends)
    os.close(its_input)
    os.close(its_output)
    threading.Thread(target=_relay, args=(from_browser, ANSWERS, b"<", log)).start()
    _relay(COMMANDS, to_browser, b">", log)


def _relay(source: int, sink: int, direction: bytes, log: int) -> None:
    start = b""
    try:
        while chunk := os.read(source, 1 << 16):
            *whole, start = (part[:LOGGED_BYTES] for part in (start + chunk).split(b"\0"))
            # Logged first, so that the log is complete when the step returns.
            now = time.monotonic()
            os.write(log, b"".join(b"%.6f %s %s\n" % (now, direction, message) for message in whole))
            while chunk:
                chunk = chunk[os.write(sink, chunk) :]
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
