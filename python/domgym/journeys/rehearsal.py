"""Runs a locustfile's journeys on the app, with a stand-in for the little of Locust that they use.

Two users take each journey in step, on the same records. What the app refuses then, such as a name that
is taken or a form that somebody else has just saved, it would refuse again and again under a load.
"""

import contextlib
import random
import sys
import threading
import types
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import requests

from .locustfile import Journey, Persona


class _Client(requests.Session):
    def __init__(self) -> None:
        super().__init__()
        self.trust_env = False

    @contextlib.contextmanager
    def request(self, method: str, url: str, **options: Any) -> Iterator[Any]:  # type: ignore[override]
        del options["name"], options["catch_response"]
        try:
            response: Any = super().request(method, url, **options)
        except requests.RequestException:
            response = types.SimpleNamespace(status_code=0, text="", headers={})
        response.success, response.failure = lambda: None, lambda _: None
        yield response


class _HttpUser:
    def __init__(self) -> None:
        self.client = _Client()


class Rehearsal:
    def __init__(self, text: str) -> None:
        sys.modules["locust"] = locust = types.ModuleType("locust")
        sys.modules["locustfile"] = self._file = types.ModuleType("locustfile")
        locust.HttpUser = _HttpUser  # type: ignore[attr-defined]
        exec(compile(text, "locustfile.py", "exec"), vars(self._file))
        self._users: dict[str, list[Any]] = {}

    def run(self, persona: Persona, journey: Journey) -> tuple[int, str | None]:
        """How many of its requests went well for both users, and why the next did not."""
        if persona.name not in self._users:
            self._users[persona.name] = [getattr(self._file, persona.class_name)() for _ in range(2)]
            for user in self._users[persona.name]:
                user.on_start()
        step, turn, seed = threading.Barrier(2), threading.Lock(), random.random()

        def take(user: Any) -> tuple[int, str | None]:
            count, send = 0, type(user).send

            def in_step(*arguments: Any, **options: Any) -> Any:
                nonlocal count
                is_journey = user.is_logged_in
                if is_journey:
                    step.wait()
                with turn:
                    answer = send(user, *arguments, **options)
                count += is_journey
                return answer

            user.send, user.draws = in_step, random.Random(seed)
            try:
                cause = self._cause(lambda: user.take(getattr(self._file, journey.name)))
            finally:
                # The other may still be on its way to the last request.
                if count < len(journey.blocks):
                    step.abort()
            return count, cause

        with ThreadPoolExecutor(2) as pool:
            return min(pool.map(take, self._users[persona.name]), key=lambda it: (it[0], it[1] is None))

    def _cause(self, work: Callable[[], None]) -> str | None:
        try:
            work()
        except threading.BrokenBarrierError:
            return None
        except self._file.JourneyEnded as cause:
            return str(cause)
        return None
