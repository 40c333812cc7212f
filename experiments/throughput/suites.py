"""The order of play: who takes a turn on what, and when."""

import contextlib
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import domgym

from ..corpus import CorpusError, RunningApp, running
from .contenders import CROWD, DOORMAN, SUITES, Contender
from .messages import BenchmarkError, Site, Task
from .ordering import alternate
from .peers import confined_browser
from .problems import pose
from .results import ALL_APPS, Results, Turn
from .worker import Worker

SLOW_ROUNDS = 2
"""The most turns of a slow contender on a task. Each is at least an episode, and so several seconds."""
SLOW_APP_TURNS = 2
"""How many times as long a slow contender's turn on an app is. It takes only a step or two a second."""


@dataclass(frozen=True)
class Plan:
    """What a run measures, and for how long."""

    suites: Sequence[str]
    contenders: Sequence[str]
    tasks: Sequence[str]
    apps: Sequence[str]
    envs: int
    episodes: int
    rounds: int
    seconds: float
    app_seconds: float

    def cast(self, suite: str) -> list[Contender]:
        """The chosen contenders that play in `suite`, if that is chosen."""
        known = SUITES[suite].values() if suite in self.suites else ()
        return [contender for contender in known if contender.name in self.contenders]

    @property
    def uses_apps(self) -> bool:
        """Whether anything is played on the corpus."""
        return any([*self.cast("apps"), *self.cast("phases"), *filter(_is_on_apps, self.cast("memory"))])


class Run:
    """Plays a plan into `results`. A contender that fails is noted there, and the others go on."""

    def __init__(self, plan: Plan, results: Results, scratch: Path) -> None:
        self._plan = plan
        self._results = results
        self._scratch = scratch
        self._tasks: dict[str, Task] = {}
        self._began = time.monotonic()

    def play(self) -> None:
        """Play every chosen suite."""
        plan = self._plan
        for name in plan.tasks if plan.cast("miniwob") or plan.cast("phases") else ():
            with self._attempt("miniwob", name, "posing problems"):
                self._play_task(self._task(name))
        for number, name in enumerate(plan.apps if plan.cast("apps") or plan.cast("phases") else ()):
            with self._attempt("apps", name, "the app"), running(name) as app:
                self._play_app(app, number)
        for contender in plan.cast("memory"):
            self._weigh(contender)

    def _play_task(self, task: Task) -> None:
        plan = self._plan
        with contextlib.ExitStack() as cleanup:
            workers: list[tuple[str, Contender, Worker]] = []
            for suite in ("miniwob", "phases"):
                for contender in plan.cast(suite):
                    with self._attempt(suite, task.name, contender.name):
                        worker = cleanup.enter_context(self._start(contender, task, plan.envs))
                        if not contender.slow:
                            worker.ask(plan.seconds / 2)
                        workers.append((suite, contender, worker))
            for number in range(plan.rounds):
                for suite, contender, worker in alternate(workers, number):
                    is_due = number < (
                        1 if suite == "phases" else SLOW_ROUNDS if contender.slow else plan.rounds
                    )
                    with self._attempt(suite, task.name, contender.name):
                        if is_due and worker.is_running():
                            self._record(worker.take_turn(suite, task.name, plan.seconds))

    def _play_app(self, app: RunningApp, number: int) -> None:
        plan, name = self._plan, app.app.name
        turns = [("apps", contender) for contender in alternate(plan.cast("apps"), number)]
        turns += [("phases", contender) for contender in plan.cast("phases")]
        for place, (suite, contender) in enumerate(turns):
            with self._attempt(suite, name, contender.name):
                if place:
                    app.reset()
                share = 0.5 if suite == "phases" else SLOW_APP_TURNS if contender.slow else 1
                self._play_alone(suite, name, contender, self._enter(app), plan.app_seconds * share)

    def _weigh(self, contender: Contender) -> None:
        plan = self._plan
        name = ALL_APPS if _is_on_apps(contender) else plan.tasks[0]
        with self._attempt("memory", name, contender.name), contextlib.ExitStack() as apps:
            subject: Task | list[Site]
            if _is_on_apps(contender):
                subject = [self._enter(apps.enter_context(running(app))) for app in plan.apps]
            else:
                subject = self._task(name)
            self._play_alone("memory", name, contender, subject, plan.seconds)

    def _play_alone(
        self, suite: str, name: str, contender: Contender, subject: object, seconds: float
    ) -> None:
        with self._start(contender, subject, CROWD) as worker:
            turn = worker.take_turn(suite, name, seconds)
            turn.memory = worker.memory()
        self._record(turn)

    def _enter(self, app: RunningApp) -> Site:
        login = app.app.login
        if login is None:
            return Site(app.app.name, app.url)
        with self._start(DOORMAN, None, 1) as doorman:
            cookies = doorman.ask({**asdict(login), "url": app.origin + login.path})
        return Site(app.app.name, app.url, cookies, login.success_text, login.path)

    def _task(self, name: str) -> Task:
        if name not in self._tasks:
            browser = confined_browser(self._scratch)
            self._tasks[name] = pose(name, self._plan.episodes, self._plan.envs, browser)
        return self._tasks[name]

    def _start(self, contender: Contender, subject: object, width: int) -> contextlib.closing[Worker]:
        return contextlib.closing(Worker(contender, subject, width if contender.wide else 1, self._scratch))

    def _record(self, turn: Turn) -> None:
        self._results.add_turn(turn)
        played = f"{turn.sample.steps} steps in {turn.sample.seconds:.1f} s"
        clock = "{}:{:02}".format(*divmod(int(time.monotonic() - self._began), 60))
        print(f"{clock:<7}{turn.suite:<9}{turn.subject:<19}{turn.contender:<21}{played}", file=sys.stderr)

    @contextlib.contextmanager
    def _attempt(self, suite: str, subject: str, contender: str) -> Iterator[None]:
        try:
            yield
        except (BenchmarkError, CorpusError, domgym.DomGymError) as error:
            self._results.add_failure(f"{contender} on {subject} ({suite}): {error}")
            print(f"error: {self._results.failures[-1]}", file=sys.stderr)


def _is_on_apps(contender: Contender) -> bool:
    return contender.name == "vector-apps"
