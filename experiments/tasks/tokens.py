"""Counts the tokens of pages as `TextEnv` writes them, and as Playwright's ARIA snapshot does."""

import contextlib
import shutil
from typing import Any

from playwright.sync_api import sync_playwright
from transformers import AutoTokenizer

import domgym
from domgym.page_text import PageWriter

from ..corpus import APPS, env_settings, running
from ..corpus.settings import LOOPBACK_ONLY

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
PAGES = 10


def count(name: str) -> list[tuple[int, int]]:
    """Ours and Playwright's, for the app's start page and the first pages that its links lead to."""
    tokenizer: Any = AutoTokenizer.from_pretrained(TOKENIZER)
    with running(name) as copy, domgym.ExploreEnv(**env_settings(copy, layout=2)) as env:
        env.reset(seed=1)
        links = [
            it["href"]
            for it in env.view()["page"]["controls"]
            if it["role"] == "link" and "forbidden" not in it["flags"]
        ]
        addresses = list(dict.fromkeys([copy.url, *(it for it in links if it and it.startswith("http"))]))[
            :PAGES
        ]
        ours = {}
        for address in addresses:
            # A link that only a script can follow leads to no page.
            with (
                contextlib.suppress(domgym.AppError),
                domgym.ExploreEnv(**env_settings(copy, layout=2, url=address)) as other,
            ):
                other.reset(seed=1)
                ours[address] = PageWriter().write(other.view()["page"])
        theirs = _snapshots(name, copy.url, list(ours), env.config["viewport"])

    def length(text: str) -> int:
        return len(tokenizer.encode(text, verbose=False))

    return [(length(one), length(other)) for one, other in zip(ours.values(), theirs, strict=True)]


def _snapshots(name: str, start: str, addresses: list[str], viewport: list[int]) -> list[str]:
    with sync_playwright() as playwright:
        program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=program, args=[LOOPBACK_ONLY])
        page = browser.new_page(base_url=start, viewport={"width": viewport[0], "height": viewport[1]})
        if login := APPS[name].login:
            page.goto(login.path)
            password = page.locator("input[type=password]").first
            password.locator("xpath=preceding::input[not(@type='hidden')][1]").fill(login.user)
            password.fill(login.password)
            password.press("Enter")
            page.get_by_text(login.success_text).first.wait_for(state="attached")
        snapshots = []
        for address in addresses:
            page.goto(address, wait_until="networkidle")
            page.wait_for_timeout(300)
            snapshots.append(page.locator("body").aria_snapshot())
        return snapshots
