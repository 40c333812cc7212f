"""How many browser users one core holds: the same journey in domgym and in Playwright, by processor time."""

import asyncio
import contextlib
import json
import multiprocessing
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
from playwright.async_api import Browser, async_playwright

from ..corpus import RunningApp, running, write_config
from ..throughput.peers import confined_browser

_APP = "trac"
_LINKS = ["View Tickets", "Active Tickets", "Timeline", "Roadmap", "New Ticket"]
_FIELD, _BUTTON = "Summary", "Create ticket"
# The first users have arrived by then, and none has left so long before the end.
_RAMP = 15
_KEY_SECONDS = 0.2


def measure(out: Path, users: int, seconds: int) -> list[dict[str, object]]:
    shutil.rmtree(folder := out / "capacity", ignore_errors=True)
    steps = [{"click": name} for name in _LINKS] + [
        {"type": {"into": _FIELD, "text": "${word}"}},
        {"click": _BUTTON},
    ]
    (goal := out / "journey.yaml").write_text(json.dumps({"fresh": {"word": "word"}, "steps": steps}))
    with running(_APP) as copy:
        config = write_config(
            copy, out / "capacity.yaml", personas={"filer": {"goals": [str(goal)], "browses": 0}}
        )
        flags = [f"--users={users}", f"--time={seconds}s", f"--ramp={_RAMP}s", "--confirm-time=1ms"]
        command = [
            sys.executable,
            "-m",
            "domgym",
            "simulate",
            f"--config={config}",
            f"--out={folder}",
            *flags,
        ]
        with subprocess.Popen(command, stdout=sys.stderr) as process:
            ours = _row("domgym", copy, process.pid, users, seconds)
        [persona] = json.loads((folder / "report.json").read_text())["personas"]
        # Playwright's visits take as long as these did.
        length = users * (seconds - _RAMP) / (persona["steps"] / len(steps))
        copy.reset()
        player = multiprocessing.get_context("spawn").Process(
            target=_play, args=(confined_browser(out), copy.url, users, seconds, length)
        )
        player.start()
        theirs = _row("Playwright", copy, player.pid or 0, users, seconds)
        player.join()
        if player.exitcode:
            raise RuntimeError("Playwright could not take the journey")
    return [ours, theirs]


def _row(tool: str, copy: RunningApp, pid: int, users: int, seconds: int) -> dict[str, object]:
    """Measures the process and all that it has started, while all users are there."""
    samples, span = [], seconds - 2 * _RAMP - 5
    for pause in (_RAMP + 5, span):
        time.sleep(pause)
        root, used, memory = psutil.Process(pid), 0.0, 0
        for process in (root, *root.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                used += sum(process.cpu_times()[:4])
                memory += process.memory_full_info().pss
        samples.append((used, copy.log.read_text().count('HTTP/1.1" '), memory))
    (before, early, _), (after, late, memory) = samples
    return {
        "Tool": tool,
        "Requests": late - early,
        "Processor seconds": f"{after - before:.1f}",
        "Users on one core": f"{users * span / (after - before):.0f}",
        "MB for a user": f"{memory / users / 1e6:.0f}",
    }


def _play(program: Path, url: str, users: int, seconds: int, length: float) -> None:
    async def visit(browser: Browser, delay: float) -> None:
        await asyncio.sleep(delay)
        while True:
            began, context = (
                time.monotonic(),
                await browser.new_context(viewport={"width": 1280, "height": 800}),
            )
            page = await context.new_page()
            page.set_default_timeout(10_000)
            await page.goto(url)
            for number, name in enumerate(_LINKS, 1):
                await asyncio.sleep(began + length * number / (len(_LINKS) + 3) - time.monotonic())
                await page.get_by_role("link", name=name).first.click()
            await page.get_by_label(_FIELD).press_sequentially("testabcdefgh", delay=1000 * _KEY_SECONDS)
            await page.get_by_role("button", name=_BUTTON).click()
            await asyncio.sleep(began + length - time.monotonic())
            await context.close()

    async def play() -> None:
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=program)
            visits = asyncio.gather(*(visit(browser, _RAMP * user / users) for user in range(users)))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(visits, seconds)

    asyncio.run(play())
