"""The library app, and ready-made tasks for it, so that only the tests of mining need to mine."""

import json
from collections.abc import Iterator
from pathlib import Path

import pytest

from support.apps.library import Library

TASKS = {
    "add": """
goal: Create a book with title "${title}".
fresh: {title: word}
steps: [click: Books, click: New book, type: {into: Title, text: "${title}"}, click: Create]
outcome:
  changes:
    add: book
    with: {id: "${any}", title: "${title}", shelf: 0, edited: "${today} ${any}"}
  ignore: book.views
""",
    "ask": """
goal: What is the shelf of the book "${record}"?
data: [{record: Rivers of Europe, answer: Study}, {record: Winter Gardens, answer: Hall}]
steps: [click: Books, see: "${answer}"]
outcome: {answer: "${answer}", ignore: book.views}
""",
    "delete": """
goal: Delete the book "Baking Bread".
split: test
steps: [click: Books, click: {name: Delete, near: Baking Bread}]
outcome: {changes: {remove: book, where: {id: 2}}}
""",
}


@pytest.fixture
def library(tmp_path: Path) -> Iterator[Library]:
    with Library(tmp_path / "library.db") as library:
        yield library


@pytest.fixture
def folder(tmp_path: Path, library: Library) -> Path:
    """It has a `domgym.yaml` for the library."""
    (folder := tmp_path / "tasks").mkdir()
    for name, text in TASKS.items():
        (folder / f"{name}.yaml").write_text(text)
    (folder / "domgym.yaml").write_text(json.dumps(library.settings))
    return folder
