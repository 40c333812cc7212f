"""The floor: the DevTools protocol straight from Python, with nothing that a step can do without.

A step is trusted input, half a second of virtual time, and one reading of the controls and the score.
Each page is a generator that yields what it waits for, so that pages never wait for each other.
"""

import contextlib
import itertools
import json
import os
import signal
import tempfile
import time
from collections.abc import Generator, Iterable, Iterator
from typing import Any, TypeAlias

from ..messages import BenchmarkError, Job, Move, Sample, Task
from .common import PROBE, probed_control, require_goal, require_solved, timing, until

VIRTUAL_MILLISECONDS = 500

Awaited: TypeAlias = int | tuple[str, str]
"""The id of a command, or the session and name of an event."""
Script: TypeAlias = Generator[Awaited, Any, Any]


class Browser:
    """A browser at the far end of a pair of pipes."""

    def __init__(self, command: list[str], cleanup: contextlib.ExitStack) -> None:
        (its_input, writer), (self._reader, its_output) = os.pipe(), os.pipe()
        ends = [(os.POSIX_SPAWN_DUP2, its_input, 3), (os.POSIX_SPAWN_DUP2, its_output, 4)]
        pid = os.posix_spawn(command[0], command, os.environ, file_actions=ends, setpgroup=0)
        cleanup.callback(os.waitpid, pid, 0)
        cleanup.callback(os.killpg, pid, signal.SIGKILL)
        os.close(its_input)
        os.close(its_output)
        self._writer = os.fdopen(writer, "wb")
        self._ids = itertools.count(1)
        self._messages = self._receive()

    def send(self, session: str | None, method: str, **params: Any) -> int:
        """Queue a command. All that are queued leave in one write."""
        number = next(self._ids)
        command = {"id": number, "method": method, "params": params}
        if session:
            command["sessionId"] = session
        self._writer.write(json.dumps(command).encode() + b"\0")
        return number

    def run(self, scripts: Iterable[Script]) -> None:
        """Run `scripts` side by side to their ends."""
        waiting = {next(script): script for script in scripts}
        while waiting:
            self._writer.flush()
            message = next(self._messages)
            if "error" in message or "exceptionDetails" in message.get("result", ()):
                raise BenchmarkError(f"the browser answered {message}")
            key = message.get("id") or (message.get("sessionId", ""), message["method"])
            if script := waiting.pop(key, None):
                with contextlib.suppress(StopIteration):
                    waiting[script.send(message.get("result"))] = script

    def _receive(self) -> Iterator[dict[str, Any]]:
        rest = b""
        while chunk := os.read(self._reader, 1 << 16):
            *whole, rest = (rest + chunk).split(b"\0")
            yield from map(json.loads, whole)
        raise BenchmarkError("the browser has ended")


class Solver:
    """One page or several, each in a browser context of its own."""

    def __init__(self, job: Job, cleanup: contextlib.ExitStack) -> None:
        self._task: Task = job.subject
        self._problems = itertools.cycle(self._task.problems)
        profile = f"--user-data-dir={tempfile.mkdtemp(dir=job.scratch)}"
        self._browser = Browser([str(job.browser), *self._task.flags, profile], cleanup)
        self._sessions: list[str] = []
        self._browser.run(self._open() for _ in range(job.envs))

    def play(self, seconds: float) -> Sample:
        """Play whole episodes on every page until `seconds` have passed."""
        sample = Sample()
        began = time.perf_counter()
        self._browser.run(self._episodes(session, seconds, sample) for session in self._sessions)
        sample.seconds = time.perf_counter() - began
        sample.steps = len(sample.step_times)
        return sample

    def _open(self) -> Script:
        send = self._browser.send
        width, height = self._task.viewport
        context = yield send(None, "Target.createBrowserContext")
        target = yield send(None, "Target.createTarget", url="about:blank", **context)
        session = (yield send(None, "Target.attachToTarget", flatten=True, **target))["sessionId"]
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        yield send(session, "Emulation.setDeviceMetricsOverride", **metrics)
        yield send(session, "Emulation.setFocusEmulationEnabled", enabled=True)
        yield send(session, "Page.enable")
        send(session, "Page.navigate", url=self._task.url)
        yield session, "Page.loadEventFired"
        yield send(session, "Page.disable")
        yield send(session, "Runtime.evaluate", expression=PROBE)
        self._sessions.append(session)

    def _episodes(self, session: str, seconds: float, sample: Sample) -> Script:
        for _ in until(seconds):
            problem = next(self._problems)
            with timing(sample.reset_times):
                # The page's main thread takes commands in order, so this one needs no answer.
                self._browser.send(session, "Runtime.evaluate", expression=f"probe.start({problem.seed})")
                reading = yield from self._observe(session)
            require_goal(problem, reading["goal"])
            for move in problem.moves:
                with timing(sample.step_times):
                    yield from self._act(session, move, probed_control(reading, move))
                    reading = yield from self._observe(session)
            require_solved(problem, reading["solved"])

    def _act(self, session: str, move: Move, control: dict[str, Any]) -> Script:
        send = self._browser.send
        if move.text is not None:
            yield send(session, "Runtime.evaluate", expression=f"probe.focus({control['index']})")
            yield send(session, "Input.insertText", text=move.text)
            return
        point = {"x": control["x"], "y": control["y"]}
        press = {**point, "button": "left", "clickCount": 1}
        # A lone move would be held until the next frame.
        send(session, "Input.dispatchMouseEvent", type="mouseMoved", **point)
        send(session, "Input.dispatchMouseEvent", type="mousePressed", **press)
        yield send(session, "Input.dispatchMouseEvent", type="mouseReleased", **press)

    def _observe(self, session: str) -> Script:
        send = self._browser.send
        policy = "pauseIfNetworkFetchesPending"
        send(session, "Emulation.setVirtualTimePolicy", policy=policy, budget=VIRTUAL_MILLISECONDS)
        yield session, "Emulation.virtualTimeBudgetExpired"
        answer = yield send(session, "Runtime.evaluate", expression="probe.readTask()", returnByValue=True)
        return answer["result"]["value"]
