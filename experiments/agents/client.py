"""The official MCP client, connected to `domgym mcp`."""

import contextlib
import json
import os
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


class Client:
    """Calls skills. The session checks each result against the skill's schema."""

    def __init__(self, session: ClientSession) -> None:
        self._session = session
        self.last: Any = None
        self.progress: list[float] = []

    async def call(self, skill: str, /, **arguments: Any) -> Any:
        """The whole reply."""
        self.last = await self._session.call_tool(skill, arguments, progress_callback=self._note_progress)
        return json.loads(self.last.content[0].text)

    async def do(self, skill: str, /, **arguments: Any) -> Any:
        """The reply's data, if all went well."""
        reply = await self.call(skill, **arguments)
        if reply["status"] != "ok":
            raise RuntimeError(f"{skill}: {reply['error']}")
        return reply["data"]

    async def _note_progress(self, progress: float, total: float | None, message: str | None) -> None:
        self.progress.append(progress)


@contextlib.asynccontextmanager
async def connected(arguments: list[str], folder: Path) -> AsyncIterator[Client]:
    """Start the server in `folder`, for the length of the block."""
    words = ["-m", "domgym", "mcp", *arguments]
    server = StdioServerParameters(command=sys.executable, args=words, cwd=folder, env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        await session.list_tools()
        yield Client(session)
