"""A small app with a SQLite file: books to list, add, edit and delete, and a setting.

Like a real one, it keeps a history of edits, counts views, and stamps rows with the time.
"""

import html
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qsl

from support.server import Request, Response, Server

SEED = """
CREATE TABLE book (id INTEGER PRIMARY KEY, title, shelf, note DEFAULT '', views DEFAULT 0, edited);
CREATE TABLE book_edit (id INTEGER PRIMARY KEY, book, field, old, new);
CREATE TABLE setting (name PRIMARY KEY, value);
INSERT INTO book (title, shelf) VALUES ('Rivers of Europe', 2), ('Baking Bread', 0), ('Winter Gardens', 1);
INSERT INTO setting VALUES ('motto', 'Read on');
"""
SHELVES = ["Attic", "Hall", "Study", "Kitchen"]
MENU = '<nav><a href="/">Home</a> <a href="/books">Books</a> <a href="/settings">Settings</a></nav>'


class Library(Server):
    def __init__(self, file: Path) -> None:
        super().__init__(default=self.respond)
        self.file = file
        with closing(sqlite3.connect(file)) as connection:
            connection.executescript(SEED)

    @property
    def settings(self) -> dict:
        return {"url": self.url, "app": {"data": [str(self.file)]}}

    def query(self, sql: str, *values: object) -> list[tuple]:
        with closing(sqlite3.connect(self.file)) as connection, connection:
            return connection.execute(sql, values).fetchall()

    def respond(self, request: Request) -> str | Response:
        parts = request.route.strip("/").split("/")
        if request.command == "POST":
            self.write(parts, dict(parse_qsl(request.body.decode(), keep_blank_values=True)))
            return Response(303, location=f"/{parts[0]}")
        return f"<title>Library</title>{MENU}<main>{self.read(parts, request.query)}</main>"

    def read(self, parts: list[str], query: dict[str, str]) -> str:
        match parts:
            case ["books"]:
                order = "title" if "sort" in query else "id"
                books = self.query(
                    f"SELECT id, title, shelf FROM book WHERE title LIKE ? ORDER BY {order}",
                    f"%{query.get('q', '')}%",
                )
                rows = "".join(
                    f'<tr><td><a href="/books/{id}">{html.escape(title)}</a><td>{SHELVES[shelf]}'
                    f'<td><form method=post action="/books/{id}/delete"><button>Delete</button></form>'
                    for id, title, shelf in books
                )
                return (
                    '<h1>Books</h1><a href="/books/new">New book</a>'
                    "<form><input type=search name=q aria-label=Search><button>Search</button></form>"
                    f'<table><tr><th><a href="/books?sort=title">Title</a><th>Shelf<th>{rows}</table>'
                )
            case ["books", "new"]:
                return form("", 0, "", "Create")
            case ["books", id]:
                found = self.query(
                    "UPDATE book SET views = views + 1 WHERE id = ? RETURNING title, shelf, note", id
                )
                return form(*found[0], "Save") if found else "No such book"
            case ["settings"]:
                [(motto,)] = self.query("SELECT value FROM setting")
                field = f'<label>Motto <input name=motto value="{html.escape(motto)}"></label>'
                return f"<form method=post>{field}<button>Save</button></form>"
        return "<h1>Welcome</h1>"

    def write(self, parts: list[str], sent: dict) -> None:
        sent |= {"shelf": int(sent["shelf"])} if "shelf" in sent else {}
        now = "strftime('%Y-%m-%d %H:%M:%f')"
        match parts:
            case ["settings"]:
                self.query("UPDATE setting SET value = ?", sent["motto"])
            case ["books", "new"]:
                self.query(
                    f"INSERT INTO book (title, shelf, note, edited) VALUES (?, ?, ?, {now})", *sent.values()
                )
            case ["books", id, "delete"]:
                self.query("DELETE FROM book WHERE id = ?", id)
            case ["books", id]:
                for field in ("title", "shelf", "note"):
                    [(old,)] = self.query(f"SELECT {field} FROM book WHERE id = ?", id)
                    if old != sent[field]:
                        self.query(
                            f"UPDATE book SET {field} = ?, edited = {now} WHERE id = ?", sent[field], id
                        )
                        self.query(
                            "INSERT INTO book_edit VALUES (NULL, ?, ?, ?, ?)", id, field, old, sent[field]
                        )


def form(title: str, shelf: int, note: str, button: str) -> str:
    options = "".join(
        f"<option value={at} {'selected' * (at == shelf)}>{name}" for at, name in enumerate(SHELVES)
    )
    return (
        f'<form method=post><p><label>Title <input name=title required value="{html.escape(title)}"></label>'
        f"<p><label for=shelf>Shelf</label> <select id=shelf name=shelf>{options}</select>"
        f'<p><label>Note <input name=note value="{html.escape(note)}"></label>'
        f"<p><button>{button}</button></form>"
    )
