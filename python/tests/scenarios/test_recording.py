"""`domgym record`, with Playwright as the person: a second client whose input the browser trusts."""

import os
import signal
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest
from playwright.sync_api import Page, sync_playwright

from support.server import Response, Server
from support.shell import Shell, assert_refused

PASSWORD = "tulip & 93"
SHOP = """<title>Shop</title>
<style>#menu ul { display: none; position: absolute; right: 0 } #menu:hover ul { display: block }</style>
<div id=menu><a href="#">More</a><ul><li><button onclick="did('archive')">Archive</button></ul></div>
<ul><li><b>Tea</b> $3 <button onclick="did('tea')">Add</button>
<li><b>Enamel kettle</b> $20 <button onclick="did('kettle')">Add</button></ul>
<a href="/help">Help</a> <a href="/terms" target=_blank>Terms</a> <input type=range aria-label=Volume>
<iframe src="/frame"></iframe>
<form action="/order" method=post>
  <label>Name <input name=name></label> <label>Password <input name=pw type=password></label>
  <label>Notes <textarea name=notes></textarea></label>
  <label>Size <select name=size><option>Small<option>Large</select></label>
  <label><input type=checkbox name=gift> Gift wrap</label> <button>Order</button>
</form><script>did = (what) => fetch("/did", {method: "POST", body: what})</script>"""
RECORDED = """# Needs in the environment: DOMGYM_SECRET_PASSWORD
format: 1
url: {url}
steps:
  - click: {{name: Add, near: Enamel kettle}}
  - hover: More
  - click: Archive
  - click: Help
  - go: back
  - click: Subscribe
  - click: Terms
  - click: Agree
  # Not recorded: moving a slider with the pointer
  - type: {{into: Password, text: "${{DOMGYM_SECRET_PASSWORD}}"}}
  - type: {{into: Notes, text: "a: $${{b}}\\nc"}}
  - select: {{from: Size, option: Large}}
  - click: Gift wrap
  - type: {{into: Name, text: Ann}}
  - enter: Name
  - open: /help
  - go: reload
  - click: Thanks
"""


@pytest.fixture
def shop() -> Iterator[Server]:
    def button(name: str, then: str = "0") -> str:
        script = f"fetch('/did', {{method: 'POST', body: '{name}'}}).then(() => {then})"
        return f'<button onclick="{script}">{name}</button>'

    routes: Any = {
        "/": lambda request: SHOP if "in=1" in request.headers.get("Cookie", "") else "Members only",
        "/login": """<button onclick="document.cookie = 'in=1'; location = '/'">Log in</button>""",
        "/frame": button("Subscribe"),
        "/terms": button("Agree", "window.close()"),
        "/help": button("Thanks"),
        "/did": Response(204),
        "/order": "Ordered",
    }
    with Server(routes) as server:
        yield server


def writes(server: Server) -> list[bytes]:
    return [request.body for request in server.requests if request.command == "POST"]


@pytest.fixture
def display(monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        monkeypatch.delenv("DOMGYM_BROWSER", raising=False)
        yield
        server.terminate()


@contextmanager
def recording(shell: Shell, url: str) -> Iterator[tuple[subprocess.Popen[str], Page]]:
    """Start `domgym record` with a login, and give its window to Playwright."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    login = "login: {url: /login, steps: [{click: Log in}]}\n"
    (shell.folder / "domgym.yaml").write_text(login)
    (shell.folder / "open.yaml").write_text(f"{login}browser_args: [--remote-debugging-port={port}]")
    process = shell.start("record", url, "--out=flows/order.yaml", "--config=open.yaml")
    assert any(line.startswith("Recording.") for line in process.stderr)
    with sync_playwright() as playwright:
        browser = playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{port}")
        [page] = [page for context in browser.contexts for page in context.pages]
        yield process, page


@pytest.mark.usefixtures("display", "signals_work")
def test_a_recorded_flow_does_again_what_the_person_did(shell: Shell, shop: Server) -> None:
    with recording(shell, shop.url) as (process, page):
        page.get_by_text("Add").last.click()
        page.get_by_text("More").hover()
        page.get_by_text("Archive").click()
        page.get_by_text("Help").click()
        page.wait_for_url("**/help")
        page.go_back()
        page.frame_locator("iframe").get_by_text("Subscribe").click()
        with page.context.expect_page() as opened:
            page.get_by_text("Terms").click()
        with opened.value.expect_event("close"):
            opened.value.get_by_text("Agree").click()
        page.get_by_label("Volume").click()
        page.get_by_label("Password").click()
        page.keyboard.type(f"{PASSWORD}x")
        page.keyboard.press("Backspace")
        page.keyboard.press("Tab")
        page.keyboard.type("a: ${b}\nc")
        page.keyboard.press("Tab")
        page.keyboard.press("ArrowDown")
        page.get_by_text("Gift wrap").click()
        page.get_by_label("Name").click()
        page.keyboard.type("Ann\n")
        page.wait_for_url("**/order")
        page.goto(f"{shop.url}help")
        page.reload()
        with page.expect_response("**/did"):
            page.get_by_text("Thanks").press("Enter")
        os.killpg(process.pid, signal.SIGINT)
        run = shell.complete(process)
    assert run.returncode == 0, run.stderr
    assert (shell.folder / "flows/order.yaml").read_text() == RECORDED.format(url=shop.url)
    assert "warning: not recorded, before step 9: moving a slider" in run.stderr
    assert "tulip" not in run.stdout + run.stderr

    by_hand = writes(shop)
    assert len(by_hand) == 6
    for command in [["check", "flows"], ["explore", shop.url, "--scenario=flows", "--steps=17"]]:
        shop.requests.clear()
        again = shell.run(*command, DOMGYM_SECRET_PASSWORD=PASSWORD)
        assert (again.returncode, writes(shop)) == (0, by_hand), again.stdout + again.stderr


@pytest.mark.usefixtures("display")
def test_closing_the_window_saves_and_no_file_is_replaced(shell: Shell, shop: Server) -> None:
    with recording(shell, shop.url) as (process, page):
        # A password that first went into the wrong field is a secret there too.
        for field in ["Name", "Password"]:
            page.get_by_label(field).press_sequentially(PASSWORD)
        page.close()
        assert shell.complete(process).returncode == 0
    file = shell.folder / "flows/order.yaml"
    saved = file.read_text()
    assert (saved.count("- type:"), "tulip" in saved) == (2, False)
    assert_refused(shell.run("record", shop.url, "--out", str(file)), 2, "already there")
    assert file.read_text() == saved
