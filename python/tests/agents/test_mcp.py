"""The official MCP client drives `domgym mcp`, and cannot make it report what no check has found."""

import asyncio
import json
import sqlite3
from contextlib import closing

import jsonschema

from experiments.agents.client import connected
from support.apps.checkout import PAY, Checkout
from support.shell import Shell, assert_refused

PAGE = f"""{PAY}<label>Note <input></label><select aria-label=Size><option>S<option>L</select>
  <table><tr><th>Item<th>Unit price<tr><td>Mug<td>$18.00<tr><td>Fern<td>$24.00</table>
  <a href=/logout>Log out</a><button onclick="null.save()">Break</button>"""
CONFIG = """
sources: {shop: {db: "sqlite:shop.db"}, checkout: {log: checkout.log}, people: {data: people.csv}}
skills: [pay.yaml]
"""
OWN_SKILL = """
name: pay_with_note
description: Pay, and see that the bill is right.
parameters: {note: What to say}
url: /
steps:
  - type: {into: Note, text: "${note}"}
  - capture: {shown: "#total"}
  - click: Pay
evidence: {billed: {api: POST /pay, path: $.total}}
checks: [{equal: [shown, billed]}]
"""


def prepare(shell: Shell, checkout: Checkout) -> None:
    checkout.html = PAGE
    files = {
        "domgym.yaml": CONFIG,
        "pay.yaml": OWN_SKILL,
        "people.csv": "name,password\nAnn,tulip\nBo,rose\n",
    }
    for name, text in files.items():
        (shell.folder / name).write_text(text)
    with closing(sqlite3.connect(shell.folder / "shop.db")) as database:
        database.executescript("create table orders (id, total); insert into orders values (1, 1299), (2, 5)")


def drive(shell: Shell, checkout: Checkout, session) -> None:
    async def run() -> None:
        async with connected([checkout.url, "--out=run"], shell.folder) as client:
            await session(client)

    prepare(shell, checkout)
    asyncio.run(run())


def test_a_pass_needs_a_check_that_cites_the_database(shell: Shell, checkout: Checkout) -> None:
    async def session(client) -> None:
        async def refusal(**claim) -> str:
            return (await client.call("report", text="it is stored", **claim))["error"]["message"]

        await client.do("open")
        shown = (await client.do("read_value", selector="#total"))["id"]
        assert "Paid" in (await client.call("click", target="the Pay button"))["changes"]["text"]
        order = await client.do("api_get", url="/orders/1", path="$.id")
        sql = f"select total from orders where id = :{order['id']}"
        stored = await client.do("query_database", source="shop", sql=sql)
        assert stored["rows"]["items"] == [{"total": "1299"}]

        assert await refusal(status="pass") == "it cites no evidence"
        assert await refusal(status="pass", evidence=["e99"]) == 'there is no evidence "e99"'
        assert (
            await refusal(status="pass", evidence=[stored["id"]]) == f"no check has passed on {stored['id']}"
        )
        page_only = await client.call("check", checks=[{"equal": [shown, 1299]}])
        assert (page_only["status"], page_only["data"]["verdict"]) == ("failed", "unverified")
        assert await refusal(status="pass", evidence=[shown]) == f"no check has passed on {shown}"

        billed = {"billed": {"api": "POST /pay", "path": "$.total"}}
        judged = await client.call(
            "check", evidence=billed, checks=[{"equal": [shown, "billed", stored["id"]]}]
        )
        assert (judged["data"]["verdict"], stored["id"] in judged["evidence"]) == ("passed", True)
        assert await refusal(status="fail", evidence=[shown]) == "no check has failed on that evidence"
        await client.do("report", status="pass", text="it is stored", evidence=judged["evidence"])

    drive(shell, checkout, session)
    report = shell.report()
    cited = {
        piece["source"] for piece in report["evidence"] if piece["id"] in report["scenarios"][0]["evidence"]
    }
    assert (report["verdict"], cited) == ("passed", {"page", "api", "database"})


