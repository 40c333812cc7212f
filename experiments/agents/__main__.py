"""Runs agents against real apps.

python -m experiments.agents trac                        the MCP client files a ticket, and has it checked
python -m experiments.agents model ENDPOINT MODEL        how often a model's `act` reaches simple goals
"""

import argparse
import asyncio
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import domgym

from ..corpus import running, write_config
from ..walking import print_table
from .client import connected

SUMMARY = "The harbour lamp is out"
GOALS = {
    "Open the cart": "Nothing here yet",
    "Add the Enamel kettle to the cart": "Enamel kettle is in your cart",
    "Search the shop for fern": "1 in stock",
    "Open the page about returns": "Send anything back",
    "Add the Reading lamp to the cart, and go to the checkout": "Gift wrap",
}
"""In the demo shop, each with the text that shows once it is reached."""


def main() -> int:
    """The exit code is 1 if the ticket's check does not pass."""
    parser = argparse.ArgumentParser(
        prog="python -m experiments.agents",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("trac")
    model = commands.add_parser("model")
    model.add_argument("endpoint")
    model.add_argument("model")
    model.add_argument("--replans", type=int, default=6)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.command == "trac":
            return asyncio.run(file_ticket(Path(folder)))
        try_model({key: getattr(options, key) for key in ("endpoint", "model", "replans")}, Path(folder))
    return 0


async def file_ticket(folder: Path) -> int:
    """File a ticket in a fresh Trac, and compare its page with its row."""
    with running("trac") as trac:
        write_config(
            trac, folder / "domgym.yaml", sources={"trac": {"db": f"sqlite:{trac.folder}/db/trac.db"}}
        )
        async with connected([], folder) as client:
            await client.do("open")
            await client.do("click", target="New Ticket")
            await client.do("type", target="Summary", text=SUMMARY)
            await client.do("click", target="Create ticket")
            number = await client.do("read_value", url=r"/ticket/(\d+)")
            shown = await client.do("read_value", selector="#ticket .summary")
            sql = f"select summary from ticket where id = :{number['id']}"
            row = await client.do("query_database", source="trac", sql=sql)
            judged = await client.call(
                "check", checks=[{"equal": [shown["id"], row["id"], {"value": SUMMARY}]}]
            )
            reported = await client.call(
                "report", status="pass", text="It is stored", evidence=judged["evidence"]
            )
    print(judged["data"]["verdict"], judged["evidence"], judged["data"]["checks"][0]["message"])
    return 0 if reported["status"] == "ok" else 1


def try_model(models: dict[str, object], folder: Path) -> None:
    """Print what came of each goal. It is reached if the page says so, whatever the model says."""
    rows = []
    command = [sys.executable, "-m", "domgym", "demo", "--serve", "--healthy"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as shop:
        try:
            url = shop.stdout.readline().strip() if shop.stdout else ""
            for number, (goal, sign) in enumerate(GOALS.items()):
                settings = models | {"cache": folder / "plans.sqlite"}
                with domgym.Agent(url, out=folder / str(number), models=settings) as agent:
                    began = time.monotonic()
                    reply = agent.call("act", goal=goal)
                    is_reached = agent.call("assert_text", text=sign)["status"] == "ok"
                steps = (reply["data"] or {}).get("steps", [])
                wasted = sum(step.startswith("no step was taken") for step in steps)
                ending = reply["error"]["message"][:70] if reply["error"] else "done"
                rows.append(
                    (goal, is_reached, len(steps) - wasted, wasted, round(time.monotonic() - began), ending)
                )
        finally:
            shop.terminate()
    print_table([("Goal", "Reached", "Steps", "Unusable replies", "Seconds", "The model's ending"), *rows])


if __name__ == "__main__":
    sys.exit(main())
