"""A page as compact text, for language models."""

import json
import re
from collections import defaultdict
from urllib.parse import urlsplit

from .views import Control, Node, Page

_MOST_OPTIONS = 12
_MOST_EMPTY_CELLS = 30
_ROLES = {"link": "", "clickable": "", "menu_item": "", "textbox": " field"}
_STATES = ("disabled", "checked", "expanded", "required", "invalid")
_BLOCKS = ("table", "row", "list", "dialog", "form", "navigation", "heading", "message")


class PageWriter:
    """Writes the pages of one episode. A control keeps its id for as long as the writer lasts."""

    def __init__(self) -> None:
        self._ids: dict[int, int] = {}

    def id_of(self, control: int) -> int:
        """The id in the text of the control whose `id` in a view is `control`."""
        return self._ids.setdefault(control, len(self._ids) + 1)

    def index_of(self, id: int, page: Page) -> int | None:
        """The index in the page's controls of the one with this id in the text."""
        return next((at for at, it in enumerate(page["controls"]) if self._ids.get(it["id"]) == id), None)

    def write(self, page: Page) -> str:
        """Its title and address, its passing messages, and then its content and controls."""
        nodes = page.get("content", [])
        children: defaultdict[int | None, list[int]] = defaultdict(list)
        for index, node in enumerate(nodes):
            children[node["parent"]].append(index)
        fields = {_bare(it["name"]) for it in page["controls"] if it["role"] not in ("link", "button")}

        def text_of(index: int) -> str:
            node, inner = nodes[index], [text_of(child) for child in children[index]]
            if node["kind"] == "row":
                return f"\n{_row([nodes[child] for child in children[index]], inner)}\n"
            own = self._own_text(node, page, fields)
            text = " ".join(filter(None, [own, *inner]))
            is_line = len(inner) > 1 or (node["kind"] in ("item", "text") and bool(own))
            marks = {"heading": "# ", "dialog": "Dialog: ", "message": "Message: "}
            is_block = text.strip() and (is_line or node["kind"] in _BLOCKS)
            return f"\n{marks.get(node['kind'], '')}{text.strip()}\n" if is_block else text

        body = " ".join(map(text_of, children[None]))
        placed = {node["control"] for node in nodes}
        others = [self._control(it, page) for at, it in enumerate(page["controls"]) if at not in placed]
        gone = [f"Message: {_escaped(notice)}" for notice in page["notices"] if notice not in page["text"]]
        is_cut = any(" is cut " in warning for warning in page["warnings"])
        address = urlsplit(page["url"])._replace(scheme="", netloc="").geturl()
        head = f"Page: {_escaped(page['title'])} ({_escaped(address)})"
        lines = [head, *gone, *body.split("\n"), " ".join(others), "(Scroll for more.)" * is_cut]
        return "\n".join(" ".join(line.split()) for line in lines if line.strip())

    def _own_text(self, node: Node, page: Page, fields: set[str]) -> str:
        if node["control"] is not None:
            return self._control(page["controls"][node["control"]], page)
        # A field has its label in its own brackets.
        return "" if node["kind"] == "label" and _bare(node["text"]) in fields else _escaped(node["text"])

    def _control(self, control: Control, page: Page) -> str:
        flags, role, name = control["flags"], control["role"], _escaped(control["name"])
        if role == "pane" or ("covered" in flags and any(it["modal"] for it in page["overlays"])):
            return ""
        if "forbidden" in flags:
            return name
        if not name:
            name = _escaped(urlsplit(control["href"]).path if control["href"] else control["context"][:30])
        kind = (control["field"] or {}).get("kind", "text")
        details = [state for state in _STATES if state in flags and (state, role) != ("checked", "link")]
        details += [kind] * (kind not in ("text", "textarea", "search", "richtext", "file"))
        if options := [it["text"] for it in control["options"] if not (it["disabled"] or it["blank"])]:
            more = [f"{len(options) - _MOST_OPTIONS} more"] * (len(options) > _MOST_OPTIONS)
            details.append("|".join([*map(_escaped, options[:_MOST_OPTIONS]), *more]))
        has_value = control["value"] and role in ("textbox", "select", "slider")
        value = f" = {_escaped(json.dumps(control['value'], ensure_ascii=False))}" if has_value else ""
        detail = f" ({', '.join(details)})" if details else ""
        return f"[{self.id_of(control['id'])}{_ROLES.get(role, f' {role}')}: {name}{value}{detail}]"


def _row(cells: list[Node], texts: list[str]) -> str:
    """An empty cell has no node, but the later ones must stay under their headers."""
    columns: list[str] = []
    for node, text in zip(cells, texts, strict=True):
        skipped = node["cell"]["column"] - len(columns) if node["cell"] else 0
        columns += [""] * min(skipped, _MOST_EMPTY_CELLS) + [" ".join(text.split())]
    return " | ".join(columns).rstrip(" |")


def _escaped(text: str) -> str:
    """The page's own text must not pass for a control."""
    return re.sub(r"\[(?=\s*\d+[\w ]*:)", r"\\[", " ".join(text.split()))


def _bare(label: str) -> str:
    return label.strip(" :*")
