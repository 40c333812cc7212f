"""What the browsers sent and got, as `domgym simulate` hands it over."""

import email.policy
import json
import random
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urldefrag, urljoin

from .pages import Answer

Call = dict[str, Any]


@dataclass
class Exchange:
    """A request, and the answer at the end of its redirects.

    Attributes:
        fields: The body, if it is a form's.
        is_readable: False if the body has a file, or the browser did not give it.
        cookies: Those that were sent with it.
        step: What the user did, if this is the first request of that step.
        pause: The seconds since the last request.
    """

    method: str
    url: str
    is_page: bool
    headers: dict[str, str]
    body: str
    status: int
    answer: Answer
    was_redirected: bool
    cookies: dict[str, str]
    fields: dict[str, list[str]] | None = None
    is_readable: bool = True
    deletes: bool = False
    step: str = ""
    pause: float = 0.0

    @property
    def content_type(self) -> str:
        return next((value for name, value in self.headers.items() if name.lower() == "content-type"), "")

    @property
    def json(self) -> Any:
        try:
            return json.loads(self.body) if "json" in self.content_type else None
        except ValueError:
            return None


def exchanges_of(visit: dict[str, Any]) -> tuple[list[Exchange], int]:
    """A visit's exchanges without those that the app refused, and how many of them its first step has."""
    exchanges: list[Exchange] = []
    pause, arrival, is_deleting = 0.0, 0, False
    for number, step in enumerate(visit["steps"]):
        pause += step["pause"]
        own = [
            it for it in _joined(step["calls"]) if it.status < 400 and it.method not in ("OPTIONS", "HEAD")
        ]
        own = [it for it in own if it.method == "GET" or not step["is_refused"] or number == 0]
        # The step after "Delete" confirms it.
        deletes, is_deleting = step["deletes"] or is_deleting, step["deletes"]
        for exchange in own:
            exchange.deletes = exchange.method == "DELETE" or (deletes and exchange.method != "GET")
        if own:
            own[0].step, own[0].pause, pause = step["description"], pause, 0.0
        exchanges += own
        arrival = len(own) if number == 0 else arrival
    return exchanges, arrival


def _joined(calls: list[Call]) -> list[Exchange]:
    exchanges, left = [], list(calls)
    while left:
        first = last = left.pop(0)
        while 300 <= last["status"] < 400 and (location := _header(last["response_headers"], "location")):
            target = urldefrag(urljoin(last["url"], location)).url
            following = next((it for it in left if urldefrag(it["url"]).url == target), None)
            if following is None:
                break
            left.remove(last := following)
        exchanges.append(_exchange(first, last))
    return exchanges


def _exchange(first: Call, last: Call) -> Exchange:
    url, headers = urldefrag(last["url"]).url, dict(last["response_headers"])
    pairs = (pair.strip().partition("=") for pair in _header(first["headers"], "cookie").split(";"))
    exchange = Exchange(
        method=first["method"],
        url=urldefrag(first["url"]).url,
        is_page=first["is_document"],
        headers=dict(first["headers"]),
        body=first["body"],
        status=last["status"],
        answer=Answer(url, last["response"] or "", headers, random.Random(0)),
        was_redirected=first is not last,
        cookies={name: value for name, _, value in pairs if name},
    )
    if "multipart/form-data" in exchange.content_type:
        head = f"Content-Type: {exchange.content_type}\r\n\r\n"
        message = email.message_from_bytes((head + exchange.body).encode(), policy=email.policy.HTTP)
        parts = list(message.iter_parts())
        exchange.is_readable = bool(parts) and not any(part.get_filename() for part in parts)
        texts = [
            (str(part.get_param("name", header="content-disposition")), payload.decode(errors="replace"))
            for part in parts
            if part.get_filename() is None and isinstance(payload := part.get_payload(decode=True), bytes)
        ]
        exchange.fields = grouped(texts)
    elif "urlencoded" in exchange.content_type and not exchange.body.startswith(("{", "[")):
        exchange.fields = grouped(parse_qsl(exchange.body, keep_blank_values=True))
    return exchange


def grouped(pairs: list[tuple[str, str]]) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    for name, value in pairs:
        fields.setdefault(name, []).append(value)
    return fields


def _header(headers: list[list[str]], wanted: str) -> str:
    return next((value for name, value in headers if name.lower() == wanted), "")
