"""Reads an answer's links, forms and values. Each locustfile has a copy of this file."""

import functools
import json
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urldefrag, urljoin, urlsplit

FRESH_WORD = re.compile(r"zq(?:[bdfgklmnprstvz][aeiou]){3}|test\.?[a-z]{8}\b", re.IGNORECASE)
COMMAND_FIELD = re.compile(r"[\W_]*(method|action|op|operation|intent|cmd|command|do|task)", re.IGNORECASE)
VOID_TAGS = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"}
# A start tag on the left ends the open ones on the right.
ENDED_BY = {
    "li": {"li"},
    "option": {"option"},
    "td": {"td", "th"},
    "th": {"td", "th"},
    "tr": {"tr", "td", "th"},
}

Item = TypeVar("Item")


class JourneyEnded(Exception):  # noqa: N818
    """The journey cannot go on, as when its record has left the list's first page."""


def is_variable(part: str) -> bool:
    """Whether a part of an address names a record."""
    return bool(re.search(r"\d", part) or FRESH_WORD.search(part)) and not re.fullmatch(r"v\d", part)


def shape(address: str) -> str:
    """`/items/*/edit?from=*` for `https://host/items/17/edit?from=3`."""
    parts = urlsplit(address)
    path = "/".join("*" if is_variable(unquote(part)) else part for part in parts.path.split("/"))
    pairs = parse_qsl(parts.query, keep_blank_values=True)
    query = "&".join(f"{key}={'*' if is_variable(value) else value}" for key, value in pairs)
    return f"{path}?{query}" if query else path


def route(address: str) -> str:
    return shape(address).partition("?")[0]


@dataclass
class Element:
    """Its text is that of the page from `start` to `end`."""

    tag: str
    attributes: dict[str, str]
    parent: "Element | None"
    start: int
    end: int | None = None
    children: list["Element"] = field(default_factory=list)

    def around(self) -> list["Element"]:
        """Itself, and all that it is in."""
        chain = [self]
        while parent := chain[-1].parent:
            chain.append(parent)
        return chain


@dataclass
class Form:
    """`fields` are what a browser sends if nothing is changed, and `names` all that it could send."""

    address: str
    method: str
    is_multipart: bool
    fields: dict[str, list[str]] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)

    @property
    def command(self) -> str:
        """What tells it from a form that does something else at the same address, as `_method=delete`."""
        return "&".join(
            f"{name}={it[0]}" for name, it in self.fields.items() if COMMAND_FIELD.fullmatch(name)
        )


