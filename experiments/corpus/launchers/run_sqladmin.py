# mypy: ignore-errors
"""`run_sqladmin.py seed|PORT`: fill or serve a library's database in the current folder."""

import datetime
import sys

import sqlalchemy as sql
import uvicorn
from sqladmin import Admin, ModelView
from sqlalchemy.orm import Session, declarative_base, relationship
from starlette.applications import Starlette

AUTHORS = ("Ada Marsh", "Ben Okafor", "Chloé Petit", "Dev Anand")
GENRES = ("Crime", "History", "Travel", "Cooking")
SUBJECTS = ("Salt & Smoke", "The Harbour", "Night Trains", "The Orchard", "Old Maps", "The Long Winter")

ENGINE = sql.create_engine("sqlite:///library.db", connect_args={"check_same_thread": False})
Base = declarative_base()

SHELVING = sql.Table(
    "shelving",
    Base.metadata,
    sql.Column("book_id", sql.ForeignKey("book.id"), primary_key=True),
    sql.Column("genre_id", sql.ForeignKey("genre.id"), primary_key=True),
)


class Author(Base):
    """Writes books."""

    __tablename__ = "author"
    id = sql.Column(sql.Integer, primary_key=True)
    name = sql.Column(sql.String(80), nullable=False)
    born = sql.Column(sql.Integer)

    def __str__(self) -> str:
        return self.name


class Genre(Base):
    """A book may have several."""

    __tablename__ = "genre"
    id = sql.Column(sql.Integer, primary_key=True)
    name = sql.Column(sql.String(80), nullable=False)

    def __str__(self) -> str:
        return self.name


class Book(Base):
    """A title, of which the library owns some copies."""

    __tablename__ = "book"
    id = sql.Column(sql.Integer, primary_key=True)
    title = sql.Column(sql.String(120), nullable=False)
    copies = sql.Column(sql.Integer)
    published = sql.Column(sql.Date)
    notes = sql.Column(sql.Text)
    author_id = sql.Column(sql.ForeignKey("author.id"))
    author = relationship(Author)
    genres = relationship(Genre, secondary=SHELVING)

    def __str__(self) -> str:
        return self.title


class Books(ModelView, model=Book):
    """The list of books."""

    column_list = (Book.id, Book.title, Book.author, Book.copies, Book.published)
    column_searchable_list = (Book.title,)
    column_sortable_list = (Book.id, Book.title, Book.copies)


class Authors(ModelView, model=Author):
    """The list of authors."""

    column_list = (Author.id, Author.name, Author.born)
    column_searchable_list = (Author.name,)
    column_sortable_list = (Author.id, Author.name)


class Genres(ModelView, model=Genre):
    """The list of genres."""

    column_list = (Genre.id, Genre.name)


def seed() -> None:
    """Create the tables, and 24 books: enough for three pages."""
    Base.metadata.create_all(ENGINE)
    authors = [Author(name=name, born=1950 + 9 * number) for number, name in enumerate(AUTHORS)]
    genres = [Genre(name=name) for name in GENRES]
    with Session(ENGINE) as session:
        session.add_all([*authors, *genres])
        for number in range(24):
            book = Book(title=f"{SUBJECTS[number % 6]}, volume {number // 6 + 1}", copies=1 + number % 5)
            book.published = datetime.date(2000 + number, 1 + number % 12, 15)
            book.author, book.genres = authors[number % 4], genres[number % 3 : number % 3 + 2 - number % 2]
            session.add(book)
        session.commit()


def serve(port: int) -> None:
    """Serve the admin, which has no login."""
    app = Starlette()
    admin = Admin(app, ENGINE, title="Library")
    for view in (Books, Authors, Genres):
        admin.add_view(view)
    uvicorn.run(app, host="127.0.0.1", port=port, access_log=False)


if __name__ == "__main__":
    if sys.argv[1] == "seed":
        seed()
    else:
        serve(int(sys.argv[1]))
