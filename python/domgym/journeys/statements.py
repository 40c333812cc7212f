"""Writes each request of a visit as the statements that send it again."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

from .code import Code, call, joined, source
from .pages import Answer, Element, is_variable, route, shape
from .recording import Exchange, grouped
from .tracing import Tracer, UntraceableError

# A browser or the runtime sends these by itself.
_USUAL_HEADER = re.compile(
    r"(?i)accept-.*|cache-control|connection|content-length|cookie|host|if-(none|modified)-.*|origin|pragma|priority"
    r"|referer|sec-.*|upgrade-insecure-requests|user-agent|traceparent|tracestate|baggage|sentry-trace"
)
_LATEST_PAGES = 4

Item = TypeVar("Item")


@dataclass
class Block:
    """The statements for one request. The last sends it, and the others get what it needs."""

    exchange: Exchange
    lines: list[str]
    answer: str


class Writer:
    """The persona always sends `given_headers`, which are in lower case, and for data it sends `accept`."""

    def __init__(
        self, tracer: Tracer, origin: str, given_headers: set[str], accept: str, secrets: Sequence[str]
    ) -> None:
        self._tracer, self._origin, self._secrets = tracer, origin, secrets
        self._given_headers, self._accept = given_headers, accept

    def blocks(self, exchanges: Sequence[Exchange]) -> tuple[list[Block], str | None]:
        """As many as can be written, and why the next cannot."""
        blocks, tracer = list[Block](), self._tracer
        for exchange in exchanges:
            tracer.lines, tracer.is_own = [], False
            try:
                request = self._request(exchange)
            except UntraceableError as cause:
                return blocks, str(cause)
            lines = [*tracer.lines, request]
            if exchange.deletes and not tracer.is_own:
                return blocks, "it would delete a record that it has not made"
            if any(secret in text for text in _texts(lines) for secret in self._secrets):
                return blocks, "a request held a secret"
            blocks.append(Block(exchange, lines, tracer.name("page" if exchange.is_page else "answer")))
            creates = (
                exchange.method == "POST" and "*" not in route(exchange.url) and tracer.word_in(exchange.body)
            )
            has_moved_on = exchange.method == "POST" and route(exchange.answer.url) != route(exchange.url)
            if tracer.is_own or creates or (has_moved_on and tracer.word_in(exchange.answer.url)):
                tracer.own_answers.add(blocks[-1].answer)
            tracer.earlier.append((exchange, blocks[-1].answer))
        return blocks, None

    def _request(self, exchange: Exchange) -> Code:
        if not exchange.is_readable:
            raise UntraceableError("it uploads a file")
        is_write = exchange.method != "GET"
        options: dict[str, Any] = {
            "headers": self._headers(exchange) or None,
            "lands_on": route(exchange.answer.url) if exchange.was_redirected else None,
        }
        if exchange.method == "POST" and (form := self._form(exchange)):
            return call("user.submit", *form, is_page=None if exchange.is_page else False, **options)
        address = self._address(exchange)
        if exchange.is_page and not is_write:
            return call("user.open", *address, **options)
        if exchange.fields is not None:
            fields = self._fields(exchange.fields, exchange)
            parts = [[name, [None, it]] for name, all in fields.items() for it in _listed(all)]
            options |= {"files": parts} if "multipart" in exchange.content_type else {"data": fields}
        elif exchange.json is not None:
            options["json"] = self._tracer.value(exchange.json, "", exchange)
        elif exchange.body:
            options["data"] = Code(f"{source(self._tracer.text(exchange.body))}.encode()")
        return call("user.send", exchange.method, *address, is_page=exchange.is_page or None, **options)

    def _headers(self, exchange: Exchange) -> dict[str, Any]:
        def is_own(name: str, value: str) -> bool:
            if name == "content-type":
                return exchange.fields is None and not value.startswith("application/json")
            is_plain_accept = name == "accept" and (exchange.is_page or value == self._accept)
            return not (_USUAL_HEADER.fullmatch(name) or name in self._given_headers or is_plain_accept)

        own = {name: value for name, value in exchange.headers.items() if is_own(name.lower(), value)}
        return {name: self._tracer.value(value, name, exchange) for name, value in own.items()}

    def _fields(self, fields: dict[str, list[str]], exchange: Exchange) -> dict[str, Any]:
        plain = {name: values[0] if len(values) == 1 else values for name, values in fields.items()}
        return dict(self._tracer.value(plain, "", exchange))

    def _form(self, exchange: Exchange) -> tuple[Code, dict[str, Any]] | None:
        """The form of an earlier page that `exchange` has sent, and what was changed in it."""
        sent = exchange.fields
        for page, answer in self._pages() if sent is not None else ():
            forms = [it for it, _ in page.forms if it.address == exchange.url and it.method == "POST"]
            form = max(forms, key=lambda it: _likeness(it.fields, it.names, sent or {}), default=None)
            if sent is None or form is None or 2 * len(form.names & sent.keys()) < len(sent):
                continue
            rivals = [
                it
                for it in page.forms
                if shape(it[0].address) == shape(form.address) and it[0].command == form.command
            ]
            rarity = {
                name: sum(name in it.names for it, _ in rivals) for name in sorted(form.names & sent.keys())
            }
            changed = {name: values for name, values in sent.items() if form.fields.get(name) != values}
            rarest = min(rarity, key=lambda name: (rarity[name], name not in changed), default="")
            having = rarest if len(rivals) > 1 else ""
            exchange.deletes |= bool(re.search(r"(?i)delete|destroy|remove", form.command))
            near = self._near(page, answer, [it for it in rivals if having in ("", *it[0].names)], form)
            changes = self._fields(changed, exchange) | dict.fromkeys(
                it for it in form.fields if it not in sent
            )
            return call(
                f"{answer}.form", shape(form.address), command=form.command, having=having, near=near
            ), changes
        return None

    def _address(self, exchange: Exchange) -> list[Any]:
        """The address, and the query if it is apart."""
        parts, wanted = urlsplit(exchange.url), shape(exchange.url)
        for page, answer in self._pages() if "*" in wanted else ():
            rivals = [it for it in page.links if shape(it[0]) == wanted]
            if any(address == exchange.url for address, _ in rivals):
                return [call(f"{answer}.link", wanted, near=self._near(page, answer, rivals, exchange.url))]
        origin = f"{parts.scheme}://{parts.netloc}"
        path, before = [origin * (origin != self._origin)], ""
        for part in parts.path.split("/")[1:]:
            path += ["/", self._tracer.segment(part, before, exchange)]
            before = before if is_variable(part) or not part else part
        query = self._fields(grouped(parse_qsl(parts.query, keep_blank_values=True)), exchange)
        return [_concatenated(path), *[query] * bool(query)]

    def _near(
        self, page: Answer, answer: str, rivals: Sequence[tuple[Item, Element]], own: Item
    ) -> Code | None:
        """The journey's word that tells `own` from its `rivals`."""
        rows = page.rows_of(rivals)
        near = next(filter(None, (self._tracer.word_in(text) for item, text in rows if item == own)), None)
        is_alone = all(item == own for item, _ in rows)
        self._tracer.is_own |= near is not None or (
            is_alone and "*" in shape(page.url) and answer in self._tracer.own_answers
        )
        return near

    def _pages(self) -> list[tuple[Answer, str]]:
        earlier = ((exchange.answer, answer) for exchange, answer in reversed(self._tracer.earlier))
        return [it for it in earlier if it[0].document.elements][:_LATEST_PAGES]


def _likeness(fields: dict[str, list[str]], names: set[str], sent: dict[str, list[str]]) -> tuple[int, int]:
    return len(names & sent.keys()), sum(fields.get(name) == values for name, values in sent.items())


def _texts(lines: list[str]) -> list[str]:
    """The literals in `lines`, but for the names of fields. A password may well be `password`."""
    nodes = list(ast.walk(ast.parse("\n".join(lines))))
    names = [key for it in nodes if isinstance(it, ast.Dict) for key in it.keys]
    names += [it.slice for it in nodes if isinstance(it, ast.Subscript)]
    names += [it.value for it in nodes if isinstance(it, ast.keyword) and it.arg == "having"]
    plain = [it for it in names if isinstance(it, ast.Constant) and not re.search(r"\d", str(it.value))]
    return [str(it.value) for it in nodes if isinstance(it, ast.Constant) and it not in plain]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _concatenated(parts: list[str]) -> str:
    """Code with quotes, as an f-string has, cannot stand inside another."""
    if any(isinstance(part, Code) and '"' in part for part in parts):
        return Code(" + ".join(f"str({it})" if isinstance(it, Code) else source(it) for it in parts if it))
    return joined(parts)
