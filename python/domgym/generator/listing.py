"""Searches, sorts and pages records, for both the pages and the API."""

import math
import time
from collections.abc import Mapping
from decimal import Decimal
from typing import TypedDict

from .planning import Resource
from .store import Record
from .values import markdown


class Listing(TypedDict):
    """One page of a list. The count and the total are those of all pages."""

    rows: list[Record]
    count: int
    total: float
    page: int
    pages: int
    search: str


def listing(resource: Resource, records: list[Record], query: Mapping[str, str]) -> Listing:
    """The page that `q`, `filter`, `sort` and `page` ask for."""
    search = query.get("q", "").strip()
    title = resource.fields[0].name
    rows = [presented(resource, row) for row in records if search.casefold() in row[title].casefold()]
    if resource.filter and query.get("filter"):
        rows = [row for row in rows if row[resource.field("select").name] == query["filter"]]
    total = sum(Decimal(row[resource.field("amount").name] or 0) for row in rows) if resource.totals else 0
    sorts_late = resource.fault == "paging/sorted-by-page"
    rows = _sorted(resource, rows, "" if sorts_late else query.get("sort", ""))

    size = resource.page_size if resource.paging else max(len(rows), 1)
    pages = max((math.floor if resource.fault == "paging/last-page" else math.ceil)(len(rows) / size), 1)
    wanted = query.get("page", "")
    page = min(max(int(wanted[:9]), 1), pages) if wanted.isdecimal() else 1
    shown = []
    for index in range(0 if resource.paging == "more" else page - 1, page):
        shifts = {"paging/skips": 1, "paging/repeats": -1, "paging/more-repeats": -1}
        start = index * size + (shifts.get(resource.fault, 0) if index else 0)
        shown += rows[start : None if index == pages - 1 and start < index * size else start + size]
    if sorts_late:
        shown = _sorted(resource, shown, query.get("sort", ""))
    return Listing(rows=shown, count=len(rows), total=float(total), page=page, pages=pages, search=search)


def presented(resource: Resource, record: Record) -> Record:
    """A record with what is derived from it: `pinned`, `age`, `author` and its Markdown as `html`."""
    text = "".join(record[field.name] for field in resource.fields if field.type == "textarea")
    return record | {
        "pinned": resource.pins and record["id"] == 1,
        "age": _age(time.time() - record["updated"]),
        "author": {"name": "Head office"},
        "html": markdown(text) if resource.markdown else "",
    }


def _sorted(resource: Resource, rows: list[Record], order: str) -> list[Record]:
    name = order.removeprefix("-")
    if field := next((field for field in resource.fields if field.name == name), None):
        is_number = field.type == "amount" and resource.fault != "paging/sorted-as-text"
        filled = [row for row in rows if row[name]]
        filled.sort(
            key=lambda row: Decimal(row[name]) if is_number else row[name].casefold(), reverse=name != order
        )
        rows = filled + [row for row in rows if not row[name]]
    return sorted(rows, key=lambda row: not row["pinned"])


def _age(seconds: float) -> str:
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1)):
        if (count := int(seconds // length)) > 0:
            return f"updated {count} {unit}{'s' * (count > 1)} ago"
    return "updated just now"
