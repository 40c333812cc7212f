"""Starting the referee, and reading what it saw."""

import contextlib
import json
import subprocess
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias

from ..corpus.app import CACHE as CORPUS_CACHE
from ..corpus.app import HOST
from .errors import ComparisonError
from .processes import node

CACHE = CORPUS_CACHE.with_name("comparison")

Event: TypeAlias = dict[str, Any]
"""A line of the referee's log. Each has its `kind`, and the second `at` which it came."""


@dataclass(frozen=True)
class Faults:
    """Which functions throw: a seeded share of all but the `spared` ones."""

    seed: int = 0
    share: float = 0.0
    spared: Sequence[int] = ()


@dataclass(frozen=True)
class Setting:
    """The app behind a referee, and the folders in which the referee keeps things."""

    port: int
    path: str
    scratch: Path
    catalog: Path
    cookies: Collection[dict[str, Any]] = ()
    faults: Faults = Faults()
    is_restored: bool = False
    """Whether the tool puts the app's data back, and with it the session."""


class Referee:
    """A proxy in front of one app, for one run. Get one from `refereeing`."""

    def __init__(self, process: "subprocess.Popen[str]", log: Path, setting: Setting) -> None:
        self._process = process
        self.log = log
        self.app_port = setting.port
        self.url = f"http://{HOST}:{self._answer()['port']}{setting.path}"

    def clock(self) -> tuple[float | None, float]:
        """The seconds since a browser first asked for a page, if one has, and those that were not counted."""
        with contextlib.suppress(BrokenPipeError):
            print(file=self._process.stdin, flush=True)
        status = self._answer()
        return status["now"], status["paused"]

    def events(self) -> list[Event]:
        """All that it has seen so far."""
        return [json.loads(line) for line in self.log.read_bytes().split(b"\n")[:-1]]

    def _answer(self) -> Any:
        assert self._process.stdout is not None
        if line := self._process.stdout.readline():
            return json.loads(line)
        raise ComparisonError("the referee has ended; its error is above")


@contextlib.contextmanager
def refereeing(setting: Setting) -> Iterator[Referee]:
    """Run a referee until the block ends."""
    log, file = setting.scratch / "events.jsonl", setting.scratch / "referee.json"
    app: dict[str, Any] = {"port": setting.port, "start": setting.path, "cookies": list(setting.cookies)}
    app["isRestored"] = setting.is_restored
    places = {"log": str(log), "cache": str(CACHE / "scripts"), "catalog": str(setting.catalog)}
    file.write_text(json.dumps({"app": app, "faults": asdict(setting.faults), **places}))
    command = [*node("referee/main.js"), str(file)]
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, process_group=0
    )
    with contextlib.suppress(BrokenPipeError), process:
        try:
            yield Referee(process, log, setting)
        finally:
            process.kill()
