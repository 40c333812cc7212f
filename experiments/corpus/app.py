"""What the corpus knows about one app."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Literal

HOST = "127.0.0.1"
CACHE = Path(__file__).resolve().parents[2] / ".cache" / "corpus"


class CorpusError(Exception):
    """An app could not be installed, started or reset."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(f"{message}\nhint: {hint}" if hint else message)


@dataclass(frozen=True)
class Login:
    """How a person logs in. Labels and `success_text` are as the page shows them."""

    path: str
    user_label: str
    password_label: str
    submit_label: str
    user: str
    password: str
    success_text: str


@dataclass(frozen=True)
class Home:
    """The folder of one installed app, shared by all its running copies."""

    root: Path

    @property
    def program(self) -> Path:
        """The app's own files, which a running copy only reads."""
        return self.root / "program"

    @property
    def seed(self) -> Path:
        """The data that every working copy starts from. It must work from any folder."""
        return self.root / "seed"

    @property
    def python(self) -> Path:
        """The interpreter of a Python app, whose `program` is a virtual environment."""
        return self.program / "bin" / "python"


@dataclass(frozen=True)
class Recipe:
    """How to install an app and how to start it."""

    install: Callable[["App"], None]
    """Fills `program` and `seed` of the app's home."""
    command: Callable[[Home, str], list[str]]
    """The server's command line for a port, which may be `{port}`. It runs inside the working copy."""
    revision: int = 1
    """Raised with any change to what `install` writes, so that existing caches are rebuilt."""


@dataclass(frozen=True)
class App:
    """One entry of the corpus."""

    name: str
    split: Literal["train", "test"]
    package: str
    """The pinned package, as its installer spells it."""
    start_path: str
    has_server: bool
    """False if all state lives in the browser, so that only a fresh browser context resets the app."""
    recipe: Recipe = field(repr=False)
    login: Login | None = None
    data: tuple[str, ...] = ()
    """What the server writes, as paths within a working copy. Empty if it keeps all changes in memory."""
    as_of: date | None = None
    """Its Python dependencies are the latest of this day, in place of those that the recipe pins."""

    def at(self, version: str, as_of: date | None = None) -> "App":
        """Another release of the app, which is installed beside this one."""
        package = re.sub(r"[^=@]+$", version, self.package)
        return replace(self, name=f"{self.name}-{version}", package=package, as_of=as_of)

    def with_command(self, change: Callable[[list[str]], list[str]]) -> "App":
        """The same app, whose command line is changed."""
        recipe = replace(self.recipe, command=lambda home, port: change(self.recipe.command(home, port)))
        return replace(self, recipe=recipe)

    @property
    def home(self) -> Home:
        """Where the app is, or will be, installed."""
        return Home(CACHE / "apps" / self.name)
