"""`domgym.Agent` on its own browser and on a Playwright page, and exploring in a running browser."""

import shutil
from collections.abc import Iterator

import pytest
from playwright.sync_api import Browser, expect, sync_playwright

import domgym
from support.apps.checkout import PAY, Checkout
from support.paths import browser_path
from support.processes import no_process_left
from support.shell import Shell, assert_refused

SHOP = f"""{PAY}<label>Coupon code <input oninput="typed.textContent = this.value"></label><p id=typed></p>
  <dl><dt>Delivery<dd>Friday</dl><p>Items: <b>3</b></p><p>Items sold 90</p>
  <ul><li>Kettle <button onclick="this.after('kettle!')">Add</button><li>Fern <button>Add</button></ul>
  <button onclick="this.after(confirm('Sure?') ? 'agreed' : 'declined')">Ask</button>
  <iframe srcdoc="<button onclick=&quot;this.after('framed')&quot;>Inner</button>"></iframe>"""


@pytest.fixture
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        flags = ["--remote-debugging-port=0", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=browser_path(), args=flags)


def test_an_agent_takes_descriptions_with_no_model(shell: Shell, checkout: Checkout) -> None:
    checkout.html = SHOP
    billed = {"billed": {"api": "POST /pay", "path": "$.total"}}
    with no_process_left(), domgym.Agent(checkout.url, out=shell.folder / "run") as agent:
        agent.input("the coupon field", "SAVE20")
        agent.tap("the Add button for the Kettle")
        assert [agent.query(label) for label in ["Coupon code", "the delivery", "Items"]] == [
            "SAVE20",
            "Friday",
            "3",
        ]
        assert agent.query(pattern="Add ?(kettle!)") == "kettle!"
        total = agent.query("total")
        agent.tap("Pay")
        assert agent.check(evidence=billed, equal=[total, "billed"])["verdict"] == "passed"
        with pytest.raises(domgym.NotDoneError, match="could mean any of"):
            agent.tap("Add")
        with pytest.raises(domgym.NotDoneError, match="unverified"):
            agent.check(equal=[total, 1299])
        with pytest.raises(domgym.UsageError, match="needs a language model"):
            agent.act("buy a fern")


def test_a_playwright_test_mixes_its_own_calls_with_an_agents(
    browser: Browser, shell: Shell, checkout: Checkout
) -> None:
    checkout.html = SHOP
    page = browser.new_page(viewport={"width": 900, "height": 700})
    page.goto(checkout.url)
    with domgym.Agent(page=page, out=shell.folder / "run") as agent:
        page.get_by_label("Coupon code").fill("BY-PLAYWRIGHT")
        assert agent.query("Coupon code") == "BY-PLAYWRIGHT"
        agent.tap("Pay")
        expect(page.get_by_text("Paid")).to_be_visible()
        agent.tap("Inner")
        expect(page.frame_locator("iframe").get_by_text("framed")).to_be_visible()

        page.goto(f"{checkout.url}again")
        page.get_by_role("button", name="Ask").click()
        expect(page.get_by_text("declined")).to_be_visible()
        agent.input("coupon", "BY-AGENT")
        expect(page.locator("#typed")).to_have_text("BY-AGENT")
    page.reload()
    page.get_by_role("button", name="Pay").click()
    expect(page.get_by_text("Paid")).to_be_visible()
    assert (checkout.posts(), page.evaluate("innerWidth")) == (2, 900)
    assert checkout.requests[-1].headers["X-Trace-Id"] is None


def test_explore_uses_a_running_browsers_login_and_leaves_it_running(
    shell: Shell, checkout: Checkout, silent_url: str
) -> None:
    checkout.html = "<button onclick='null.save()'>Break</button>"
    profile = shell.folder.with_name(f"{shell.folder.name[1:]}-profile")
    with sync_playwright() as playwright:
        try:
            context = playwright.chromium.launch_persistent_context(
                profile, executable_path=browser_path(), args=["--remote-debugging-port=0"]
            )
            context.add_cookies([{"name": "theirs", "value": "1", "url": checkout.url}])
            port = (profile / "DevToolsActivePort").read_text().split()[0]
            assert shell.explore(checkout.url, f"--attach={port}", steps=5).returncode == 1
            assert "theirs=1" in checkout.requests[0].headers["Cookie"]
            (page,) = context.pages
            page.goto(checkout.url)
            targets = context.new_cdp_session(page).send("Target.getTargets")["targetInfos"]
            assert [target["url"] for target in targets if target["type"] == "page"] == [checkout.url]
            context.close()
        finally:
            shutil.rmtree(profile, ignore_errors=True)
    assert_refused(shell.run("inspect", checkout.url, f"--attach={silent_url}"), 3, "cannot attach")


def test_an_app_that_is_not_local_takes_steps_but_is_not_explored(shell: Shell, checkout: Checkout) -> None:
    url = f"http://shop.example:{checkout.server_port}/"
    flags = ["--host-resolver-rules=MAP shop.example 127.0.0.1", "--no-proxy-server"]
    with domgym.Agent(url, out=shell.folder / "run", browser_args=flags) as agent:
        agent.tap("Pay")
        refusal = agent.call("explore", steps=3)["error"]
    assert (refusal["code"], checkout.posts()) == ("refused", 1)
    assert "test" in refusal["message"] + refusal["hint"]
