"""A small server-rendered store room, whose only links to its forms are icons."""

from html import escape
from urllib.parse import parse_qs

from support.server import Request, Response, Server

SHELVES = ["North", "South", "East"]


class Stock(Server):
    """Its `faults` name fields: an edit ignores a `Count` of 0 or keeps one of the `Shelves`, a `Search` ends
    at an ampersand, or a refused `Email` is quoted as HTML."""

    def __init__(self, faults: set[str]) -> None:
        super().__init__({"/": self.listing, "/item/new": self.edit, "/item/edit": self.edit})
        self.routes["/share"] = self.share
        self.faults = faults
        self.items = [{"name": name, "count": "4", "shelves": SHELVES[1:]} for name in ["Nails", "Glue"]]

    def listing(self, request: Request) -> str:
        term = request.query.get("q", "")
        term = term.partition("&")[0] if "Search" in self.faults else term
        rows = "".join(
            f"<tr><td>{escape(item['name'])}<td><a href='/item/edit?id={number}'>"
            "<svg width=16 height=16><rect width=16 height=16 /></svg></a>"
            for number, item in enumerate(self.items)
            if term in item["name"]
        )
        search = f'<form><input name=q placeholder=Search value="{escape(term)}"></form>'
        return f"<title>Stock</title>{search}<table>{rows}</table><a href=/item/new>New</a>"

    def edit(self, request: Request) -> str | Response:
        is_new = "id" not in request.query
        item = {"name": "", "count": "", "shelves": []} if is_new else self.items[int(request.query["id"])]
        if request.command == "GET":
            options = "".join(f"<option{' selected' * (it in item['shelves'])}>{it}" for it in SHELVES)
            return f"""<title>Item</title><form method=post>
            <label>Title <input name=name required value="{escape(item["name"])}"></label>
            <label>Count <input name=count type=number value="{escape(item["count"])}"></label>
            <label for=s>Shelves</label><select id=s name=shelves multiple>{options}</select>
            <button>Save</button></form>"""
        sent = parse_qs(request.body.decode())
        name, count, shelves = sent["name"][0], sent.get("count", [""])[0], sent.get("shelves", [])
        if "Count" in self.faults and count == "0" and not is_new:
            count = item["count"]
        if "Shelves" in self.faults and not is_new:
            shelves = shelves[:1]
        item.update(name=name, count=count, shelves=shelves)
        if is_new and item not in self.items:
            self.items.append(item)
        return Response(303, location="/")

    def share(self, request: Request) -> str:
        address = parse_qs(request.body.decode()).get("to", [""])[0]
        quoted = address if "Email" in self.faults else escape(address)
        error = f"<p role=alert>{quoted} is not one of our addresses" if address else ""
        field = f'<label>Email <input name=to value="{escape(address)}"></label>'
        return f"<title>Share</title>{error}<form method=post>{field}<button>Share</button></form>"
