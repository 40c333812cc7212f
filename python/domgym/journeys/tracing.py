"""Finds where each value of a request came from, and writes the code that gets it from there again."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from .code import Code, call, identifier, joined
from .pages import FRESH_WORD, is_variable, route
from .recording import Exchange

_TAG = r"zq(?:[bdfgklmnprstvz][aeiou]){3}"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# Long, with no space, and with letters and digits that change places as no word's do.
_TOKEN = re.compile(r"(?=\S*[A-Za-z]\d\S*\d|\S*\d[A-Za-z]\S*\d|\S*[a-z][A-Z]\S*[a-z][A-Z])[\w.~+/=:-]{16,}")
_ID_KEY = re.compile(r"(^|_|(?<=[a-z])(?=[A-Z]))(?i:ids?|pk|uuid|guid|key|slug|number)$")
_SECRET_KEY = re.compile(r"(?i)token|secret|passw|csrf|xsrf|auth|session|api.?key|nonce|signature")
_BEFORE_TOKEN = 24

Path = tuple[str | int, ...]


class UntraceableError(Exception):
    """A request cannot be repeated, for this reason."""


class Tracer:
    """Follows one journey from request to request.

    Attributes:
        earlier: The exchanges so far, each with the expression for its answer.
        lines: The assignments that must come before the request that is being written.
        is_own: Whether that request is about a record that the journey has made.
    """

    def __init__(
        self,
        earlier: Sequence[tuple[Exchange, str]],
        given: Mapping[str, Code],
        fresh: Sequence[str],
        secrets: Sequence[str],
    ) -> None:
        self.earlier = list(earlier)
        self.lines: list[str] = []
        self.is_own = False
        self.own_answers: set[str] = set()
        self._given, self._secrets = given, secrets
        self._fresh = re.compile("|".join([*map(re.escape, fresh), _TAG]), re.IGNORECASE)
        self._words: dict[str, Code] = {}
        self._variables: dict[str, Code] = {}
        self._ids: dict[tuple[str, str], tuple[Code, bool]] = {}
        self._counts = Counter[str]()

    def name(self, stem: str) -> Code:
        self._counts[stem] += 1
        return Code(f"{stem}_{self._counts[stem]}")

    def word_in(self, text: str) -> Code | None:
        """The variable of a word that the journey has typed, and that `text` shows."""
        return next((name for word, name in reversed(self._words.items()) if word in text.lower()), None)

    def value(self, value: Any, key: str, exchange: Exchange) -> Any:
        """`value` of the field, parameter or header `key`, with code for what must not be repeated."""
        if isinstance(value, dict):
            return {name: self.value(it, name, exchange) for name, it in value.items()}
        if isinstance(value, list):
            return [self.value(it, key, exchange) for it in value]
        if isinstance(value, bool) or value in (None, ""):
            return value
        if value in self._given:
            return self._given[value]
        if isinstance(value, str):
            scheme, _, token = value.rpartition(" ")
            if scheme in ("", "Bearer", "Token", "JWT") and self._is_token(token, key):
                return joined([scheme and f"{scheme} ", self._token(token, key, exchange)])
        is_id = bool(_ID_KEY.search(key)) and is_variable(str(value)) and not self._is_fresh(str(value))
        if found := (is_id and self.identity(value, key)) or self._echo(value, key, exchange):
            return found
        return self.text(value) if isinstance(value, str) else value

    def text(self, text: str) -> str:
        """`text` with a variable for each word that the journey has made up."""
        parts, copied = list[str](), 0
        for found in self._fresh.finditer(text):
            if (word := found[0].lower()) not in self._words and self._is_fresh(word):
                self._words[word] = self._assign("word", _maker(word), is_shared=False)
            if word in self._words:
                case = "" if found[0] == word else ".upper()" if found[0].isupper() else ".capitalize()"
                parts += [text[copied : found.start()], Code(self._words[word] + case)]
                copied = found.end()
        return joined([*parts, text[copied:]])

    def segment(self, part: str, before: str, exchange: Exchange) -> str:
        """A part of a path. `before` is the last one before it that names no record."""
        plain = unquote(part)
        if not is_variable(plain):
            return part
        if self._is_fresh(plain) or self.word_in(plain):
            self.is_own = True
            return self.text(part)
        if found := self.identity(plain, f"{before}_id"):
            return found
        return self._token(plain, before, exchange) if self._is_token(plain, "") else part

    def identity(self, value: Any, key: str) -> Code | None:
        """The variable for a record's id, if the app has handed it out. It is the same one throughout."""
        if (key, str(value)) not in self._ids:
            found = next(self._sources_of_id(value, key), None)
            if found is None:
                return None
            self._ids[key, str(value)] = self._assign(identifier(key, "id"), found[0]), found[1]
        variable, is_own = self._ids[key, str(value)]
        self.is_own |= is_own
        return variable

    def _sources_of_id(self, value: Any, key: str) -> Iterator[tuple[Code, bool]]:
        noun = identifier(key, "").removesuffix("id").strip("_")[:4]
        # Small numbers are the ids of many things, so the answers that are about the same thing go first.
        latest_first = self.earlier[::-1]
        answers = sorted(latest_first, key=lambda it: noun not in it[0].answer.url.lower())
        for exchange, answer in answers:
            is_related = noun in exchange.answer.url.lower() or len(str(value)) > 3
            is_own = answer in self.own_answers
            parts = [unquote(it) for it in urlsplit(exchange.answer.url).path.split("/")]
            if isinstance(value, str) and value in parts and (is_related or exchange.is_page):
                yield call(f"{answer}.segment", parts.index(value)), is_own
            for path, leaf in _leaves(exchange.answer.json):
                name = next((it for it in reversed(path) if isinstance(it, str)), "id")
                fits = (is_related and _ID_KEY.search(name)) or name == key != "id"
                if fits and str(leaf) == str(value) and not isinstance(leaf, bool):
                    code, is_near = self._at(exchange, answer, path)
                    is_single = not any(isinstance(it, int) for it in path) or exchange.method != "GET"
                    yield code, is_near or (is_own and is_single)

    def _at(self, exchange: Exchange, answer: str, path: Path) -> tuple[Code, bool]:
        """The code for a part of an answer's JSON, and whether a word of the journey's finds its row."""
        at = next((at for at, key in enumerate(path) if isinstance(key, int)), None)
        if at is None or (exchange.method != "GET" and len(exchange.answer.value(*path[:at])) == 1):
            return call(f"{answer}.value", *path), False
        near = self.word_in(json.dumps(exchange.answer.value(*path[: at + 1])))
        # The row's number keeps two rows of one list apart.
        key = f"{answer} {path[: at + 1]}"
        if key not in self._variables:
            self._variables[key] = self._assign("row", call(f"{answer}.row", *path[:at], near=near), False)
        row = self._variables[key]
        return call("dig", row, *path[at + 1 :]) if path[at + 1 :] else row, near is not None

    def _echo(self, value: Any, key: str, exchange: Exchange) -> Code | None:
        """A record's value that the page only sends back, as in a PUT of the whole."""
        if exchange.method == "GET" or (isinstance(value, str) and self._is_fresh(value)):
            return None
        for source, answer in reversed(self.earlier):
            if urlsplit(source.url).path.rstrip("/") == urlsplit(exchange.url).path.rstrip("/"):
                for path, leaf in _leaves(source.answer.json):
                    if path[-1:] == (key,) and leaf == value and all(isinstance(it, str) for it in path):
                        return call(f"{answer}.value", *path)
        return None

    def _is_token(self, text: str, key: str) -> bool:
        is_named = bool(_SECRET_KEY.search(key)) and len(text) >= 8 and not re.search(r"author(?!iz)", key)
        is_opaque = bool(_TOKEN.fullmatch(text) or _UUID.fullmatch(text)) and not re.match(
            r"[/\d-]*\d:|/|\w+://", text
        )
        return (is_named or is_opaque or text in self._secrets) and not FRESH_WORD.search(text)

    def _token(self, token: str, key: str, exchange: Exchange) -> str:
        stem = identifier(key, "token")
        for name, value in exchange.cookies.items():
            if token in (value, unquote(value)):
                # A login or any answer may renew it.
                return self._assign(stem, call("user.cookie", name), is_shared=False)
        if _UUID.fullmatch(token) and (found := self.identity(token, key or "id")):
            return found
        if (source := next(self._sources_of_token(token), None)) is not None:
            return self._assign(stem, source)
        if _UUID.fullmatch(token) and token not in self._secrets:
            if token not in self._variables:
                self._variables[token] = self._assign("uuid", call("fresh_uuid"), is_shared=False)
            return self._variables[token]
        if token in self._secrets or _SECRET_KEY.search(key):
            raise UntraceableError("a token came from no answer")
        return token

    def _sources_of_token(self, token: str) -> Iterator[Code]:
        for exchange, answer in reversed(self.earlier):
            page = exchange.answer
            for path, leaf in _leaves(page.json):
                if leaf == token:
                    yield self._at(exchange, answer, path)[0]
            yield from (call(f"{answer}.header", name) for name, it in page.headers.items() if it == token)
            if token in (parts := urlsplit(page.url).path.split("/")):
                yield call(f"{answer}.segment", parts.index(token))
            if token not in page.text:
                continue
            for element in page.document.elements:
                name = element.attributes.get("name", "") if element.tag in ("input", "meta") else ""
                if name and page.field(name) == token:
                    yield call(f"{answer}.field", name)
            before = re.split(r"\n|\d|[\w-]{16}", page.text[: page.text.index(token)][-_BEFORE_TOKEN:])[-1]
            if before.strip() and page.after(before) == token:
                yield call(f"{answer}.after", before)

    def _is_fresh(self, text: str) -> bool:
        """Whether `text` has a made-up word that no answer has shown before."""
        words = [word.lower() for word in self._fresh.findall(text)]
        shown = (exchange.answer.text.lower() for exchange, _ in self.earlier)
        return bool(words) and (words[0] in self._words or not any(words[0] in it for it in shown))

    def _assign(self, stem: str, code: Code, is_shared: bool = True) -> Code:
        if not (is_shared and code in self._variables):
            self._variables[code] = self.name(stem)
            self.lines.append(f"{self._variables[code]} = {code}")
        return self._variables[code]


def login_answer(exchange: Exchange) -> str:
    """The expression by which a journey gets an answer of the login."""
    return call("dig", Code("user.login"), f"{exchange.method} {route(exchange.url)}")


def _maker(word: str) -> Code:
    if word.isdigit() or _UUID.fullmatch(word):
        return call("fresh_number" if word.isdigit() else "fresh_uuid")
    return Code('fresh_word() + "@example.com"' if "@" in word else "fresh_word()")


def _leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, (*path, key))
    elif value is not None:
        yield path, value
