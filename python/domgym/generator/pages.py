"""The templates of a server-rendered app."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from .listing import Listing
from .markup import Html, join, tag
from .planning import App, Field, Resource
from .roles import offers
from .store import Record
from .values import MOST


@dataclass(frozen=True)
class Pages:
    """The pages of one kind of record, for one request."""

    app: App
    resource: Resource
    role: str
    query: Mapping[str, str]

    def address(self, suffix: str = "", **changes: object) -> str:
        """An address that keeps the list's search, order and page."""
        query = urlencode({key: value for key, value in {**self.query, **changes}.items() if value})
        return f"{self.resource.path}{suffix}{'?' * bool(query)}{query}"

    def index(self, listing: Listing) -> Html:
        """The list, with the way to add to it."""
        resource = self.resource
        new = self.app.words["new"].format(resource.singular)
        adding = None
        if self._offers("create") and resource.form == "page":
            adding = tag("a", new, href=f"{resource.path}/new", class_="button")
        elif self._offers("create") and resource.form == "dialog":
            dialog = tag("dialog", tag("h2", new), self.form({}, in_dialog=True), aria_label=new)
            adding = join(tag("button", new, type="button", data_opens=True), dialog)
        elif self._offers("create"):
            adding = tag("section", tag("h2", new), self.form({}))
        return join(tag("h1", resource.noun.capitalize()), adding, self._search(), self._results(listing))

    def detail(self, record: Record) -> Html:
        """A record's own page."""
        resource = self.resource
        title, *fields = resource.fields
        rows = [join(tag("dt", each.label), tag("dd", self._value(each, record, False))) for each in fields]
        author = "[object Object]" if resource.fault == "bad-text/object" else record["author"]["name"]
        return join(
            tag("h1", record[title.name]),
            tag("dl", *rows, tag("dt", "Added by"), tag("dd", author)),
            self._actions(record),
            tag("p", tag("a", f"All {resource.noun}", href=resource.path)),
        )

    def form_page(self, values: Record, error: str = "") -> Html:
        """The form on its own. It edits if the values have an `id`."""
        words, singular = self.app.words, self.resource.singular
        heading = f"{words['edit']} {singular}" if "id" in values else words["new"].format(singular)
        cancel = tag("a", "Cancel", href=self.address())
        return join(
            tag("h1", heading), bool(error) and tag("p", error, role="alert"), self.form(values), cancel
        )

    def form(self, values: Record, in_dialog: bool = False) -> Html:
        """The form that adds or edits a record."""
        is_edit = "id" in values
        return self._post(
            "update" if is_edit else "create",
            self.address(f"/{values['id']}") if is_edit else self.resource.path,
            *(self._input(field, values.get(field.name, "")) for field in self.resource.inputs(is_edit)),
            tag("button", self.app.words["update" if is_edit else "create"]),
            in_dialog and tag("button", "Cancel", type="button", data_closes=True),
            class_="record",
        )

    def _offers(self, action: str) -> bool:
        return offers(self.resource, self.role, action)

    def _post(self, action: str, address: str, *children: object, **attributes: object) -> Html:
        # A script guards the forms that it sends. The server knows a repeat of another form by its token.
        fetches = self.resource.fetches or action == "toggle"
        has_token = action in ("create", "copy") and not fetches
        token = has_token and tag("input", type="hidden", name="token", value=secrets.token_hex(8))
        sending = {"method": "post", "action": address, "data_action": action, "data_fetch": fetches}
        return tag("form", token, *children, **sending, **attributes)

    def _input(self, field: Field, value: str) -> Html:
        label, name, preview = field.label, field.name, None
        if field.type == "select":
            control = _select(name, "Choose…", field.options, value)
        elif field.type == "checkbox":
            control = tag("input", type="checkbox", name=name, checked=bool(value))
        elif field.type == "textarea":
            control = tag("textarea", value, name=name, maxlength=field.limit)
            if self.resource.markdown:
                label += " (Markdown)"
                button = tag("button", "Preview", type="button", data_preview=f"{self.resource.path}/preview")
                preview = join(button, tag("div", class_="preview"))
        else:
            kinds: dict[str, dict[str, object]] = {
                "amount": {"type": "number", "min": 0, "max": MOST, "step": "0.01"},
                "date": {"type": "date", "min": "1900-01-01", "max": "2100-12-31"},
                "email": {"type": "email", "maxlength": field.limit},
            }
            kind = kinds.get(field.type, {"maxlength": field.limit, "required": field.type == "title"})
            control = tag("input", name=name, value=value, **kind)
        return join(tag("label", label, control), preview)

    def _search(self) -> Html | None:
        resource, query, word = self.resource, self.query, self.app.words["search"]
        parts = []
        if resource.search:
            box = tag("input", type="search", name="q", value=query.get("q", ""))
            parts.append(tag("label", f"{word} {resource.noun}", box))
        if resource.filter:
            field = resource.field("select")
            choice = _select("filter", "All", field.options, query.get("filter", ""))
            parts.append(tag("label", f"Filter by {field.label.lower()}", choice))
        if not parts:
            return None
        button = not resource.live and tag("button", word if resource.search else "Apply")
        return tag("form", *parts, button, role="search", action=resource.path, data_live=resource.live)

    def _results(self, listing: Listing) -> Html:
        resource, count, search = self.resource, listing["count"], listing["search"]
        said = Html(search) if resource.fault == "markup/search" else search
        summary = [bool(search) and tag("p", "Results for “", said, "”")]
        summary.append(
            resource.counts and tag("p", count, " ", resource.singular if count == 1 else resource.noun)
        )
        if resource.totals:
            nothing = f"{self.app.currency}NaN" if resource.fault == "bad-text/nan" else "—"
            average = self._money(listing["total"] / count) if count else nothing
            summary += [tag("p", "Total: ", self._money(listing["total"])), tag("p", "Average: ", average)]
        rows = self._rows(listing["rows"]) if listing["rows"] else tag("p", f"No {resource.noun} found.")
        return tag("div", tag("div", *summary, class_="summary"), rows, self._pager(listing), id="results")

    def _rows(self, records: list[Record]) -> Html:
        resource = self.resource
        fields = [field for field in resource.fields if field.listed]
        rows = []
        for record in records:
            title, *values = (self._value(field, record, True) for field in fields)
            if resource.detail:
                title = tag("a", title, href=f"{resource.path}/{record['id']}")
            title = join(title, record["pinned"] and tag("mark", "Pinned"))
            last = join(resource.ages and tag("small", record["age"]), self._actions(record))
            if resource.layout == "table":
                rows.append(tag("tr", *(tag("td", cell) for cell in (title, *values, last)), class_="row"))
                continue
            facts = [
                tag("div", f"{each.label}: ", value) for each, value in zip(fields[1:], values, strict=True)
            ]
            name, heading = ("li", "strong") if resource.layout == "list" else ("article", "h3")
            rows.append(tag(name, tag(heading, title), *facts, last, class_="row"))
        if resource.layout != "table":
            return tag("ul" if resource.layout == "list" else "div", *rows, class_=resource.layout)
        head = tag("tr", *map(self._column, fields), tag("th", "Actions"))
        return tag("table", tag("thead", head), tag("tbody", *rows))

    def _column(self, field: Field) -> Html:
        if not self.resource.sorts or field.type not in ("title", "amount", "date"):
            return tag("th", field.label)
        orders = {field.name: ("ascending", " ▲"), f"-{field.name}": ("descending", " ▼")}
        order, arrow = orders.get(self.query.get("sort", ""), (None, ""))
        address = self.address(sort=f"-{field.name}" if order == "ascending" else field.name, page=None)
        return tag("th", tag("a", field.label, arrow, href=address), aria_sort=order)

    def _value(self, field: Field, record: Record, in_list: bool) -> Html:
        resource, value = self.resource, record[field.name]
        if field.type == "checkbox":
            if not (in_list and resource.toggle and self._offers("toggle")):
                return join("Yes" if value else "No")
            box = tag("input", type="checkbox", name=field.name, checked=bool(value), aria_label=field.label)
            return self._post("toggle", self.address(f"/{record['id']}/toggle"), box)
        if not value:
            return join(
                "undefined" if (resource.fault, field.type) == ("bad-text/undefined", "text") else "—"
            )
        if (resource.fault, field.type, in_list) in (
            ("markup/list", "title", True),
            ("markup/detail", "text", False),
        ):
            return Html(value)
        match field.type:
            case "amount":
                return join(self._money(float(value)))
            case "date":
                return tag("time", value, datetime=value)
            case "textarea" if in_list and len(value) > 40:
                return join(value[:40], "…")
            case "textarea" if resource.markdown:
                return Html(record["html"])
        return join(value)

    def _money(self, amount: float) -> str:
        return f"{self.app.currency}{amount:,.2f}"

    def _actions(self, record: Record) -> Html:
        words, path = self.app.words, f"/{record['id']}"
        edit = tag("a", words["edit"], href=self.address(f"{path}/edit"))
        copy = self._post("copy", f"{self.resource.path}{path}/copy", tag("button", words["copy"]))
        delete = self._post("delete", self.address(f"{path}/delete"), tag("button", words["delete"]))
        return tag(
            "div",
            self._offers("update") and edit,
            self.resource.copies and self._offers("copy") and copy,
            self._offers("delete") and delete,
            class_="actions",
        )

    def _pager(self, listing: Listing) -> Html | None:
        page, pages, words = listing["page"], listing["pages"], self.app.words
        if self.resource.paging == "more" and page < pages:
            return tag("a", words["more"], href=self.address(page=page + 1), class_="button", data_more=True)
        if self.resource.paging != "pages" or pages == 1:
            return None
        return tag(
            "nav",
            page > 1 and tag("a", "Previous", href=self.address(page=page - 1)),
            tag("span", f"Page {page} of {pages}"),
            page < pages and tag("a", words["next"], href=self.address(page=page + 1)),
            aria_label="Pages",
        )


def _select(name: str, nothing: str, options: list[str], value: str) -> Html:
    choices = (tag("option", option, selected=option == value) for option in options)
    return tag("select", tag("option", nothing, value=""), *choices, name=name)