def test_wrong_calls_get_structured_errors_and_every_skill_still_works(
    shell: Shell, checkout: Checkout
) -> None:
    async def session(client) -> None:
        async def code(skill: str, **arguments) -> str:
            return (await client.call(skill, **arguments))["error"]["code"]

        assert await code("inspect") == "no_page"
        await client.do("open", url="/cart")
        assert "did you mean `click`" in (await client.call("clik"))["error"]["message"]
        assert [
            await code("click"),
            await code("click", target=[]),
            await code("click", target="a", x=1),
        ] == ["invalid_parameters"] * 3
        assert await code("query_database", source="shop", sql="delete from orders") == "invalid_parameters"
        assert await code("read_log", source="shop.db") == "refused"
        assert await code("api_post", url="/logout", body={}) == "refused"
        assert await code("act", goal="pay") == "invalid_parameters"
        assert await code("pay_with_note") == "invalid_parameters"
        for skill, arguments in [
            ("click", {"target": "Log out"}),
            ("open", {"url": "/logout"}),
            ("api_get", {"url": "/logout"}),
        ]:
            assert "avoid" in (await client.call(skill, **arguments))["error"]["message"]

        await client.do("type", target="Note", text="${PATH}")
        await client.do("select", target="Size", option="L")
        await client.do("press", key="Tab")
        await client.do("wait_for_text", text="Fern")
        assert await code("assert_text", text="Fern", absent=True) == "not_done"
        controls = (await client.do("inspect", page={"offset": 1, "limit": 2}))["controls"]
        assert controls == {
            "items": ['textbox "Note" = "${PATH}"', 'select "Size" = "L" of "S", "L"'],
            "total": 5,
            "next": 3,
        }
        table = await client.do("read_table")
        assert (table["columns"], table["rows"]["items"][1]) == (["item", "unit_price"], ["Fern", "$24.00"])
        people = await client.do("query_data", source="people", where={"name": "Bo"})
        assert people["rows"]["items"] == [["Bo", "[secret]"]]
        posted = await client.do("api_post", url="/pay", body={"a": 1})
        assert (posted["status"], json.loads(posted["body"])["token"]) == (200, "[secret]")
        checkout.log.write_text(
            f"other state=lost\n{checkout.requests[-1].headers['X-Trace-Id']} state=paid\n"
        )
        assert (await client.do("read_log", source="checkout", pattern=r"state=(\w+)"))["rows"]["items"] == [
            {"value": "paid"}
        ]
        await client.do("screenshot")
        assert [block.type for block in client.last.content] == ["text", "image"]
        assert (await client.do("pay_with_note", note="hello"))["verdict"] == "passed"

        (finding,) = (await client.do("explore", steps=25, seconds=300, seed=1))["findings"]["items"]
        assert (finding["confirmed"], finding["steps"][-1]) == (True, 'click button "Break"')
        assert (await client.do("replay", finding=finding["id"]))["result"] == "still there"

    drive(shell, checkout, session)
    assert "/logout" not in checkout.paths


def test_the_manifest_and_the_manual_have_every_skill(shell: Shell, checkout: Checkout) -> None:
    prepare(shell, checkout)
    skills = json.loads(shell.run("mcp", "--manifest").stdout)["skills"]
    manual = shell.run("mcp", "--skill-md").stdout
    assert skills[-1]["name"] == "pay_with_note"
    for skill in skills:
        assert f"\n## {skill['name']}\n\n{skill['description']}" in manual
        jsonschema.Draft202012Validator.check_schema(skill["parameters"])
        assert '"format"' not in json.dumps(skill)
        assert set(skill["result"]["properties"]) == {
            "status",
            "data",
            "changes",
            "evidence",
            "seconds",
            "error",
        }
    assert not (shell.folder / "domgym-runs").exists()
    (shell.folder / "pay.yaml").write_text(OWN_SKILL.replace("pay_with_note", "click"))
    assert_refused(shell.run("mcp"), 2, "there is a skill `click` already")


def test_a_server_without_a_configuration_says_so_and_a_long_call_tells_of_progress(
    shell: Shell, checkout: Checkout
) -> None:
    async def run() -> None:
        async with connected([checkout.url], shell.folder) as client:
            await client.do("open")
            assert f"there is no {shell.folder.resolve()}/domgym.yaml" in client.last.content[-1].text
            await client.call("wait_for_text", text="Never", seconds=5)
            assert (len(client.last.content), bool(client.progress)) == (1, True)

    asyncio.run(run())


def test_a_file_without_a_url_keeps_its_secrets_from_an_app_that_is_not_local(
    shell: Shell, checkout: Checkout
) -> None:
    flags = ["--host-resolver-rules=MAP shop.example 127.0.0.1", "--no-proxy-server"]
    config = {"cookies": {"theme": "plum"}, "browser_args": flags}
    (shell.folder / "domgym.yaml").write_text(json.dumps(config))
    checkout.html = "<body><script>document.write(`<button>Cookies: ${document.cookie}</button>`)</script>"

    async def shown_at(host: str) -> str:
        async with connected([f"--out={host}"], shell.folder) as client:
            return json.dumps(await client.call("open", url=f"http://{host}:{checkout.server_port}/"))

    assert "Cookies: theme=" in asyncio.run(shown_at("127.0.0.1"))
    elsewhere = asyncio.run(shown_at("shop.example"))
    assert ("Cookies:" in elsewhere, "theme" in elsewhere) == (True, False)
