"""The loop that one would write with Playwright: act, wait for 500 ms without requests, read the controls."""

import contextlib
import random
import re
import time
from typing import Any, cast
from urllib.parse import urljoin

from playwright.sync_api import Error, sync_playwright

from ..messages import Job, Move, Problem, Sample, Site
from .common import APP_VIEWPORT, PROBE, EpisodePlayer, probed_control, require_login, timing, until

QUIET_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 3.0
SIGN_OUT = re.compile(r"(log|sign) ?out", re.IGNORECASE)


class Tab:
    """A page, and the requests that it has open."""

    def __init__(self, job: Job, viewport: tuple[int, int], cleanup: contextlib.ExitStack) -> None:
        browser = cleanup.enter_context(sync_playwright()).chromium.launch(executable_path=job.browser)
        cleanup.callback(browser.close)
        self.page = browser.new_page(viewport={"width": viewport[0], "height": viewport[1]})
        self.page.add_init_script(PROBE)
        self._open: set[object] = set()
        self._last_traffic = 0.0
        self.page.on("request", lambda request: self._open.add(request))
        for ending in ("requestfinished", "requestfailed"):
            self.page.on(ending, lambda request: self._note_end(request))
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.page.on("popup", lambda popup: popup.close())

    def use(self, control: dict[str, Any], text: str | None) -> None:
        """Click a control or type into it, without the checks and retries that a locator would add."""
        if text is None:
            self.page.mouse.click(control["x"], control["y"])
        else:
            self.page.evaluate("probe.focus", control["index"])
            self.page.keyboard.insert_text(text)

    def wait_for_quiet(self) -> None:
        """Wait as for `networkidle`, which Playwright itself reports only once for each load."""
        self._last_traffic = time.monotonic()
        deadline = self._last_traffic + LONGEST_WAIT_SECONDS
        while (now := time.monotonic()) < deadline:
            left = QUIET_SECONDS if self._open else self._last_traffic + QUIET_SECONDS - now
            if left <= 0:
                return
            self.page.wait_for_timeout(left * 1000)
        # A request that never ends must not hold up every later step.
        self._open.clear()

    def _note_end(self, request: object) -> None:
        self._open.discard(request)
        self._last_traffic = time.monotonic()


class Solver(EpisodePlayer):
    """MiniWoB++ episodes, which are restarted inside the page and with no wait."""

    def __init__(self, job: Job, cleanup: contextlib.ExitStack) -> None:
        super().__init__(job)
        self._tab = Tab(job, self.task.viewport, cleanup)
        self._tab.page.goto(self.task.url)

    def reset(self, problem: Problem) -> str:
        self._tab.page.evaluate("probe.start", problem.seed)
        self._reading = self._tab.page.evaluate("probe.readTask")
        return str(self._reading["goal"])

    def translate(self, move: Move) -> tuple[dict[str, Any], str | None]:
        return probed_control(self._reading, move), move.text

    def step(self, action: tuple[dict[str, Any], str | None]) -> bool:
        self._tab.use(*action)
        self._tab.wait_for_quiet()
        self._reading = self._tab.page.evaluate("probe.readTask")
        return bool(self._reading["solved"])


class Explorer:
    """Random clicks, typing and scrolling on an app. It measures no coverage."""

    def __init__(self, job: Job, cleanup: contextlib.ExitStack) -> None:
        self._site: Site = job.subject
        self._random = random.Random(0)
        self._tab = Tab(job, APP_VIEWPORT, cleanup)
        self._page = self._tab.page
        root = urljoin(self._site.url, "/")
        cookies = [{"name": name, "value": value, "url": root} for name, value in self._site.cookies.items()]
        self._page.context.add_cookies(cast("Any", cookies))
        self._page.goto(self._site.url)
        self._observe()
        require_login(self._site, self._page.inner_text("body"))

    def play(self, seconds: float) -> Sample:
        """Act until `seconds` have passed. Every attempt counts as a step."""
        sample = Sample()
        for _ in until(seconds):
            with timing(sample.step_times):
                # The page may navigate under any call.
                with contextlib.suppress(Error):
                    self._act()
                self._observe()
        sample.steps, sample.seconds = len(sample.step_times), sum(sample.step_times)
        return sample

    def _act(self) -> None:
        if not self._controls:
            self._page.goto(self._site.url, wait_until="commit")
        elif (control := self._random.choice([*self._controls, None])) is None:
            self._page.mouse.wheel(0, self._random.choice([-600, 600]))
        elif control["role"] == "select":
            self._page.evaluate("probe.focus", control["index"])
            self._page.keyboard.press("ArrowDown")
        elif control["role"] == "textbox":
            self._tab.use(control, str(self._random.randrange(1000)))
            if self._random.random() < 0.5:
                self._page.keyboard.press("Enter")
        else:
            self._tab.use(control, None)

    def _observe(self) -> None:
        self._tab.wait_for_quiet()
        self._controls: list[dict[str, Any]] = []
        with contextlib.suppress(Error):
            found = self._page.evaluate("probe.readControls")
            self._controls = [one for one in found if not one["leaves"] and not SIGN_OUT.search(one["name"])]


class Doorman:
    """Logs in to apps, so that every contender can start from cookies."""

    def __init__(self, job: Job, cleanup: contextlib.ExitStack) -> None:
        self._page = Tab(job, APP_VIEWPORT, cleanup).page

    def play(self, login: dict[str, str]) -> dict[str, str]:
        """Follow the fields of a corpus `Login`, at its `url`, and return the cookies that it gives."""
        self._page.goto(login["url"])
        # Not every app ties its labels to its fields.
        form = self._page.locator("form:has([type=password])")
        form.locator("[type=text]").first.fill(login["user"])
        form.locator("[type=password]").fill(login["password"])
        form.get_by_role("button", name=login["submit_label"]).click()
        self._page.get_by_text(login["success_text"]).first.wait_for()
        return {cookie["name"]: cookie["value"] for cookie in self._page.context.cookies()}
