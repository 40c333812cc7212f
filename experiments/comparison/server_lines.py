"""The lines that an app's server runs, whichever tool drives it.

They come from domgym's reporters, by the protocol in docs/reference/coverage.md. No tool gets to see them.
"""

import contextlib
import json
import os
import socket
from pathlib import Path

from .processes import ROOT

_REPORTERS = ROOT / "env" / "reporters"
_ANSWER_SECONDS = 5.0


class ServerLines:
    """The reports of one running copy of an app, which go into `folder`."""

    def __init__(self, source: Path, folder: Path) -> None:
        self._source, self._folder = source, folder
        self._seconds: dict[Path, float] = {}

    @property
    def variables(self) -> dict[str, str]:
        """What the server needs in its environment."""
        return {
            "DOMGYM_REPORTS": str(self._folder),
            "DOMGYM_SOURCE": json.dumps([str(self._source)]),
            "PYTHONPATH": str(_REPORTERS / "python"),
            "NODE_OPTIONS": f"--require {json.dumps(str(_REPORTERS / 'node/reporter.cjs'))}",
            "PATH": f"{_REPORTERS / 'php/bin'}:{os.environ['PATH']}",
            "PHP_INI_SCAN_DIR": f":{_REPORTERS / 'php'}",
            "DOMGYM_PHP_REPORTER": str(_REPORTERS / "php/prepend.php"),
            "DOMGYM_PHP_ROUTER": str(_REPORTERS / "php/router.php"),
            "DOMGYM_PHP_DIRECTORY": str(self._source),
            "DOMGYM_PHP_EXCLUDE": "~/vendor/~",
        }

    def collect(self, second: float) -> None:
        """Have the server report, and lay its new reports to `second`. They are read after the run."""
        for path in self._folder.glob("*.sock"):
            # A process that has ended leaves its socket behind.
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(_ANSWER_SECONDS)
                connection.connect(str(path))
                connection.sendall(b"flush\n")
                connection.recv(1)
        for path in self._folder.glob("*.json"):
            self._seconds.setdefault(path, second)

    def read(self) -> dict[str, float]:
        """When each line first ran, in order, by `file:number`."""
        first: dict[str, float] = {}
        for path, second in self._seconds.items():
            report = path.read_bytes()
            # A request that never ended has left its report unfinished.
            files = json.loads(report).get("files") if report.endswith(b"\n") else None
            for name, file in (files or {}).items():
                if Path(name).is_relative_to(self._source):
                    relative = Path(name).relative_to(self._source)
                    for line in file.get("ran", []):
                        first.setdefault(f"{relative}:{line}", second)
        return first
