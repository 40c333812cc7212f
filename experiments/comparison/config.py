"""The YAML file with which users add apps and tools of their own."""

import difflib
import functools
import re
import shlex
from collections.abc import Collection
from pathlib import Path

import yaml

from .apps import App, Login, corpus_apps, serve_own
from .errors import WrongCallError
from .tools import Tool, built_in_tools, explorer, shell_tool

_NAME = re.compile(r"\w[\w.-]{0,60}")
_LOGIN_KEYS = ("path", "user", "password", "submit", "see")
_ANSWERS = {"true": True, "yes": True, "false": False, "no": False}
RESERVED = ("train", "test", "ours", "peers")


def load(file: Path) -> tuple[dict[str, App], dict[str, Tool]]:
    """The apps and tools that `file` adds, by name."""
    try:
        with file.open("rb") as stream:
            # Nodes know their lines, and a password such as 0123 or `no` stays the text that it is.
            root = yaml.compose(stream, yaml.SafeLoader)
    except OSError as error:
        raise WrongCallError(f"cannot read {file}: {error.strerror}") from None
    except yaml.reader.ReaderError as error:
        raise WrongCallError(f"{file} is no text in UTF-8 or UTF-16 ({error.reason})") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise WrongCallError(f"{file} is no YAML: {' '.join(str(error).split())}") from None
    if root is None:
        raise WrongCallError(
            f"{file} is empty", "give it `apps` or `tools`, as in docs/benchmarks/comparison-method.md"
        )
    parts = _Value(file, "the file", root).fields(optional=("apps", "tools"))
    apps = parts["apps"].named(corpus_apps()) if "apps" in parts else {}
    tools = parts["tools"].named(built_in_tools()) if "tools" in parts else {}
    return {name: _app(one) for name, one in apps.items()}, {name: _tool(one) for name, one in tools.items()}


class _Value:
    """A part of the file, which says where it is if it is not what was asked for."""

    def __init__(self, file: Path, key: str, node: yaml.Node, line: int | None = None) -> None:
        self.file, self.key, self._node = file, key, node
        self._line = node.start_mark.line if line is None else line

    def error(self, message: str) -> WrongCallError:
        return WrongCallError(f"{self.file}: line {self._line + 1}: {message}")

    def entries(self) -> dict[str, "_Value"]:
        if not isinstance(self._node, yaml.MappingNode):
            raise self.error(f"{self._title} must hold keys and values")
        entries: dict[str, _Value] = {}
        for key, node in self._node.value:
            value = _Value(self.file, _Value(self.file, "a key", key).text(), node, key.start_mark.line)
            if entries.setdefault(value.key, value) is not value:
                raise value.error(f"`{value.key}` is given twice")
        return entries

    def fields(self, required: Collection[str] = (), optional: Collection[str] = ()) -> dict[str, "_Value"]:
        entries, known = self.entries(), [*required, *optional]
        for key, value in entries.items():
            if key not in known:
                near = difflib.get_close_matches(key, known, n=1)
                advice = f"did you mean `{near[0]}`?" if near else f"the keys are {', '.join(known)}"
                raise value.error(f"unknown key `{key}`; {advice}")
        if missing := [key for key in required if key not in entries]:
            raise self.error(f"{self._title} needs `{missing[0]}`")
        return entries

    def named(self, taken: Collection[str]) -> dict[str, "_Value"]:
        entries = self.entries()
        for name, value in entries.items():
            if not _NAME.fullmatch(name):
                raise value.error(f"{name!r} is no name; use letters, digits, `-` and `.`")
            if name in taken or name in RESERVED:
                raise value.error(f"the name `{name}` is taken")
        return entries

    def text(self) -> str:
        if not isinstance(self._node, yaml.ScalarNode):
            raise self.error(f"{self._title} must be a text; put it in quotes if it begins with [ or {{")
        if not self._node.value.strip() or "\0" in self._node.value:
            raise self.error(f"{self._title} has no usable value")
        return str(self._node.value)

    def path(self) -> str:
        if not (text := self.text()).startswith("/") or not re.fullmatch(r"[!-~]+", text):
            raise self.error(f"`{self.key}` must be a percent-encoded path that starts with /, not {text!r}")
        return text

    def flag(self) -> bool:
        if (text := self.text()).lower() not in _ANSWERS:
            raise self.error(f"`{self.key}` must be true or false, not {text!r}")
        return _ANSWERS[text.lower()]

    def command(self, placeholder: str) -> str:
        if placeholder not in (text := self.text()):
            raise self.error(f"`{self.key}` must use {placeholder}")
        return text

    @property
    def _title(self) -> str:
        return self.key if self.key in ("the file", "a key") else f"`{self.key}`"


def _app(value: _Value) -> App:
    fields = value.fields(["start"], ["reset", "folder", "path", "login", "server", "test"])
    path = fields["path"].path() if "path" in fields else "/"
    reset = fields["reset"].text() if "reset" in fields else None
    serve = functools.partial(
        serve_own, fields["start"].command("{port}"), reset, _folder(value, fields), path
    )
    is_test, has_server = (fields[key].flag() if key in fields else True for key in ("test", "server"))
    return App(
        value.key, is_test, has_server, path, serve, _login(fields["login"]) if "login" in fields else None
    )


def _login(value: _Value) -> Login:
    fields = value.fields(_LOGIN_KEYS)
    return Login(fields["path"].path(), *(fields[key].text() for key in _LOGIN_KEYS[1:]))


def _tool(value: _Value) -> Tool:
    fields = value.fields(optional=["run", "explore", "folder"])
    if ("run" in fields) == ("explore" in fields):
        raise value.error(f"`{value.key}` needs either `run` or `explore`")
    if "run" in fields:
        return shell_tool(value.key, fields["run"].command("{url}"), _folder(value, fields))
    try:
        return explorer(value.key, shlex.split(fields["explore"].text()), _folder(value, fields))
    except ValueError as error:
        raise fields["explore"].error(f"`explore` is no list of flags ({error})") from None


def _folder(value: _Value, fields: dict[str, _Value]) -> Path:
    folder = value.file.resolve().parent / (fields["folder"].text() if "folder" in fields else "")
    if not folder.is_dir():
        raise fields["folder"].error(f"there is no folder {folder}")
    return folder
