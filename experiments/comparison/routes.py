"""Folding addresses into routes, and telling which requests wrote.

docs/benchmarks/comparison-method.md gives the rules.
"""

import re
from collections.abc import Iterable
from urllib.parse import parse_qsl, urlsplit

from .refereeing import Event

_WORD = re.compile(r"[a-z_-]*(\.(php|html?|json|aspx?|jsp))?|v\d")
_COMMAND = re.compile(r"(do|action|call|cmd|op|page)(?:\[(\w+)\])?")
_NAMING = ("id", "name", "slug")
_LOGIN = re.compile(r"(^|[^a-z])((log|sign)[_-]?(in|on|out|off)|authenticate)($|[^a-z])", re.IGNORECASE)
_ID, _NAME = "*", "{name}"


class Routes:
    """Folds the addresses of one run. It learns the names that the tool gave to things."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._names: set[str] = set()

    def of_request(self, request: Event) -> str:
        """The method, the folded path, and the commands in the query or the form."""
        fields = [(key, value) for key, value in request["fields"]]
        route = self._route(request["url"], fields, request["method"] in ("PUT", "PATCH", "DELETE"))
        self._names |= {_letters(value) for key, value in fields if key in _NAMING} - self._words - {""}
        return f"{request['method']} {route}"

    def of_page(self, url: str) -> str:
        """The same for the address of a page, with its fragment if that is a path."""
        fragment = url.partition("#")[2].lstrip("!")
        return self._route(url) + (f"#{self._route(fragment)}" if fragment.startswith("/") else "")

    def _route(self, url: str, fields: Iterable[tuple[str, str]] = (), ends_in_item: bool = False) -> str:
        try:
            parts = urlsplit(url)
        except ValueError:
            return _ID
        segments = [self._folded(segment) for segment in parts.path.split("/")]
        if ends_in_item and len(segments) > 1 and segments[-2].endswith("s") and segments[-1]:
            segments[-1] = _ID
        commands = {}
        # A form's field overrides the query.
        for key, value in (*parse_qsl(parts.query), *fields):
            if (found := _COMMAND.fullmatch(key)) and re.fullmatch("[a-z_-]+", word := found[2] or value):
                commands[found[1]] = f"{found[1]}={word}"
        path = re.sub(r"\*(/\*)+", _ID, "/".join(segments))
        return f"{path}?{'&'.join(sorted(commands.values()))}" if commands else path

    def _folded(self, segment: str) -> str:
        if _letters(segment) in self._names:
            return _NAME
        if not _WORD.fullmatch(segment):
            return _ID
        self._words.add(_letters(segment))
        return segment


def distinct(routes: Iterable[str]) -> list[str]:
    """In order, and without `/demo/add` if there is `/{name}/add`."""
    found = set(routes)
    general = [route for route in found if _NAME in route and re.search(r"/[a-z]", route)]
    patterns = {route: re.escape(route).replace(re.escape(_NAME), "[^/?]+") for route in general}
    return sorted(
        route
        for route in found
        if not any(route != other and re.fullmatch(pattern, route) for other, pattern in patterns.items())
    )


def tries_to_write(request: Event) -> bool:
    """Whether its method writes, and it is no login."""
    commands = (value for key, value in request["fields"] if _COMMAND.fullmatch(key))
    is_login = _LOGIN.search(" ".join([request["url"], *commands]))
    return request["method"] not in ("GET", "HEAD", "OPTIONS") and not is_login


def was_accepted(request: Event) -> bool:
    """Whether the answer is one of success. A page with status 200 is taken for the form with its errors."""
    status: int = request["status"]
    if status in (301, 302, 303):
        return not _LOGIN.search(request.get("location", ""))
    if status == 200 and "html" in request["type"]:
        return False
    return 200 <= status < 300 and not request["isRefusal"]


def _letters(text: str) -> str:
    """What a name and its slug have in common."""
    return re.sub(r"\W|_", "", text.lower())
