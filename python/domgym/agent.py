"""An agent that takes descriptions, on a browser of its own or on a Playwright page."""

import json
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from . import _native
from .envs import as_json, close_unless_busy
from .errors import AppError, BrowserError, DomGymError, NotDoneError, UsageError
from .scenarios import StrPath

_ERRORS: dict[str, type[DomGymError]] = {
    "not_done": NotDoneError,
    "not_passed": NotDoneError,
    "browser_lost": BrowserError,
    "timeout": AppError,
    "unavailable": AppError,
}


class Value(str):
    """Text from the page, which knows the id of the evidence that it is stored as."""

    evidence: str


class Agent:
    """Taps, types and reads by description. Only `act`, and what the DOM cannot resolve, need a model.

    Args:
        url: The start page, in a browser of the agent's own. With `page`, the app's address; that of the
            page at the first call by default.
        page: A page of Playwright's sync API, whose Chromium has `--remote-debugging-port`. It is left open.
        cdp: That browser's debugging address, if it cannot be found out from the page.
        config: A file such as `domgym.yaml`, in place of `settings`.
        out: A new folder for the evidence; one in `./domgym-runs` by default.
        settings: Keys of the configuration, such as `models={"endpoint": …, "model": …}` or `sources`.

    Raises:
        NotDoneError: From any method, if the page or the evidence is not as asked.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        page: Any = None,
        cdp: str | None = None,
        config: StrPath | None = None,
        out: StrPath | None = None,
        **settings: Any,
    ) -> None:
        if config is not None and settings:
            raise UsageError("give either `config` or settings, not both")
        if url is not None and not isinstance(url, str):
            raise UsageError(
                f"url must be an address, not {type(url).__name__}", "for a Playwright page, use page="
            )
        self._url, self._page, self._cdp = url, page, cdp
        self._settings = as_json(settings)
        self._files = [None if path is None else Path(path) for path in (config, out)]
        self._skills: _native.Skills | None = None
        self._is_open = page is not None
        if page is None:
            self._start()

    def tap(self, description: str, **which: Any) -> None:
        """Click what `description` means. `near`, `role` and `nth` tell apart controls of one name."""
        self._do("click", target=description, **which)

    def input(self, description: str, text: str, **which: Any) -> None:
        """Replace the text of the field that `description` means."""
        self._do("type", target=description, text=text, **which)

    def query(
        self, label: str | None = None, *, selector: str | None = None, pattern: str | None = None
    ) -> Value:
        """The value of the field with this label, or the text beside the label. It is stored as evidence."""
        data = self._do("read_value", label=label, selector=selector, pattern=pattern)
        texts = list(dict.fromkeys(next(iter(row.values())) for row in data["rows"]["items"]))
        if len(texts) != 1:
            raise NotDoneError(
                f"there are {len(texts)} such values: {texts[:8]}", "narrow it down with `selector`"
            )
        value = Value(texts[0])
        value.evidence = data["id"]
        return value

    def check(
        self,
        question: str | None = None,
        *,
        evidence: Mapping[str, Mapping[str, Any]] | None = None,
        equal: Sequence[Any] | None = None,
        checks: Sequence[Mapping[str, Any]] = (),
    ) -> dict[str, Any]:
        """Judge checks as a scenario writes them, and raise unless they pass. Or ask about the screenshot.

        A `Value` in `equal` stands for its evidence. The result has `verdict`, `checks` and `opinion`. A
        question alone raises nothing: its verdict is `"unverified"`, and its `opinion` `"yes"` or `"no"`.
        """
        operands = [item.evidence if isinstance(item, Value) else item for item in equal or ()]
        checks = [*checks, *([] if equal is None else [{"equal": operands}])]
        reply = self.call("check", checks=checks, evidence=evidence or {}, question=question)
        data: dict[str, Any] = reply["data"] if reply["data"] and not checks else _data_of(reply)
        return data

    def act(self, goal: str) -> list[str]:
        """Reach `goal` by steps that the configured model plans, and return those in words."""
        steps: list[str] = self._do("act", goal=goal)["steps"]
        return steps

    def call(self, skill: str, /, **arguments: Any) -> dict[str, Any]:
        """Run any skill, and return its reply as it is: nothing that goes wrong in it is raised."""
        skills = self._skills or self._start()
        if not self._is_open and skill != "open":
            _data_of(json.loads(skills.call("open", "{}")))
        self._is_open = True
        reply: dict[str, Any] = json.loads(skills.call(skill, as_json(arguments)))
        return reply

    def close(self) -> None:
        """End the agent's own browser, or leave the page."""
        if self._skills is not None:
            self._skills.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _do(self, skill: str, /, **arguments: Any) -> Any:
        return _data_of(self.call(skill, **arguments))

    def _start(self) -> _native.Skills:
        url, tab = self._url, None
        if self._page is not None:
            url, tab = url or self._page.url, _tab_of(self._page, self._cdp)
            if not url.startswith(("http", "file")) and self._url is None:
                raise UsageError(f"the page is at {url}", "load the app first, or give its `url`")
        self._skills = _native.Skills(self._settings, self._files[0], url, self._files[1], tab)
        weakref.finalize(self, close_unless_busy, self._skills)
        return self._skills


def _data_of(reply: dict[str, Any]) -> Any:
    if error := reply["error"]:
        raise _ERRORS.get(error["code"], UsageError)(error["message"], error["hint"])
    return reply["data"]


def _tab_of(page: Any, cdp: str | None) -> tuple[str, str]:
    """The debugging address of a Playwright page's browser, and the id of its tab."""
    session = page.context.new_cdp_session(page)
    if not hasattr(session, "detach"):
        session.close()
        raise UsageError("the page is of Playwright's async API", "use a page of the sync API")
    tab = session.send("Target.getTargetInfo")["targetInfo"]["targetId"]
    session.detach()
    if cdp is None and page.context.browser is not None:
        session = page.context.browser.new_browser_cdp_session()
        words = session.send("SystemInfo.getInfo")["commandLine"].split(" --")
        session.detach()
        flags = dict(word.partition("=")[::2] for word in words)
        cdp = flags.get("remote-debugging-port", "").partition(" ")[0] or None
        if cdp == "0":
            cdp = (Path(flags["user-data-dir"]) / "DevToolsActivePort").read_text().split()[0]
    if cdp is None:
        hint = 'launch it with args=["--remote-debugging-port=0"], or give `cdp`'
        raise UsageError("the page's browser has no debugging port that can be found", hint)
    return cdp, tab
