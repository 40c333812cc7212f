"""Tables that read well in a terminal and as Markdown."""

from collections.abc import Iterable


def markdown_table(rows: Iterable[Iterable[object]]) -> str:
    """The first row is the head. No text can leave its cell, or command the terminal."""
    cells = [[_escaped(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def _escaped(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text).replace("|", r"\|")