class Document(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.texts: list[str] = []
        self.elements: list[Element] = []
        self._open: list[Element] = []
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        while self._open and self._open[-1].tag in ENDED_BY.get(tag, ()):
            self.handle_endtag(self._open[-1].tag)
        parent = self._open[-1] if self._open else None
        element = Element(tag, {name: value or "" for name, value in attrs}, parent, len(self.texts))
        self.elements.append(element)
        if parent:
            parent.children.append(element)
        if tag not in VOID_TAGS:
            self._open.append(element)

    def handle_endtag(self, tag: str) -> None:
        while any(element.tag == tag for element in self._open):
            element = self._open.pop()
            element.end = len(self.texts)
            if element.tag == tag:
                return

    def handle_data(self, data: str) -> None:
        self.texts.append(data)

    def text_of(self, element: Element) -> str:
        return "".join(self.texts[element.start : element.end])

    def values_of(self, element: Element) -> list[str]:
        """What a field sends as it is."""
        attributes, kind = element.attributes, element.attributes.get("type", "").lower()
        if element.tag == "textarea":
            return [re.sub(r"\r?\n", "\r\n", re.sub(r"^\r?\n", "", self.text_of(element)))]
        if element.tag == "select":
            options = [
                it for child in element.children for it in (child, *child.children) if it.tag == "option"
            ]
            chosen = [it for it in options if "selected" in it.attributes]
            chosen = chosen if "multiple" in attributes else chosen[-1:] or options[:1]
            return [it.attributes.get("value", " ".join(self.text_of(it).split())) for it in chosen]
        if kind in ("checkbox", "radio"):
            return [attributes.get("value", "on")] * ("checked" in attributes)
        is_pressed = element.tag == "button" or kind in ("submit", "button", "image", "reset", "file")
        return [] if is_pressed else [attributes.get("value", "")]


class Answer:
    """What the app sent back, after any redirects.

    Where several links, forms or rows fit, one is drawn. It is none that shows the text `shunned`, if there
    is another, so that a user leaves its own account alone. It is never one whose text fits `avoid`.
    """

    def __init__(
        self,
        url: str,
        text: str,
        headers: dict[str, str],
        draws: random.Random,
        shunned: str = "",
        avoid: Sequence[str] = (),
    ) -> None:
        self.url, self.text, self.headers = url, text, {name.lower(): it for name, it in headers.items()}
        self._draws, self._shunned, self._avoid = draws, shunned.lower(), avoid

    @functools.cached_property
    def document(self) -> Document:
        return Document(self.text if self.text.lstrip("\ufeff \t\r\n").startswith("<") else "")

    @functools.cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.text)
        except ValueError:
            return None

    @functools.cached_property
    def links(self) -> list[tuple[str, Element]]:
        hrefs = (
            (it.attributes.get("href") or it.attributes.get("hx-get"), it) for it in self.document.elements
        )
        return [(self._absolute(href), it) for href, it in hrefs if href and it.tag not in ("link", "base")]

    @functools.cached_property
    def forms(self) -> list[tuple[Form, Element]]:
        forms, elements = {}, self.document.elements
        for element in (it for it in elements if it.tag == "form"):
            get = element.attributes.get
            method, is_multipart = get("method", "get").upper(), "multipart" in get("enctype", "")
            forms[id(element)] = Form(self._absolute(get("action", "")), method, is_multipart), element
        by_id = {element.attributes.get("id"): element for _, element in forms.values()}
        for element in (it for it in elements if it.tag in ("input", "select", "textarea", "button")):
            holders = (it for it in element.around() if it.tag == "form")
            owner = by_id.get(element.attributes.get("form", "\0")) or next(holders, None)
            if owner and (name := element.attributes.get("name")) and "disabled" not in element.attributes:
                form = forms[id(owner)][0]
                form.names.add(name)
                if values := self.document.values_of(element):
                    form.fields.setdefault(name, []).extend(values)
        return list(forms.values())

    def link(self, wanted: str, near: str = "") -> str:
        """A link's address that has this shape. With `near`, that in the row which shows the text."""
        return self._choose([it for it in self.links if shape(it[0]) == wanted], near, f"link to {wanted}")

    def form(self, wanted: str, command: str = "", having: str = "", near: str = "") -> Form:
        """A form whose address has this shape, and which has a field named `having`."""
        fitting = [
            it
            for it in self.forms
            if (shape(it[0].address), it[0].command) == (wanted, command) and having in ("", *it[0].names)
        ]
        return self._choose(fitting, near, f"form for {wanted}")

    def field(self, name: str) -> str:
        """The value of an input, or the content of a `meta` element."""
        for it in self.document.elements:
            if it.tag in ("input", "meta") and it.attributes.get("name") == name:
                return it.attributes.get("value" if it.tag == "input" else "content", "")
        raise JourneyEnded(f"{route(self.url)} has no field {name}")

    def value(self, *path: str | int) -> Any:
        """A part of its JSON."""
        return dig(self.json, *path)

    def row(self, *path: str | int, near: str = "") -> Any:
        """An entry of a list in its JSON. With `near`, one that holds the text."""
        rows = self.value(*path)
        texts = [(row, json.dumps(row).lower()) for row in (rows if isinstance(rows, list) else [])]
        return self._draw([it for it in texts if near.lower() in it[1]], "such row")

    def segment(self, index: int) -> str:
        """A part of its path, as `17` is number 2 of `/items/17`."""
        return str(dig(urlsplit(self.url).path.split("/"), index))

    def header(self, name: str) -> str:
        return str(dig(self.headers, name.lower()))

    def after(self, text: str) -> str:
        """The token that stands right after `text`."""
        found = re.search(re.escape(text) + r"([\w.~+/=-]+)", self.text)
        if not found:
            raise JourneyEnded(f"{route(self.url)} has nothing after {text!r}")
        return found[1]

    def rows_of(self, candidates: Sequence[tuple[Item, Element]]) -> list[tuple[Item, str]]:
        """Each with the most text around it that is around no other."""
        owners: dict[int, list[Item]] = {}
        for item, element in candidates:
            for holder in element.around():
                known = owners.setdefault(id(holder), [])
                known += [item] * (len(known) < 2 and item not in known)
        rows = []
        for item, element in candidates:
            own = [it for it in element.around() if len(owners[id(it)]) == 1] or [element]
            rows.append((item, self.document.text_of(own[-1]).lower()))
        return rows

    def _choose(self, candidates: Sequence[tuple[Item, Element]], near: str, what: str) -> Item:
        return self._draw([it for it in self.rows_of(candidates) if near.lower() in it[1]], what)

    def _draw(self, rows: list[tuple[Item, str]], what: str) -> Item:
        rows = [
            it for it in rows if not any(re.search(avoided, it[1], re.IGNORECASE) for avoided in self._avoid)
        ]
        if not rows:
            raise JourneyEnded(f"{route(self.url)} has no {what}")
        others = [it for it in rows if not (self._shunned and self._shunned in it[1])]
        return self._draws.choice(others or rows)[0]

    def _absolute(self, address: str) -> str:
        try:
            return urldefrag(urljoin(self.url, address.strip())).url
        except ValueError:
            return ""


def dig(value: Any, *path: str | int) -> Any:
    try:
        return functools.reduce(lambda holder, key: holder[key], path, value)
    except (LookupError, TypeError):
        raise JourneyEnded(f"an answer lacks {'.'.join(map(str, path))}") from None
