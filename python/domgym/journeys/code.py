"""Python source. Whatever comes from the app goes into it as a literal or a comment, and so stays text."""

import json
import keyword
import math
import re
from collections.abc import Iterable
from typing import Any

WIDTH = 110


class Code(str):
    """An expression, as against a text."""

    __slots__ = ()


def source(value: Any, indent: int = 4, taken: int = 0) -> str:
    """A literal of JSON-like data with `Code` in it. It is wrapped if `taken` columns leave no room."""
    if isinstance(value, Code):
        return value
    if isinstance(value, str):
        return (
            '"' + "".join(it if it.isprintable() and it not in '"\\' else _escaped(it) for it in value) + '"'
        )
    if isinstance(value, dict):
        parts = [f"{source(key)}: {source(it, indent + 4, len(source(key)))}" for key, it in value.items()]
        return enclosed("{", parts, "}", indent, taken)
    if isinstance(value, list):
        return enclosed("[", [source(it, indent + 4) for it in value], "]", indent, taken)
    return f'float("{value}")' if isinstance(value, float) and not math.isfinite(value) else repr(value)


def call(function: str, *arguments: Any, **keywords: Any) -> Code:
    """Keywords that are `None` or an empty text are left out."""
    named = [f"{name}={source(it, 8)}" for name, it in keywords.items() if it not in (None, "")]
    return Code(enclosed(f"{function}(", [source(it, 8) for it in arguments] + named, ")", 4, 14))


def enclosed(opening: str, parts: list[str], closing: str, indent: int, taken: int) -> str:
    line = opening + ", ".join(parts) + closing
    if "\n" not in line and indent + taken + len(line) <= WIDTH:
        return line
    return (
        opening + "".join(f"\n{' ' * (indent + 4)}{part}," for part in parts) + f"\n{' ' * indent}{closing}"
    )


def joined(parts: Iterable[str]) -> str:
    """Texts and `Code` as one text. The code must have no quotes."""
    kept = [part for part in parts if part]
    if not any(isinstance(part, Code) for part in kept):
        return "".join(kept)
    if len(kept) == 1:
        return kept[0]
    pieces = (
        f"{{{it}}}" if isinstance(it, Code) else re.sub(r"[{}]", r"\g<0>\g<0>", source(it)[1:-1])
        for it in kept
    )
    return Code(f'f"{"".join(pieces)}"')


def comment(text: str) -> str:
    return "# " + "".join(it if it.isprintable() else " " for it in text)[: WIDTH - 6].rstrip()


def identifier(text: str, fallback: str) -> str:
    name = "_".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text).lower()))
    return name if name.isidentifier() and not keyword.iskeyword(name) else fallback


def _escaped(letter: str) -> str:
    if letter.isprintable() and letter not in '"\\':
        return letter
    return json.dumps(letter)[1:-1] if ord(letter) < 0x7F else ascii(letter)[1:-1]
