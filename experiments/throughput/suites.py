"""The order of play: who takes a turn on what, and when."""

import contextlib
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import domgym

from ..corpus import BASIC_APPS, CorpusError, RunningApp, data_of, env_settings, running
from .contenders import CROWD, DOORMAN, SUITES, Contender
from .messages import BenchmarkError, Site, Task
from .ordering import alternate
from .peers import confined_browser
from .problems import pose
from .results import ALL_APPS, Results, Turn
from .worker import Worker

SLOW_ROUNDS = 2
"""The most turns of a slow contender on a task. Each is at least an episode, and so several seconds."""
LOGIN_APPS = [app.name for app in BASIC_APPS.values() if app.login]


@dataclass(frozen=True)
class Plan:
    """What a run measures, and for how long."""

    suites: Sequence[str]
    contenders: Sequence[str]
    tasks: Sequence[str]
    apps: Sequence[str]
    login_apps: Sequence[str]
    envs: int
    episodes: int
    rounds: int
    seconds: float
    app_episodes: int
    app_seconds: float
    resets: int

    def cast(self, suite: str) -> list[Contender]:
        """The chosen contenders that play in `suite`, if that is chosen."""
        known = SUITES[suite].values() if suite in self.suites else ()
        return [contender for contender in known if contender.name in self.contenders]

    @property
    def uses_apps(self) -> bool:
        """Whether anything is played on `apps`."""
        return any([*self.cast("apps"), *self.cast("phases"), *(one.is_crowd for one in self.cast("memory"))])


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
        for name in plan.apps:
            self._take_turns(
                "apps", name, [one for one in plan.cast("apps") if not one.slow], plan.app_episodes
            )
            for contender in (one for one in plan.cast("apps") if one.slow):
                self._take_turns("apps", name, [contender], 1, plan.app_seconds)
            self._take_turns("phases", name, plan.cast("phases"), 1)
        for name in plan.login_apps:
            self._take_turns("logins", name, plan.cast("logins"), plan.resets)
        for contender in plan.cast("memory"):
            for envs in (1, CROWD) if contender.wide else (1,):
                self._weigh(contender, envs)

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

    def _take_turns(
        self, suite: str, name: str, cast: Sequence[Contender], rounds: int, seconds: float = 0.0
    ) -> None:
        """Each contender gets a copy of the app, so that none sees what another has written."""
        with contextlib.ExitStack() as cleanup:
            workers: list[tuple[Contender, RunningApp, Worker]] = []
            for contender in cast:
                with self._attempt(suite, name, contender.name):
                    app = cleanup.enter_context(running(name))
                    subject = _login_settings(app, contender) if suite == "logins" else self._enter(app)
                    workers.append(
                        (contender, app, cleanup.enter_context(self._start(contender, subject, 1)))
                    )
            for number in range(rounds):
                for contender, app, worker in alternate(workers, number):
                    with self._attempt(suite, name, contender.name):
                        if worker.is_running():
                            self._record(worker.take_turn(suite, name, seconds, app.folder))

    def _weigh(self, contender: Contender, envs: int) -> None:
        plan = self._plan
        name = ALL_APPS if contender.is_crowd else plan.tasks[0]
        with self._attempt("memory", name, contender.name), contextlib.ExitStack() as cleanup:
            subject: Task | list[Site]
            if contender.is_crowd:
                subject = [self._enter(cleanup.enter_context(running(app))) for app in plan.apps[:envs]]
            else:
                subject = self._task(name)
            worker = cleanup.enter_context(self._start(contender, subject, envs))
            turn = worker.take_turn("memory", name, plan.seconds)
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
        done = "a reset" if turn.suite == "logins" else f"{turn.sample.steps} steps"
        played = f"{done} in {turn.sample.seconds:.1f} s"
        clock = "{}:{:02}".format(*divmod(int(time.monotonic() - self._began), 60))
        print(f"{clock:<7}{turn.suite:<9}{turn.subject:<19}{turn.contender:<23}{played}", file=sys.stderr)

    @contextlib.contextmanager
    def _attempt(self, suite: str, subject: str, contender: str) -> Iterator[None]:
        try:
            yield
        except (BenchmarkError, CorpusError, domgym.DomGymError) as error:
            self._results.add_failure(f"{contender} on {subject} ({suite}): {error}")
            print(f"error: {self._results.failures[-1]}", file=sys.stderr)


def _login_settings(app: RunningApp, contender: Contender) -> dict[str, Any]:
    """Release 1 would need a script to restore the data. It is spared that time."""
    return env_settings(app) if contender.peer else env_settings(app, app={"data": data_of(app)})
