"""A second client of the env's browser, which lists the controls in Chromium's accessibility tree."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import urlsplit

import psutil
import websocket

from .corpus.app import HOST

BROWSER_FLAG = "--remote-debugging-port=0"
"""Makes the browser listen on a free port of loopback, which it names in its profile."""

FIELD_ROLES = {"textbox", "searchbox", "spinbutton", "slider", "ColorWell", "Date", "DateTime", "InputTime"}
CONTROL_ROLES = FIELD_ROLES | {
    *("button", "link", "checkbox", "radio", "switch", "combobox", "option", "tab", "treeitem"),
    *("menuitem", "menuitemcheckbox", "menuitemradio", "DisclosureTriangle", "DisclosureTriangleGrouped"),
    *("doc-backlink", "doc-noteref"),
}
WHOLE_ROLES = FIELD_ROLES | {"MenuListPopup", "Video", "Audio"}
"""What lies inside these is drawn by the browser, and is no control of the page's."""

EXAMINE = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
TIMEOUT_SECONDS = 60

Json: TypeAlias = dict[str, Any]


class RefereeError(Exception):
    """The browser refused a command, as it does when the page moves on in the meantime."""


@dataclass(frozen=True)
class Expected:
    """A control that is enabled, uncovered and in scope."""

    role: str
    name: str
    markup: str
    boxes: list[list[float]]
    """Where it and its labels are, as `[x, y, width, height]` in the tab's viewport."""


def expected_controls(browser: psutil.Process, url: str, avoid: list[str]) -> list[Expected]:
    """The controls of the tab that shows `url`, and of its frames from the same origin."""
    client = _Client(browser)
    try:
        client.attach(url)
        frames = _frames(client.call("Page.getFrameTree")["frameTree"], url)
        return [
            control
            for frame in frames
            for control, href in _uncovered_controls(client, frame)
            if _is_in_scope(control.name, href, url, avoid)
        ]
    finally:
        client.close()


class _Client:
    def __init__(self, browser: psutil.Process) -> None:
        flags = dict(flag.partition("=")[::2] for flag in browser.cmdline())
        port, path = (Path(flags["--user-data-dir"]) / "DevToolsActivePort").read_text().split()
        self._socket = websocket.create_connection(
            f"ws://{HOST}:{port}{path}",
            TIMEOUT_SECONDS,
            suppress_origin=True,
            skip_utf8_validation=True,
            http_no_proxy=[HOST],
        )
        self._session: Json = {}
        self._last_id = 0

    def attach(self, url: str) -> None:
        tabs = [tab for tab in self.call("Target.getTargets")["targetInfos"] if tab["type"] == "page"]
        showing = tabs if len(tabs) == 1 else [tab for tab in tabs if tab["url"] == url]
        if len(showing) != 1:
            raise RefereeError(f"{len(showing)} tabs show the page")
        self._session = self.call("Target.attachToTarget", targetId=showing[0]["targetId"], flatten=True)

    def call(self, method: str, **parameters: Any) -> Json:
        return self.call_each(method, [parameters])[0]

    def call_each(self, method: str, calls: list[Json]) -> list[Json]:
        """Send them all, and only then await the replies."""
        ids = range(self._last_id + 1, self._last_id + 1 + len(calls))
        self._last_id += len(calls)
        for number, parameters in zip(ids, calls, strict=True):
            self._socket.send(
                json.dumps({"id": number, "method": method, "params": parameters, **self._session})
            )
        results: dict[int, Json] = {}
        while len(results) < len(calls):
            reply = json.loads(self._socket.recv())
            if "error" in reply:
                raise RefereeError(f"{method}: {reply['error']['message']}")
            if reply.get("id") in ids:
                results[reply["id"]] = reply["result"]
        return [results[number] for number in ids]

    def close(self) -> None:
        self._socket.shutdown()  # type: ignore[no-untyped-call]


def _frames(tree: Json, url: str) -> Iterator[Json]:
    frame = tree["frame"]
    if not frame["url"].startswith(("http", "chrome-error")) or _same_origin(frame["url"], url):
        yield frame
        for child in tree.get("childFrames", []):
            yield from _frames(child, url)


def _uncovered_controls(client: _Client, frame: Json) -> Iterator[tuple[Expected, str]]:
    nodes = list(_enabled_controls(client.call("Accessibility.getFullAXTree", frameId=frame["id"])["nodes"]))
    if not nodes:
        return
    left = top = 0.0
    if "parentId" in frame:
        owner = client.call("DOM.getFrameOwner", frameId=frame["id"])["backendNodeId"]
        if not client.call("DOM.getContentQuads", backendNodeId=owner)["quads"]:
            return
        left, top = client.call("DOM.getBoxModel", backendNodeId=owner)["model"]["content"][:2]
    world = client.call("Page.createIsolatedWorld", frameId=frame["id"], worldName="referee")
    wanted = [{"backendNodeId": node["backendDOMNodeId"], **world} for node in nodes]
    objects = [
        {"objectId": found["object"]["objectId"]} for found in client.call_each("DOM.resolveNode", wanted)
    ]
    answer = client.call(
        "Runtime.callFunctionOn", functionDeclaration=EXAMINE, arguments=objects, returnByValue=True, **world
    )
    if "exceptionDetails" in answer:
        raise RefereeError(answer["result"].get("description", "its script failed"))
    for node, seen in zip(nodes, answer["result"]["value"], strict=True):
        if seen["uncovered"]:
            boxes = [[x + left, y + top, width, height] for x, y, width, height in seen["boxes"]]
            name = node.get("name", {}).get("value", "").strip()
            yield Expected(node["role"]["value"], name, seen["markup"], boxes), seen["href"]


def _enabled_controls(nodes: list[Json]) -> Iterator[Json]:
    by_id = {node["nodeId"]: node for node in nodes}
    waiting = nodes[:1]
    while waiting:
        node = waiting.pop()
        role = node.get("role", {}).get("value")
        facts = {fact["name"]: fact["value"].get("value") for fact in node.get("properties", [])}
        if (
            role in CONTROL_ROLES
            and "backendDOMNodeId" in node
            and not (node["ignored"] or facts.get("disabled"))
        ):
            yield node
        if role not in WHOLE_ROLES:
            waiting.extend(by_id[child] for child in node.get("childIds", []) if child in by_id)


def _is_in_scope(name: str, href: str, url: str, avoid: list[str]) -> bool:
    stays = not href or href.startswith(("javascript:", "blob:", "data:")) or _same_origin(href, url)
    return stays and not any(
        re.search(pattern, text, re.IGNORECASE) for pattern in avoid for text in (name, href)
    )


def _same_origin(one: str, other: str) -> bool:
    return urlsplit(one)[:2] == urlsplit(other)[:2]
